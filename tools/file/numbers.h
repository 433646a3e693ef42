/* Stored numbers as doubles, and the values among them that mark missing data. */
#ifndef H5WARP_TOOLS_FILE_NUMBERS_H
#define H5WARP_TOOLS_FILE_NUMBERS_H

#include "h5warp_codec.h"

#include <math.h>
#include <stdbool.h>

#define HW_MOST_MARKERS 64

/* Numbers are loaded this many at a time, so that they stay in the cache. */
#define HW_NUMBERS_PER_LOAD 1024
#define HW_NUMBERS_PER_TASK ((size_t)256 * HW_NUMBERS_PER_LOAD)

typedef struct hw_markers {
    double values[HW_MOST_MARKERS];
    size_t count;
    bool any_only_in_attributes; /* where the filter cannot see it */
} hw_markers;

/* Empty while least > greatest. */
typedef struct hw_range {
    double least, greatest;
} hw_range;

#define HW_EMPTY_RANGE ((hw_range){INFINITY, -INFINITY})

/* Loads numbers `first` to `first + count` of an array of the field's kind, width and byte order. */
void hw_load_numbers(const h5warp_field *field, const void *array, size_t first, size_t count,
                     double *values);

static inline bool hw_is_marker(const hw_markers *markers, double value)
{
    for (size_t i = 0; i < markers->count; i++)
        if (value == markers->values[i])
            return true;
    return false;
}

/* Widens a range to hold the values that are finite and are not markers. */
void hw_widen(hw_range *range, const hw_markers *markers, const double *values, size_t count);

void hw_join_ranges(hw_range *range, hw_range other);

/* Tests |changed - original| against the bound, in exact arithmetic. Both values must be finite. */
bool hw_error_is_within(h5warp_mode mode, double bound, double original, double changed);

#endif
