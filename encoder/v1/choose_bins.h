/* Sets up the binned map, by which a bound applies to integers, and judges whether a lossless attempt might
 * be smaller. Values go to the centres of their bins, but never beyond the unit's extremes. */
#ifndef H5WARP_ENCODER_V1_CHOOSE_BINS_H
#define H5WARP_ENCODER_V1_CHOOSE_BINS_H

#include "encoder/v1/map_candidates.h"

/* Where zero is the least or the greatest value, the order of the one next to it. Otherwise that of zero. */
HW_INLINE uint64_t hw_order_beside_zero(hw_type type, const hw_survey *survey)
{
    uint64_t zero = hw_order(type, 0);
    if (survey->least[0] == ~survey->greatest[0])
        return zero;
    return survey->least[0] == zero       ? survey->least[1]
           : ~survey->greatest[0] == zero ? ~survey->greatest[1]
                                          : zero;
}

/* By a thread block. Padding runs to the end of its row, so a zero with another value after it is data. */
HW_INLINE void hw_sample_integers(const hw_place *place, const hw_survey *survey, const void *words,
                                  uint32_t samples, hw_map_tally *tally)
{
    hw_type type = hw_type_of(place->kind, place->width);
    uint64_t beside_zero = hw_unorder(type, hw_order_beside_zero(type, survey));
    HW_EACH(i, samples) {
        uint32_t at = hw_sample(i, samples, place->count), left = place->shape[3] - 1 - at % place->shape[3];
        uint64_t word = hw_word(words, type, at), next = hw_word(words, type, at + (left >= 1));
        uint64_t after = hw_word(words, type, at + HW_MIN(left, 2U));
        uint64_t later = 0;
        for (uint32_t k = 1; !word && k <= HW_MIN(left, HW_PADDING_LOOKAHEAD); k++)
            later |= hw_word(words, type, at + k);
        hw_atomic_add(&tally->real_zeros, later != 0);
        hw_atomic_add(&tally->beside_zero, word == beside_zero);
        hw_atomic_add(&tally->on_ramps, next != word && after - next == next - word);
    }
    HW_SYNC();
}

/* The order of the least integer from `limit` on, or with `above`, beyond it. It is 0 if the type's values
 * are all on one side. */
HW_INLINE uint64_t hw_order_at_limit(hw_type type, double limit, bool above)
{
    double whole = above ? floor(limit) : ceil(limit), end = hw_power_of_two(type.bits - type.is_signed);
    if (whole < (type.is_signed ? -end : 0) || whole >= end)
        return 0;
    uint64_t word = whole < 0 ? (uint64_t)(int64_t)whole : (uint64_t)whole;
    return (hw_order(type, word & hw_low_mask(type.bits)) + above) & hw_low_mask(type.bits);
}

/* Gives a visible value an entry in the palette, unless its bin decodes to it anyway. */
HW_INLINE void hw_add_bin_entry(hw_map *map, uint64_t order)
{
    uint64_t word = hw_unorder(map->type, order);
    if (order >= map->lowest && order <= map->highest && !hw_map_hidden(map, word))
        hw_add_to_palette(
            map, map->palette_size < HW_MAX_PALETTE && hw_map_value(map, hw_map_index(map, word)) != word,
            word);
}

/* Values that may not reach their centre stop at an entry of the palette: beside the fill value, or at a
 * limit. */
HW_INLINE void hw_add_stops(hw_map *map)
{
    hw_type type = map->type;
    uint64_t fill = hw_order(type, map->fill);
    if (map->fill && hw_map_value(map, hw_map_index(map, map->fill)) == map->fill) {
        hw_add_bin_entry(map, fill - 1);
        hw_add_bin_entry(map, fill + 1);
    }
    for (int i = 0; i < 2; i++) {
        uint64_t limit = map->limit_orders[i], index = hw_map_index(map, hw_unorder(type, limit));
        if (limit && index == hw_map_index(map, hw_unorder(type, limit - 1)))
            hw_add_bin_entry(map, limit - (hw_order(type, hw_map_value(map, index)) >= limit));
    }
}

