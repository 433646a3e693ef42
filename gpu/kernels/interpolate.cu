/* Interpolation in both directions, in place: the encoder's keys become the decoder's. Each fine stage is a
 * launch, and one block takes all the coarse ones. */
#include "gpu/kernels/trials.cuh"

namespace
{

constexpr unsigned COARSE_THREADS = 512, BANDS_PER_STAGE = 3;

/* A stage's bands, with what they need of the plane, in a form that stays in registers. */
struct band_walk {
    uint32_t shape[H5WARP_AXES], pitch[H5WARP_AXES], origin;
    int32_t role_pitch[3], role_evens[3], role_axis[3];
    uint32_t count, start, step;
    float weights[HW_BAND_WEIGHTS];
};

DEVICE void prepare_walk(band_walk &walk, const hw_plane &plane, const hw_band &band)
{
    const uint32_t zero[H5WARP_AXES] = {0, 0, 0, 0};
    walk.origin = hw_band_index(&plane, &band, zero);
    for (int axis = 0; axis < H5WARP_AXES; axis++) {
        walk.shape[axis] = band.shape[axis];
        walk.pitch[axis] = hw_axis_stride(plane.shape, axis) << band.shift[axis];
    }
    for (int role = 0; role < 3; role++) {
        int axis = walk.role_axis[role] = band.roles[role];
        walk.role_pitch[role] = axis < H5WARP_AXES ? walk.pitch[axis] : 0;
        walk.role_evens[role] = axis < H5WARP_AXES ? hw_grid_extent(plane.shape[axis], band.shift[axis]) : 1;
    }
    walk.count = band.count;
    walk.start = band.start;
    walk.step = band.step;
    memcpy(walk.weights, band.weights, sizeof walk.weights);
}

struct plane_view {
    int32_t *keys;
    uint32_t *residuals;
    int32_t floor, ceiling;
    bool holes;
};

template <bool encoding, int kind>
DEVICE void code_points(const plane_view &plane, const band_walk &walk, uint32_t first, uint32_t end,
                        uint32_t gap)
{
    for (uint32_t point = first; point < end; point += gap) {
        uint32_t at[H5WARP_AXES], index = walk.origin;
        hw_coordinates(walk.shape, point, at);
        HW_UNROLL
        for (int axis = 0; axis < H5WARP_AXES; axis++)
            index += at[axis] * walk.pitch[axis];
        hw_reach reach[3];
        HW_UNROLL
        for (int role = 0; role < 3; role++) {
            int32_t axis = walk.role_axis[role], pitch = walk.role_pitch[role];
            int32_t place = axis == 0 ? at[0] : axis == 1 ? at[1] : axis == 2 ? at[2] : at[3];
            if (role < kind)
                hw_reach_odd(reach[role], place, walk.role_evens[role], pitch, -(pitch >> 1));
            else
                hw_reach_sideways(reach[role], place, walk.role_evens[role], pitch);
        }
        int32_t *key = plane.keys + index, unused = 0;
        uint32_t *stored = plane.residuals + walk.start + point;
        int32_t residual = encoding ? *key : hw_unzigzag(*stored);
        int32_t prediction =
            hw_clamp(hw_interpolate(kind, walk.weights, key, reach, &unused), plane.floor, plane.ceiling);
        if (encoding) {
            residual = plane.holes && residual == HW_HOLE ? 0 : hw_quantise(residual, prediction, walk.step);
            *stored = hw_zigzag(residual);
        }
        *key = hw_restore(prediction, residual, walk.step, plane.floor, plane.ceiling);
    }
}

template <bool encoding>
DEVICE void code_band(const plane_view &plane, int kind, const band_walk &walk, uint32_t first, uint32_t end,
                      uint32_t gap)
{
    if (kind == 1)
        code_points<encoding, 1>(plane, walk, first, end, gap);
    else if (kind == 2)
        code_points<encoding, 2>(plane, walk, first, end, gap);
    else
        code_points<encoding, 3>(plane, walk, first, end, gap);
}

DEVICE plane_view view_of(const hw_wave &wave, const hw_plane &plane)
{
    return {keys_of(wave, HW_MAIN), residuals_of(wave, HW_MAIN), plane.floor, plane.ceiling, plane.holes};
}

/* The other predictors' keys are made exact as they are checked. */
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
        uint32_t share = COARSE_THREADS / HW_LANES / bands * HW_LANES;
        if (threadIdx.x < share * bands) {
            const band_walk &walk = walks[last - threadIdx.x / share];
            code_band<encoding>(view, kinds[last], walk, threadIdx.x % share, walk.count, share);
        }
        __syncthreads();
    }
}

template <bool encoding>
__global__ void __launch_bounds__(THREADS) code_stage(WAVE, uint32_t stage)
{
    __shared__ band_walk walks[BANDS_PER_STAGE];
    const hw_plane &plane = plane_state(wave, HW_MAIN).plane;
    if (!is_coding(unit_state(wave)) || plane.predictor != HW_INTERPOLATION || stage >= plane.stage_count)
        return;
    /* A fine stage's bands are among the first 32. */
    uint32_t members = __ballot_sync(ALL_LANES, lane_number() < plane.band_count &&
                                                    plane.bands[lane_number()].stage == stage);
    uint32_t first = __ffs(members) - 1, bands = __popc(members);
    if (threadIdx.x < bands)
        prepare_walk(walks[threadIdx.x], plane, plane.bands[first + threadIdx.x]);
    const plane_view view = view_of(wave, plane);
    const int kind = plane.bands[first].kind;
    __syncthreads();
    /* The bands read the same neighbours, so a block takes the same part of each. */
    for (uint32_t band = 0; band < bands; band++) {
        const band_walk &walk = walks[band];
        uint32_t part = HW_ROUND_UP(HW_DIVIDE_UP(walk.count, gridDim.x), THREADS), start = blockIdx.x * part;
        code_band<encoding>(view, kind, walk, start + threadIdx.x, HW_MIN(start + part, walk.count), THREADS);
    }
}

template <bool encoding>
void launch_stages(launcher &launch)
{
    const uint32_t values = launch.wave.plan.box_values;
    const uint32_t fine_stages = HW_MIN(hw_bit_length32((values - 1) / launch.wave.tuning.coarse_points), 12);
    launch(code_coarse_stages<encoding>, launch.per_unit(), COARSE_THREADS, fine_stages);
    for (uint32_t stage = fine_stages; stage--;) {
        uint32_t points = HW_MAX(values >> HW_MAX(stage + 1, 3U), 1U);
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
