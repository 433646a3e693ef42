/* The kernels for encoder/v1/check.h: they find each value's symbol, count the exceptions, and choose
 * between the list and a plane of symbols. */
#include "gpu/v1/common.cuh"

#include <cub/block/block_scan.cuh>

namespace
{

static_assert(PER_THREAD == 2 * 4, "a thread takes a quad from each half of a tile");

struct checked {
    uint32_t symbol;
    int32_t error;
};

DEVICE checked check_value(const hw_wave &wave, const hw_map &map, uint32_t i)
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

/* A thread notes which of its quads hold suspects in a mask, with a bit for each in turn. Far ones share a
 * bit. */
DEVICE uint32_t next_bit(uint32_t bit)
{
    return bit << 1 | bit >> 31;
}

/* Sets the symbols of the values that need the full check to 1, and those of the others to 0. Returns the
 * mask of the quads with such suspects, and adds up the others' errors. */
DEVICE uint32_t screen_values(const hw_wave &wave, const hw_map &map, int32_t &errors)
{
    const hw_unit_state &state = unit_state(wave);
    const hw_even_map even = hw_even_map_of(&map);
    const uint32_t count = state.unit.place.count, *words = static_cast<const uint32_t *>(state.words);
    const uint32_t mask_word = (uint32_t)map.palette[0], not_a_number = UINT32_MAX;
    const bool has_mask = map.bitmap_bit;
    const int32_t *keys = keys_of(wave, HW_MAIN);
    uint32_t *symbols = in_slab<uint32_t>(wave, wave.slab.symbols), pending = 0, bit = 1;
    const float scale = hw_error_scale(&map);
    for (uint32_t tile = blockIdx.x * HW_TILE; tile < count; tile += gridDim.x * HW_TILE) {
        quad<uint32_t> originals[2];
        quad<int32_t> some[2];
        HW_UNROLL
        for (uint32_t half = 0; half < 2; half++) {
            const uint32_t first = tile + 4 * (half * THREADS + threadIdx.x);
            some[half] = *reinterpret_cast<const quad<int32_t> *>(keys + (first < count ? first : 0));
            originals[half] = load_quad(words, first, count, not_a_number);
        }
        HW_UNROLL
        for (uint32_t half = 0; half < 2; half++, bit = next_bit(bit)) {
            uint32_t suspects = 0;
            HW_UNROLL
            for (uint32_t k = 0; k < 4; k++) {
                const uint32_t word = originals[half].at[k];
                const bool suspect = hw_even_suspect(&map, &even, word, some[half].at[k]);
                errors += hw_float_error(hw_float_of_bits(word),
                                         (float)hw_even_value(&even, some[half].at[k]), scale, !suspect);
                suspects |= suspect & !(has_mask & (word == mask_word)) ? 1U << 8 * k : 0;
            }
            const uint32_t first = tile + 4 * (half * THREADS + threadIdx.x);
            if (first < count)
                symbols[first / 4] = suspects;
            pending |= suspects ? bit : 0;
        }
    }
    return pending;
}

/* Gives the suspects their symbols, and counts the exceptions. Returns the sum of their errors. Without a
 * screen, every value is a suspect. Out of line, this does not use up the screen's registers. */
OUT_OF_LINE int32_t check_suspects(const hw_wave &wave, const hw_map &map, bool screened, uint32_t pending)
{
    hw_unit_state &state = unit_state(wave);
    const uint32_t count = state.unit.place.count;
    uint32_t *symbols = in_slab<uint32_t>(wave, wave.slab.symbols), bit = 1;
    int32_t errors = 0;
#pragma unroll 1
    for (uint32_t half = 2 * blockIdx.x; half * 4 * THREADS < count;
         half += half % 2 ? 2 * gridDim.x - 1 : 1, bit = next_bit(bit)) {
        const uint32_t first = 4 * (half * THREADS + threadIdx.x);
        const bool own = first < count && pending & bit;
        uint32_t four = 0, counts = 0;
        for (uint32_t suspects = !own       ? 0
                                 : screened ? symbols[first / 4]
                                            : 0x01010101;
             suspects; suspects &= suspects - 1) {
            const uint32_t k = (__ffs(suspects) - 1) / 8;
            const checked found = first + k < count ? check_value(wave, map, first + k) : checked{};
            errors += found.error;
            four |= found.symbol << 8 * k;
            counts += (found.symbol != 0) + (found.symbol / HW_LISTED << 16);
        }
        if (own)
            symbols[first / 4] = four;
        if (__any_sync(ALL_LANES, counts) && (counts = hw_warp_sum(counts), lane_number() == 0))
            atomicAdd(&state.exceptions[first / HW_TILE], counts);
    }
    return errors;
}

DEVICE void make_keys_exact(const hw_wave &wave)
{
    const hw_unit_state &state = unit_state(wave);
    const uint32_t count = state.unit.place.count;
    const int32_t median = plane_state(wave, HW_MAIN).trials.median;
    int32_t *keys = keys_of(wave, HW_MAIN);
    hw_plane before;
    before.holes = state.holes;
    before.inexact = state.inexact;
    for_each_quad(count, [&](uint32_t first) {
        quad<int32_t> some = load_quad(keys, first, count);
        HW_UNROLL
        for (int k = 0; k < 4; k++)
            some.at[k] = hw_exact_key(&before, some.at[k], median);
        store_quad(keys, first, count, some);
    });
}

/* Each thread takes the same values through all three steps, so none waits for another. */
__global__ void __launch_bounds__(THREADS, 4) check_values(WAVE)
{
    await_last_kernel();
    __shared__ hw_map map;
    hw_unit_state &state = unit_state(wave);
    if (!is_coding(state) || !hw_map_needs_check(&state.unit.map))
        return;
    copy_together(map, state.unit.map);
    if (state.holes || state.inexact)
        make_keys_exact(wave);
    const bool screened = hw_fast_map_of(&map).kind == HW_FAST_EVEN && !hw_guards_zero(&state.unit);
    int32_t errors = 0; /* a whole unit's sum fits */
    const uint32_t pending = screened ? screen_values(wave, map, errors) : UINT32_MAX;
    if (__any_sync(ALL_LANES, pending))
        errors += check_suspects(wave, map, screened, pending);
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
    launch(check_values, launch.striding(HW_DIVIDE_UP(wave->plan.box_values, HW_TILE), wave->units, 4),
           THREADS);
    launch(choose_symbols, launch.over_tiles(), THREADS);
    return launch.error;
}
