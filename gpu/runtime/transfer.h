/* Copies across the link, on a lane's stream. Pinned memory goes as it is. Pageable memory goes in slices
 * through a ring of pinned buffers, so that the CPU threads fill or empty one while the link carries another.
 */
#ifndef H5WARP_GPU_RUNTIME_TRANSFER_H
#define H5WARP_GPU_RUNTIME_TRANSFER_H

#include "gpu/gpu.h"
#include "gpu/runtime/device.h"
#include "gpu/runtime/tuning.h"

typedef struct hw_link {
    const hw_visit *visit;
    const hw_gpu_job *job;
    const hw_tuning *tuning;
    uint8_t *ring; /* from the pool, once needed; the owner gives it back */
    size_t slices; /* sent so far, in either direction */
    struct {
        uint8_t *to; /* NULL unless the slot holds a download that is not yet copied out */
        size_t size;
    } pending[HW_LANE_EVENTS];
} hw_link;

bool hw_is_pinned(const void *pointer);

bool hw_upload(hw_link *link, void *device, const void *host, size_t size);

/* The bytes are there after hw_finish_downloads and a wait for the lane. */
bool hw_download(hw_link *link, void *host, const void *device, size_t size);
bool hw_finish_downloads(hw_link *link);

/* memcpy on the job's threads. */
void hw_copy_on_host(const hw_gpu_job *job, void *to, const void *from, size_t size);

#endif
