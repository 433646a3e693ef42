/* Converts stored numbers to and from doubles, and tests an error against a bound. */
#ifndef H5WARP_TOOLS_FILE_NUMBERS_H
#define H5WARP_TOOLS_FILE_NUMBERS_H

#include "h5warp_codec.h"

#include <math.h>
#include <stdbool.h>

/* Numbers are loaded this many at a time, so that they stay in the cache. */
#define HW_NUMBERS_PER_LOAD 1024

/* Enough work to be worth waking a thread for. */
#define HW_NUMBERS_PER_TASK ((size_t)256 * HW_NUMBERS_PER_LOAD)

#define HW_EMPTY_RANGE ((h5warp_range){INFINITY, -INFINITY})

/* Loads numbers `first` to `first + count` of an array of the field's kind, width and byte order. */
void hw_load_numbers(const h5warp_field *field, const void *array, size_t first, size_t count,
                     double *values);

/* Stores a floating-point number as the nearest that the field can hold. */
void hw_store_number(const h5warp_field *field, void *array, size_t index, double value);

/* The value that a floating-point field would hold in place of this one. An integer field changes nothing. */
double hw_nearest_number(const h5warp_field *field, double value);

/* Tests |changed - original| against the bound, in exact arithmetic. Both values must be finite. */
bool hw_error_is_within(h5warp_mode mode, double bound, double original, double changed);

#endif
