/* What the steps of choosing a map have in common: their result, their tallies of the sample, and setting
 * a candidate map up from the survey. */
#ifndef H5WARP_ENCODER_V1_MAP_CANDIDATES_H
#define H5WARP_ENCODER_V1_MAP_CANDIDATES_H

#include "encoder/v1/keys.h"
#include "encoder/v1/sampling.h"
#include "encoder/v1/survey.h"
#include "format/plan.h"

typedef struct hw_map_choice {
    hw_map lossless, lossy;
    uint32_t rank_limit; /* if not 0, ranks replace the lossless map where the values are no more than this */
    uint32_t break_even; /* bytes; a lossy result this large may have saved nothing */
    int64_t error_allowance; /* the greatest sum of errors that is no bias */
    int32_t lean, remedies;  /* see hw_lean_keys; and how many were tried against a bias */
    double first_bias;
    bool try_lossy, try_lossless;
    bool exact; /* lossy keys are coded exactly, not to within a bin */
} hw_map_choice;

enum { HW_TRY_BINARY, HW_TRY_DECIMAL, HW_TRY_ORDERED, HW_TRY_FIXED, HW_CANDIDATES };

typedef struct hw_bitmap_tally {
    int32_t marked, changes[H5WARP_AXES];
} hw_bitmap_tally;

/* Counts over the sample, grouped by the step that makes them. */
typedef struct hw_map_tally {
    /* hw_sample_scales. `fraction_bits` is biased by 2 * HW_EXPONENT_LIMIT, to keep it positive. */
    int32_t zeros, nonzero;
    int32_t not_decimal, decimals, fraction_bits;
    /* hw_score_candidates, by first and by second differences. */
    int32_t cost[HW_CANDIDATES][2];
    int32_t step_zeros[HW_MAX_PATCH_BITS + 1]; /* steps of the binary index, by their trailing zeros */
    /* hw_consider_ranks: values, those that are distinct, those seen twice, and the neighbours of those. */
    int32_t visible, distinct, doubled, adjacent;
    /* hw_sample_lattice. */
    int32_t on_bins, on_points, at_ends, blank, saving, usable, narrow_bins, hidden;
    int32_t errors, error_bits;                /* of simple predictions, in steps of the lossless map */
    int32_t real_zeros, beside_zero, on_ramps; /* hw_sample_integers */
    int32_t off_lattice;                       /* hw_choose_for_copy */
    hw_bitmap_tally bitmaps[2][2];             /* for the lossless and the lossy map, by `bitmap_bit` */
    uint8_t repeated[2 * HW_MAP_SAMPLES];
} hw_map_tally;

typedef struct hw_map_scratch {
    hw_map_tally tally;
    hw_map candidates[HW_CANDIDATES];
    uint64_t set[2 * HW_MAP_SAMPLES];
} hw_map_scratch;

/* The distance between two values, given as orders. For floats it is halved, so that it cannot overflow. */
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

HW_INLINE void hw_clear_map(hw_map *map, hw_map_kind kind, const hw_place *place)
{
    memset(map, 0, sizeof *map);
    map->type = hw_type_of(place->kind, place->width);
    map->kind = (uint8_t)kind;
    map->step = 1;
    map->fill = place->fill;
}

/* Leaves out an extreme that is further from the rest than they are wide, which is probably a sentinel such
 * as -999. */
HW_INLINE void hw_set_visible_range(hw_map *map, const hw_survey *survey)
{
    hw_type type = map->type;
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
}

/* Starts a map: sets what it hides, and its palette. It hides whatever is not ordinary, magnitudes under
 * `smallest`, and sentinels. */
HW_INLINE void hw_map_begin(hw_map *map, hw_map_kind kind, const hw_place *place, const hw_survey *survey,
                            uint64_t smallest)
{
    hw_clear_map(map, kind, place);
    hw_set_visible_range(map, survey);
    map->smallest = smallest;
    hw_type type = map->type;
    uint32_t saw = survey->saw;
    uint64_t least = survey->least[0], greatest = ~survey->greatest[0];
    if (!type.mantissa && map->lowest <= map->highest && type.bits >= 32 &&
        map->highest - map->lowest >= hw_sign_bit(type) / 2) {
        /* The keys need their sign bit, which marks a hole, so nothing can be hidden. */
        uint64_t fill = saw & HW_SAW_FILL ? hw_order(type, place->fill) : least;
        map->lowest = HW_MIN(least, fill);
        map->highest = HW_MAX(greatest, fill);
        map->fill = 0;
        return;
    }
    uint64_t sign = hw_sign_bit(type);
    /* The palette has the hidden words first, the likeliest mask at the front. Then come the visible ones
     * that the map might not return exactly. */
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
            hw_add_to_palette(map, (saw & flags[i]) && wanted, words[i]);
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
        map->signs = (high & sign) || !high ? HW_NEGATIVE : low > sign ? HW_SIGNS_IN_SYMBOLS : HW_POSITIVE;
        if (map->signs != HW_SIGNS_IN_SYMBOLS)
            inner = HW_MAX(inner, hw_magnitude(type, map->signs == HW_NEGATIVE ? high : low));
        low = HW_MAX(inner, map->smallest);
        high = hw_largest_magnitude(map);
        empty = low > high;
    }
    if (!empty) {
        uint64_t least = hw_map_index(map, low), greatest = hw_map_index(map, high);
        /* Drop an end point that lies beyond the data, so that no value decodes outside their range. Only
         * a lattice with five points to a bin has the next point near enough. */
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

#endif
