/* Vector code for lattices that cut binades into bins: those of 16-bit floats, and of float32 under a tight
 * bound. It gives just what the general path does, which a GPU can afford and a CPU core cannot. */
#ifndef H5WARP_CPU_FAST_BINS_H
#define H5WARP_CPU_FAST_BINS_H

#include "cpu/fast/fast.h"

enum {
    MOST_BINADES = 10, /* of an absolute lattice, for a type of up to 32 bits */
    MOST_EVEN_KEYS = 4 /* in whole bins of a 16-bit type, from 0 up */
};

typedef struct bin_table {
    /* Absolute: for each binade, with the last repeated. Relative: `width` and `per_binade` alone. */
    uint32_t start[MOST_BINADES], first_key[MOST_BINADES], width[MOST_BINADES], last[MOST_BINADES];
    uint32_t even_words[MOST_EVEN_KEYS];
    uint32_t per_binade;
} bin_table;

/* False if a tile on the general path must stay there. Otherwise it also readies the map for the even path.
 */
static bool make_bin_table(hw_fast_map *map, bin_table *table)
{
    /* The scalar code does without, so that tests compare the two paths. */
    if (VECTOR_BYTES < 16 || map->type.bits == 64 || map->header.step != HW_BIN)
        return false;
    const hw_lattice *lattice = map->lattice;
    const hw_fast_header *header = &map->header;
    memset(table, 0, sizeof *table);
    if (map->relative) {
        table->width[0] = (uint32_t)(2 * lattice->reach + 1);
        table->per_binade = (uint32_t)lattice->bins;
        uint64_t furthest = (uint64_t)(HW_MAX(-header->low, header->high) + header->origin);
        return !lattice->points && furthest < (hw_infinity(map->type) >> map->type.mantissa) * lattice->bins;
    }
    for (uint32_t i = 0; i < MOST_BINADES; i++) {
        const hw_binade *binade = &lattice->binades[HW_MIN(i, lattice->binade_count - 1)];
        table->start[i] = (uint32_t)binade->start;
        table->first_key[i] = (uint32_t)(lattice->even / HW_BIN + 1 + binade->first_bin);
        table->width[i] = 2 * binade->reach + 1;
        table->last[i] = (uint32_t)(binade->reach ? binade[1].start : hw_infinity(map->type)) - 1;
    }
    for (uint32_t key = 0; key < MOST_EVEN_KEYS; key++)
        table->even_words[key] = (uint32_t)hw_absolute_value(lattice, map->type, (uint64_t)HW_BIN * key);
    map->spacing = lattice->spacing;
    map->density = lattice->density;
    return lattice->binade_count <= MOST_BINADES && (lattice->even || map->type.bits == 16);
}

/* Exact for a distance under 2^23, and for a width of 1. */
HW_HOT uint32_t bins_in(uint32_t distance, uint32_t width)
{
    float quotient = (float)(int32_t)(distance & 0x7fffff) / (float)(int32_t)width;
    return hw_fast_select_32(width == 1, distance, (uint32_t)(int32_t)quotient);
}

/* The key of a magnitude that is not in the even part. */
HW_HOT uint32_t key_in_bins(const hw_fast_map *map, const bin_table *table, bool relative, uint32_t magnitude)
{
    if (relative)
        return (magnitude >> map->type.mantissa) * table->per_binade - (uint32_t)map->header.origin +
               bins_in(magnitude & (uint32_t)hw_low_mask(map->type.mantissa), table->width[0]);
    uint32_t start = table->start[0], first_key = table->first_key[0], width = table->width[0];
    HW_UNROLL
    for (int i = 1; i < MOST_BINADES; i++) {
        bool reached = magnitude >= table->start[i];
        start = hw_fast_select_32(reached, table->start[i], start);
        first_key = hw_fast_select_32(reached, table->first_key[i], first_key);
        width = hw_fast_select_32(reached, table->width[i], width);
    }
    return first_key + bins_in(magnitude - start, width);
}

/* The magnitude for a key from 1 up to the furthest of the tile. */
HW_HOT uint32_t magnitude_in_bins(const hw_fast_map *map, const bin_table *table, bool relative, uint32_t key)
{
    if (relative) {
        uint32_t bin = key + (uint32_t)map->header.origin, width = table->width[0];
        uint32_t field = (uint32_t)(int32_t)(((int32_t)bin + 0.5) * (1.0 / table->per_binade));
        uint32_t fraction = (bin - field * table->per_binade) * width + width / 2;
        return (field << map->type.mantissa) + HW_MIN(fraction, (uint32_t)hw_low_mask(map->type.mantissa));
    }
    uint32_t offset = 0, width = 0, last = UINT32_MAX;
    HW_UNROLL
    for (int i = 0; i < MOST_EVEN_KEYS; i++)
        offset = hw_fast_select_32(key == (uint32_t)i, table->even_words[i], offset);
    offset =
        hw_fast_select_32(map->type.bits == 32, hw_fast_point_32(map, HW_FAST_EVEN, (int32_t)key), offset);
    HW_UNROLL
    for (int i = 0; i < MOST_BINADES; i++) {
        bool reached = key >= table->first_key[i];
        uint32_t own = table->start[i] + table->width[i] / 2 - table->first_key[i] * table->width[i];
        offset = hw_fast_select_32(reached, own, offset);
        width = hw_fast_select_32(reached, table->width[i], width);
        last = hw_fast_select_32(reached, table->last[i], last);
    }
    return HW_MIN(offset + key * width, last);
}

#endif
