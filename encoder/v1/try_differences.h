/* The trial of differences. Each axis may have order 0, 1 or 2, and this costs every such set of orders on
 * one sample. */
#ifndef H5WARP_ENCODER_V1_TRY_DIFFERENCES_H
#define H5WARP_ENCODER_V1_TRY_DIFFERENCES_H

#include "encoder/v1/trials.h"
#include "format/v1/differences.h"

/* The differences at one point under the first `sets` sets of orders; `sets` must be a constant. A set's
 * number in base 3 has a digit for each axis, the slowest first, which is its order. It loads the three
 * values back along each axis, and turns them into orders 0, 1 and 2 in place, one axis at a time. */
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
            /* Next to a segment's start, the last two values are the same, which leaves the lower order. */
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

/* By a thread block: finds the median of the sampled keys, and their range. */
HW_HOT void hw_rank_probes(const hw_plane *plane, uint32_t probes, hw_trial_scratch *scratch)
{
    const int32_t *sampled = scratch->differences.keys;
    /* Each probe finds its own place in sorted order by counting. Holes sort first. */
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
        if (below == probes - 1 - probes / HW_PROBES_PER_OUTLIER)
            scratch->differences.high = sampled[i];
    }
}

HW_HOT void hw_probe_differences(const hw_plane *plane, const int32_t *keys, uint32_t probes, uint32_t sets,
                                 hw_trial_scratch *scratch)
{
    HW_EACH(i, probes)
        hw_all_differences(plane, keys, scratch->differences.median, hw_sample(i, probes, plane->count), sets,
                           scratch->differences.probes[i]);
}

/* By a thread block: finds each set's "center", which is subtracted from every residual. For order 0 it is
 * the median of a few values. For the others it is a difference that most probes share, as in a run of
 * consecutive numbers, or else 0. */
HW_INLINE void hw_find_centers(const hw_plane *plane, const int32_t *keys, uint32_t sets,
                               hw_trial_scratch *scratch)
{
    uint32_t probes = HW_MIN(plane->count, (uint32_t)HW_MEDIAN_PROBES);
    int32_t *sampled = scratch->differences.keys;
    HW_EACH(i, probes)
        sampled[i] = hw_exact_key(plane, keys[hw_sample(i, probes, plane->count)], HW_HOLE);
    HW_SYNC();
    HW_SAMPLER(rank_probes)(plane, probes, scratch);
    HW_SYNC();
    probes = HW_MIN(plane->count, (uint32_t)HW_CENTER_PROBES);
    HW_SAMPLER(probe_differences)(plane, keys, probes, sets, scratch);
    HW_SYNC();
    HW_EACH(set, sets) {
        int32_t center = set ? 0 : scratch->differences.median;
        for (uint32_t i = 0; i < 3 && set; i++) {
            uint32_t agree = 0;
            for (uint32_t j = 0; j < probes; j++)
                agree += scratch->differences.probes[j][set] == scratch->differences.probes[i][set];
            center = agree >= HW_CENTER_QUORUM ? (int32_t)scratch->differences.probes[i][set] : center;
        }
        scratch->differences.centers[set] = center;
    }
    HW_SYNC();
}

/* Whether the keys look like small counts, such as a detector's photons. Undifferenced, those cost less
 * than the trial estimates, since each one's size tells its neighbours' contexts the local rate. */
HW_INLINE bool hw_holds_counts(const hw_plane *plane, const hw_trial_scratch *scratch)
{
    return plane->bits >= 3 &&
           (uint32_t)scratch->differences.high - (uint32_t)scratch->differences.least < HW_COUNT_RANGE;
}

HW_HOT void hw_cost_differences(const hw_plane *plane, const int32_t *keys, uint32_t samples, uint32_t sets,
                                hw_trial_scratch *scratch)
{
    HW_EACH(i, samples) {
        uint32_t differences[HW_ORDER_SETS];
        hw_all_differences(plane, keys, scratch->differences.median, hw_sample(i, samples, plane->count),
                           sets, differences);
        /* The lanes of a warp start at different sets, so that their atomic additions do not collide. */
        for (uint32_t turn = HW_WARP_LANE % sets, end = turn + sets, bits = plane->bits; turn < end; turn++) {
            uint32_t set = HW_WARP_SIZE > 1 && turn >= sets ? turn - sets : turn;
            uint32_t residual =
                hw_difference_residual(differences[set], scratch->differences.centers[set], (int)bits);
            hw_cost_add(&scratch->differences.costs[set], hw_unzigzag(residual));
        }
    }
}

HW_INLINE void hw_try_differences(hw_plane *plane, const int32_t *keys, hw_trials *trials,
                                  hw_trial_scratch *scratch)
{
    uint32_t samples = hw_cost_samples(plane->count), sets = HW_ORDER_SETS;
    for (int axis = 0; axis < H5WARP_AXES - 1 && plane->shape[axis] == 1; axis++)
        sets /= 3;
    hw_clear_together(&scratch->differences, sizeof scratch->differences);
    hw_find_centers(plane, keys, sets, scratch);
    HW_SAMPLER(cost_differences)(plane, keys, samples, sets, scratch);
    HW_SYNC();
    if (HW_FIRST_THREAD) {
        uint32_t best = 0;
        int32_t least = INT32_MAX;
        for (uint32_t set = 0; set < sets; set++) {
            /* Each order doubles the rare spikes that a sample misses. */
            int32_t order = (int32_t)(set / 27 + set / 9 % 3 + set / 3 % 3 + set % 3);
            int32_t cost = hw_cost_per_value(&scratch->differences.costs[set], samples) +
                           order * HW_COST_SCALE * HW_BIT / (int32_t)samples;
            if (!set && hw_holds_counts(plane, scratch))
                cost -= cost / HW_COUNT_GAIN;
            /* Contexts look at the row before, so they predict best an edge that crosses the rows. Where
             * residuals are rare edges, favour a difference along the rows over one between them. */
            if (set && cost < HW_COST_SCALE * HW_BIT / HW_RARE_EDGE_PARTS)
                cost += cost * ((set / 3 % 3 != 0) + (set % 3 == 0)) / 2;
            if (cost < least) {
                best = set;
                least = cost;
            }
        }
        plane->center = scratch->differences.centers[best];
        trials->cost[HW_TRIAL_DIFFERENCES] = least;
        trials->median = scratch->differences.median;
        /* Sizes show the rate best when counted from the least, unless most of the counts are the
         * same. */
        if (!best && hw_holds_counts(plane, scratch) &&
            scratch->differences.like_median < HW_DOMINANT_COUNT_PROBES)
            plane->center = scratch->differences.least;
        for (int axis = H5WARP_AXES - 1; axis >= 0; axis--, best /= 3)
            plane->orders[axis] = (uint8_t)(best % 3);
    }
    HW_SYNC();
}

#endif
