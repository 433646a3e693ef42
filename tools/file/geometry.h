/* Shapes of chunks and slabs, and sets of chunks. Nothing here calls HDF5. */
#ifndef H5WARP_TOOLS_FILE_GEOMETRY_H
#define H5WARP_TOOLS_FILE_GEOMETRY_H

#include <hdf5.h>
#include <stdbool.h>

#define HW_MIB ((size_t)1 << 20)

/* A slab is the box of a dataset that is in memory at one time. Only huge chunks make a larger one. */
#define HW_SLAB_CAPACITY (256 * HW_MIB)

typedef struct hw_shape {
    int rank;
    hsize_t extent[H5S_MAX_RANK];
} hw_shape;

typedef struct hw_box {
    hsize_t start[H5S_MAX_RANK];
    hw_shape size;
} hw_box;

/* An array as it is stored. */
typedef struct hw_array {
    hw_shape shape;
    hw_shape limit; /* the shape that it may grow to */
    hw_shape grain; /* the least that can be read at once: a chunk, or one element */
    size_t element_size;
} hw_array;

static inline hsize_t hw_least(hsize_t a, hsize_t b)
{
    return a < b ? a : b;
}

static inline hsize_t hw_divide_up(hsize_t a, hsize_t b)
{
    return a / b + (a % b != 0);
}

/* Saturates instead of overflowing. */
hsize_t hw_volume(const hw_shape *shape);
double hw_bytes(const hw_shape *shape, size_t element_size);
hw_shape hw_ones(int rank);
bool hw_same_shape(const hw_shape *a, const hw_shape *b);

/* Cells of one shape tile a box from its start, and those at its far edges are cut short. These give how many
 * there are along each axis, and one of them by its number in C order. */
hw_shape hw_count_cells(const hw_shape *size, const hw_shape *cell);
hw_box hw_cell(const hw_box *box, const hw_shape *cell, hsize_t index);

/* The box, with its start moved back to the start of a cell. */
hw_box hw_align_start(const hw_box *box, const hw_shape *cell);

/* The part that two boxes share, which must not be empty. */
hw_box hw_overlap(const hw_box *a, const hw_box *b);

/* The number of the chunk that holds an element. */
hsize_t hw_chunk_index(const hw_shape *shape, const hw_shape *chunk, const hsize_t *position);

/* A set of an array's chunks. */
typedef struct hw_region {
    hw_shape chunk;
    bool whole;
    hsize_t count;
    hsize_t *indices; /* ascending; NULL if whole */
} hw_region;

hw_region hw_whole_region(const hw_shape *shape, const hw_shape *chunk);
hw_box hw_region_chunk(const hw_region *region, const hw_shape *shape, hsize_t n);
double hw_region_elements(const hw_region *region, const hw_shape *shape);

/* Sorts the indices and drops repeats. */
void hw_tidy_region(hw_region *region);

/* The chunks of a new shape that hold any element of `count` regions. */
hw_region hw_cover(const hw_shape *shape, const hw_shape *chunk, const hw_region *regions, size_t count);

/* Visits disjoint boxes of whole chunks, none larger than `slab`, that make up the region. */
void hw_for_each_slab(const hw_region *region, const hw_shape *shape, const hw_shape *slab,
                      void (*visit)(void *context, const hw_box *box), void *context);

#endif
