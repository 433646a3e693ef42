/* What the emulator's runtime and its threads share. */
#ifndef H5WARP_EMULATOR_EMULATOR_H
#define H5WARP_EMULATOR_EMULATOR_H

#include "cuda_runtime_api.h"

#define EMULATOR_SHARED_MEMORY (64 << 10) /* the least of any GPU that is supported */

/* Counts a call, and gives its outcome. `handle` is NULL, or a stream, event or pointer that must exist. */
cudaError_t emulator_call(const void *handle);

/* These enclose each kernel and copy, which may touch device memory even when it is guarded. */
void emulator_open_device_memory(void);
void emulator_close_device_memory(void);

#endif
