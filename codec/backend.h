/* Which back end takes a job, and the life of the GPU: starting it, losing it, and forks. */
#ifndef H5WARP_CODEC_BACKEND_H
#define H5WARP_CODEC_BACKEND_H

#include "h5warp_codec.h"

#include <stdbool.h>

#define HW_ON_CPU (-1)

/* Sets *device to the GPU for `count` chunks of `chunk_size` bytes in host memory, or to HW_ON_CPU. */
h5warp_status hw_choose_backend(size_t chunk_size, size_t count, bool encoding, int *device);

/* Fails in the child of a fork, where CUDA cannot be used. Otherwise notes that this process uses it. */
h5warp_status hw_enter_cuda(void);

/* After a failure on the GPU with host data: H5WARP_OK means that the CPU is to take over. */
h5warp_status hw_gpu_failed(void);

#endif
