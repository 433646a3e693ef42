/* Stored numbers of any kind, width and byte order, as doubles. */
#include "tools/file/numbers.h"

#include "format/number.h"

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

void hw_store_number(const h5warp_field *field, void *array, size_t index, double value)
{
    uint64_t bits = hw_from_double(hw_type_of(field->kind, field->width), value);
    hw_store((uint8_t *)array + index * field->width,
             field->big_endian ? hw_swap_bytes(bits, field->width) : bits, field->width);
}

double hw_nearest_number(const h5warp_field *field, double value)
{
    if (isnan(value) || (field->kind != H5WARP_FLOAT && field->kind != H5WARP_BFLOAT))
        return value;
    return from_bits(field->kind, field->width, hw_from_double(hw_type_of(field->kind, field->width), value));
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
