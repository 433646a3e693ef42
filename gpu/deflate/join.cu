/* Builds each deflate block's codes, which fixes its size, and then gives it its place in the chunk's stream.
 */
#include "gpu/deflate/common.cuh"
#include "h5warp_codec.h"

#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

namespace
{

/* Much of this is one thread's work, so thread blocks are single warps, and many run at once. */
__global__ void __launch_bounds__(LANES) build_codes(PASS)
{
    __shared__ uint32_t frequencies[HW_DEFLATE_SYMBOLS];
    __shared__ hw_deflate_header_scratch scratch;
    __shared__ hw_deflate_codes codes;
    hw_deflate_block &block = block_state(pass, blockIdx.x);
    const hw_deflate_span span = hw_deflate_span_of(&pass.plan, blockIdx.x);
    const uint32_t stored_size = HW_DEFLATE_STORED_HEADER_SIZE + span.end - span.start;
    if (threadIdx.x == 0) {
        block.bits = block.framing = 0;
        block.size = stored_size;
    }
    if (!hw_deflate_worth_coding(block.estimated_bits, span.end - span.start))
        return;

    HW_EACH(symbol, HW_DEFLATE_SYMBOLS)
        frequencies[symbol] = block.frequencies[symbol];
    __syncthreads();
    hw_deflate_build_codes(frequencies, is_last_block(pass), &scratch, &codes);
    uint32_t token_bits = 0;
    HW_EACH(symbol, HW_DEFLATE_SYMBOLS) {
        token_bits += frequencies[symbol] * (codes.of[symbol].bits + hw_deflate_extra_bits(symbol));
        block.codes.of[symbol] = codes.of[symbol];
    }
    HW_EACH(i, HW_DIVIDE_UP(codes.header_bits, 32))
        block.codes.header[i] = codes.header[i];
    token_bits = hw_warp_sum(token_bits);
    const uint32_t size = hw_deflate_coded_size(codes.header_bits + token_bits, is_last_block(pass));
    if (threadIdx.x == 0 && size < stored_size) {
        block.codes.header_bits = codes.header_bits;
        block.bits = codes.header_bits + token_bits;
        block.size = size;
        block.framing = blockIdx.x ? size - token_bits / 8 : 0;
    }
}

struct chunk_sums {
    hw_adler32_share adler;
    uint32_t far_bytes, framing;
};

struct add_sums {
    __device__ chunk_sums operator()(const chunk_sums &a, const chunk_sums &b) const
    {
        return {hw_adler32_add(a.adler, b.adler), a.far_bytes + b.far_bytes, a.framing + b.framing};
    }
};

/* A thread block for each chunk. It leaves the chunk's size at 0 if the host is to code it. */
__global__ void __launch_bounds__(THREADS) join_blocks(PASS)
{
    using size_scan = cub::BlockScan<uint32_t, THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
    using sums_reduce = cub::BlockReduce<chunk_sums, THREADS>;
    __shared__ size_scan::TempStorage scan_storage;
    __shared__ sums_reduce::TempStorage reduce_storage;
    uint32_t size = HW_ZLIB_HEADER_SIZE;
    chunk_sums sums = {};
    for (uint32_t first = 0; first < pass.plan.blocks; first += THREADS) {
        hw_deflate_block *block =
            first + threadIdx.x < pass.plan.blocks ? &block_state(pass, first + threadIdx.x) : nullptr;
        uint32_t before, total;
        size_scan(scan_storage).ExclusiveSum(block ? block->size : 0, before, total);
        if (block) {
            block->offset = size + before;
            sums = add_sums()(sums, {block->adler, block->far_bytes, block->framing});
        }
        size += total;
        __syncthreads();
    }
    size += HW_ZLIB_TRAILER_SIZE;
    sums = sums_reduce(reduce_storage).Reduce(sums, add_sums());
    if (threadIdx.x != 0)
        return;
    hw_device_chunk &chunk = pass.chunks[blockIdx.y];
    if (!pass.keeps_all && hw_deflate_codes_badly(size, sums.far_bytes, sums.framing)) {
        chunk.size = 0;
        *chunk.result = {0, H5WARP_ERROR_MISMATCH};
        return;
    }
    hw_zlib_wrap(chunk_stream(pass), size, sums.adler, pass.plan.input_size);
    chunk.size = size;
    *chunk.result = {size, H5WARP_OK};
}

} // namespace

cudaError_t hw_launch_deflate_join(const hw_deflate_pass *pass)
{
    const cudaError_t error = launch(build_codes, *pass, pass->plan.blocks, LANES);
    return error ? error : launch(join_blocks, *pass, 1, THREADS);
}