/* Hides the fill value, and the values beyond `lowest` and `highest`. */
HW_INLINE void hw_hide_integers(hw_map *map, const hw_survey *survey)
{
    uint64_t least = survey->least[0], greatest = ~survey->greatest[0];
    hw_add_to_palette(map, survey->saw & HW_SAW_FILL, map->fill);
    hw_add_to_palette(map, least < map->lowest, hw_unorder(map->type, least));
    hw_add_to_palette(map, greatest > map->highest, hw_unorder(map->type, greatest));
    map->hidden_count = map->palette_size;
    map->hides = map->hidden_count;
}

/* Sets the range and the extremes of a map whose bins are set. Returns whether it hides zeros.
 *
 * Zeros may be the padding of an edge chunk, and the value next to them is then the data's extreme. So that
 * is kept too, unless the zeros are known to be data and it is common enough to be in the sample, as a count
 * of 1 is. */
HW_INLINE bool hw_set_bin_range(hw_map *map, const hw_survey *survey, const hw_map_tally *tally)
{
    hw_type type = map->type;
    uint64_t zero = hw_order(type, 0), beside = hw_order_beside_zero(type, survey);
    uint64_t ends[2] = {survey->least[0], ~survey->greatest[0]}, kept[2] = {ends[0], ends[1]};
    hw_set_visible_range(map, survey);
    bool hides_zero = false;
    if (beside != zero) {
        int side = beside < zero;
        uint64_t word = hw_unorder(type, beside);
        bool joins_zero = !hw_bin_of(&map->bins, type, word) && tally->real_zeros;
        kept[side] = joins_zero && tally->beside_zero ? zero : beside;
        uint64_t moved = hw_order(type, hw_toward_centre(&map->bins, type, word, ends[0], ends[1]));
        hides_zero = !joins_zero && (side ? moved > beside : moved < beside);
        if (hides_zero) /* so that its bin is the end one, and stops at it */
            ends[side] = *(side ? &map->highest : &map->lowest) = beside;
    }
    hw_hide_integers(map, survey);
    for (int side = 0; side < 2; side++) {
        uint64_t word = hw_unorder(type, side ? map->highest : map->lowest);
        map->end_words[side] = hw_toward_centre(&map->bins, type, word, ends[0], ends[1]);
        map->kept_words[side] = hw_unorder(type, kept[side]);
    }
    map->least = hw_bin_of(&map->bins, type, hw_unorder(type, map->lowest));
    map->span = hw_bin_of(&map->bins, type, hw_unorder(type, map->highest)) - map->least;
    hw_map_complete(map);
    hw_add_bin_entry(map, kept[0]);
    hw_add_bin_entry(map, kept[1]);
    return hides_zero;
}

/* By a thread block, once the lossless map is chosen. The unit is not constant. */
HW_INLINE void hw_choose_bins(hw_map_choice *choice, const hw_place *place, const hw_plan *plan,
                              const hw_survey *survey, const void *words, uint32_t samples,
                              hw_map_tally *tally)
{
    hw_sample_integers(place, survey, words, samples, tally);
    if (!HW_FIRST_THREAD)
        return;
    hw_map *map = &choice->lossy;
    hw_clear_map(map, HW_MAP_BINNED, place);
    hw_set_bins(&map->bins, map->type, plan->params.mode == H5WARP_RELATIVE, plan->params.bound);
    map->tolerance = plan->adds_no_loss ? 0 : plan->params.bound;
    if (plan->has_limits) {
        map->limit_orders[0] = hw_order_at_limit(map->type, plan->valid_min, false);
        map->limit_orders[1] = hw_order_at_limit(map->type, plan->valid_max, true);
    }
    bool hides_zero = hw_set_bin_range(map, survey, tally);
    hw_add_stops(map);
    choice->exact = true;
    choice->break_even = UINT32_MAX;
    choice->try_lossy = (map->top >> map->low_bits) < (1U << 31);
    /* Rounding makes noise of values that are evenly spaced, be it along a row or among those that occur.
     * Relative bins bend a smooth field at each power of two. */
    choice->try_lossless = place->count < HW_FEW_VALUES || hides_zero || choice->rank_limit ||
                           choice->lossless.zeros || plan->params.mode == H5WARP_RELATIVE ||
                           HW_RAMP_PARTS * tally->on_ramps > (int32_t)samples;
}

#endif
