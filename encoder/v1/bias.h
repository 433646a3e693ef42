/* Keeps the mean error of an absolute bound from straying.
 *
 * Inexact keys lean toward their predictions, so where many values are alike, as the dry cells of a rain
 * field are, their errors share a sign. The check therefore sums the errors. If the sum is larger than plain
 * rounding would make it, the unit is coded again. A slight bias is offset by moving some keys the other way,
 * which costs little. A strong one, or one that remains, is left to plain rounding to whole bins. */
#ifndef H5WARP_ENCODER_V1_BIAS_H
#define H5WARP_ENCODER_V1_BIAS_H

#include "encoder/v1/map_candidates.h"
#include "format/v1/unit.h"

/* Errors are summed as integers, so that their order does not matter. The bound is this many units. */
#define HW_ERROR_UNITS 256

/* The units in an error of 1, for a type of up to 32 bits. It is 0 where errors are not summed. */
HW_HOT float hw_error_scale(const hw_map *map)
{
    return map->kind == HW_MAP_ABSOLUTE ? (float)HW_MIN(HW_ERROR_UNITS / map->bound, 0x1p127) : 0;
}

/* An error in units, or 0 if it is not `counted`. It has no branch, so that the screens vectorise. */
HW_HOT int32_t hw_float_error(float value, float decoded, float scale, bool counted)
{
    return (int32_t)(hw_float_of_bits(hw_bits_of_float(value - decoded) & (0 - (uint32_t)counted)) * scale);
}

HW_HOT double hw_double_error_scale(const hw_map *map)
{
    return HW_MIN(HW_ERROR_UNITS / map->bound, 0x1p1023);
}

HW_HOT int32_t hw_double_error(double value, double decoded, double scale, bool counted)
{
    return (int32_t)(hw_double_of_bits(hw_bits_of_double(value - decoded) & (0 - (uint64_t)counted)) * scale);
}

/* The same for any value, given the symbol that hw_map_check found for it. */
HW_INLINE int32_t hw_checked_error(const hw_map *map, uint64_t word, uint64_t key, uint32_t symbol)
{
    if (map->kind != HW_MAP_ABSOLUTE || symbol >> HW_SYMBOL_BITS || hw_symbol_hides(map, symbol))
        return 0;
    double value = hw_to_double(map->type, word);
    double decoded = hw_to_double(map->type, hw_map_decode(map, key, symbol, NULL, NULL));
    if (map->type.bits == 64)
        return hw_double_error(value, decoded, hw_double_error_scale(map), fabs(value - decoded) < INFINITY);
    return hw_float_error((float)value, (float)decoded, hw_error_scale(map),
                          fabsf((float)value - (float)decoded) < INFINITY);
}

/* The greatest sum of errors that passes, for so many visible values. */
HW_INLINE int64_t hw_error_allowance(uint32_t visible)
{
    double by_chance = HW_CHANCE_BIAS * sqrt((double)visible);
    return (int64_t)(HW_ERROR_UNITS * HW_MAX(HW_MAX_BIAS * visible, by_chance));
}

/* The index of the whole bin that an index lies in. */
HW_HOT int64_t hw_nearest_bin(int64_t index)
{
    return (index + (index < 0 ? -(HW_BIN / 2) : HW_BIN / 2)) / HW_BIN * HW_BIN;
}

/* By a thread block: the least that the sum of the errors of plain rounding is likely to be, in magnitude.
 * `sum` is shared scratch. */
HW_INLINE int64_t hw_rounding_bias(const hw_map *map, const void *words, uint32_t count, int32_t *sum)
{
    uint32_t samples = HW_MIN(count, HW_BIAS_SAMPLES);
    int32_t own = 0;
    hw_clear_together(sum, sizeof *sum);
    HW_EACH(i, samples) {
        uint64_t word = hw_word(words, map->type, samples == count ? i : hw_sample(i, samples, count));
        uint64_t order = hw_order(map->type, word);
        if (hw_map_hidden(map, word) || order == map->lowest || order == map->highest) /* these stay exact */
            continue;
        uint64_t rounded = hw_map_value(map, (uint64_t)hw_nearest_bin((int64_t)hw_map_index(map, word)));
        double value = hw_to_double(map->type, word), decoded = hw_to_double(map->type, rounded);
        own +=
            hw_double_error(value, decoded, hw_double_error_scale(map), fabs(value - decoded) <= map->bound);
    }
    hw_atomic_add(sum, own);
    HW_SYNC();
    int64_t doubt = samples == count ? 0 : (int64_t)(HW_ERROR_UNITS * HW_CHANCE_BIAS * sqrt((double)samples));
    return HW_MAX(HW_MAX(*sum, -*sum) - doubt, (int64_t)0) * count / samples;
}

