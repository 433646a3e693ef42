/* The choice of a unit's map, from its survey and a sample. */
#ifndef H5WARP_FORMAT_CHOOSE_MAP_H
#define H5WARP_FORMAT_CHOOSE_MAP_H

#include "format/map.h"
#include "format/plan.h"
#include "format/survey.h"
#include "format/team.h"

enum {
    HW_MAP_SAMPLES = 2048,
    HW_PROBES = 128, /* samples that look at their neighbours too */
    HW_EXPONENT_LIMIT = 900,
    HW_FEW_VALUES = 2048,
};

typedef struct hw_map_choice {
    hw_map lossless, lossy;
    uint32_t rank_limit; /* if not 0, ranks replace the lossless map where the values are no more than this */
    uint32_t break_even; /* bytes; a lossy result this large may have saved nothing */
    bool try_lossy, try_lossless;
    bool exact; /* lossy keys are coded exactly, not to within a bin */
} hw_map_choice;

enum { HW_TRY_BINARY, HW_TRY_DECIMAL, HW_TRY_ORDERED, HW_TRY_FIXED, HW_TRIES };

typedef struct hw_map_tally {
    int32_t visible, zeros, nonzero;
    int32_t not_decimal, decimals, fraction_bits;
    int32_t cost[HW_TRIES][2];
    int32_t step_zeros[HW_MAX_PATCH_BITS + 1]; /* steps of the binary index, by their trailing zeros */
    int32_t distinct, doubled, adjacent;
    int32_t on_bins, on_points, at_ends, blank, saving, savers, barely_spared;
    int32_t misses, miss_bits; /* of simple predictions, in steps of the lossless map */
    uint8_t repeated[2 * HW_MAP_SAMPLES];
} hw_map_tally;

typedef struct hw_map_scratch {
    hw_map_tally tally;
    hw_map tries[HW_TRIES];
    uint64_t set[2 * HW_MAP_SAMPLES];
} hw_map_scratch;

HW_INLINE uint32_t hw_probe_count(uint32_t count)
{
    return count > 1U << 15 ? HW_PROBES : HW_MIN(count, (uint32_t)HW_PROBES / 2);
}

HW_INLINE double hw_order_distance(hw_type type, uint64_t low, uint64_t high)
{
    if (!type.mantissa)
        return (double)(high - low);
    return hw_to_double(type, hw_unorder(type, high)) / 2 - hw_to_double(type, hw_unorder(type, low)) / 2;
}

HW_INLINE void hw_add_to_palette(hw_map *map, bool present, uint64_t word)
{
    for (int i = 0; i < map->palette_size; i++)
        present &= map->palette[i] != word;
    if (present)
        map->palette[map->palette_size++] = word;
}

/* Sets what a map hides: whatever is not ordinary, an extreme that lies far from the rest (it is probably a
 * sentinel), and magnitudes under `smallest`. */
