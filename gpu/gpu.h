/* The GPU back end, with no CUDA header. Each call leaves the thread's current device as it found it.
 * A call that fails returns false or NULL, and hw_gpu_error() then says why. */
#ifndef H5WARP_GPU_GPU_H
#define H5WARP_GPU_GPU_H

#include "base/strided.h"
#include "h5warp_codec.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

extern const bool hw_gpu_built;

/* The last failure on this thread. */
const char *hw_gpu_error(void);

/* ---- Devices ---- */

bool hw_gpu_count(int *devices, int *driver_version);

/* Whether hw_gpu_count() failed because this is the forked child of a process that had started CUDA. */
bool hw_gpu_inherited(void);

/* Whether using the device would lock others out: it admits one process at a time, and is not yet ours. */
bool hw_gpu_is_exclusive(int device);

/* Gives the device a context, and makes it the one that pinned memory belongs to. */
bool hw_gpu_start(int device, char *name, size_t name_size);

/* Whether anyone in this process has started the CUDA driver. */
bool hw_gpu_driver_loaded(void);

/* -1 for host memory. */
int hw_gpu_device_of(const void *pointer);

/* ---- Batches ---- */

struct hw_launch;

/* The GPU's half of a coding. `plan` is the coding's own description of its chunks. */
typedef struct hw_kernels {
    /* The scratch with which `count` chunks take one set of launches. A count of 0 gives the least. */
    size_t (*scratch_size)(const void *plan, size_t count);
    /* Each queues kernels and does not wait for them. Either is NULL if that direction is the host's. */
    bool (*encode)(const void *plan, const struct hw_launch *launch);
    bool (*decode)(const void *plan, const struct hw_launch *launch);
} hw_kernels;

/* Every member is NULL in a build without CUDA. */
extern const hw_kernels hw_fast_kernels, hw_v1_kernels;

/* The status of a chunk that hw_v1_kernels leave to the host, since a unit needs more than two attempts. */
#define HW_NEEDS_THIRD_ATTEMPT H5WARP_ERROR_CAPACITY

/* And of one that they have coded, but in which the probe finds work for codec/transform.c. */
#define HW_NEEDS_SEARCH H5WARP_ERROR_MISMATCH

/* Their plan is an hw_deflate_plan. The first encodes chunks as zlib streams, but leaves to the host those
 * that it would code badly. The second, which tests use, leaves none. The third decodes chunks that the host
 * has inflated: it unshuffles them, and checks a Fletcher32 that came before the shuffle. */
extern const hw_kernels hw_deflate_kernels, hw_deflate_all_kernels, hw_unshuffle_kernels;

typedef struct hw_gpu_job {
    int device;
    bool encoding;
    const hw_kernels *kernels;
    const void *plan;
    size_t raw_size, stored_bound; /* of one chunk */
    const h5warp_batch *batch;
} hw_gpu_job;

/* True means that each chunk has a status of its own. Any but H5WARP_OK leaves that chunk to the host. */
bool hw_gpu_run(const hw_gpu_job *job);

/* ---- Memory ---- */

/* HW_PINNED for a device number gives page-locked host memory. */
#define HW_PINNED (-1)
void *hw_gpu_alloc(int device, size_t size);
void hw_gpu_free(void *pointer);

/* Frees all that is kept for reuse. It makes no CUDA call if there is none. */
void hw_gpu_release_memory(void);

bool hw_gpu_copy(int device, void *to, const void *from, size_t size, void *stream);
bool hw_gpu_copy_boxes(int device, const hw_box_copy *copies, size_t count, void *stream);

#ifdef __cplusplus
}
#endif

#endif
