/* From decoded planes to the chunk: keys to words, then tails, the list, and words to their places. */
#include "gpu/v1/common.cuh"

#include <cub/block/block_scan.cuh>

namespace
{

/* Few values are listed, so few blocks apply the list. */
constexpr unsigned VALUES_PER_LIST_BLOCK = 64 * HW_TILE;

/* The rare value with a symbol. Out of line, it does not use up the fast path's registers. */
OUT_OF_LINE uint32_t decode_marked(const hw_map &map, uint32_t key, uint32_t symbol)
{
    return (uint32_t)hw_map_decode(&map, key, symbol, nullptr, nullptr);
}

template <hw_fast_kind kind>
DEVICE void unmap_fast(const hw_map &map, const int32_t *__restrict__ keys,
                       const int32_t *__restrict__ symbols, uint32_t *__restrict__ words, uint32_t count)
{
    const hw_fast_map fast = hw_fast_map_of(&map);
    for_each_quad(count, [&](uint32_t first) {
        quad<int32_t> some = load_quad(keys, first, count);
        quad<uint32_t> values;
        HW_UNROLL
        for (int k = 0; k < 4; k++)
            values.at[k] = hw_fast_value(&fast, kind, some.at[k]);
        if (symbols) {
            quad<int32_t> marks = load_quad(symbols, first, count);
            HW_UNROLL
            for (int k = 0; k < 4; k++)
                if (marks.at[k])
                    values.at[k] = decode_marked(map, some.at[k], marks.at[k]);
        }
        store_quad(words, first, count, values);
    });
}

__global__ void __launch_bounds__(THREADS) unmap_keys(WAVE)
{
    await_last_kernel();
    __shared__ hw_map map;
    const hw_unit_state &state = unit_state(wave);
    if (!state.active)
        return;
    copy_together(map, state.unit.map);
    const uint32_t count = state.unit.place.count;
    const int32_t *keys = keys_of(wave, HW_MAIN), *low = keys_of(wave, HW_LOW);
    uint32_t *words = static_cast<uint32_t *>(state.words);
    const int32_t *symbols = hw_has_symbols(&map) ? keys_of(wave, HW_SYMBOLS) : nullptr;
    const hw_fast_kind kind = map.signs == HW_SIGNS_IN_SYMBOLS ? HW_NO_FAST_PATH : hw_fast_map_of(&map).kind;
    if (!hw_unit_has_planes(&state.unit))
        FOR_EACH_IN_ROW(i, count)
            hw_set_word(words, map.type, i, hw_plain_word(&state.unit, state.in, i));
    else if (kind == HW_FAST_EVEN)
        unmap_fast<HW_FAST_EVEN>(map, keys, symbols, words, count);
    else if (kind == HW_FAST_FIXED)
        unmap_fast<HW_FAST_FIXED>(map, keys, symbols, words, count);
    else if (kind == HW_FAST_ORDERED)
        unmap_fast<HW_FAST_ORDERED>(map, keys, symbols, words, count);
    else
        FOR_EACH_IN_ROW(i, count) {
            uint32_t symbol = symbols ? symbols[i] : 0;
            hw_set_word(
                words, map.type, i,
                hw_map_decode(&map, hw_join_key(&map, keys, low, i), symbol, low, keys_of(wave, HW_HIGH)));
        }
}

DEVICE uint64_t read_tail(const uint16_t *packed, uint32_t at, uint32_t width)
{
    uint64_t tail = width ? packed[at / 16] >> at % 16 : 0;
    for (uint32_t got = 16 - at % 16; got < width; got += 16)
        tail |= (uint64_t)packed[(at + got) / 16] << got;
    return tail & hw_low_mask(width);
}

__global__ void __launch_bounds__(THREADS) unpack_tails(WAVE)
{
    await_last_kernel();
    using tile_scan = cub::BlockScan<unsigned long long, THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ tile_scan::TempStorage storage;
    const hw_unit_state &state = unit_state(wave);
    const hw_map &map = state.unit.map;
    if (!state.active || map.kind != HW_MAP_FIXED)
        return;
    const uint32_t count = state.unit.place.count, runs = HW_DIVIDE_UP(count, HW_TAIL_RUN);
    const uint16_t *directory =
        reinterpret_cast<const uint16_t *>(state.in + state.unit.starts[HW_PART_TAILS]);
    for (uint32_t run = blockIdx.x; run < runs; run += gridDim.x) {
        const uint32_t first = run * HW_TAIL_RUN + threadIdx.x * PER_THREAD;
        uint64_t words[PER_THREAD];
        uint32_t widths[PER_THREAD];
        /* One scan serves twice. Its low half sums the widths of this run's tails, and its high half the
         * sizes of the earlier runs. */
        unsigned long long sums = 0, before, totals;
        HW_UNROLL
        for (uint32_t k = 0; k < PER_THREAD; k++) {
            bool absent = first + k >= count || (hw_has_symbols(&map) &&
                                                 hw_symbol_hides(&map, keys_of(wave, HW_SYMBOLS)[first + k]));
            words[k] = absent ? 0 : hw_word(state.words, map.type, first + k);
            sums += widths[k] = absent ? 0 : hw_map_tail_width(&map, words[k]);
        }
        HW_EACH(earlier, run)
            sums += (unsigned long long)directory[earlier] << 32;
        __syncthreads();
        tile_scan(storage).ExclusiveSum(sums, before, totals);
        const uint32_t start = runs + (uint32_t)(totals >> 32);
        if (directory[run] != HW_DIVIDE_UP((uint32_t)totals, 16) ||
            start + directory[run] > state.unit.sizes[HW_PART_TAILS] / 2) {
            chunk_of(wave).damaged = true;
            return;
        }
        uint32_t at = (uint32_t)before;
        HW_UNROLL
        for (uint32_t k = 0; k < PER_THREAD; at += widths[k++])
            if (widths[k])
                hw_set_word(state.words, map.type, first + k,
                            words[k] | (read_tail(directory + start, at, widths[k]) << map.zeros));
    }
}

__global__ void apply_list(WAVE)
{
    await_last_kernel();
    const hw_unit_state &state = unit_state(wave);
    FOR_EACH_IN_ROW(entry, state.active ? state.unit.listed : 0)
        if (!hw_apply_listed(state.in + state.unit.starts[HW_PART_LIST], &state.unit, entry, state.words))
            chunk_of(wave).damaged = true;
}

__global__ void scatter(WAVE)
{
    await_last_kernel();
    __shared__ hw_place place;
    const hw_unit_state &state = unit_state(wave);
    if (!state.active || state.words != in_slab<void>(wave, wave.slab.words))
        return;
    copy_together(place, state.unit.place);
    uint8_t *raw = chunk_of(wave).raw;
    FOR_EACH_IN_ROW(i, place.count) {
        uint64_t word = hw_word(state.words, state.unit.map.type, i);
        hw_store(raw + hw_place_offset(&place, i), place.big_endian ? hw_swap_bytes(word, place.width) : word,
                 place.width);
    }
}

} // namespace

cudaError_t hw_launch_unmap(const hw_wave *wave)
{
    launcher launch{*wave};
    launch(unmap_keys, launch.over_tiles(), THREADS);
    if (launch.has_floats())
        launch(unpack_tails, launch.over_tiles(), THREADS);
    launch(apply_list, launch.over_tiles(VALUES_PER_LIST_BLOCK), THREADS);
    if (wave->slab.words)
        launch(scatter, launch.over_tiles(), THREADS);
    return launch.error;
}
