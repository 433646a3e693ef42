/* The fast level's choices for one tile, which both back ends make alike: what its keys stand for, and which
 * differences to take. The functions for single values are in quantizer_template.h.
 *
 * Every tile keeps its own least and greatest value exactly. The chunk's extremes are among those, so they
 * are kept without a pass over the whole chunk. */
#ifndef H5WARP_ENCODER_FAST_QUANTIZER_H
#define H5WARP_ENCODER_FAST_QUANTIZER_H

#include "format/fast/map.h"

/* A survey is these maxima over a tile's words, so that surveys of its parts join by taking maxima too. A
 * word of 0 changes none that matters. "Special" values are those that no lattice point may stand for: NaN,
 * infinities, -0, the fill value and, under a relative bound, subnormals. The others are "ordinary". */
enum {
    HW_FAST_MOST_NEGATIVE,  /* the maximum of w, the word shifted so that its sign is the top bit */
    HW_FAST_MOST_POSITIVE,  /* of w with its sign flipped */
    HW_FAST_LEAST_POSITIVE, /* of 0 - w, which makes a minimum of all but 0 into a maximum */
    HW_FAST_LEAST_NEGATIVE, /* of the complement of w with its sign flipped */
    HW_FAST_QUICK_MAXIMA,   /* a quick survey has just those, and takes every word to be ordinary */
    HW_FAST_LAST_SPECIAL = HW_FAST_QUICK_MAXIMA, /* of the special words */
    HW_FAST_FIRST_SPECIAL,                       /* of 0 - word, for the special words */
    HW_FAST_MAXIMA
};

/* The extremes of a tile's non-zero values, as words. All are 0 if it has only zeros. */
typedef struct hw_fast_range {
    uint64_t least, greatest, least_magnitude, greatest_magnitude;
} hw_fast_range;

typedef struct hw_fast_quantizer {
    hw_fast_map map;
    uint64_t fill;                                /* 0 for none */
    uint64_t least_ordinary, ordinary_magnitudes; /* the least ordinary magnitude, and how many there are */
    uint64_t avoided;                             /* no other value may decode to it; an infinity for none */
    double bound;                                 /* 0 if no value may move */
    double valid_min, valid_max;
    double per_step; /* 1 / step */
    bool has_limits;
    hw_fast_range range; /* of the values that get lattice points */
    int64_t zero_key;    /* a reserved key if 0 lies outside the tile's range */
    /* No value is special, and rounding cannot break the bound, cross a limit or reach the fill value. */
    bool plain;
} hw_fast_quantizer;

/* Up to this key a double's rounding errors fit the margin that HW_SPACING_PER_BOUND leaves. A float32's do
 * in all of the lattice's evenly spaced part. */
#define HW_FAST_MOST_PLAIN_KEY ((int64_t)1 << 37)

HW_INLINE void hw_fast_begin_lossy(hw_fast_quantizer *q, const hw_plan *plan, const hw_place *place)
{
    memset(q, 0, sizeof *q);
    hw_type type = q->map.type = hw_type_of(place->kind, place->width);
    q->map.relative = plan->params.mode == H5WARP_RELATIVE;
    q->fill = place->fill;
    q->least_ordinary = q->map.relative ? (uint64_t)1 << type.mantissa : 1;
    q->ordinary_magnitudes = hw_infinity(type) - q->least_ordinary;
    /* Half of a complex fill value may be 0. A value that turned into 0 could then complete it. */
    q->avoided = place->fill || place->other_fill ? place->fill : hw_infinity(type);
    q->bound = plan->adds_no_loss ? 0 : plan->params.bound;
    q->has_limits = plan->has_limits;
    q->valid_min = plan->has_limits ? plan->valid_min : -INFINITY;
    q->valid_max = plan->has_limits ? plan->valid_max : INFINITY;
}

HW_INLINE hw_fast_range hw_fast_range_of(hw_type type, const uint64_t *maxima)
{
    int key_bits = type.bits == 64 ? 64 : 32, shift = key_bits - type.bits;
    uint64_t all = hw_low_mask(key_bits), top = (uint64_t)1 << (key_bits - 1), sign = hw_sign_bit(type);
    bool negatives = maxima[HW_FAST_MOST_NEGATIVE] >= top, positives = maxima[HW_FAST_MOST_POSITIVE] > top;
    uint64_t most_negative = negatives ? (maxima[HW_FAST_MOST_NEGATIVE] ^ top) >> shift : 0;
    uint64_t most_positive = positives ? (maxima[HW_FAST_MOST_POSITIVE] ^ top) >> shift : 0;
    uint64_t least_negative = negatives ? (~maxima[HW_FAST_LEAST_NEGATIVE] & all) >> shift : 0;
    uint64_t least_positive = positives ? ((0 - maxima[HW_FAST_LEAST_POSITIVE]) & all) >> shift : 0;
    hw_fast_range range;
    range.least = negatives ? most_negative | sign : least_positive;
    range.greatest = positives || !negatives ? most_positive : least_negative | sign;
    range.least_magnitude =
        negatives && positives ? HW_MIN(least_negative, least_positive) : least_negative | least_positive;
    range.greatest_magnitude = HW_MAX(most_negative, most_positive);
    return range;
}

