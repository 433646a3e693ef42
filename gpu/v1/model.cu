/* Finds each residual's token and context, counts them in a histogram, and builds the tables. */
#include "gpu/v1/common.cuh"

namespace
{

/* A thread block takes a part of a stream, a tile at a time, and each warp one group of the tile. The
 * history is a ring buffer in shared memory. */
constexpr uint32_t RING = 2 * HW_HISTORY, CELLS = HW_CONTEXTS * HW_TOKENS, SUMS = 3 * 256;
static_assert(HW_GROUP == PER_THREAD * HW_LANES && HW_HISTORY + 2 * HW_TILE <= RING);

struct model_memory {
    uint2 history[RING / 8];
    uint32_t counts[CELLS];
    uint8_t contexts[SUMS];
};

/* The tokens of a thread's eight residuals, a byte each. */
DEVICE uint2 load_tokens(const uint32_t *residuals)
{
    uint32_t halves[2] = {0, 0};
    HW_UNROLL
    for (int half = 0; half < 2; half++) {
        quad<uint32_t> some = reinterpret_cast<const quad<uint32_t> *>(residuals)[half];
        HW_UNROLL
        for (int k = 0; k < 4; k++)
            halves[half] |= hw_token(some.at[k]) << 8 * k;
    }
    return uint2{halves[0], halves[1]};
}

DEVICE uint32_t sizes_of(uint32_t tokens, uint32_t offset)
{
    if (!offset && !(tokens & 0xc0c0c0c0))
        return tokens;
    uint32_t sizes = 0;
    HW_UNROLL
    for (int k = 0; k < 4; k++)
        sizes |= hw_token_size(tokens >> 8 * k, offset) << 8 * k;
    return sizes;
}

/* The history's entries for eight tokens. Four threads hold a step, and pass each other the sizes at their
 * ends. No byte overflows, so each addition serves four. */
DEVICE uint2 make_history(uint2 tokens, uint32_t offset)
{
    uint32_t low = sizes_of(tokens.x, offset), high = sizes_of(tokens.y, offset);
    uint32_t before = __shfl_up_sync(ALL_LANES, high, 1), after = __shfl_down_sync(ALL_LANES, low, 1);
    before = threadIdx.x % 4 == 0 ? low << 24 : before;
    after = threadIdx.x % 4 == 3 ? high >> 24 : after;
    return uint2{2 * low + __funnelshift_r(before, low, 24) + __funnelshift_r(low, high, 8),
                 2 * high + __funnelshift_r(low, high, 24) + __funnelshift_r(high, after, 8)};
}

/* Adds eight entries of the history to four pairs of 16-bit sums: bytes 0 and 2, 1 and 3, 4 and 6, 5 and 7.
 */
DEVICE void add_history(const model_memory &memory, uint32_t position, uint32_t sums[4])
{
    const uint32_t *words = reinterpret_cast<const uint32_t *>(memory.history), word = position / 4;
    uint32_t three[3];
    HW_UNROLL
    for (uint32_t i = 0; i < 3; i++)
        three[i] = words[(word + i) % (RING / 4)];
    HW_UNROLL
    for (int half = 0; half < 2; half++) {
        uint32_t four = __funnelshift_r(three[half], three[half + 1], 8 * position);
        sums[2 * half] += four & 0x00ff00ff;
        sums[2 * half + 1] += (four >> 8) & 0x00ff00ff;
    }
}

/* Counts a thread's eight tokens under their contexts, and returns the contexts. */
DEVICE uint2 count_tokens(model_memory &memory, const hw_section &section, uint32_t position, uint32_t done,
                          uint2 tokens)
{
    uint32_t sums[4] = {0, 0, 0, 0}, contexts[2] = {0, 0};
    HW_UNROLL
    for (int which = 0; which < 3; which++)
        if (done >= section.lags[0])
            add_history(memory, position - hw_lag(&section, which, done), sums);
    HW_UNROLL
    for (int k = 0; k < 8; k++) {
        uint32_t sum = (sums[k / 4 * 2 + k % 2] >> 16 * (k / 2 % 2)) & 0xffff;
        uint32_t context = memory.contexts[done >= section.lags[0] ? sum : SUMS - 1];
        contexts[k / 4] |= context << 8 * (k % 4);
        atomicAdd(
            &memory.counts[context * HW_TOKENS + (((k < 4 ? tokens.x : tokens.y) >> 8 * (k % 4)) & 0xff)],
            1U);
    }
    return uint2{contexts[0], contexts[1]};
}

DEVICE void model_piece(const hw_wave &wave, int plane_id, model_memory &memory, uint32_t stream_start,
                        uint32_t first, uint32_t end)
{
    hw_plane_state &own = plane_state(wave, plane_id);
    const hw_plane &plane = own.plane;
    const uint32_t *residuals = residuals_of(wave, plane_id), offset = plane.token_offset;
    const uint32_t mine = PER_THREAD * threadIdx.x, padded = HW_ROUND_UP(plane.count, HW_LANES);
    /* A part that starts within a stream first rebuilds the history before it. */
    for (uint32_t at = first - HW_MIN(first - stream_start, (uint32_t)HW_HISTORY) + mine; at < first;
         at += HW_TILE)
        memory.history[at % RING / 8] = make_history(load_tokens(residuals + at), offset);
    for (uint32_t number = hw_section_of(plane.sections, first); first < end; number++) {
        const hw_section section = plane.sections[number];
        const uint32_t stop = HW_MIN(plane.sections[number + 1].start, end);
        uint2 next = first + mine < stop ? load_tokens(residuals + first + mine) : uint2{0, 0};
        for (; first < stop; first = HW_MIN(first + HW_TILE, stop)) {
            const uint32_t at = first + mine;
            const uint2 tokens = next;
            if (at + HW_TILE < stop)
                next = load_tokens(residuals + at + HW_TILE);
            if (at < stop)
                memory.history[at % RING / 8] = make_history(tokens, offset);
            __syncthreads();
            if (at >= stop)
                continue;
            bool zero = !__any_sync(ALL_LANES, tokens.x | tokens.y);
            if (lane_number() == 0)
                own.u.encoder.zero_groups[at / HW_GROUP] = zero;
            if (!zero && at < padded)
                reinterpret_cast<uint2 *>(contexts_of(wave, plane_id))[at / 8] =
                    count_tokens(memory, section, at, (at - stream_start) / HW_LANES * HW_LANES, tokens);
        }
        __syncthreads();
        HW_EACH(cell, CELLS)
            if (memory.counts[cell]) {
                atomicAdd(&histogram_of(wave, plane_id)->cells[number][0][0] + cell, memory.counts[cell]);
                memory.counts[cell] = 0;
            }
        __syncthreads();
    }
}

__global__ void __launch_bounds__(THREADS) model(WAVE)
{
    await_last_kernel();
    __shared__ model_memory memory;
    if (!is_coding(unit_state(wave)))
        return;
    HW_EACH(sum, SUMS)
        memory.contexts[sum] = hw_context(sum);
    hw_clear_together(memory.counts, sizeof memory.counts);
#pragma unroll 1
    for (int plane_id = 0; plane_id < (int)wave.slab.planes; plane_id++) {
        if (!has_plane(wave, plane_id))
            continue;
        /* Equal parts of the plane, cut again where streams end. */
        const hw_plane &plane = plane_state(wave, plane_id).plane;
        const uint32_t length = plane.stream_length,
                       part = HW_ROUND_UP(HW_DIVIDE_UP(plane.count, gridDim.x), HW_TILE);
        const uint32_t end = HW_MIN((blockIdx.x + 1) * part, HW_ROUND_UP(plane.count, HW_GROUP));
        for (uint32_t first = blockIdx.x * part, stop; first < end; first = stop) {
            stop = HW_MIN((first / length + 1) * length, end);
            model_piece(wave, plane_id, memory, first / length * length, first, stop);
        }
    }
}

constexpr unsigned TABLE_THREADS = 1024;

__global__ void __launch_bounds__(TABLE_THREADS) build_tables(WAVE)
{
    await_last_kernel();
    __shared__ hw_plane plane;
    __shared__ hw_tables tables;
    __shared__ hw_table_scratch scratch;
    const int plane_id = blockIdx.z;
    if (!has_plane(wave, plane_id))
        return;
    hw_plane_state &own = plane_state(wave, plane_id);
    hw_histogram *histogram = histogram_of(wave, plane_id);
    copy_together(plane, own.plane);
    const uint32_t supergroups = HW_DIVIDE_UP(plane.stream_length, HW_SUPERGROUP);
    HW_EACH(i, hw_stream_count(&plane) * supergroups * HW_LANES) {
        uint32_t start = i / HW_LANES / supergroups * plane.stream_length,
                 supergroup = start + i / HW_LANES % supergroups * HW_SUPERGROUP;
        uint32_t end = HW_MIN(start + plane.stream_length, plane.count);
        if (supergroup < end)
            atomicAdd(&histogram->flags[lane_flags(own, supergroup, end)], 1U);
    }
    __syncthreads();
    hw_build_tables(&plane, histogram, &tables, &scratch);
    copy_together(own.u.encoder.tables, tables);
    hw_copy_together(own.of_context[0], tables.of_context[0], plane.section_count * HW_CONTEXTS);
    HW_EACH(i, plane.table_count * HW_TOKENS) {
        uint32_t entry = tables.entries[i / HW_TOKENS][i % HW_TOKENS];
        own.u.encoder.entries[i] = {entry, UINT32_MAX / HW_MAX(hw_entry_frequency(entry), 1U)};
    }
    if (threadIdx.x == 0)
        own.plane.table_count = plane.table_count;
}

} // namespace

cudaError_t hw_launch_model(const hw_wave *wave)
{
    launcher launch{*wave};
    launch(model, launch.over_tiles(2 * HW_TILE), THREADS);
    launch(build_tables, launch.per_unit(1, wave->slab.planes), TABLE_THREADS);
    return launch.error;
}
