/* What all kernels share: launching, finding a unit's memory, and moving values four at a time. */
#ifndef H5WARP_GPU_V1_COMMON_CUH
#define H5WARP_GPU_V1_COMMON_CUH

#include "gpu/runtime/kernel.cuh"
#include "gpu/v1/wave.h"

#define WAVE const __grid_constant__ hw_wave wave

constexpr unsigned THREADS = 256, WARPS = THREADS / HW_LANES, ALL_LANES = 0xffffffff;
constexpr unsigned PER_THREAD = HW_TILE / THREADS;

/* Queues kernels on a wave's CUDA stream, and keeps the first error. */
struct launcher {
    const hw_wave &wave;
    cudaError_t error = cudaSuccess;
    size_t shared_memory = 0;

    template <typename... Parameters, typename... Arguments>
    void operator()(void (*kernel)(hw_wave, Parameters...), dim3 grid, unsigned threads,
                    Arguments... arguments)
    {
        cudaLaunchAttribute early = {};
        early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
        early.val.programmaticStreamSerializationAllowed = 1;
        cudaLaunchConfig_t config = {grid,   dim3(threads),    shared_memory, wave.cuda_stream,
                                     &early, wave.early_launch};
        if (!error)
            error = cudaLaunchKernelEx(&config, kernel, wave, arguments...);
    }

    dim3 per_unit(unsigned blocks = 1, unsigned planes = 1) const
    {
        return dim3(blocks, wave.units, planes);
    }

    /* A grid with a row for each unit or chunk, whose blocks loop over that row's items. It has only
     * enough blocks to fill the GPU, which keeps a launch cheap when it finds no work. A kernel that runs
     * long asks for a `finer` one, so that its last blocks end closer together. */
    dim3 striding(size_t items, unsigned rows, unsigned finer = 1) const
    {
        size_t per_row = HW_DIVIDE_UP(finer * wave.multiprocessors * wave.tuning.blocks_per_sm, rows);
        return dim3((unsigned)HW_DIVIDE_UP(items, HW_DIVIDE_UP(items, per_row)), rows);
    }

    dim3 over_tiles(unsigned values = HW_TILE) const
    {
        return striding(HW_DIVIDE_UP(wave.plan.box_values, values), wave.units);
    }

    bool has_floats() const
    {
        bool any = false;
        for (uint32_t i = 0; i < wave.plan.params.layout.field_count; i++)
            any |= wave.plan.params.layout.fields[i].kind >= H5WARP_FLOAT;
        return any;
    }
};

template <typename T>
DEVICE T *in_slab(const hw_wave &wave, size_t offset)
{
    return reinterpret_cast<T *>(wave.slabs + blockIdx.y * wave.slab.size + offset);
}

DEVICE hw_unit_state &unit_state(const hw_wave &wave)
{
    return *in_slab<hw_unit_state>(wave, 0);
}

DEVICE hw_plane_state &plane_state(const hw_wave &wave, int plane_id)
{
    return *in_slab<hw_plane_state>(wave, wave.slab.states[plane_id]);
}

DEVICE int32_t *keys_of(const hw_wave &wave, int plane_id)
{
    return in_slab<int32_t>(wave, wave.slab.keys[plane_id]);
}

DEVICE uint32_t *residuals_of(const hw_wave &wave, int plane_id)
{
    return in_slab<uint32_t>(wave, wave.slab.residuals[plane_id]);
}

DEVICE uint8_t *contexts_of(const hw_wave &wave, int plane_id)
{
    return in_slab<uint8_t>(wave, wave.slab.contexts[plane_id]);
}

DEVICE hw_histogram *histogram_of(const hw_wave &wave, int plane_id)
{
    return in_slab<hw_histogram>(wave, wave.slab.histograms[plane_id]);
}

DEVICE uint32_t chunk_number(const hw_wave &wave)
{
    return (wave.first_unit + blockIdx.y) / wave.plan.units;
}

DEVICE uint32_t unit_number(const hw_wave &wave)
{
    return (wave.first_unit + blockIdx.y) % wave.plan.units;
}

DEVICE hw_device_chunk &chunk_of(const hw_wave &wave)
{
    return wave.chunks[chunk_number(wave)];
}

