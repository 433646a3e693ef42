/* Revises the choice of a unit's maps where no value may move. A copy of lossy data lies on the lattice, and
 * is cheapest there. What was computed from such data does not, and takes a lossless map. */
#ifndef H5WARP_ENCODER_V1_CHOOSE_FOR_COPY_H
#define H5WARP_ENCODER_V1_CHOOSE_FOR_COPY_H

#include "encoder/v1/map_candidates.h"

/* Whether a lossy map can return a value exactly only by listing it. */
HW_INLINE bool hw_is_off_lattice(const hw_map *map, uint64_t word)
{
    bool kept = hw_map_hidden(map, word) ||
                !hw_magnitude(map->type, hw_map_value(map, hw_map_index(map, word)) ^ word);
    for (int i = 0; i < map->palette_size; i++)
        kept |= map->palette[i] == word;
    return !kept;
}

/* By a thread block. */
HW_INLINE void hw_choose_for_copy(hw_map_choice *choice, const hw_place *place, const void *words,
                                  uint32_t samples, hw_map_tally *tally)
{
    const hw_map *map = &choice->lossy;
    HW_EACH(i, samples) {
        uint64_t word = hw_word(words, map->type, hw_sample(i, samples, place->count));
        hw_atomic_add(&tally->off_lattice, hw_is_off_lattice(map, word));
    }
    HW_SYNC();
    if (HW_FIRST_THREAD) {
        choice->exact = true;
        choice->try_lossy &= HW_MANY_OFF_LATTICE_PARTS * tally->off_lattice < (int32_t)samples;
        choice->try_lossless |= HW_FEW_OFF_LATTICE_PARTS * tally->off_lattice > (int32_t)samples;
    }
    HW_SYNC();
}

#endif
