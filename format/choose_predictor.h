/* The choice of a plane's predictor, from samples. It has three steps, each for a team: hw_plan_levels; the
 * trials, which may run side by side; and hw_choose_predictor. */
#ifndef H5WARP_FORMAT_CHOOSE_PREDICTOR_H
#define H5WARP_FORMAT_CHOOSE_PREDICTOR_H

#include "format/differences.h"
#include "format/fit.h"
#include "format/interpolation.h"
#include "format/map.h"

enum {
    HW_ORDER_SETS = 81, /* three orders on each of four axes */
    HW_CENTER_PROBES = 8,
    HW_MEDIAN_PROBES = 63,
    HW_SCALES = 7, /* strides at which the roughness of each axis is measured */
    HW_LEAST_INTERPOLATED = 512,
    HW_CLUSTER = 4,        /* a fit samples this many points side by side, which share their cache lines */
    HW_FITTED_SHARE = 100, /* a band with under this share of the points gains nothing from a fit */
    HW_LEAST_LINEAR_ROW = 1024,
    HW_TRIAL_DIFFERENCES = 0,
    HW_TRIAL_LINEAR = 1,
    HW_TRIAL_BANDS = 2,
    HW_TRIALS = HW_TRIAL_BANDS + HW_FITTED_BANDS,
    HW_COST_SCALE = 64, /* trial costs are per value, in this many parts of an HW_BIT */
    HW_NO_COST = 1 << 24,
};

typedef struct hw_cost {
    int32_t magnitudes, signs;
} hw_cost;

typedef struct hw_trials {
    int32_t cost[HW_TRIALS];
    int32_t best;   /* the chosen predictor's cost */
    int32_t median; /* what holes become, for the predictors that cannot pass through them */
} hw_trials;

typedef struct hw_level_scratch {
    int32_t roughness[H5WARP_AXES][HW_SCALES], samples[H5WARP_AXES][HW_SCALES];
} hw_level_scratch;

typedef union hw_trial_scratch {
    struct {
        hw_cost cost, rim_cost; /* the latter is of the samples beside a hole */
        int32_t clear, on_rim;
        hw_fit fit;
    } fitted;
    struct {
        hw_cost costs[HW_ORDER_SETS];
        int32_t centers[HW_ORDER_SETS], keys[HW_MEDIAN_PROBES], median;
        int32_t least, high, like_median; /* of those keys; `high` has few above it */
        uint32_t probes[HW_CENTER_PROBES][HW_ORDER_SETS];
    } differences;
} hw_trial_scratch;

HW_HOT void hw_cost_add(hw_cost *cost, int32_t residual)
{
    hw_team_add(&cost->magnitudes, hw_log_cost(fabsf((float)residual)) + HW_BIT * (residual != 0));
    hw_team_add(&cost->signs, (residual > 0) - (residual < 0));
}

/* Signs are nearly free where they are all alike, as with counts. */
HW_INLINE int32_t hw_cost_per_value(const hw_cost *cost, uint32_t samples)
{
    int32_t alike = HW_MAX(cost->signs, -cost->signs);
    return (int32_t)((int64_t)(cost->magnitudes - alike * alike / (int32_t)samples * HW_BIT / 2 -
                               alike * HW_BIT / 4) *
                     HW_COST_SCALE / samples);
}

HW_HOT uint32_t hw_cost_samples(uint32_t count)
{
    return HW_CLAMP(count / 256, HW_MIN(count, count < 4096 ? 64U : 128U), 512U);
}

/* A value as the backward-looking predictors would see it: they round to whole bins first. */
HW_HOT int32_t hw_exact_key(const hw_plane *plane, int32_t key, int32_t median)
{
    if (plane->holes && key < 0)
        return median;
    return plane->inexact ? (int32_t)(((uint32_t)key + HW_BIN / 2) / HW_BIN) : key;
}

/* ---- Levels ---- */

