#ifndef H5WARP_EMULATOR_EMULATOR_H
#define H5WARP_EMULATOR_EMULATOR_H

#include "cuda_runtime_api.h"

#define EMULATOR_SHARED_MEMORY (64 << 10) /* the least of any GPU that is supported */

/* Counts a call, and gives its outcome. `handle` is a stream, event or pointer that must be alive, or NULL.
 */
cudaError_t emulator_call(const void *handle);

#endif
