/* Starts an attempt, and turns words into keys. For ranks, it first collects the distinct values in a hash
 * set and sorts them. */
#include "gpu/v1/common.cuh"

#include <cub/block/block_radix_sort.cuh>

namespace
{

/* One block clears the whole hash set, so it is as large as a block can be. */
constexpr unsigned BEGINNING_THREADS = 1024;

struct ranking {
    uint64_t *found, *sorted, *set;
};

DEVICE ranking ranking_of(const hw_wave &wave)
{
    uint64_t *memory = in_slab<uint64_t>(wave, wave.slab.ranks);
    size_t limit = hw_plane_capacity(HW_HIGH, wave.plan.box_values, 8);
    return {memory, memory + limit, memory + 2 * limit};
}

DEVICE bool has_ranks(const hw_unit_state &state)
{
    return state.rank_limit && state.distinct <= state.rank_limit;
}

/* For the last attempt. choose_map has begun any that comes before. */
__global__ void __launch_bounds__(BEGINNING_THREADS) begin_attempt(WAVE)
{
    await_last_kernel();
    hw_unit_state &state = unit_state(wave);
    __shared__ int32_t sum;
    hw_map_choice &choice = state.choice;
    const bool biased = hw_correct_bias(&choice, &state.unit, state.words, state.errors, &sum);
    const bool lossless = !biased && hw_wants_lossless(&choice, &state.unit, state.size);
    uint32_t rank_limit = lossless ? choice.rank_limit : 0;
    reset_attempt(wave, biased || lossless, biased ? choice.lossy : choice.lossless, rank_limit);
    if (threadIdx.x == 0 && biased)
        state.size = hw_raw_unit_size(&state.unit.place);
    uint64_t *set = ranking_of(wave).set;
    HW_EACH(bucket, rank_limit ? hw_rank_buckets(rank_limit) : 0)
        set[bucket] = HW_EMPTY_BUCKET;
}

__global__ void __launch_bounds__(THREADS) collect_values(WAVE)
{
    await_last_kernel();
    hw_unit_state &state = unit_state(wave);
    const uint32_t limit = state.rank_limit;
    if (!limit)
        return;
    const hw_map &map = state.unit.map;
    const ranking r = ranking_of(wave);
    const uint32_t mask = hw_rank_buckets(limit) - 1;
    const volatile uint32_t &distinct = state.distinct;
    FOR_EACH_IN_ROW(i, state.unit.place.count) {
        uint64_t word = hw_word(state.words, map.type, i), key = hw_order(map.type, word) - map.lowest;
        if (hw_map_hidden(&map, word))
            continue;
        for (uint32_t bucket = hw_hash(key) & mask; r.set[bucket] != key; bucket = (bucket + 1) & mask) {
            if (distinct > limit) /* the set may fill up */
                return;
            uint64_t held = hw_claim_bucket(&r.set[bucket], key);
            uint32_t place = held == HW_EMPTY_BUCKET ? atomicAdd(&state.distinct, 1U) : limit;
            if (place < limit)
                r.found[place] = key;
            if (held == HW_EMPTY_BUCKET || held == key)
                break;
        }
    }
}

__global__ void __launch_bounds__(THREADS) sort_tiles(WAVE)
{
    await_last_kernel();
    using radix_sort = cub::BlockRadixSort<unsigned long long, THREADS, PER_THREAD>;
    __shared__ radix_sort::TempStorage storage;
    const hw_unit_state &state = unit_state(wave);
    uint64_t *found = ranking_of(wave).found;
    for (uint32_t tile = blockIdx.x * HW_TILE; has_ranks(state) && tile < state.distinct;
         tile += gridDim.x * HW_TILE) {
        unsigned long long keys[PER_THREAD];
        uint32_t first = tile + threadIdx.x * PER_THREAD;
        for (uint32_t k = 0; k < PER_THREAD; k++)
            keys[k] = first + k < state.distinct ? found[first + k] : HW_EMPTY_BUCKET;
        radix_sort(storage).Sort(keys, 0, state.unit.map.type.bits);
        for (uint32_t k = 0; k < PER_THREAD; k++)
            if (first + k < state.distinct)
                found[first + k] = keys[k];
        __syncthreads();
    }
}

/* A binary search: how many of the sorted values are under `key`. */
DEVICE uint32_t count_below(const uint64_t *sorted, uint32_t count, uint64_t key)
{
    uint32_t below = 0;
    for (uint32_t step = 1U << (hw_bit_length32(count) - 1); step; step /= 2)
        below += below + step <= count && sorted[below + step - 1] < key ? step : 0;
    return below;
}

/* The keys are distinct, so a key's rank is the sum of its ranks in the sorted tiles. */
__global__ void __launch_bounds__(THREADS) merge_tiles(WAVE)
{
    await_last_kernel();
    hw_unit_state &state = unit_state(wave);
    if (!has_ranks(state))
        return;
    const ranking r = ranking_of(wave);
    FOR_EACH_IN_ROW(i, state.distinct) {
        uint32_t rank = 0;
        for (uint32_t tile = 0; tile < state.distinct; tile += HW_TILE)
            rank += count_below(r.found + tile, HW_MIN(state.distinct - tile, (uint32_t)HW_TILE), r.found[i]);
        r.sorted[rank] = r.found[i];
        hw_set_dictionary(&state.unit.map, rank, r.found[i], keys_of(wave, HW_LOW), keys_of(wave, HW_HIGH));
        if (i == 0)
            hw_map_use_ranks(&state.unit.map, state.distinct);
    }
}

template <hw_fast_kind kind>
DEVICE void map_fast(const hw_map &map, const uint32_t *__restrict__ words, int32_t *__restrict__ keys,
                     uint32_t count)
{
    const hw_fast_map fast = hw_fast_map_of(&map);
    const bool hides = map.hides;
    for_each_quad(count, [&](uint32_t first) {
        quad<uint32_t> some = load_quad(words, first, count);
        quad<int32_t> mapped;
        HW_UNROLL
        for (int k = 0; k < 4; k++)
            mapped.at[k] = hides && hw_map_hidden32(&map, map.type, some.at[k])
                               ? HW_HOLE
                               : hw_fast_key(&fast, kind, some.at[k]);
        store_quad(keys, first, count, mapped);
    });
}

template <typename Word>
DEVICE void measure_tails(hw_unit_state &state, const hw_map &map, uint32_t count)
{
    const Word *words = static_cast<const Word *>(state.words);
    const tail_rule rule(map);
    const bool hides = map.hides;
    for_each_quad(count, [&](uint32_t first) {
        const quad<Word> some = load_quad(words, first, count);
        uint32_t bits = 0;
        HW_UNROLL
        for (uint32_t k = 0; k < 4; k++)
            bits +=
                first + k >= count || (hides && hw_map_hidden(&map, some.at[k])) ? 0 : rule.width(some.at[k]);
        bits = hw_warp_sum(bits);
        if (bits && lane_number() == 0)
            atomicAdd(&state.tails[first / HW_TILE], bits);
    });
}

__global__ void __launch_bounds__(THREADS) map_words(WAVE)
{
    await_last_kernel();
    __shared__ hw_map map;
    hw_unit_state &state = unit_state(wave);
    if (!is_coding(state))
        return;
    copy_together(map, state.unit.map);
    const uint32_t count = state.unit.place.count, *words = static_cast<const uint32_t *>(state.words);
    int32_t *keys = keys_of(wave, HW_MAIN);
    switch (hw_fast_map_of(&map).kind) {
    case HW_FAST_EVEN:
        map_fast<HW_FAST_EVEN>(map, words, keys, count);
        break;
    case HW_FAST_FIXED:
        map_fast<HW_FAST_FIXED>(map, words, keys, count);
        break;
    case HW_FAST_ORDERED:
        map_fast<HW_FAST_ORDERED>(map, words, keys, count);
        break;
    default:
        FOR_EACH_IN_ROW(i, count) {
            uint64_t word = hw_word(words, map.type, i), key = 0;
            bool hidden = hw_map_hidden(&map, word);
            if (!hidden && map.kind == HW_MAP_RANKS)
                key = count_below(ranking_of(wave).sorted, state.distinct,
                                  hw_order(map.type, word) - map.lowest);
            else if (!hidden)
                key = hw_map_key(&map, word);
            hw_split_key(&map, key, hidden, keys, keys_of(wave, HW_LOW), i);
        }
    }
    if (map.kind == HW_MAP_FIXED && map.type.bits == 64)
        measure_tails<uint64_t>(state, map, count);
    else if (map.kind == HW_MAP_FIXED)
        measure_tails<uint32_t>(state, map, count);
}

} // namespace

cudaError_t hw_launch_map(const hw_wave *wave)
{
    launcher launch{*wave};
    if (!wave->lossy) {
        launch(begin_attempt, launch.per_unit(), BEGINNING_THREADS);
        uint32_t ranks = hw_plane_capacity(HW_HIGH, wave->plan.box_values, 8);
        launch(collect_values, launch.over_tiles(), THREADS);
        launch(sort_tiles, launch.striding(HW_DIVIDE_UP(ranks, HW_TILE), wave->units), THREADS);
        launch(merge_tiles, launch.striding(HW_DIVIDE_UP(ranks, THREADS), wave->units), THREADS);
    }
    launch(map_words, launch.over_tiles(), THREADS);
    return launch.error;
}