HW_INLINE void hw_measure_roughness(const hw_plane *plane, const int32_t *keys, hw_level_scratch *scratch)
{
    uint32_t samples = hw_cost_samples(plane->count) / 2;
    const uint32_t parts = HW_SPLIT(H5WARP_AXES);
    HW_EACH(task, samples * parts) {
        uint32_t index = hw_sample(task % samples, samples, plane->count), at[H5WARP_AXES];
        hw_coordinates(plane->shape, index, at);
        for (int axis = (int)(task / samples); axis < H5WARP_AXES; axis += (int)parts) {
            uint32_t extent = plane->shape[axis], stride = hw_axis_stride(plane->shape, axis);
            const int32_t *line = keys + (index - at[axis] * stride);
            for (uint32_t scale = 0, gap = 1; scale < HW_SCALES && gap < extent; scale++, gap *= 2) {
                bool both = 2 * gap < extent;
                uint32_t middle = both ? HW_CLAMP(at[axis], gap, extent - 1 - gap) : HW_MAX(at[axis], gap);
                int32_t value = line[(size_t)middle * stride], before = line[(size_t)(middle - gap) * stride];
                int32_t after = both ? line[(size_t)(middle + gap) * stride] : before;
                if (plane->holes && (value | before | after) < 0)
                    continue;
                int32_t bend = (int32_t)(2 * (uint32_t)value - (uint32_t)before - (uint32_t)after);
                hw_team_add(&scratch->roughness[axis][scale], hw_log_cost(fabsf((float)bend) / 3));
                hw_team_add(&scratch->samples[axis][scale], 1);
            }
        }
    }
    HW_SYNC();
}

/* Each level halves the smoothest axis, and up to two more that are nearly as smooth. */
HW_INLINE uint32_t hw_smoothest_axes(uint32_t open, const uint8_t *shift, const hw_level_scratch *scratch)
{
    const int32_t tolerance = 5 * HW_BIT; /* roughness is in tenths here */
    int32_t roughness[H5WARP_AXES], least = INT32_MAX;
    int roughest = 0;
    for (int axis = 0; axis < H5WARP_AXES; axis++) {
        int scale = HW_MIN((int)shift[axis], HW_SCALES - 1);
        roughness[axis] = 10 * scratch->roughness[axis][scale] / HW_MAX(scratch->samples[axis][scale], 1) +
                          10 * HW_BIT * (shift[axis] - scale);
        if (open >> axis & 1)
            least = HW_MIN(least, roughness[axis]);
        if (roughness[axis] > roughness[roughest])
            roughest = axis;
    }
    uint32_t axes = 0;
    for (int axis = 0; axis < H5WARP_AXES; axis++)
        axes |= (uint32_t)(roughness[axis] <= least + tolerance) << axis & open;
    return axes == 15 ? axes ^ 1U << roughest : axes;
}

/* For a team: derives the bands from the levels. */
HW_INLINE void hw_make_bands(hw_plane *plane)
{
    HW_SYNC();
    HW_EACH(level, plane->level_count)
        hw_list_bands(plane, level);
    HW_SYNC();
    HW_EACH(i, plane->band_count)
        hw_shape_band(plane, &plane->bands[i]);
    HW_SYNC();
    if (HW_LEADER)
        hw_place_bands(plane);
    HW_SYNC();
}

HW_INLINE void hw_plan_levels(hw_plane *plane, const int32_t *keys, hw_level_scratch *scratch)
{
    if (plane->count < HW_LEAST_INTERPOLATED)
        return;
    hw_team_clear(scratch, sizeof *scratch);
    hw_measure_roughness(plane, keys, scratch);
    if (HW_LEADER) {
        uint8_t shift[H5WARP_AXES] = {0, 0, 0, 0};
        for (uint32_t open; (open = hw_open_axes(plane->shape, shift)); plane->level_count++) {
            plane->halved[plane->level_count] = (uint8_t)hw_smoothest_axes(open, shift, scratch);
            hw_halve(shift, plane->halved[plane->level_count]);
        }
        plane->precision = plane->inexact ? (plane->count >= 1U << 17 ? 9 : 7) : 12;
    }
    hw_make_bands(plane);
}

/* ---- Trials ---- */

/* Every set of orders at one point. Digit `axis` of a set's number in base 3, slowest first, is the order.
 * `sets` must be a constant. */
