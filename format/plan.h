/* How a chunk is cut into units. A unit is one column (one value of the element) of one box of the chunk,
 * and is coded apart from all others. That bounds working memory and keeps every index in 32 bits. */
#ifndef H5WARP_FORMAT_PLAN_H
#define H5WARP_FORMAT_PLAN_H

#include "format/frame.h"

#define HW_MAX_UNIT_VALUES ((uint32_t)1 << 21)
#define HW_MAX_COLUMNS 1024
#define HW_SHORT_ROW 8

typedef struct hw_plan {
    h5warp_params params; /* lossless and without a fill value, where those do not apply */
    /* With limits, lossy coding moves no value across either of them. A limit may be infinite. */
    bool has_limits;
    double valid_min, valid_max;
    bool adds_no_loss; /* the lossy mode's lattice may be used, but no value may move */
    uint64_t raw_size;
    uint32_t element_size, columns, widest;
    uint32_t box[H5WARP_AXES], grid[H5WARP_AXES];
    uint32_t box_values, units;
    uint32_t version; /* of the chunk that the plan was read from, and otherwise 1 */
    uint32_t header_size;
    uint8_t header[HW_MAX_HEADER];
} hw_plan;

/* Where a unit's values lie in the chunk. */
typedef struct hw_place {
    uint32_t shape[H5WARP_AXES], count;
    uint32_t stride[H5WARP_AXES], start; /* bytes */
    uint32_t column_offset;
    uint8_t slice_axis; /* the one that is slowest in the chunk */
    uint8_t kind, width, big_endian;
    bool dense;          /* the values already lie in the chunk as an array of words, and need no copy */
    uint64_t fill;       /* 0 for none: zeros come back exactly in any case */
    uint64_t other_fill; /* for a complex number, the fill value's other part, in the chunk's byte order */
} hw_place;

/* Completes a plan whose params are set and valid. */
HW_INLINE void hw_plan_complete(hw_plan *plan)
{
    h5warp_layout *layout = &plan->params.layout;
    plan->element_size = plan->columns = plan->widest = 0;
    for (uint32_t i = 0; i < layout->field_count; i++) {
        plan->element_size += layout->fields[i].count * layout->fields[i].width;
        plan->columns += layout->fields[i].count;
        plan->widest = HW_MAX(plan->widest, (uint32_t)layout->fields[i].width);
    }
    uint32_t *box = plan->box;
    memcpy(box, layout->shape, sizeof plan->box);
    plan->raw_size = (uint64_t)box[0] * box[1] * box[2] * box[3] * plan->element_size;
    while ((plan->box_values = box[0] * box[1] * box[2] * box[3]) > HW_MAX_UNIT_VALUES) {
        int longest = 0;
        for (int axis = 1; axis < H5WARP_AXES; axis++)
            longest = box[axis] > box[longest] ? axis : longest;
        box[longest] -= box[longest] / 2;
    }
    plan->units = plan->columns;
    for (int axis = 0; axis < H5WARP_AXES; axis++) {
        plan->grid[axis] = HW_DIVIDE_UP(layout->shape[axis], box[axis]);
        plan->units *= plan->grid[axis];
    }
    hw_bits bits = hw_bits_writer(plan->header, HW_MAX_HEADER);
    uint32_t method = HW_METHOD_CODED;
    plan->version = 1;
    plan->header_size = hw_frame_header(&bits, layout, &plan->version, &method);
}

/* Byte `i` of the header of a chunk with this version and method. */
HW_INLINE uint8_t hw_header_byte(const hw_plan *plan, uint32_t version, uint32_t method, uint32_t i)
{
    return (uint8_t)(i == HW_VERSION_OFFSET ? version : i == HW_METHOD_OFFSET ? method : plan->header[i]);
}

HW_INLINE void hw_write_header(const hw_plan *plan, uint32_t version, hw_method method, uint8_t *stored)
{
    for (uint32_t i = 0; i < plan->header_size; i++)
        stored[i] = hw_header_byte(plan, version, method, i);
}

