/* The forward direction of a map: from a value's word to its index and key. format/v1/map.h has the way
 * back. */
#ifndef H5WARP_ENCODER_V1_KEYS_H
#define H5WARP_ENCODER_V1_KEYS_H

#include "format/v1/map.h"

/* Whether a value has no index under this map. */
HW_HOT bool hw_map_hidden(const hw_map *map, uint64_t word)
{
    uint64_t order = hw_order(map->type, word);
    return order < map->lowest || order > map->highest || hw_magnitude(map->type, word) < map->smallest ||
           (map->fill && word == map->fill);
}

/* Whether a 32-bit word is hidden, without a branch. */
HW_HOT bool hw_map_hidden32(const hw_map *map, hw_type type, uint32_t word)
{
    uint32_t order = hw_order32(type, word), magnitude = word & ((1U << (type.bits - 1)) - 1);
    return (order < (uint32_t)map->lowest) | (order > (uint32_t)map->highest) |
           (magnitude < (uint32_t)map->smallest) | ((word == (uint32_t)map->fill) & (word != 0));
}

/* The whole part of a value in fixed point. A negative value gets the complement, so -0 and 0 stay apart. */
HW_HOT int32_t hw_fixed_index(hw_type type, int exponent, uint64_t word)
{
    uint64_t magnitude = hw_magnitude(type, word), one = (uint64_t)1 << type.mantissa;
    int above = (int)(magnitude >> type.mantissa) - exponent;
    int32_t whole = above < 0 ? 0 : (int32_t)((one | (magnitude & (one - 1))) >> (type.mantissa - above));
    return word == magnitude ? whole : ~whole;
}

/* The same for float32, without a branch. */
HW_HOT int32_t hw_fixed_index32(int exponent, uint32_t word)
{
    int32_t shift = 23 + exponent - (int32_t)((word >> 23) & 0xff);
    shift = HW_CLAMP(shift, 0, 24);
    return (int32_t)((0x800000 | (word & 0x7fffff)) >> shift) ^ ((int32_t)word >> 31);
}

/* For a visible word, under any map but ranks. Signed indices are in two's complement. */
HW_HOT uint64_t hw_map_index(const hw_map *map, uint64_t word)
{
    hw_type type = map->type;
    uint64_t magnitude = hw_magnitude(type, word), index;
    switch (map->kind) {
    case HW_MAP_FIXED:
        return (uint64_t)(int64_t)hw_fixed_index(type, map->exponent, word);
    case HW_MAP_SCALED:
        return (uint64_t)(int64_t)hw_round(hw_to_double(type, word) * map->scale);
    case HW_MAP_ABSOLUTE:
        index = hw_absolute_index(&map->lattice, type, magnitude);
        return word == magnitude ? index : 0 - index;
    case HW_MAP_RELATIVE:
        return hw_relative_index(&map->lattice, type, magnitude);
    case HW_MAP_BINNED:
        return hw_bin_of(&map->bins, type, word);
    default:
        return (type.mantissa ? magnitude : hw_order(type, word)) >> map->zeros;
    }
}

HW_HOT uint64_t hw_map_key(const hw_map *map, uint64_t word)
{
    uint64_t key = hw_map_index(map, word) - map->base;
    return map->step == HW_BIN ? (key + HW_BIN / 2) / HW_BIN : key >> (hw_bit_length32(map->step) - 1);
}

/* Stores value i's key in the planes. */
HW_HOT void hw_split_key(const hw_map *map, uint64_t key, bool hidden, int32_t *main, int32_t *low,
                         uint32_t i)
{
    main[i] = hidden ? HW_HOLE : (int32_t)(key >> map->low_bits);
    if (map->low_bits)
        low[i] = hidden ? 0 : (int32_t)(key & hw_low_mask(map->low_bits));
}

/* The key of a value in the even part of an absolute lattice, as if the step were 1. */
HW_HOT int32_t hw_even_key(const hw_even_map *even, bool is_double, double value)
{
    return (int32_t)(hw_even_index(value, is_double, even->spacing, even->density) - even->base);
}

/* As hw_map_key. The result for a hidden word means nothing, and the caller replaces it. Under
 * HW_FAST_EVEN a CPU must not be given one, since converting it to an integer could overflow. */
HW_HOT int32_t hw_fast_key(const hw_fast_map *fast, hw_fast_kind kind, uint32_t word)
{
    if (kind == HW_FAST_EVEN) {
        uint32_t key = (uint32_t)hw_even_key(&fast->even, false, hw_float_of_bits(word));
        return (int32_t)(fast->even.step == HW_BIN ? (key + HW_BIN / 2) / HW_BIN : key);
    }
    if (kind == HW_FAST_FIXED)
        return (int32_t)((uint32_t)hw_fixed_index32(fast->exponent, word) - fast->base);
    return (int32_t)((((word & fast->keep) ^ fast->flip) >> fast->zeros) - fast->base);
}

/* A value's bit in the bitmap is set where its word, under `mask`, is `match`. */
typedef struct hw_marking {
    uint64_t mask, match;
} hw_marking;

/* A bitmap marks either the negative values, or those that equal the palette's first entry, which is a hidden
 * one. */
HW_HOT hw_marking hw_marking_of(const hw_map *map, uint32_t bitmap_bit)
{
    const bool signs = bitmap_bit == 1 && map->signs == HW_SIGNS_IN_SYMBOLS;
    const uint64_t sign = hw_sign_bit(map->type);
    hw_marking marking = {signs ? sign : ~(uint64_t)0, signs ? sign : map->palette[0]};
    return marking;
}

HW_HOT bool hw_bitmap_marks(const hw_map *map, uint32_t bitmap_bit, uint64_t word)
{
    const hw_marking marking = hw_marking_of(map, bitmap_bit);
    return (word & marking.mask) == marking.match;
}

#endif
