/* The trials' loops over their samples, with a sample in each lane. Each gives just what its namesake in
 * encoder/v1/ does. Include this before the trials, which then call these instead. The instruction set
 * defines this:
 *
 *      gather_fours(table, indices)    gather(), where each four indices lie within 8 from their first; it
 * may read all 8 */
#include "encoder/v1/trials.h"
#include "format/v1/interpolation.h"

#undef HW_SAMPLER
#define HW_SAMPLER(name) name##_in_vectors

/* ---- Where the samples lie ---- */

/* A mask of the lanes that hold samples, in the vector that starts at sample `first`. */
HW_HOT lanes present(uint32_t first, uint32_t samples)
{
    return (lanes)((signed_lanes)lane_numbers() < (int32_t)(samples - first));
}

HW_HOT lanes negative(lanes values)
{
    return (lanes)((signed_lanes)values >> 31);
}

HW_HOT lanes either(lanes mask, lanes chosen_values, lanes others)
{
    return (chosen_values & mask) | (others & ~mask);
}

HW_HOT int32_t sum_of(lanes values)
{
    return (int32_t)running_sums(values)[WIDTH - 1];
}

/* Exact for dividends up to 2^21: two roundings move the product by half its distance from an integer. */
_Static_assert(HW_MAX_UNIT_VALUES <= 1 << 21, "floats cannot divide so large an index");
HW_HOT lanes quotients(lanes dividends, uint32_t divisor)
{
    return truncated((to_floats(dividends) + 0.5F) * (1.0F / (float)divisor));
}

/* hw_sample, for at most 1024 samples. A lane past the last sample repeats it. */
HW_HOT lanes positions_of(lanes numbers, uint32_t samples, uint32_t count)
{
    typedef uint64_t pairs __attribute__((vector_size(sizeof(lanes))));
    const uint32_t interval = count / samples;
    numbers = least(numbers, splat(samples - 1));
    pairs offsets[2] = {(pairs)(numbers + 1) & UINT32_MAX, (pairs)(numbers + 1) >> 32};
    HW_UNROLL
    for (int half = 0; half < 2; half++) {
        pairs key = offsets[half] * HW_HASH_FIRST_FACTOR;
        offsets[half] = ((key ^ (key >> 32)) * HW_HASH_SECOND_FACTOR >> 32) * interval >> 32;
    }
    return numbers * interval + quotients(numbers * (count % samples), samples) +
           (lanes)(offsets[0] | offsets[1] << 32);
}

HW_HOT void find_coordinates(const uint32_t *shape, lanes indices, lanes *at)
{
    HW_UNROLL
    for (int axis = H5WARP_AXES - 1; axis > 0; axis--) {
        lanes lines = quotients(indices, shape[axis]);
        at[axis] = indices - lines * shape[axis];
        indices = lines;
    }
    at[0] = indices;
}

HW_HOT lanes keys_at(const int32_t *keys, lanes indices)
{
    return gather((const uint32_t *)keys, indices);
}

/* ---- Costs ---- */

HW_HOT floats magnitudes_of(lanes values)
{
    return (floats)((lanes)to_floats(values) & INT32_MAX);
}

HW_HOT lanes log_costs(floats magnitudes)
{
    return ((lanes)(magnitudes + 1.0F) >> 19) - 127 * HW_BIT;
}

/* What hw_cost_add adds to the magnitudes. */
HW_HOT lanes costs_of(lanes residuals)
{
    return log_costs(magnitudes_of(residuals)) + (HW_BIT & (lanes)(residuals != 0));
}

/* ---- Roughness ---- */