/* Widens the range of indices to the bins of the extremes. Clamping to the data's own range lifts all the
 * values that lie just above a floor. */
HW_INLINE void hw_widen_to_bins(hw_map *map)
{
    uint64_t low = hw_unorder(map->type, map->lowest), high = hw_unorder(map->type, map->highest);
    if (hw_largest_magnitude(map) < map->lattice.binades[0].start) { /* where a bin has five points */
        int64_t least = (int64_t)map->least, greatest = least + (int64_t)map->span;
        least = HW_MIN(least, hw_nearest_bin((int64_t)hw_map_index(map, low)));
        greatest = HW_MAX(greatest, hw_nearest_bin((int64_t)hw_map_index(map, high)));
        map->least = (uint64_t)least;
        map->span = (uint64_t)(greatest - least);
    }
    hw_map_complete(map);
}

/* Changes the choice for the next attempt, from the cheapest remedy that may do to the one that always does.
 * `bias` is the mean error as a fraction of the bound. */
HW_INLINE void hw_choose_remedy(hw_map_choice *choice, const hw_unit *unit, double bias)
{
    const double count = unit->place.count, stripe = count / HW_LEAN_STRIPES;
    const double allowed = (double)choice->error_allowance / HW_ERROR_UNITS / count;
    const bool inexact = !choice->exact && unit->map.step == 1, first = ++choice->remedies == 1;
    /* The share of the first bias that the first lean removed. */
    const double removed = choice->lean ? 1 - bias / choice->first_bias : 0;
    choice->first_bias = bias;
    if (inexact && first && fabs(bias) <= HW_MAX_LEANED_BIAS) {
        choice->lean = (int32_t)(bias / HW_BIAS_OF_FULL_LEAN * stripe) | 1;
    } else if (inexact && first && fabs(bias) <= allowed + HW_MAX_LEANED_BIAS) {
        hw_widen_to_bins(&choice->lossy);
    } else if (inexact && choice->remedies == 2 && removed > HW_MIN_BIAS_REMOVED) {
        choice->lean = (int32_t)(choice->lean / removed);
    } else {
        choice->lossy.step = choice->exact ? choice->lossy.step : HW_BIN;
        hw_widen_to_bins(&choice->lossy);
        choice->exact = true;
        choice->error_allowance = INT64_MAX;
    }
}

HW_HOT bool hw_is_biased(const hw_map_choice *choice, int64_t errors)
{
    return choice->try_lossy && HW_MAX(errors, -errors) > choice->error_allowance;
}

/* By a thread block, after a lossy attempt on `unit` whose errors have this sum. If that is too much, it
 * changes `choice` and returns true, and the attempt must be made again. `sum` is shared scratch. */
HW_INLINE bool hw_correct_bias(hw_map_choice *choice, const hw_unit *unit, const void *words, int64_t errors,
                               int32_t *sum)
{
    if (!hw_is_biased(choice, errors))
        return false;
    uint32_t count = unit->place.count;
    int64_t allowance = choice->error_allowance;
    allowance += choice->remedies ? 0 : hw_rounding_bias(&choice->lossy, words, count, sum);
    bool biased = HW_MAX(errors, -errors) > allowance;
    HW_SYNC();
    if (HW_FIRST_THREAD && biased) {
        choice->error_allowance = allowance;
        hw_choose_remedy(choice, unit, (double)errors / HW_ERROR_UNITS / count);
    }
    HW_SYNC();
    return biased;
}

/* By a thread block, once the levels are planned. Points on the coarse levels are kept to within one key, and
 * so have one to spare. This moves those in the first |lean| places of each stripe of the plane, up if `lean`
 * is positive. The finer points follow their predictions. */
HW_INLINE void hw_lean_keys(const hw_plane *plane, int32_t *keys, int32_t lean)
{
    uint32_t stripe = HW_DIVIDE_UP(plane->count, HW_LEAN_STRIPES), width = (uint32_t)HW_MAX(lean, -lean);
    for (int number = plane->band_count - 1; lean && number >= 0 && plane->bands[number].step < HW_BIN;
         number--)
        HW_EACH(i, plane->bands[number].count) {
            uint32_t at[H5WARP_AXES];
            hw_coordinates(plane->bands[number].shape, i, at);
            uint32_t index = hw_band_index(plane, &plane->bands[number], at);
            if (index % stripe < width && keys[index] > plane->floor && keys[index] < plane->ceiling)
                keys[index] += lean > 0 ? 1 : -1;
        }
}

#endif
