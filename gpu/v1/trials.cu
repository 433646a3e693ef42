/* The kernels that choose predictors. Each trial has a thread block, which afterwards sets a part of the
 * holes' targets. */
#include "gpu/v1/common.cuh"
#include "gpu/v1/trials.cuh"

namespace
{

constexpr unsigned PLANNING_THREADS = 1024, TRIAL_BLOCKS_PER_SM = 4;
static_assert(THREADS <= HW_TARGET_PIECE);

__global__ void __launch_bounds__(PLANNING_THREADS) plan_levels(WAVE)
{
    await_last_kernel();
    __shared__ hw_plane plane;
    __shared__ hw_level_scratch scratch;
    const hw_unit_state &state = unit_state(wave);
    if (!is_coding(state))
        return;
    if (threadIdx.x == 0)
        hw_begin_main_plane(&plane, &state.unit, hw_map_lossy(&state.unit.map) && !state.choice.exact);
    __syncthreads();
    hw_plan_levels(&plane, keys_of(wave, HW_MAIN), &scratch);
    copy_together(plane_state(wave, HW_MAIN).plane, plane);
    if (plane.inexact)
        hw_lean_keys(&plane, keys_of(wave, HW_MAIN), state.choice.lean);
}

__global__ void __launch_bounds__(THREADS, TRIAL_BLOCKS_PER_SM) run_trials(WAVE)
{
    await_last_kernel();
    __shared__ hw_trial_scratch scratch;
    hw_plane_state &own = plane_state(wave, HW_MAIN);
    if (!is_coding(unit_state(wave)))
        return;
    if (hw_trial_applies(&own.plane, blockIdx.x))
        hw_run_trial(&own.plane, blockIdx.x, keys_of(wave, HW_MAIN), &own.trials, &scratch);
    if (hw_wants_hole_targets(&own.plane))
        hw_set_hole_targets(&own.plane, keys_of(wave, HW_MAIN), gridDim.x - 1 - blockIdx.x, gridDim.x);
}

__global__ void __launch_bounds__(THREADS) try_side_planes(WAVE)
{
    await_last_kernel();
    __shared__ hw_trial_scratch scratch;
    const int plane_id = HW_MAIN + 1 + blockIdx.z;
    if (!has_plane(wave, plane_id))
        return;
    hw_plane_state &own = plane_state(wave, plane_id);
    if (threadIdx.x == 0)
        hw_begin_plane(&own.plane, &unit_state(wave).unit, plane_id);
    __syncthreads();
    hw_try_differences(&own.plane, keys_of(wave, plane_id), &own.trials, &scratch);
    if (threadIdx.x == 0)
        hw_choose_predictor(&own.plane, &own.trials);
}

} // namespace

void launch_main_trials(launcher &launch)
{
    launch(plan_levels, launch.per_unit(), PLANNING_THREADS);
    /* A few units leave the GPU idle, so they get more blocks, which take the first and slowest targets. */
    uint32_t spare = HW_MIN(launch.wave.multiprocessors * TRIAL_BLOCKS_PER_SM / launch.wave.units,
                            launch.wave.plan.box_values / HW_TILE);
    launch(run_trials, launch.per_unit(HW_MAX(spare, (uint32_t)HW_TRIALS)), THREADS);
}

void launch_side_trials(launcher &launch)
{
    launch(try_side_planes, launch.per_unit(1, launch.wave.slab.planes - 1), THREADS);
}
