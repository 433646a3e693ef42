/* A map turns a unit's values into integers that can be predicted. This file has the decoder's direction,
 * and encoder/v1/keys.h the other.
 *
 *      word <-> index <-> key = (index - base) / step
 *
 * A key's high bits go to the main plane, and any others to the low plane. Each value may also have a
 * small "symbol", which gives its sign, or replaces it with an entry of the unit's palette, or patches its
 * index. Values that no symbol can restore are listed verbatim.
 *
 * A "hidden" value, such as NaN or the fill value, has no index. It leaves a hole in the main plane. */
#ifndef H5WARP_FORMAT_V1_MAP_H
#define H5WARP_FORMAT_V1_MAP_H

#include "format/integer_bins.h"
#include "format/lattice.h"
#include "format/v1/plane.h"

/* These limits are part of the format. */
#define HW_MAX_PALETTE 9      /* exact words in a unit's palette */
#define HW_MAX_RANKS 65536    /* entries in a dictionary */
#define HW_MAX_DECIMALS 18    /* a scaled map's power of ten */
#define HW_MAX_PATCH_BITS 6   /* log2 of a scaled map's step */
#define HW_MAIN_BITS 30       /* a 64-bit type's longer keys spill into the low plane */
#define HW_EXPONENT_LIMIT 900 /* the greatest magnitude of a scaled map's power of two */

typedef enum hw_map_kind {
    HW_MAP_RAW,      /* no map: the words as they are */
    HW_MAP_CONSTANT, /* one word */
    HW_MAP_ORDERED,  /* an integer's order, or a float's magnitude */
    HW_MAP_FIXED,    /* a float in fixed point, which is linear across zero; the bits below are its tail */
    HW_MAP_SCALED,   /* a float that is a whole number over a power of ten or two */
    HW_MAP_RANKS,    /* the place in a sorted dictionary */
    HW_MAP_ABSOLUTE, /* a float rounded to the lattice of an absolute bound */
    HW_MAP_RELATIVE, /* likewise, of a relative bound */
    HW_MAP_BINNED,   /* version 2: an integer under a bound */
} hw_map_kind;

typedef enum hw_signs { HW_POSITIVE, HW_NEGATIVE, HW_SIGNS_IN_SYMBOLS } hw_signs;

typedef struct hw_map {
    hw_type type;
    uint8_t kind, signs; /* an hw_map_kind and an hw_signs */
    uint8_t zeros;       /* ordered, fixed: low bits that are zero in every word */
    uint8_t step;        /* indices per key. Lossy: 1 or HW_BIN. Scaled: a power of two. Otherwise 1 */
    uint8_t decimals;    /* scaled: value = index / (10^decimals * 2^exponent) */
    int16_t exponent;    /* fixed: the exponent field of index 1 */
    uint64_t least;      /* indices run from here to least + span; for a constant, the word */
    uint64_t span;
    double bound;
    hw_bins bins;
    uint64_t end_words[2]; /* binned: what the first and the last index stand for */
    bool symbol_plane;     /* the unit stores a plane of symbols */
    uint8_t bitmap_bit;    /* ORed into a symbol where the bitmap is set: 1 or 2; or 0 with no bitmap */
    bool transposed;       /* the bitmap's slices run along axis 0 */
    uint8_t tile_scale;    /* scales the bitmap's tiles by a power of two; see docs/format-bitmaps.md */
    uint8_t palette_size, hidden_count; /* hidden entries come first */
    uint64_t palette[HW_MAX_PALETTE];

    /* Derived by hw_map_complete. */
    uint64_t base;    /* the index of key 0 */
    uint64_t top;     /* the greatest key */
    uint8_t low_bits; /* of each key, in the low plane */
    bool even;        /* an absolute map of float32 or float64 within the lattice's evenly spaced part */
    double scale;
    hw_lattice lattice;

    /* Only the encoder sets the rest. A value is visible if its order is from `lowest` to `highest`, its
     * magnitude is at least `smallest`, and it is not the fill value. `hides` is whether any is not. */
    uint64_t lowest, highest, smallest, fill;
    bool hides;
    double tolerance; /* lossy: the bound, or 0 where no value may move */
    /* Lossy: a value strictly between these need only be checked against the bound and the fill value, which
     * the back ends do in bulk. Any other goes through hw_map_check. */
    double screen_low, screen_high;
    double valid_min, valid_max; /* lossy: no value may cross these; infinite where there is none */
    /* Binned: the extremes, which must not move, and the order just past each limit's edge, or 0 for none. */
    uint64_t kept_words[2], limit_orders[2];
} hw_map;

