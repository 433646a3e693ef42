/* Stored numbers of any kind, width and byte order, as doubles. */
#include "tools/file/numbers.h"

#include "format/integer_bins.h"

#include <float.h>

static inline double from_bits(uint8_t kind, size_t width, uint64_t bits)
{
    int unused_bits = 64 - 8 * (int)width;
    if (kind == H5WARP_UNSIGNED)
        return (double)bits;
    if (kind == H5WARP_SIGNED)
        return (double)((int64_t)(bits << unused_bits) >> unused_bits);
    hw_type type = hw_type_of(kind, (int)width);
    if (width > 2 || hw_magnitude(type, bits) < hw_infinity(type))
        return hw_to_double(type, bits);
    if (hw_magnitude(type, bits) > hw_infinity(type))
        return NAN;
    return bits & hw_sign_bit(type) ? -INFINITY : INFINITY;
}

/* Inlined with a constant width, so that each copy is one instruction. */
static inline void load(h5warp_field field, size_t width, const uint8_t *bytes, size_t count, double *values)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, bytes + i * width, width);
        values[i] = from_bits(field.kind, width, field.big_endian ? hw_swap_bytes(bits, (int)width) : bits);
    }
}

void hw_load_numbers(const h5warp_field *field, const void *array, size_t first, size_t count, double *values)
{
    const uint8_t *bytes = (const uint8_t *)array + first * field->width;
    if (field->kind == H5WARP_FLOAT && field->width == 4 && !field->big_endian)
        load((h5warp_field){.kind = H5WARP_FLOAT}, 4, bytes, count, values); /* the common case, vectorised */
    else if (field->width == 8)
        load(*field, 8, bytes, count, values);
    else if (field->width == 4)
        load(*field, 4, bytes, count, values);
    else if (field->width == 2)
        load(*field, 2, bytes, count, values);
    else
        load(*field, 1, bytes, count, values);
}

uint64_t hw_load_word(const h5warp_field *field, const void *array, size_t index)
{
    uint64_t word = hw_load((const uint8_t *)array + index * field->width, field->width);
    return field->big_endian ? hw_swap_bytes(word, field->width) : word;
}

void hw_store_word(const h5warp_field *field, void *array, size_t index, uint64_t word)
{
    hw_store((uint8_t *)array + index * field->width,
             field->big_endian ? hw_swap_bytes(word, field->width) : word, field->width);
}

void hw_store_number(const h5warp_field *field, void *array, size_t index, double value)
{
    hw_store_word(field, array, index, hw_from_double(hw_type_of(field->kind, field->width), value));
}

double hw_nearest_number(const h5warp_field *field, double value)
{
    if (isnan(value) || (field->kind != H5WARP_FLOAT && field->kind != H5WARP_BFLOAT))
        return value;
    return from_bits(field->kind, field->width, hw_from_double(hw_type_of(field->kind, field->width), value));
}

uint64_t hw_integer_distance(const h5warp_field *field, uint64_t a, uint64_t b)
{
    hw_type type = hw_type_of(field->kind, field->width);
    uint64_t first = hw_order(type, a), second = hw_order(type, b);
    return HW_MAX(first, second) - HW_MIN(first, second);
}

bool hw_integer_is_within(const h5warp_field *field, h5warp_mode mode, double bound, uint64_t original,
                          uint64_t changed)
{
    __extension__ typedef unsigned __int128 wide;
    /* The bound is a whole number of 53 bits, over 2^shift. */
    int exponent;
    wide limit = (uint64_t)ldexp(frexp(bound, &exponent), DBL_MANT_DIG);
    int shift = DBL_MANT_DIG - exponent;
    if (mode == H5WARP_RELATIVE)
        limit *= hw_absolute_integer(hw_type_of(field->kind, field->width), original);
    uint64_t distance = hw_integer_distance(field, original, changed);
    if (shift >= 0)
        return distance <= limit >> HW_MIN(shift, 127);
    return !distance || (wide)(distance - 1) >> HW_MIN(-shift, 127) < limit;
}

bool hw_error_is_within(h5warp_mode mode, double bound, double original, double changed)
{
    double difference = changed - original;
    double limit = mode == H5WARP_RELATIVE ? bound * fabs(original) : bound;
    /* Both sides were rounded, which cannot swap their order. Only if they came out equal must the rounding
     * errors be recovered: the subtraction's by Knuth's two-sum, and the product's by fma. */
    if (fabs(difference) != limit || difference == 0)
        return fabs(difference) <= limit;
    double from_original = difference - changed;
    double dropped = (changed - (difference - from_original)) - (original + from_original);
    double limit_dropped = mode == H5WARP_RELATIVE ? fma(bound, fabs(original), -limit) : 0;
    return (difference < 0 ? -dropped : dropped) <= limit_dropped;
}
