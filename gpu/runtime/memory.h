/* Device and pinned memory, kept for reuse: allocating either takes far longer than coding a chunk. */
#ifndef H5WARP_GPU_RUNTIME_MEMORY_H
#define H5WARP_GPU_RUNTIME_MEMORY_H

#include "gpu/runtime/device.h"

/* NULL on failure. */
void *hw_take_pooled(const hw_device_guard *guard, bool pinned, size_t size);

/* Accepts NULL. */
void hw_return_pooled(void *pointer);

/* Drops, without freeing, what a reset of the device has already ended. */
void hw_forget_pooled(int device);

#endif
