/* The decoder of one tile, as plain loops that the compiler vectorises. Define VECTOR_BYTES and the name
 * DECODE_TILE first. */
#include "cpu/fast/bins.h"
#include "cpu/fast/move.h"
#include "cpu/fast/running_sum.h"

#if VECTOR_BYTES == 64
#include "cpu/fast/planes_avx512.h"
#endif

#include <stdlib.h>

static void scatter(const hw_place *place, uint8_t *raw, void *words)
{
    move_tile(place, raw, words, false);
}

/* Returns where the groups start, or NULL unless they end where the tile does. The widths are padded with
 * zeros to a whole strip. */
HW_HOT const uint8_t *read_widths(const hw_fast_map *map, const hw_place *place, const uint8_t *in,
                                  uint32_t size, uint32_t key_bytes, uint8_t *widths)
{
    uint32_t spans = map->header.flat ? 0 : HW_DIVIDE_UP(place->count, HW_FAST_SPAN);
    uint32_t list_end = hw_fast_list_end(&map->header, place, map->relative), used = list_end + spans;
    uint32_t group_bytes = 0;
    for (uint32_t span = 0; span < spans; span++) {
        uint32_t first_byte = in[list_end + span];
        uint32_t groups = span + 1 < spans ? HW_FAST_GROUP : hw_fast_groups_in_span(place->count, span);
        uint64_t planes, own;
        memcpy(&planes, in + used, sizeof planes);
        used += hw_fast_span_planes(first_byte);
        if (!hw_fast_unpack_span(first_byte, planes, groups, key_bytes, &own) || used > size)
            return NULL;
        memcpy(widths + (size_t)span * HW_FAST_GROUP, &own, sizeof own);
        group_bytes += hw_fast_span_size(own);
    }
    memset(widths + (size_t)spans * HW_FAST_GROUP, 0,
           (HW_ROUND_UP(place->count, HW_FAST_STRIP) - spans * HW_FAST_SPAN) / HW_FAST_GROUP);
    return HW_ROUND_UP(used + group_bytes, HW_FAST_ALIGNMENT) == size ? in + used : NULL;
}

HW_HOT void make_words_from(const hw_fast_map map, const bin_table table, bool relative, uint32_t *keys,
                            size_t padded)
{
    for (size_t i = 0; i < padded; i++) {
        int32_t key = (int32_t)(keys[i] + (uint32_t)map.header.base);
        int32_t inside = HW_MIN(HW_MAX(key, (int32_t)map.header.low), (int32_t)map.header.high);
        uint32_t word = magnitude_in_bins(&map, &table, relative, (uint32_t)abs(inside)) |
                        hw_fast_select_32(key < 0, (uint32_t)hw_sign_bit(map.type), 0);
        keys[i] = hw_fast_lossy_word_32(&map.header, key, hw_fast_select_32(key != 0, word, 0));
    }
}

/* False if the tile's lattice is not of that kind. */
static bool make_words_from_bins(hw_fast_map map, uint32_t *keys, size_t padded)
{
    bin_table table;
    if (!make_bin_table(&map, &table))
        return false;
    if (map.relative)
        make_words_from(map, table, true, keys, padded);
    else
        make_words_from(map, table, false, keys, padded);
    return true;
}

#define HW_TEMPLATE "cpu/fast/decode_template.h"
#include "format/fast/each_key_size.h"

bool DECODE_TILE(const hw_fast_chunk *chunk, const hw_place *place, hw_fast_scratch *scratch,
                 const uint8_t *in, uint32_t size)
{
    hw_fast_map map;
    if (!hw_fast_read_header(&map.header, place, chunk->fast.mode, in, size))
        return false;
    hw_fast_complete_map(&map, place, chunk->fast.mode, &chunk->lattice);
    bool intact = place->width == 8 ? decode_tile_64(&map, place, scratch, in, size)
                                    : decode_tile_32(&map, place, scratch, in, size);
    if (intact)
        scatter(place, chunk->raw, scratch->words);
    return intact;
}
