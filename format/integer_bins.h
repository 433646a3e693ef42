/* The bins to which a bound rounds integers; docs/format-lattices.md specifies them.
 *
 * They depend only on the bound and the type. Each has an index, and a "centre" that is within the bound of
 * all its values. An encoder moves a value only toward its centre, so a chunk can be rewritten any number of
 * times without its errors adding up. Zero is the centre of bin 0, and the negative bins mirror the others.
 */
#ifndef H5WARP_FORMAT_INTEGER_BINS_H
#define H5WARP_FORMAT_INTEGER_BINS_H

#include "format/number.h"

/* With these, an index and a distance from a centre both fit a signed 64-bit number. */
#define HW_MAX_REACH_BITS 61
#define HW_MAX_KEPT_BITS 56

typedef struct hw_bins {
    bool relative;
    /* Absolute: a bin's reach on either side of its centre. Relative: the bits that a centre has after its
     * leading one. */
    uint64_t size;
} hw_bins;

/* False if the bound is too tight to gain anything. */
HW_INLINE bool hw_set_bins(hw_bins *bins, hw_type type, bool relative, double bound)
{
    bins->relative = relative;
    if (!relative) {
        bins->size = (uint64_t)HW_MIN(bound, hw_power_of_two(HW_MIN((int)type.bits, HW_MAX_REACH_BITS)));
        return bins->size > 0;
    }
    int kept = 0;
    while (kept <= HW_MAX_KEPT_BITS && hw_power_of_two(-kept - 1) > bound)
        kept++;
    bins->size = (uint64_t)kept;
    return kept <= HW_MIN(type.bits - 2, HW_MAX_KEPT_BITS);
}

HW_HOT bool hw_is_negative(hw_type type, uint64_t word)
{
    return type.is_signed && word & hw_sign_bit(type);
}

HW_HOT uint64_t hw_absolute_integer(hw_type type, uint64_t word)
{
    return hw_is_negative(type, word) ? (0 - word) & hw_low_mask(type.bits) : word;
}

HW_HOT uint64_t hw_bin_of_magnitude(const hw_bins *bins, uint64_t magnitude)
{
    if (!bins->relative) {
        uint64_t width = 2 * bins->size + 1, whole = magnitude / width;
        return whole + (magnitude - whole * width > bins->size);
    }
    /* As a float is rounded, with ties to the even index. */
    int dropped = HW_MAX(hw_bit_length(magnitude) - 1 - (int)bins->size, 0);
    uint64_t index = ((uint64_t)dropped << bins->size) + (magnitude >> dropped);
    return index +
           (dropped && (magnitude & hw_low_mask(dropped)) + (index & 1) > (uint64_t)1 << (dropped - 1));
}

/* Modulo 2^64, since the centre of the last bin may lie beyond the type's range. */
HW_HOT uint64_t hw_centre_magnitude(const hw_bins *bins, uint64_t index)
{
    if (!bins->relative)
        return index * (2 * bins->size + 1);
    uint64_t dropped = HW_CLAMP(index >> bins->size, (uint64_t)1, (uint64_t)64) - 1;
    return (index - (dropped << bins->size)) << dropped;
}

/* Indices are in two's complement. */
HW_HOT uint64_t hw_bin_of(const hw_bins *bins, hw_type type, uint64_t word)
{
    uint64_t index = hw_bin_of_magnitude(bins, hw_absolute_integer(type, word));
    return hw_is_negative(type, word) ? 0 - index : index;
}

HW_HOT uint64_t hw_bin_centre(const hw_bins *bins, hw_type type, uint64_t index)
{
    bool negative = index >> 63;
    uint64_t magnitude = hw_centre_magnitude(bins, negative ? 0 - index : index);
    return (negative ? 0 - magnitude : magnitude) & hw_low_mask(type.bits);
}

/* Moves a value as far toward its centre as the orders from `lowest` to `highest`, which hold it, allow. */
HW_INLINE uint64_t hw_toward_centre(const hw_bins *bins, hw_type type, uint64_t word, uint64_t lowest,
                                    uint64_t highest)
{
    uint64_t magnitude = hw_absolute_integer(type, word), order = hw_order(type, word);
    uint64_t outward = hw_centre_magnitude(bins, hw_bin_of_magnitude(bins, magnitude)) - magnitude;
    uint64_t up = hw_is_negative(type, word) ? 0 - outward : outward;
    return hw_unorder(type, up >> 63 ? order - HW_MIN(0 - up, order - lowest)
                                     : order + HW_MIN(up, highest - order));
}

#endif