static void measure_roughness_in_vectors(const hw_plane *plane, const int32_t *keys, uint32_t samples,
                                         hw_level_scratch *scratch)
{
    enum { MOST_VECTORS = HW_MAX_ROUGHNESS_SAMPLES / WIDTH };
    lanes indices[MOST_VECTORS], at[MOST_VECTORS][H5WARP_AXES];
    const uint32_t vectors = HW_DIVIDE_UP(samples, WIDTH), holes = 0 - (uint32_t)plane->holes;
    for (uint32_t v = 0; v < vectors; v++) {
        indices[v] = positions_of(lane_numbers() + v * WIDTH, samples, plane->count);
        find_coordinates(plane->shape, indices[v], at[v]);
    }
    for (int axis = 0; axis < H5WARP_AXES; axis++) {
        const uint32_t extent = plane->shape[axis], stride = hw_axis_stride(plane->shape, axis);
        for (uint32_t scale = 0, gap = 1; scale < HW_SCALES && gap < extent; scale++, gap *= 2) {
            const bool both = 2 * gap < extent;
            lanes costs = {0}, counts = {0};
            for (uint32_t v = 0; v < vectors; v++) {
                lanes middle = least(greatest(at[v][axis], splat(gap)), splat(extent - 1 - both * gap));
                lanes index = indices[v] + (middle - at[v][axis]) * stride;
                lanes value = keys_at(keys, index), before = keys_at(keys, index - gap * stride);
                lanes after = both ? keys_at(keys, index + gap * stride) : before;
                lanes used = present(v * WIDTH, samples) & ~(negative(value | before | after) & holes);
                costs += log_costs(magnitudes_of(2 * value - before - after) / 3) & used;
                counts -= used;
            }
            scratch->roughness[axis][scale] = sum_of(costs);
            scratch->samples[axis][scale] = sum_of(counts);
        }
    }
}

/* ---- Differences ---- */

static void rank_probes_in_vectors(const hw_plane *plane, uint32_t probes, hw_trial_scratch *scratch)
{
    int32_t sampled[HW_ROUND_UP(HW_MEDIAN_PROBES, WIDTH)] = {0}, sorted[HW_MEDIAN_PROBES];
    uint32_t holes = 0, alike = 0;
    memcpy(sampled, scratch->differences.keys, sizeof scratch->differences.keys);
    for (uint32_t first = 0; first < probes; first += WIDTH) {
        const signed_lanes own = (signed_lanes)load(sampled + first),
                           numbers = (signed_lanes)lane_numbers() + (int32_t)first;
        signed_lanes below = {0};
        for (int32_t j = 0; j < (int32_t)probes; j++)
            below -= (sampled[j] < own) | ((sampled[j] == own) & (j < numbers));
        for (uint32_t i = first; i < HW_MIN(first + WIDTH, probes); i++)
            sorted[below[i - first]] = sampled[i];
    }
    while (plane->holes && holes < probes && sorted[holes] == HW_HOLE)
        holes++;
    scratch->differences.high = sorted[probes - 1 - probes / HW_PROBES_PER_OUTLIER];
    if (holes == probes)
        return;
    scratch->differences.least = sorted[holes];
    scratch->differences.median = sorted[(probes + holes) / 2];
    for (uint32_t i = 0; i < probes; i++)
        alike += sampled[i] == scratch->differences.median;
    scratch->differences.like_median = (int32_t)(alike + holes);
}

/* hw_all_differences, for the samples from number `first` on. */
static void find_differences(const hw_plane *plane, const int32_t *keys, int32_t median, uint32_t first,
                             uint32_t samples, uint32_t sets, lanes *restrict out)
{
    lanes at[H5WARP_AXES], one[H5WARP_AXES];
    out[0] = positions_of(lane_numbers() + first, samples, plane->count);
    find_coordinates(plane->shape, out[0], at);
    for (uint32_t axis = H5WARP_AXES - 1, gap = 1; gap < sets; axis--, gap *= 3) {
        const uint32_t stride = hw_axis_stride(plane->shape, (int)axis);
        one[axis] = (lanes)(at[axis] % HW_SEGMENT != 0);
        lanes two = (lanes)((signed_lanes)(at[axis] % HW_SEGMENT) > 1);
        for (uint32_t set = 0; set < gap; set++) {
            out[set + gap] = out[set] - (one[axis] & stride);
            out[set + 2 * gap] = out[set + gap] - (two & stride);
        }
    }
    for (uint32_t set = 0; set < sets; set++) {
        lanes key = keys_at(keys, out[set]), exact = plane->inexact ? (key + HW_BIN / 2) / HW_BIN : key;
        out[set] = plane->holes ? either(negative(key), splat((uint32_t)median), exact) : exact;
    }
    for (uint32_t axis = H5WARP_AXES - 1, gap = 1; gap < sets; axis--, gap *= 3)
        for (lanes *block = out; block < out + sets; block += 3 * (size_t)gap)
            for (lanes *near = block, *middle = near + gap, *far = middle + gap; near < block + gap;
                 near++, middle++, far++) {
                lanes step = *near - (*middle & one[axis]);
                *far = step - (*middle - *far);
                *middle = step;
            }
}

