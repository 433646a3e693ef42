/* The binned map for runs of integers of up to 32 bits under an absolute bound, in loops that vectorise. */
#include "cpu/v1/loops.h"

static bool has_bin_runs(const hw_map *map)
{
    return map->kind == HW_MAP_BINNED && !map->bins.relative && map->type.bits <= 32;
}

/* As hw_map_decode, for symbols of 0. */
static void bin_values(const hw_map *map, const int32_t *restrict keys, size_t count,
                       uint32_t *restrict words)
{
    const uint32_t width = (uint32_t)(2 * map->bins.size + 1), base = (uint32_t)map->base,
                   top = (uint32_t)map->top;
    const uint32_t first = (uint32_t)map->end_words[0], last = (uint32_t)map->end_words[1];
    const uint32_t mask = (uint32_t)hw_low_mask(map->type.bits);
    for (size_t i = 0; i < count; i++) {
        uint32_t key = HW_MIN((uint32_t)keys[i], top), centre = (key + base) * width & mask;
        centre = key == top ? last : centre;
        words[i] = key == 0 ? first : centre;
    }
}

/* As hw_map_key. A bin's width is odd, so no quotient is near enough to a half for its rounding to matter. */
static inline void bin_keys(const hw_map *map, const uint32_t *restrict words, size_t count,
                            int32_t *restrict keys)
{
    const double per_width = 1 / (double)(2 * map->bins.size + 1);
    const uint32_t flip = (uint32_t)hw_order(map->type, 0) ^ 0x80000000U, base = (uint32_t)map->base;
    const double offset = 0x1p31 - (double)hw_order(map->type, 0);
    for (size_t i = 0; i < count; i++)
        keys[i] =
            (int32_t)((uint32_t)(int32_t)hw_round(((int32_t)(words[i] ^ flip) + offset) * per_width) - base);
}
