/* What the threads of a block do together: scans, reductions, and moving a tile to and from shared memory. */
#ifndef H5WARP_GPU_FAST_BLOCK_CUH
#define H5WARP_GPU_FAST_BLOCK_CUH

#include "gpu/runtime/kernel.cuh"

#include "format/fast/map.h"
#include "gpu/fast/job.h"

#include <type_traits>

namespace
{

constexpr uint32_t THREADS = 256, LANES = 32, WARPS = THREADS / LANES, ALL_LANES = 0xffffffff;

/* As many as shared memory has room for. It leaves each thread 64 registers, half of them for its keys. */
constexpr uint32_t BLOCKS_PER_SM = 4;

constexpr uint32_t BUFFER_BYTES = HW_ROUND_UP(HW_FAST_MOST_TILE_BYTES + 8, 16);
constexpr uint32_t MOST_GROUPS = HW_FAST_MOST_VALUES / HW_FAST_GROUP;

template <typename Word>
using key_of = std::make_signed_t<Word>;

/* As many words as one instruction moves. */
template <typename Word, uint32_t BYTES = 16>
struct alignas(16) packet {
    static constexpr uint32_t SIZE = BYTES / sizeof(Word);
    Word at[SIZE];
};

template <typename Word>
using group = packet<Word, HW_FAST_GROUP * sizeof(Word)>;

template <typename Word>
constexpr uint32_t KEYS_PER_THREAD = HW_FAST_KEY_BYTES / sizeof(Word) / THREADS;

template <typename Word>
constexpr uint32_t GROUPS_PER_THREAD = KEYS_PER_THREAD<Word> / HW_FAST_GROUP;

cudaError_t launch(void (*kernel)(hw_fast_job), uint32_t blocks, const hw_fast_job &job, cudaStream_t stream)
{
    cudaLaunchConfig_t config = {dim3(blocks), dim3(THREADS), 0, stream, nullptr, 0};
    return cudaLaunchKernelEx(&config, kernel, job);
}

/* ---- Scans and reductions ---- */

DEVICE uint32_t lane()
{
    return threadIdx.x % LANES;
}

DEVICE uint32_t warp()
{
    return threadIdx.x / LANES;
}

DEVICE uint32_t from_lane(uint32_t value, uint32_t source)
{
    return __shfl_sync(ALL_LANES, value, source);
}

DEVICE uint64_t from_lane(uint64_t value, uint32_t source)
{
    return (uint64_t)from_lane((uint32_t)(value >> 32), source) << 32 | from_lane((uint32_t)value, source);
}

/* Inclusive. */
template <typename Word>
DEVICE Word warp_scan(Word value)
{
    HW_UNROLL
    for (uint32_t gap = 1; gap < LANES; gap *= 2) {
        Word earlier = from_lane(value, lane() - gap);
        value += lane() >= gap ? earlier : 0;
    }
    return value;
}

enum class join { sum, most, either, parity };

template <join HOW, typename Word>
DEVICE Word joined(Word a, Word b)
{
    return HOW == join::sum ? a + b : HOW == join::most ? HW_MAX(a, b) : HOW == join::either ? a | b : a ^ b;
}

template <join HOW, typename Word>
DEVICE Word warp_reduce(Word value)
{
#if __CUDA_ARCH__ >= 800
    if constexpr (sizeof value == 4)
        return HOW == join::sum      ? __reduce_add_sync(ALL_LANES, value)
               : HOW == join::most   ? __reduce_max_sync(ALL_LANES, value)
               : HOW == join::either ? __reduce_or_sync(ALL_LANES, value)
                                     : __reduce_xor_sync(ALL_LANES, value);
    else
#endif
    {
        HW_UNROLL
        for (uint32_t gap = 1; gap < LANES; gap *= 2)
            value = joined<HOW>(value, from_lane(value, lane() ^ gap));
        return value;
    }
}

/* A reduction over the block: every thread gives its value, and after a barrier any may take the result. */
struct reduction {
    uint64_t of_warps[WARPS];

