/* How a chunk is cut into deflate blocks that are coded apart.
 *
 * What is deflated is the chunk's "input": its raw bytes, then their Fletcher32 if the checksum comes before
 * the shuffle, all shuffled. Each byte plane has statistics of its own, so blocks end where planes do. */
#ifndef H5WARP_ENCODER_DEFLATE_BLOCKS_H
#define H5WARP_ENCODER_DEFLATE_BLOCKS_H

#include "encoder/deflate/tokens.h"

enum {
    /* With a full window before it, a place in a block still fits 16 bits. */
    HW_DEFLATE_MAX_BLOCK = 32768,
    /* A smaller plane saves less with a code of its own than the code's header costs. */
    HW_DEFLATE_MIN_PLANE = 512,
    /* A block looks back at most this many times its own size, so that small ones stay cheap. */
    HW_DEFLATE_HISTORY_PER_BYTE = 4,
    /* Sums over a chunk, and places in it, are sized for this. */
    HW_DEFLATE_MAX_CHUNK = 1 << 30,

    HW_DEFLATE_CHECKSUM_SIZE = 4,
    HW_DEFLATE_STORED_HEADER_SIZE = 5,
    HW_ZLIB_HEADER_SIZE = 2,
    HW_ZLIB_TRAILER_SIZE = 4
};

typedef struct hw_deflate_plan {
    uint32_t raw_size, input_size;
    uint32_t element_size, elements; /* an element size of 1 means no shuffle */
    uint32_t planes, plane_size, blocks_per_plane, blocks;
} hw_deflate_plan;

/* raw_size <= HW_DEFLATE_MAX_CHUNK, and element_size >= 1. */
HW_INLINE hw_deflate_plan hw_deflate_plan_of(uint32_t raw_size, uint32_t element_size, bool checksummed)
{
    hw_deflate_plan plan;
    plan.raw_size = raw_size;
    plan.input_size = raw_size + (checksummed ? HW_DEFLATE_CHECKSUM_SIZE : 0);
    plan.element_size = element_size;
    plan.elements = plan.input_size / element_size;
    plan.planes = plan.elements >= HW_DEFLATE_MIN_PLANE ? element_size : 1;
    plan.plane_size = plan.input_size / plan.planes;
    uint32_t last_plane = plan.plane_size + plan.input_size % plan.planes; /* it takes what is left over */
    plan.blocks_per_plane = HW_MAX(HW_DIVIDE_UP(last_plane, (uint32_t)HW_DEFLATE_MAX_BLOCK), 1U);
    plan.blocks = plan.planes * plan.blocks_per_plane;
    return plan;
}

/* No block is larger than if it were stored. */
HW_INLINE size_t hw_deflate_bound(const hw_deflate_plan *plan)
{
    return HW_ZLIB_HEADER_SIZE + plan->input_size + (size_t)plan->blocks * HW_DEFLATE_STORED_HEADER_SIZE +
           HW_ZLIB_TRAILER_SIZE;
}

/* A block's bytes in the input are [start, end). Its matches may reach back to `history`. */
typedef struct hw_deflate_span {
    uint32_t history, start, end;
} hw_deflate_span;

HW_HOT hw_deflate_span hw_deflate_span_of(const hw_deflate_plan *plan, uint32_t block)
{
    uint32_t plane = block / plan->blocks_per_plane, part = block % plan->blocks_per_plane;
    uint32_t first = plane * plan->plane_size;
    uint32_t size = plane + 1 == plan->planes ? plan->input_size - first : plan->plane_size;
    uint32_t each = HW_DIVIDE_UP(size, plan->blocks_per_plane);
    hw_deflate_span span;
    span.start = first + HW_MIN(part * each, size);
    span.end = first + HW_MIN((part + 1) * each, size);
    uint32_t reach = HW_MIN(each * HW_DEFLATE_HISTORY_PER_BYTE, (uint32_t)HW_DEFLATE_WINDOW);
    span.history = span.start - HW_MIN(span.start, reach);
    return span;
}

/* HDF5's shuffle puts the first byte of every element first, then every second byte, and so on. Bytes after
 * the last whole element stay where they are. */
HW_HOT uint32_t hw_deflate_shuffled_place(const hw_deflate_plan *plan, uint32_t raw_place)
{
    uint32_t element = raw_place / plan->element_size;
    return element < plan->elements ? raw_place % plan->element_size * plan->elements + element : raw_place;
}

HW_HOT uint32_t hw_deflate_raw_place(const hw_deflate_plan *plan, uint32_t shuffled_place)
{
    if (shuffled_place >= plan->elements * plan->element_size)
        return shuffled_place;
    return shuffled_place % plan->elements * plan->element_size + shuffled_place / plan->elements;
}

#endif
