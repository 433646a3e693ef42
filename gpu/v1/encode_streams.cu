/* rANS encoding. A warp takes a stream, with a lane for each state, and works from its last step to its
 * first. */
#include "gpu/v1/bitmap.cuh"

namespace
{

/* Small blocks spread a few streams over many multiprocessors. */
constexpr unsigned ENCODER_WARPS = 2, BLOCKS_PER_SM = 12, GROUP_STEPS = HW_GROUP / HW_LANES;

struct encoder {
    uint16_t *buffer;
    uint32_t front; /* the first word written so far; it never reaches 0 */
    uint32_t state = HW_STATE_FLOOR;
    const uint32_t below = lanes_below();

    /* The full lanes write their low 16 bits, in lane order. The others write to the unused word 0, which
     * is quicker than a branch. */
    __device__ __forceinline__ void renormalize(bool full)
    {
        uint32_t writing = __ballot_sync(ALL_LANES, full);
        front -= __popc(writing);
        buffer[(front + __popc(writing & below)) & (0 - (uint32_t)full)] = (uint16_t)state;
        state >>= full ? 16 : 0;
    }

    __device__ __forceinline__ void push_bits(uint32_t bits, uint32_t count)
    {
        renormalize(hw_state_full_for_bits(state, count));
        state = (state << count) | (bits & ((1U << count) - 1));
    }

