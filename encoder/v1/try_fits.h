/* The trials of the fitted predictors: linear prediction, and each band of interpolation. */
#ifndef H5WARP_ENCODER_V1_TRY_FITS_H
#define H5WARP_ENCODER_V1_TRY_FITS_H

#include "encoder/v1/trials.h"
#include "format/v1/differences.h"
#include "format/v1/interpolation.h"

/* The steps before a point, the latest first, then its own. False if any touches a hole. */
HW_HOT bool hw_linear_sample(const hw_plane *plane, const int32_t *keys, uint32_t i, uint32_t samples,
                             float *steps)
{
    const int32_t *first = keys + hw_sample(i, samples, plane->count - HW_LINEAR_WEIGHTS - 1);
    int32_t signs = first[0];
    HW_UNROLL
    for (int k = 0; k <= HW_LINEAR_WEIGHTS; k++) {
        uint32_t step =
            (uint32_t)hw_exact_key(plane, first[k + 1], 0) - (uint32_t)hw_exact_key(plane, first[k], 0);
        steps[k < HW_LINEAR_WEIGHTS ? HW_LINEAR_WEIGHTS - 1 - k : k] = (float)(int32_t)step;
        signs |= first[k + 1];
    }
    return !plane->holes || signs >= 0;
}

/* By a thread block: fits the weights of linear prediction, and estimates its cost on other points. */
HW_HOT void hw_try_linear(hw_plane *plane, const int32_t *keys, hw_trials *trials, hw_trial_scratch *scratch)
{
    hw_fit *fit = &scratch->fitted.fit;
    uint32_t samples =
        HW_CLAMP(plane->count / HW_VALUES_PER_FIT_SAMPLE / HW_FIT_ROUND, 1U, HW_MAX_FIT_ROUNDS) *
        HW_FIT_ROUND;
    float steps[HW_LINEAR_WEIGHTS + 1];
    for (uint32_t first = 0; first < samples; first += HW_FIT_ROUND) {
        HW_EACH(entry, HW_FIT_ROUND) {
            fit->usable[entry] = hw_linear_sample(plane, keys, first + entry, samples, steps);
            HW_UNROLL
            for (int k = 0; k <= HW_LINEAR_WEIGHTS; k++)
                fit->samples[k][entry] = steps[k];
        }
        hw_fit_scale(fit, HW_LINEAR_WEIGHTS, HW_FIT_ROUND);
        hw_fit_accumulate(fit, HW_LINEAR_WEIGHTS, HW_FIT_ROUND);
    }
    hw_fit_equations(fit, HW_LINEAR_WEIGHTS);
    hw_fit_solve(fit, HW_LINEAR_WEIGHTS, HW_LINEAR_PRECISION, plane->linear_weights);
    samples = hw_cost_samples(plane->count) - 1; /* not the points that were fitted */
    HW_EACH(i, samples) {
        hw_linear_sample(plane, keys, i, samples, steps);
        int32_t step = hw_linear_step(plane->linear_weights, steps, HW_SEGMENT);
        hw_cost_add(&scratch->fitted.cost, hw_round_prediction(steps[HW_LINEAR_WEIGHTS] - (float)step));
    }
    HW_SYNC();
    if (HW_FIRST_THREAD)
        trials->cost[HW_TRIAL_LINEAR] = hw_cost_per_value(&scratch->fitted.cost, samples);
}

/* Writes a point's features and then the value to predict, `pitch` apart. The result is negative if it
 * read a hole. */
HW_HOT int32_t hw_fit_point(int kind, const int32_t *point, hw_neighbours reach[3], float *out, size_t pitch)
{
    uint32_t nearest = (uint32_t)point[reach[0][1]] + (uint32_t)point[reach[0][2]];
    int32_t signs = *point | point[reach[0][1]] | point[reach[0][2]];
    HW_UNROLL
    for (int feature = 0; feature < hw_feature_count(kind); feature++)
        out[feature * pitch] = (float)hw_feature(kind, feature, point, reach, nearest, &signs);
    out[hw_feature_count(kind) * pitch] = 0.5F * (float)(int32_t)(2 * (uint32_t)*point - nearest);
    return signs;
}

/* By a thread block: fills a round of a fit with the samples from number `first` on. */
HW_HOT void hw_sample_band(int kind, const hw_plane *plane, const hw_band *band, const int32_t *keys,
                           uint32_t first, uint32_t samples, hw_fit *fit)
{
    hw_band_walk walk;
    hw_prepare_walk(&walk, plane, band);
    HW_EACH(entry, HW_MIN(samples, (uint32_t)HW_FIT_ROUND)) {
        uint32_t at[H5WARP_AXES];
        uint32_t cluster =
            hw_sample((first + entry) / HW_CLUSTER, samples / HW_CLUSTER, band->count / HW_CLUSTER);
        hw_coordinates(walk.shape, cluster * HW_CLUSTER + entry % HW_CLUSTER, at);
        hw_neighbours reach[3];
        const int32_t *point = keys + hw_locate(kind, &walk, at, reach);
        int32_t signs = hw_fit_point(kind, point, reach, (float *)fit->samples + entry, HW_FIT_ROUND);
        fit->usable[entry] = !plane->holes || signs >= 0;
    }
}

