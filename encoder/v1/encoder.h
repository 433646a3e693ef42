/* Includes all of format 1's shared encoder, and makes the decisions about a whole unit or chunk.
 * A unit is encoded in up to two attempts, a lossy and a lossless one, and the smaller result is kept. */
#ifndef H5WARP_ENCODER_V1_ENCODER_H
#define H5WARP_ENCODER_V1_ENCODER_H

#include "encoder/v1/build_tables.h"
#include "encoder/v1/check.h"
#include "encoder/v1/choose_map.h"
#include "encoder/v1/choose_predictor.h"
#include "encoder/v1/choose_streams.h"
#include "encoder/v1/hole_targets.h"
#include "encoder/v1/rans.h"
#include "encoder/v1/write.h"

/* As hw_begin_plane, for the main plane, with what only the encoder knows. */
HW_INLINE void hw_begin_main_plane(hw_plane *plane, const hw_unit *unit, bool inexact)
{
    hw_begin_plane(plane, unit, HW_MAIN);
    plane->inexact = inexact;
    plane->holes = unit->map.hides;
    plane->flips_signs = unit->map.step == HW_BIN; /* hw_choose_predictor may turn this off again */
}

/* Whether the main plane's keys must pass through hw_exact_key, now that its predictor is chosen. */
HW_HOT bool hw_needs_exact_keys(const hw_plane *plane)
{
    return plane->predictor != HW_INTERPOLATION && (plane->holes || plane->inexact);
}

/* Updates the unit and the plane once that is done. Keys that were inexact now count whole bins. */
HW_INLINE void hw_took_exact_keys(hw_unit *unit, hw_plane *plane)
{
    if (plane->inexact) {
        unit->map.step = HW_BIN;
        hw_map_complete(&unit->map);
        hw_set_plane_range(plane, &unit->map, HW_MAIN);
    }
    plane->holes = plane->inexact = false;
}

/* Chooses where the exceptions go: a few cost less in the list than a plane of symbols does. `listed`
 * counts those that must be listed in any case. Fixed point always takes symbols, since its decoder must
 * know which values are hidden before it can read the tails. */
HW_INLINE void hw_choose_symbols(hw_unit *unit, const hw_trials *trials, uint32_t exceptions, uint32_t listed)
{
    uint64_t estimate = (uint64_t)trials->best * unit->place.count / ((uint64_t)8 * HW_BIT * HW_COST_SCALE);
    uint64_t saved =
        (uint64_t)(exceptions - listed) * (hw_list_entry_size(&unit->place) - HW_BYTES_PER_SYMBOL);
    unit->map.symbol_plane = saved > HW_SYMBOL_PLANE_BYTES + estimate / HW_SYMBOL_PLANE_PARTS ||
                             (unit->map.kind == HW_MAP_FIXED && exceptions);
    unit->listed = unit->map.symbol_plane ? listed : exceptions;
}

/* Whether to make the lossless attempt, after the lossy one, if there was one, left the unit `size` bytes
 * long. */
HW_INLINE bool hw_wants_lossless(const hw_map_choice *choice, const hw_unit *unit, uint32_t size)
{
    return choice->try_lossless || !choice->try_lossy ||
           size >= HW_MIN(choice->break_even, hw_raw_unit_size(&unit->place) / 4 * HW_POOR_LOSSY_QUARTERS) ||
           (size > HW_LONG_LIST_UNIT_BYTES && unit->sizes[HW_PART_LIST] > size / HW_LONG_LIST_PARTS);
}

/* Whether an attempt replaces the best so far, which at first is the raw words. A tie goes to the later,
 * lossless one. */
HW_INLINE bool hw_attempt_wins(const hw_unit *unit, uint32_t size, uint32_t best)
{
    return size <= best && (size < hw_raw_unit_size(&unit->place) || unit->map.kind == HW_MAP_CONSTANT);
}

/* Whether an encoded unit is a constant, and the same one as its column has in the first box. If all units
 * are, the chunk is stored as one element. */
HW_INLINE bool hw_unit_repeats(const hw_plan *plan, const uint8_t *staging, uint32_t unit, uint32_t size)
{
    const uint8_t *own = staging + hw_staging_offset(plan, unit),
                  *first = staging + hw_staging_offset(plan, unit % plan->columns);
    bool same = (own[0] & 15) == HW_MAP_CONSTANT;
    for (uint32_t i = 0; same && i < size; i++)
        same = own[i] == first[i];
    return same;
}

HW_INLINE hw_method hw_choose_method(const hw_plan *plan, bool constant, uint64_t units_size)
{
    if (constant)
        return hw_worth_storing(plan, plan->element_size) ? HW_METHOD_CONSTANT : HW_METHOD_STORED;
    return hw_worth_storing(plan, hw_directory_size(plan) + units_size) ? HW_METHOD_CODED : HW_METHOD_STORED;
}

#endif
