/* Chooses a unit's lossless map and, in a lossy mode, prepares its lossy one, from the survey and a
 * sample. */
#ifndef H5WARP_ENCODER_V1_CHOOSE_MAP_H
#define H5WARP_ENCODER_V1_CHOOSE_MAP_H

#include "encoder/v1/choose_bins.h"
#include "encoder/v1/choose_bitmap.h"
#include "encoder/v1/choose_float_map.h"
#include "encoder/v1/choose_for_copy.h"
#include "encoder/v1/choose_lattice.h"
#include "encoder/v1/prepare_lattice.h"
#include "encoder/v1/ranks.h"

/* By a thread block. `choice` says which of the two maps to try; if both, the smaller result is kept. */
HW_INLINE void hw_choose_map(hw_map_choice *choice, const hw_place *place, const hw_plan *plan,
                             const hw_survey *survey, const void *words, hw_map_scratch *scratch)
{
    hw_map *map = &choice->lossless;
    bool constant = hw_survey_constant(survey);
    hw_clear_together(&scratch->tally, sizeof scratch->tally);
    if (HW_FIRST_THREAD) {
        hw_map_begin(map, constant ? HW_MAP_CONSTANT : HW_MAP_ORDERED, place, survey, 0);
        choice->try_lossless = true;
        choice->try_lossy = choice->exact = false;
        choice->rank_limit = choice->break_even = 0;
        if (constant) {
            map->least = hw_word(words, map->type, 0);
        } else if (!map->type.mantissa) {
            map->zeros = (uint8_t)hw_trailing_zeros(survey->ordinary_bits | (map->fill ? 0 : place->fill) |
                                                    hw_sign_bit(map->type));
            hw_map_set_range(map, survey);
        }
    }
    HW_SYNC();
    if (constant)
        return;
    uint32_t fewest = place->count < HW_SMALL_UNIT ? HW_SMALL_MAP_SAMPLES : HW_MIN_MAP_SAMPLES;
    uint32_t samples = HW_CLAMP(place->count / HW_VALUES_PER_MAP_SAMPLE, HW_MIN(place->count, fewest),
                                (uint32_t)HW_MAP_SAMPLES);
    bool lossy = plan->params.mode != H5WARP_LOSSLESS;
    if (map->type.mantissa) {
        hw_sample_scales(map, words, place->count, samples, &scratch->tally);
        HW_EACH_ACROSS_WARPS(which, HW_CANDIDATES + lossy) {
            if (which < HW_CANDIDATES)
                hw_prepare_candidate(&scratch->candidates[which], (int)which, place, survey, &scratch->tally);
            else
                hw_prepare_lattice(&choice->lossy, place, plan, survey);
        }
        HW_SYNC();
        hw_choose_float_map(map, place, words, scratch);
    }
    uint32_t rank_limit = hw_consider_ranks(map, words, place->count, samples, scratch);
    if (HW_FIRST_THREAD)
        choice->rank_limit = rank_limit;
    HW_SYNC();
    if (lossy && map->type.mantissa)
        hw_choose_lattice(choice, place, words, &scratch->tally);
    else if (lossy)
        hw_choose_bins(choice, place, plan, survey, words, samples, &scratch->tally);
    HW_SYNC();
    if (lossy && plan->adds_no_loss)
        hw_choose_for_copy(choice, place, words, samples, &scratch->tally);
    hw_choose_bitmap(map, place, words, samples, scratch->tally.bitmaps[0]);
    if (choice->try_lossy)
        hw_choose_bitmap(&choice->lossy, place, words, samples, scratch->tally.bitmaps[1]);
}

#endif
