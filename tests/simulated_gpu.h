/* A stand-in for GPU memory, so that the dataset calls' handling of it is tested on any machine. The linker
 * routes core/machine.h and the batch calls here. Its addresses fault if the CPU follows them. */
#ifndef H5WARP_TESTS_SIMULATED_GPU_H
#define H5WARP_TESTS_SIMULATED_GPU_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct simulated_gpu {
    bool present;             /* otherwise every call goes to the real back end */
    atomic_long failing_call; /* counts down with each call, and the one that reaches 0 fails */
    atomic_size_t held, peak; /* bytes of device and pinned memory, the codec's scratch included */
    atomic_size_t link_bytes; /* moved by plain copies */
    atomic_size_t boxes_copied;
} simulated_gpu;

extern simulated_gpu simulation;

#endif
