/* Device and pinned memory for the layers above the codec, with no CUDA header. These calls refuse to touch
 * CUDA in a forked child, and their failures set h5warp_last_error(). */
#ifndef H5WARP_CODEC_DEVICE_MEMORY_H
#define H5WARP_CODEC_DEVICE_MEMORY_H

#include "base/strided.h"
#include "h5warp_codec.h"

/* Fails, naming the cause, where CUDA must not be used. */
h5warp_status hw_check_cuda(void);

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
