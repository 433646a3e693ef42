/* Reads the tails of fixed-point values, and adds them to the words. */
#include "cpu/v1/loops/tails.h"

/* A hidden value has no tail. The decoder knows one by its symbol. */
static void drop_hidden_tails(const hw_map *shared, const int32_t *symbols, size_t count,
                              uint32_t *restrict widths)
{
    const hw_map map = *shared;
    for (size_t i = 0; i < count; i++)
        widths[i] &= (uint32_t)hw_symbol_hides(&map, (uint32_t)symbols[i]) - 1;
}

HW_HOT void unpack_each(hw_type type, const tail_run *run, uint32_t count, uint32_t zeros, void *words)
{
    const uint8_t *packed = (const uint8_t *)run->packed;
    for (uint32_t i = 0, at = 0; i < count; i++) {
        uint32_t width = run->widths[i];
        uint64_t tail;
        memcpy(&tail, packed + at / 8, sizeof tail);
        tail >>= at % 8;
        if (__builtin_expect(width > SHORT_TAIL, 0))
            tail |= (uint64_t)packed[at / 8 + 8] << 1 << (63 - at % 8);
        hw_set_word(words, type, i,
                    hw_word(words, type, i) | ((tail & (((uint64_t)1 << width) - 1)) << zeros));
        at += width;
    }
}

static bool unpack_tails(const hw_map *map, const hw_unit_range *range, const uint8_t *in, uint32_t size)
{
    tail_run run;
    uint32_t count = range->count;
    measure_tails(map, range->words, count, &run);
    if (range->symbols)
        drop_hidden_tails(map, range->symbols, count, run.widths);
    if (size != packed_size(&run, count))
        return false;
    memcpy(run.packed, in, size);
    memset((uint8_t *)run.packed + size, 0, 4 * (WIDTH + 3));
    if (map->type.bits == 64)
        unpack_each(hw_type_of(H5WARP_FLOAT, 8), &run, count, map->zeros, range->words);
#if SHORTCUTS
    else if (count % WIDTH == 0)
        unpack_vectors(run.packed, run.widths, count, map->zeros, range->words);
#endif
    else
        unpack_each(hw_type_of(H5WARP_FLOAT, 4), &run, count, map->zeros, range->words);
    return true;
}