    template <join HOW, typename Word>
    __device__ void give(Word value)
    {
        value = warp_reduce<HOW>(value);
        if (lane() == 0)
            of_warps[warp()] = value;
    }

    template <join HOW, typename Word>
    __device__ Word take(uint32_t warps = WARPS) const
    {
        Word value = 0;
        HW_UNROLL
        for (uint32_t i = 0; i < warps; i++)
            value = joined<HOW>(value, (Word)of_warps[i]);
        return value;
    }
};

/* The sum over the threads before this one. It has one barrier, and `of_warps` needs another before reuse. */
DEVICE uint32_t block_scan(uint32_t value, uint32_t (&of_warps)[WARPS], uint32_t &total)
{
    uint32_t through = warp_scan(value), before = through - value;
    if (lane() == LANES - 1)
        of_warps[warp()] = through;
    __syncthreads();
    total = 0;
    HW_UNROLL
    for (uint32_t i = 0; i < WARPS; i++) {
        before += i < warp() ? of_warps[i] : 0;
        total += of_warps[i];
    }
    return before;
}

/* By a span's thread: sets where each of its groups starts. */
DEVICE void spread_offsets(uint16_t *offsets, uint32_t start, uint64_t widths)
{
    packet<uint16_t> own;
    HW_UNROLL
    for (uint32_t i = 0; i < HW_FAST_GROUP; i++) {
        own.at[i] = (uint16_t)start;
        start += (uint8_t)(widths >> (8 * i));
    }
    reinterpret_cast<packet<uint16_t> *>(offsets)[threadIdx.x] = own;
}

/* ---- A tile's values in the chunk ---- */

/* A tile's place, with what the threads need to find a value without dividing. */
struct tile_place : hw_place {
    uint32_t per_row, per_slice; /* reciprocals, in units of 2^-31 */
    bool in_packets;             /* rows are native words, in whole and aligned packets */
    bool native;                 /* the values are aligned, and little-endian */

    __device__ void set(const hw_fast_job &job, uint32_t tile)
    {
        *static_cast<hw_place *>(this) = hw_fast_place(&job.plan, &job.fast, tile);
        per_row = HW_DIVIDE_UP(1U << 31, shape[3]);
        per_slice = HW_DIVIDE_UP(1U << 31, shape[2] * shape[3]);
        native = !big_endian && ((start | stride[3]) & (width - 1)) == 0;
        in_packets = width >= 4 && stride[3] == width && !big_endian &&
                     (start | (count > shape[3] ? stride[2] : 0) | shape[3] * width) % 16 == 0;
    }
};

/* A thread's own copy of the numbers that turn a position in the tile into a byte of the chunk. */
struct locator {
    uint32_t per_row, per_slice, start, step, row_step, slice_step;

    __device__ explicit locator(const tile_place &place)
        : per_row(place.per_row), per_slice(place.per_slice), start(place.start), step(place.stride[3]),
          row_step(place.stride[2] - place.shape[3] * place.stride[3]),
          slice_step(place.stride[1] - place.shape[2] * place.stride[2])
    {
    }

    __device__ uint32_t operator()(uint32_t i) const
    {
        return start + i * step + __umulhi(2 * i, per_row) * row_step +
               __umulhi(2 * i, per_slice) * slice_step;
    }
};

/* For any type and alignment, and rarely called. */
OUT_OF_LINE uint64_t load_value(const hw_place *place, const uint8_t *at)
{
    uint64_t word = 0;
#pragma unroll 1
    for (uint32_t i = 0; i < place->width; i++)
        word = word << 8 | at[place->big_endian ? i : place->width - 1 - i];
    return word;
}

OUT_OF_LINE void store_value(const hw_place *place, uint8_t *at, uint64_t word)
{
#pragma unroll 1
    for (uint32_t i = 0; i < place->width; i++, word >>= 8)
        at[place->big_endian ? place->width - 1 - i : i] = (uint8_t)word;
}

} // namespace

#endif
