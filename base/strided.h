/* Describes a copy between two arrays with strides, for the CPU and the GPU alike. */
#ifndef H5WARP_BASE_STRIDED_H
#define H5WARP_BASE_STRIDED_H

#include <stdint.h>

#define HW_BOX_MAX_RANK 33

/* A strided copy. The last axis is in bytes and has a stride of 1. A source stride of 0 repeats. */
typedef struct hw_box_copy {
    void *to;
    const void *from;
    int rank;
    uint64_t extent[HW_BOX_MAX_RANK];
    uint64_t to_stride[HW_BOX_MAX_RANK];
    uint64_t from_stride[HW_BOX_MAX_RANK];
} hw_box_copy;

#endif
