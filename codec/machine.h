/* What the layers above the codec may use of the CPU threads and the GPU, with no CUDA header.
 * Failures set h5warp_last_error(). */
#ifndef H5WARP_CODEC_MACHINE_H
#define H5WARP_CODEC_MACHINE_H

#include "base/strided.h"
#include "h5warp_codec.h"

#include <stdbool.h>

/* Fails if an H5WARP_ variable has a bad value, or if H5WARP_BACKEND=gpu and no GPU is usable. */
h5warp_status hw_check_backend(void);

/* Whether a batch of `bytes` in host memory would go to the GPU now. Under `auto` this never waits: it
 * counts the bytes as work ahead, which may start CUDA in the background. */
bool hw_gpu_expected(size_t bytes);

int hw_thread_count(void);

/* Calls task(context, i) for each i below `count` on the codec's threads, and waits for them all.
 * Several threads may call it at once, and a task may call it too. */
void hw_parallel(size_t count, void (*task)(void *context, size_t index), void *context);

/* The GPU that holds `pointer`, or -1 for host memory. It starts CUDA only if the process has already. */
int hw_device_of(const void *pointer);

/* Pooled memory, 256-byte aligned; NULL on failure. The GPU copies pinned memory without staging. Pinning
 * needs CUDA to be running: hw_gpu_expected() was true, or hw_device_of() found a GPU. */
void *hw_device_alloc(int device, size_t size);
void hw_device_free(void *pointer);
void *hw_pinned_alloc(size_t size);
void hw_pinned_free(void *pointer);

/* Both follow what is queued on `stream`, a cudaStream_t or NULL, and return once the copy is done.
 * Boxes lie in device memory and do not overlap. A plain copy may have either end on the host. */
h5warp_status hw_device_copy_boxes(int device, const hw_box_copy *copies, size_t count, void *stream);
h5warp_status hw_device_copy(int device, void *to, const void *from, size_t size, void *stream);

#endif
