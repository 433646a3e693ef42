/* Interpolation in both directions, in place, so that the encoder's keys become the decoder's. Each stage
 * must wait for the one before. The coarse stages are small, so one block takes them all, with barriers
 * between. Each fine stage is a launch of its own. */
#include "gpu/v1/bands.cuh"
#include "gpu/v1/trials.cuh"

namespace
{

constexpr unsigned COARSE_THREADS = 512, BANDS_PER_STAGE = 3;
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
    if (!is_coding(unit_state(wave)))
        return;
    const hw_plane &plane = plane_state(wave, HW_MAIN).plane;
    __syncthreads();
    if (encoding && threadIdx.x == 0)
        choose_predictor(unit_state(wave), plane_state(wave, HW_MAIN));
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

template <bool encoding>
__global__ void __launch_bounds__(THREADS, 4) code_stage(WAVE, uint32_t stage)
{
    await_last_kernel();
    __shared__ band_walk walks[BANDS_PER_STAGE];
    const hw_plane &plane = plane_state(wave, HW_MAIN).plane;
    if (!is_coding(unit_state(wave)) || plane.predictor != HW_INTERPOLATION || stage >= plane.stage_count)
        return;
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
    const uint32_t part = walks[0].row_role < 0 ? THREADS : 4 * THREADS;
    for (uint32_t start = blockIdx.x * part, more = 1; more; start += gridDim.x * part) {
        more = 0;
        for (uint32_t band = 0; band < bands; band++) {
            code_part<encoding>(view, kind, walks[band], start, HW_MIN(start + part, walks[band].count));
            more |= start + gridDim.x * part < walks[band].count;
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
        uint32_t points = HW_MAX(values >> HW_MAX(stage + 1, 5U), 1U);
        launch(code_stage<encoding>, launch.striding(HW_DIVIDE_UP(points, THREADS), launch.wave.units),
               THREADS, stage);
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
