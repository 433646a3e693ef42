/* Bit strings for headers and tables, least significant bit first. Each function here writes its value if
 * the cursor is a writer, and reads it if the cursor is a reader, and returns the value either way. So one
 * function, with lines like `x = hw_bits_fixed(bits, x, 4)`, both writes and reads a header, and the two
 * cannot disagree. */
#ifndef H5WARP_FORMAT_BITS_H
#define H5WARP_FORMAT_BITS_H

#include "base/inline.h"

typedef struct hw_bits {
    uint8_t *out; /* NULL when reading */
    const uint8_t *in;
    uint32_t size, used; /* bytes */
    uint64_t pending;
    int pending_bits;
    bool failed; /* ran past the end, or met a value out of range; later reads give 0 */
} hw_bits;

HW_INLINE hw_bits hw_bits_writer(uint8_t *out, uint32_t size)
{
    hw_bits bits = {out, NULL, size, 0, 0, 0, false};
    return bits;
}

HW_INLINE hw_bits hw_bits_reader(const uint8_t *in, size_t size)
{
    hw_bits bits = {NULL, in, (uint32_t)HW_MIN(size, (size_t)UINT32_MAX), 0, 0, 0, false};
    return bits;
}

/* Marks the string as invalid unless the condition holds. Callers test `failed` once, at the end. */
HW_HOT void hw_bits_require(hw_bits *bits, bool holds)
{
    bits->failed |= !holds;
}

/* Writes the low `count` bits of `value`, or reads them, and returns them either way. count <= 32. */
HW_HOT uint32_t hw_bits_fixed(hw_bits *bits, uint32_t value, int count)
{
    uint64_t mask = ((uint64_t)1 << count) - 1;
    if (bits->out) {
        bits->pending |= (value & mask) << bits->pending_bits;
        for (bits->pending_bits += count; bits->pending_bits >= 8; bits->pending_bits -= 8) {
            hw_bits_require(bits, bits->used < bits->size);
            if (!bits->failed)
                bits->out[bits->used++] = (uint8_t)bits->pending;
            bits->pending >>= 8;
        }
        return (uint32_t)(value & mask);
    }
    for (; bits->pending_bits < count; bits->pending_bits += 8) {
        hw_bits_require(bits, bits->used < bits->size);
        if (!bits->failed)
            // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a writer is never given a null buffer
            bits->pending |= (uint64_t)bits->in[bits->used++] << bits->pending_bits;
    }
    value = (uint32_t)(bits->pending & mask);
    bits->pending >>= count;
    bits->pending_bits -= count;
    return bits->failed ? 0 : value;
}

/* As hw_bits_fixed, up to 64 bits. */
HW_INLINE uint64_t hw_bits_wide(hw_bits *bits, uint64_t value, int count)
{
    uint64_t low = hw_bits_fixed(bits, (uint32_t)value, HW_MIN(count, 32));
    return low | ((uint64_t)hw_bits_fixed(bits, (uint32_t)(value >> 32), HW_MAX(count - 32, 0)) << 32);
}

/* An exponential Golomb code of order `order`, for a number of at most `limit`, itself under 2^30. */
HW_HOT uint32_t hw_bits_number(hw_bits *bits, uint32_t value, int order, uint32_t limit)
{
    uint32_t biased = value + (1U << order);
    int length = hw_bit_length32(biased) - 1;
    if (bits->out) {
        /* As many 0 bits as the number is longer than `order`, then a 1 bit. */
        hw_bits_fixed(bits, 1U << (length - order), length - order + 1);
    } else {
        for (; !bits->pending && bits->pending_bits < 32 && bits->used < bits->size; bits->pending_bits += 8)
            bits->pending = (uint64_t)bits->in[bits->used++] << bits->pending_bits;
        int zeros = hw_trailing_zeros(bits->pending);
        hw_bits_require(bits, bits->pending && order + zeros < 31);
        length = bits->failed ? order : order + zeros;
        hw_bits_fixed(bits, 0, length - order + 1);
    }
    value = (1U << length) + hw_bits_fixed(bits, biased, length) - (1U << order);
    hw_bits_require(bits, value <= limit);
    return bits->failed ? 0 : value;
}

/* A signed number of magnitude at most `limit`. */
HW_HOT int32_t hw_bits_signed(hw_bits *bits, int32_t value, int order, uint32_t limit)
{
    return hw_unzigzag(hw_bits_number(bits, hw_zigzag(value), order, 2 * limit));
}

/* Any 64-bit number: its length in 7 bits, then its bits. */
HW_INLINE uint64_t hw_bits_sized(hw_bits *bits, uint64_t value)
{
    int length = (int)hw_bits_fixed(bits, (uint32_t)hw_bit_length(value), 7);
    hw_bits_require(bits, length <= 64);
    return hw_bits_wide(bits, value, HW_MIN(length, 64));
}

/* Pads with zeros to a multiple of `bytes`, and returns the size so far. */
HW_INLINE uint32_t hw_bits_align(hw_bits *bits, uint32_t bytes)
{
    hw_bits_fixed(bits, 0, (bits->out ? -bits->pending_bits : bits->pending_bits) & 7);
    while (bits->used % bytes && !bits->failed)
        hw_bits_fixed(bits, 0, 8);
    return bits->used;
}

#endif