/* By a thread block: a stored chunk's method, or HW_METHOD_COUNT if its header is not the plan's. */
DEVICE uint32_t stored_method(const hw_plan &plan, const hw_device_chunk &chunk)
{
    bool same = chunk.size > plan.header_size + HW_CRC_SIZE &&
                hw_version_has_method(chunk.stored[HW_VERSION_OFFSET], chunk.stored[HW_METHOD_OFFSET]);
    HW_EACH(i, same ? plan.header_size : 0)
        same &= i == HW_VERSION_OFFSET || i == HW_METHOD_OFFSET || chunk.stored[i] == plan.header[i];
    return __syncthreads_and(same) ? chunk.stored[HW_METHOD_OFFSET] : HW_METHOD_COUNT;
}

/* Whether the unit has planes to work on. */
DEVICE bool is_coding(const hw_unit_state &state)
{
    return state.active && hw_unit_has_planes(&state.unit);
}

/* Whether interpolation leaves the decoded values themselves, which saves a pass. */
DEVICE bool is_unmapped_by_rows(const hw_unit_state &state)
{
    const hw_map &map = state.unit.map;
    return is_coding(state) && state.by_rows && map.even && map.type.bits == 32 && !hw_has_symbols(&map) &&
           map.signs != HW_SIGNS_IN_SYMBOLS;
}

DEVICE bool has_plane(const hw_wave &wave, int plane_id)
{
    return unit_state(wave).active && hw_unit_has_plane(&unit_state(wave).unit, plane_id);
}

/* The chunk itself if a unit's words lie there as they are, aligned for vectors, and otherwise the slab. */
DEVICE void *words_of(const hw_wave &wave, const hw_place &place)
{
    return place.dense && place.start % 16 == 0 ? chunk_of(wave).raw + place.start
                                                : in_slab<uint8_t>(wave, wave.slab.words);
}

/* By a thread block: copies a structure, and waits until all of it is there. */
template <typename T>
DEVICE void copy_together(T &to, const T &from, size_t size = sizeof(T))
{
    static_assert(alignof(T) % 4 == 0);
    HW_EACH(i, size / 4)
        reinterpret_cast<uint32_t *>(&to)[i] = reinterpret_cast<const uint32_t *>(&from)[i];
    __syncthreads();
}

/* By a thread block: readies a unit for an attempt under `map`, or if not `active`, to sit it out. */
DEVICE void reset_attempt(const hw_wave &wave, bool active, const hw_map &map, uint32_t rank_limit)
{
    hw_unit_state &state = unit_state(wave);
    __syncthreads();
    if (threadIdx.x == 0) {
        state.active = active;
        state.wins = false;
        state.rank_limit = rank_limit;
        state.distinct = 0;
        state.errors = 0;
    }
    if (!active)
        return;
    copy_together(state.unit.map, map);
    HW_EACH(plane_id, wave.slab.planes)
        plane_state(wave, (int)plane_id).blocks_done = 0;
    HW_EACH(tile, HW_DIVIDE_UP(wave.plan.box_values, HW_TILE))
        state.exceptions[tile] = state.tails[tile] = 0;
}

/* By a thread block: counts it in `finished`, and returns whether it is the last of its row to get here. If
 * so, it sees what the others wrote. */
DEVICE bool finishes_last(uint32_t &finished)
{
    __threadfence();
    __syncthreads();
    const bool last = !__syncthreads_and(threadIdx.x || atomicAdd(&finished, 1U) != gridDim.x - 1);
    if (last)
        __threadfence();
    return last;
}

DEVICE unsigned lane_number()
{
    return threadIdx.x % HW_LANES;
}

/* By a warp. The shuffle tells the compiler that its lanes agree, so that it can keep one copy of what
 * follows. */
DEVICE unsigned warp_number()
{
    return __shfl_sync(ALL_LANES, threadIdx.x / HW_LANES, 0);
}

DEVICE unsigned lanes_below()
{
    return (1U << lane_number()) - 1;
}

/* This lane's token in the step that opens a supergroup. */
DEVICE uint32_t lane_flags(const hw_plane_state &own, uint32_t supergroup, uint32_t stream_end)
{
    uint32_t flags = 0, first = supergroup / HW_GROUP + lane_number() * HW_FLAGS_PER_LANE;
    HW_UNROLL
    for (uint32_t k = 0; k < HW_FLAGS_PER_LANE; k++)
        flags |= ((first + k) * HW_GROUP < stream_end && own.u.encoder.zero_groups[first + k]) << k;
    return flags;
}

DEVICE bool is_skipped(uint32_t flags, uint32_t done)
{
    uint32_t group = done / HW_GROUP % HW_GROUPS_PER_SUPERGROUP;
    return (__shfl_sync(ALL_LANES, flags, group / HW_FLAGS_PER_LANE) >> group % HW_FLAGS_PER_LANE) & 1;
}

