/* The check of a value under the binned map: see check.h. A key always takes a value toward its centre, so
 * the bound holds. This tests the other promises. */
#ifndef H5WARP_ENCODER_V1_CHECK_BINS_H
#define H5WARP_ENCODER_V1_CHECK_BINS_H

#include "encoder/v1/keys.h"

/* Whether a visible value may become another that lies toward its centre. It has no branch. */
HW_HOT bool hw_may_move_to(const hw_map *map, uint64_t word, uint64_t moved)
{
    uint64_t flip = hw_order(map->type, 0), from = word ^ flip, to = moved ^ flip;
    bool crosses = ((from < map->limit_orders[0]) != (to < map->limit_orders[0])) |
                   ((from < map->limit_orders[1]) != (to < map->limit_orders[1]));
    bool kept = (word == map->kept_words[0]) | (word == map->kept_words[1]) | (map->tolerance == 0);
    return (moved == word) | !(crosses | kept | ((moved == map->fill) & (moved != 0)));
}

/* For a visible value that may not become `decoded`: the symbol of an entry of the palette on the way there,
 * or 0 if there is none. */
HW_INLINE uint32_t hw_stop_symbol(const hw_map *map, uint64_t word, uint64_t decoded)
{
    uint64_t from = hw_order(map->type, word), to = hw_order(map->type, decoded);
    for (uint32_t i = map->hidden_count; i < map->palette_size; i++) {
        uint64_t stop = hw_order(map->type, map->palette[i]);
        if (stop >= HW_MIN(from, to) && stop <= HW_MAX(from, to) &&
            hw_may_move_to(map, word, map->palette[i]))
            return i + 1;
    }
    return 0;
}

#endif
