/* Arithmetic on the bit patterns of integers and floats of every supported width. A "word" holds one
 * value's bits in its low end. Arrays of words have 32-bit entries, or 64-bit ones for 8-byte types. */
#ifndef H5WARP_FORMAT_NUMBER_H
#define H5WARP_FORMAT_NUMBER_H

#include "base/inline.h"
#include "h5warp_codec.h"

typedef struct hw_type {
    uint8_t bits;
    uint8_t mantissa; /* 0 for an integer */
    bool is_signed;
} hw_type;

HW_HOT hw_type hw_type_of(int kind, int width)
{
    int mantissa = kind == H5WARP_BFLOAT  ? 7
                   : kind != H5WARP_FLOAT ? 0
                   : width == 2           ? 10
                   : width == 4           ? 23
                                          : 52;
    hw_type type = {(uint8_t)(8 * width), (uint8_t)mantissa, kind != H5WARP_UNSIGNED};
    return type;
}

HW_HOT uint64_t hw_word(const void *words, hw_type type, uint32_t i)
{
    return type.bits == 64 ? ((const uint64_t *)words)[i] : ((const uint32_t *)words)[i];
}

HW_HOT void hw_set_word(void *words, hw_type type, uint32_t i, uint64_t word)
{
    if (type.bits == 64)
        ((uint64_t *)words)[i] = word;
    else
        ((uint32_t *)words)[i] = (uint32_t)word;
}

HW_HOT uint64_t hw_sign_bit(hw_type type)
{
    return (uint64_t)1 << (type.bits - 1);
}

HW_HOT uint64_t hw_magnitude(hw_type type, uint64_t word)
{
    return word & (hw_sign_bit(type) - 1);
}

HW_HOT uint64_t hw_infinity(hw_type type)
{
    return hw_sign_bit(type) - ((uint64_t)1 << type.mantissa);
}

HW_HOT int hw_exponent_bias(hw_type type)
{
    return (1 << (type.bits - type.mantissa - 2)) - 1;
}

/* A value's "order": an unsigned number that sorts as the values do. It flips the sign bit of a signed
 * value, and all the bits of a negative float. NaNs lie beyond the infinities. */
HW_HOT uint64_t hw_order(hw_type type, uint64_t word)
{
    uint64_t sign = hw_sign_bit(type);
    if (type.mantissa && word & sign)
        return word ^ (sign | (sign - 1));
    return type.is_signed ? word ^ sign : word;
}

HW_HOT uint64_t hw_unorder(hw_type type, uint64_t order)
{
    uint64_t sign = hw_sign_bit(type);
    if (type.mantissa && !(order & sign))
        return order ^ (sign | (sign - 1));
    return type.is_signed ? order ^ sign : order;
}

/* hw_order in 32-bit arithmetic without a branch, for types of at most 32 bits. */
HW_HOT uint32_t hw_order32(hw_type type, uint32_t word)
{
    uint32_t sign = 1U << (type.bits - 1);
    uint32_t negative = (uint32_t)((int32_t)(word << (32 - type.bits)) >> 31);
    return word ^ (negative & (type.mantissa ? sign - 1 : 0)) ^ (type.is_signed ? sign : 0);
}

/* For -1022 <= exponent <= 1023. */
HW_HOT double hw_power_of_two(int exponent)
{
    return hw_double_of_bits((uint64_t)(exponent + 1023) << 52);
}

/* The nearest whole number, ties to even, for magnitudes under 2^51. The sum has no bits left for a
 * fraction, so the addition itself rounds. */
HW_HOT double hw_round(double x)
{
    return (x + 0x1.8p52) - 0x1.8p52;
}

/* The spacing of a floating-point type at a finite magnitude. */
HW_HOT double hw_ulp(hw_type type, uint64_t magnitude)
{
    int field = (int)(magnitude >> type.mantissa);
    int exponent = HW_MAX(field, 1) - hw_exponent_bias(type) - type.mantissa;
    return exponent >= -1022 ? hw_power_of_two(exponent)
                             : hw_double_of_bits((uint64_t)1 << (exponent + 1074));
}

/* Exact, for a finite floating-point value. */
HW_HOT double hw_to_double(hw_type type, uint64_t word)
{
    if (type.bits == 64)
        return hw_double_of_bits(word);
    if (type.bits == 32)
        return hw_float_of_bits((uint32_t)word);
    uint32_t magnitude = (uint32_t)hw_magnitude(type, word), hidden = 1U << type.mantissa;
    double value =
        (magnitude < hidden ? magnitude : hidden | (magnitude & (hidden - 1))) * hw_ulp(type, magnitude);
    return word & hw_sign_bit(type) ? -value : value;
}

/* The nearest value, ties to even. */
HW_HOT uint64_t hw_from_double(hw_type type, double value)
{
    if (type.bits == 64)
        return hw_bits_of_double(value);
    if (type.bits == 32)
        return hw_bits_of_float((float)value);
    uint64_t sign = hw_bits_of_double(value) >> 63 << (type.bits - 1);
    int bias = hw_exponent_bias(type);
    int field = (int)(hw_bits_of_double(fabs(value)) >> 52) - 1023 + bias;
    if (field > 2 * bias)
        return sign | hw_infinity(type);
    field = HW_MAX(field, 1);
    double steps = hw_round(fabs(value) * hw_power_of_two(type.mantissa + bias - field));
    return sign | (((uint64_t)(field - 1) << type.mantissa) + (uint64_t)steps);
}

#endif
