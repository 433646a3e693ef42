/* The check that keeps the promises of the lossy modes. The encoder works out what the decoder will make
 * of each key, and compares that with the original value. Where it is not good enough, the value gets a
 * symbol that corrects it, or is listed verbatim. Such values are the unit's "exceptions". */
#ifndef H5WARP_ENCODER_V1_CHECK_H
#define H5WARP_ENCODER_V1_CHECK_H

#include "encoder/v1/check_bins.h"
#include "format/v1/unit.h"

/* A flag on a symbol: no symbol can stand for this value, so it must be listed verbatim. */
#define HW_LISTED 0x80

/* Whether any value of the unit can need a symbol or a place in the list. */
HW_HOT bool hw_map_needs_check(const hw_map *map)
{
    return map->hides || map->signs == HW_SIGNS_IN_SYMBOLS || map->kind == HW_MAP_SCALED ||
           map->kind == HW_MAP_BINNED || hw_map_lossy(map);
}

/* The greatest patch that the encoder tries, to bring a value back across a limit. A bin is this many
 * indices. */
#define HW_MAX_LIMIT_PATCH HW_BIN

/* 0 inside the valid limits, 1 above them and -1 below. */
HW_HOT int hw_side_of_limits(const hw_map *map, uint64_t word)
{
    double value = hw_to_double(map->type, word);
    return (value > map->valid_max) - (value < map->valid_min);
}

/* Whether a lossy map may decode `word` as another value. */
HW_HOT bool hw_may_decode_as(const hw_map *map, uint64_t word, uint64_t decoded)
{
    return hw_within_bound(map->type, map->kind == HW_MAP_RELATIVE, map->tolerance, word, decoded) &&
           !(map->fill && decoded == map->fill) &&
           hw_side_of_limits(map, word) == hw_side_of_limits(map, decoded);
}

/* The symbol that moves a lossy value's index by `patch`. */
HW_HOT uint32_t hw_patch_symbol(const hw_map *map, int32_t patch, uint32_t sign)
{
    return ((map->palette_size + hw_zigzag(patch)) << (map->signs == HW_SIGNS_IN_SYMBOLS)) | sign;
}

/* For a value whose key takes it across a limit: the least patch that leads to a lattice point on the right
 * side, within the bound and the unit's range. That costs a few bits where the list would take several bytes.
 */
HW_INLINE uint32_t hw_patch_across_limit(const hw_map *map, uint64_t word, uint64_t key, uint32_t sign)
{
    uint64_t offset = hw_key_index(map, key) - map->least;
    for (uint32_t folded = 1; folded <= 2 * HW_MAX_LIMIT_PATCH; folded++) {
        int32_t patch = hw_unzigzag(folded);
        uint32_t symbol = hw_patch_symbol(map, patch, sign);
        if (offset + (uint64_t)(int64_t)patch <= map->span &&
            hw_may_decode_as(map, word, hw_map_decode(map, key, symbol, NULL, NULL)))
            return symbol;
    }
    return HW_LISTED;
}

/* Returns the symbol with which the decoder makes an acceptable value of `key`, or one with HW_LISTED if
 * there is none. */
