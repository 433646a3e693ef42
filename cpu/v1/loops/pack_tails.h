/* Packs the tails of fixed-point values into bit strings. */
#include "cpu/v1/encoder.h"
#include "cpu/v1/loops/tails.h"

/* A hidden value has no tail. The encoder knows one by its word. */
static void drop_hidden_tails(const hw_map *shared, const void *words, size_t count,
                              uint32_t *restrict widths)
{
    const hw_map map = *shared;
    const uint32_t *narrow = words;
    const uint64_t *wide = words;
    if (map.hides && map.type.bits == 64)
        for (size_t i = 0; i < count; i++)
            widths[i] &= (uint32_t)hw_map_hidden(&map, wide[i]) - 1;
    else if (map.hides)
        for (size_t i = 0; i < count; i++)
            widths[i] &= (uint32_t)hw_map_hidden32(&map, map.type, narrow[i]) - 1;
}

HW_HOT void pack_each(hw_type type, const void *words, uint32_t count, uint32_t zeros, tail_run *run)
{
    uint8_t *next = (uint8_t *)run->packed;
    uint64_t pending = 0;
    for (uint32_t i = 0, held = 0; i < count; i++) {
        uint32_t width = run->widths[i], total = held + width;
        uint64_t tail = (hw_word(words, type, i) >> zeros) & (((uint64_t)1 << width) - 1);
        pending |= tail << held;
        memcpy(next, &pending, sizeof pending);
        next += total / 8;
        pending = __builtin_expect(total < 64, 1) ? pending >> (total & SHORT_TAIL) : tail >> (64 - held);
        held = total % 8;
    }
    memcpy(next, &pending, sizeof pending);
}

static uint32_t pack_tails(const hw_map *map, const void *words, uint32_t count, uint8_t *out)
{
    tail_run run;
    measure_tails(map, words, count, &run);
    drop_hidden_tails(map, words, count, run.widths);
    uint32_t size = packed_size(&run, count);
    if (!out || !size)
        return size;
    if (map->type.bits == 64)
        pack_each(hw_type_of(H5WARP_FLOAT, 8), words, count, map->zeros, &run);
#if SHORTCUTS
    else if (count % WIDTH == 0)
        pack_vectors(words, run.widths, count, map->zeros, run.packed, out);
#endif
    else
        pack_each(hw_type_of(H5WARP_FLOAT, 4), words, count, map->zeros, &run);
    memcpy(out, run.packed, size);
    return size;
}
