/* rANS decoding. A warp takes a stream, with a lane for each state, and the warps of a block share a
 * plane's tables in shared memory. Each step depends on the last, so the aim throughout is to keep memory
 * loads and branches off that chain. */
#include "gpu/v1/bitmap.cuh"

namespace
{

/* The stream's words pass through a ring buffer of QUEUE words, filled FETCH at a time. SUMS covers every
 * sum of three entries of the history. */
constexpr uint32_t QUEUE = 512, FETCH = 128, SUMS = 3 * 256, GROUP_STEPS = HW_GROUP / HW_LANES;
/* Words that top_up() makes ready: enough for eight steps with no raw bits, or four with up to 16. */
constexpr uint32_t RESERVE = HW_GROUP;
/* After a group with raw bits, this many more are expected to have them. */
constexpr int GROUPS_PER_GUESS = 4;
constexpr uint32_t FEW_UNITS = 8, WARP_SCHEDULERS = 4, BLOCKS_PER_SM = 2;
static_assert(RESERVE + FETCH <= QUEUE);

struct alignas(16) warp_memory {
    uint8_t history[HW_HISTORY + HW_GROUP]; /* a ring, then its first group again, so that no read wraps */
    uint16_t queue[QUEUE];
    uint8_t table_of_sum[SUMS];
};

static_assert(HW_MOST_STREAM_WARPS * (sizeof(bitmap_memory) - sizeof(warp_memory)) <=
                  sizeof(hw_search_tables),
              "each warp of a block can hold a bitmap's tile instead");

struct decoder {
    const hw_search_tables &search;
    warp_memory &memory;
    const uint16_t *words;
    uint32_t size, state;
    uint32_t used = 0, queued = 0; /* like the size, in words */
    uint32_t ahead[FETCH / HW_LANES] =
        {}; /* the next fetch; packing two to a register would wait for the loads */
    const uint32_t below = lanes_below();

    /* Past the end it repeats the last word, since choosing a zero instead would wait for the load. */
    __device__ __forceinline__ void fetch()
    {
        HW_UNROLL
        for (uint32_t k = 0; k < FETCH / HW_LANES; k++) {
            uint32_t at = queued + k * HW_LANES + lane_number();
            ahead[k] = words[HW_MIN((int32_t)at, (int32_t)size - 1)];
        }
    }

    /* Fills the reserve from words that were loaded earlier, and starts loading the next. */
    __device__ __forceinline__ void top_up()
    {
#pragma unroll 1
        while (used + RESERVE > queued) {
            __syncwarp();
            HW_UNROLL
            for (uint32_t k = 0; k < FETCH / HW_LANES; k++)
                memory.queue[queued % QUEUE + k * HW_LANES + lane_number()] = ahead[k];
            queued += FETCH;
            fetch();
            __syncwarp();
        }
    }

    __device__ __forceinline__ void refill()
    {
        bool low = state < HW_STATE_FLOOR;
        uint32_t refilling = __ballot_sync(ALL_LANES, low);
        uint32_t word = memory.queue[(used + __popc(refilling & below)) % QUEUE];
        state = low ? (state << 16) | word : state;
        used += __popc(refilling);
    }

    __device__ __forceinline__ uint32_t pop_token(uint32_t table)
    {
        uint32_t slot = state % HW_PROBABILITY_ONE, word = search.words[table][slot / HW_SLOTS_PER_WORD];
        uint32_t entry = search.tokens[(word >> 16) + __popc(word << (31 - slot % HW_SLOTS_PER_WORD)) - 1];
        uint32_t rest = state >> HW_PROBABILITY_BITS;
        state = ((entry >> 8) & 0xfff) * rest + (rest + slot - (entry >> 20));
        refill();
        return entry & 0xff;
    }

    __device__ __forceinline__ uint32_t pop_bits(uint32_t count)
    {
        uint32_t bits = state & ((1U << count) - 1);
        state >>= count;
        refill();
        return bits;
    }

