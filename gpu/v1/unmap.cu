/* From decoded planes to the chunk: keys to words, then tails, the list, and words to their places. */
#include "gpu/v1/common.cuh"

#include <cub/block/block_scan.cuh>

namespace
{

/* Few values are listed, so few blocks apply the list. */
constexpr unsigned VALUES_PER_LIST_BLOCK = 64 * HW_TILE;

/* A value's symbol has a part from the plane and a part from the bitmap. Each is NULL if the unit lacks it.
 */
struct symbol_parts {
    const int32_t *plane;
    const uint8_t *marks;

    __device__ __forceinline__ uint32_t at(uint32_t i) const
    {
        return (plane ? plane[i] : 0) | (marks ? marks[i] : 0);
    }

    /* Those past `count` mean nothing. */
    __device__ __forceinline__ quad<int32_t> four(uint32_t first, uint32_t count) const
    {
        quad<int32_t> some = plane ? load_quad(plane, first, count) : quad<int32_t>{};
        uint32_t bytes = marks && first < count ? reinterpret_cast<const uint32_t *>(marks)[first / 4] : 0;
        HW_UNROLL
        for (int k = 0; k < 4; k++)
            some.at[k] |= (bytes >> 8 * k) & 0xff;
        return some;
    }
};

DEVICE symbol_parts symbols_of(const hw_wave &wave, const hw_map &map)
{
    return {map.symbol_plane ? keys_of(wave, HW_SYMBOLS) : nullptr,
            map.bitmap_bit ? in_slab<uint8_t>(wave, wave.slab.symbols) : nullptr};
}

/* The rare value with a symbol. Out of line, it does not use up the fast path's registers. */
OUT_OF_LINE uint32_t decode_marked(const hw_map &map, uint32_t key, uint32_t symbol)
{
    return (uint32_t)hw_map_decode(&map, key, symbol, nullptr, nullptr);
}

template <hw_fast_kind kind>
DEVICE quad<uint32_t> unmap_four(const hw_map &map, const hw_fast_map &fast, const int32_t *keys,
                                 const symbol_parts &symbols, uint32_t first, uint32_t count)
{
    quad<int32_t> some = load_quad(keys, first, count);
    quad<uint32_t> values;
    HW_UNROLL
    for (int k = 0; k < 4; k++)
        values.at[k] = hw_fast_value(&fast, kind, some.at[k]);
    if (symbols.plane || symbols.marks) {
        quad<int32_t> own = symbols.four(first, count);
        HW_UNROLL
        for (int k = 0; k < 4; k++)
            if (own.at[k] == 1 && map.palette_size) /* a mask */
                values.at[k] = (uint32_t)map.palette[0];
            else if (own.at[k])
                values.at[k] = decode_marked(map, some.at[k], own.at[k]);
    }
    return values;
}

template <hw_fast_kind kind>
DEVICE void unmap_fast(const hw_map &map, const int32_t *__restrict__ keys, const symbol_parts &symbols,
                       uint32_t *__restrict__ words, uint32_t count)
{
    const hw_fast_map fast = hw_fast_map_of(&map);
    for_each_quad(count, [&](uint32_t first) {
        store_quad(words, first, count, unmap_four<kind>(map, fast, keys, symbols, first, count));
    });
}

__global__ void __launch_bounds__(THREADS) unmap_keys(WAVE)
{
    await_last_kernel();
    __shared__ hw_map map;
    const hw_unit_state &state = unit_state(wave);
    if (!state.active || is_unmapped_by_rows(state))
        return;
    copy_together(map, state.unit.map);
    const uint32_t count = state.unit.place.count;
    const int32_t *keys = keys_of(wave, HW_MAIN), *low = keys_of(wave, HW_LOW);
    uint32_t *words = static_cast<uint32_t *>(state.words);
    const symbol_parts symbols = symbols_of(wave, map);
    const hw_fast_kind kind = map.signs == HW_SIGNS_IN_SYMBOLS ? HW_NO_FAST_PATH : hw_fast_map_of(&map).kind;
    if (!hw_unit_has_planes(&state.unit))
        FOR_EACH_IN_ROW(i, count)
            hw_set_word(words, map.type, i, hw_plain_word(&state.unit, state.in, i));
    else if (kind == HW_FAST_EVEN)
        unmap_fast<HW_FAST_EVEN>(map, keys, symbols, words, count);
    else if (kind == HW_FAST_FIXED)
        return; /* unpack_tails makes these words, which saves a pass */
    else if (kind == HW_FAST_ORDERED)
        unmap_fast<HW_FAST_ORDERED>(map, keys, symbols, words, count);
    else
        FOR_EACH_IN_ROW(i, count) {
            uint32_t symbol = symbols.at(i);
            hw_set_word(
                words, map.type, i,
                hw_map_decode(&map, hw_join_key(&map, keys, low, i), symbol, low, keys_of(wave, HW_HIGH)));
        }
}

struct tail_memory {
    cub::BlockScan<uint32_t, THREADS, cub::BLOCK_SCAN_WARP_SCANS>::TempStorage storage;
    alignas(16) uint32_t packed[2 * HW_TAIL_RUN + 2];

