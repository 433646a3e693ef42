/* Gives the holes near the border of a mask a value to aim at.
 *
 * A hole costs nothing if it takes its prediction for its value. But on a coarse level that prediction is
 * far off, and the visible points that are later predicted from it pay for the error. So such a hole is
 * coded as if it held a value extrapolated from the visible keys nearby. The decoder replaces it like any
 * other hole, and need not know. */
#ifndef H5WARP_ENCODER_V1_HOLE_TARGETS_H
#define H5WARP_ENCODER_V1_HOLE_TARGETS_H

#include "encoder/v1/tuning.h"
#include "format/v1/interpolation.h"

enum {

    HW_TARGET_PIECE = 256, /* points; no fewer than a thread block has threads */
};

/* Whether targets are likely to save more than they cost. */
HW_HOT bool hw_wants_hole_targets(const hw_plane *plane)
{
    return plane->holes && (plane->inexact || plane->bits <= HW_MAX_TARGET_KEY_BITS);
}

/* The mean of the linear extrapolations from the nearest visible keys along the axes, or 0 if none lies
 * within three quarters of the spacing of the band's level. */
HW_INLINE int32_t hw_hole_target(const hw_plane *plane, const hw_band *band, const int32_t *keys,
                                 uint32_t index)
{
    uint32_t at[H5WARP_AXES];
    int32_t reach[H5WARP_AXES], furthest = 0, found = 0;
    hw_coordinates(plane->shape, index, at);
    for (int axis = 0; axis < H5WARP_AXES; axis++) {
        int shift = band->shift[axis] - ((plane->halved[band->level] >> axis) & 1);
        reach[axis] = HW_MIN((3 << shift) / 4, (int32_t)HW_MAX_TARGET_DISTANCE);
        furthest = HW_MAX(furthest, reach[axis]);
    }
    int64_t sum = 0;
    for (int32_t distance = 1; distance <= furthest && !found; distance++) {
        HW_UNROLL
        for (int way = 0; way < 2 * H5WARP_AXES; way++) {
            int axis = way / 2;
            int32_t to_end = (int32_t)(way % 2 ? plane->shape[axis] - 1 - at[axis] : at[axis]);
            ptrdiff_t step = (ptrdiff_t)hw_axis_stride(plane->shape, axis) * (way % 2 ? 1 : -1);
            int32_t near = distance <= HW_MIN(reach[axis], to_end)
                               ? hw_relaxed_load(keys + index + distance * step)
                               : HW_HOLE;
            if (near < 0)
                continue;
            int32_t far = distance < to_end ? hw_relaxed_load(keys + index + (distance + 1) * step) : HW_HOLE;
            sum += near + (far < 0 ? 0 : (int64_t)distance * (near - far));
            found++;
        }
    }
    return found ? (int32_t)HW_CLAMP(sum / found, (int64_t)plane->floor, (int64_t)plane->ceiling) : 0;
}

/* By a thread block: does one of `tasks` parts of the work, which covers every level but the finest. A
 * hole is still negative once it has a target, so the tasks and the trials may all run at once. */
HW_INLINE void hw_set_hole_targets(const hw_plane *plane, int32_t *keys, uint32_t task, uint32_t tasks)
{
    int number = plane->band_count - 1;
    /* The coarse points come first and search furthest, so the tasks take pieces in turn to even out the
     * work. */
    for (uint32_t piece = 1 + task * HW_TARGET_PIECE; number >= 0 && plane->bands[number].level;
         piece += tasks * HW_TARGET_PIECE)
        HW_EACH(i, HW_TARGET_PIECE) {
            const hw_band *band = &plane->bands[number];
            while (band->level && piece + i >= band->start + band->count)
                band = &plane->bands[--number];
            if (!band->level)
                break;
            uint32_t at[H5WARP_AXES];
            hw_coordinates(band->shape, piece + i - band->start, at);
            uint32_t index = hw_band_index(plane, band, at);
            if (keys[index] < 0)
                hw_relaxed_store(keys + index, HW_HOLE | hw_hole_target(plane, band, keys, index));
        }
}

#endif
