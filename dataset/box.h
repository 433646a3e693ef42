/* Strided copies between an array and its chunks, on the CPU threads or on a GPU. */
#ifndef H5WARP_DATASET_BOX_H
#define H5WARP_DATASET_BOX_H

#include "codec/device_memory.h"

#include <stdbool.h>

#define HW_MAX_RANK (HW_BOX_MAX_RANK - 1)
#define HW_ON_HOST (-1)

/* A corner of an array, and the bytes between its neighbours along each axis. */
typedef struct hw_view {
    uint8_t *corner;
    const uint64_t *stride;
} hw_view;

/* Describes the copy of a box of elements, with as few axes as possible. The last counts bytes. */
void hw_describe_copy(hw_box_copy *copy, hw_view to, hw_view from, int rank, const uint64_t *extent,
                      size_t element_size);

/* Whether both ends of a copy are one run of bytes. */
static inline bool hw_is_one_run(const hw_box_copy *copy)
{
    return copy->rank == 1;
}

/* Makes the copies on `device`, which may be HW_ON_HOST, and may alter the list. It reverses the bytes of
 * each value of `swap_width` bytes, so a width of 1 is a plain copy. */
h5warp_status hw_copy_boxes(int device, hw_box_copy *copies, size_t count, size_t swap_width, void *stream);

#endif
