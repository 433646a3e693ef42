/* What the loops between words and keys have in common. Their common cases are loops without a branch, for
 * the compiler to vectorise. The rest go one value at a time, through the functions that define the
 * format. */
#include "cpu/v1/loops.h"
#include "cpu/v1/loops/bin_runs.h"
#include "cpu/v1/loops/float_runs.h"

HW_HOT hw_unit_range piece_of(const hw_map *map, const hw_unit_range *range, uint32_t first)
{
    return (hw_unit_range){hw_words_at(range->words, map->type, first), range->main + first,
                           range->low ? range->low + first : NULL,
                           range->symbols ? range->symbols + first : NULL,
                           HW_MIN(range->count - first, (uint32_t)HW_PIECE)};
}

/* A copy of a map of doubles in which the compiler knows the type and the kind. */
HW_HOT hw_map known_map(const hw_map *map, hw_map_kind kind)
{
    hw_map known = *map;
    known.type = hw_type_of(H5WARP_FLOAT, 8);
    known.kind = (uint8_t)kind;
    known.step = 1;
    return known;
}

HW_HOT bool holds_doubles(const hw_map *map, hw_map_kind kind)
{
    return SHORTCUTS && map->type.mantissa == 52 && map->kind == kind;
}
