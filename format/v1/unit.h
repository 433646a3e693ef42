/* A stored unit: its header, then the values that are listed verbatim, its planes, its tails and its
 * bitmap. docs/format.md specifies it under "Units". */
#ifndef H5WARP_FORMAT_V1_UNIT_H
#define H5WARP_FORMAT_V1_UNIT_H

#include "format/v1/bitmap.h"
#include "format/v1/map.h"

#include "format/v1/plane_header.h"

/* A unit's planes: the keys' high bits, the symbols, and the keys' low bits. With ranks, the last two are
 * instead the dictionary: the low and the high halves of its orders. */
typedef enum hw_plane_id { HW_MAIN, HW_SYMBOLS, HW_LOW, HW_HIGH, HW_PLANES } hw_plane_id;

enum {
    HW_MAX_UNIT_HEADER = 160,
    HW_POSITION_BYTES = 3,
    HW_RAW_HEADER = 2,
    HW_TAIL_RUN = 2048, /* values whose tails are packed into one bit string */
    HW_SYMBOL_BITS = 7,
};

/* The parts of a unit, in order. */
enum { HW_PART_LIST, HW_PART_PLANES, HW_PART_TAILS = HW_PART_PLANES + HW_PLANES, HW_PART_BITMAP, HW_PARTS };

typedef struct hw_unit {
    hw_place place;
    hw_map map;
    uint32_t listed;
    uint32_t sizes[HW_PARTS], starts[HW_PARTS + 1]; /* even */
} hw_unit;

HW_HOT uint32_t hw_raw_unit_size(const hw_place *place)
{
    return HW_ROUND_UP(HW_RAW_HEADER + place->count * place->width, 2);
}

HW_INLINE hw_bitmap hw_unit_bitmap(const hw_unit *unit)
{
    return hw_bitmap_of(unit->place.shape, unit->map.transposed, unit->map.tile_scale);
}

HW_HOT uint32_t hw_list_entry_size(const hw_place *place)
{
    return HW_POSITION_BYTES + place->width;
}

HW_HOT bool hw_unit_has_planes(const hw_unit *unit)
{
    return unit->map.kind > HW_MAP_CONSTANT;
}

HW_INLINE bool hw_unit_has_plane(const hw_unit *unit, int plane_id)
{
    const hw_map *map = &unit->map;
    bool ranks = map->kind == HW_MAP_RANKS;
    return hw_unit_has_planes(unit) &&
           (plane_id == HW_MAIN || (plane_id == HW_SYMBOLS && map->symbol_plane) ||
            (plane_id == HW_LOW && (ranks || map->low_bits)) ||
            (plane_id == HW_HIGH && ranks && map->type.bits == 64));
}

/* The most values that a plane can have in a unit of `count` values, `width` bytes each. */
HW_INLINE uint32_t hw_plane_capacity(int plane_id, uint32_t count, uint32_t width)
{
    if (plane_id <= HW_SYMBOLS || (plane_id == HW_LOW && width == 8))
        return count;
    return plane_id == HW_LOW || width == 8 ? HW_MIN(count, (uint32_t)HW_MAX_RANKS) : 0;
}

/* Sets the width of a plane's values, and the range to which predictions are clamped. */
HW_INLINE void hw_set_plane_range(hw_plane *plane, const hw_map *map, int plane_id)
{
    uint64_t top = map->top >> map->low_bits;
    int bits = plane_id == HW_MAIN         ? hw_bit_length(top)
               : plane_id == HW_SYMBOLS    ? HW_SYMBOL_BITS
               : map->kind == HW_MAP_RANKS ? HW_MIN((int)map->type.bits, 32)
                                           : map->low_bits;
    plane->bits = (uint8_t)HW_CLAMP(bits, 1, 32);
    plane->floor = bits >= 32 ? INT32_MIN : 0;
    plane->ceiling = bits >= 32 ? INT32_MAX : (int32_t)top;
    if (plane_id == HW_MAIN && hw_map_lossy(map) && map->step == 1 && bits < 32 && !map->low_bits) {
        plane->floor = (int32_t)(map->least - map->base);
        plane->ceiling = plane->floor + (int32_t)map->span;
    }
}

/* Sets what a plane takes from its unit, and clears the rest. */
HW_INLINE void hw_begin_plane(hw_plane *plane, const hw_unit *unit, int plane_id)
{
    memset(plane, 0, offsetof(hw_plane, sections));
    if (!hw_unit_has_plane(unit, plane_id))
        return;
    bool dictionary = plane_id >= HW_LOW && unit->map.kind == HW_MAP_RANKS;
    plane->count = dictionary ? (uint32_t)unit->map.span + 1 : unit->place.count;
    for (int axis = 0; axis < H5WARP_AXES; axis++)
        plane->shape[axis] = !dictionary               ? unit->place.shape[axis]
                             : axis == H5WARP_AXES - 1 ? plane->count
                                                       : 1;
    hw_set_plane_range(plane, &unit->map, plane_id);
}

