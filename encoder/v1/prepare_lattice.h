/* Sets up a unit's lossy map: its lattice and range, and the values that need more care than the bound
 * gives. */
#ifndef H5WARP_ENCODER_V1_PREPARE_LATTICE_H
#define H5WARP_ENCODER_V1_PREPARE_LATTICE_H

#include "encoder/v1/map_candidates.h"

/* Gives a visible value an entry in the palette, by which it comes back exactly. A lattice point needs none.
 */
HW_INLINE void hw_keep_exact(hw_map *map, uint64_t word)
{
    if (map->palette_size == HW_MAX_PALETTE || hw_map_hidden(map, word))
        return;
    uint64_t nearest = hw_map_value(map, hw_map_index(map, word));
    hw_add_to_palette(map, hw_magnitude(map->type, nearest ^ word) != 0, word);
}

/* HDF5 pads an edge chunk with zeros, which cannot be told from data. So where a zero is the least or
 * greatest value, the next one may be the data's real extreme, and is kept too. The palette has space:
 * hw_map_begin allowed one entry for the zero and another for the extreme. */
HW_INLINE void hw_keep_extreme_beside_zero(hw_map *map, const hw_survey *survey)
{
    hw_type type = map->type;
    if (survey->least_magnitude == HW_NONE)
        return; /* there are only zeros */
    double nearest_zero = hw_to_double(type, survey->least_magnitude);
    if (!hw_magnitude(type, hw_unorder(type, survey->least[0]))) {
        hw_keep_exact(map, survey->least_magnitude);
        map->screen_low = HW_MAX(map->screen_low, nearest_zero);
    } else if (!hw_magnitude(type, hw_unorder(type, ~survey->greatest[0]))) {
        hw_keep_exact(map, survey->least_magnitude | hw_sign_bit(type));
        map->screen_high = HW_MIN(map->screen_high, -nearest_zero);
    }
}

/* A distance from a limit beyond which the bound itself keeps a value from crossing it. */
HW_INLINE double hw_limit_margin(const hw_map *map, double limit)
{
    if (isinf(limit))
        return 0;
    if (map->kind == HW_MAP_ABSOLUTE)
        return map->bound;
    /* The relative bound is of the value, not the limit. Under 1/4, twice the limit's bound covers that. */
    return map->bound < 0.25 ? 2 * map->bound * fabs(limit) + hw_ulp(map->type, 0) : INFINITY;
}

/* Data that were clipped hold the limit itself many times, and an entry in the palette is the cheapest way to
 * keep those. A limit nearer zero than any value is not among them, and may have no index. */
HW_INLINE void hw_keep_limit(hw_map *map, uint64_t word, const hw_survey *survey)
{
    if (hw_magnitude(map->type, word) >= survey->least_magnitude)
        hw_keep_exact(map, word);
}

/* Sends the values near or beyond a limit to hw_map_check. */
HW_INLINE void hw_prepare_limits(hw_map *map, const hw_plan *plan, const hw_survey *survey)
{
    map->valid_min = plan->valid_min;
    map->valid_max = plan->valid_max;
    hw_keep_limit(map, hw_from_double(map->type, plan->valid_min), survey);
    hw_keep_limit(map, hw_from_double(map->type, plan->valid_max), survey);
    double low = plan->valid_min + hw_limit_margin(map, plan->valid_min);
    double high = plan->valid_max - hw_limit_margin(map, plan->valid_max);
    map->screen_low = HW_MAX(map->screen_low, low);
    map->screen_high = HW_MIN(map->screen_high, high);
}

HW_INLINE void hw_prepare_lattice(hw_map *map, const hw_place *place, const hw_plan *plan,
                                  const hw_survey *survey)
{
    bool relative = plan->params.mode == H5WARP_RELATIVE;
    uint64_t least_normal = (uint64_t)1 << hw_type_of(place->kind, place->width).mantissa;
    hw_map_begin(map, relative ? HW_MAP_RELATIVE : HW_MAP_ABSOLUTE, place, survey,
                 relative ? least_normal : 0);
    map->bound = plan->params.bound;
    map->tolerance = plan->adds_no_loss ? 0 : map->bound;
    hw_map_set_range(map, survey);
    map->screen_low = hw_to_double(map->type, hw_unorder(map->type, map->lowest));
    map->screen_high = hw_to_double(map->type, hw_unorder(map->type, map->highest));
    map->valid_min = -INFINITY;
    map->valid_max = INFINITY;
    if (!(survey->saw & HW_SAW_ORDINARY))
        return;
    hw_keep_extreme_beside_zero(map, survey);
    /* A hidden extreme may be padding too, such as netCDF's default fill where another value is declared. */
    if (map->lowest != survey->least[0])
        hw_keep_exact(map, hw_unorder(map->type, map->lowest));
    if (map->highest != ~survey->greatest[0])
        hw_keep_exact(map, hw_unorder(map->type, map->highest));
    if (plan->has_limits)
        hw_prepare_limits(map, plan, survey);
}

#endif
