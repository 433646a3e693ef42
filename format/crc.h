/* CRC-32C. A "register" is the checksum before its final inversion. */
#ifndef H5WARP_FORMAT_CRC_H
#define H5WARP_FORMAT_CRC_H

#include "base/inline.h"

#define HW_CRC_POLYNOMIAL 0x82f63b78U
#define HW_CRC_START 0xffffffffU
#define HW_CRC_ONE 0x80000000U /* the polynomial 1, in reflected order */

/* Feeds `count` zero bits to a register. */
HW_HOT uint32_t hw_crc_shift(uint32_t crc, int count)
{
    for (int bit = 0; bit < count; bit++)
        crc = (crc >> 1) ^ (HW_CRC_POLYNOMIAL & (0 - (crc & 1)));
    return crc;
}

HW_INLINE uint32_t hw_crc_multiply(uint32_t a, uint32_t b)
{
    uint32_t product = 0;
    for (int bit = 31; bit >= 0; bit--) {
        product ^= b & (0 - ((a >> bit) & 1));
        b = hw_crc_shift(b, 1);
    }
    return product;
}

/* A register times this is that register after `bytes` zero bytes. Pieces summed apart join by it. */
HW_INLINE uint32_t hw_crc_factor(uint64_t bytes)
{
    uint32_t factor = HW_CRC_ONE;
    for (uint32_t square = HW_CRC_ONE >> 8; bytes; bytes >>= 1) {
        if (bytes & 1)
            factor = hw_crc_multiply(factor, square);
        square = hw_crc_multiply(square, square);
    }
    return factor;
}

#endif