    /* `halves` is how many halves of raw bits the residual can have. */
    template <int halves>
    __device__ __forceinline__ uint32_t pop_residual(uint32_t token)
    {
        uint32_t residual = halves ? hw_token_base(token) : token;
        HW_UNROLL
        for (int half = 0; half < halves; half++)
            residual |= pop_bits(hw_raw_half_count(token, half)) << 16 * half;
        return residual;
    }

    __device__ __forceinline__ void rewind(uint32_t earlier_state, uint32_t earlier_used)
    {
        state = earlier_state;
        used = earlier_used;
        queued = used / FETCH * FETCH;
        fetch();
    }
};

/* How many 16-bit halves of raw bits the greatest of a warp's tokens has: 0, 1 or 2. */
DEVICE int halves_for(uint32_t greatest)
{
    return __any_sync(ALL_LANES, hw_raw_half_count(greatest, 0)) +
           __any_sync(ALL_LANES, hw_raw_half_count(greatest, 1));
}

DEVICE uint32_t history_entry(uint32_t token, uint32_t offset)
{
    const uint32_t size = hw_clamp((int32_t)(token - offset), 0, 63); /* hw_token_size, without narrowing */
    return 2 * size + __shfl_up_sync(ALL_LANES, size, 1) + __shfl_down_sync(ALL_LANES, size, 1);
}

/* The slow path, for any group. Returns how many halves of raw bits it met. */
DEVICE int decode_steps(decoder &coder, const hw_section &section, uint32_t offset, uint32_t done,
                        uint32_t steps, uint32_t *residuals)
{
    uint8_t *history = coder.memory.history;
    uint32_t greatest = 0;
#pragma unroll 1
    for (uint32_t at = done + lane_number(); steps--; done += HW_LANES, at += HW_LANES) {
        uint32_t sum = 0;
        HW_UNROLL
        for (int which = 0; which < 3; which++)
            sum += history[(at - hw_lag(&section, which, done)) % HW_HISTORY];
        coder.top_up();
        uint32_t token = coder.pop_token(coder.memory.table_of_sum[done >= section.lags[0] ? sum : SUMS - 1]);
        __syncwarp();
        history[at % HW_HISTORY] = history_entry(token, offset);
        residuals[at] = coder.pop_residual<2>(token);
        greatest = HW_MAX(greatest, token);
        __syncwarp();
    }
    return halves_for(greatest);
}

/* The fast path, without a branch, for a whole group over which the lags stay the same. It assumes at most
 * `halves` halves of raw bits, and returns how many it met; if that is more, its output is wrong. If
 * `ahead`, no lag reaches into the step before, so a step's tables are looked up while that one is
 * decoded. */
template <int halves, bool ahead>
DEVICE int decode_fast(decoder &coder, const hw_section &section, uint32_t offset, uint32_t done,
                       uint32_t *residuals)
{
    uint8_t *history = coder.memory.history + lane_number(), *own = history + done % HW_HISTORY;
    uint8_t *copy = done % HW_HISTORY ? own : history + HW_HISTORY;
    const uint8_t *earlier[3];
    HW_UNROLL
    for (int which = 0; which < 3; which++)
        earlier[which] = history + (done - hw_lag(&section, which, done)) % HW_HISTORY;
    auto table_at = [&](uint32_t i) {
        return coder.memory.table_of_sum[earlier[0][i] + earlier[1][i] + earlier[2][i]];
    };
    residuals += done + lane_number();
    uint32_t next = ahead ? table_at(0) : 0, greatest = 0;
    HW_UNROLL
    for (uint32_t i = 0; i < HW_GROUP; i += HW_LANES) {
        if (i * (halves + 1) % RESERVE == 0)
            coder.top_up();
        uint32_t table = ahead ? next : table_at(i);
        if (ahead && i + HW_LANES < HW_GROUP)
            next = table_at(i + HW_LANES);
        uint32_t token = coder.pop_token(table), entry = history_entry(token, offset);
        residuals[i] = coder.pop_residual<halves>(token);
        greatest = HW_MAX(greatest, token);
        __syncwarp();
        own[i] = copy[i] = entry;
        __syncwarp();
    }
    return halves_for(greatest);
}

/* Whether the group starts so early in its stream that hw_lag gives different answers within it. */
DEVICE bool lags_change(const hw_section &section, uint32_t done)
{
    return done < section.lags[0] || section.lags[1] - done - 1 < HW_GROUP ||
           section.lags[2] - done - 1 < HW_GROUP;
}

/* Tries the fast path with a guess at the halves of raw bits. If the guess was too low, it rewinds and
 * takes the slow path. */
DEVICE int decode_group(decoder &coder, const hw_section &section, uint32_t offset, uint32_t done,
                        uint32_t count, int guess, uint32_t *residuals)
{
    uint2 *eights = reinterpret_cast<uint2 *>(coder.memory.history) + lane_number(),
          &own = eights[done % HW_HISTORY / 8];
    if (guess < 2 && done + HW_GROUP <= count && !lags_change(section, done)) {
        const uint32_t state = coder.state, used = coder.used;
        const uint2 overwritten = own;
        const bool ahead = section.lags[0] >= 2 * HW_LANES;
        int halves = guess   ? decode_fast<1, false>(coder, section, offset, done, residuals)
                     : ahead ? decode_fast<0, true>(coder, section, offset, done, residuals)
                             : decode_fast<0, false>(coder, section, offset, done, residuals);
        if (halves <= guess)
            return halves;
        coder.rewind(state, used);
        own = overwritten;
        __syncwarp();
    }
    int halves = decode_steps(coder, section, offset, done,
                              HW_MIN(GROUP_STEPS, HW_DIVIDE_UP(count - done, HW_LANES)), residuals);
    eights[HW_HISTORY / 8] = eights[0];
    __syncwarp();
    return halves;
}

DEVICE bool decode_stream(const hw_plane_state &own, const hw_search_tables &search, warp_memory &memory,
                          const uint8_t *bytes, uint32_t size, uint32_t first, uint32_t *residuals)
{
    const hw_plane &plane = own.plane;
    const uint16_t *words = reinterpret_cast<const uint16_t *>(bytes);
    const uint32_t count = HW_MIN(plane.stream_length, plane.count - first), offset = plane.token_offset;
    if (size < 2 * HW_STATE_WORDS)
        return false;
    decoder coder = {search, memory, words + HW_STATE_WORDS, size / 2 - HW_STATE_WORDS,
                     words[2 * lane_number()] | ((uint32_t)words[2 * lane_number() + 1] << 16)};
    if (__any_sync(ALL_LANES, coder.state < HW_STATE_FLOOR))
        return false;
    coder.fetch();
    hw_section section = {};
    uint32_t flags = 0, section_end = 0;
    int raw_bits_expected = GROUPS_PER_GUESS;
    for (uint32_t done = 0; done < count; done += HW_GROUP) {
        if (done % HW_SUPERGROUP == 0) {
            coder.top_up();
            flags = coder.pop_token(HW_FLAG_TABLE);
            coder.pop_residual<2>(flags);
        }
        if (first + done >= section_end) {
            uint32_t number = hw_section_of(plane.sections, first + done);
            section = plane.sections[number];
            section_end = plane.sections[number + 1].start;
            uint32_t of_context = own.of_context[number][lane_number()];
            for (uint32_t sum = lane_number(); sum < SUMS; sum += HW_LANES)
                memory.table_of_sum[sum] = __shfl_sync(ALL_LANES, of_context, hw_context(sum));
            __syncwarp();
        }
        if (is_skipped(flags, done)) {
            uint2 *eights = reinterpret_cast<uint2 *>(memory.history) + lane_number();
            eights[done % HW_HISTORY / 8] = uint2{0, 0};
            eights[HW_HISTORY / 8] = eights[0];
            for (uint32_t half = 0; half < 2; half++)
                reinterpret_cast<uint4 *>(residuals + done)[half * HW_LANES + lane_number()] =
                    uint4{0, 0, 0, 0};
            __syncwarp();
        } else {
            /* A wrong guess costs several right ones, so raw bits are expected for a while after they stop.
             */
            int halves = decode_group(coder, section, offset, done, count,
                                      HW_DIVIDE_UP(raw_bits_expected, GROUPS_PER_GUESS), residuals);
            raw_bits_expected = HW_MAX(raw_bits_expected - 1, halves * GROUPS_PER_GUESS);
        }
    }
    return !__any_sync(ALL_LANES, coder.state != HW_STATE_FLOOR) && coder.used == coder.size;
}

/* By a thread block. Returns how many blocks the plane takes, so that the next plane can start with the
 * idle ones. `block` counts from this plane's first. */
DEVICE uint32_t decode_plane(const hw_wave &wave, int plane_id, uint32_t block, uint4 *shared)
{
    const hw_plane_state &own = plane_state(wave, plane_id);
    const hw_plane &plane = own.plane;
    uint32_t *residuals = residuals_of(wave, plane_id);
    if (!plane.table_count) {
        FOR_EACH_IN_ROW(i, plane.count)
            residuals[i] = 0;
        return 0;
    }
    hw_search_tables &search = *reinterpret_cast<hw_search_tables *>(shared);
    const uint32_t warps = blockDim.x / HW_LANES, warp = warp_number(), streams = hw_stream_count(&plane);
    const hw_unit_state &state = unit_state(wave);
    const uint8_t *body = state.in + state.unit.starts[HW_PART_PLANES + plane_id] + own.header_size;
    for (; block * warps < streams; block += gridDim.x) {
        __syncthreads();
        copy_together(search.words, own.u.search.words, plane.table_count * sizeof search.words[0]);
        copy_together(search.tokens, own.u.search.tokens, own.used_tokens * sizeof search.tokens[0]);
        uint32_t stream = block * warps + warp, first = stream * plane.stream_length, start, size;
        if (stream < streams &&
            !(hw_find_piece(body, state.unit.sizes[HW_PART_PLANES + plane_id] - own.header_size, streams,
                            stream, &start, &size) &&
              decode_stream(own, search, reinterpret_cast<warp_memory *>(&search + 1)[warp], body + start,
                            size, first, residuals + first)))
            chunk_of(wave).damaged = true;
    }
    return HW_DIVIDE_UP(streams, warps);
}

__global__ void __launch_bounds__(HW_MOST_STREAM_WARPS *HW_LANES, BLOCKS_PER_SM) decode_streams(WAVE)
{
    await_last_kernel();
    DYNAMIC_SHARED(shared);
    uint32_t block = blockIdx.x;
#pragma unroll 1
    for (int plane_id = 0; plane_id < (int)wave.slab.planes; plane_id++)
        if (has_plane(wave, plane_id))
            block = (block + gridDim.x - decode_plane(wave, plane_id, block, shared) % gridDim.x) % gridDim.x;
    if (!has_bitmap(unit_state(wave)))
        return;
    __syncthreads();
    const uint32_t warps = blockDim.x / HW_LANES, warp = warp_number();
    decode_bitmap(wave, block * warps + warp, gridDim.x * warps,
                  reinterpret_cast<bitmap_memory *>(shared)[warp]);
}

} // namespace

cudaError_t hw_launch_decode_streams(const hw_wave *wave)
{
    launcher launch{*wave};
    uint32_t warps = (wave->shared_memory - sizeof(hw_search_tables)) / sizeof(warp_memory);
    /* A multiprocessor has four warp schedulers. With few units, the streams finish soonest with one warp
     * to each. */
    warps = HW_MIN(warps, wave->units <= FEW_UNITS ? WARP_SCHEDULERS : wave->tuning.stream_warps);
    launch.error = cudaFuncSetAttribute(decode_streams, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                        (int)wave->shared_memory);
    launch.shared_memory = sizeof(hw_search_tables) + warps * sizeof(warp_memory);
    uint32_t streams = HW_DIVIDE_UP(wave->plan.box_values, HW_MIN_STREAM);
    uint32_t tiles = bitmap_warps(*wave, BLOCKS_PER_SM * wave->multiprocessors * warps);
    launch(decode_streams, launch.per_unit(HW_DIVIDE_UP(streams + tiles, warps) + 1), warps * HW_LANES);
    return launch.error;
}
