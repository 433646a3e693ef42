/* Chooses how a lossy unit's keys are coded, and judges whether a lossless attempt might be smaller.
 *
 * Fresh data are best coded inexactly: each key may move by up to half a bin, to suit its prediction. Data
 * that have been through the codec before lie on lattice points, which must not move, so they are coded
 * exactly. */
#ifndef H5WARP_ENCODER_V1_CHOOSE_LATTICE_H
#define H5WARP_ENCODER_V1_CHOOSE_LATTICE_H

#include "encoder/v1/bias.h"

/* A value over 8, so that sums of a few cannot overflow. It sets `*hidden` if the value is hidden. */
HW_HOT double hw_eighth_of(const hw_map *map, const void *words, uint32_t at, bool *hidden)
{
    uint64_t word = hw_word(words, map->type, at);
    *hidden |= map->hides && hw_map_hidden(map, word);
    return hw_to_double(map->type, word) / 8;
}

/* The least error of a few simple predictions of a value: first and second differences along the axes. It
 * is -1 if the value or a neighbour is hidden. */
HW_INLINE double hw_simple_prediction_error(const hw_map *map, const hw_place *place, const void *words,
                                            uint32_t at)
{
    uint32_t back[H5WARP_AXES], axes = 0, rest = at, stride = 1;
    for (int axis = H5WARP_AXES - 1; axis >= 0; axis--) {
        if (rest % place->shape[axis] >= 2)
            back[axes++] = stride;
        rest /= place->shape[axis];
        stride *= place->shape[axis];
    }
    bool hidden = !axes;
    double own = hw_eighth_of(map, words, at, &hidden), before[H5WARP_AXES], error = INFINITY;
    for (uint32_t a = 0; a < axes; a++) {
        before[a] = hw_eighth_of(map, words, at - back[a], &hidden);
        double step = own - before[a];
        error = HW_MIN(error, fabs(step));
        for (uint32_t b = 0; b <= a; b++) {
            double bend =
                fabs(step - (before[b] - hw_eighth_of(map, words, at - back[a] - back[b], &hidden)));
            error = HW_MIN(error, bend);
        }
    }
    return hidden ? -1 : 8 * error;
}

/* By a thread block: counts the probes that are lattice points already, those that are still blank at the
 * end of the slowest axis, and the bits that the bound can be expected to save. */