    /* Divides by multiplying. The reciprocal is rounded down, by so little that the quotient is at most 1
     * short. */
    __device__ __forceinline__ void push_token(hw_encoder_entry entry)
    {
        uint32_t frequency = hw_entry_frequency(entry.entry);
        renormalize(hw_state_full(state, frequency));
        uint32_t quotient = __umulhi(state, entry.reciprocal);
        state = hw_push_token(state, quotient + (state - quotient * frequency >= frequency), entry.entry);
    }
};

struct group {
    uint32_t residuals[GROUP_STEPS], contexts[GROUP_STEPS];
};

DEVICE group load_group(const uint32_t *residuals, const uint8_t *contexts, uint32_t first)
{
    group loaded;
    residuals += first + lane_number();
    contexts += first + lane_number();
    HW_UNROLL
    for (uint32_t step = 0; step < GROUP_STEPS; step++) {
        loaded.residuals[step] = residuals[step * HW_LANES];
        loaded.contexts[step] = contexts[step * HW_LANES];
    }
    return loaded;
}

/* `halves` is how many halves of raw bits the residuals can have. */
template <int halves>
DEVICE void push_steps(encoder &coder, const group &loaded, const uint32_t *tokens,
                       const hw_encoder_entry *entries, uint32_t steps)
{
    HW_UNROLL
    for (int step = GROUP_STEPS - 1; step >= 0; step--) {
        if (step >= (int)steps)
            continue;
        HW_UNROLL
        for (int half = halves - 1; half >= 0; half--)
            coder.push_bits(loaded.residuals[step] >> 16 * half, hw_raw_half_count(tokens[step], half));
        coder.push_token(entries[step]);
    }
}

/* Lane i of `of_context` holds where the table of context i starts, so a shuffle looks it up. */
DEVICE void encode_group(encoder &coder, const group &loaded, uint32_t steps, const hw_plane_state &own,
                         uint32_t of_context)
{
    hw_encoder_entry entries[GROUP_STEPS];
    uint32_t tokens[GROUP_STEPS], all = 0;
    HW_UNROLL
    for (uint32_t step = 0; step < GROUP_STEPS; step++)
        all |= tokens[step] = loaded.residuals[step];
    const bool has_raw_bits = __any_sync(ALL_LANES, all >= 16),
               has_upper_bits = __any_sync(ALL_LANES, all >> 19);
    if (has_raw_bits) {
        HW_UNROLL
        for (uint32_t step = 0; step < GROUP_STEPS; step++)
            tokens[step] = hw_token(tokens[step]);
    }
    HW_UNROLL
    for (int step = GROUP_STEPS - 1; step >= 0; step--)
        entries[step] =
            own.u.encoder.entries[__shfl_sync(ALL_LANES, of_context, loaded.contexts[step]) + tokens[step]];
    if (steps == GROUP_STEPS && !has_raw_bits)
        push_steps<0>(coder, loaded, tokens, entries, GROUP_STEPS);
    else if (steps == GROUP_STEPS && !has_upper_bits)
        push_steps<1>(coder, loaded, tokens, entries, GROUP_STEPS);
    else
        push_steps<2>(coder, loaded, tokens, entries, steps);
}

DEVICE void encode_stream(const hw_wave &wave, int plane_id, uint32_t stream)
{
    hw_plane_state &own = plane_state(wave, plane_id);
    const hw_plane &plane = own.plane;
    const uint32_t first = stream * plane.stream_length,
                   count = HW_MIN(plane.stream_length, plane.count - first);
    const uint32_t *residuals = residuals_of(wave, plane_id) + first;
    const uint8_t *contexts = contexts_of(wave, plane_id) + first;
    const uint32_t capacity = hw_stream_capacity(count);
    encoder coder = {stream_buffer_end(wave, plane_id, stream) - capacity, capacity};
    uint32_t done = HW_ROUND_UP(count, HW_GROUP), section_start = UINT32_MAX, of_context = 0;
    while (done) {
        const uint32_t supergroup = (done - 1) / HW_SUPERGROUP * HW_SUPERGROUP,
                       flags = lane_flags(own, first + supergroup, first + count);
        /* The group to code next is loaded while this one is coded. */
        auto next_after = [&](uint32_t position) {
            while (position > supergroup && is_skipped(flags, position - HW_GROUP))
                position -= HW_GROUP;
            return position;
        };
        done = next_after(done);
        group next = load_group(residuals, contexts, HW_MAX(done, (uint32_t)HW_GROUP) - HW_GROUP);
        while (done > supergroup) {
            const uint32_t at = done - HW_GROUP;
            const group loaded = next;
            done = next_after(at);
            next = load_group(residuals, contexts, HW_MAX(done, (uint32_t)HW_GROUP) - HW_GROUP);
            if (first + at < section_start) {
                uint32_t section = hw_section_of(plane.sections, first + at);
                section_start = plane.sections[section].start;
                of_context = own.of_context[section][lane_number()] * HW_TOKENS;
            }
            encode_group(coder, loaded, HW_MIN(GROUP_STEPS, HW_DIVIDE_UP(count - at, HW_LANES)), own,
                         of_context);
        }
        coder.push_token(own.u.encoder.entries[HW_FLAG_TABLE * HW_TOKENS + flags]);
    }
    uint16_t *start = coder.buffer + coder.front - HW_STATE_WORDS;
    start[2 * lane_number()] = (uint16_t)coder.state;
    start[2 * lane_number() + 1] = (uint16_t)(coder.state >> 16);
    if (lane_number() == 0)
        own.stream_ends[stream] = 2 * (capacity - coder.front + HW_STATE_WORDS);
}

/* No stream needs the headers, so the first block writes those while the others code. */
OUT_OF_LINE void write_headers(const hw_wave &wave, hw_plane &plane)
{
    __shared__ hw_record_scratch records;
#pragma unroll 1
    for (int plane_id = 0; plane_id < (int)wave.slab.planes; plane_id++) {
        if (!has_plane(wave, plane_id))
            continue;
        hw_plane_state &own = plane_state(wave, plane_id);
        copy_together(plane, own.plane);
        uint32_t size = hw_write_plane_header(&plane, &own.u.encoder.tables, own.u.encoder.header,
                                              own.u.encoder.record_buffers, &records);
        if (threadIdx.x == 0)
            own.header_size = size;
    }
}

/* After the first block come `stream_blocks` for the streams. Any others take the bitmap's tiles. */
__global__ void __launch_bounds__(ENCODER_WARPS *HW_LANES, BLOCKS_PER_SM)
    encode_streams(WAVE, uint32_t stream_blocks)
{
    await_last_kernel();
    __shared__ union {
        hw_plane plane;
        bitmap_memory bitmap;
    } memory;
    if (blockIdx.x == 0)
        return write_headers(wave, memory.plane);
    if (blockIdx.x > stream_blocks) {
        /* The warp varies, or the tiles on a multiprocessor would compete for the same schedulers. */
        const uint32_t warp = hw_hash(blockIdx.x + gridDim.x * blockIdx.y) % ENCODER_WARPS;
        if (has_bitmap(unit_state(wave)) && threadIdx.x / HW_LANES == warp)
            encode_bitmap(wave, blockIdx.x - 1 - stream_blocks, gridDim.x - 1 - stream_blocks, memory.bitmap);
        return;
    }
    /* The streams of all the unit's planes are numbered in one sequence, and dealt out to the warps. */
    uint32_t stream = (blockIdx.x - 1) * ENCODER_WARPS + warp_number();
#pragma unroll 1
    for (int plane_id = 0; plane_id < (int)wave.slab.planes; plane_id++) {
        const hw_plane &plane = plane_state(wave, plane_id).plane;
        const uint32_t streams = has_plane(wave, plane_id) && plane.table_count ? hw_stream_count(&plane) : 0;
        for (; stream < streams; stream += stream_blocks * ENCODER_WARPS)
            encode_stream(wave, plane_id, stream);
        stream -= streams;
    }
}

} // namespace

cudaError_t hw_launch_encode_streams(const hw_wave *wave)
{
    launcher launch{*wave};
    uint32_t streams = HW_DIVIDE_UP(wave->plan.box_values, HW_MIN_STREAM) + 1;
    uint32_t stream_blocks = HW_DIVIDE_UP(streams, ENCODER_WARPS);
    uint32_t bitmap_blocks = bitmap_warps(*wave, BLOCKS_PER_SM * wave->multiprocessors);
    launch(encode_streams, launch.per_unit(1 + stream_blocks + bitmap_blocks), ENCODER_WARPS * HW_LANES,
           stream_blocks);
    return launch.error;
}
