/* Chooses a plane's predictor from samples, in three steps. hw_plan_levels lays out the bands. Then come
 * the "trials", which may run side by side: each fits one predictor, or one band, and estimates its cost.
 * Last, hw_choose_predictor compares the costs. */
#ifndef H5WARP_ENCODER_V1_CHOOSE_PREDICTOR_H
#define H5WARP_ENCODER_V1_CHOOSE_PREDICTOR_H

#include "encoder/v1/choose_levels.h"
#include "encoder/v1/try_differences.h"
#include "encoder/v1/try_fits.h"

/* Only the main plane has levels, and only with levels is more than differences tried. */
HW_HOT bool hw_trial_applies(const hw_plane *plane, uint32_t trial)
{
    if (trial == HW_TRIAL_LINEAR)
        return plane->level_count && plane->shape[3] >= HW_MIN_LINEAR_ROW;
    return trial == HW_TRIAL_DIFFERENCES || trial - HW_TRIAL_BANDS < plane->fitted_count;
}

/* By a thread block. The bands' kinds are passed as constants, so that each gets code of its own. */
HW_INLINE void hw_run_trial(hw_plane *plane, uint32_t trial, const int32_t *keys, hw_trials *trials,
                            hw_trial_scratch *scratch)
{
    if (trial == HW_TRIAL_DIFFERENCES) {
        hw_try_differences(plane, keys, trials, scratch);
        return;
    }
    hw_clear_together(&scratch->fitted, offsetof(hw_trial_scratch, fitted.fit.matrix));
    uint32_t number = trial - HW_TRIAL_BANDS;
    if (trial == HW_TRIAL_LINEAR)
        hw_try_linear(plane, keys, trials, scratch);
    else if (plane->bands[number].kind == 1)
        hw_try_band(1, plane, number, keys, trials, scratch);
    else if (plane->bands[number].kind == 2)
        hw_try_band(2, plane, number, keys, trials, scratch);
    else
        hw_try_band(3, plane, number, keys, trials, scratch);
}

/* For one thread, after the trials. */
HW_INLINE void hw_choose_predictor(hw_plane *plane, hw_trials *trials)
{
    const int32_t bit = HW_BIT * HW_COST_SCALE;
    int32_t costs[3] = {trials->cost[HW_TRIAL_DIFFERENCES], HW_NO_COST, HW_NO_COST};
    if (plane->fitted_count) {
        int64_t total = 0, last = 0;
        for (int i = 0; i < plane->fitted_count; i++) {
            last = trials->cost[HW_TRIAL_BANDS + i];
            total += last * plane->bands[i].count +
                     (int64_t)HW_BITS_PER_WEIGHT * bit * plane->bands[i].weight_count;
        }
        total += (last + HW_COARSE_EXTRA_BITS * (int64_t)bit) * plane->bands[plane->fitted_count - 1].start;
        /* A large band has contexts of its own, which gain more than those of one plane of differences. */
        int32_t cost = (int32_t)(total / plane->count);
        int32_t gain =
            cost / (plane->count >= HW_LARGE_PLANE ? HW_LARGE_CONTEXT_GAIN : HW_SMALL_CONTEXT_GAIN);
        costs[HW_INTERPOLATION] = cost - HW_MIN(gain, bit / HW_MAX_CONTEXT_GAIN);
    }
    plane->predictor = costs[HW_INTERPOLATION] < costs[HW_DIFFERENCES] ? HW_INTERPOLATION : HW_DIFFERENCES;
    if (hw_trial_applies(plane, HW_TRIAL_LINEAR)) {
        /* The trials of inexact bands do not see the coding error that their neighbours will carry. */
        int32_t rival = costs[HW_INTERPOLATION];
        rival += plane->inexact ? HW_MIN(rival, bit) / HW_INEXACT_PENALTY_PARTS : 0;
        costs[HW_LINEAR] = trials->cost[HW_TRIAL_LINEAR] + bit / HW_LINEAR_MARGIN +
                           HW_LINEAR_WEIGHT_BITS * bit / (int32_t)plane->count;
        if (costs[HW_LINEAR] < HW_MIN(rival, costs[HW_DIFFERENCES]))
            plane->predictor = HW_LINEAR;
    }
    trials->best = costs[plane->predictor];
    plane->flips_signs &= trials->best < HW_MAX_FLIPPED_BITS * bit;
}

#endif