/* The encoder writes a stream backwards from here. */
DEVICE uint16_t *stream_buffer_end(const hw_wave &wave, int plane_id, uint32_t stream)
{
    const hw_plane &plane = plane_state(wave, plane_id).plane;
    uint32_t count = HW_MIN(plane.stream_length, plane.count - stream * plane.stream_length);
    return reinterpret_cast<uint16_t *>(keys_of(wave, plane_id)) +
           stream * hw_stream_capacity(plane.stream_length) + hw_stream_capacity(count);
}

/* Four values from a 16-byte boundary. Those past `count` read as `padding`, and are not written. */
template <typename T>
struct alignas(16) quad {
    T at[4];
};

template <typename T>
DEVICE quad<T> load_quad(const T *values, uint32_t first, uint32_t count, T padding = 0)
{
    if (first + 4 <= count)
        return *reinterpret_cast<const quad<T> *>(values + first);
    quad<T> some;
    HW_UNROLL
    for (uint32_t k = 0; k < 4; k++)
        some.at[k] = first + k < count ? values[first + k] : padding;
    return some;
}

template <typename T>
DEVICE void store_quad(T *values, uint32_t first, uint32_t count, const quad<T> &some)
{
    if (first + 4 <= count) {
        *reinterpret_cast<quad<T> *>(values + first) = some;
        return;
    }
    HW_UNROLL
    for (uint32_t k = 0; k < 4; k++)
        if (first + k < count)
            values[first + k] = some.at[k];
}

/* Calls visit(first) for each four values that this thread takes. All of a warp's lanes make each call, so
 * that they can work together in it, and so `first` may lie past the end. */
template <typename Visit>
DEVICE void for_each_quad(uint32_t count, Visit visit)
{
    for (uint32_t tile = blockIdx.x * HW_TILE; tile < count; tile += gridDim.x * HW_TILE) {
        HW_UNROLL
        for (uint32_t part = 0; part < HW_TILE; part += 4 * THREADS)
            visit(tile + part + 4 * threadIdx.x);
    }
}

#define FOR_EACH_IN_ROW(i, count)                                                                            \
    for (uint32_t i = blockIdx.x * blockDim.x + threadIdx.x; i < (count); i += gridDim.x * blockDim.x)

/* hw_map_tail_width, from registers and in the words' own width. */
struct tail_rule {
    const hw_type type;
    const int exponent, zeros;

    __device__ __forceinline__ explicit tail_rule(const hw_map &map)
        : type(map.type), exponent(map.exponent), zeros(map.zeros)
    {
    }

    template <typename Word>
    __device__ __forceinline__ uint32_t width(Word word) const
    {
        return hw_tail_width(type, exponent, zeros,
                             (uint32_t)((word & (Word)(hw_sign_bit(type) - 1)) >> type.mantissa));
    }
};

/* `threads` threads take part, and this is number `thread` of them. Between the ends they store 16 aligned
 * bytes at a time, shifted into place from aligned loads. */
DEVICE void copy_bytes(uint8_t *__restrict__ to, const uint8_t *__restrict__ from, size_t bytes,
                       size_t thread, size_t threads)
{
    const uint32_t unaligned = -reinterpret_cast<uintptr_t>(to) % 16;
    const uint32_t skew = (reinterpret_cast<uintptr_t>(from) + unaligned) % 4;
    /* The ends are long enough that no load reaches outside the source. */
    const size_t head = HW_MIN((size_t)unaligned + (unaligned < skew ? 16 : 0), bytes);
    const size_t quads = (bytes - HW_MIN(head + (skew ? 4 : 0), bytes)) / 16;
    const uint32_t *words = reinterpret_cast<const uint32_t *>(from + head - skew);
#pragma unroll 2
    for (size_t i = thread; i < quads; i += threads) {
        quad<uint32_t> some;
        HW_UNROLL
        for (size_t k = 0; k < 4; k++)
            some.at[k] =
                __funnelshift_r(words[4 * i + k], k < 3 || skew ? words[4 * i + k + 1] : 0, 8 * skew);
        reinterpret_cast<quad<uint32_t> *>(to + head)[i] = some;
    }
    for (size_t i = thread; i < bytes - 16 * quads; i += threads) {
        size_t at = i < head ? i : i + 16 * quads;
        to[at] = from[at];
    }
}

#endif
