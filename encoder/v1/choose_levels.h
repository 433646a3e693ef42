/* Chooses which axes each level of interpolation halves. The smoothest go first, since that is where a
 * dropped point is best predicted. */
#ifndef H5WARP_ENCODER_V1_CHOOSE_LEVELS_H
#define H5WARP_ENCODER_V1_CHOOSE_LEVELS_H

#include "encoder/v1/trials.h"
#include "format/v1/interpolation.h"

/* By a thread block: estimates the bits in a second difference along each axis, at strides of 1, 2, 4 and
 * so on. */
HW_INLINE void hw_measure_roughness(const hw_plane *plane, const int32_t *keys, uint32_t samples,
                                    hw_level_scratch *scratch)
{
    const uint32_t parts = HW_SPLIT(H5WARP_AXES);
    HW_EACH(task, samples * parts) {
        uint32_t index = hw_sample(task % samples, samples, plane->count), at[H5WARP_AXES];
        hw_coordinates(plane->shape, index, at);
        for (int axis = (int)(task / samples); axis < H5WARP_AXES; axis += (int)parts) {
            uint32_t extent = plane->shape[axis], stride = hw_axis_stride(plane->shape, axis);
            const int32_t *line = keys + (index - at[axis] * stride);
            for (uint32_t scale = 0, gap = 1; scale < HW_SCALES && gap < extent; scale++, gap *= 2) {
                bool both = 2 * gap < extent;
                uint32_t middle = both ? HW_CLAMP(at[axis], gap, extent - 1 - gap) : HW_MAX(at[axis], gap);
                int32_t value = line[(size_t)middle * stride], before = line[(size_t)(middle - gap) * stride];
                int32_t after = both ? line[(size_t)(middle + gap) * stride] : before;
                if (plane->holes && (value | before | after) < 0)
                    continue;
                int32_t bend = (int32_t)(2 * (uint32_t)value - (uint32_t)before - (uint32_t)after);
                hw_atomic_add(&scratch->roughness[axis][scale], hw_log_cost(fabsf((float)bend) / 3));
                hw_atomic_add(&scratch->samples[axis][scale], 1);
            }
        }
    }
    HW_SYNC();
}

/* Each level halves the smoothest axis, and up to two more that are nearly as smooth. */
HW_INLINE uint32_t hw_smoothest_axes(uint32_t open, const uint8_t *shift, const hw_level_scratch *scratch)
{
    const int32_t tolerance = HW_ROUGHNESS_TOLERANCE * HW_BIT; /* roughness is in tenths here */
    int32_t roughness[H5WARP_AXES], least = INT32_MAX;
    int roughest = 0;
    for (int axis = 0; axis < H5WARP_AXES; axis++) {
        int scale = HW_MIN((int)shift[axis], HW_SCALES - 1);
        /* Past the longest stride that was measured, each doubling is taken to cost a bit. */
        roughness[axis] = 10 * scratch->roughness[axis][scale] / HW_MAX(scratch->samples[axis][scale], 1) +
                          10 * HW_BIT * (shift[axis] - scale);
        if ((open >> axis) & 1)
            least = HW_MIN(least, roughness[axis]);
        if (roughness[axis] > roughness[roughest])
            roughest = axis;
    }
    uint32_t axes = 0;
    for (int axis = 0; axis < H5WARP_AXES; axis++)
        if (roughness[axis] <= least + tolerance)
            axes |= 1U << axis;
    axes &= open;
    return hw_axis_count(axes) == H5WARP_AXES ? axes & ~(1U << roughest) : axes;
}

/* By a thread block: sets the plane's levels and bands, unless it is too small to interpolate. */
HW_INLINE void hw_plan_levels(hw_plane *plane, const int32_t *keys, hw_level_scratch *scratch)
{
    if (plane->count < HW_MIN_INTERPOLATED)
        return;
    hw_clear_together(scratch, sizeof *scratch);
    uint32_t samples = hw_sample_count(plane->count, HW_VALUES_PER_ROUGHNESS_SAMPLE,
                                       plane->count < HW_SMALL_UNIT ? HW_MIN_ROUGHNESS_SAMPLES / 2
                                                                    : HW_MIN_ROUGHNESS_SAMPLES,
                                       HW_MAX_ROUGHNESS_SAMPLES);
    HW_SAMPLER(measure_roughness)(plane, keys, samples, scratch);
    if (HW_FIRST_THREAD) {
        uint8_t shift[H5WARP_AXES] = {0, 0, 0, 0};
        for (uint32_t open; (open = hw_open_axes(plane->shape, shift)); plane->level_count++) {
            plane->halved[plane->level_count] = (uint8_t)hw_smoothest_axes(open, shift, scratch);
            hw_halve(shift, plane->halved[plane->level_count]);
        }
        plane->precision = !plane->inexact                  ? HW_EXACT_PRECISION
                           : plane->count >= HW_LARGE_PLANE ? HW_LARGE_INEXACT_PRECISION
                                                            : HW_SMALL_INEXACT_PRECISION;
    }
    hw_make_bands(plane);
}

#endif