HW_INLINE void hw_map_begin(hw_map *map, hw_map_kind kind, const hw_place *place, const hw_survey *survey,
                            uint64_t smallest)
{
    hw_type type = hw_type_of(place->kind, place->width);
    memset(map, 0, sizeof *map);
    map->type = type;
    map->kind = (uint8_t)kind;
    map->step = 1;
    map->fill = place->fill;
    map->smallest = smallest;
    uint32_t saw = survey->saw;
    uint64_t least = survey->least[0], greatest = ~survey->greatest[0];
    map->lowest = saw & HW_SAW_ORDINARY ? least : 1;
    map->highest = saw & HW_SAW_ORDINARY ? greatest : 0;
    uint64_t low = survey->least[1], high = ~survey->greatest[1];
    if (low < high) {
        double range = hw_order_distance(type, low, high);
        map->lowest = hw_order_distance(type, least, low) > range ? low : least;
        map->highest = hw_order_distance(type, high, greatest) > range ? high : greatest;
    }
    if (!type.mantissa && map->lowest <= map->highest && type.bits >= 32 &&
        map->highest - map->lowest >= hw_sign_bit(type) / 2) { /* no key would be left to mark a hole */
        uint64_t fill = saw & HW_SAW_FILL ? hw_order(type, place->fill) : least;
        map->lowest = HW_MIN(least, fill);
        map->highest = HW_MAX(greatest, fill);
        map->fill = 0;
        return;
    }
    uint64_t sign = hw_sign_bit(type);
    for (int hidden = 1; hidden >= 0; hidden--) {
        const uint64_t words[HW_MAX_PALETTE] = {place->fill,
                                                survey->least_nan,
                                                0,
                                                hw_unorder(type, least),
                                                hw_unorder(type, greatest),
                                                survey->greatest_nan,
                                                sign,
                                                hw_infinity(type),
                                                hw_infinity(type) | sign};
        const uint32_t flags[HW_MAX_PALETTE] = {HW_SAW_FILL,       HW_SAW_NAN,      HW_SAW_ZERO,
                                                HW_SAW_ORDINARY,   HW_SAW_ORDINARY, HW_SAW_NAN,
                                                HW_SAW_MINUS_ZERO, HW_SAW_INFINITY, HW_SAW_MINUS_INFINITY};
        for (int i = 0; i < HW_MAX_PALETTE; i++) {
            bool wanted = hidden ? hw_map_hidden(map, words[i])
                                 : hw_map_lossy(map) || (kind == HW_MAP_SCALED && words[i] == sign);
            hw_add_to_palette(map, saw & flags[i] && wanted, words[i]);
        }
        if (hidden)
            map->hidden_count = map->palette_size;
    }
    map->hides = map->hidden_count || survey->least_magnitude < smallest;
}

HW_INLINE uint64_t hw_largest_magnitude(const hw_map *map)
{
    uint64_t low = hw_magnitude(map->type, hw_unorder(map->type, map->lowest));
    uint64_t high = hw_magnitude(map->type, hw_unorder(map->type, map->highest));
    return map->lowest <= map->highest ? HW_MAX(low, high) : 0;
}

/* Sets the range of indices, and the signs where the index is of the magnitude. */
HW_INLINE void hw_map_set_range(hw_map *map, const hw_survey *survey)
{
    hw_type type = map->type;
    hw_map_prepare_scale(map);
    uint64_t low = hw_unorder(type, map->lowest), high = hw_unorder(type, map->highest);
    bool empty = map->lowest > map->highest;
    if (type.mantissa && (map->kind == HW_MAP_ORDERED || map->kind == HW_MAP_RELATIVE) && !empty) {
        uint64_t sign = hw_sign_bit(type), inner = survey->least_magnitude;
        map->signs = high & sign || !high ? HW_NEGATIVE : low > sign ? HW_SIGNS_IN_SYMBOLS : HW_POSITIVE;
        if (map->signs != HW_SIGNS_IN_SYMBOLS)
            inner = HW_MAX(inner, hw_magnitude(type, map->signs == HW_NEGATIVE ? high : low));
        low = HW_MAX(inner, map->smallest);
        high = hw_largest_magnitude(map);
        empty = low > high;
    }
    if (!empty) {
        uint64_t least = hw_map_index(map, low), greatest = hw_map_index(map, high);
        /* On a fine lattice, leave out an end that lies beyond the data. */
        bool fine = map->kind == HW_MAP_RELATIVE
                        ? map->lattice.points != 0
                        : hw_map_lossy(map) && hw_largest_magnitude(map) < map->lattice.binades[0].start;
        if (fine && greatest - least >= 2) {
            least += hw_order(type, hw_map_value(map, least)) < hw_order(type, low);
            greatest -= hw_order(type, hw_map_value(map, greatest)) > hw_order(type, high);
        }
        map->least = least;
        map->span = greatest - least;
    }
    hw_map_complete(map);
}

/* ---- Lossless ---- */

HW_INLINE bool hw_is_decimal(hw_type type, uint64_t word, double scale)
{
    return hw_from_double(type, hw_round(hw_to_double(type, word) * scale) / scale) == word;
}

