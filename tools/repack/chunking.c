/* The shapes of chunks and slabs. */
#include "tools/repack/chunking.h"

#include "h5warp_codec.h"
#include "tools/cli/message.h"

#include <math.h>

/* A smaller chunk costs more in its header, its index entry and its fixed coding time than in its values. */
#define TINY_CHUNK_BYTES (16.0 * 1024)

/* Merged chunks stop here, so that reading one of the old chunks still takes well under a millisecond. */
#define MERGED_CHUNK_BYTES (64.0 * 1024)

/* A larger chunk takes much memory to code, and cutting it makes no read slower. */
#define HUGE_CHUNK_BYTES (64.0 * HW_MIB)

/* A slab may be this much larger than one grain, which has to be in memory whole anyway. */
#define SLAB_OVER_GRAIN 1.5

/* ---- Chunks ---- */

static hw_shape library_chunk(const hw_shape *shape, size_t element_size)
{
    uint64_t extents[H5S_MAX_RANK], chosen[H5S_MAX_RANK];
    for (int axis = 0; axis < shape->rank; axis++)
        extents[axis] = shape->extent[axis];
    if (h5warp_choose_chunk(shape->rank, extents, NULL, element_size, H5WARP_ACCESS_ANY, 0, chosen) !=
        H5WARP_OK)
        hw_die_doing(h5warp_last_error());
    hw_shape chunk = {.rank = shape->rank};
    for (int axis = 0; axis < shape->rank; axis++)
        chunk.extent[axis] = chosen[axis];
    return chunk;
}

hw_shape hw_new_chunk(const hw_array *array)
{
    return library_chunk(&array->shape, array->element_size);
}

/* About doubles a merged chunk along an axis. It stays a multiple of the old chunk, and the parts stay equal.
 * It never outgrows the array, even along an unlimited axis, or `nccopy -u` could not fix that axis. */
static hsize_t doubled(hsize_t merged, hsize_t old, hsize_t whole)
{
    hsize_t parts = hw_divide_up(hw_divide_up(whole, merged), 2);
    return hw_least(whole, old * hw_divide_up(hw_divide_up(whole, old), parts));
}

/* Merges along the axes on which the old chunk spans several elements, and keeps its proportions. That makes
 * whole frames of tiles, and leaves frames apart. */
static hw_shape merge_within_frames(const hw_array *array, const hw_shape *old)
{
    hw_shape merged = *old;
    while (2 * hw_bytes(&merged, array->element_size) <= MERGED_CHUNK_BYTES) {
        int next = -1;
        for (int axis = old->rank - 1; axis >= 0; axis--)
            if (old->extent[axis] > 1 && merged.extent[axis] < array->shape.extent[axis] &&
                (next < 0 ||
                 merged.extent[axis] / old->extent[axis] < merged.extent[next] / old->extent[next]))
                next = axis;
        if (next < 0)
            break;
        merged.extent[next] = doubled(merged.extent[next], old->extent[next], array->shape.extent[next]);
    }
    return merged;
}

/* Merges frames that are still tiny. It goes in the array's own order, in which they are most often read, and
 * takes on a slower axis only if it must. */
static hw_shape merge_frames(const hw_array *array, const hw_shape *frame)
{
    hw_shape merged = *frame;
    for (int axis = merged.rank - 1; axis >= 0 && hw_bytes(&merged, array->element_size) < TINY_CHUNK_BYTES;
         axis--)
        while (merged.extent[axis] < array->shape.extent[axis] &&
               2 * hw_bytes(&merged, array->element_size) <= MERGED_CHUNK_BYTES)
            merged.extent[axis] =
                doubled(merged.extent[axis], frame->extent[axis], array->shape.extent[axis]);
    return merged;
}

hw_shape hw_adapt_chunk(const hw_array *array, const hw_shape *chunk)
{
    double bytes = hw_bytes(chunk, array->element_size);
    if (bytes > HUGE_CHUNK_BYTES)
        return library_chunk(chunk, array->element_size);
    if (bytes >= TINY_CHUNK_BYTES)
        return *chunk;
    hw_shape frame = merge_within_frames(array, chunk);
    return merge_frames(array, &frame);
}

/* ---- Slabs ---- */

/* The fewest chunks that span a grain. */
static hw_shape span_grain(const hw_array *array, const hw_shape *chunk)
{
    hw_shape span = *chunk;
    for (int axis = 0; axis < span.rank; axis++)
        span.extent[axis] *= hw_divide_up(array->grain.extent[axis], chunk->extent[axis]);
    return span;
}

static double bytes_inside(const hw_array *array, const hw_shape *size)
{
    double bytes = (double)array->element_size;
    for (int axis = 0; axis < size->rank; axis++)
        bytes *= (double)hw_least(size->extent[axis], array->shape.extent[axis]);
    return bytes;
}

static bool fits_in_slab(const hw_array *array, const hw_shape *size)
{
    return bytes_inside(array, size) <=
           fmax(HW_SLAB_CAPACITY, SLAB_OVER_GRAIN * bytes_inside(array, &array->grain));
}

hw_shape hw_choose_slab(const hw_array *array, const hw_shape *chunk, size_t bytes)
{
    /* If that is too large for memory, some stored chunks are decoded more than once. */
    hw_shape slab = span_grain(array, chunk);
    for (int axis = 0; axis < slab.rank; axis++)
        while (!fits_in_slab(array, &slab) && slab.extent[axis] > chunk->extent[axis])
            slab.extent[axis] =
                hw_divide_up(slab.extent[axis] / chunk->extent[axis], 2) * chunk->extent[axis];

    for (int axis = slab.rank - 1; axis >= 0; axis--) {
        double times = floor((double)bytes / fmax(1, bytes_inside(array, &slab)));
        hsize_t enough = hw_divide_up(array->shape.extent[axis], slab.extent[axis]);
        if (times > 1 && enough > 1)
            slab.extent[axis] *= hw_least((hsize_t)times, enough);
    }
    return slab;
}