/* Whether a number lies in the range, or near enough for a value to be rounded onto or past it. */
HW_INLINE bool hw_fast_is_near(const hw_fast_quantizer *q, double number)
{
    return number >= hw_to_double(q->map.type, q->range.least) - 2 * q->bound &&
           number <= hw_to_double(q->map.type, q->range.greatest) + 2 * q->bound;
}

/* Takes a quick survey's maxima. False if there may be special values, so that a full one must follow. */
HW_INLINE bool hw_fast_take_quick_survey(hw_fast_quantizer *q, const uint64_t *maxima)
{
    hw_type type = q->map.type;
    q->range = hw_fast_range_of(type, maxima);
    q->map.header.least = q->range.least;
    q->map.header.greatest = q->range.greatest;
    return q->range.least_magnitude >= q->least_ordinary && q->range.greatest_magnitude < hw_infinity(type) &&
           !(q->fill && hw_fast_is_near(q, hw_to_double(type, q->fill)));
}

/* A full survey leaves out the header's least and greatest value, so the first needs them cleared. */
HW_INLINE void hw_fast_forget_extremes(hw_fast_quantizer *q)
{
    q->map.header.least = q->map.header.greatest = 0;
}

/* The lowest and the highest special word get keys of their own, and any others are listed. */
HW_INLINE void hw_fast_take_full_survey(hw_fast_quantizer *q, const uint64_t *maxima)
{
    hw_fast_header *header = &q->map.header;
    hw_fast_take_quick_survey(q, maxima);
    header->has_holes = maxima[HW_FAST_LAST_SPECIAL] != 0;
    header->holes[0] = maxima[HW_FAST_LAST_SPECIAL];
    header->holes[1] = (0 - maxima[HW_FAST_FIRST_SPECIAL]) & hw_low_mask(q->map.type.bits);
}

/* An extreme beyond the even part is often a sentinel, such as -1e34, that nobody declared. It has a key of
 * its own anyway, so the range is then taken from a second full survey, which leaves the extremes out. */
HW_INLINE bool hw_fast_may_have_sentinel(const hw_fast_quantizer *q, const hw_lattice *lattice)
{
    return !q->map.relative && q->range.greatest_magnitude >= lattice->binades[0].start;
}

HW_INLINE uint64_t hw_fast_index_of(const hw_fast_map *map, uint64_t magnitude)
{
    return map->relative ? hw_relative_index(map->lattice, map->type, magnitude)
                         : hw_absolute_index(map->lattice, map->type, magnitude);
}

/* The nearest multiple of the step, counted in steps. */
HW_HOT int64_t hw_fast_steps_to(const hw_fast_map *map, uint64_t index)
{
    return (int64_t)(map->header.step == 1 ? index : (index + HW_BIN / 2) / HW_BIN);
}

HW_INLINE int64_t hw_fast_signed_key(const hw_fast_map *map, uint64_t word, uint64_t index)
{
    int64_t key = hw_fast_steps_to(map, index) - map->header.origin;
    return word & hw_sign_bit(map->type) ? -key : key;
}

/* Whole bins are tried first. The default level leaves values on the points between them, and those must not
 * move again, so a tile that would list too many tries every point. If that fails too, it is exact. */
HW_HOT uint32_t hw_fast_next_step(uint32_t step)
{
    return step == HW_BIN ? 1 : 0;
}

/* Prepares for the lattice. False if the tile has no ordinary values, or its keys would not fit. */
HW_INLINE bool hw_fast_set_step(hw_fast_quantizer *q, const hw_place *place, const hw_lattice *lattice,
                                uint32_t step)
{
    hw_fast_map *map = &q->map;
    hw_fast_header *header = &map->header;
    const hw_fast_range *range = &q->range;
    if (!header->least)
        return false;
    map->lattice = lattice;
    header->step = step;
    if (map->relative) /* key 0 is then zero, and the least magnitude has key 1 or -1 */
        header->origin = hw_fast_steps_to(map, hw_fast_index_of(map, range->least_magnitude)) - 1;
    header->low =
        hw_fast_signed_key(map, range->least, hw_fast_index_of(map, hw_magnitude(map->type, range->least)));
    header->high = hw_fast_signed_key(map, range->greatest,
                                      hw_fast_index_of(map, hw_magnitude(map->type, range->greatest)));
    int64_t furthest = HW_MAX(-header->low, header->high);
    if (header->low > header->high || HW_MAX(furthest, header->origin) > hw_fast_key_limit(map->type))
        return false;
    hw_fast_complete_map(map, place, map->relative ? H5WARP_RELATIVE : H5WARP_ABSOLUTE, lattice);
    q->per_step = step == 1 ? 1 : 1.0 / HW_BIN;
    q->zero_key = header->low <= 0 && header->high >= 0 ? 0 : header->low - HW_FAST_ZERO;
    /* Many values may be crowded at a limit. Where rounding would cross it, the vectorised paths list the
     * value, but hw_fast_any_key() tries the next point back. */
    if (step == 1 && q->has_limits)
        map->path = HW_FAST_ANY_LATTICE;
    q->plain = map->path == HW_FAST_EVEN && q->bound > 0 && furthest < HW_FAST_MOST_PLAIN_KEY &&
               !header->has_holes && !hw_fast_is_near(q, q->valid_min) && !hw_fast_is_near(q, q->valid_max) &&
               !hw_fast_is_near(q, hw_to_double(map->type, q->avoided));
    return true;
}

