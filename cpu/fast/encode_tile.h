/* The encoder of one tile, as plain loops that the compiler vectorises. Define VECTOR_BYTES and the name
 * ENCODE_TILE first. */
#include "cpu/fast/bins.h"
#include "cpu/fast/move.h"
#include "cpu/fast/spans.h"
#include "encoder/fast/quantizer.h"

#if VECTOR_BYTES == 64
#include "cpu/fast/planes_avx512.h"
#elif VECTOR_BYTES == 32
#include "cpu/fast/planes_avx2.h"
#endif

static void gather(const hw_place *place, uint8_t *raw, void *words)
{
    move_tile(place, raw, words, true);
}

typedef struct bins {
    bin_table table;
    /* A value can be rounded across a limit, or onto the fill value, only within the bin that holds that. */
    uint32_t risky_keys[3];
} bins;

static bool prepare_bins(hw_fast_quantizer *q, bins *own)
{
    hw_fast_map *map = &q->map;
    if (!(q->bound > 0) || !make_bin_table(map, &own->table))
        return false;
    const uint64_t risky[] = {q->avoided, hw_from_double(map->type, q->valid_min),
                              hw_from_double(map->type, q->valid_max)};
    for (int i = 0; i < 3; i++) {
        uint64_t magnitude = HW_MIN(hw_magnitude(map->type, risky[i]), hw_infinity(map->type) - 1);
        own->risky_keys[i] = (uint32_t)hw_fast_signed_key(map, risky[i], hw_fast_index_of(map, magnitude));
    }
    return true;
}

/* Sets `doubtful` for the values that need the general path, and returns whether there are any. */
HW_HOT bool round_most_to_bins(const hw_fast_quantizer q, const bins own, bool relative,
                               const uint32_t *restrict words, uint32_t *restrict keys,
                               uint32_t *restrict doubtful)
{
    const uint32_t sign = (uint32_t)hw_sign_bit(q.map.type), is_half = q.map.type.bits == 16;
    uint32_t any = 0;
    for (size_t i = 0; i < HW_FAST_STRIP; i++) {
        uint32_t word = words[i], magnitude = word & (sign - 1);
        uint32_t number = key_in_bins(&q.map, &own.table, relative, magnitude), doubt = 0;
        number = hw_fast_select_32(word >= sign, 0 - number, number);
        int32_t key;
        if (!relative) {
            bool even = magnitude < own.table.start[0];
            doubt = even & (hw_fast_round_32(&q, HW_FAST_EVEN, true, word, &key) | is_half);
            number = hw_fast_select_32(even, (uint32_t)key, number);
        }
        doubt |=
            (number == own.risky_keys[0]) | (number == own.risky_keys[1]) | (number == own.risky_keys[2]);
        key = (int32_t)number;
        any |= doubtful[i] =
            (doubt & hw_fast_is_rounded_32(&q, false, word)) | hw_fast_reserve_key_32(&q, false, word, &key);
        keys[i] = (uint32_t)key;
    }
    return any;
}

/* Returns whether any value of the strip must be listed. */
static bool round_strip_to_bins(const hw_fast_quantizer *q, const bins *own, const uint32_t *words,
                                uint32_t *keys, uint32_t *listed)
{
    if (!(q->map.relative ? round_most_to_bins(*q, *own, true, words, keys, listed)
                          : round_most_to_bins(*q, *own, false, words, keys, listed)))
        return false;
    uint32_t any = 0;
    for (size_t i = 0; i < HW_FAST_STRIP; i++)
        if (listed[i])
            any |= listed[i] =
                hw_fast_lossy_key_32(q, HW_FAST_ANY_LATTICE, false, words[i], (int32_t *)&keys[i]);
    return any;
}

/* Writes groups end to end. Each has its planes in `parts` parts of so many levels, which lie `gap` bytes
 * apart. */
HW_HOT uint8_t *join_groups(const uint8_t *planes, size_t levels, size_t parts, size_t gap,
                            const uint8_t *widths, size_t groups, uint8_t *out)
{
    for (size_t first = 0; first < groups; first += HW_FAST_GROUP) {
        uint64_t own;
        memcpy(&own, widths + first, sizeof own);
        HW_UNROLL
        for (size_t group = first; group < first + HW_FAST_GROUP; group++, out += (uint8_t)own, own >>= 8)
            for (size_t part = 0; part < parts; part++)
                memcpy(out + 8 * levels * part, planes + gap * part + 8 * levels * group, 8 * levels);
    }
    return out;
}

/* Puts the widths, the list and the header in front of the groups, and returns where the tile starts. */
HW_HOT uint8_t *finish_tile(hw_fast_map *map, const hw_place *place, hw_fast_scratch *scratch,
                            uint8_t *groups, uint8_t *end, uint32_t key_bytes, uint32_t *size)
{
    hw_fast_header *header = &map->header;
    header->flat = end == groups;
    uint8_t widths[HW_FAST_MOST_WIDTH_BYTES + sizeof(uint64_t)];
    uint32_t used = header->flat ? 0 : pack_spans(scratch->widths, place->count, key_bytes, widths);
    uint32_t header_size = hw_fast_header_size(header, place, map->relative);
    uint32_t list_end = hw_fast_list_end(header, place, map->relative);
    uint8_t *start = groups - used - list_end;
    hw_fast_write_header(header, place, map->relative, start);
    memcpy(start + header_size, scratch->list, list_end - header_size);
    memcpy(start + list_end, widths, used);
    memset(end, 0, HW_FAST_ALIGNMENT);
    *size = HW_ROUND_UP((uint32_t)(end - start), HW_FAST_ALIGNMENT);
    return start;
}

#define HW_TEMPLATE "cpu/fast/encode_template.h"
#include "format/fast/each_key_size.h"

const uint8_t *ENCODE_TILE(const hw_fast_chunk *chunk, const hw_place *place, hw_fast_scratch *scratch,
                           uint32_t *size)
{
    return place->width == 8 ? encode_tile_64(chunk, place, scratch, size)
                             : encode_tile_32(chunk, place, scratch, size);
}
