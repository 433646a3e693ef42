/* What the fast level's kernels are launched with. A block codes one tile. */
#ifndef H5WARP_GPU_FAST_JOB_H
#define H5WARP_GPU_FAST_JOB_H

#include "format/fast/plan.h"
#include "gpu/runtime/launch.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hw_fast_job {
    hw_plan plan;
    hw_fast_plan fast;
    hw_device_chunk *chunks;
    uint32_t chunk_count;

    /* For encoding alone. The scratch starts at zero. */
    hw_lattice lattice;
    uint32_t framers;             /* blocks for each chunk that follow its tiles, and write the rest of it */
    unsigned long long *tickets;  /* scratch: how many blocks have started */
    unsigned long long *progress; /* scratch: a word for each tile, by which later ones find their place */
} hw_fast_job;

cudaError_t hw_launch_fast_encoder(const hw_fast_job *job, cudaStream_t stream);
cudaError_t hw_launch_fast_decoder(const hw_fast_job *job, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
