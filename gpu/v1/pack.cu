/* Works out an attempt's size and, if it is the best so far, puts its parts together in the staging
 * buffer. After the last attempt it also plans each chunk's frame. */
#include "gpu/v1/common.cuh"

#include <cub/block/block_scan.cuh>

namespace
{

using wide_scan = cub::BlockScan<uint32_t, HW_MAX_TILES, cub::BLOCK_SCAN_WARP_SCANS>;
using tile_scan = cub::BlockScan<uint32_t, THREADS, cub::BLOCK_SCAN_WARP_SCANS>;

DEVICE uint8_t *staged_unit(const hw_wave &wave)
{
    return wave.staging + chunk_number(wave) * wave.staging_size +
           hw_staging_offset(&wave.plan, unit_number(wave));
}

/* By a thread block: turns each thread's size into an end, and returns the last. */
DEVICE uint32_t scan_sizes(wide_scan::TempStorage &storage, uint32_t size, uint32_t *ends, uint32_t count)
{
    uint32_t end, total;
    wide_scan(storage).InclusiveSum(threadIdx.x < count ? size : 0, end, total);
    if (threadIdx.x < count)
        ends[threadIdx.x] = end;
    __syncthreads();
    return total;
}

static_assert((int)HW_MAX_BITMAP_TILES <= HW_MAX_TILES);

DEVICE void size_parts(const hw_wave &wave, hw_unit &unit, wide_scan::TempStorage &storage)
{
    hw_unit_state &state = unit_state(wave);
    for (int plane_id = 0; plane_id < HW_PLANES; plane_id++) {
        uint32_t size = 0;
        if (hw_unit_has_plane(&unit, plane_id)) {
            hw_plane_state &own = plane_state(wave, plane_id);
            uint32_t streams = own.plane.table_count ? hw_stream_count(&own.plane) : 0;
            size = scan_sizes(storage, threadIdx.x < streams ? own.stream_ends[threadIdx.x] : 0,
                              own.stream_ends, streams);
            size =
                own.header_size ? own.header_size + hw_stream_directory_size(&own.plane) + size : UINT32_MAX;
        }
        if (threadIdx.x == 0)
            unit.sizes[HW_PART_PLANES + plane_id] = size;
    }
    uint32_t runs = HW_DIVIDE_UP(unit.place.count, HW_TAIL_RUN), size = 0;
    if (unit.map.kind == HW_MAP_FIXED) {
        uint32_t bits = threadIdx.x < runs ? state.tails[threadIdx.x] : 0;
        size = 2 * runs + scan_sizes(storage, 2 * HW_DIVIDE_UP(bits, 16), state.tails + 1, runs);
    }
    if (threadIdx.x == 0) {
        unit.sizes[HW_PART_TAILS] = size;
        state.tails[0] = 0;
    }
    if (unit.map.bitmap_bit) {
        const hw_bitmap bitmap = hw_unit_bitmap(&unit);
        size = threadIdx.x < bitmap.tiles ? state.bitmap_ends[threadIdx.x] : 0;
        bool fits = __syncthreads_and(size <= hw_bitmap_tile_capacity(&bitmap));
        size = 4 * (bitmap.tiles - 1) + scan_sizes(storage, size, state.bitmap_ends, bitmap.tiles);
        if (threadIdx.x == 0)
            unit.sizes[HW_PART_BITMAP] = fits ? size : UINT32_MAX;
    }
}

DEVICE uint32_t *unit_sizes(const hw_wave &wave)
{
    return reinterpret_cast<uint32_t *>(wave.staging + chunk_number(wave) * wave.staging_size +
                                        wave.sizes_offset);
}

/* By a thread block: sizes the attempt, and stages its header if it wins. */
DEVICE void judge_attempt(const hw_wave &wave, wide_scan::TempStorage &storage)
{
    __shared__ hw_unit unit;
    __shared__ uint8_t header[HW_MAX_UNIT_HEADER];
    hw_unit_state &state = unit_state(wave);
    copy_together(unit, state.unit);
    size_parts(wave, unit, storage);
    __syncthreads();
    if (threadIdx.x == 0) {
        uint32_t size = hw_write_unit_header(&unit, header);
        state.wins = hw_attempt_wins(&unit, size, state.size);
        state.size = state.wins ? size : state.size;
        if (!state.wins && state.size == hw_raw_unit_size(&unit.place))
            staged_unit(wave)[0] = staged_unit(wave)[1] = HW_MAP_RAW;
    }
    __syncthreads();
    if (state.wins)
        hw_copy_together(staged_unit(wave), header, unit.starts[0]);
    copy_together(state.unit, unit);
}

/* By a thread block: chooses the chunk's method, and turns its units' sizes into ends. */
DEVICE void plan_frame(const hw_wave &wave, wide_scan::TempStorage &storage)
{
    const hw_plan &plan = wave.plan;
    const uint8_t *staging = wave.staging + chunk_number(wave) * wave.staging_size;
    hw_device_chunk &chunk = chunk_of(wave);
    uint32_t *sizes = unit_sizes(wave), total = 0, end, added;
    const bool finished = !chunk.unfinished;
    bool constant = finished, version_2 = false;
    for (uint32_t unit = threadIdx.x; unit - threadIdx.x < plan.units; unit += blockDim.x) {
        uint32_t size = unit < plan.units ? sizes[unit] : 0;
        wide_scan(storage).InclusiveSum(size, end, added);
        if (size)
            sizes[unit] = total + end;
        total += added;
        version_2 |= finished && size && hw_unit_version(staging + hw_staging_offset(&plan, unit)) == 2;
        constant = __syncthreads_and(constant && (!size || hw_unit_repeats(&plan, staging, unit, size)));
    }
    version_2 = !__syncthreads_and(!version_2);
    if (threadIdx.x == 0) {
        hw_method method = hw_choose_method(&plan, constant, total);
        uint64_t body = method == HW_METHOD_CODED      ? hw_directory_size(&plan) + total
                        : method == HW_METHOD_CONSTANT ? plan.element_size
                                                       : plan.raw_size;
        chunk.method = method;
        chunk.version = version_2 && method == HW_METHOD_CODED ? 2 : 1;
        chunk.size = finished ? (uint32_t)(plan.header_size + body + HW_CRC_SIZE) : 0;
        chunk.crc = chunk.blocks_done = chunk.unfinished = 0;
    }
}

/* The block of a chunk's last unit to finish also plans the frame. */
__global__ void __launch_bounds__(HW_MAX_TILES) lay_out_unit(WAVE)
{
    await_last_kernel();
    __shared__ wide_scan::TempStorage storage;
    __shared__ bool last;
    const hw_unit_state &state = unit_state(wave);
    hw_device_chunk &chunk = chunk_of(wave);
    if (state.active)
        judge_attempt(wave, storage);
    if (!wave.frames)
        return;
    if (threadIdx.x == 0) {
        unit_sizes(wave)[unit_number(wave)] = state.size;
        /* A second attempt that is lossy has corrected a bias, and may call for a third. */
        if ((wave.lossy || (state.active && hw_map_lossy(&state.unit.map))) &&
            (hw_is_biased(&state.choice, state.errors) ||
             hw_wants_lossless(&state.choice, &state.unit, state.size)))
            atomicOr(wave.lossy ? &chunk.unfinished : &chunk.left_to_host, 1U);
        __threadfence();
        last = (atomicAdd(&chunk.units_done, 1U) + 1) % wave.plan.units == 0;
        __threadfence();
    }
    __syncthreads();
    if (last)
        plan_frame(wave, storage);
}

DEVICE void pack_list(const hw_wave &wave, const hw_unit_state &state, uint8_t *out,
                      tile_scan::TempStorage &storage)
{
    const hw_unit &unit = state.unit;
    const uint8_t *symbols = in_slab<uint8_t>(wave, wave.slab.symbols);
    if (blockIdx.x == 0 && threadIdx.x == 0 && unit.listed * hw_list_entry_size(&unit.place) % 2)
        out[unit.sizes[HW_PART_LIST] - 1] = 0;
    for (uint32_t tile = blockIdx.x; tile * HW_TILE < unit.place.count; tile += gridDim.x) {
        if (state.list_starts[tile] == state.list_starts[tile + 1])
            continue;
        uint32_t first = tile * HW_TILE + threadIdx.x * PER_THREAD, listed = 0, entry;
        uint64_t eight = first < unit.place.count ? *reinterpret_cast<const uint64_t *>(symbols + first) : 0;
        for (uint32_t k = 0; eight; k++, eight >>= 8)
            listed |= (first + k < unit.place.count && hw_is_listed(&unit.map, eight & 0xff)) << k;
        tile_scan(storage).ExclusiveSum(__popc(listed), entry);
        for (entry += state.list_starts[tile]; listed; listed &= listed - 1) {
            uint32_t i = first + __ffs(listed) - 1;
            hw_write_listed(out, &unit.place, entry++, i, hw_word(state.words, unit.map.type, i));
        }
        __syncthreads();
    }
}

DEVICE void pack_plane(const hw_wave &wave, int plane_id, uint8_t *out)
{
    const hw_plane_state &own = plane_state(wave, plane_id);
    const uint32_t directory = hw_stream_directory_size(&own.plane);
    const uint32_t streams = own.plane.table_count ? hw_stream_count(&own.plane) : 0;
    if (blockIdx.x == gridDim.x - 1) {
        hw_copy_together(out, own.u.encoder.header, own.header_size);
        hw_copy_together(out + own.header_size, reinterpret_cast<const uint8_t *>(own.stream_ends),
                         directory);
    }
    for (uint32_t stream = blockIdx.x; stream < streams; stream += gridDim.x) {
        uint32_t start = stream ? own.stream_ends[stream - 1] : 0, size = own.stream_ends[stream] - start;
        copy_bytes(out + own.header_size + directory + start,
                   reinterpret_cast<const uint8_t *>(stream_buffer_end(wave, plane_id, stream)) - size, size,
                   threadIdx.x, THREADS);
    }
}

/* A scan of the widths gives each thread's tails their place, and it ORs them into `packed`, in shared
 * memory, a word at a time. */
template <typename Word>
DEVICE void pack_tails(const hw_unit_state &state, uint8_t *out, uint32_t *packed,
                       tile_scan::TempStorage &storage)
{
    const hw_map &map = state.unit.map;
    const Word *words = static_cast<const Word *>(state.words);
    const tail_rule rule(map);
    const bool hides = map.hides;
    const uint32_t count = state.unit.place.count, runs = HW_DIVIDE_UP(count, HW_TAIL_RUN);
    for (uint32_t run = blockIdx.x; run < runs; run += gridDim.x) {
        const uint32_t first = run * HW_TAIL_RUN + threadIdx.x * PER_THREAD,
                       size = state.tails[run + 1] - state.tails[run];
        quad<Word> some[PER_THREAD / 4];
        uint32_t widths[PER_THREAD], bits = 0, at;
        HW_UNROLL
        for (uint32_t k = 0; k < PER_THREAD; k += 4)
            some[k / 4] = load_quad(words, first + k, count);
        HW_UNROLL
        for (uint32_t k = 0; k < PER_THREAD; k++) {
            Word word = some[k / 4].at[k % 4];
            bits += widths[k] =
                first + k >= count || (hides && hw_map_hidden(&map, word)) ? 0 : rule.width(word);
        }
        hw_clear_together(packed, HW_ROUND_UP(size, 4));
        tile_scan(storage).ExclusiveSum(bits, at);
        uint32_t *next = packed + at / 32, held = at % 32;
        uint64_t pending = 0;
        auto append = [&](uint32_t part, uint32_t width) {
            pending |= (uint64_t)part << held;
            if ((held += width) >= 32) {
                atomicOr(next++, (uint32_t)pending);
                pending >>= 32;
                held -= 32;
            }
        };
        HW_UNROLL
        for (uint32_t k = 0; k < PER_THREAD; k++) {
            Word tail = (some[k / 4].at[k % 4] >> rule.zeros) & (((Word)1 << widths[k]) - 1);
            append((uint32_t)tail, HW_MIN(widths[k], 32U));
            if (sizeof(Word) == 8 && widths[k] > 32)
                append((uint32_t)((uint64_t)tail >> 32), widths[k] - 32);
        }
        if (pending)
            atomicOr(next, (uint32_t)pending);
        __syncthreads();
        if (threadIdx.x == 0)
            hw_store(out + 2 * run, size / 2, 2);
        copy_bytes(out + 2 * runs + state.tails[run], reinterpret_cast<uint8_t *>(packed), size, threadIdx.x,
                   THREADS);
    }
}

DEVICE void pack_bitmap(const hw_wave &wave, const hw_unit_state &state, uint8_t *out)
{
    const hw_bitmap bitmap = hw_unit_bitmap(&state.unit);
    const uint32_t directory = 4 * (bitmap.tiles - 1), *ends = state.bitmap_ends;
    if (blockIdx.x == gridDim.x - 1)
        hw_copy_together(out, reinterpret_cast<const uint8_t *>(ends), directory);
    for (uint32_t tile = blockIdx.x; tile < bitmap.tiles; tile += gridDim.x) {
        uint32_t start = tile ? ends[tile - 1] : 0;
        hw_copy_together(out + directory + start,
                         in_slab<uint8_t>(wave, wave.slab.bitmap) + tile * hw_bitmap_tile_capacity(&bitmap),
                         ends[tile] - start);
    }
}

DEVICE void store_words(const hw_unit_state &state, uint8_t *out)
{
    const hw_place &place = state.unit.place;
    if (blockIdx.x == 0 && threadIdx.x == 0 && place.count * place.width % 2)
        out[hw_raw_unit_size(&place) - 1] = 0;
    FOR_EACH_IN_ROW(i, place.count)
        hw_store(out + HW_RAW_HEADER + (size_t)i * place.width, hw_word(state.words, state.unit.map.type, i),
                 place.width);
}

__global__ void __launch_bounds__(THREADS, 4) pack_unit(WAVE)
{
    await_last_kernel();
    __shared__ tile_scan::TempStorage storage;
    const hw_unit_state &state = unit_state(wave);
    const hw_unit &unit = state.unit;
    if (!state.active)
        return;
    uint8_t *out = staged_unit(wave);
    if (!state.wins && !wave.lossy && state.size == hw_raw_unit_size(&unit.place))
        store_words(state, out);
    if (!state.wins)
        return;
    if (unit.listed)
        pack_list(wave, state, out + unit.starts[HW_PART_LIST], storage);
#pragma unroll 1
    for (int plane_id = 0; plane_id < HW_PLANES; plane_id++)
        if (hw_unit_has_plane(&unit, plane_id))
            pack_plane(wave, plane_id, out + unit.starts[HW_PART_PLANES + plane_id]);
    __shared__ uint32_t packed[2 * HW_TAIL_RUN];
    if (unit.map.kind == HW_MAP_FIXED && unit.map.type.bits == 64)
        pack_tails<uint64_t>(state, out + unit.starts[HW_PART_TAILS], packed, storage);
    else if (unit.map.kind == HW_MAP_FIXED)
        pack_tails<uint32_t>(state, out + unit.starts[HW_PART_TAILS], packed, storage);
    if (unit.map.bitmap_bit)
        pack_bitmap(wave, state, out + unit.starts[HW_PART_BITMAP]);
}

} // namespace

cudaError_t hw_launch_pack(const hw_wave *wave)
{
    launcher launch{*wave};
    launch(lay_out_unit, launch.per_unit(), HW_MAX_TILES);
    launch(pack_unit, launch.over_tiles(), THREADS);
    return launch.error;
}