HW_HOT void hw_sets_of_differences(const hw_plane *plane, const int32_t *keys, int32_t median, uint32_t index,
                                   uint32_t sets, uint32_t *out)
{
    uint32_t at[H5WARP_AXES], reach[H5WARP_AXES], behind[H5WARP_AXES][3];
    hw_coordinates(plane->shape, index, at);
    HW_UNROLL
    for (int axis = 0; axis < H5WARP_AXES; axis++) {
        reach[axis] = hw_order_at(2, at[axis]);
        for (uint32_t back = 0; back < 3; back++)
            behind[axis][back] = HW_MIN(back, reach[axis]) * hw_axis_stride(plane->shape, axis);
    }
    HW_UNROLL
    for (uint32_t row = 0; row < sets / 3; row++) {
        const int32_t *last =
            keys + (index - behind[0][row / 9] - behind[1][row / 3 % 3] - behind[2][row % 3]);
        for (uint32_t back = 0; back < 3; back++)
            out[3 * row + back] = (uint32_t)hw_exact_key(plane, *(last - behind[3][back]), median);
    }
    HW_UNROLL
    for (uint32_t axis = H5WARP_AXES - 1, gap = 1; gap < sets; axis--, gap *= 3) {
        uint32_t one = 0 - (uint32_t)(reach[axis] != 0);
        HW_UNROLL
        for (uint32_t line = 0; line < sets / 3; line++) {
            /* Short of two steps, the last two values are one and the same. */
            uint32_t near = line / gap * 3 * gap + line % gap, middle = near + gap, far = middle + gap;
            uint32_t first = out[near] - (out[middle] & one);
            out[far] = first - (out[middle] - out[far]);
            out[middle] = first;
        }
    }
}

HW_INLINE void hw_all_differences(const hw_plane *plane, const int32_t *keys, int32_t median, uint32_t index,
                                  uint32_t sets, uint32_t *out)
{
    if (sets <= 9)
        hw_sets_of_differences(plane, keys, median, index, 9, out);
    else if (sets == 27)
        hw_sets_of_differences(plane, keys, median, index, 27, out);
    else
        hw_sets_of_differences(plane, keys, median, index, HW_ORDER_SETS, out);
}

/* The median of a few values, for order 0. For other orders, a difference that most probes share, as in a
 * run of consecutive numbers. */
HW_INLINE void hw_find_centers(const hw_plane *plane, const int32_t *keys, uint32_t sets,
                               hw_trial_scratch *scratch)
{
    uint32_t probes = HW_MIN(plane->count, (uint32_t)HW_MEDIAN_PROBES);
    int32_t *sampled = scratch->differences.keys;
    HW_EACH(i, probes)
        sampled[i] = hw_exact_key(plane, keys[hw_sample(i, probes, plane->count)], HW_HOLE);
    HW_SYNC();
    HW_EACH(i, probes) {
        uint32_t below = 0, holes = 0, alike = 0;
        for (uint32_t j = 0; j < probes; j++) {
            below += (sampled[j] < sampled[i]) | ((sampled[j] == sampled[i]) & (j < i));
            holes += plane->holes & (sampled[j] == HW_HOLE);
            alike += sampled[j] == sampled[i];
        }
        if (below == (probes + holes) / 2) {
            scratch->differences.median = sampled[i];
            scratch->differences.like_median = (int32_t)(alike + holes);
        }
        if (below == holes)
            scratch->differences.least = sampled[i];
        if (below == probes - 1 - probes / 16)
            scratch->differences.high = sampled[i];
    }
    HW_SYNC();
    probes = HW_MIN(plane->count, (uint32_t)HW_CENTER_PROBES);
    HW_EACH(i, probes)
        hw_all_differences(plane, keys, scratch->differences.median, hw_sample(i, probes, plane->count), sets,
                           scratch->differences.probes[i]);
    HW_SYNC();
    HW_EACH(set, sets) {
        int32_t center = set ? 0 : scratch->differences.median;
        for (uint32_t i = 0; i < 3 && set; i++) {
            uint32_t agree = 0;
            for (uint32_t j = 0; j < probes; j++)
                agree += scratch->differences.probes[j][set] == scratch->differences.probes[i][set];
            center = agree >= 6 ? (int32_t)scratch->differences.probes[i][set] : center;
        }
        scratch->differences.centers[set] = center;
    }
    HW_SYNC();
}