/* A short fastest axis, such as x, y, z, moves to the front, so that rows are long and hold like values. */
HW_INLINE void hw_place_rotate(hw_place *place)
{
    uint32_t *shape = place->shape, *stride = place->stride;
    place->slice_axis = 0;
    while (place->slice_axis < H5WARP_AXES - 1 && shape[place->slice_axis] == 1)
        place->slice_axis++;
    if (shape[0] < HW_SHORT_ROW && shape[1] < HW_SHORT_ROW && shape[2] < HW_SHORT_ROW)
        return;
    while (shape[3] < HW_SHORT_ROW) {
        uint32_t last_extent = shape[3], last_stride = stride[3];
        for (int axis = H5WARP_AXES - 1; axis > 0; axis--) {
            shape[axis] = shape[axis - 1];
            stride[axis] = stride[axis - 1];
        }
        shape[0] = last_extent;
        stride[0] = last_stride;
        place->slice_axis++;
        place->dense &= last_extent == 1;
    }
}

/* For a grid of boxes with these extents. Units run through the columns of one box, then through the boxes in
 * C order. */
HW_INLINE hw_place hw_place_in_grid(const hw_plan *plan, const uint32_t *extents, const uint32_t *grid,
                                    uint32_t unit)
{
    const h5warp_layout *layout = &plan->params.layout;
    const h5warp_field *field = layout->fields;
    uint32_t column = unit % plan->columns, box = unit / plan->columns;
    hw_place place;
    place.column_offset = 0;
    for (; column >= field->count; field++) {
        column -= field->count;
        place.column_offset += field->count * field->width;
    }
    place.column_offset += column * field->width;
    place.kind = field->kind;
    place.width = field->width;
    place.big_endian = field->big_endian;
    place.dense = field->width >= 4 && !field->big_endian && plan->columns == 1;
    place.start = place.column_offset;
    place.count = 1;
    uint32_t stride = plan->element_size;
    for (int axis = H5WARP_AXES - 1; axis >= 0; axis--) {
        uint32_t origin = box % grid[axis] * extents[axis];
        box /= grid[axis];
        place.shape[axis] = HW_MIN(extents[axis], layout->shape[axis] - origin);
        place.stride[axis] = stride;
        place.start += origin * stride;
        place.dense &= place.shape[axis] == 1 || stride == place.count * field->width;
        place.count *= place.shape[axis];
        stride *= layout->shape[axis];
    }
    place.slice_axis = 0;
    place.fill = plan->params.has_fill ? hw_load(plan->params.fill + place.column_offset, field->width) : 0;
    place.other_fill = plan->params.has_fill && plan->columns == 2
                           ? hw_load(plan->params.fill + field->width - place.column_offset, field->width)
                           : 0;
    if (field->big_endian)
        place.fill = hw_swap_bytes(place.fill, field->width);
    return place;
}

HW_INLINE hw_place hw_plan_place(const hw_plan *plan, uint32_t unit)
{
    hw_place place = hw_place_in_grid(plan, plan->box, plan->grid, unit);
    hw_place_rotate(&place);
    return place;
}

/* The byte in the chunk at which a unit's value number `index` starts. */
HW_HOT uint32_t hw_place_offset(const hw_place *place, uint32_t index)
{
    uint32_t offset = place->start;
    for (int axis = H5WARP_AXES - 1; axis >= 0; axis--) {
        offset += index % place->shape[axis] * place->stride[axis];
        index /= place->shape[axis];
    }
    return offset;
}

/* A coded body starts with the end of each unit but the last, in 4 bytes, counted from the first unit. */
HW_INLINE uint32_t hw_directory_size(const hw_plan *plan)
{
    return 4 * (plan->units - 1);
}

/* Units, streams and tiles are all stored as "pieces" behind a directory of their ends. This finds one of
 * `count` pieces, and returns false if the directory is damaged. */
HW_INLINE bool hw_find_piece(const uint8_t *body, uint32_t body_size, uint32_t count, uint32_t piece,
                             uint32_t *start, uint32_t *size)
{
    uint32_t directory = 4 * (count - 1);
    if (body_size < directory)
        return false;
    uint32_t total = body_size - directory;
    uint32_t begin = piece ? (uint32_t)hw_load(body + 4 * (size_t)(piece - 1), 4) : 0;
    uint32_t end = piece + 1 < count ? (uint32_t)hw_load(body + 4 * (size_t)piece, 4) : total;
    *start = directory + begin;
    *size = end - begin;
    return begin < end && end <= total && (begin | end) % 2 == 0;
}

/* Coding must save something, and a stored size must never equal the raw size: HDF5 keeps a chunk's old
 * filter mask when it is rewritten at the same size. */
HW_INLINE bool hw_worth_storing(const hw_plan *plan, uint64_t body_size)
{
    return body_size < plan->raw_size && plan->header_size + body_size + HW_CRC_SIZE != plan->raw_size;
}

#endif
