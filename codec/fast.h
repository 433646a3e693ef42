/* The fast level, as a variant of h5warp's own coding. */
#ifndef H5WARP_CODEC_FAST_H
#define H5WARP_CODEC_FAST_H

#include "codec/coding.h"

/* Whether a batch to be decoded opens with a chunk of the fast level, as far as the host can see. The batch
 * need not have been checked. */
bool hw_opens_with_fast_chunk(const h5warp_batch *batch);

/* Decodes a batch that may mix the levels, each with its own kernels. Otherwise it is as hw_gpu_run(). */
bool hw_decode_levels_on_gpu(const hw_gpu_job *job);

#endif
