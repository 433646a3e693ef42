/* What zlib's format (RFC 1950) puts round the deflate blocks: a header, and the Adler-32 of the input. */
#ifndef H5WARP_ENCODER_DEFLATE_WRAPPER_H
#define H5WARP_ENCODER_DEFLATE_WRAPPER_H

#include "encoder/deflate/blocks.h"

#define HW_ADLER32_MODULUS 65521U

/* Adler-32 is two sums: of the bytes, and of each byte times its distance from the input's end. So any part
 * of the input has a share in it, and shares add up in any order. */
typedef struct hw_adler32_share {
    uint32_t sum, weighted;
} hw_adler32_share;

/* `weighted` measures distances from the end of the part, and `following` bytes of input come after that. */
HW_HOT hw_adler32_share hw_adler32_share_of(uint32_t sum, uint32_t weighted, uint32_t following)
{
    hw_adler32_share share = {sum % HW_ADLER32_MODULUS,
                              (uint32_t)((weighted + (uint64_t)sum * following) % HW_ADLER32_MODULUS)};
    return share;
}

HW_HOT hw_adler32_share hw_adler32_add(hw_adler32_share a, hw_adler32_share b)
{
    return hw_adler32_share_of(a.sum + b.sum, a.weighted + b.weighted, 0);
}

/* Writes the header and the trailer of a stream of `size` bytes, given the sum of all shares. */
HW_INLINE void hw_zlib_wrap(uint8_t *stream, uint32_t size, hw_adler32_share all, uint32_t input_size)
{
    stream[0] = 0x78; /* deflate, with a window of 32 KiB */
    stream[1] = 0x5e; /* a fast level, no dictionary, and the two bytes are a multiple of 31 */
    all = hw_adler32_add(all, hw_adler32_share_of(1, 0, input_size)); /* the sum starts at 1 */
    hw_store(stream + size - HW_ZLIB_TRAILER_SIZE,
             hw_swap_bytes(all.weighted << 16 | all.sum, HW_ZLIB_TRAILER_SIZE), HW_ZLIB_TRAILER_SIZE);
}

#endif
