/* What the runtime hands to a coding's kernels: chunks that are on the device, scratch memory and a stream.
 */
#ifndef H5WARP_GPU_RUNTIME_LAUNCH_H
#define H5WARP_GPU_RUNTIME_LAUNCH_H

#include "base/strided.h"
#include "gpu/runtime/tuning.h"

#include <cuda_runtime_api.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* In pinned memory, where the kernels write it and the host reads it after its wait. */
typedef struct hw_chunk_result {
    uint32_t size, status;
} hw_chunk_result;

/* An encoder's status for a chunk that needs kernels which are seldom worth queueing. The runtime then calls
 * it once more, `resuming`, with the chunks and the scratch as it left them. */
#define HW_CHUNK_UNFINISHED UINT32_MAX

/* In device memory. `raw` and `stored` are aligned to 16 bytes. */
typedef struct hw_device_chunk {
    uint8_t *raw, *stored;
    uint8_t *mirror; /* pinned memory to which an encoder copies what it stores, or NULL */
    hw_chunk_result *result;
    uint32_t size; /* for a decoder, the stored size, or 0 if that is too large to be valid */
    /* These start at zero, and are for the kernels to pass state along in. */
    uint32_t version, method, crc, blocks_done, units_done, unfinished, damaged, left_to_host;
    uint32_t hints[3];
} hw_device_chunk;

typedef struct hw_launch {
    hw_device_chunk *chunks;
    size_t count;
    uint8_t *scratch; /* at least what the coding asks for a count of 0, at any alignment */
    size_t scratch_size;
    cudaStream_t stream;
    hw_tuning tuning;
    uint32_t multiprocessors, shared_memory;
    bool early_launch; /* a kernel may be launched while the one before it still runs */
    bool resuming;
} hw_launch;

/* Records a failure for hw_gpu_error(). */
bool hw_cuda_ok(cudaError_t error, const char *call);
#define HW_CUDA(function, ...) hw_cuda_ok(function(__VA_ARGS__), #function)

/* Whether the kernels that the current device runs can wait for one another themselves. */
cudaError_t hw_can_launch_early(bool *can);

/* `largest` is the bytes in the largest box. */
cudaError_t hw_launch_box_copies(const hw_box_copy *copies, uint32_t count, uint64_t largest,
                                 cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
