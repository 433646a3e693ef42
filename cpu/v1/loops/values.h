/* Stages between words and keys. The common cases are loops without a branch, for the compiler to vectorise.
 * The rest go one value at a time, through the functions that define the format. */
#include "cpu/v1/loops.h"
#include "cpu/v1/loops/float_runs.h"

HW_HOT hw_stretch piece_of(const hw_map *map, const hw_stretch *stretch, uint32_t first)
{
    return (hw_stretch){hw_words_at(stretch->words, map->type, first), stretch->main + first,
                        stretch->low ? stretch->low + first : NULL,
                        stretch->symbols ? stretch->symbols + first : NULL,
                        HW_MIN(stretch->count - first, (uint32_t)HW_PIECE)};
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
