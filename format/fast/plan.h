/* The body of a chunk at the fast level; docs/format-fast.md specifies it.
 *
 * The chunk is cut into tiles: one column of one small box each, coded apart from all others. A tile fits a
 * processor's first cache, and the shared memory of one GPU block. */
#ifndef H5WARP_FORMAT_FAST_PLAN_H
#define H5WARP_FORMAT_FAST_PLAN_H

#include "format/lattice.h"
#include "format/plan.h"

#define HW_FAST_VERSION 2
#define HW_FAST_KEY_BYTES 32768 /* in a whole tile. A key has 8 bytes for 8-byte values, and otherwise 4 */
#define HW_FAST_ROW_WEIGHT 16   /* a box's rows are about this many times as long as its other sides */
#define HW_FAST_ALIGNMENT 4     /* of the directory and the tiles, from the start of the stored chunk */
#define HW_FAST_MODE_BYTES 2

typedef struct hw_fast_plan {
    uint32_t box[H5WARP_AXES], grid[H5WARP_AXES], tiles;
    uint32_t mode; /* an h5warp_mode */
    double bound;
    uint32_t directory; /* its offset in the stored chunk */
} hw_fast_plan;

HW_INLINE void hw_fast_set_mode(hw_fast_plan *fast, const hw_plan *plan, uint32_t mode, double bound)
{
    fast->mode = mode;
    fast->bound = bound;
    fast->directory = HW_ROUND_UP(plan->header_size + HW_FAST_MODE_BYTES, HW_FAST_ALIGNMENT) +
                      (mode ? (uint32_t)sizeof bound : 0);
}

HW_INLINE hw_fast_plan hw_fast_plan_of(const hw_plan *plan)
{
    hw_fast_plan fast;
    uint32_t *box = fast.box;
    memcpy(box, plan->params.layout.shape, sizeof fast.box);
    while (box[0] * box[1] * box[2] * box[3] > HW_FAST_KEY_BYTES / HW_MAX(plan->widest, 4U)) {
        int axis = box[0] > 1 ? 0 : box[1] >= box[2] ? 1 : 2;
        if (axis && box[3] > (uint64_t)HW_FAST_ROW_WEIGHT * box[axis])
            axis = 3;
        box[axis] -= box[axis] / 2;
    }
    fast.tiles = plan->columns;
    for (int axis = 0; axis < H5WARP_AXES; axis++) {
        fast.grid[axis] = HW_DIVIDE_UP(plan->params.layout.shape[axis], box[axis]);
        fast.tiles *= fast.grid[axis];
    }
    hw_fast_set_mode(&fast, plan, plan->params.mode, plan->params.bound);
    return fast;
}

/* A box spans several positions on axis 0 only if it holds the other axes whole. So axes 0 and 1 act as one,
 * with the stride of axis 1, and a tile is a stack of slices. */
HW_INLINE hw_place hw_fast_place(const hw_plan *plan, const hw_fast_plan *fast, uint32_t tile)
{
    return hw_place_in_grid(plan, fast->box, fast->grid, tile);
}

HW_INLINE uint32_t hw_fast_first_tile(const hw_fast_plan *fast)
{
    return fast->directory + 4 * (fast->tiles - 1);
}

/* Byte `i` of a stored chunk, where that lies before the directory. */
HW_INLINE uint8_t hw_fast_opening_byte(const hw_plan *plan, const hw_fast_plan *fast, uint32_t i)
{
    if (i < plan->header_size)
        return hw_header_byte(plan, HW_FAST_VERSION, HW_METHOD_FAST, i);
    uint32_t left = fast->directory - i;
    if (fast->mode && left <= sizeof fast->bound)
        return (uint8_t)(hw_bits_of_double(fast->bound) >> (8 * (sizeof fast->bound - left)));
    return (uint8_t)(i == plan->header_size ? fast->mode : 0);
}

/* Takes the mode and the bound from a stored chunk of `size` bytes before its checksum. False for damage. */
HW_INLINE bool hw_fast_read_mode(hw_fast_plan *fast, const hw_plan *plan, const uint8_t *stored,
                                 uint32_t size)
{
    if (size < plan->header_size + HW_FAST_MODE_BYTES)
        return false;
    hw_fast_set_mode(fast, plan, (uint32_t)hw_load(stored + plan->header_size, HW_FAST_MODE_BYTES), 0);
    if (fast->mode > H5WARP_RELATIVE || size < fast->directory + 4 * (uint64_t)(fast->tiles - 1))
        return false;
    if (!fast->mode)
        return true;
    const h5warp_layout *layout = &plan->params.layout;
    fast->bound =
        hw_double_of_bits(hw_load(stored + fast->directory - sizeof fast->bound, sizeof fast->bound));
    return hw_bound_valid(fast->bound) && layout->field_count == 1 && layout->fields[0].kind >= H5WARP_FLOAT;
}

/* Sets a tile's offset in such a chunk, and its size. False for damage. */
HW_INLINE bool hw_fast_find_tile(const hw_fast_plan *fast, const uint8_t *stored, uint32_t size,
                                 uint32_t tile, uint32_t *start, uint32_t *tile_size)
{
    if (!hw_find_piece(stored + fast->directory, size - fast->directory, fast->tiles, tile, start, tile_size))
        return false;
    *start += fast->directory;
    return (*start | *tile_size) % HW_FAST_ALIGNMENT == 0;
}

HW_INLINE void hw_fast_lattice(hw_lattice *lattice, const hw_plan *plan, const hw_fast_plan *fast)
{
    const h5warp_field *field = plan->params.layout.fields;
    if (fast->mode == H5WARP_ABSOLUTE)
        hw_absolute_lattice(lattice, hw_type_of(field->kind, field->width), fast->bound);
    else if (fast->mode == H5WARP_RELATIVE)
        hw_relative_lattice(lattice, hw_type_of(field->kind, field->width), fast->bound);
}

#endif