/* Small counts cost less than their trial shows, since a residual's size tells its neighbours the local rate.
 * Unless one count is most of them, that works best from the least. The first eight have a token each. */
HW_INLINE bool hw_holds_counts(const hw_plane *plane, const hw_trial_scratch *scratch)
{
    return plane->bits >= 3 && (uint32_t)scratch->differences.high - (uint32_t)scratch->differences.least < 8;
}

HW_INLINE void hw_try_differences(hw_plane *plane, const int32_t *keys, hw_trials *trials,
                                  hw_trial_scratch *scratch)
{
    uint32_t samples = hw_cost_samples(plane->count), sets = HW_ORDER_SETS;
    for (int axis = 0; axis < H5WARP_AXES - 1 && plane->shape[axis] == 1; axis++)
        sets /= 3;
    hw_team_clear(&scratch->differences, sizeof scratch->differences);
    hw_find_centers(plane, keys, sets, scratch);
    HW_EACH(i, samples) {
        uint32_t differences[HW_ORDER_SETS];
        hw_all_differences(plane, keys, scratch->differences.median, hw_sample(i, samples, plane->count),
                           sets, differences);
        /* The members of a crew start at different sets, so that they add to different sums. */
        for (uint32_t turn = HW_CREW_RANK % sets, end = turn + sets, bits = plane->bits; turn < end; turn++) {
            uint32_t set = HW_CREW > 1 && turn >= sets ? turn - sets : turn;
            uint32_t residual =
                hw_difference_residual(differences[set], scratch->differences.centers[set], (int)bits);
            hw_cost_add(&scratch->differences.costs[set], hw_unzigzag(residual));
        }
    }
    HW_SYNC();
    if (HW_LEADER) {
        uint32_t best = 0;
        int32_t least = INT32_MAX;
        for (uint32_t set = 0; set < sets; set++) {
            /* Each order doubles the rare spikes that a sample misses. */
            int32_t order = (int32_t)(set / 27 + set / 9 % 3 + set / 3 % 3 + set % 3);
            int32_t cost = hw_cost_per_value(&scratch->differences.costs[set], samples) +
                           order * HW_COST_SCALE * HW_BIT / (int32_t)samples;
            if (!set && hw_holds_counts(plane, scratch))
                cost -= cost / 4;
            /* Where residuals are rare edges, contexts predict best those that cut across the rows. */
            if (set && cost < HW_COST_SCALE * HW_BIT / 4)
                cost += cost * ((set / 3 % 3 != 0) + (set % 3 == 0)) / 2;
            if (cost < least) {
                best = set;
                least = cost;
            }
        }
        plane->center = scratch->differences.centers[best];
        trials->cost[HW_TRIAL_DIFFERENCES] = least;
        trials->median = scratch->differences.median;
        if (!best && hw_holds_counts(plane, scratch) &&
            3 * scratch->differences.like_median < 2 * HW_MEDIAN_PROBES)
            plane->center = scratch->differences.least;
        for (int axis = H5WARP_AXES - 1; axis >= 0; axis--, best /= 3)
            plane->orders[axis] = (uint8_t)(best % 3);
    }
    HW_SYNC();
}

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

#define HW_LINEAR_PRECISION 12

