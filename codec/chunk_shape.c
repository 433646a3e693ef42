/* Chooses a chunk shape for an array, from its extents and from how it will be written and read. */
#include "base/error.h"
#include "base/inline.h"

#define KIB 1024.0

/* Larger chunks gain little in ratio or speed, and make a partial read slower. */
#define DEFAULT_CHUNK_BYTES (4096 * KIB)

/* A step this large codes well alone. It gets chunks of its own, so that writing it recodes no other. */
#define LARGE_STEP_BYTES (256 * KIB)

/* Smaller steps share a chunk. That must fit HDF5's default chunk cache, or each step would recode it. */
#define SHARED_CHUNK_BYTES (1024 * KIB)

/* A chunk along an axis that is still short, but may grow, holds at least this much. */
#define ROOM_TO_GROW_BYTES (64 * KIB)

/* The extent assumed for an empty axis, other than the one along which the array grows. */
enum { EMPTY_AXIS_EXTENT = 128 };

/* A double, because the product of the extents may overflow. */
static double bytes_of(int rank, const uint64_t *extents, size_t element_size)
{
    double bytes = (double)element_size;
    for (int axis = 0; axis < rank; axis++)
        bytes *= (double)extents[axis];
    return bytes;
}

/* The codec predicts along every axis, so the longest is cut first. Halving leaves edge chunks little
 * padding. */
static void halve_to_fit(int rank, uint64_t *chunk, size_t element_size, double most_bytes)
{
    while (bytes_of(rank, chunk, element_size) > most_bytes) {
        int longest = 0;
        for (int axis = 1; axis < rank; axis++)
            longest = chunk[axis] > chunk[longest] ? axis : longest;
        if (chunk[longest] == 1)
            return;
        chunk[longest] -= chunk[longest] / 2;
    }
}

/* How many steps of `step_bytes` share a chunk, on an axis that has `extent` now and may reach `most`. */
static uint64_t steps_in_chunk(uint64_t extent, uint64_t most, double step_bytes, double most_bytes)
{
    if (step_bytes >= LARGE_STEP_BYTES)
        return 1;
    uint64_t room = (uint64_t)ceil(ROOM_TO_GROW_BYTES / step_bytes);
    uint64_t steps = HW_CLAMP(room, extent, most);
    uint64_t fitting = (uint64_t)fmax(1, fmin(most_bytes, SHARED_CHUNK_BYTES) / step_bytes);
    uint64_t parts = (steps - 1) / fitting + 1;
    return (steps - 1) / parts + 1;
}

h5warp_status h5warp_choose_chunk(int rank, const uint64_t *extents, const uint64_t *max_extents,
                                  size_t element_size, h5warp_access access, size_t max_bytes,
                                  uint64_t *chunk)
{
    if (rank < 1 || !extents || !chunk || element_size == 0 || (unsigned)access > H5WARP_ACCESS_PLANES)
        return hw_fail(H5WARP_ERROR_ARGUMENT, "h5warp_choose_chunk needs at least one axis, an element size, "
                                              "a known kind of access, and room for the chunk's shape");
    const uint64_t *limits = max_extents ? max_extents : extents;
    double most_bytes = max_bytes ? (double)max_bytes : DEFAULT_CHUNK_BYTES;
    int growing_axis = -1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        if (limits[axis] < extents[axis])
            return hw_fail(H5WARP_ERROR_ARGUMENT, "axis %d is longer than its maximum extent", axis);
        if (limits[axis] > extents[axis])
            growing_axis = axis;
        chunk[axis] = extents[axis] ? extents[axis] : HW_CLAMP(limits[axis], 1, EMPTY_AXIS_EXTENT);
    }

    /* The axes along which the array is taken a step at a time: the leading ones, and the one that grows. */
    int leading_axes = access == H5WARP_ACCESS_PLANES ? HW_MAX(rank - 2, 1) : 0;
    for (int axis = 0; axis < rank; axis++)
        if (axis < leading_axes || axis == growing_axis)
            chunk[axis] = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        if (axis >= leading_axes && axis != growing_axis)
            continue;
        chunk[axis] = steps_in_chunk(extents[axis], HW_MAX(limits[axis], 1),
                                     bytes_of(rank, chunk, element_size), most_bytes);
    }
    halve_to_fit(rank, chunk, element_size, most_bytes);
    return H5WARP_OK;
}