static void probe_differences_in_vectors(const hw_plane *plane, const int32_t *keys, uint32_t probes,
                                         uint32_t sets, hw_trial_scratch *scratch)
{
    for (uint32_t first = 0; first < probes; first += WIDTH) {
        lanes differences[HW_ORDER_SETS];
        find_differences(plane, keys, scratch->differences.median, first, probes, sets, differences);
        for (uint32_t i = first; i < HW_MIN(first + WIDTH, probes); i++)
            for (uint32_t set = 0; set < sets; set++)
                scratch->differences.probes[i][set] = differences[set][i - first];
    }
}

static void cost_differences_in_vectors(const hw_plane *plane, const int32_t *keys, uint32_t samples,
                                        uint32_t sets, hw_trial_scratch *scratch)
{
    /* One sum holds both of a set's: the signs go below the magnitudes, each plus 1. */
    enum { SIGN_SUMS = 4 * HW_MAX_COST_SAMPLES };
    _Static_assert((int64_t)SIGN_SUMS * HW_MAX_COST_SAMPLES * 34 * HW_BIT <= INT32_MAX, "a sum may overflow");
    lanes sums[HW_ORDER_SETS], differences[HW_ORDER_SETS];
    const uint32_t spare = 32U - plane->bits;
    memset(sums, 0, sets * sizeof *sums);
    for (uint32_t first = 0; first < samples; first += WIDTH) {
        const lanes used = present(first, samples);
        find_differences(plane, keys, scratch->differences.median, first, samples, sets, differences);
        for (uint32_t set = 0; set < sets; set++) {
            lanes centred = differences[set] - (uint32_t)scratch->differences.centers[set];
            lanes residuals = (lanes)((signed_lanes)(centred << spare) >> spare);
            lanes signs = least(greatest(residuals, splat(UINT32_MAX)), splat(1));
            sums[set] += (costs_of(residuals) * SIGN_SUMS + signs + 1) & used;
        }
    }
    for (uint32_t set = 0; set < sets; set++) {
        int32_t sum = sum_of(sums[set]);
        scratch->differences.costs[set] = (hw_cost){sum / SIGN_SUMS, sum % SIGN_SUMS - (int32_t)samples};
    }
}

/* ---- Bands ---- */

typedef struct surroundings {
    floats features[HW_BAND_WEIGHTS];
    lanes own, before, after;
    lanes holes; /* a mask of the points that have a hole among their neighbours */
} surroundings;

/* hw_locate. */
HW_HOT lanes locate(int kind, const hw_band_walk *walk, lanes points, lanes reach[3][7])
{
    lanes at[H5WARP_AXES];
    find_coordinates(walk->shape, points, at);
    HW_UNROLL
    for (int role = 0; role < 3; role++) {
        const lanes place = at[HW_MIN(walk->role_axis[role], H5WARP_AXES - 1)];
        const uint32_t pitch = (uint32_t)walk->role_pitch[role];
        reach[role][0] = splat(0);
        lanes before = splat(role < kind ? 0 - pitch / 2 : 0), after = before;
        HW_UNROLL
        for (int32_t k = 0; k < 3; k++) {
            if (k || role >= kind)
                before -= pitch & (lanes)((signed_lanes)place > k - (role < kind));
            after += pitch & (lanes)((signed_lanes)place < walk->role_evens[role] - 1 - k);
            reach[role][2 * k + 1] = before;
            reach[role][2 * k + 2] = after;
        }
    }
    return walk->origin + at[0] * walk->pitch[0] + at[1] * walk->pitch[1] + at[2] * walk->pitch[2] +
           at[3] * walk->pitch[3];
}

HW_HOT lanes fetch(const int32_t *keys, bool in_fours, lanes indices)
{
    return in_fours ? gather_fours((const uint32_t *)keys, indices) : keys_at(keys, indices);
}

/* hw_feature, for every feature of these points of a band. */
HW_HOT void look_around_for(int kind, bool in_fours, const hw_plane *plane, const hw_band_walk *walk,
                            const int32_t *keys, lanes points, surroundings *restrict found)
{
    lanes reach[3][7];
    const lanes index = locate(kind, walk, points, reach);
    found->own = fetch(keys, in_fours, index);
    found->before = fetch(keys, in_fours, index + reach[0][1]);
    found->after = fetch(keys, in_fours, index + reach[0][2]);
    lanes signs = found->before | found->after;
    HW_UNROLL
    for (int feature = 0; feature < hw_feature_count(kind); feature++) {
        int a = hw_stencil(kind, feature, 0), b = hw_stencil(kind, feature, 1),
            c = hw_stencil(kind, feature, 2);
        lanes sum = 0 - (found->before + found->after) * (uint32_t)hw_feature_pairs(kind, feature);
        HW_UNROLL
        for (int corner = 0; corner < 8; corner++) {
            if ((!a && corner & 1) || (!b && corner & 2) || (!c && corner & 4))
                continue;
            lanes values = fetch(keys, in_fours,
                                 index + reach[0][2 * a - (corner & 1)] +
                                     reach[1][2 * b - ((corner >> 1) & 1)] + reach[2][2 * c - (corner >> 2)]);
            sum += values;
            signs |= values;
        }
        found->features[feature] = to_floats(sum);
    }
    found->holes = negative(signs) & (0 - (uint32_t)plane->holes);
}

