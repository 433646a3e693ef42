/* Arithmetic on shapes, boxes and sets of chunks. */
#include "tools/file/geometry.h"

#include "tools/cli/message.h"

#include <stdlib.h>
#include <string.h>

hsize_t hw_volume(const hw_shape *shape)
{
    hsize_t volume = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        if (__builtin_mul_overflow(volume, shape->extent[axis], &volume))
            volume = (hsize_t)-1;
    return volume;
}

double hw_bytes(const hw_shape *shape, size_t element_size)
{
    return (double)hw_volume(shape) * (double)element_size;
}

hw_shape hw_ones(int rank)
{
    hw_shape shape = {.rank = rank};
    for (int axis = 0; axis < rank; axis++)
        shape.extent[axis] = 1;
    return shape;
}

bool hw_same_shape(const hw_shape *a, const hw_shape *b)
{
    return a->rank == b->rank && memcmp(a->extent, b->extent, (size_t)a->rank * sizeof *a->extent) == 0;
}

hw_shape hw_count_cells(const hw_shape *size, const hw_shape *cell)
{
    hw_shape grid = {.rank = size->rank};
    for (int axis = 0; axis < size->rank; axis++)
        grid.extent[axis] = hw_divide_up(size->extent[axis], cell->extent[axis]);
    return grid;
}

hw_box hw_cell(const hw_box *box, const hw_shape *cell, hsize_t index)
{
    hw_box part = *box;
    for (int axis = box->size.rank - 1; axis >= 0; axis--) {
        hsize_t cells = hw_divide_up(box->size.extent[axis], cell->extent[axis]);
        hsize_t offset = index % cells * cell->extent[axis];
        part.start[axis] += offset;
        part.size.extent[axis] = hw_least(cell->extent[axis], box->size.extent[axis] - offset);
        index /= cells;
    }
    return part;
}

hw_box hw_align_start(const hw_box *box, const hw_shape *cell)
{
    hw_box aligned = *box;
    for (int axis = 0; axis < box->size.rank; axis++) {
        hsize_t lead = box->start[axis] % cell->extent[axis];
        aligned.start[axis] -= lead;
        aligned.size.extent[axis] += lead;
    }
    return aligned;
}

hw_box hw_overlap(const hw_box *a, const hw_box *b)
{
    hw_box shared = *a;
    for (int axis = 0; axis < a->size.rank; axis++) {
        hsize_t end = hw_least(a->start[axis] + a->size.extent[axis], b->start[axis] + b->size.extent[axis]);
        shared.start[axis] = a->start[axis] > b->start[axis] ? a->start[axis] : b->start[axis];
        shared.size.extent[axis] = end - shared.start[axis];
    }
    return shared;
}

hsize_t hw_chunk_index(const hw_shape *shape, const hw_shape *chunk, const hsize_t *position)
{
    hsize_t index = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        index = index * hw_divide_up(shape->extent[axis], chunk->extent[axis]) +
                position[axis] / chunk->extent[axis];
    return index;
}

hw_region hw_whole_region(const hw_shape *shape, const hw_shape *chunk)
{
    hw_shape grid = hw_count_cells(shape, chunk);
    return (hw_region){.chunk = *chunk, .whole = true, .count = hw_volume(&grid)};
}

hw_box hw_region_chunk(const hw_region *region, const hw_shape *shape, hsize_t n)
{
    return hw_cell(&(hw_box){.size = *shape}, &region->chunk, region->whole ? n : region->indices[n]);
}

double hw_region_elements(const hw_region *region, const hw_shape *shape)
{
    if (region->whole)
        return (double)hw_volume(shape);
    double elements = 0;
    for (hsize_t n = 0; n < region->count; n++) {
        hw_box box = hw_region_chunk(region, shape, n);
        elements += (double)hw_volume(&box.size);
    }
    return elements;
}

static int compare_indices(const void *left, const void *right)
{
    hsize_t a = *(const hsize_t *)left, b = *(const hsize_t *)right;
    return (a > b) - (a < b);
}

void hw_tidy_region(hw_region *region)
{
    if (!region->indices)
        return;
    qsort(region->indices, region->count, sizeof *region->indices, compare_indices);
    hsize_t kept = 0;
    for (hsize_t n = 0; n < region->count; n++)
        if (kept == 0 || region->indices[n] != region->indices[kept - 1])
            region->indices[kept++] = region->indices[n];
    region->count = kept;
}

static void add_chunks_under(hw_region *cover, const hw_shape *shape, hw_box box)
{
    box = hw_align_start(&box, &cover->chunk);
    hw_shape grid = hw_count_cells(&box.size, &cover->chunk);
    for (hsize_t n = 0, count = hw_volume(&grid); n < count; n++) {
        hw_box chunk = hw_cell(&box, &cover->chunk, n);
        cover->indices = hw_grow(cover->indices, cover->count, sizeof *cover->indices);
        cover->indices[cover->count++] = hw_chunk_index(shape, &cover->chunk, chunk.start);
    }
}

hw_region hw_cover(const hw_shape *shape, const hw_shape *chunk, const hw_region *regions, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (regions[i].whole)
            return hw_whole_region(shape, chunk);
    hw_region cover = {.chunk = *chunk};
    for (size_t i = 0; i < count; i++)
        for (hsize_t n = 0; n < regions[i].count; n++)
            add_chunks_under(&cover, shape, hw_region_chunk(&regions[i], shape, n));
    hw_tidy_region(&cover);
    return cover;
}

typedef struct slab_walk {
    const hw_shape *shape, *chunk, *slab;
    void (*visit)(void *context, const hw_box *box);
    void *context;
} slab_walk;

/* Halves a box until the region has either all the chunks of each part or none. It cuts the slowest axis that
 * it can, so that each half's chunks are one run of the sorted `indices`. */
static void walk_box(const slab_walk *walk, const hw_box *box, const hsize_t *indices, hsize_t count)
{
    if (count == 0)
        return;
    hw_shape chunks = hw_count_cells(&box->size, walk->chunk);
    if (count == hw_volume(&chunks)) {
        hw_shape slabs = hw_count_cells(&box->size, walk->slab);
        for (hsize_t n = 0; n < hw_volume(&slabs); n++) {
            hw_box slab = hw_cell(box, walk->slab, n);
            walk->visit(walk->context, &slab);
        }
        return;
    }
    int axis = 0;
    while (chunks.extent[axis] == 1)
        axis++;
    hw_box low = *box, high = *box;
    low.size.extent[axis] = chunks.extent[axis] / 2 * walk->chunk->extent[axis];
    high.start[axis] += low.size.extent[axis];
    high.size.extent[axis] -= low.size.extent[axis];
    hsize_t boundary = hw_chunk_index(walk->shape, walk->chunk, high.start), below = 0;
    while (below < count && indices[below] < boundary)
        below++;
    walk_box(walk, &low, indices, below);
    walk_box(walk, &high, indices + below, count - below);
}

void hw_for_each_slab(const hw_region *region, const hw_shape *shape, const hw_shape *slab,
                      void (*visit)(void *context, const hw_box *box), void *context)
{
    slab_walk walk = {shape, &region->chunk, slab, visit, context};
    walk_box(&walk, &(hw_box){.size = *shape}, region->indices, region->count);
}
