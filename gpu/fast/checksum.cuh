/* A chunk's CRC-32C, summed by many blocks in any order.
 *
 * A piece's share is its own CRC times x^(8n), where n bytes follow it. An encoder does not know n yet. But
 * the powers of x repeat, so each piece is multiplied by x^(-8e), where it ends at byte e, and the sum of
 * them all once by x^(8 * size). A piece may so be padded with zeros, too. */
#ifndef H5WARP_GPU_FAST_CHECKSUM_CUH
#define H5WARP_GPU_FAST_CHECKSUM_CUH

#include "gpu/fast/block.cuh"

#include "format/crc.h"

namespace
{

constexpr uint32_t CRC_PERIOD = 0x7fffffff; /* x to this power is 1 */

/* A register times x^(32 * THREADS), for each of its bytes. */
struct alignas(16) crc_steps {
    uint32_t by_byte[4][256];
};

struct crc_tables {
    crc_steps steps;
    uint32_t words[THREADS]; /* x^(32 * (i + 1)) */
    uint32_t bytes[4][256];  /* x^(8 * i * 256^j) */
};

/* hw_crc_multiply, for the compiler. */
constexpr uint32_t constant_product(uint32_t a, uint32_t b)
{
    uint32_t product = 0;
    for (; a; a <<= 1, b = (b >> 1) ^ (b & 1 ? HW_CRC_POLYNOMIAL : 0))
        product ^= a >> 31 ? b : 0;
    return product;
}

constexpr crc_tables make_crc_tables()
{
    crc_tables tables = {};
    uint32_t factor = HW_CRC_ONE >> 8;
    for (auto &powers : tables.bytes) {
        powers[0] = HW_CRC_ONE;
        for (uint32_t i = 1; i < 256; i++)
            powers[i] = constant_product(powers[i - 1], factor);
        factor = constant_product(powers[255], factor);
    }
    for (uint32_t i = 0; i < THREADS; i++)
        tables.words[i] = constant_product(i ? tables.words[i - 1] : HW_CRC_ONE, tables.bytes[0][4]);
    for (uint32_t i = 0; i < 4 * 256; i++)
        tables.steps.by_byte[i / 256][i % 256] =
            constant_product(i % 256 << (i / 256 * 8), tables.words[THREADS - 1]);
    return tables;
}

__device__ constexpr crc_tables crc_constants = make_crc_tables();

DEVICE void load_crc_steps(crc_steps &steps)
{
    static_assert(sizeof steps == THREADS * sizeof(uint4));
    reinterpret_cast<uint4 *>(&steps)[threadIdx.x] =
        reinterpret_cast<const uint4 *>(&crc_constants.steps)[threadIdx.x];
}

/* This thread's part of the CRC of some words. Threads take them in turn, counting from the last. */
DEVICE uint32_t sum_words(const crc_steps &steps, const uint32_t *words, uint32_t count)
{
    uint32_t crc = 0;
#pragma unroll 1
    for (uint32_t i = (count - 1 - threadIdx.x) % THREADS; i < count; i += THREADS)
        crc = steps.by_byte[0][crc & 255] ^ steps.by_byte[1][(crc >> 8) & 255] ^
              steps.by_byte[2][(crc >> 16) & 255] ^ steps.by_byte[3][crc >> 24] ^ words[i];
    return hw_crc_multiply(crc, crc_constants.words[threadIdx.x]);
}

/* By a whole warp: a register after so many zero bytes. Five lanes hold a factor each. */
DEVICE uint32_t shifted(uint32_t crc, uint32_t bytes)
{
    uint32_t place = lane() % 8;
    uint32_t factor = place < 4    ? crc_constants.bytes[place][(bytes >> (8 * place)) & 255]
                      : place == 4 ? crc
                                   : HW_CRC_ONE;
#pragma unroll 1
    for (uint32_t gap = 1; gap < 8; gap *= 2)
        factor = hw_crc_multiply(factor, from_lane(factor, lane() ^ gap));
    return factor;
}

/* By a whole warp, once every thread has given its part of a piece that ends at byte `end`. */
DEVICE void add_piece(uint32_t &sum, const reduction &parts, uint32_t end)
{
    uint32_t share = shifted(parts.take<join::parity, uint32_t>(), 2 * CRC_PERIOD - end);
    if (lane() == 0)
        atomicXor(&sum, share);
}

/* By a whole warp, after a barrier: counts this block as finished, and returns how many have. */
DEVICE uint32_t count_block(hw_device_chunk &chunk)
{
    uint32_t finished = 0;
    if (lane() == 0) {
        __threadfence();
        finished = atomicAdd(&chunk.blocks_done, 1U) + 1;
    }
    return from_lane(finished, 0);
}

/* For the block that finished last: a number that other blocks have changed. */
DEVICE uint32_t finished_sum(const volatile uint32_t &sum)
{
    __threadfence();
    return sum;
}

/* By a whole warp: the checksum of `size` bytes, from the sum of all their pieces. */
DEVICE uint32_t checksum_of(uint32_t sum, uint32_t size)
{
    return ~shifted(HW_CRC_START ^ sum, size);
}

} // namespace

#endif
