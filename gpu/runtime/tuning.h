/* Every launch and transfer parameter. None of them changes the bytes. */
#ifndef H5WARP_GPU_RUNTIME_TUNING_H
#define H5WARP_GPU_RUNTIME_TUNING_H

#include <stdbool.h>
#include <stdint.h>

enum { HW_MOST_STREAM_WARPS = 12 }; /* with more, each would have too few registers */

typedef struct hw_tuning {
    uint32_t blocks_per_sm;   /* of a kernel that strides over tiles */
    uint32_t coarse_points;   /* levels this small are interpolated by one block, in one launch */
    uint32_t stream_warps;    /* decoders that share a block's tables */
    uint32_t early_launch;    /* 1 to start each kernel before the last has ended, where the GPU can */
    uint32_t slice_kib;       /* of a copy that is staged through pinned memory */
    uint32_t staging_threads; /* with fewer CPU threads, the driver copies pageable memory itself */
} hw_tuning;

/* The defaults, changed by H5WARP_TUNING: "name=value,name=value". False if that is not of this form. */
bool hw_get_tuning(hw_tuning *tuning);

#endif