/* Counts the decimals and the binary places that the sample needs. */
HW_INLINE void hw_sample_scales(const hw_map *map, const void *words, uint32_t count, uint32_t samples,
                                hw_map_tally *tally)
{
    hw_type type = map->type;
    double largest = hw_to_double(type, hw_largest_magnitude(map)), finest = 1;
    double room = hw_power_of_two(HW_MIN(type.mantissa - 1, 49));
    for (int i = 0; i < HW_MAX_DECIMALS && largest * finest * 10 < room; i++)
        finest *= 10;
    HW_EACH(i, samples) {
        uint64_t word = hw_word(words, type, hw_sample(i, samples, count));
        uint64_t magnitude = hw_magnitude(type, word);
        if (!magnitude)
            hw_team_add(&tally->zeros, 1);
        if (!magnitude || hw_map_hidden(map, word))
            continue;
        hw_team_add(&tally->nonzero, 1);
        int lowest_bit = hw_trailing_zeros(magnitude | (uint64_t)1 << type.mantissa) - type.mantissa +
                         HW_MAX((int)(magnitude >> type.mantissa), 1) - hw_exponent_bias(type);
        hw_team_max(&tally->fraction_bits, 2 * HW_EXPONENT_LIMIT - lowest_bit);
        if (largest >= room || !hw_is_decimal(type, word, finest)) {
            hw_team_add(&tally->not_decimal, 1);
            continue;
        }
        int decimals = 0;
        for (double scale = 1; !hw_is_decimal(type, word, scale); scale *= 10)
            decimals++;
        hw_team_max(&tally->decimals, decimals);
    }
    HW_SYNC();
}

/* Sets up one candidate for floats, or makes it HW_MAP_RAW if it does not apply. A scale is known from the
 * sample alone: the few values that miss it are listed. */
