/* Interpolation in both directions, in place, so that the encoder's keys become the decoder's. Each stage
 * must wait for the one before. The coarse stages are small, so one block takes them all, with barriers
 * between. Each fine stage is a launch of its own. */
#include "gpu/v1/rows.cuh"
#include "gpu/v1/trials.cuh"

namespace
{

/* By rows, a stage has two bands for each of two sets of rows. */
constexpr unsigned COARSE_THREADS = 512, BANDS_PER_STAGE = 4;
/* So many stages have at most 32 bands, which code_stage searches with one warp. */
constexpr int MAX_FINE_STAGES = 12;

DEVICE plane_view view_of(const hw_wave &wave, const hw_plane &plane)
{
    return {keys_of(wave, HW_MAIN), residuals_of(wave, HW_MAIN), plane.floor,
            plane.ceiling,          plane.holes ? HW_HOLE : 0,   plane.flips_signs};
}

/* Differences and linear prediction need exact keys. This only notes that, and the check's kernel changes
 * them. */
DEVICE void choose_predictor(hw_unit_state &state, hw_plane_state &own)
{
    hw_choose_predictor(&own.plane, &own.trials);
    bool pending = hw_needs_exact_keys(&own.plane);
    state.holes = pending && own.plane.holes;
    state.inexact = pending && own.plane.inexact;
    if (pending)
        hw_took_exact_keys(&state.unit, &own.plane);
}

template <bool encoding>
__global__ void __launch_bounds__(COARSE_THREADS) code_coarse_stages(WAVE, uint32_t fine_stages)
{
    await_last_kernel();
    __shared__ band_walk walks[HW_MAX_BANDS];
    __shared__ uint8_t kinds[HW_MAX_BANDS], stages[HW_MAX_BANDS];
    hw_unit_state &state = unit_state(wave);
    if (!is_coding(state))
        return;
    const hw_plane &plane = plane_state(wave, HW_MAIN).plane;
    __syncthreads();
    if (threadIdx.x == 0) {
        if (encoding)
            choose_predictor(state, plane_state(wave, HW_MAIN));
        state.by_rows = plane.predictor == HW_INTERPOLATION && suits_rows(plane) &&
                        hw_axis_count(plane.halved[0]) <= (int)fine_stages;
    }
    __syncthreads();
    if (plane.predictor != HW_INTERPOLATION)
        return;
    const plane_view view = view_of(wave, plane);
    HW_EACH(band, plane.band_count) {
        prepare_walk(walks[band], plane, plane.bands[band]);
        kinds[band] = plane.bands[band].kind;
        stages[band] = plane.bands[band].stage;
    }
    if (threadIdx.x == COARSE_THREADS - 1) {
        if (encoding)
            view.residuals[0] = hw_first_residual(&plane, view.keys[0]);
        view.keys[0] = hw_first_value(&plane, view.residuals[0]);
    }
    __syncthreads();
    for (int last = plane.band_count - 1, bands; last >= 0 && stages[last] >= fine_stages; last -= bands) {
        for (bands = 1; bands <= last && stages[last - bands] == stages[last];)
            bands++;
        /* Whole warps go to each band. */
        uint32_t per_band = COARSE_THREADS / HW_LANES / bands * HW_LANES;
        if (threadIdx.x < per_band * bands) {
            const band_walk &walk = walks[last - threadIdx.x / per_band];
            code_band<encoding>(view, kinds[last], walk, threadIdx.x % per_band, walk.count, per_band);
        }
        __syncthreads();
    }
}

/* By a thread block. The last stage takes the rows that are odd along all of the level's other axes. */
template <bool encoding>
DEVICE void code_stage_by_rows(const hw_wave &wave, const hw_plane &plane, uint32_t stage, band_walk *walks)
{
    __shared__ row_memory memory;
    const hw_unit_state &state = unit_state(wave);
    const int across = hw_axis_count(plane.halved[0]) - 1 - (int)stage;
    const bool is_candidate = lane_number() < plane.band_count && plane.bands[lane_number()].level == 0;
    const uint32_t odd = is_candidate ? plane.bands[lane_number()].odd : 0;
    const bool chosen = odd && hw_axis_count(odd & ~ROW_AXIS) == across;
    /* The odd bands come first, and the even ones follow in the same order. */
    const uint32_t bands = __ballot_sync(ALL_LANES, chosen), sets = HW_DIVIDE_UP(__popc(bands), 2U);
    if (chosen && threadIdx.x < HW_LANES)
        prepare_walk(walks[__popc(bands & lanes_below())], plane, plane.bands[lane_number()]);
    const bool unmaps = !encoding && is_unmapped_by_rows(state);
    if (unmaps && threadIdx.x == HW_LANES)
        memory.map = hw_even_map_of(&state.unit.map);
    const row_outputs outputs = {!unmaps || stage > 0, unmaps ? static_cast<float *>(state.words) : nullptr};
    const plane_view view = view_of(wave, plane);
    __syncthreads();
    /* The sets read the same neighbours, so blocks that run together take the same part of each. */
    const uint32_t parts = HW_MAX(gridDim.x / sets, 1U);
    for (uint32_t task = blockIdx.x; task < parts * sets; task += gridDim.x) {
        const band_walk &odds = walks[task % sets], &evens = walks[task % sets + sets];
        if (across == 0)
            code_rows<encoding, 0>(view, odds, odds, task / sets, parts, outputs, memory);
        else if (across == 1)
            code_rows<encoding, 1>(view, evens, odds, task / sets, parts, outputs, memory);
        else
            code_rows<encoding, 2>(view, evens, odds, task / sets, parts, outputs, memory);
    }
}

template <bool encoding>
__global__ void __launch_bounds__(THREADS, 4) code_stage(WAVE, uint32_t stage)
{
    await_last_kernel();
    __shared__ band_walk walks[BANDS_PER_STAGE];
    const hw_plane &plane = plane_state(wave, HW_MAIN).plane;
    if (!is_coding(unit_state(wave)) || plane.predictor != HW_INTERPOLATION || stage >= plane.stage_count)
        return;
    if (unit_state(wave).by_rows && (int)stage < hw_axis_count(plane.halved[0]))
        return code_stage_by_rows<encoding>(wave, plane, stage, walks);
    /* A fine stage's bands are among the first 32. */
    uint32_t in_stage = __ballot_sync(ALL_LANES, lane_number() < plane.band_count &&
                                                     plane.bands[lane_number()].stage == stage);
    uint32_t first = __ffs(in_stage) - 1, bands = __popc(in_stage);
    if (threadIdx.x < bands)
        prepare_walk(walks[threadIdx.x], plane, plane.bands[first + threadIdx.x]);
    const plane_view view = view_of(wave, plane);
    const int kind = plane.bands[first].kind;
    __syncthreads();
    /* The bands read the same neighbours, so a block goes through them together. */
    for (uint32_t start = blockIdx.x * THREADS, more = 1; more; start += gridDim.x * THREADS) {
        more = 0;
        for (uint32_t band = 0; band < bands; band++) {
            code_band<encoding>(view, kind, walks[band], start + threadIdx.x,
                                HW_MIN(start + THREADS, walks[band].count), THREADS);
            more |= start + gridDim.x * THREADS < walks[band].count;
        }
    }
}

template <bool encoding>
void launch_stages(launcher &launch)
{
    const uint32_t values = launch.wave.plan.box_values;
    const uint32_t fine_stages =
        HW_MIN(hw_bit_length32((values - 1) / launch.wave.tuning.coarse_points), MAX_FINE_STAGES);
    launch(code_coarse_stages<encoding>, launch.per_unit(), COARSE_THREADS, fine_stages);
    for (uint32_t stage = fine_stages; stage--;) {
        /* The host does not know the bands, so this is a guess at their size. The blocks loop over any
         * more. */
        uint32_t points = HW_MAX(values >> HW_MAX(stage + 1, 3U), 1U);
        launch(code_stage<encoding>,
               launch.striding(HW_DIVIDE_UP(points, THREADS), launch.wave.units, stage < 2 ? 2 : 1), THREADS,
               stage);
    }
}

} // namespace

cudaError_t hw_launch_predict(const hw_wave *wave)
{
    launcher launch{*wave};
    launch_main_trials(launch);
    launch_stages<true>(launch);
    return launch.error;
}

cudaError_t hw_launch_interpolate(const hw_wave *wave)
{
    launcher launch{*wave};
    launch_stages<false>(launch);
    return launch.error;
}