HW_HOT void hw_try_linear(hw_plane *plane, const int32_t *keys, hw_trials *trials, hw_trial_scratch *scratch)
{
    hw_fit *fit = &scratch->fitted.fit;
    uint32_t samples = HW_CLAMP(plane->count / 16 / HW_FIT_ROUND, 1U, 8U) * HW_FIT_ROUND;
    float steps[HW_LINEAR_WEIGHTS + 1];
    for (uint32_t first = 0; first < samples; first += HW_FIT_ROUND) {
        HW_EACH(slot, HW_FIT_ROUND) {
            fit->usable[slot] = hw_linear_sample(plane, keys, first + slot, samples, steps);
            HW_UNROLL
            for (int k = 0; k <= HW_LINEAR_WEIGHTS; k++)
                fit->samples[k][slot] = steps[k];
        }
        hw_fit_scale(fit, HW_LINEAR_WEIGHTS);
        hw_fit_accumulate(fit, HW_LINEAR_WEIGHTS);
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
    if (HW_LEADER)
        trials->cost[HW_TRIAL_LINEAR] = hw_cost_per_value(&scratch->fitted.cost, samples);
}

/* Writes a point's features and then its target, `pitch` apart. Returns the sign bits of all that it read. */
HW_HOT int32_t hw_fit_point(int kind, const int32_t *point, hw_reach reach[3], float *out, size_t pitch)
{
    uint32_t nearest = (uint32_t)point[reach[0][1]] + (uint32_t)point[reach[0][2]];
    int32_t signs = *point | point[reach[0][1]] | point[reach[0][2]];
    HW_UNROLL
    for (int feature = 0; feature < hw_feature_count(kind); feature++)
        out[feature * pitch] = (float)hw_feature(kind, feature, point, reach, nearest, &signs);
    out[hw_feature_count(kind) * pitch] = 0.5F * (float)(int32_t)(2 * (uint32_t)*point - nearest);
    return signs;
}

/* For one thread. Away from the ends of a row, a cluster's points have the same reach, so vectors can take
 * them along with the values between them. */
HW_HOT void hw_fit_cluster(int kind, const hw_plane *plane, int shift, const int32_t *point,
                           hw_reach reach[3], hw_fit *fit, uint32_t slot)
{
    enum { SPAN = 2 * HW_CLUSTER };
    for (int first = 0; first < HW_CLUSTER << shift; first += SPAN) {
        float samples[(HW_BAND_WEIGHTS + 1) * SPAN];
        int32_t signs[SPAN];
        for (int i = 0; i < SPAN; i++)
            signs[i] = hw_fit_point(kind, point + first + i, reach, samples + i, SPAN);
        for (int i = 0; i < SPAN; i += 1 << shift, slot++) {
            HW_UNROLL
            for (int k = 0; k <= hw_feature_count(kind); k++)
                fit->samples[k][slot] = samples[k * SPAN + i];
            fit->usable[slot] = !plane->holes || signs[i] >= 0;
        }
    }
}

HW_HOT void hw_fit_band(int kind, const hw_plane *plane, hw_band *band, const int32_t *keys, hw_fit *fit)
{
    uint32_t count = (uint32_t)hw_feature_count(kind);
    uint32_t samples = HW_CLAMP(band->count / 16 / HW_FIT_ROUND, 1U, 8U) * HW_FIT_ROUND;
    for (uint32_t first = 0; first < samples; first += HW_FIT_ROUND) {
        HW_EACH(slot, HW_FIT_ROUND) {
            hw_reach reach[3];
            uint32_t cluster =
                hw_sample((first + slot) / HW_CLUSTER, samples / HW_CLUSTER, band->count / HW_CLUSTER);
            const int32_t *point =
                keys + hw_locate(kind, plane, band, cluster * HW_CLUSTER + slot % HW_CLUSTER, reach);
#ifndef HW_ON_GPU
            uint32_t along = cluster * HW_CLUSTER % band->shape[3];
            if (band->shift[3] - 1U < 2 && along >= 2 && along + HW_CLUSTER + 3 < band->shape[3]) {
                hw_fit_cluster(kind, plane, band->shift[3], point, reach, fit, slot);
                slot += HW_CLUSTER - 1;
                continue;
            }
#endif
            int32_t signs = hw_fit_point(kind, point, reach, (float *)fit->samples + slot, HW_FIT_ROUND);
            fit->usable[slot] = !plane->holes || signs >= 0;
        }
        hw_fit_scale(fit, (int)count);
        hw_fit_accumulate(fit, count);
    }
    hw_fit_equations(fit, count);
    /* The decoder predicts from values that carry the coding error, which is partly smooth. */
    double noise = plane->inexact ? 0.3 * hw_fit_unit_noise(fit, count) : 0;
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

HW_HOT void hw_try_band(int kind, hw_plane *plane, uint32_t number, const int32_t *keys, hw_trials *trials,
                        hw_trial_scratch *scratch)
{
    hw_band *band = &plane->bands[number];
    if (band->count >= HW_MAX((uint32_t)HW_LEAST_FITTED, plane->count / HW_FITTED_SHARE)) {
        hw_fit_band(kind, plane, band, keys, &scratch->fitted.fit);
    } else if (band->count >= HW_LEAST_FITTED) { /* it keeps its cubic weights, as they will be stored */
        HW_EACH(i, band->weight_count)
            band->weights[i] = hw_round_weight(band->weights[i], plane->precision);
        HW_SYNC();
    }
    uint32_t samples = HW_CLAMP(band->count / 256, HW_MIN(band->count, 63U), 255U);
    HW_EACH(i, samples) {
        hw_reach reach[3];
        const int32_t *point = keys + hw_locate(kind, plane, band, hw_sample(i, samples, band->count), reach);
        int32_t signs = 0, prediction = hw_interpolate(kind, band->weights, point, reach, &signs).value;
        bool on_rim = plane->holes && signs < 0;
        prediction = on_rim ? HW_MAX(point[reach[0][1]], point[reach[0][2]])
                            : hw_clamp(prediction, plane->floor, plane->ceiling);
        if (plane->holes && (*point | prediction) < 0)
            continue;
        hw_cost_add(on_rim ? &scratch->fitted.rim_cost : &scratch->fitted.cost,
                    hw_quantise(*point, prediction, band->step));
        if (plane->holes)
            hw_team_add(on_rim ? &scratch->fitted.on_rim : &scratch->fitted.clear, 1);
    }
    HW_SYNC();
    if (HW_LEADER) {
        /* Beside a hole, the guess is the nearest neighbour. A smooth field does far better than that. */
        hw_cost *cost = &scratch->fitted.cost;
        int32_t rim = scratch->fitted.rim_cost.magnitudes, clear = scratch->fitted.clear;
        if (clear >= 4)
            rim = HW_MIN(rim, scratch->fitted.on_rim * (cost->magnitudes / clear + HW_BIT));
        cost->magnitudes += rim;
        cost->signs = 0;
        trials->cost[HW_TRIAL_BANDS + number] = hw_cost_per_value(cost, samples);
    }
}

/* Only the main plane has levels, and only with levels is more than differences tried. */
HW_HOT bool hw_trial_applies(const hw_plane *plane, uint32_t trial)
{
    if (trial == HW_TRIAL_LINEAR)
        return plane->level_count && plane->shape[3] >= HW_LEAST_LINEAR_ROW;
    return trial == HW_TRIAL_DIFFERENCES || trial - HW_TRIAL_BANDS < plane->fitted_count;
}

HW_INLINE void hw_run_trial(hw_plane *plane, uint32_t trial, const int32_t *keys, hw_trials *trials,
                            hw_trial_scratch *scratch)
{
    if (trial == HW_TRIAL_DIFFERENCES) {
        hw_try_differences(plane, keys, trials, scratch);
        return;
    }
    hw_team_clear(&scratch->fitted, offsetof(hw_trial_scratch, fitted.fit.matrix));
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
            total += last * plane->bands[i].count + (int64_t)8 * bit * plane->bands[i].weight_count;
        }
        total += (last + 2 * (int64_t)bit) * plane->bands[plane->fitted_count - 1].start;
        /* A large band has contexts of its own, which gain more than those of one plane of differences. */
        int32_t cost = (int32_t)(total / plane->count);
        costs[HW_INTERPOLATION] = cost - HW_MIN(cost / (plane->count >= 1U << 17 ? 8 : 24), bit / 3);
    }
    plane->predictor = costs[HW_INTERPOLATION] < costs[HW_DIFFERENCES] ? HW_INTERPOLATION : HW_DIFFERENCES;
    if (hw_trial_applies(plane, HW_TRIAL_LINEAR)) {
        /* The trials of inexact bands do not see the coding error that their neighbours will carry. */
        int32_t rival = costs[HW_INTERPOLATION];
        rival += plane->inexact ? HW_MIN(rival / 2, bit / 2) : 0;
        costs[HW_LINEAR] = trials->cost[HW_TRIAL_LINEAR] + bit / 8 + 256 * bit / (int32_t)plane->count;
        if (costs[HW_LINEAR] < HW_MIN(rival, costs[HW_DIFFERENCES]))
            plane->predictor = HW_LINEAR;
    }
    trials->best = costs[plane->predictor];
    plane->leaning &= trials->best < 2 * bit;
}

#endif