/* By a thread block: fits a band's weights. */
HW_HOT void hw_fit_band(int kind, const hw_plane *plane, hw_band *band, const int32_t *keys, hw_fit *fit)
{
    uint32_t count = (uint32_t)hw_feature_count(kind);
    uint32_t rounds = HW_CLAMP(band->count / HW_VALUES_PER_FIT_SAMPLE / HW_FIT_ROUND, 1U, HW_MAX_FIT_ROUNDS);
    uint32_t each = band->count < HW_SMALL_BAND ? HW_SMALL_FIT_SAMPLES : HW_FIT_ROUND;
    for (uint32_t round = 0; round < rounds; round++) {
        HW_SAMPLER(sample_band)(kind, plane, band, keys, round * each, rounds * each, fit);
        hw_fit_scale(fit, (int)count, each);
        hw_fit_accumulate(fit, count, each);
    }
    hw_fit_equations(fit, count);
    /* The sample is of the original keys, but the decoder predicts from ones that carry the coding error.
     * So add to the equations what that noise would, which keeps the weights from amplifying it. */
    double noise = plane->inexact ? HW_CODING_NOISE * hw_fit_unit_noise(fit, count) : 0;
    count = band->weight_count;
    HW_EACH(row, count) {
        int pairs = hw_feature_pairs(kind, (int)row);
        double target = fit->matrix[row][hw_feature_count(kind)] + noise * pairs;
        for (uint32_t column = 0; column < count; column++)
            fit->matrix[row][column] +=
                2 * noise * pairs * (hw_feature_pairs(kind, (int)column) + (row == column));
        fit->matrix[row][count] = target;
    }
    HW_SYNC();
    hw_fit_solve(fit, count, plane->precision, band->weights);
}

/* By a thread block: sums the estimated bits of a sample of a band's residuals. */
HW_HOT void hw_cost_band(int kind, const hw_plane *plane, const hw_band *band, const int32_t *keys,
                         uint32_t samples, hw_trial_scratch *scratch)
{
    hw_band_walk walk;
    hw_prepare_walk(&walk, plane, band);
    HW_EACH(i, samples) {
        hw_neighbours reach[3];
        uint32_t at[H5WARP_AXES];
        hw_coordinates(walk.shape, hw_sample(i, samples, band->count), at);
        const int32_t *point = keys + hw_locate(kind, &walk, at, reach);
        int32_t signs = 0, prediction = hw_interpolate(kind, band->weights, point, reach, &signs).value;
        bool beside_hole = plane->holes && signs < 0;
        prediction = beside_hole ? HW_MAX(point[reach[0][1]], point[reach[0][2]])
                                 : hw_clamp(prediction, plane->floor, plane->ceiling);
        if (plane->holes && (*point | prediction) < 0)
            continue;
        hw_cost_add(beside_hole ? &scratch->fitted.border_cost : &scratch->fitted.cost,
                    hw_quantise(*point, prediction, band->step));
        if (plane->holes)
            hw_atomic_add(beside_hole ? &scratch->fitted.beside_hole : &scratch->fitted.clear, 1);
    }
}

/* By a thread block: fits a band if it is large enough, and estimates its cost. */
HW_HOT void hw_try_band(int kind, hw_plane *plane, uint32_t number, const int32_t *keys, hw_trials *trials,
                        hw_trial_scratch *scratch)
{
    hw_band *band = &plane->bands[number];
    if (band->count >= HW_MAX((uint32_t)HW_MIN_FITTED_BAND, plane->count / HW_FITTED_BAND_PARTS)) {
        hw_fit_band(kind, plane, band, keys, &scratch->fitted.fit);
    } else if (band->count >= HW_MIN_FITTED_BAND) { /* it keeps its cubic weights, as they will be stored */
        HW_EACH(i, band->weight_count)
            band->weights[i] = hw_round_weight(band->weights[i], plane->precision);
        HW_SYNC();
    }
    uint32_t fewest =
        plane->count > HW_SMALL_UNIT ? HW_MIN_BAND_SAMPLES : hw_thinned(HW_MIN_BAND_SAMPLES, plane->count);
    uint32_t samples = hw_sample_count(band->count, HW_VALUES_PER_COST_SAMPLE, fewest, HW_MAX_BAND_SAMPLES);
    HW_SAMPLER(cost_band)(kind, plane, band, keys, samples, scratch);
    HW_SYNC();
    if (HW_FIRST_THREAD) {
        /* Beside a hole, the estimate used only the nearest neighbour. A smooth field does far better, so
         * cap those samples at a bit more than the others. */
        hw_cost *cost = &scratch->fitted.cost;
        int32_t border = scratch->fitted.border_cost.magnitudes, clear = scratch->fitted.clear;
        if (clear >= HW_MIN_CLEAR_SAMPLES)
            border = HW_MIN(border, scratch->fitted.beside_hole * (cost->magnitudes / clear + HW_BIT));
        cost->magnitudes += border;
        cost->signs = 0;
        trials->cost[HW_TRIAL_BANDS + number] = hw_cost_per_value(cost, samples);
    }
}

#endif
