/* Gathers each unit's words, surveys them, chooses its maps, and begins the lossy attempt. */
#include "gpu/v1/common.cuh"

#include "encoder/probe/probe.h"

#include <cub/block/block_reduce.cuh>

namespace
{

constexpr unsigned RUN = 16, SURVEY_TILE = RUN * THREADS, CHOOSING_THREADS = 768;
constexpr unsigned SURVEY_BLOCKS_PER_SM = 8; /* as many as a multiprocessor can run at once */
using survey_reduce = cub::BlockReduce<hw_survey, THREADS>;

struct merge_surveys {
    __device__ hw_survey operator()(hw_survey a, const hw_survey &b) const
    {
        hw_survey_merge(&a, &b);
        return a;
    }
};

__global__ void __launch_bounds__(THREADS) gather(WAVE)
{
    await_last_kernel();
    __shared__ hw_place place;
    if (threadIdx.x == 0)
        place = hw_plan_place(&wave.plan, unit_number(wave));
    __syncthreads();
    const uint8_t *raw = chunk_of(wave).raw;
    void *words = words_of(wave, place);
    if (words == raw + place.start)
        return;
    FOR_EACH_IN_ROW(i, place.count) {
        uint64_t word = hw_load(raw + hw_place_offset(&place, i), place.width);
        hw_set_word(words, hw_type_of(place.kind, place.width), i,
                    place.big_endian ? hw_swap_bytes(word, place.width) : word);
    }
}

DEVICE bool survey_fast(hw_survey &found, hw_type type, const hw_place &place, const uint32_t *words,
                        uint32_t tile)
{
    uint32_t run[RUN];
    HW_UNROLL
    for (uint32_t i = 0; i < RUN; i += 4) {
        quad<uint32_t> some = load_quad(words, tile + i * THREADS + 4 * threadIdx.x, place.count, words[0]);
        memcpy(run + i, some.at, sizeof some);
    }
    return hw_survey_run(&found, type, (uint32_t)place.fill, run, RUN);
}

__global__ void __launch_bounds__(THREADS) survey(WAVE)
{
    await_last_kernel();
    __shared__ hw_place place;
    __shared__ survey_reduce::TempStorage storage;
    if (threadIdx.x == 0)
        place = hw_plan_place(&wave.plan, unit_number(wave));
    __syncthreads();
    const void *words = words_of(wave, place);
    const hw_type type = hw_type_of(place.kind, place.width);
    hw_survey found = hw_empty_survey();
    for (uint32_t tile = blockIdx.x * SURVEY_TILE; tile < place.count; tile += gridDim.x * SURVEY_TILE) {
        if (type.bits < 64 && survey_fast(found, type, place, static_cast<const uint32_t *>(words), tile))
            continue;
#pragma unroll 1
        for (uint32_t i = 0; i < RUN; i++) {
            uint32_t at = tile + i / 4 * 4 * THREADS + 4 * threadIdx.x + i % 4;
            if (at < place.count)
                hw_survey_word(&found, type, place.fill, hw_word(words, type, at));
        }
    }
    found = survey_reduce(storage).Reduce(found, merge_surveys());
    if (threadIdx.x == 0)
        unit_state(wave).surveys[blockIdx.x] = found;
}

/* By a thread block. */
DEVICE void probe_chunk(const hw_wave &wave, hw_probe_scratch &scratch)
{
    hw_device_chunk &chunk = chunk_of(wave);
    const hw_hints hints = hw_probe(&wave.plan, chunk.raw, &scratch);
    static_assert(sizeof hints == sizeof chunk.hints);
    if (threadIdx.x == 0)
        memcpy(chunk.hints, &hints, sizeof hints);
}

/* A unit's first block chooses its maps. Meanwhile the second block of a chunk's first unit probes the chunk.
 */
__global__ void __launch_bounds__(CHOOSING_THREADS) choose_map(WAVE, uint32_t parts)
{
    await_last_kernel();
    __shared__ union {
        hw_map_scratch map;
        hw_probe_scratch probe;
    } scratch;
    __shared__ hw_map_choice choice;
    __shared__ hw_place place;
    __shared__ hw_survey whole;
    using part_reduce = cub::BlockReduce<hw_survey, CHOOSING_THREADS>;
    __shared__ part_reduce::TempStorage storage;
    if (blockIdx.x) {
        if (unit_number(wave) == 0)
            probe_chunk(wave, scratch.probe);
        return;
    }
    hw_unit_state &state = unit_state(wave);
    hw_survey part = threadIdx.x < parts ? state.surveys[threadIdx.x] : hw_empty_survey();
    part = part_reduce(storage).Reduce(part, merge_surveys(), parts);
    if (threadIdx.x == 0)
        whole = part;
    if (threadIdx.x == HW_LANES) {
        state.unit.place = place = hw_plan_place(&wave.plan, unit_number(wave));
        state.words = words_of(wave, place);
        state.size = hw_raw_unit_size(&place);
    }
    __syncthreads();
    hw_choose_map(&choice, &place, &wave.plan, &whole, state.words, &scratch.map);
    copy_together(state.choice, choice);
    if (wave.plan.params.mode != H5WARP_LOSSLESS)
        reset_attempt(wave, choice.try_lossy, choice.lossy, 0);
}

} // namespace

cudaError_t hw_launch_survey(const hw_wave *wave)
{
    launcher launch{*wave};
    if (wave->slab.words)
        launch(gather, launch.over_tiles(), THREADS);
    /* Merging a block's surveys costs as much as surveying a few tiles, so the blocks are kept few. */
    dim3 grid = launch.over_tiles(SURVEY_TILE);
    grid.x = HW_MIN(grid.x, HW_MIN((unsigned)HW_SURVEY_BLOCKS,
                                   HW_DIVIDE_UP(SURVEY_BLOCKS_PER_SM * wave->multiprocessors, wave->units)));
    launch(survey, grid, THREADS);
    launch(choose_map, launch.per_unit(2), CHOOSING_THREADS, grid.x);
    return launch.error;
}