/* 0 inside the valid limits, 1 above them and -1 below. */
HW_HOT int hw_fast_side_of_limits(const hw_fast_quantizer *q, uint64_t word)
{
    double value = hw_to_double(q->map.type, word);
    return (value > q->valid_max) - (value < q->valid_min);
}

/* The key of an ordinary value on any lattice. True if the value must be listed. */
HW_HOT bool hw_fast_any_key(const hw_fast_quantizer *q, uint64_t word, int64_t *key)
{
    const hw_fast_map *map = &q->map;
    const hw_fast_header *header = &map->header;
    hw_type type = map->type;
    uint64_t magnitude = hw_magnitude(type, word), index = hw_fast_index_of(map, magnitude);
    int64_t nearest = hw_fast_signed_key(map, word, index);
    *key = HW_CLAMP(nearest, header->low, header->high);
    uint64_t decoded = hw_fast_any_point(map, *key);
    if (decoded == word)
        return false;
    /* A lattice point may have been rounded once already, so it must not move again. */
    if ((index % HW_BIN || *key != nearest) && hw_fast_magnitude_at(map, index) == magnitude)
        return true;
    int side = q->has_limits ? hw_fast_side_of_limits(q, word) : 0;
    int crossing = q->has_limits ? hw_fast_side_of_limits(q, decoded) - side : 0;
    if (crossing) {
        *key = HW_CLAMP(*key - (crossing > 0 ? 1 : -1), header->low, header->high);
        decoded = hw_fast_any_point(map, *key);
        if (hw_fast_side_of_limits(q, decoded) != side)
            return true;
    }
    return !hw_within_bound(type, map->relative, q->bound, word, decoded) || decoded == q->avoided ||
           (map->relative && hw_magnitude(type, decoded) < q->least_ordinary);
}

/* `bits` is the OR of all the tile's words. */
HW_INLINE void hw_fast_begin_exact(hw_fast_map *map, const hw_place *place, uint64_t bits)
{
    memset(&map->header, 0, sizeof map->header);
    map->header.zeros = (uint32_t)hw_trailing_zeros(bits);
    hw_fast_complete_map(map, place, H5WARP_LOSSLESS, NULL);
}

/* ---- The predictor ---- */

/* The predictor is the one that gives the least widths in a few short runs of keys. Twice as many runs make
 * real fields only 0.3% smaller. */
enum { HW_FAST_RUNS = 8, HW_FAST_RUN = 2 * HW_FAST_GROUP };

typedef struct hw_fast_sampling {
    uint32_t row, slice;  /* the lags to the previous row and slice; 0 for an axis that the tile lacks */
    uint32_t first, room; /* a run may start at any of `room` positions from `first` */
} hw_fast_sampling;

/* `room` is 0 if the tile is too small to sample. */
HW_INLINE hw_fast_sampling hw_fast_sampling_of(const hw_place *place)
{
    hw_fast_sampling sampling;
    uint32_t slice = place->shape[2] * place->shape[3];
    sampling.row = place->shape[2] > 1 ? place->shape[3] : 0;
    sampling.slice = slice < place->count ? slice : 0;
    sampling.first = 2 + sampling.row + sampling.slice; /* the furthest that any predictor looks back */
    sampling.room = place->count - HW_MIN(place->count, sampling.first + HW_FAST_RUN - 1);
    return sampling;
}

/* Multiples of the golden ratio spread the runs evenly, and in step with no row or slice. 40503 is its
 * fractional part in 65536ths. */
HW_HOT uint32_t hw_fast_run_start(const hw_fast_sampling *sampling, uint32_t run)
{
    return sampling->first + (((((run + 1) * 40503) & 0xffff) * sampling->room) >> 16);
}

/* `costs` has each predictor's sum of widths. A tie goes to the one with fewer differences across. */
HW_INLINE uint32_t hw_fast_best_predictor(const hw_fast_sampling *sampling, const uint32_t *costs)
{
    if (!sampling->room)
        return 1; /* one difference along the row */
    uint32_t best = 0, least = costs[0];
    HW_UNROLL
    for (uint32_t predictor = 1; predictor < HW_FAST_PREDICTORS; predictor++) {
        bool possible = (sampling->row || predictor % HW_FAST_ACROSS_SLICES < HW_FAST_ACROSS_ROWS) &&
                        (sampling->slice || predictor < HW_FAST_ACROSS_SLICES);
        if (possible && costs[predictor] < least) {
            best = predictor;
            least = costs[predictor];
        }
    }
    return best;
}

#define HW_TEMPLATE "encoder/fast/quantizer_template.h"
#include "format/fast/each_key_size.h"

#endif
