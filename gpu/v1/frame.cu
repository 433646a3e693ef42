/* The kernels for whole chunks: joining the units, the stored and constant methods, and the checksum. Here
 * each row of the grid, blockIdx.y, is a chunk and not a unit. An encoded chunk of size 0 awaits another
 * attempt. */
#include "gpu/v1/common.cuh"

#include "encoder/probe/hints.h"
#include "format/crc.h"
#include "gpu/gpu.h"

#include <cub/block/block_reduce.cuh>

namespace
{

/* Each thread checksums a piece of this many bytes, and hw_crc_factor combines the results. */
constexpr uint32_t CRC_PIECE = 64, CRC_TILE = CRC_PIECE * THREADS;

struct crc_factors {
    uint32_t pieces[THREADS]; /* hw_crc_factor of i pieces */
    uint32_t powers[32];      /* and of 2^i bytes */
};

crc_factors make_factors()
{
    crc_factors factors;
    for (uint32_t i = 0; i < THREADS; i++)
        factors.pieces[i] = hw_crc_factor(i * CRC_PIECE);
    for (int i = 0; i < 32; i++)
        factors.powers[i] = hw_crc_factor((uint64_t)1 << i);
    return factors;
}

const crc_factors factors_on_host = make_factors();

DEVICE uint32_t *unit_sizes(const hw_wave &wave)
{
    return reinterpret_cast<uint32_t *>(wave.staging + blockIdx.y * wave.staging_size + wave.sizes_offset);
}

/* By a thread block: writes the chunk's stored bytes from `from` to `to`, which are before its checksum. */
DEVICE void write_frame(const hw_wave &wave, const hw_device_chunk &chunk, uint32_t from, uint32_t to)
{
    const hw_plan &plan = wave.plan;
    auto place = [&](const void *piece, uint32_t start, uint32_t end) {
        const uint32_t first = HW_MAX(start, from), last = HW_MIN(end, to);
        if (first < last)
            copy_bytes(chunk.stored + first, static_cast<const uint8_t *>(piece) + (first - start),
                       last - first, threadIdx.x, THREADS);
    };
    HW_EACH(i, from ? 0 : plan.header_size)
        chunk.stored[i] = hw_header_byte(&plan, chunk.version, chunk.method, i);
    if (chunk.method != HW_METHOD_CODED)
        return place(chunk.raw, plan.header_size, to);
    const uint32_t *ends = unit_sizes(wave),
                   units_start = plan.header_size + (uint32_t)hw_directory_size(&plan);
    place(ends, plan.header_size, units_start);
    uint32_t unit = 0; /* a binary search finds the first that ends after `from` */
    for (uint32_t step = 1U << hw_bit_length32(plan.units - 1); step /= 2;)
        unit += unit + step < plan.units && units_start + ends[unit + step - 1] <= from ? step : 0;
    for (uint32_t start = units_start + (unit ? ends[unit - 1] : 0); start < to; unit++) {
        const uint32_t end = units_start + ends[unit];
        place(wave.staging + blockIdx.y * wave.staging_size + hw_staging_offset(&plan, unit), start, end);
        start = end;
    }
}

/* By the first warp: hw_crc_factor, with a lane for each bit. */
DEVICE uint32_t warp_factor(const crc_factors &factors, uint32_t bytes)
{
    uint32_t factor = (bytes >> lane_number()) & 1 ? factors.powers[lane_number()] : HW_CRC_ONE;
    for (int gap = 1; gap < HW_LANES; gap *= 2)
        factor = hw_crc_multiply(factor, __shfl_xor_sync(ALL_LANES, factor, gap));
    return factor;
}

DEVICE uint32_t sum_piece(const uint32_t *table, const uint8_t *bytes, uint32_t size, uint32_t crc)
{
    uint32_t done = 0;
    for (; done + 16 <= size; done += 16) {
        quad<uint32_t> some = *reinterpret_cast<const quad<uint32_t> *>(bytes + done);
        HW_UNROLL
        for (int k = 0; k < 16; k++) {
            crc ^= k % 4 ? 0 : some.at[k / 4];
            crc = (crc >> 8) ^ table[crc & 0xff];
        }
    }
    for (; done < size; done++)
        crc = (crc >> 8) ^ table[(crc ^ bytes[done]) & 0xff];
    return crc;
}

struct exclusive_or {
    __device__ uint32_t operator()(uint32_t a, uint32_t b) const
    {
        return a ^ b;
    }
};

/* By a thread block: adds its tiles to the chunk's checksum, and copies them to the mirror if there is one.
 * It first calls prepare(start, end) for each. Returns true for one thread of the block that finishes last,
 * which then has the whole checksum. */
template <typename Prepare>
DEVICE bool sum_chunk(hw_device_chunk &chunk, const crc_factors &factors, uint32_t size, Prepare prepare)
{
    using crc_reduce = cub::BlockReduce<uint32_t, THREADS>;
    __shared__ crc_reduce::TempStorage storage;
    __shared__ uint32_t table[256];
    table[threadIdx.x] = hw_crc_shift(threadIdx.x, 8);
    for (uint64_t tile = (uint64_t)blockIdx.x * CRC_TILE; tile < size;
         tile += (uint64_t)gridDim.x * CRC_TILE) {
        const uint32_t length = HW_MIN(size - (uint32_t)tile, CRC_TILE), whole = length / CRC_PIECE;
        prepare((uint32_t)tile, (uint32_t)tile + length);
        __syncthreads();
        if (chunk.mirror)
            copy_bytes(chunk.mirror + tile, chunk.stored + tile, length, threadIdx.x, THREADS);
        uint32_t crc = tile + threadIdx.x ? 0 : HW_CRC_START;
        crc = sum_piece(table, chunk.stored + tile + threadIdx.x * CRC_PIECE,
                        threadIdx.x < whole    ? CRC_PIECE
                        : threadIdx.x == whole ? length % CRC_PIECE
                                               : 0,
                        crc);
        if (threadIdx.x == whole) /* the chunk's last bytes */
            atomicXor(&chunk.crc, crc);
        crc = threadIdx.x < whole ? hw_crc_multiply(crc, factors.pieces[whole - 1 - threadIdx.x]) : 0;
        crc = crc_reduce(storage).Reduce(crc, exclusive_or());
        if (threadIdx.x < HW_LANES) {
            crc = hw_crc_multiply(crc, warp_factor(factors, size - (uint32_t)tile - whole * CRC_PIECE));
            if (threadIdx.x == 0)
                atomicXor(&chunk.crc, crc);
        }
    }
    return finishes_last(chunk.blocks_done) && threadIdx.x == 0;
}

__global__ void __launch_bounds__(THREADS) seal_chunk(WAVE, const __grid_constant__ crc_factors factors)
{
    await_last_kernel();
    hw_device_chunk &chunk = wave.chunks[blockIdx.y];
    if (!chunk.size) {
        if (blockIdx.x == 0 && threadIdx.x == 0)
            *chunk.result = {0, HW_CHUNK_UNFINISHED};
        return;
    }
    const uint32_t covered = chunk.size - HW_CRC_SIZE;
    if (!sum_chunk(chunk, factors, covered,
                   [&](uint32_t from, uint32_t to) { write_frame(wave, chunk, from, to); }))
        return;
    uint32_t crc = ~atomicXor(&chunk.crc, 0U);
    hw_store((chunk.mirror ? chunk.mirror : chunk.stored) + covered, crc, HW_CRC_SIZE);
    hw_hints hints;
    memcpy(&hints, chunk.hints, sizeof hints);
    *chunk.result = {chunk.size,
                     (uint32_t)(chunk.left_to_host                                  ? HW_NEEDS_THIRD_ATTEMPT
                                : hw_wants_search(&hints, chunk.method, chunk.size) ? HW_NEEDS_SEARCH
                                                                                    : H5WARP_OK)};
}

/* Decodes a chunk that is stored or constant. For every chunk, verifies the checksum and reports the
 * result. */
__global__ void __launch_bounds__(THREADS) close_chunk(WAVE, const __grid_constant__ crc_factors factors)
{
    await_last_kernel();
    const hw_plan &plan = wave.plan;
    hw_device_chunk &chunk = wave.chunks[blockIdx.y];
    const uint32_t method = stored_method(plan, chunk),
                   body_size = chunk.size - plan.header_size - HW_CRC_SIZE;
    const uint8_t *body = chunk.stored + plan.header_size;
    const size_t thread = blockIdx.x * THREADS + threadIdx.x, threads = gridDim.x * THREADS;
    bool intact = method == HW_METHOD_CODED
                      ? !chunk.damaged
                      : body_size == (method == HW_METHOD_STORED ? plan.raw_size : plan.element_size);
    if (intact && method == HW_METHOD_STORED)
        copy_bytes(chunk.raw, body, body_size, thread, threads);
    if (intact && method == HW_METHOD_CONSTANT)
        for (size_t i = thread; i < plan.raw_size; i += threads)
            chunk.raw[i] = body[(uint32_t)i % body_size];
    const uint32_t covered = method < HW_METHOD_SPLIT ? chunk.size - HW_CRC_SIZE : 0;
    if (!sum_chunk(chunk, factors, covered, [](uint32_t, uint32_t) {}))
        return;
    intact = covered && intact &&
             ~atomicXor(&chunk.crc, 0U) == (uint32_t)hw_load(chunk.stored + covered, HW_CRC_SIZE);
    *chunk.result = {chunk.size, (uint32_t)(intact    ? H5WARP_OK
                                            : covered ? H5WARP_ERROR_DAMAGED
                                                      : H5WARP_ERROR_MISMATCH)};
}

dim3 over_chunks(const launcher &launch)
{
    return launch.striding(HW_DIVIDE_UP(launch.wave.plan.raw_size, CRC_TILE), launch.wave.chunk_count);
}

} // namespace

cudaError_t hw_launch_frame(const hw_wave *wave)
{
    launcher launch{*wave};
    launch(seal_chunk, over_chunks(launch), THREADS, factors_on_host);
    return launch.error;
}

cudaError_t hw_launch_close(const hw_wave *wave)
{
    launcher launch{*wave};
    launch(close_chunk, over_chunks(launch), THREADS, factors_on_host);
    return launch.error;
}