HW_INLINE void hw_prepare_try(hw_map *map, int which, const hw_place *place, const hw_survey *survey,
                              const hw_map_tally *tally)
{
    hw_map_kind kind = which == HW_TRY_ORDERED ? HW_MAP_ORDERED
                       : which == HW_TRY_FIXED ? HW_MAP_FIXED
                                               : HW_MAP_SCALED;
    hw_map_begin(map, kind, place, survey, kind == HW_MAP_ORDERED || (kind == HW_MAP_FIXED && tally->zeros));
    hw_type type = map->type;
    uint64_t largest = hw_largest_magnitude(map);
    int field = (int)(largest >> type.mantissa), places = tally->fraction_bits - 2 * HW_EXPONENT_LIMIT;
    bool applies = tally->nonzero >= 16;
    if (kind != HW_MAP_SCALED)
        map->zeros = (uint8_t)hw_trailing_zeros(survey->ordinary_bits | (uint64_t)1 << type.mantissa);
    if (which == HW_TRY_BINARY) {
        applies &= places > -HW_EXPONENT_LIMIT && places < HW_EXPONENT_LIMIT &&
                   field - hw_exponent_bias(type) + places < HW_MIN(type.mantissa + 4, 49) && field;
        map->exponent = (int16_t)places;
    } else if (which == HW_TRY_DECIMAL) {
        applies &= tally->not_decimal <= tally->nonzero / 512;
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

/* Scores each candidate by its first and second differences along the rows. */
HW_INLINE void hw_score_tries(const void *words, uint32_t count, hw_map_scratch *scratch)
{
    uint32_t probes = count < 3 ? 0 : hw_probe_count(count - 2);
    HW_EACH(task, HW_TRIES * probes) {
        const hw_map *map = &scratch->tries[task / probes];
        uint32_t at = hw_sample(task % probes, probes, count - 2);
        uint64_t word[3], index[3];
        bool usable = map->kind != HW_MAP_RAW;
        for (int k = 0; k < 3 && usable; k++) {
            word[k] = hw_word(words, map->type, at + k);
            usable = !hw_map_hidden(&scratch->tries[HW_TRY_ORDERED], word[k]);
            index[k] = usable ? hw_map_index(map, word[k]) : 0;
        }
        if (!usable)
            continue;
        /* Patterns bend at each power of two, which hurts the wider stencils more than it shows here. */
        int32_t extra = 0;
        if (map->kind == HW_MAP_ORDERED)
            extra = (word[1] ^ word[2]) & hw_sign_bit(map->type) ? 3 * HW_BIT
                    : (word[0] ^ word[2]) >> map->type.mantissa  ? HW_BIT
                                                                 : 0;
        if (map->kind == HW_MAP_ORDERED && scratch->tries[HW_TRY_FIXED].hides)
            extra += HW_BIT; /* the median that fills a hole is further off in patterns */
        if (map->kind == HW_MAP_FIXED)
            extra = HW_BIT * hw_map_tail_width(map, word[2]) + 1;
        int32_t *cost = scratch->tally.cost[task / probes];
        hw_team_add(&cost[0], extra + hw_wide_cost(index[2] - index[1]));
        hw_team_add(&cost[1], extra + hw_wide_cost(index[2] - 2 * index[1] + index[0]));
        if (task / probes == HW_TRY_BINARY && index[2] != index[1]) {
            int zeros = hw_trailing_zeros(index[2] - index[1]);
            hw_team_add(&scratch->tally.step_zeros[HW_MIN(zeros, HW_MAX_PATCH_BITS)], 1);
        }
    }
    HW_SYNC();
}

/* Values that were once packed, as in GRIB, are an offset plus whole steps, and each slice has its own
 * offset. Their low bits rarely change, so they cost little as patches. Returns the bits that this saves. */
HW_INLINE int32_t hw_find_common_step(hw_map *map, const hw_map_tally *tally)
{
    int32_t steps = 0;
    for (int zeros = 0; zeros <= HW_MAX_PATCH_BITS; zeros++)
        steps += tally->step_zeros[zeros];
    int32_t sharing = 0;
    for (int zeros = HW_MAX_PATCH_BITS; zeros >= 2 && steps >= 24; zeros--) {
        sharing += tally->step_zeros[zeros];
        if (4 * sharing >= 3 * steps) {
            map->step = (uint8_t)(1 << zeros);
            return sharing * (zeros - 1);
        }
    }
    return 0;
}

HW_INLINE void hw_choose_float_map(hw_map *map, const hw_place *place, const hw_survey *survey,
                                   const void *words, uint32_t samples, hw_map_scratch *scratch)
{
    hw_sample_scales(map, words, place->count, samples, &scratch->tally);
    HW_EACH(which, HW_TRIES)
        hw_prepare_try(&scratch->tries[which], (int)which, place, survey, &scratch->tally);
    HW_SYNC();
    hw_score_tries(words, place->count, scratch);
    if (HW_LEADER) {
        int best = 0;
        int32_t least = INT32_MAX,
                saved = hw_find_common_step(&scratch->tries[HW_TRY_BINARY], &scratch->tally);
        for (int which = 0; which < HW_TRIES; which++) {
            int32_t cost = HW_MIN(scratch->tally.cost[which][0], scratch->tally.cost[which][1]);
            cost -= which == HW_TRY_BINARY ? saved * HW_BIT : 0;
            if (scratch->tries[which].kind != HW_MAP_RAW && cost < least) {
                best = which;
                least = cost;
            }
        }
        *map = scratch->tries[best];
        hw_map_complete(map);
    }
    HW_SYNC();
}

/* The slot of a hash set that holds `key`, or the empty one where it would go. */
HW_HOT uint32_t hw_set_find(const uint64_t *set, uint32_t mask, uint64_t key)
{
    uint32_t slot = hw_hash(key) & mask;
    while (set[slot] != key && set[slot] != HW_EMPTY_SLOT)
        slot = (slot + 1) & mask;
    return slot;
}

/* Ranks pay where values repeat but their neighbouring indices go unused. Returns the rank limit, or 0. */
HW_INLINE uint32_t hw_consider_ranks(const hw_map *map, const void *words, uint32_t count, uint32_t samples,
                                     hw_map_scratch *scratch)
{
    hw_map_tally *tally = &scratch->tally;
    uint32_t mask = (2U << hw_bit_length32(samples - 1)) - 1,
             limit = HW_MIN(count / 3, (uint32_t)HW_MAX_RANKS);
    if (limit < 16 || map->highest - map->lowest == HW_EMPTY_SLOT)
        return 0;
    HW_EACH(slot, mask + 1)
        scratch->set[slot] = HW_EMPTY_SLOT;
    HW_SYNC();
    HW_EACH(i, samples) {
        uint64_t word = hw_word(words, map->type, hw_sample(i, samples, count)), held;
        if (hw_map_hidden(map, word))
            continue;
        uint64_t key = map->kind == HW_MAP_SCALED ? hw_map_key(map, word)
                                                  : (hw_order(map->type, word) - map->lowest) >> map->zeros;
        uint32_t slot = hw_hash(key) & mask;
        while ((held = hw_team_claim(&scratch->set[slot], key)) != key && held != HW_EMPTY_SLOT)
            slot = (slot + 1) & mask;
        hw_team_add(&tally->visible, 1);
        if (held == key)
            tally->repeated[slot] = 1;
    }
    HW_SYNC();
    HW_EACH(slot, mask + 1) {
        uint64_t key = scratch->set[slot];
        if (key == HW_EMPTY_SLOT)
            continue;
        hw_team_add(&tally->distinct, 1);
        if (!tally->repeated[slot])
            continue;
        hw_team_add(&tally->doubled, 1);
        /* Among so few samples a used neighbour is found about as often as a repeat, so look both ways. */
        for (int side = -1; side <= 1; side += 2)
            if (scratch->set[hw_set_find(scratch->set, mask, key + (uint64_t)side)] != HW_EMPTY_SLOT)
                hw_team_add(&tally->adjacent, 1);
    }
    HW_SYNC();
    int32_t expected = HW_MIN(tally->visible * tally->visible / (4 * (int32_t)limit), tally->distinct / 2);
    bool repeats = tally->distinct >= 2 && tally->doubled > expected / 2 && tally->doubled >= expected;
    /* If every index were in use, a repeated key's neighbour would be in the sample this often. */
    int64_t dense = HW_MIN(4 * (int64_t)tally->doubled, (int64_t)tally->distinct) * tally->doubled;
    return repeats && 4 * (int64_t)tally->adjacent * tally->distinct <= dense ? limit : 0;
}

/* ---- Lossy ---- */

/* Sums of a few eighths cannot overflow. */
HW_HOT double hw_eighth_of(const hw_map *map, const void *words, uint32_t at, bool *hidden)
{
    uint64_t word = hw_word(words, map->type, at);
    *hidden |= map->hides && hw_map_hidden(map, word);
    return hw_to_double(map->type, word) / 8;
}

/* How far a value is from the nearest of a few simple predictions, or -1 if it or a neighbour is hidden. */
HW_INLINE double hw_simplest_miss(const hw_map *map, const hw_place *place, const void *words, uint32_t at)
{
    uint32_t back[H5WARP_AXES], axes = 0, rest = at, stride = 1;
    for (int axis = H5WARP_AXES - 1; axis >= 0; axis--) {
        if (rest % place->shape[axis] >= 2)
            back[axes++] = stride;
        rest /= place->shape[axis];
        stride *= place->shape[axis];
    }
    bool hidden = !axes;
    double own = hw_eighth_of(map, words, at, &hidden), before[H5WARP_AXES], miss = INFINITY;
    for (uint32_t a = 0; a < axes; a++) {
        before[a] = hw_eighth_of(map, words, at - back[a], &hidden);
        double step = own - before[a];
        miss = HW_MIN(miss, fabs(step));
        for (uint32_t b = 0; b <= a; b++) {
            double bend =
                fabs(step - (before[b] - hw_eighth_of(map, words, at - back[a] - back[b], &hidden)));
            miss = HW_MIN(miss, bend);
        }
    }
    return hidden ? -1 : 8 * miss;
}

/* Counts the samples that are lattice points already, those that are blank at the end of the slowest axis,
 * and the bits that the bound can be expected to save. */
HW_INLINE void hw_sample_lattice(const hw_map_choice *choice, const hw_place *place, const void *words,
                                 uint32_t probes, hw_map_tally *tally)
{
    const hw_map *map = &choice->lossy, *lossless = &choice->lossless;
    hw_type type = map->type;
    uint32_t slices = place->shape[place->slice_axis], last = HW_DIVIDE_UP(slices, 32), slice_stride = 1;
    for (int axis = place->slice_axis + 1; axis < H5WARP_AXES; axis++)
        slice_stride *= place->shape[axis];
    double quantum = lossless->kind == HW_MAP_SCALED ? lossless->step / lossless->scale : 0;
    if (choice->rank_limit) {
        double values = tally->distinct * HW_MAX(1.0, tally->distinct / (2.0 * tally->doubled));
        quantum = HW_MAX(quantum, 2 * hw_order_distance(type, lossless->lowest, lossless->highest) / values);
    }
    HW_EACH(i, probes) {
        uint32_t at = hw_sample(i, probes, place->count), slice = at / slice_stride % slices;
        uint32_t at_end = at + (slices - 1 - slice % last - slice) * slice_stride;
        uint64_t word = hw_word(words, type, at_end);
        hw_team_add(&tally->blank, word == place->fill || !word);

        word = hw_word(words, type, at);
        if (!hw_magnitude(type, word) || hw_map_hidden(map, word))
            continue;
        int64_t index = (int64_t)hw_map_index(map, word);
        hw_team_add(&tally->savers, 1);
        if ((uint64_t)index - map->least - HW_BIN >= map->span - HW_MIN(map->span, (uint64_t)2 * HW_BIN))
            hw_team_add(&tally->at_ends, 1); /* where clamping leaves values between the bins */
        else if (hw_magnitude(type, hw_map_value(map, (uint64_t)index) ^ word) == 0)
            hw_team_add(index % HW_BIN ? &tally->on_points : &tally->on_bins, 1);

        double bin = 2 * map->bound * (map->kind == HW_MAP_RELATIVE ? fabs(hw_to_double(type, word)) : 1);
        double miss = hw_simplest_miss(map, place, words, at);
        double grain = hw_ulp(type, hw_magnitude(type, word)) * hw_power_of_two(lossless->zeros);
        double spared = (miss < 0 ? bin : HW_MIN(bin, miss)) / HW_MAX(grain, quantum);
        hw_team_add(&tally->saving, hw_log_cost((float)HW_MIN(spared, 63.0)));
        hw_team_add(&tally->barely_spared, bin < 4 * HW_MAX(grain, quantum));
        if (miss >= 0) {
            hw_team_add(&tally->misses, 1);
            hw_team_add(&tally->miss_bits, hw_log_cost((float)HW_MIN(miss / HW_MAX(grain, quantum), 0x1p64)));
        }
    }
    HW_SYNC();
}

HW_INLINE void hw_choose_lattice(hw_map_choice *choice, const hw_place *place, const h5warp_params *params,
                                 const hw_survey *survey, const void *words, hw_map_tally *tally)
{
    hw_map *map = &choice->lossy;
    uint32_t probes = hw_probe_count(place->count);
    if (HW_LEADER) {
        bool relative = params->mode == H5WARP_RELATIVE;
        uint64_t least_normal = (uint64_t)1 << choice->lossless.type.mantissa;
        hw_map_begin(map, relative ? HW_MAP_RELATIVE : HW_MAP_ABSOLUTE, place, survey,
                     relative ? least_normal : 0);
        map->bound = params->bound;
        hw_map_set_range(map, survey);
    }
    HW_SYNC();
    hw_sample_lattice(choice, place, words, probes, tally);
    if (!HW_LEADER)
        return;
    /* A chunk that is being filled slice by slice goes on whole bins from the start, since the values that
     * are there must come back exactly at every later write. */
    int32_t inner = tally->savers - tally->at_ends;
    bool rewritten = 5 * tally->on_points > 3 * inner;
    bool on_bins = tally->blank == (int32_t)probes || 5 * (tally->on_bins - tally->on_points) > 2 * inner;
    bool wide = map->span >= 1U << 29;
    map->step = !rewritten && (on_bins || wide) ? HW_BIN : 1;
    hw_map_complete(map);
    choice->exact = rewritten || map->step == HW_BIN;
    choice->try_lossy = map->top >> map->low_bits < 1U << 31;
    choice->try_lossless = (uint64_t)tally->savers * place->count < (uint64_t)probes * HW_FEW_VALUES ||
                           tally->savers < 8 || tally->saving < 3 * HW_BIT * tally->savers ||
                           16 * tally->barely_spared > tally->savers;
    /* An uneven lattice can suit the data worse than the lossless map, as logarithms do a wave through zero.
     * Fitted predictors may need well under the bits of the simple ones. */
    uint64_t simple_bits = (uint64_t)(tally->miss_bits / HW_MAX(tally->misses, 1)) * place->count / HW_BIT;
    choice->break_even =
        map->even ? UINT32_MAX : (uint32_t)(simple_bits * (uint64_t)tally->savers / probes / 8 * 2 / 3);
}

/* For a team. Where both maps are to be tried, the smaller result is kept. */
HW_INLINE void hw_choose_map(hw_map_choice *choice, const hw_place *place, const h5warp_params *params,
                             const hw_survey *survey, const void *words, hw_map_scratch *scratch)
{
    hw_map *map = &choice->lossless;
    bool constant = hw_survey_constant(survey);
    hw_team_clear(&scratch->tally, sizeof scratch->tally);
    if (HW_LEADER) {
        hw_map_begin(map, constant ? HW_MAP_CONSTANT : HW_MAP_ORDERED, place, survey, 0);
        choice->try_lossless = true;
        choice->try_lossy = choice->exact = false;
        choice->rank_limit = choice->break_even = 0;
        if (constant) {
            map->least = hw_word(words, map->type, 0);
        } else if (!map->type.mantissa) {
            map->zeros = (uint8_t)hw_trailing_zeros(survey->ordinary_bits | (map->fill ? 0 : place->fill) |
                                                    hw_sign_bit(map->type));
            hw_map_set_range(map, survey);
        }
    }
    HW_SYNC();
    if (constant)
        return;
    uint32_t samples = HW_CLAMP(place->count / 64, HW_MIN(place->count, place->count < 4096 ? 256U : 512U),
                                (uint32_t)HW_MAP_SAMPLES);
    if (map->type.mantissa)
        hw_choose_float_map(map, place, survey, words, samples, scratch);
    uint32_t rank_limit = hw_consider_ranks(map, words, place->count, samples, scratch);
    if (HW_LEADER)
        choice->rank_limit = rank_limit;
    if (params->mode != H5WARP_LOSSLESS)
        hw_choose_lattice(choice, place, params, survey, words, &scratch->tally);
    HW_SYNC();
}

/* The size of a hash set for that many ranks. Its keys are orders less the map's lowest. */
HW_HOT uint32_t hw_rank_slots(uint32_t limit)
{
    return 2U << hw_bit_length32(limit - 1);
}

HW_HOT void hw_set_dictionary(const hw_map *map, uint32_t rank, uint64_t key, int32_t *low, int32_t *high)
{
    low[rank] = (int32_t)(key + map->lowest);
    if (map->type.bits == 64)
        high[rank] = (int32_t)((key + map->lowest) >> 32);
}

/* Turns the lossless map into ranks. It hides the same values as before. */
HW_INLINE void hw_map_use_ranks(hw_map *map, uint32_t distinct)
{
    map->kind = HW_MAP_RANKS;
    map->signs = HW_POSITIVE;
    map->step = 1;
    map->palette_size = map->hidden_count;
    map->least = 0;
    map->span = distinct - 1;
    hw_map_complete(map);
}

#endif
