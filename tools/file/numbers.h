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

/* The bits of number `index` of an array, whatever its byte order. */
uint64_t hw_load_word(const h5warp_field *field, const void *array, size_t index);
void hw_store_word(const h5warp_field *field, void *array, size_t index, uint64_t word);

/* How far apart two integers are, given their bits. Doubles would lose the low bits of 64. */
uint64_t hw_integer_distance(const h5warp_field *field, uint64_t a, uint64_t b);

/* As hw_error_is_within(), for the bits of two integers. */
bool hw_integer_is_within(const h5warp_field *field, h5warp_mode mode, double bound, uint64_t original,
                          uint64_t changed);

/* Tests |changed - original| against the bound, in exact arithmetic. Both values must be finite. */
bool hw_error_is_within(h5warp_mode mode, double bound, double original, double changed);

#endif