/* Whether it rounds floats to a lattice. */
HW_HOT bool hw_map_lossy(const hw_map *map)
{
    return map->kind == HW_MAP_ABSOLUTE || map->kind == HW_MAP_RELATIVE;
}

/* Derives the lattice, or the scale, from the fields of the header. */
HW_INLINE void hw_map_prepare_scale(hw_map *map)
{
    if (map->kind == HW_MAP_ABSOLUTE)
        hw_absolute_lattice(&map->lattice, map->type, map->bound);
    if (map->kind == HW_MAP_RELATIVE)
        hw_relative_lattice(&map->lattice, map->type, map->bound);
    map->scale = map->kind == HW_MAP_SCALED ? hw_power_of_two(map->exponent) : 1;
    for (int i = 0; i < map->decimals; i++)
        map->scale *= 10;
}

/* Derives the range of the keys, and how they are divided between the planes. */
HW_INLINE void hw_map_complete(hw_map *map)
{
    int64_t least = (int64_t)map->least;
    map->base = map->least;
    map->top = map->span;
    if (hw_map_lossy(map)) {
        /* The greatest multiple of HW_BIN below `least`. An extreme value's own index may lie one outside the
         * range, and must still have a key. */
        map->base = (uint64_t)(least - 1 - ((least - 1) % HW_BIN + HW_BIN) % HW_BIN);
        map->top = (map->least - map->base + map->span + 1 + map->step / 2) / map->step;
    } else {
        map->top >>= hw_trailing_zeros(map->step);
    }
    int length = hw_bit_length(map->top);
    map->low_bits = (uint8_t)(map->type.bits == 64 ? HW_CLAMP(length - HW_MAIN_BITS, 0, 32) : 0);
    /* Two bins of margin cover the keys just outside the range. The limit on the span keeps hw_even_value()'s
     * offsets within 32 bits. */
    int64_t even = (int64_t)map->lattice.even - 2 * (int64_t)HW_BIN;
    map->even = map->kind == HW_MAP_ABSOLUTE && map->type.bits >= 32 && map->span < (1U << 29) &&
                least > -even && least + (int64_t)map->span < even;
}

/* ---- Fixed point ----
 *
 * The index is the value as a whole number of some power of two. A small value has mantissa bits below
 * that, its "tail", which are stored raw. */

/* The bits in a tail. Below index 1, the tail is the whole magnitude. The width depends only on the
 * exponent, so the decoder knows it before it has the tail. */
HW_HOT int hw_tail_width(hw_type type, int exponent, int zeros, uint32_t exponent_field)
{
    int above = (int)exponent_field - exponent;
    int width = (above < 0 ? type.bits - 1 : type.mantissa - above) - zeros;
    return HW_MAX(width, 0);
}

HW_HOT int hw_map_tail_width(const hw_map *map, uint64_t word)
{
    uint32_t field = (uint32_t)(hw_magnitude(map->type, word) >> map->type.mantissa);
    return hw_tail_width(map->type, map->exponent, map->zeros, field);
}

/* The word without its tail. A negative index is the complement of its magnitude, so -0 has an index too. The
 * leading 1 of `whole` is added into the exponent field, hence the - 1. */
HW_HOT uint64_t hw_fixed_value(hw_type type, int exponent, int32_t index)
{
    uint64_t whole = (uint32_t)(index ^ (index >> 31));
    int above = hw_bit_length32((uint32_t)whole) - 1, shift = HW_MAX(type.mantissa - above, 0);
    uint64_t magnitude = whole ? ((uint64_t)(exponent + above - 1) << type.mantissa) + (whole << shift) : 0;
    return hw_magnitude(type, magnitude) | (index < 0 ? hw_sign_bit(type) : 0);
}

