/* Device and pinned memory, kept for reuse: allocating either takes far longer than coding a chunk. */
#ifndef H5WARP_GPU_RUNTIME_POOL_H
#define H5WARP_GPU_RUNTIME_POOL_H

#include "gpu/runtime/device.h"

/* NULL on failure. */
void *hw_pool_take(const hw_visit *visit, bool pinned, size_t size);

/* Accepts NULL. */
void hw_pool_give(void *pointer);

/* Drops, without freeing, what a reset of the device has already ended. */
void hw_pool_forget(int device);

#endif