/* Only the main plane may have any predictor but differences. */
HW_INLINE bool hw_predictor_allowed(const hw_plane *plane, int plane_id)
{
    return plane->predictor == HW_DIFFERENCES || (plane_id == HW_MAIN && plane->count > 1);
}

/* A value of a unit without planes. */
HW_HOT uint64_t hw_plain_word(const hw_unit *unit, const uint8_t *in, uint32_t i)
{
    if (unit->map.kind == HW_MAP_CONSTANT)
        return unit->map.least;
    return hw_load(in + HW_RAW_HEADER + (size_t)i * unit->place.width, unit->place.width);
}

/* Puts a listed value in its place. False if the list is not in order, or points outside the unit. */
HW_HOT bool hw_apply_listed(const uint8_t *list, const hw_unit *unit, uint32_t entry, void *words)
{
    uint32_t size = hw_list_entry_size(&unit->place);
    list += (size_t)entry * size;
    uint32_t position = (uint32_t)hw_load(list, HW_POSITION_BYTES);
    if (position >= unit->place.count || (entry && hw_load(list - size, HW_POSITION_BYTES) >= position))
        return false;
    hw_set_word(words, unit->map.type, position, hw_load(list + HW_POSITION_BYTES, unit->place.width));
    return true;
}

/* Writes or reads a map. */
HW_INLINE void hw_map_fields(hw_bits *bits, hw_map *map)
{
    hw_type type = map->type;
    uint32_t kind = map->kind;
    hw_bits_require(bits, kind == HW_MAP_ORDERED || kind == HW_MAP_RANKS ||
                              (kind == HW_MAP_BINNED) == !type.mantissa);
    if (kind == HW_MAP_ORDERED || kind == HW_MAP_FIXED)
        map->zeros =
            (uint8_t)hw_bits_number(bits, map->zeros, 0, type.mantissa ? type.mantissa : type.bits - 1U);
    if (kind == HW_MAP_FIXED)
        map->exponent = (int16_t)(1 + hw_bits_fixed(bits, map->exponent - 1U, 11));
    if (kind == HW_MAP_SCALED) {
        map->decimals = (uint8_t)hw_bits_number(bits, map->decimals, 1, HW_MAX_DECIMALS);
        map->exponent = (int16_t)hw_bits_signed(bits, map->exponent, 0, HW_EXPONENT_LIMIT);
        map->step = (uint8_t)(1 << hw_bits_number(bits, (uint32_t)hw_trailing_zeros(map->step), 0,
                                                  HW_MAX_PATCH_BITS));
    }
    if (type.mantissa && (kind == HW_MAP_ORDERED || kind == HW_MAP_RELATIVE))
        map->signs = (uint8_t)hw_bits_number(bits, map->signs, 0, HW_SIGNS_IN_SYMBOLS);
    if (hw_map_lossy(map)) {
        map->bound = hw_double_of_bits(hw_bits_wide(bits, hw_bits_of_double(map->bound), 64));
        map->step = hw_bits_fixed(bits, map->step == HW_BIN, 1) ? HW_BIN : 1;
        hw_bits_require(bits, hw_bound_valid(map->bound));
    }
    if (kind == HW_MAP_BINNED) {
        map->bins.relative = hw_bits_fixed(bits, map->bins.relative, 1);
        map->bins.size = hw_bits_sized(bits, map->bins.size);
        hw_bits_require(bits, map->bins.size <=
                                  (map->bins.relative ? HW_MAX_KEPT_BITS : (uint64_t)1 << HW_MAX_REACH_BITS));
        for (int i = 0; i < 2; i++)
            map->end_words[i] = hw_bits_wide(bits, map->end_words[i], type.bits);
    }
    if (kind != HW_MAP_RANKS) {
        /* hw_zigzag, in 64 bits. */
        uint64_t folded = hw_bits_sized(bits, (map->least << 1) ^ (0 - (map->least >> 63)));
        map->least = (folded >> 1) ^ (0 - (folded & 1));
        hw_bits_require(bits, !hw_map_lossy(map) || (folded >> 62) == 0);
    }
    map->span = hw_bits_sized(bits, map->span);
    hw_bits_require(bits, kind == HW_MAP_RANKS ? map->span < HW_MAX_RANKS
                                               : !hw_map_lossy(map) || (map->span >> 62) == 0);
    map->symbol_plane = hw_bits_fixed(bits, map->symbol_plane, 1);
    map->bitmap_bit = (uint8_t)hw_bits_number(bits, map->bitmap_bit, 0, 2);
    if (map->bitmap_bit) {
        map->transposed = hw_bits_fixed(bits, map->transposed, 1);
        map->tile_scale = (uint8_t)hw_bits_fixed(bits, map->tile_scale, 2);
    }
    if (hw_has_symbols(map)) {
        map->palette_size = (uint8_t)hw_bits_number(bits, map->palette_size, 1, HW_MAX_PALETTE);
        map->hidden_count = (uint8_t)hw_bits_number(bits, map->hidden_count, 0, map->palette_size);
        for (int i = 0; i < map->palette_size; i++)
            map->palette[i] = hw_bits_wide(bits, map->palette[i], type.bits);
    }
}