    /* By a thread block: sums over the threads before this one, and over all. */
    __device__ __forceinline__ void scan(uint32_t value, uint32_t &before, uint32_t &total)
    {
        __syncthreads();
        cub::BlockScan<uint32_t, THREADS, cub::BLOCK_SCAN_WARP_SCANS>(storage).ExclusiveSum(value, before,
                                                                                            total);
    }

    template <typename Word>
    __device__ __forceinline__ Word read(uint32_t at, uint32_t width) const
    {
        const uint32_t *first = packed + at / 32;
        uint64_t bits = __funnelshift_r(first[0], first[1], at);
        if (sizeof(Word) == 8)
            bits |= (uint64_t)__funnelshift_r(first[1], first[2], at) << 32;
        return (Word)bits & (((Word)1 << width) - 1);
    }
};

/* By a thread block, which takes consecutive runs. without_tails(first) gives four words. */
template <typename Word, typename Source>
DEVICE void add_tails(const hw_wave &wave, const hw_map &map, tail_memory &memory, Source without_tails)
{
    const hw_unit_state &state = unit_state(wave);
    const uint32_t count = state.unit.place.count, runs = HW_DIVIDE_UP(count, HW_TAIL_RUN),
                   each = HW_DIVIDE_UP(runs, gridDim.x), halves = state.unit.sizes[HW_PART_TAILS] / 2;
    const uint16_t *directory =
        reinterpret_cast<const uint16_t *>(state.in + state.unit.starts[HW_PART_TAILS]);
    const symbol_parts symbols = symbols_of(wave, map);
    const tail_rule rule(map);
    uint32_t own = 0, at, start;
    HW_EACH(earlier, HW_MIN(blockIdx.x * each, runs))
        own += directory[earlier];
    memory.scan(own, at, start);
    start += runs;
    for (uint32_t run = blockIdx.x * each; run < HW_MIN((blockIdx.x + 1) * each, runs); run++) {
        const uint32_t first = run * HW_TAIL_RUN + threadIdx.x * PER_THREAD, size = directory[run];
        quad<Word> words[PER_THREAD / 4];
        uint32_t widths[PER_THREAD], bits = 0, total;
        HW_UNROLL
        for (uint32_t k = 0; k < PER_THREAD; k += 4)
            words[k / 4] = without_tails(first + k);
        HW_UNROLL
        for (uint32_t k = 0; k < PER_THREAD; k++) {
            bool absent = first + k >= count ||
                          ((symbols.plane || symbols.marks) && hw_symbol_hides(&map, symbols.at(first + k)));
            bits += widths[k] = absent ? 0 : rule.width(words[k / 4].at[k % 4]);
        }
        memory.scan(bits, at, total);
        if (size != HW_DIVIDE_UP(total, 16) || start + size > halves) {
            chunk_of(wave).damaged = true;
            return;
        }
        HW_EACH(i, size)
            reinterpret_cast<uint16_t *>(memory.packed)[i] = directory[start + i];
        start += size;
        __syncthreads();
        HW_UNROLL
        for (uint32_t k = 0; k < PER_THREAD; at += widths[k++])
            words[k / 4].at[k % 4] |= memory.read<Word>(at, widths[k]) << rule.zeros;
        HW_UNROLL
        for (uint32_t k = 0; k < PER_THREAD; k += 4)
            store_quad(static_cast<Word *>(state.words), first + k, count, words[k / 4]);
    }
}

__global__ void __launch_bounds__(THREADS, 4) unpack_tails(WAVE)
{
    await_last_kernel();
    __shared__ tail_memory memory;
    __shared__ hw_map map;
    const hw_unit_state &state = unit_state(wave);
    if (!state.active || state.unit.map.kind != HW_MAP_FIXED)
        return;
    copy_together(map, state.unit.map);
    const uint32_t count = state.unit.place.count;
    const hw_fast_map fast = hw_fast_map_of(&map);
    const symbol_parts symbols = symbols_of(wave, map);
    const void *words = state.words;
    if (map.type.bits == 64)
        add_tails<uint64_t>(wave, map, memory, [&](uint32_t first) {
            return load_quad(static_cast<const uint64_t *>(words), first, count);
        });
    else
        add_tails<uint32_t>(wave, map, memory, [&](uint32_t first) {
            return fast.kind == HW_FAST_FIXED
                       ? unmap_four<HW_FAST_FIXED>(map, fast, keys_of(wave, HW_MAIN), symbols, first, count)
                       : load_quad(static_cast<const uint32_t *>(words), first, count);
        });
}

__global__ void __launch_bounds__(THREADS) apply_list(WAVE)
{
    await_last_kernel();
    const hw_unit_state &state = unit_state(wave);
    FOR_EACH_IN_ROW(entry, state.active ? state.unit.listed : 0)
        if (!hw_apply_listed(state.in + state.unit.starts[HW_PART_LIST], &state.unit, entry, state.words))
            chunk_of(wave).damaged = true;
}

__global__ void __launch_bounds__(THREADS) scatter(WAVE)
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
