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

/* By a thread block: hw_choose_map, from samples of these sizes. */
HW_INLINE void hw_choose_map_from(hw_map_choice *choice, const hw_place *place, const hw_plan *plan,
                                  const hw_survey *survey, const void *words, uint32_t samples,
                                  uint32_t probes, hw_map_scratch *scratch)
{
    hw_map *map = &choice->lossless;
    bool constant = hw_survey_constant(survey);
    hw_clear_together(&scratch->tally, sizeof scratch->tally);
    if (HW_FIRST_THREAD) {
        hw_map_begin(map, constant ? HW_MAP_CONSTANT : HW_MAP_ORDERED, place, survey, 0);
        choice->try_lossless = true;
        choice->try_lossy = choice->exact = false;
        choice->rank_limit = choice->break_even = 0;
        choice->lean = choice->remedies = 0;
        choice->error_allowance = INT64_MAX;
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
        hw_choose_float_map(map, place, words, probes, scratch);
    }
    uint32_t rank_limit = hw_consider_ranks(map, words, place->count, samples, scratch);
    if (HW_FIRST_THREAD)
        choice->rank_limit = rank_limit;
    HW_SYNC();
    if (lossy && map->type.mantissa)
        hw_choose_lattice(choice, place, words, probes, &scratch->tally);
    else if (lossy)
        hw_choose_bins(choice, place, plan, survey, words, samples, &scratch->tally);
    HW_SYNC();
    if (lossy && plan->adds_no_loss)
        hw_choose_for_copy(choice, place, words, samples, &scratch->tally);
    hw_choose_bitmap(map, place, words, samples, scratch->tally.bitmaps[0]);
    if (choice->try_lossy)
        hw_choose_bitmap(&choice->lossy, place, words, samples, scratch->tally.bitmaps[1]);
}

/* By a thread block. `choice` says which of the two maps to try; if both, the smaller result is kept.
 *
 * In a small unit on an even lattice, a thin sample is enough to show that the lossless map will not be
 * needed. If it may be, the choice is made again as a lossless mode makes it. */
HW_INLINE void hw_choose_map(hw_map_choice *choice, const hw_place *place, const hw_plan *plan,
                             const hw_survey *survey, const void *words, hw_map_scratch *scratch)
{
    const uint32_t count = place->count;
    bool thin = plan->params.mode == H5WARP_ABSOLUTE && place->kind >= H5WARP_FLOAT && !plan->adds_no_loss &&
                count <= HW_MEDIUM_UNIT;
    for (;; thin = false) {
        uint32_t samples = hw_sample_count(count, HW_VALUES_PER_MAP_SAMPLE,
                                           HW_MIN_MAP_SAMPLES >> (count < HW_SMALL_UNIT), HW_MAP_SAMPLES);
        uint32_t probes = HW_PROBES >> (count <= HW_MEDIUM_UNIT);
        if (thin) {
            samples = hw_thinned(HW_THIN_MAP_SAMPLES, count);
            probes = hw_thinned(HW_PROBES, count);
        }
        hw_choose_map_from(choice, place, plan, survey, words, HW_MIN(samples, count), HW_MIN(probes, count),
                           scratch);
        if (!thin || (choice->try_lossy && choice->lossy.even && !choice->try_lossless))
            return;
    }
}

#endif
