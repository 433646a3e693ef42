/* What packing and unpacking the tails of fixed-point values have in common: their widths. */
#include "cpu/v1/loops.h"

typedef struct tail_run {
    _Alignas(64) uint32_t widths[HW_TAIL_RUN], packed[2 * HW_TAIL_RUN + WIDTH + 3];
} tail_run;

/* The width of each word's tail, as if no value were hidden. */
static void measure_tails(const hw_map *shared, const void *words, size_t count, tail_run *restrict run)
{
    const hw_map map = *shared;
    const uint32_t *narrow = words, magnitudes = (uint32_t)hw_sign_bit(map.type) - 1;
    const uint64_t *wide = words;
    uint32_t *widths = run->widths;
    if (map.type.bits == 64)
        for (size_t i = 0; i < count; i++)
            widths[i] = (uint32_t)hw_map_tail_width(&map, wide[i]);
    else
        for (size_t i = 0; i < count; i++)
            widths[i] = (uint32_t)hw_tail_width(map.type, map.exponent, map.zeros,
                                                (narrow[i] & magnitudes) >> map.type.mantissa);
}

/* The run's size in bytes, padded to whole 16-bit words. */
static uint32_t packed_size(const tail_run *run, size_t count)
{
    uint32_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits += run->widths[i];
    return 2 * HW_DIVIDE_UP(bits, 16);
}

/* A tail of more bits than this may not fit a 64-bit load from the byte in which it starts. */
enum { SHORT_TAIL = 56 };
