/* The decoder of one tile, as plain loops that the compiler vectorises. Define VECTOR_BYTES and the name
 * DECODE_TILE first. */
#include "cpu/fast/bins.h"
#include "cpu/fast/move.h"
#include "cpu/fast/running_sum.h"
#include "cpu/fast/spans.h"

#if VECTOR_BYTES == 64
#include "cpu/fast/planes_avx512.h"
#elif VECTOR_BYTES == 32
#include "cpu/fast/planes_avx2.h"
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
    enum { STRIP_GROUPS = HW_FAST_STRIP / HW_FAST_GROUP };
    const size_t groups = (size_t)HW_DIVIDE_UP(place->count, HW_FAST_STRIP) * STRIP_GROUPS;
    uint32_t used = hw_fast_list_end(&map->header, place, map->relative);
    if (map->header.flat) {
        memset(widths, 0, groups);
    } else {
        memset(widths + groups - STRIP_GROUPS, 0, STRIP_GROUPS);
        uint32_t taken = unpack_spans(in + used, size - used, place->count, key_bytes, widths);
        if (!taken)
            return NULL;
        used += taken;
    }
    uint16_t group_bytes = 0; /* enough, unless a width is too great */
    uint8_t widest = 0;
    for (size_t i = 0; i < groups; i++) {
        group_bytes += widths[i];
        widest = HW_MAX(widest, widths[i]);
    }
    return widest <= 8 * key_bytes && HW_ROUND_UP(used + group_bytes, HW_FAST_ALIGNMENT) == size ? in + used
                                                                                                 : NULL;
}

HW_HOT void make_words_from(const hw_fast_map map, const bin_table table, bool relative,
                            const uint32_t *restrict keys, uint32_t *restrict words)
{
    for (size_t i = 0; i < HW_FAST_STRIP; i++) {
        int32_t key = (int32_t)(keys[i] + (uint32_t)map.header.base);
        int32_t inside = HW_MIN(HW_MAX(key, (int32_t)map.header.low), (int32_t)map.header.high);
        uint32_t word = magnitude_in_bins(&map, &table, relative, (uint32_t)abs(inside)) |
                        hw_fast_select_32(key < 0, (uint32_t)hw_sign_bit(map.type), 0);
        words[i] = hw_fast_lossy_word_32(&map.header, key, hw_fast_select_32(key != 0, word, 0));
    }
}

static void make_words_from_bins(const hw_fast_map *map, const bin_table *table, const uint32_t *keys,
                                 uint32_t *words)
{
    if (map->relative)
        make_words_from(*map, *table, true, keys, words);
    else
        make_words_from(*map, *table, false, keys, words);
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
    return place->width == 8 ? decode_tile_64(&map, place, scratch, in, size, chunk->raw)
                             : decode_tile_32(&map, place, scratch, in, size, chunk->raw);
}