/* hw_fixed_value for float32, without a branch. The conversion to float normalises; 127 is its exponent's
 * bias, and 23 its mantissa's width. */
HW_HOT uint32_t hw_fixed_value32(int exponent, int32_t index)
{
    int32_t whole = index ^ (index >> 31);
    uint32_t magnitude = hw_bits_of_float((float)whole) + ((uint32_t)(exponent - 127) << 23);
    return (magnitude & 0x7fffffff & (0 - (uint32_t)(whole != 0))) | ((uint32_t)index & 0x80000000);
}

/* ---- Words, indices and keys ---- */

/* The word for an index, under any map but ranks. It lacks a sign that is stored separately, and a tail. */
HW_HOT uint64_t hw_map_value(const hw_map *map, uint64_t index)
{
    hw_type type = map->type;
    switch (map->kind) {
    case HW_MAP_FIXED:
        return hw_fixed_value(type, map->exponent, (int32_t)index);
    case HW_MAP_SCALED:
        return hw_from_double(type, (double)(int64_t)index / map->scale);
    case HW_MAP_ABSOLUTE:
        return (int64_t)index < 0 ? hw_absolute_value(&map->lattice, type, 0 - index) | hw_sign_bit(type)
                                  : hw_absolute_value(&map->lattice, type, index);
    case HW_MAP_RELATIVE:
        return hw_relative_value(&map->lattice, type, index);
    case HW_MAP_BINNED:
        return index == map->least               ? map->end_words[0]
               : index == map->least + map->span ? map->end_words[1]
                                                 : hw_bin_centre(&map->bins, type, index);
    default:
        return type.mantissa ? index << map->zeros : hw_unorder(type, index << map->zeros);
    }
}

HW_HOT uint64_t hw_join_key(const hw_map *map, const int32_t *main, const int32_t *low, uint32_t i)
{
    return ((uint64_t)(uint32_t)main[i] << map->low_bits) | (map->low_bits ? (uint32_t)low[i] : 0);
}

/* Clamping indices, never values, keeps every decoded value on the lattice and inside the data's range. */
HW_HOT uint64_t hw_key_index(const hw_map *map, uint64_t key)
{
    uint64_t offset = key > map->top ? ~(uint64_t)0 : key * map->step, first = map->least - map->base;
    return map->base + HW_CLAMP(offset, first, first + map->span);
}

/* ---- The even part of an absolute lattice, in arithmetic that vectorises ---- */

typedef struct hw_even_map {
    double spacing, density, base, bound;
    int32_t step;
    int32_t first, last;           /* the least and the greatest index, counted from `base` */
    uint32_t beyond;               /* the least key that is out of range */
    float screen_low, screen_high; /* the encoder's, for float32 */
} hw_even_map;

HW_HOT hw_even_map hw_even_map_of(const hw_map *map)
{
    int32_t first = (int32_t)(map->least - map->base);
    hw_even_map even = {map->lattice.spacing,
                        map->lattice.density,
                        (double)(int64_t)map->base,
                        map->tolerance,
                        map->step,
                        first,
                        (int32_t)(first + map->span),
                        (uint32_t)map->top + 1,
                        (float)map->screen_low,
                        (float)map->screen_high};
    return even;
}

/* hw_map_decode for a symbol of 0, before the result is rounded to the type. */
HW_HOT double hw_even_value(const hw_even_map *even, int32_t key)
{
    int32_t offset = (int32_t)(HW_MIN((uint32_t)key, even->beyond) * (uint32_t)even->step);
    offset = HW_MAX(offset, even->first);
    offset = HW_MIN(offset, even->last);
    return (even->base + offset) * even->spacing;
}

/* ---- Fast paths for the common maps of 32-bit words, which also vectorise ---- */

