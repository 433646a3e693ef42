/* The kernels for encoder/v1/check.h: they find each value's symbol, count the exceptions, and choose
 * between the list and a plane of symbols. */
#include "gpu/v1/common.cuh"

#include <cub/block/block_scan.cuh>

namespace
{

struct checked {
    uint32_t symbol;
    int32_t error;
};

OUT_OF_LINE checked check_value(const hw_wave &wave, const hw_map &map, uint32_t i)
{
    const hw_unit_state &state = unit_state(wave);
    uint64_t key = hw_join_key(&map, keys_of(wave, HW_MAIN), keys_of(wave, HW_LOW), i);
    uint64_t word = hw_word(state.words, map.type, i);
    uint32_t symbol = hw_map_check(&map, word, key);
    int32_t error = hw_checked_error(&map, word, key, symbol);
    if (hw_guards_zero(&state.unit) && hw_may_become_fill(&state.unit, chunk_of(wave).raw, i, word))
        return {HW_LISTED, error};
    return {hw_symbol_without_bitmap(map.bitmap_bit, map.signs == HW_SIGNS_IN_SYMBOLS, symbol), error};
}

/* Screens four values at a time, and sends only the suspects through the full check. It also makes the
 * keys exact, where the predictor needs that, to save a pass. */
__global__ void __launch_bounds__(THREADS, 4) check_values(WAVE)
{
    await_last_kernel();
    __shared__ hw_map map;
    hw_unit_state &state = unit_state(wave);
    if (!is_coding(state) || !hw_map_needs_check(&state.unit.map))
        return;
    copy_together(map, state.unit.map);
    const hw_fast_map fast = hw_fast_map_of(&map);
    const uint32_t count = state.unit.place.count, *words = static_cast<const uint32_t *>(state.words);
    const int32_t median = plane_state(wave, HW_MAIN).trials.median;
    int32_t *keys = keys_of(wave, HW_MAIN);
    uint32_t *symbols = in_slab<uint32_t>(wave, wave.slab.symbols);
    const bool screened = fast.kind == HW_FAST_EVEN && !hw_guards_zero(&state.unit);
    const float scale = hw_error_scale(&map);
    int32_t errors = 0; /* a whole unit's sum fits */
    hw_plane before;
    before.holes = state.holes;
    before.inexact = state.inexact;
    for_each_quad(count, [&](uint32_t first) {
        quad<int32_t> some = load_quad(keys, first, count);
        if (before.holes || before.inexact) {
            HW_UNROLL
            for (int k = 0; k < 4; k++)
                some.at[k] = hw_exact_key(&before, some.at[k], median);
            store_quad(keys, first, count, some);
        }
        uint32_t suspects = 15, four = 0, counts = 0;
        if (screened) {
            quad<uint32_t> originals = load_quad(words, first, count);
            suspects = 0;
            HW_UNROLL
            for (uint32_t k = 0; k < 4; k++) {
                bool suspect = hw_even_suspect(&map, &fast.even, originals.at[k], some.at[k]);
                errors += hw_float_error(hw_float_of_bits(originals.at[k]),
                                         (float)hw_even_value(&fast.even, some.at[k]), scale,
                                         !suspect & (first + k < count));
                suspects |= (suspect & !(map.bitmap_bit && originals.at[k] == (uint32_t)map.palette[0])) << k;
            }
        }
        for (; suspects; suspects &= suspects - 1) {
            uint32_t k = __ffs(suspects) - 1;
            checked found = first + k < count ? check_value(wave, map, first + k) : checked{};
            errors += found.error;
            four |= found.symbol << 8 * k;
            counts += (found.symbol != 0) + (found.symbol / HW_LISTED << 16);
        }
        if (first < count)
            symbols[first / 4] = four;
        if (__any_sync(ALL_LANES, counts) && (counts = hw_warp_sum(counts), lane_number() == 0))
            atomicAdd(&state.exceptions[first / HW_TILE], counts);
    });
    errors = (int32_t)hw_warp_sum((uint32_t)errors);
    if (errors && lane_number() == 0)
        hw_atomic_add64(&state.errors, errors);
}

/* Every block counts the exceptions and chooses for itself, so that it can go on to fill its part of a plane
 * of symbols. One scan sums both counts, in the halves of a 64-bit number. The first block keeps the choice,
 * and gives each tile its place in the list. */
__global__ void __launch_bounds__(THREADS) choose_symbols(WAVE)
{
    await_last_kernel();
    static_assert(HW_MAX_TILES == 4 * THREADS);
    using tile_scan = cub::BlockScan<unsigned long long, THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ tile_scan::TempStorage storage;
    __shared__ hw_unit unit;
    hw_unit_state &state = unit_state(wave);
    if (!is_coding(state))
        return;
    const uint32_t count = state.unit.place.count, first = 4 * threadIdx.x;
    const quad<uint32_t> some = load_quad(state.exceptions, first, HW_DIVIDE_UP(count, HW_TILE));
    unsigned long long sums[5] = {0}, before, total;
    HW_UNROLL
    for (int k = 0; k < 4; k++)
        sums[k + 1] = sums[k] + ((unsigned long long)(some.at[k] >> 16) << 32 | (some.at[k] & 0xffff));
    copy_together(unit, state.unit);
    tile_scan(storage).ExclusiveSum(sums[4], before, total);
    if (threadIdx.x == 0)
        hw_choose_symbols(blockIdx.x ? &unit : &state.unit, &plane_state(wave, HW_MAIN).trials,
                          (uint32_t)total, (uint32_t)(total >> 32));
    __syncthreads();
    const bool symbol_plane = (blockIdx.x ? unit : state.unit).map.symbol_plane;
    HW_UNROLL
    for (int k = 0; k < 5; k++)
        if (blockIdx.x == 0 && (k || !first))
            state.list_starts[first + k] = (uint32_t)((before + sums[k]) >> (symbol_plane ? 32 : 0));
    const uint8_t *symbols = in_slab<uint8_t>(wave, wave.slab.symbols);
    int32_t *keys = keys_of(wave, HW_SYMBOLS);
    FOR_EACH_IN_ROW(i, symbol_plane ? count : 0)
        keys[i] = symbols[i] & ~HW_LISTED;
}

} // namespace

cudaError_t hw_launch_check(const hw_wave *wave)
{
    launcher launch{*wave};
    launch(check_values, launch.over_tiles(), THREADS);
    launch(choose_symbols, launch.over_tiles(), THREADS);
    return launch.error;
}
