/* The arithmetic of CRC-32C. The "register" is the running checksum, before its final inversion. It is a
 * polynomial over GF(2), which is what lets threads checksum parts of a chunk separately and combine the
 * results. */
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

/* The product of two polynomials, modulo the CRC's. */
HW_INLINE uint32_t hw_crc_multiply(uint32_t a, uint32_t b)
{
    uint32_t product = 0;
    for (int bit = 31; bit >= 0; bit--) {
        product ^= b & (0 - ((a >> bit) & 1));
        b = hw_crc_shift(b, 1);
    }
    return product;
}

/* Multiplying a register by this has the effect of feeding it `bytes` zero bytes. The checksum of a whole
 * is the XOR of each part's register, multiplied by the factor for the bytes that follow that part. */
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
