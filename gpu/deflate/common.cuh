/* What the deflate kernels share. A row of a grid is a chunk, and in most a thread block is a deflate block.
 */
#ifndef H5WARP_GPU_DEFLATE_COMMON_CUH
#define H5WARP_GPU_DEFLATE_COMMON_CUH

#include "gpu/runtime/kernel.cuh"

#include "encoder/deflate/choices.h"
#include "gpu/deflate/pass.h"

#define PASS const __grid_constant__ hw_deflate_pass pass

constexpr unsigned THREADS = 256, LANES = 32, ALL_LANES = 0xffffffff;

static inline cudaError_t launch(void (*kernel)(hw_deflate_pass), const hw_deflate_pass &pass,
                                 unsigned blocks_per_chunk, unsigned threads)
{
    cudaLaunchConfig_t config = {
        dim3(blocks_per_chunk, pass.count), dim3(threads), 0, pass.stream, nullptr, 0};
    return cudaLaunchKernelEx(&config, kernel, pass);
}

DEVICE uint8_t *chunk_input(const hw_deflate_pass &pass)
{
    return pass.inputs + blockIdx.y * pass.input_spacing;
}

DEVICE uint8_t *chunk_stream(const hw_deflate_pass &pass)
{
    const hw_device_chunk &chunk = pass.chunks[blockIdx.y];
    return chunk.mirror ? chunk.mirror : chunk.stored;
}

DEVICE hw_deflate_block &block_state(const hw_deflate_pass &pass, uint32_t block)
{
    return pass.blocks[(size_t)blockIdx.y * pass.plan.blocks + block];
}

DEVICE uint16_t *block_tokens(const hw_deflate_pass &pass)
{
    return pass.tokens + ((size_t)blockIdx.y * pass.plan.blocks + blockIdx.x) * pass.token_spacing;
}

DEVICE bool is_last_block(const hw_deflate_pass &pass)
{
    return blockIdx.x + 1 == pass.plan.blocks;
}

/* The bytes that a thread takes at a time. */
constexpr uint32_t PIECE = 16;

struct alignas(PIECE) piece {
    uint32_t words[PIECE / 4];

    __device__ uint32_t byte(uint32_t i) const
    {
        return words[i / 4] >> i % 4 * 8 & 0xff;
    }
};

/* The piece at any place in `bytes`, which is aligned to 8. It reads up to 8 bytes past the piece. */
DEVICE piece load_piece(const uint8_t *bytes, uint32_t place)
{
    const uint2 *pairs = reinterpret_cast<const uint2 *>(bytes) + place / 8;
    const uint2 a = pairs[0], b = pairs[1], c = pairs[2];
    const bool odd = place & 4;
    const uint32_t words[] = {odd ? a.y : a.x, odd ? b.x : a.y, odd ? b.y : b.x, odd ? c.x : b.y,
                              odd ? c.y : c.x};
    piece loaded;
    HW_UNROLL
    for (uint32_t i = 0; i < PIECE / 4; i++)
        loaded.words[i] = __funnelshift_r(words[i], words[i + 1], place * 8);
    return loaded;
}

/* By a whole warp: about the bits that Huffman codes spend on the symbols of one alphabet. */
DEVICE uint32_t estimate_alphabet(const uint32_t *frequencies, uint32_t first, uint32_t end)
{
    uint32_t total = 0, top = 0, bits = 0;
    for (uint32_t symbol = first + threadIdx.x % LANES; symbol < end; symbol += LANES) {
        total += frequencies[symbol];
        top = HW_MAX(top, frequencies[symbol]);
    }
    total = hw_warp_sum(total);
    top = hw_warp_max(top);
    for (uint32_t symbol = first + threadIdx.x % LANES; symbol < end; symbol += LANES)
        bits += hw_deflate_estimate_bits(frequencies[symbol], total, top) +
                frequencies[symbol] * hw_deflate_extra_bits(symbol);
    return hw_warp_sum(bits);
}

#endif