HW_INLINE void hw_sample_lattice(const hw_map_choice *choice, const hw_place *place, const void *words,
                                 uint32_t probes, hw_map_tally *tally)
{
    const hw_map *map = &choice->lossy, *lossless = &choice->lossless;
    hw_type type = map->type;
    uint32_t slices = place->shape[place->slice_axis], last = HW_DIVIDE_UP(slices, HW_BLANK_END_PARTS),
             slice_stride = 1;
    for (int axis = place->slice_axis + 1; axis < H5WARP_AXES; axis++)
        slice_stride *= place->shape[axis];
    /* The least distance between values that the lossless map allows, by its scale or its dictionary. */
    double quantum = lossless->kind == HW_MAP_SCALED ? lossless->step / lossless->scale : 0;
    if (choice->rank_limit) {
        double values = tally->distinct * HW_MAX(1.0, tally->distinct / (2.0 * tally->doubled));
        quantum = HW_MAX(quantum, 2 * hw_order_distance(type, lossless->lowest, lossless->highest) / values);
    }
    HW_EACH(i, probes) {
        uint32_t at = hw_sample(i, probes, place->count), slice = at / slice_stride % slices;
        /* The same place in one of the last slices. */
        uint32_t at_end = at + (slices - 1 - slice % last - slice) * slice_stride;
        uint64_t word = hw_word(words, type, at_end);
        hw_atomic_add(&tally->blank, word == place->fill || !word);

        word = hw_word(words, type, at);
        bool hidden = hw_map_hidden(map, word);
        hw_atomic_add(&tally->hidden, hidden);
        if (hidden || !hw_magnitude(type, word))
            continue;
        int64_t index = (int64_t)hw_map_index(map, word);
        hw_atomic_add(&tally->usable, 1);
        if ((uint64_t)index - map->least - HW_BIN >= map->span - HW_MIN(map->span, (uint64_t)2 * HW_BIN))
            hw_atomic_add(&tally->at_ends, 1); /* where clamping leaves values between the bins */
        else if (hw_magnitude(type, hw_map_value(map, (uint64_t)index) ^ word) == 0)
            hw_atomic_add(index % HW_BIN ? &tally->on_points : &tally->on_bins, 1);

        /* Loss saves the bits between the data's precision and the bin, or the prediction error if that is
         * less. */
        double bin = 2 * map->bound * (map->kind == HW_MAP_RELATIVE ? fabs(hw_to_double(type, word)) : 1);
        double error = hw_simple_prediction_error(map, place, words, at);
        double precision = hw_ulp(type, hw_magnitude(type, word)) * hw_power_of_two(lossless->zeros);
        double saved = (error < 0 ? bin : HW_MIN(bin, error)) / HW_MAX(precision, quantum);
        hw_atomic_add(&tally->saving, hw_log_cost((float)HW_MIN(saved, HW_MAX_SAVED_FACTOR)));
        hw_atomic_add(&tally->narrow_bins, bin < HW_NARROW_BIN * HW_MAX(precision, quantum));
        if (error >= 0) {
            hw_atomic_add(&tally->errors, 1);
            hw_atomic_add(&tally->error_bits,
                          hw_log_cost((float)HW_MIN(error / HW_MAX(precision, quantum), 0x1p64)));
        }
    }
    HW_SYNC();
}

/* By a thread block, once the lossless map is chosen and the lossy one prepared. */
HW_INLINE void hw_choose_lattice(hw_map_choice *choice, const hw_place *place, const void *words,
                                 uint32_t probes, hw_map_tally *tally)
{
    hw_map *map = &choice->lossy;
    hw_sample_lattice(choice, place, words, probes, tally);
    if (!HW_FIRST_THREAD)
        return;
    /* A chunk that is being filled slice by slice goes on whole bins from the start, since the values that
     * are there must come back exactly at every later write. */
    int32_t inner = tally->usable - tally->at_ends;
    bool rewritten = 100 * tally->on_points > HW_REWRITTEN_PERCENT * inner;
    bool on_bins = tally->blank == (int32_t)probes ||
                   100 * (tally->on_bins - tally->on_points) > HW_ON_BINS_PERCENT * inner;
    bool wide = map->span >= (1U << 29); /* too wide for hw_quantise to take steps over 1 */
    map->step = !rewritten && (on_bins || wide) ? HW_BIN : 1;
    hw_map_complete(map);
    choice->exact = rewritten || map->step == HW_BIN;
    choice->error_allowance = hw_error_allowance((probes - (uint32_t)tally->hidden) * place->count / probes);
    choice->try_lossy = (map->top >> map->low_bits) < (1U << 31);
    uint32_t few = HW_CLAMP(place->count / 2, HW_FEWEST_VALUES, HW_FEW_VALUES);
    choice->try_lossless = (uint64_t)tally->usable * place->count < (uint64_t)probes * few ||
                           tally->usable < HW_FEW_PROBES ||
                           tally->saving < HW_MIN_SAVED_BITS * HW_BIT * tally->usable ||
                           HW_PROBES_PER_NARROW_BIN * tally->narrow_bins > tally->usable;
    /* An uneven lattice can suit the data worse than the lossless map does: logarithms are poor for a wave
     * through zero. So estimate the least that the lossless size could be. */
    uint64_t simple_bits = (uint64_t)(tally->error_bits / HW_MAX(tally->errors, 1)) * place->count / HW_BIT;
    choice->break_even =
        map->even ? UINT32_MAX
                  : (uint32_t)(simple_bits * (uint64_t)tally->usable / probes / 8 / HW_BEST_FITTED_GAIN);
}

#endif
