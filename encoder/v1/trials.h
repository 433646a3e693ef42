/* What the trials of predictors have in common: their scratch memory, and the estimate of a cost in bits. */
#ifndef H5WARP_ENCODER_V1_TRIALS_H
#define H5WARP_ENCODER_V1_TRIALS_H

#include "encoder/v1/fit.h"
#include "format/v1/map.h"

/* Names a loop over samples. Those take most of the trials' time, so cpu/v1/loops/vector_trials.h has its
 * own. */
#define HW_SAMPLER(name) hw_##name

enum {
    HW_SCALES = 7,      /* strides at which the roughness of each axis is measured */
    HW_ORDER_SETS = 81, /* three orders on each of four axes */
    HW_CENTER_PROBES = 8,
    HW_MEDIAN_PROBES = 63,
    HW_CLUSTER = 4, /* a fit samples this many points side by side, which share their cache lines */
    HW_TRIAL_DIFFERENCES = 0,
    HW_TRIAL_LINEAR = 1,
    HW_TRIAL_BANDS = 2,
    HW_TRIALS = HW_TRIAL_BANDS + HW_FITTED_BANDS,
    HW_COST_SCALE = 64, /* trial costs are per value, in this many parts of an HW_BIT */
    HW_NO_COST = 1 << 24,
};

/* The sum of some residuals' estimated bits, and the excess of positive ones over negative ones. */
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
        hw_cost cost, border_cost; /* the latter is of the samples beside a hole */
        int32_t clear, beside_hole;
        hw_fit fit;
    } fitted;
    struct {
        hw_cost costs[HW_ORDER_SETS];
        int32_t centers[HW_ORDER_SETS], keys[HW_MEDIAN_PROBES], median;
        int32_t least, high,
            like_median; /* of those keys: the least, a high quantile, and how many equal the median */
        uint32_t probes[HW_CENTER_PROBES][HW_ORDER_SETS];
    } differences;
} hw_trial_scratch;

HW_HOT void hw_cost_add(hw_cost *cost, int32_t residual)
{
    hw_atomic_add(&cost->magnitudes, hw_log_cost(fabsf((float)residual)) + HW_BIT * (residual != 0));
    hw_atomic_add(&cost->signs, (residual > 0) - (residual < 0));
}

/* The mean cost, in HW_COST_SCALE parts of an HW_BIT. It is reduced as far as the residuals share a sign,
 * as those of counts do, since such signs are nearly free. */
HW_INLINE int32_t hw_cost_per_value(const hw_cost *cost, uint32_t samples)
{
    int32_t alike = HW_MAX(cost->signs, -cost->signs);
    return (int32_t)((int64_t)(cost->magnitudes - alike * alike / (int32_t)samples * HW_BIT / 2 -
                               alike * HW_BIT / 4) *
                     HW_COST_SCALE / samples);
}

HW_HOT uint32_t hw_cost_samples(uint32_t count)
{
    uint32_t fewest = HW_MIN(hw_thinned(2 * HW_MIN_COST_SAMPLES, count), HW_MIN_COST_SAMPLES);
    return hw_sample_count(count, HW_VALUES_PER_COST_SAMPLE, fewest, HW_MAX_COST_SAMPLES);
}

/* A key as differences and linear prediction see it. They cannot skip a hole or let a key move, so holes
 * become the median, and inexact keys are rounded to whole bins. */
HW_HOT int32_t hw_exact_key(const hw_plane *plane, int32_t key, int32_t median)
{
    if (plane->holes && key < 0)
        return median;
    return plane->inexact ? (int32_t)(((uint32_t)key + HW_BIN / 2) / HW_BIN) : key;
}

#endif
