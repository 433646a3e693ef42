#include "tools/repack/chunking.h"

#include <math.h>

/* Chunks grow by doubling, so stopping here leaves them within a factor of √2 of 4 MiB. */
#define LARGEST_CHUNK_BYTES (4.0 * HW_MIB * M_SQRT2)

/* The codec works along rows, and wants them this long. */
#define SHORTEST_ROW 128

/* A step of an unlimited dimension that is this large is a chunk, so that appending rewrites nothing. */
#define LARGE_STEP_BYTES (256.0 * 1024)

/* Smaller steps share a chunk that fits HDF5's default chunk cache, or each append would recode it. */
#define CACHED_CHUNK_BYTES (1.0 * HW_MIB)

/* An unlimited dimension that is still short gets room to grow in. */
#define ROOM_TO_GROW_BYTES (64.0 * 1024)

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

/* A grain has to be in memory whole anyway, however large it is. */
static bool fits_in_slab(const hw_array *array, const hw_shape *size)
{
    return bytes_inside(array, size) <= fmax(HW_SLAB_CAPACITY, 1.5 * bytes_inside(array, &array->grain));
}

/* The array's shape, with room where it is empty or may grow. Sets the chunk's greatest size. */
static hw_shape shape_to_cut(const hw_array *array, double *largest_bytes)
{
    hw_shape shape = array->shape;
    int step_axis = -1;
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        if (shape.extent[axis] == 0)
            shape.extent[axis] =
                hw_least(SHORTEST_ROW, array->limit.extent[axis] ? array->limit.extent[axis] : 1);
        if (array->limit.extent[axis] == H5S_UNLIMITED)
            step_axis = axis;
    }
    *largest_bytes = LARGEST_CHUNK_BYTES;
    if (step_axis < 0)
        return shape;
    shape.extent[step_axis] = 1;
    double step_bytes = hw_bytes(&shape, array->element_size);
    if (step_bytes < LARGE_STEP_BYTES) {
        hsize_t room = (hsize_t)ceil(ROOM_TO_GROW_BYTES / step_bytes), steps = array->shape.extent[step_axis];
        shape.extent[step_axis] = steps > room ? steps : room;
        *largest_bytes = CACHED_CHUNK_BYTES;
    }
    return shape;
}

/* The fastest axis until its rows are long enough, and then the shortest one; -1 once none can grow. */
static int axis_to_grow(const hw_shape *chunk, const bool *finished)
{
    int fastest = chunk->rank - 1, shortest = -1;
    if (!finished[fastest] && chunk->extent[fastest] < SHORTEST_ROW)
        return fastest;
    for (int axis = fastest; axis >= 0; axis--)
        if (!finished[axis] && (shortest < 0 || chunk->extent[axis] < chunk->extent[shortest]))
            shortest = axis;
    return shortest;
}

hw_shape hw_choose_chunk(const hw_array *array)
{
    double largest_bytes;
    hw_shape shape = shape_to_cut(array, &largest_bytes), chunk = hw_ones(shape.rank);
    bool finished[H5S_MAX_RANK] = {false};
    for (int axis; (axis = axis_to_grow(&chunk, finished)) >= 0;) {
        /* Halving the number of parts keeps them equal, so that edge chunks hold little padding. */
        hsize_t parts = hw_divide_up(shape.extent[axis], chunk.extent[axis]);
        hw_shape larger = chunk;
        larger.extent[axis] = hw_divide_up(shape.extent[axis], hw_divide_up(parts, 2));
        hw_shape span = span_grain(array, &larger);
        if (parts > 1 && hw_bytes(&larger, array->element_size) <= largest_bytes &&
            fits_in_slab(array, &span))
            chunk = larger;
        else
            finished[axis] = true;
    }
    return chunk;
}

hw_shape hw_choose_slab(const hw_array *array, const hw_shape *chunk, size_t bytes)
{
    /* Chunks that cut across the grain may leave no choice but to read it more than once. */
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