/* It is long, and both of its callers can share it. */
__attribute__((noinline)) static void look_around(int kind, const hw_plane *plane, const hw_band_walk *walk,
                                                  const int32_t *keys, lanes points, surroundings *found)
{
    if (kind == 1)
        look_around_for(1, false, plane, walk, keys, points, found);
    else if (kind == 2)
        look_around_for(2, false, plane, walk, keys, points, found);
    else
        look_around_for(3, false, plane, walk, keys, points, found);
}

HW_HOT void sample_band_in_vectors(int kind, const hw_plane *plane, const hw_band *band, const int32_t *keys,
                                   uint32_t first, uint32_t samples, hw_fit *fit)
{
    const uint32_t holes = 0 - (uint32_t)plane->holes;
    hw_band_walk walk;
    hw_prepare_walk(&walk, plane, band);
    for (uint32_t entry = 0; entry < HW_MIN(samples, (uint32_t)HW_FIT_ROUND); entry += WIDTH) {
        lanes clusters = positions_of((lane_numbers() + first + entry) / HW_CLUSTER, samples / HW_CLUSTER,
                                      band->count / HW_CLUSTER);
        surroundings found;
        lanes points = clusters * HW_CLUSTER + lane_numbers() % HW_CLUSTER;
        /* At the finest level, a cluster within one row spans 7 keys, and so do its neighbours. */
        if (HW_CLUSTER == 4 && band->shift[3] <= 1 && band->shape[3] % HW_CLUSTER == 0)
            look_around_for(kind, true, plane, &walk, keys, points, &found);
        else
            look_around(kind, plane, &walk, keys, points, &found);
        HW_UNROLL
        for (int feature = 0; feature < hw_feature_count(kind); feature++)
            store(fit->samples[feature] + entry, (lanes)found.features[feature]);
        store(fit->samples[hw_feature_count(kind)] + entry,
              (lanes)(0.5F * to_floats(2 * found.own - found.before - found.after)));
        store(fit->usable + entry, hw_bits_of_float(1) & ~(found.holes | (negative(found.own) & holes)));
    }
}

HW_HOT void cost_band_in_vectors(int kind, const hw_plane *plane, const hw_band *band, const int32_t *keys,
                                 uint32_t samples, hw_trial_scratch *scratch)
{
    const lanes floor = splat((uint32_t)plane->floor), ceiling = splat((uint32_t)plane->ceiling);
    const uint32_t holes = 0 - (uint32_t)plane->holes;
    lanes costs = {0}, border_costs = {0}, clear = {0}, beside_hole = {0};
    hw_band_walk walk;
    hw_prepare_walk(&walk, plane, band);
    for (uint32_t first = 0; first < samples; first += WIDTH) {
        surroundings found;
        look_around(kind, plane, &walk, keys, positions_of(lane_numbers() + first, samples, band->count),
                    &found);
        floats sums = 0.5F * to_floats(found.after - found.before);
        HW_UNROLL
        for (int feature = 0; feature < hw_feature_count(kind); feature++)
            sums += band->weights[feature] * found.features[feature];
        lanes predictions = either(found.holes, greatest(found.before, found.after),
                                   least(greatest(found.before + round_predictions(sums), floor), ceiling));
        lanes used = present(first, samples) & ~(negative(found.own | predictions) & holes);
        lanes own = costs_of(key_residuals(found.own, 0, predictions, band->step)) & used;
        costs += own & ~found.holes;
        border_costs += own & found.holes;
        clear -= used & ~found.holes & holes;
        beside_hole -= used & found.holes;
    }
    scratch->fitted.cost.magnitudes = sum_of(costs);
    scratch->fitted.border_cost.magnitudes = sum_of(border_costs);
    scratch->fitted.clear = sum_of(clear);
    scratch->fitted.beside_hole = sum_of(beside_hole);
}