/* Writes or reads the header, and works out where each part starts. The list's size follows from its
 * number of entries. */
HW_INLINE void hw_unit_header(hw_bits *bits, hw_unit *unit)
{
    hw_map *map = &unit->map;
    map->kind = (uint8_t)hw_bits_fixed(bits, map->kind, 4);
    hw_bits_require(bits, map->kind <= HW_MAP_BINNED);
    if (map->kind == HW_MAP_CONSTANT)
        map->least = hw_bits_wide(bits, map->least, map->type.bits);
    if (hw_unit_has_planes(unit) && !bits->failed) {
        hw_map_fields(bits, map);
        if (!bits->out && !bits->failed) {
            hw_map_prepare_scale(map);
            hw_map_complete(map);
        }
        unit->listed = hw_bits_number(bits, unit->listed, 1, unit->place.count);
        unit->sizes[HW_PART_LIST] = HW_ROUND_UP(unit->listed * hw_list_entry_size(&unit->place), 2);
        for (int part = HW_PART_PLANES; part < HW_PARTS; part++) {
            bool present = part == HW_PART_BITMAP  ? map->bitmap_bit
                           : part == HW_PART_TAILS ? map->kind == HW_MAP_FIXED
                                                   : hw_unit_has_plane(unit, part - HW_PART_PLANES);
            unit->sizes[part] = present ? 2 * hw_bits_number(bits, unit->sizes[part] / 2, 10, 1U << 24) : 0;
        }
    } else {
        memset(unit->sizes, 0, sizeof unit->sizes);
        unit->listed = 0;
        if (map->kind == HW_MAP_RAW)
            unit->sizes[HW_PART_LIST] = hw_raw_unit_size(&unit->place) - HW_RAW_HEADER;
    }
    unit->starts[0] = hw_bits_align(bits, 2);
    for (int part = 0; part < HW_PARTS; part++)
        unit->starts[part + 1] = unit->starts[part] + unit->sizes[part];
}

/* Whether every index is a whole number that the type holds exactly, and the tails have their directory. */
HW_INLINE bool hw_fixed_unit_fits(const hw_unit *unit)
{
    const hw_map *map = &unit->map;
    uint64_t limit = (uint64_t)1 << HW_MIN(map->type.mantissa + 1, HW_MAIN_BITS - 1),
             first = map->least + limit;
    return first < 2 * limit && map->span < 2 * limit - first &&
           unit->sizes[HW_PART_TAILS] >= 2 * HW_DIVIDE_UP(unit->place.count, HW_TAIL_RUN);
}

/* The lowest version of the format that has a stored unit's map. */
HW_HOT uint32_t hw_unit_version(const uint8_t *in)
{
    return (in[0] & 15) > HW_MAP_RELATIVE ? 2 : 1;
}

/* False if the unit is damaged. */
HW_INLINE bool hw_read_unit_header(hw_unit *unit, const hw_place *place, const uint8_t *in, uint32_t size)
{
    memset(unit, 0, sizeof *unit);
    unit->place = *place;
    unit->map.type = hw_type_of(place->kind, place->width);
    unit->map.step = 1;
    hw_bits bits = hw_bits_reader(in, size);
    hw_unit_header(&bits, unit);
    const hw_map *map = &unit->map;
    bool fits = (map->top >> map->low_bits >> 32) == 0 &&
                (map->kind != HW_MAP_RANKS || map->span < place->count) &&
                (map->kind != HW_MAP_FIXED || hw_fixed_unit_fits(unit));
    return !bits.failed && fits && unit->starts[HW_PARTS] == size;
}

#endif
