/* What a tile's keys stand for. The functions for single values are in map_template.h. */
#ifndef H5WARP_FORMAT_FAST_MAP_H
#define H5WARP_FORMAT_FAST_MAP_H

#include "format/fast/tile.h"

/* How a tile's values are worked out. The second and the third give what the last would, without a branch, so
 * that loops over them vectorise. They need float32 or float64. */
typedef enum hw_fast_path {
    HW_FAST_EXACT,
    HW_FAST_EVEN,        /* every key is in the even part of the absolute lattice */
    HW_FAST_LOGARITHMIC, /* the relative lattice, with several points to a bin */
    HW_FAST_ANY_LATTICE
} hw_fast_path;

typedef struct hw_fast_map {
    hw_fast_header header;
    hw_type type;
    bool relative;
    hw_fast_path path;
    const hw_lattice *lattice;
    double step, spacing, density, points, per_point; /* copies, in the form that the loops use */
} hw_fast_map;

/* Adding this to a double under 2^51 rounds it, and leaves the integer in the low bits of the sum. */
#define HW_ROUNDER 0x1.8p52

/* With no more points to a binade, an index fits 31 bits, and a product finds its binade. */
#define HW_FAST_MOST_POINTS ((uint64_t)1 << 20)

/* Completes a map whose header is set. The even path reads no binade of the lattice. */
HW_INLINE void hw_fast_complete_map(hw_fast_map *map, const hw_place *place, uint32_t mode,
                                    const hw_lattice *lattice)
{
    const hw_fast_header *header = &map->header;
    map->type = hw_type_of(place->kind, place->width);
    map->relative = mode == H5WARP_RELATIVE;
    map->lattice = lattice;
    map->step = header->step;
    map->path = header->step ? HW_FAST_ANY_LATTICE : HW_FAST_EXACT;
    if (!header->step || map->type.bits < 32)
        return;
    uint64_t furthest = (uint64_t)(HW_MAX(-header->low, header->high) + header->origin) * header->step;
    if (!map->relative && lattice->even && furthest <= lattice->even) {
        map->path = HW_FAST_EVEN;
        map->spacing = lattice->spacing;
        map->density = lattice->density;
    } else if (map->relative && lattice->points && lattice->points <= HW_FAST_MOST_POINTS &&
               furthest + HW_BIN < (hw_infinity(map->type) >> map->type.mantissa) * lattice->points) {
        map->path = HW_FAST_LOGARITHMIC;
        map->points = (double)(uint32_t)lattice->points;
        map->per_point = 1 / map->points;
    }
}

HW_INLINE uint64_t hw_fast_magnitude_at(const hw_fast_map *map, uint64_t index)
{
    return map->relative ? hw_relative_value(map->lattice, map->type, index)
                         : hw_absolute_value(map->lattice, map->type, index);
}

/* The word for a key from `low` to `high`, on any lattice. */
HW_INLINE uint64_t hw_fast_any_point(const hw_fast_map *map, int64_t key)
{
    if (!key)
        return 0;
    uint64_t index = (uint64_t)((key < 0 ? -key : key) + map->header.origin) * map->header.step;
    return hw_fast_magnitude_at(map, index) | (key < 0 ? hw_sign_bit(map->type) : 0);
}

/* In an exact tile, the bits that are flipped in a negative key, so that floats keep their order. */
HW_HOT uint64_t hw_fast_flipped_bits(const hw_fast_map *map)
{
    return map->type.mantissa ? (hw_sign_bit(map->type) - 1) >> map->header.zeros : 0;
}

#define HW_TEMPLATE "format/fast/map_template.h"
#include "format/fast/each_key_size.h"

#endif
