/* Chooses the lossless map for floats. It prepares four candidates (a binary scale, a decimal scale,
 * ordered bit patterns and fixed point), and takes the one whose indices are smoothest on a sample. */
#ifndef H5WARP_ENCODER_V1_CHOOSE_FLOAT_MAP_H
#define H5WARP_ENCODER_V1_CHOOSE_FLOAT_MAP_H

#include "encoder/v1/map_candidates.h"

/* Whether a value is the nearest float to some whole number over `scale`. */
HW_INLINE bool hw_is_decimal(hw_type type, uint64_t word, double scale)
{
    return hw_from_double(type, hw_round(hw_to_double(type, word) * scale) / scale) == word;
}

/* By a thread block: finds how many decimal places, and how many binary places, the sample needs. */
HW_INLINE void hw_sample_scales(const hw_map *map, const void *words, uint32_t count, uint32_t samples,
                                hw_map_tally *tally)
{
    hw_type type = map->type;
    double largest = hw_to_double(type, hw_largest_magnitude(map)), finest = 1;
    double index_limit = hw_power_of_two(HW_MIN(type.mantissa - 1, HW_MAX_SCALED_BITS));
    for (int i = 0; i < HW_MAX_DECIMALS && largest * finest * 10 < index_limit; i++)
        finest *= 10;
    HW_EACH(i, samples) {
        uint64_t word = hw_word(words, type, hw_sample(i, samples, count));
        uint64_t magnitude = hw_magnitude(type, word);
        if (!magnitude)
            hw_atomic_add(&tally->zeros, 1);
        if (!magnitude || hw_map_hidden(map, word))
            continue;
        hw_atomic_add(&tally->nonzero, 1);
        int lowest_bit = hw_trailing_zeros(magnitude | ((uint64_t)1 << type.mantissa)) - type.mantissa +
                         HW_MAX((int)(magnitude >> type.mantissa), 1) - hw_exponent_bias(type);
        hw_atomic_max(&tally->fraction_bits, 2 * HW_EXPONENT_LIMIT - lowest_bit);
        if (largest >= index_limit || !hw_is_decimal(type, word, finest)) {
            hw_atomic_add(&tally->not_decimal, 1);
            continue;
        }
        int decimals = 0;
        for (double scale = 1; !hw_is_decimal(type, word, scale); scale *= 10)
            decimals++;
        hw_atomic_max(&tally->decimals, decimals);
    }
    HW_SYNC();
}

/* Sets up one candidate for floats, or makes it HW_MAP_RAW if it does not apply. A scale is known from the
 * sample alone: the few values that miss it are listed. */
HW_INLINE void hw_prepare_candidate(hw_map *map, int which, const hw_place *place, const hw_survey *survey,
                                    const hw_map_tally *tally)
{
    hw_map_kind kind = which == HW_TRY_ORDERED ? HW_MAP_ORDERED
                       : which == HW_TRY_FIXED ? HW_MAP_FIXED
                                               : HW_MAP_SCALED;
    hw_map_begin(map, kind, place, survey, kind == HW_MAP_ORDERED || (kind == HW_MAP_FIXED && tally->zeros));
    hw_type type = map->type;
    uint64_t largest = hw_largest_magnitude(map);
    int field = (int)(largest >> type.mantissa), places = tally->fraction_bits - 2 * HW_EXPONENT_LIMIT;
    bool applies = tally->nonzero >= HW_MIN_SCALE_SAMPLES;
    if (kind != HW_MAP_SCALED)
        map->zeros = (uint8_t)hw_trailing_zeros(survey->ordinary_bits | ((uint64_t)1 << type.mantissa));
    if (which == HW_TRY_BINARY) {
        applies &= places > -HW_EXPONENT_LIMIT && places < HW_EXPONENT_LIMIT &&
                   field - hw_exponent_bias(type) + places <
                       HW_MIN(type.mantissa + HW_BINARY_SCALE_EXTRA_BITS, HW_MAX_SCALED_BITS) &&
                   field;
        map->exponent = (int16_t)places;
    } else if (which == HW_TRY_DECIMAL) {
        applies &= tally->not_decimal <= tally->nonzero / HW_SAMPLES_PER_DECIMAL_MISS;
        map->decimals = (uint8_t)tally->decimals;
    } else if (which == HW_TRY_FIXED) {
        map->exponent = (int16_t)HW_MAX(field - HW_MIN(type.mantissa - map->zeros, HW_MAIN_BITS - 2), 1);
    }
    if (applies || kind == HW_MAP_ORDERED)
        hw_map_set_range(map, survey);
    else
        map->kind = HW_MAP_RAW;
}