HW_INLINE uint32_t hw_map_check(const hw_map *map, uint64_t word, uint64_t key)
{
    hw_type type = map->type;
    int shift = map->signs == HW_SIGNS_IN_SYMBOLS;
    uint32_t sign = shift && (word & hw_sign_bit(type));
    bool hidden = hw_map_hidden(map, word);
    if (!hidden && map->kind == HW_MAP_BINNED) {
        uint64_t centre = hw_map_value(map, hw_key_index(map, key));
        if (hw_may_move_to(map, word, centre))
            return 0;
        uint32_t stop = hw_stop_symbol(map, word, centre);
        return stop ? stop : HW_LISTED;
    }
    if (!hidden && map->kind != HW_MAP_SCALED && !hw_map_lossy(map))
        return sign; /* the other maps are exact */
    uint64_t decoded = hidden ? ~word : hw_map_decode(map, key, sign, NULL, NULL);
    if (decoded == word)
        return sign;
    for (uint32_t i = 0; i < map->palette_size; i++)
        if (map->palette[i] == word)
            return (i + 1) << shift;
    if (hidden) /* it also takes a hidden entry's symbol, which tells the decoder that it has no tail */
        return HW_LISTED | ((uint32_t)(map->hidden_count != 0) << shift);

    uint64_t own = hw_map_index(map, word), patch = own - hw_key_index(map, key);
    if (!hw_map_lossy(map)) /* scaled: the patch is the low bits that the key leaves out */
        return patch < map->step && hw_map_value(map, own) == word ? map->palette_size + (uint32_t)patch
                                                                   : HW_LISTED;
    /* A lattice point may have been rounded once already, so it must not move again. Its key is at most 2
     * off. */
    if (hw_magnitude(type, hw_map_value(map, own) ^ word) == 0)
        return patch && patch + 2 <= 4 ? hw_patch_symbol(map, (int32_t)patch, sign) : HW_LISTED;
    if (hw_may_decode_as(map, word, decoded))
        return sign;
    bool crossed = hw_side_of_limits(map, word) != hw_side_of_limits(map, decoded);
    return crossed ? hw_patch_across_limit(map, word, key, sign) : HW_LISTED;
}

/* A screen without branches, for a float32 under an even map: false only where hw_map_check would give 0.
 *
 * Rounding keeps order, so an error that rounds to under the rounded bound is truly under it. A lattice
 * point is a whole number of spacings but for three roundings, so a value further from whole than they
 * allow is not one. */
HW_HOT bool hw_even_suspect(const hw_map *map, const hw_even_map *even, uint32_t word, int32_t key)
{
    float value = hw_float_of_bits(word), decoded = (float)hw_even_value(even, key);
    float spacings = value * (float)even->density, whole = (spacings + 0x1.8p23F) - 0x1.8p23F;
    bool between_points = fabsf(spacings - whole) > fabsf(spacings) * 0x1p-22F + 0x1p-20F;
    bool within = fabsf(value - decoded) < (float)even->bound;
    float fill = map->fill ? hw_float_of_bits((uint32_t)map->fill) : NAN;
    bool plain =
        (value > even->screen_low) & (value < even->screen_high) & (value != fill) & (decoded != fill);
    return !((plain | ((word == 0) & !map->hides)) &
             ((hw_bits_of_float(decoded) == word) | (between_points & within)));
}

/* Removes from a symbol the bit that the bitmap will supply. A sign bit always goes. A mask's bit goes
 * only if it is the whole symbol, since other symbols may have that bit for reasons of their own. */
HW_HOT uint8_t hw_symbol_without_bitmap(uint8_t bitmap_bit, bool signs_in_symbols, uint8_t symbol)
{
    uint8_t sign_bit = signs_in_symbols ? bitmap_bit & 1 : 0;
    return symbol == bitmap_bit ? 0 : symbol & ~sign_bit;
}

/* Whether this is one part of a complex number whose fill value is zero in this part, but not in the
 * other. hw_map_check does not stop a value from rounding to zero, which here could complete the fill
 * value. */
HW_HOT bool hw_guards_zero(const hw_unit *unit)
{
    return unit->map.kind == HW_MAP_ABSOLUTE && !hw_magnitude(unit->map.type, unit->place.fill) &&
           unit->place.other_fill;
}

/* For such a unit: whether value i could round to zero while its other part is the fill value's. It must
 * then be listed. */
HW_HOT bool hw_may_become_fill(const hw_unit *unit, const uint8_t *raw, uint32_t i, uint64_t word)
{
    const hw_place *place = &unit->place;
    if (!hw_magnitude(unit->map.type, word) || !(fabs(hw_to_double(unit->map.type, word)) <= unit->map.bound))
        return false;
    uint32_t other = hw_place_offset(place, i) + place->width - 2 * place->column_offset;
    return hw_load(raw + other, place->width) == place->other_fill;
}

/* Without a plane of symbols, every exception is listed. */
HW_HOT bool hw_is_listed(const hw_map *map, uint32_t symbol)
{
    return map->symbol_plane ? symbol & HW_LISTED : symbol;
}

#endif
