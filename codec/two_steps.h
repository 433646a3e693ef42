/* Decodes from host memory into GPU memory in a coding's two steps: the first on the host's threads, and the
 * second in kernels. */
#ifndef H5WARP_CODEC_TWO_STEPS_H
#define H5WARP_CODEC_TWO_STEPS_H

#include "codec/coding.h"

/* As hw_gpu_run(): true means that each chunk has a status, and any but H5WARP_OK leaves it to the host. */
bool hw_decode_in_two_steps(const hw_coding *coding, const h5warp_batch *batch, int device);

/* The memory that it takes for `count` chunks, on the host and the GPU together. */
size_t hw_two_steps_memory(const hw_coding *coding, size_t count);

#endif
