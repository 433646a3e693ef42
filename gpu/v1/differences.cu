/* Differences and linear prediction, for every plane that uses them, and the scans that undo them. */
#include "gpu/v1/trials.cuh"

#include <cub/warp/warp_scan.cuh>

namespace
{

/* Calls visit(plane_id, plane) for each of the unit's planes that is not interpolated. */
template <typename Visit>
DEVICE void for_each_plane(const hw_wave &wave, Visit visit)
{
#pragma unroll 1
    for (int plane_id = 0; plane_id < (int)wave.slab.planes; plane_id++)
        if (has_plane(wave, plane_id) && plane_state(wave, plane_id).plane.predictor != HW_INTERPOLATION)
            visit(plane_id, plane_state(wave, plane_id).plane);
}

DEVICE void take_differences(const hw_plane &plane, const int32_t *__restrict__ keys,
                             uint32_t *__restrict__ residuals)
{
    const uint32_t shape[H5WARP_AXES] = {plane.shape[0], plane.shape[1], plane.shape[2], plane.shape[3]};
    const uint8_t orders[H5WARP_AXES] = {plane.orders[0], plane.orders[1], plane.orders[2], plane.orders[3]};
    const uint32_t count = plane.count, bits = plane.bits, center = plane.center;
    if (plane.predictor == HW_LINEAR)
        FOR_EACH_IN_ROW(i, count)
            residuals[i] = hw_zigzag(hw_linear_residual(plane.linear_weights, keys, i));
    else
        FOR_EACH_IN_ROW(i, count)
            residuals[i] = hw_difference_residual(hw_difference_at(shape, orders, keys, i), center, bits);
}

/* Gives residuals to the planes that have none yet. To save a launch, it also readies each plane for its
 * model: it clears the histogram, and one block plans the streams. */
__global__ void __launch_bounds__(THREADS) finish_residuals(WAVE)
{
    await_last_kernel();
    __shared__ int32_t sums[2];
#pragma unroll 1
    for (int plane_id = 0; plane_id < (int)wave.slab.planes; plane_id++) {
        if (!has_plane(wave, plane_id))
            continue;
        hw_plane_state &own = plane_state(wave, plane_id);
        uint32_t *residuals = residuals_of(wave, plane_id);
        uint4 *counts = reinterpret_cast<uint4 *>(histogram_of(wave, plane_id));
        FOR_EACH_IN_ROW(i, hw_histogram_size(hw_section_capacity(plane_id, wave.plan.box_values)) /
                               sizeof *counts)
            counts[i] = uint4{0, 0, 0, 0};
        const bool interpolated = own.plane.predictor == HW_INTERPOLATION;
        if (!interpolated)
            take_differences(own.plane, keys_of(wave, plane_id), residuals);
        if (!(interpolated ? blockIdx.x == 0 : finishes_last(own.blocks_done)))
            continue;
        HW_EACH(i, -own.plane.count % HW_GROUP)
            residuals[own.plane.count + i] = 0;
        hw_plan_streams(&own.plane, residuals, sums);
    }
}

using lane_scan = cub::WarpScan<uint32_t>;

/* By a warp: prefix sums of 128 values, four to a lane, continuing from `carry`. */
DEVICE void accumulate(lane_scan::TempStorage &storage, uint32_t values[4], uint32_t &carry)
{
    uint32_t through, total;
    values[3] += values[2] += values[1] += values[0];
    lane_scan(storage).InclusiveSum(values[3], through, total);
    through += carry - values[3];
    HW_UNROLL
    for (int k = 0; k < 4; k++)
        values[k] += through;
    carry += total;
}

/* By a warp: undoes the differences along one segment of a row. */
DEVICE void restore_segment(lane_scan::TempStorage &storage, const hw_plane &plane,
                            const uint32_t *__restrict__ residuals, int32_t *__restrict__ keys,
                            uint32_t count)
{
    const uint32_t order = plane.orders[3], center = plane.center, mask = (uint32_t)hw_low_mask(plane.bits);
    /* The first value is stored undifferenced, so it joins the second sum but not the first. */
    const uint32_t first = hw_unzigzag(residuals[0]) + center;
    uint32_t slope = 0, sum = first;
    for (uint32_t start = 0; start < count; start += 4 * HW_LANES) {
        uint32_t values[4], at = start + 4 * lane_number();
        HW_UNROLL
        for (uint32_t k = 0; k < 4; k++)
            values[k] = at + k < count && (at + k || !order) ? hw_unzigzag(residuals[at + k]) + center : 0;
        if (order == 2)
            accumulate(storage, values, slope);
        if (order)
            accumulate(storage, values, sum);
        HW_UNROLL
        for (uint32_t k = 0; k < 4; k++)
            if (at + k < count)
                keys[at + k] = values[k] & mask;
    }
}

DEVICE void restore_linear(const hw_plane &plane, const uint32_t *__restrict__ residuals,
                           int32_t *__restrict__ keys)
{
    float weights[HW_LINEAR_WEIGHTS];
    memcpy(weights, plane.linear_weights, sizeof weights);
    /* A thread for each segment, spread over the warps, since each reads cache lines of its own. */
    const uint32_t warps = gridDim.x * WARPS, warp = blockIdx.x * WARPS + threadIdx.x / HW_LANES;
    for (uint32_t segment = warp + lane_number() * warps; segment < HW_DIVIDE_UP(plane.count, HW_SEGMENT);
         segment += warps * HW_LANES) {
        uint32_t first = segment * HW_SEGMENT, count = HW_MIN(plane.count - first, (uint32_t)HW_SEGMENT);
        hw_linear_restore(weights, residuals + first, keys + first, count);
        for (uint32_t i = first; i < first + count; i++)
            keys[i] &= (int32_t)hw_low_mask(plane.bits);
    }
}

/* A warp for each segment of a row. */
__global__ void __launch_bounds__(THREADS) restore_rows(WAVE)
{
    await_last_kernel();
    __shared__ lane_scan::TempStorage storage[WARPS];
    for_each_plane(wave, [&](int plane_id, const hw_plane &plane) {
        if (plane.predictor == HW_LINEAR)
            return restore_linear(plane, residuals_of(wave, plane_id), keys_of(wave, plane_id));
        const uint32_t row = plane.shape[3], segments = HW_DIVIDE_UP(row, HW_SEGMENT),
                       warp = threadIdx.x / HW_LANES;
        for (uint32_t i = blockIdx.x * WARPS + warp; i < plane.count / row * segments;
             i += gridDim.x * WARPS) {
            uint32_t along = i % segments * HW_SEGMENT, index = i / segments * row + along;
            restore_segment(storage[warp], plane, residuals_of(wave, plane_id) + index,
                            keys_of(wave, plane_id) + index, HW_MIN(row - along, (uint32_t)HW_SEGMENT));
        }
    });
}

/* A thread for each segment of a line along a slower axis. */
__global__ void __launch_bounds__(THREADS) restore_across(WAVE, int axis)
{
    await_last_kernel();
    /* Values loaded at once, so that their latencies overlap. */
    constexpr uint32_t AHEAD = 16;
    for_each_plane(wave, [&](int plane_id, const hw_plane &plane) {
        const uint32_t extent = plane.shape[axis], stride = hw_axis_stride(plane.shape, axis),
                       order = plane.orders[axis];
        const uint32_t segments = HW_DIVIDE_UP(extent, HW_SEGMENT), mask = (uint32_t)hw_low_mask(plane.bits);
        if (plane.predictor != HW_DIFFERENCES || !order || extent == 1)
            return;
        FOR_EACH_IN_ROW(i, plane.count / extent * segments) {
            uint32_t line = i / stride % segments * HW_SEGMENT,
                     count = HW_MIN(extent - line, (uint32_t)HW_SEGMENT);
            int32_t *keys =
                keys_of(wave, plane_id) + (i / stride / segments * extent + line) * stride + i % stride;
            uint32_t sum = keys[0], slope = 0;
            for (uint32_t first = 1; first < count; first += AHEAD) {
                uint32_t values[AHEAD];
                HW_UNROLL
                for (uint32_t k = 0; k < AHEAD; k++)
                    values[k] = first + k < count ? keys[(first + k) * stride] : 0;
                HW_UNROLL
                for (uint32_t k = 0; k < AHEAD; k++) {
                    sum += slope = (order == 2 ? slope : 0) + values[k];
                    if (first + k < count)
                        keys[(first + k) * stride] = sum & mask;
                }
            }
        }
    });
}

} // namespace

cudaError_t hw_launch_difference(const hw_wave *wave)
{
    launcher launch{*wave};
    launch_side_trials(launch);
    launch(finish_residuals, launch.over_tiles(), THREADS);
    return launch.error;
}

cudaError_t hw_launch_restore(const hw_wave *wave)
{
    launcher launch{*wave};
    launch(restore_rows, launch.over_tiles(), THREADS);
    /* A short fastest axis moves to the front, so units may be long along axes where the box is not. */
    const hw_place first = hw_plan_place(&wave->plan, 0);
    for (int axis = 0; axis < H5WARP_AXES - 1; axis++)
        if (first.shape[axis] > 1 || wave->plan.units > wave->plan.columns)
            launch(restore_across, launch.over_tiles(4 * HW_TILE), THREADS, axis);
    return launch.error;
}
