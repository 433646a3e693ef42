/* Decides whether a request can bypass HDF5's pipeline, and cuts it into the pieces that chunks hold. */
#ifndef H5WARP_DATASET_PLAN_H
#define H5WARP_DATASET_PLAN_H

#include "dataset/filters.h"
#include "dataset/selection.h"

typedef struct hw_io_plan {
    hw_filters filters;
    size_t element_size, chunk_bytes;
    size_t swap_width; /* 1 if memory and file agree in byte order */
    bool converts;     /* the two types differ in more than that */
    size_t array_element_size;

    uint8_t *blank;       /* the element that pads chunks and stands for unwritten ones */
    bool reads_blanks;    /* otherwise reading an unwritten chunk leaves the buffer as it is */
    bool padding_varies;  /* a stored chunk may be padded with something other than blanks */
    bool needs_storage;   /* HDF5 must do the request if the dataset is empty */
    bool is_single_chunk; /* the dataset can never have more than one chunk */
    bool is_empty;        /* no chunk is stored yet; set by hw_direct_io_is_safe() */

    hw_bounds box; /* the selection in the dataset */
    hsize_t chunk[HW_MAX_RANK];
    uint64_t chunk_stride[HW_MAX_RANK];
    uint8_t *corner; /* the box's first element in the caller's array */
    uint64_t array_stride[HW_MAX_RANK];
    uint64_t grid[HW_MAX_RANK]; /* chunks that the box touches, along each axis */
    uint64_t piece_count;
} hw_io_plan;

/* The part of the box that lies in one chunk. */
typedef struct hw_piece {
    hsize_t origin[HW_MAX_RANK]; /* of the chunk, in the dataset */
    uint64_t extent[HW_MAX_RANK];
    uint64_t chunk_offset, array_offset; /* bytes to the piece from the chunk's start and the box's corner */
    bool fills_chunk;
    bool replaces_chunk; /* the rest of the chunk, if any, is blank padding beyond the dataset's edge */
} hw_piece;

/* False if the request is one for HDF5's own calls, which also report what is wrong with a bad one. */
bool hw_plan_io(const hw_request *request, hw_io_plan *plan);
void hw_free_io_plan(hw_io_plan *plan);

void hw_get_piece(const hw_io_plan *plan, uint64_t index, hw_piece *piece);

#endif
