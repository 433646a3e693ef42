/* The tails of fixed-point values. */
#include "cpu/v1/stages.h"

typedef struct tail_run {
    _Alignas(64) uint32_t widths[HW_TAIL_RUN], packed[2 * HW_TAIL_RUN + WIDTH + 3];
    uint32_t bits;
} tail_run;

/* The encoder knows a hidden value by its word, and the decoder by its symbol. */
static void measure_tails(const hw_map *shared, const void *words, const int32_t *symbols, size_t count,
                          tail_run *restrict run)
{
    const hw_map map = *shared;
    const uint32_t *narrow = words, magnitudes = (uint32_t)hw_sign_bit(map.type) - 1;
    const uint64_t *wide = words;
    uint32_t *widths = run->widths, bits = 0;
    if (map.type.bits == 64)
        for (size_t i = 0; i < count; i++)
            widths[i] = (uint32_t)hw_map_tail_width(&map, wide[i]);
    else
        for (size_t i = 0; i < count; i++)
            widths[i] = (uint32_t)hw_tail_width(map.type, map.exponent, map.zeros,
                                                (narrow[i] & magnitudes) >> map.type.mantissa);
    if (symbols)
        for (size_t i = 0; i < count; i++)
            widths[i] &= (uint32_t)hw_symbol_hides(&map, (uint32_t)symbols[i]) - 1;
    else if (map.hides && map.type.bits == 64)
        for (size_t i = 0; i < count; i++)
            widths[i] &= (uint32_t)hw_map_hidden(&map, wide[i]) - 1;
    else if (map.hides)
        for (size_t i = 0; i < count; i++)
            widths[i] &= (uint32_t)hw_map_hidden32(&map, map.type, narrow[i]) - 1;
    for (size_t i = 0; i < count; i++)
        bits += widths[i];
    run->bits = bits;
}

/* A tail of more bits than this may reach a ninth byte. */
enum { SHORT_TAIL = 56 };

HW_HOT void pack_each(hw_type type, const void *words, uint32_t count, uint32_t zeros, tail_run *run)
{
    uint8_t *next = (uint8_t *)run->packed;
    uint64_t pending = 0;
    for (uint32_t i = 0, held = 0; i < count; i++) {
        uint32_t width = run->widths[i], total = held + width;
        uint64_t tail = hw_word(words, type, i) >> zeros & (((uint64_t)1 << width) - 1);
        pending |= tail << held;
        memcpy(next, &pending, sizeof pending);
        next += total / 8;
        pending = __builtin_expect(total < 64, 1) ? pending >> (total & SHORT_TAIL) : tail >> (64 - held);
        held = total % 8;
    }
    memcpy(next, &pending, sizeof pending);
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
        hw_set_word(words, type, i, hw_word(words, type, i) | (tail & (((uint64_t)1 << width) - 1)) << zeros);
        at += width;
    }
}

static uint32_t pack_tails(const hw_map *map, const void *words, uint32_t count, uint8_t *out)
{
    tail_run run;
    measure_tails(map, words, NULL, count, &run);
    uint32_t size = 2 * HW_DIVIDE_UP(run.bits, 16);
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

static bool unpack_tails(const hw_map *map, const hw_stretch *stretch, const uint8_t *in, uint32_t size)
{
    tail_run run;
    uint32_t count = stretch->count;
    measure_tails(map, stretch->words, stretch->symbols, count, &run);
    if (size != 2 * HW_DIVIDE_UP(run.bits, 16))
        return false;
    memcpy(run.packed, in, size);
    memset((uint8_t *)run.packed + size, 0, 4 * (WIDTH + 3));
    if (map->type.bits == 64)
        unpack_each(hw_type_of(H5WARP_FLOAT, 8), &run, count, map->zeros, stretch->words);
#if SHORTCUTS
    else if (count % WIDTH == 0)
        unpack_vectors(run.packed, run.widths, count, map->zeros, stretch->words);
#endif
    else
        unpack_each(hw_type_of(H5WARP_FLOAT, 4), &run, count, map->zeros, stretch->words);
    return true;
}
