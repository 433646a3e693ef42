#include "tools/file/numbers.h"

#include <endian.h>
#include <math.h>
#include <string.h>

static double from_half(uint64_t bits)
{
    int exponent = (int)(bits >> 10 & 31), mantissa = (int)(bits & 1023);
    double magnitude = exponent == 31  ? (mantissa ? NAN : INFINITY)
                       : exponent == 0 ? ldexp(mantissa, -24)
                                       : ldexp(1024 + mantissa, exponent - 25);
    return bits >> 15 ? -magnitude : magnitude;
}

static inline double from_single(uint64_t bits)
{
    uint32_t word = (uint32_t)bits;
    float value;
    memcpy(&value, &word, sizeof value);
    return value;
}

static inline double from_bits(uint8_t kind, size_t width, uint64_t bits)
{
    double value;
    int unused_bits = 64 - 8 * (int)width;
    switch (kind) {
    case H5WARP_FLOAT:
        memcpy(&value, &bits, sizeof value);
        return width == 8 ? value : width == 4 ? from_single(bits) : from_half(bits);
    case H5WARP_BFLOAT:
        return from_single(bits << 16);
    case H5WARP_SIGNED:
        return (double)((int64_t)(bits << unused_bits) >> unused_bits);
    default:
        return (double)bits;
    }
}

/* Inlined with a constant width, so that each copy is one instruction. */
static inline void load(h5warp_field field, size_t width, const uint8_t *bytes, size_t count, double *values)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, bytes + i * width, width);
        bits = field.big_endian ? be64toh(bits) >> (64 - 8 * width) : le64toh(bits);
        values[i] = from_bits(field.kind, width, bits);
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

void hw_join_ranges(hw_range *range, hw_range other)
{
    *range = (hw_range){fmin(range->least, other.least), fmax(range->greatest, other.greatest)};
}

void hw_widen(hw_range *range, const hw_markers *markers, const double *values, size_t count)
{
    hw_range wider = *range;
    for (size_t i = 0; i < count; i++) {
        double value = values[i];
        if ((value >= wider.least && value <= wider.greatest) || !isfinite(value) ||
            hw_is_marker(markers, value))
            continue;
        hw_join_ranges(&wider, (hw_range){value, value});
    }
    *range = wider;
}

bool hw_error_is_within(h5warp_mode mode, double bound, double original, double changed)
{
    double difference = changed - original;
    double limit = mode == H5WARP_RELATIVE ? bound * fabs(original) : bound;
    /* Rounding keeps order, so only a tie needs what the two roundings dropped. */
    if (fabs(difference) != limit || difference == 0)
        return fabs(difference) <= limit;
    double from_original = difference - changed;
    double dropped = (changed - (difference - from_original)) - (original + from_original);
    double limit_dropped = mode == H5WARP_RELATIVE ? fma(bound, fabs(original), -limit) : 0;
    return (difference < 0 ? -dropped : dropped) <= limit_dropped;
}
