/* Each back end, reached directly, so that one process can compare them and none can stand in for another. */
#ifndef H5WARP_TESTS_BACKENDS_H
#define H5WARP_TESTS_BACKENDS_H

#include "format/plan.h"
#include "gpu/gpu.h"
#include "tests/samples.h"

typedef struct bytes {
    uint8_t *data; /* to be freed */
    size_t size;
} bytes;

/* Ends the program if the parameters are invalid. */
hw_plan plan_of(const h5warp_params *params);

hw_plan plan_of_sample(const sample *s); /* with its limits */

/* For this thread's calls that follow. */
void use_cpu(bool vectors, int threads);

/* These end the program on failure. A plan that is not numeric goes through the public functions. */
bytes cpu_encoded(const h5warp_params *params, const uint8_t *raw);
bytes cpu_encoded_like(const sample *s, const uint8_t *raw);         /* with its parameters and limits */
bytes cpu_searched(const h5warp_params *params, const uint8_t *raw); /* and transformed, where that pays */
bytes cpu_decoded(bytes stored, size_t raw_size);

h5warp_status cpu_decode(bytes stored, uint8_t *raw, size_t raw_size);

/* Starts device 0. False if there is no GPU; ends the program if there is one that does not start. */
bool gpu_present(void);

/* How a batch is handed to the GPU. */
typedef struct route {
    const char *name;
    int raw_place, stored_place; /* PAGEABLE, HW_PINNED or 0, the device */
    int scratch_for;             /* the count that the caller's scratch is sized for, or POOLED */
    void *stream;
} route;

enum { PAGEABLE = -2, POOLED = -1 };

/* Codes chunks that lie in ordinary host memory, by way of copies in the route's. Each chunk gets a status.
 * Returns NULL, or what went wrong, which may be a write outside a buffer. */
const char *gpu_code(const route *by, const hw_plan *plan, bool encoding, h5warp_chunk *chunks, size_t count);

/* The same with any kernels. The job needs no batch. */
const char *gpu_run(const route *by, hw_gpu_job job, h5warp_chunk *chunks, size_t count);

/* The status that the kernels must give a chunk which the CPU encodes to `stored`. They hand on to the host
 * just those in which the CPU's probe finds something. */
h5warp_status gpu_status_for(const hw_plan *plan, const uint8_t *raw, bytes stored);

#endif
