/* Copies between host and device, on a guard's stream. Pinned memory goes as it is. Pageable memory is staged
 * in slices through a ring of pinned buffers, so that the CPU threads fill or empty one while PCIe carries
 * another. */
#ifndef H5WARP_GPU_RUNTIME_TRANSFER_H
#define H5WARP_GPU_RUNTIME_TRANSFER_H

#include "gpu/runtime/device.h"

typedef struct hw_staging {
    const hw_device_guard *guard;
    const hw_tuning *tuning;
    uint8_t *ring; /* from the pool, once needed; the owner gives it back */
    size_t slices; /* sent so far, in either direction */
    struct {
        uint8_t *to; /* NULL unless the buffer holds a download that is not yet copied out */
        size_t size;
    } pending[HW_STREAM_EVENTS];
} hw_staging;

bool hw_is_pinned(const void *pointer);

bool hw_upload(hw_staging *staging, void *device, const void *host, size_t size);

/* The bytes are there after hw_finish_downloads and a wait for the stream. */
bool hw_download(hw_staging *staging, void *host, const void *device, size_t size);
bool hw_finish_downloads(hw_staging *staging);

#endif