typedef enum hw_fast_kind { HW_NO_FAST_PATH, HW_FAST_EVEN, HW_FAST_FIXED, HW_FAST_ORDERED } hw_fast_kind;

typedef struct hw_fast_map {
    hw_fast_kind kind;
    hw_even_map even;
    uint32_t base, top, flip, keep; /* ordered: index = ((word & keep) ^ flip) >> zeros */
    uint32_t sign;                  /* ordered: set in every word */
    int zeros, exponent;
} hw_fast_map;

HW_HOT hw_fast_map hw_fast_map_of(const hw_map *map)
{
    hw_type type = map->type;
    uint32_t sign = (uint32_t)hw_sign_bit(type);
    hw_fast_map fast = {type.bits == 64                                ? HW_NO_FAST_PATH
                        : map->even                                    ? HW_FAST_EVEN
                        : map->kind == HW_MAP_FIXED && type.bits == 32 ? HW_FAST_FIXED
                        : map->kind == HW_MAP_ORDERED                  ? HW_FAST_ORDERED
                                                                       : HW_NO_FAST_PATH,
                        hw_even_map_of(map),
                        (uint32_t)map->base,
                        (uint32_t)map->top,
                        !type.mantissa && type.is_signed ? sign : 0,
                        type.mantissa ? sign - 1 : UINT32_MAX,
                        map->signs == HW_NEGATIVE ? sign : 0,
                        map->zeros,
                        map->exponent};
    return fast;
}

/* As hw_map_decode, for a symbol of 0. */
HW_HOT uint32_t hw_fast_value(const hw_fast_map *fast, hw_fast_kind kind, int32_t key)
{
    if (kind == HW_FAST_EVEN)
        return hw_bits_of_float((float)hw_even_value(&fast->even, key));
    uint32_t index = HW_MIN((uint32_t)key, fast->top) + fast->base;
    if (kind == HW_FAST_FIXED)
        return hw_fixed_value32(fast->exponent, (int32_t)index);
    return ((index << fast->zeros) ^ fast->flip) | fast->sign;
}

/* ---- Symbols ---- */

HW_HOT bool hw_has_symbols(const hw_map *map)
{
    return map->symbol_plane || map->bitmap_bit;
}

/* Without its sign, a symbol is 0, an entry of the palette counted from 1, or after those a patch. */
HW_HOT uint32_t hw_symbol_meaning(const hw_map *map, uint32_t symbol)
{
    return map->signs == HW_SIGNS_IN_SYMBOLS ? symbol >> 1 : symbol;
}

HW_HOT bool hw_symbol_hides(const hw_map *map, uint32_t symbol)
{
    return hw_symbol_meaning(map, symbol) - 1 < map->hidden_count; /* a meaning of 0 wraps, and fails */
}

/* The word for a key and a symbol, without its tail. Under ranks, the two dictionaries hold the low and the
 * high 32 bits of each entry's order. */
HW_HOT uint64_t hw_map_decode(const hw_map *map, uint64_t key, uint32_t symbol, const int32_t *dictionary_low,
                              const int32_t *dictionary_high)
{
    uint32_t meaning = hw_symbol_meaning(map, symbol);
    if (meaning - 1 < map->palette_size)
        return map->palette[meaning - 1];
    uint64_t index = hw_key_index(map, key);
    if (map->kind == HW_MAP_RANKS) {
        uint64_t high = map->type.bits == 64 ? (uint64_t)(uint32_t)dictionary_high[index] << 32 : 0;
        return hw_unorder(map->type, high | (uint32_t)dictionary_low[index]);
    }
    if (meaning && hw_map_lossy(map))
        index += (uint64_t)(int64_t)hw_unzigzag(meaning - map->palette_size);
    else if (meaning && map->step > 1)
        index += meaning - map->palette_size;
    bool negative = map->signs == HW_SIGNS_IN_SYMBOLS ? symbol & 1 : map->signs == HW_NEGATIVE;
    return hw_map_value(map, index) | (negative ? hw_sign_bit(map->type) : 0);
}

#endif
