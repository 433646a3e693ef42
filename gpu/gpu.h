/* The GPU back end, with no CUDA header. Each call leaves the thread's current device as it found it.
 * A call that fails returns false or NULL, and hw_gpu_error() then says why. */
#ifndef H5WARP_GPU_GPU_H
#define H5WARP_GPU_GPU_H

#include "base/strided.h"
#include "format/plan.h"
#include "gpu/runtime/tuning.h"

#ifdef __cplusplus
extern "C" {
#endif

extern const bool hw_gpu_built;

/* The last failure on this thread. */
const char *hw_gpu_error(void);

bool hw_gpu_count(int *devices, int *driver_version);

/* Whether hw_gpu_count() failed because this is the forked child of a process that had started CUDA. */
bool hw_gpu_inherited(void);

/* Makes a device ready to code: its context, the kernels and a first lane. */
bool hw_gpu_start(int device, char *name, size_t name_size);

/* Whether anyone in this process has started the CUDA driver. */
bool hw_gpu_driver_loaded(void);

/* -1 for host memory. */
int hw_gpu_device_of(const void *pointer);

/* Pageable memory is staged for the link by the caller's threads. */
typedef struct hw_gpu_job {
    int device;
    const hw_plan *plan;
    const h5warp_batch *batch;
    int threads;
    void (*parallel)(size_t count, void (*task)(void *context, size_t index), void *context);
    const hw_tuning *tuning; /* NULL for the defaults */
} hw_gpu_job;

/* True means that each chunk has a status of its own. A chunk whose header is not the plan's, or whose
 * method is not the GPU's, gets H5WARP_ERROR_MISMATCH. */
bool hw_gpu_encode(const hw_gpu_job *job);
bool hw_gpu_decode(const hw_gpu_job *job);
size_t hw_gpu_scratch_size(const hw_plan *plan, size_t count);

/* HW_PINNED for a device number gives page-locked host memory. */
#define HW_PINNED (-1)
void *hw_gpu_alloc(int device, size_t size);
void hw_gpu_free(void *pointer);

bool hw_gpu_copy(int device, void *to, const void *from, size_t size, void *stream);
bool hw_gpu_copy_boxes(int device, const hw_box_copy *copies, size_t count, void *stream);

#ifdef __cplusplus
}
#endif

#endif
