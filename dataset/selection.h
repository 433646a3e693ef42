/* What the dataset calls need to know of HDF5's selections and files. */
#ifndef H5WARP_DATASET_SELECTION_H
#define H5WARP_DATASET_SELECTION_H

#include "dataset/request.h"

/* The smallest box around a selection, within its dataspace. */
typedef struct hw_bounds {
    int rank;
    hsize_t dims[HW_MAX_RANK], max_dims[HW_MAX_RANK];
    hsize_t start[HW_MAX_RANK], extent[HW_MAX_RANK];
    uint64_t selected; /* elements */
    bool is_box;       /* the selection is the whole box, in C order */
} hw_bounds;

/* False if the selection is empty, invalid or reaches outside the dataspace. */
bool hw_get_bounds(const hw_calls *h5, hid_t space, hw_bounds *bounds);

/* The strides, in bytes, of a dense array. */
void hw_dense_strides(int rank, const hsize_t *dims, size_t element_size, uint64_t *stride);

/* Bytes from the start of an array to an element. */
uint64_t hw_offset_of(int rank, const hsize_t *position, const uint64_t *stride);

#endif
