/* Reads the headers of each unit and its planes, and makes the decoder's tables. */
#include "gpu/v1/common.cuh"

namespace
{

constexpr uint32_t WORDS_PER_TABLE = HW_PROBABILITY_ONE / HW_SLOTS_PER_WORD, SHORT_HEADER = 4096;

__global__ void __launch_bounds__(2 * HW_LANES) parse_unit(WAVE)
{
    await_last_kernel();
    __shared__ hw_unit unit;
    __shared__ hw_place place;
    const hw_plan &plan = wave.plan;
    hw_unit_state &state = unit_state(wave);
    hw_device_chunk &chunk = chunk_of(wave);
    const uint8_t *body = chunk.stored + plan.header_size;
    uint32_t start, size;
    bool coded = stored_method(plan, chunk) == HW_METHOD_CODED;
    bool found = coded && hw_find_piece(body, chunk.size - plan.header_size - HW_CRC_SIZE, plan.units,
                                        unit_number(wave), &start, &size);
    if (threadIdx.x == 0) {
        place = hw_plan_place(&plan, unit_number(wave));
        state.active = found && hw_unit_version(body + start) <= chunk.stored[HW_VERSION_OFFSET] &&
                       hw_read_unit_header(&unit, &place, body + start, size);
        state.in = found ? body + start : nullptr;
        state.words = words_of(wave, place);
        if (coded && !state.active)
            chunk.damaged = true;
    }
    __syncthreads();
    if (state.active)
        copy_together(state.unit, unit);
}

/* Makes the hw_search_tables, with a warp for each table. `starts` is scratch. */
DEVICE void make_search_tables(const hw_plane &plane, const hw_tables &tables, hw_plane_state &own,
                               uint32_t *starts)
{
    __shared__ uint32_t used[HW_MAX_TABLES];
    const uint32_t warp = threadIdx.x / HW_LANES;
    for (uint32_t table = warp; table < plane.table_count; table += WARPS) {
        uint32_t count = 0;
        for (uint32_t token = lane_number(); token < HW_TOKENS; token += HW_LANES)
            count += __popc(__ballot_sync(ALL_LANES, hw_entry_frequency(tables.entries[table][token])));
        if (lane_number() == 0)
            used[table] = count;
    }
    __syncthreads();
    starts += warp * WORDS_PER_TABLE;
    for (uint32_t table = warp; table < plane.table_count; table += WARPS) {
        const uint32_t first = hw_warp_sum(lane_number() < table ? used[lane_number()] : 0);
        for (uint32_t word = lane_number(); word < WORDS_PER_TABLE; word += HW_LANES)
            starts[word] = 0;
        __syncwarp();
        uint32_t next = first;
        for (uint32_t token = lane_number(); token < HW_TOKENS; token += HW_LANES) {
            uint32_t entry = tables.entries[table][token], frequency = hw_entry_frequency(entry),
                     start = hw_entry_start(entry);
            uint32_t present = __ballot_sync(ALL_LANES, frequency);
            if (frequency) {
                own.u.search.tokens[next + __popc(present & lanes_below())] =
                    (start << 20) | ((frequency - 1) << 8) | token;
                atomicOr(&starts[start / HW_SLOTS_PER_WORD], 1U << start % HW_SLOTS_PER_WORD);
            }
            next += __popc(present);
        }
        __syncwarp();
        if (table + 1 == plane.table_count && lane_number() == 0)
            own.used_tokens = next;
        const uint32_t each = WORDS_PER_TABLE / HW_LANES, *mine = starts + each * lane_number();
        uint32_t count = 0;
        for (uint32_t k = 0; k < each; k++)
            count += __popc(mine[k]);
        uint32_t earlier = first + hw_warp_exclusive_sum(count);
        for (uint32_t k = 0; k < each; earlier += __popc(mine[k++]))
            own.u.search.words[table][each * lane_number() + k] = (earlier << 16) | mine[k];
        __syncwarp();
    }
}

__global__ void __launch_bounds__(THREADS) parse_plane(WAVE)
{
    await_last_kernel();
    __shared__ hw_plane plane;
    __shared__ hw_tables tables;
    __shared__ hw_record_scratch records;
    __shared__ union {
        uint8_t header[HW_MAX_PLANE_HEADER + 1];
        uint32_t starts[WARPS * WORDS_PER_TABLE];
    } scratch;
    const int plane_id = blockIdx.z;
    if (!has_plane(wave, plane_id))
        return;
    const hw_unit_state &state = unit_state(wave);
    hw_plane_state &own = plane_state(wave, plane_id);
    const uint8_t *in = state.in + state.unit.starts[HW_PART_PLANES + plane_id];
    const uint32_t size = state.unit.sizes[HW_PART_PLANES + plane_id];
    /* The header is parsed bit by bit, so it is copied to shared memory first. Most are short, so the
     * first try copies little, and only if that fails does a second copy the most that a header can have. */
    uint32_t header_size = 0;
#pragma unroll 1
    for (uint32_t copied = HW_MIN(size, SHORT_HEADER), tries = 0; !header_size && tries < 2; tries++) {
        __syncthreads();
        copy_bytes(scratch.header, in, copied, threadIdx.x, THREADS);
        if (threadIdx.x == 0)
            hw_begin_plane(&plane, &state.unit, plane_id);
        header_size = hw_read_plane_header(&plane, &tables, scratch.header, copied, &records);
        copied = HW_MIN(size, (uint32_t)sizeof scratch.header);
    }
    __syncthreads();
    /* The later kernels see a damaged plane as one with nothing to do. */
    if (threadIdx.x == 0 && (!header_size || !hw_predictor_allowed(&plane, plane_id))) {
        chunk_of(wave).damaged = true;
        hw_begin_plane(&plane, &state.unit, plane_id);
    }
    if (threadIdx.x == 0)
        own.header_size = header_size;
    __syncthreads();
    copy_together(own.plane, plane);
    hw_copy_together(own.of_context[0], tables.of_context[0],
                     plane.table_count ? plane.section_count * HW_CONTEXTS : 0);
    make_search_tables(plane, tables, own, scratch.starts);
}

} // namespace

cudaError_t hw_launch_parse(const hw_wave *wave)
{
    launcher launch{*wave};
    launch(parse_unit, launch.per_unit(), 2 * HW_LANES);
    launch(parse_plane, launch.per_unit(1, wave->slab.planes), THREADS);
    return launch.error;
}