HW_HOT int32_t hw_wide_cost(uint64_t difference)
{
    return hw_log_cost(fabsf((float)(int64_t)difference));
}

/* By a thread block: estimates each candidate's bits, from its first and its second differences along the
 * rows. */
HW_INLINE void hw_score_candidates(const void *words, uint32_t count, uint32_t probes,
                                   hw_map_scratch *scratch)
{
    probes = count < 3 ? 0 : HW_MIN(probes, count - 2);
    HW_EACH(task, HW_CANDIDATES * probes) {
        const hw_map *map = &scratch->candidates[task / probes];
        if (map->kind == HW_MAP_RAW)
            continue;
        uint32_t at = hw_sample(task % probes, probes, count - 2);
        uint64_t word[3], index[3];
        bool usable = true;
        for (int k = 0; k < 3 && usable; k++) {
            word[k] = hw_word(words, map->type, at + k);
            usable = !hw_map_hidden(&scratch->candidates[HW_TRY_ORDERED], word[k]);
            index[k] = usable ? hw_map_index(map, word[k]) : 0;
        }
        if (!usable)
            continue;
        /* Charge what these differences miss. Bit patterns change slope at each power of two, which hurts
         * the real predictors' wider stencils more than it shows here. Fixed point has its tails. */
        int32_t extra = 0;
        if (map->kind == HW_MAP_ORDERED)
            extra = (word[1] ^ word[2]) & hw_sign_bit(map->type) ? HW_SIGN_CHANGE_BITS * HW_BIT
                    : (word[0] ^ word[2]) >> map->type.mantissa  ? HW_BIT
                                                                 : 0;
        if (map->kind == HW_MAP_ORDERED && scratch->candidates[HW_TRY_FIXED].hides)
            extra += HW_BIT; /* holes are filled with the median, which in bit patterns is further off */
        if (map->kind == HW_MAP_FIXED)
            extra = HW_BIT * hw_map_tail_width(map, word[2]) + 1;
        int32_t *cost = scratch->tally.cost[task / probes];
        hw_atomic_add(&cost[0], extra + hw_wide_cost(index[2] - index[1]));
        hw_atomic_add(&cost[1], extra + hw_wide_cost(index[2] - 2 * index[1] + index[0]));
        if (task / probes == HW_TRY_BINARY && index[2] != index[1]) {
            int zeros = hw_trailing_zeros(index[2] - index[1]);
            hw_atomic_add(&scratch->tally.step_zeros[HW_MIN(zeros, HW_MAX_PATCH_BITS)], 1);
        }
    }
    HW_SYNC();
}

/* Values that were once packed, as in GRIB, are an offset plus whole steps, and each slice has its own
 * offset. So most differences are multiples of some power of two. The map then leaves the low bits out of
 * the keys, and puts them in the symbols, where they cost little since they rarely change. Returns the
 * bits that this saves on the sample. */
HW_INLINE int32_t hw_find_common_step(hw_map *map, const hw_map_tally *tally)
{
    int32_t steps = 0;
    for (int zeros = 0; zeros <= HW_MAX_PATCH_BITS; zeros++)
        steps += tally->step_zeros[zeros];
    int32_t sharing = 0;
    for (int zeros = HW_MAX_PATCH_BITS; zeros >= HW_MIN_STEP_ZEROS && steps >= HW_MIN_STEP_SAMPLES; zeros--) {
        sharing += tally->step_zeros[zeros];
        if (100 * sharing >= HW_COMMON_STEP_PERCENT * steps) {
            map->step = (uint8_t)(1 << zeros);
            return sharing * (zeros - 1);
        }
    }
    return 0;
}

/* By a thread block, once the candidates are prepared. */
HW_INLINE void hw_choose_float_map(hw_map *map, const hw_place *place, const void *words, uint32_t probes,
                                   hw_map_scratch *scratch)
{
    hw_score_candidates(words, place->count, probes, scratch);
    if (HW_FIRST_THREAD) {
        int best = 0;
        int32_t least = INT32_MAX,
                saved = hw_find_common_step(&scratch->candidates[HW_TRY_BINARY], &scratch->tally);
        for (int which = 0; which < HW_CANDIDATES; which++) {
            int32_t cost = HW_MIN(scratch->tally.cost[which][0], scratch->tally.cost[which][1]);
            cost -= which == HW_TRY_BINARY ? saved * HW_BIT : 0;
            if (scratch->candidates[which].kind != HW_MAP_RAW && cost < least) {
                best = which;
                least = cost;
            }
        }
        *map = scratch->candidates[best];
        hw_map_complete(map);
    }
    HW_SYNC();
}

#endif
