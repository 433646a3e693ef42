/* Decides whether a unit's mask, or else its signs, come in patches broad enough for a bitmap, and how to
 * tile that. */
#ifndef H5WARP_ENCODER_V1_CHOOSE_BITMAP_H
#define H5WARP_ENCODER_V1_CHOOSE_BITMAP_H

#include "encoder/v1/map_candidates.h"
#include "format/v1/bitmap.h"

/* The bytes that the encoder sets aside for each tile. */
HW_HOT uint32_t hw_bitmap_tile_capacity(const hw_bitmap *bitmap)
{
    return bitmap->height * bitmap->depth * HW_BITMAP_ROW_CAPACITY;
}

/* And for all of them. In a small unit, many tiles may be cut short. */
HW_HOT uint32_t hw_bitmap_capacity(uint32_t count)
{
    return count + HW_MIN(count, 1U << 17);
}

/* Whether tiles of this scale are large enough to be worth coding, and fit the encoder's buffers. */
HW_INLINE bool hw_bitmap_fits(const hw_place *place, uint32_t scale)
{
    hw_bitmap bitmap = hw_bitmap_of(place->shape, false, scale);
    return bitmap.height * bitmap.depth >= HW_MIN_BITMAP_ROWS && bitmap.tiles <= HW_MAX_BITMAP_TILES &&
           bitmap.tiles * hw_bitmap_tile_capacity(&bitmap) <= hw_bitmap_capacity(place->count);
}

/* By a thread block: counts the samples that are marked, and along each axis those whose mark differs from
 * their neighbour's. */
HW_INLINE void hw_sample_bitmap(const hw_map *map, uint32_t bitmap_bit, const hw_place *place,
                                const void *words, uint32_t samples, hw_bitmap_tally *tally)
{
    HW_EACH(i, samples) {
        uint32_t index = hw_sample(i, samples, place->count), at[H5WARP_AXES];
        hw_coordinates(place->shape, index, at);
        bool marked = hw_bitmap_marks(map, bitmap_bit, hw_word(words, map->type, index));
        hw_atomic_add(&tally->marked, marked);
        HW_UNROLL
        for (int axis = 0; axis < H5WARP_AXES; axis++) {
            uint32_t stride = place->shape[axis] > 1 ? hw_axis_stride(place->shape, axis) : 0;
            uint64_t other = hw_word(words, map->type, at[axis] ? index - stride : index + stride);
            hw_atomic_add(&tally->changes[axis], marked != hw_bitmap_marks(map, bitmap_bit, other));
        }
    }
    HW_SYNC();
}

/* Takes the largest tiles that do not hold too many edges. Larger tiles compress better, but one thread
 * codes each. Where slices repeat, only the edges that move are coded. */
HW_INLINE uint32_t hw_choose_tile_scale(const hw_place *place, uint32_t samples, const hw_bitmap_tally *tally,
                                        bool transposed)
{
    int32_t edges = tally->changes[3];
    const uint32_t slices = place->shape[0] * place->shape[1];
    const uint32_t most = slices > 1 ? HW_EDGES_PER_DEEP_TILE : HW_EDGES_PER_TILE;
    if (slices >= HW_BITMAP_HEIGHT)
        edges = HW_MIN(edges, 2 * tally->changes[transposed || place->shape[1] == 1 ? 0 : 1] +
                                  edges / HW_BITMAP_HEIGHT);
    uint32_t scale = HW_TILE_SCALES - 1;
    while (scale && (((uint32_t)edges * HW_BITMAP_WIDTH * HW_MIN_TILE_ROWS << scale) > most * samples ||
                     !hw_bitmap_fits(place, scale)))
        scale--;
    return scale;
}

/* By a thread block: tries the mask first, and then the signs. Scattered marks are left to the plane of
 * symbols, which codes them faster. */
HW_INLINE void hw_choose_bitmap(hw_map *map, const hw_place *place, const void *words, uint32_t samples,
                                hw_bitmap_tally tallies[2])
{
    bool signs = map->signs == HW_SIGNS_IN_SYMBOLS;
    if (!signs && !map->hidden_count)
        return;
    for (uint32_t bitmap_bit = signs && map->hidden_count ? 2 : 1; bitmap_bit; bitmap_bit--) {
        hw_bitmap_tally *tally = &tallies[bitmap_bit - 1];
        hw_sample_bitmap(map, bitmap_bit, place, words, samples, tally);
        int32_t fewer = HW_MIN(tally->marked, (int32_t)samples - tally->marked), changes = tally->changes[3];
        int32_t most = (int32_t)samples / (signs && bitmap_bit == 1 ? HW_MIN_SIGN_PATCH : HW_MIN_MASK_PATCH);
        if (tally->marked < HW_MIN_MARKED_SAMPLES || changes > HW_MIN(fewer, most))
            continue;
        if (HW_FIRST_THREAD) {
            map->transposed = place->shape[0] > 1 && tally->changes[0] < tally->changes[1];
            map->tile_scale = (uint8_t)hw_choose_tile_scale(place, samples, tally, map->transposed);
            map->bitmap_bit = (uint8_t)(hw_bitmap_fits(place, map->tile_scale) ? bitmap_bit : 0);
        }
        HW_SYNC();
        return;
    }
}

#endif
