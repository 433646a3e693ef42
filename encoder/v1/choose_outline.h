/* Whether a map's mask, or else its signs, come in patches that an outline suits. */
#ifndef H5WARP_ENCODER_V1_CHOOSE_OUTLINE_H
#define H5WARP_ENCODER_V1_CHOOSE_OUTLINE_H

#include "encoder/v1/map_candidates.h"
#include "format/v1/outline.h"

/* The encoder's bytes for each tile. */
HW_HOT uint32_t hw_outline_room(const hw_outline *outline)
{
    return outline->height * outline->depth * HW_OUTLINE_ROW_ROOM;
}

/* And for all of them. In a small unit, many tiles may be cut short. */
HW_HOT uint32_t hw_outline_capacity(uint32_t count)
{
    return count + HW_MIN(count, 1U << 17);
}

HW_INLINE bool hw_outline_fits(const hw_place *place, uint32_t scale)
{
    hw_outline outline = hw_outline_of(place->shape, false, scale);
    return outline.height * outline.depth >= HW_LEAST_OUTLINE_ROWS && outline.tiles <= HW_MAX_OUTLINE_TILES &&
           outline.tiles * hw_outline_room(&outline) <= hw_outline_capacity(place->count);
}

HW_INLINE void hw_sample_outline(const hw_map *map, uint32_t outlined, const hw_place *place,
                                 const void *words, uint32_t samples, hw_outline_tally *tally)
{
    HW_EACH(i, samples) {
        uint32_t index = hw_sample(i, samples, place->count), at[H5WARP_AXES];
        hw_coordinates(place->shape, index, at);
        bool marked = hw_outline_marks(map, outlined, hw_word(words, map->type, index));
        hw_team_add(&tally->marked, marked);
        HW_UNROLL
        for (int axis = 0; axis < H5WARP_AXES; axis++) {
            uint32_t stride = place->shape[axis] > 1 ? hw_axis_stride(place->shape, axis) : 0;
            uint64_t other = hw_word(words, map->type, at[axis] ? index - stride : index + stride);
            hw_team_add(&tally->changes[axis], marked != hw_outline_marks(map, outlined, other));
        }
    }
    HW_SYNC();
}

/* Large tiles are smaller in all, where they have few edges or their slices repeat. */
HW_INLINE uint32_t hw_choose_tile_scale(const hw_place *place, uint32_t samples,
                                        const hw_outline_tally *tally, bool turned)
{
    int32_t edges = tally->changes[3];
    if (place->shape[0] * place->shape[1] >= HW_OUTLINE_HEIGHT)
        edges = HW_MIN(edges, 2 * tally->changes[turned || place->shape[1] == 1 ? 0 : 1] +
                                  edges / HW_OUTLINE_HEIGHT);
    uint32_t scale = HW_TILE_SCALES - 1;
    while (scale &&
           ((uint32_t)edges * HW_OUTLINE_WIDTH * HW_LEAST_TILE_ROWS << scale > HW_EDGES_PER_TILE * samples ||
            !hw_outline_fits(place, scale)))
        scale--;
    return scale;
}

/* For a team. Scattered marks are left to the symbols, which take them faster. So are all but the
 * broadest patches of signs, which are a small part of their unit however they are coded. */
HW_INLINE void hw_choose_outline(hw_map *map, const hw_place *place, const void *words, uint32_t samples,
                                 hw_outline_tally tallies[2])
{
    bool signs = map->signs == HW_SIGNS_IN_SYMBOLS;
    if (!signs && !map->hidden_count)
        return;
    for (uint32_t outlined = signs && map->hidden_count ? 2 : 1; outlined; outlined--) {
        hw_outline_tally *tally = &tallies[outlined - 1];
        hw_sample_outline(map, outlined, place, words, samples, tally);
        int32_t fewer = HW_MIN(tally->marked, (int32_t)samples - tally->marked), changes = tally->changes[3];
        int32_t most = (int32_t)samples / (signs && outlined == 1 ? HW_MIN_SIGN_PATCH : HW_MIN_MASK_PATCH);
        if (tally->marked < HW_MIN_MARKED_SAMPLES || changes > HW_MIN(fewer, most))
            continue;
        if (HW_LEADER) {
            map->turned = place->shape[0] > 1 && tally->changes[0] < tally->changes[1];
            map->tile_scale = (uint8_t)hw_choose_tile_scale(place, samples, tally, map->turned);
            map->outlined = (uint8_t)(hw_outline_fits(place, map->tile_scale) ? outlined : 0);
        }
        HW_SYNC();
        return;
    }
}

#endif
