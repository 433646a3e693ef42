/* A coding is one way to turn chunks of one kind into stored bytes, and back. The batch driver, the GPU
 * runtime and dataset/ know a coding by this table alone. */
#ifndef H5WARP_CODEC_CODING_H
#define H5WARP_CODEC_CODING_H

#include "gpu/gpu.h"
#include "h5warp_codec.h"

/* It is one allocation with its plan, so free() ends it. Several threads may use it at once. */
typedef struct hw_coding {
    const void *plan; /* the coding's own description of its chunks */
    size_t raw_size, stored_bound;
    size_t host_scratch;       /* about the most memory that a CPU thread takes to code one chunk */
    unsigned host_nanoseconds; /* and about the time that it takes to encode one byte */
    h5warp_settings settings;

    /* One chunk in host memory. `stored` has room for stored_bound bytes. Both set h5warp_last_error(). */
    h5warp_status (*encode)(const struct hw_coding *coding, const uint8_t *raw, uint8_t *stored,
                            size_t *stored_size);
    h5warp_status (*decode)(const struct hw_coding *coding, const uint8_t *stored, size_t stored_size,
                            uint8_t *raw);

    const hw_kernels *kernels; /* NULL if the host codes all such chunks */
    /* NULL, or what runs in place of hw_gpu_run() to decode, where chunks may need other kernels than those.
     */
    bool (*decode_on_gpu)(const hw_gpu_job *job);

    /* Where no kernels decode, they may still finish a chunk that is bound for GPU memory. `begin` makes
     * halfway_size bytes of it on the host, which `finish` decodes. It is NULL if there is no such way. */
    struct {
        size_t halfway_size;
        h5warp_status (*begin)(const struct hw_coding *coding, const uint8_t *stored, size_t stored_size,
                               uint8_t *halfway);
        const hw_kernels *finish;
    } two_steps;
} hw_coding;

/* Checks a caller's settings, which may be NULL, and copies them into this release's struct. */
h5warp_status hw_copy_settings(const h5warp_settings *given, h5warp_settings *settings);

/* h5warp's own format. `settings` may be NULL. */
h5warp_status hw_new_coding(const h5warp_params *params, const h5warp_settings *settings, hw_coding **coding);

/* h5warp_encode and h5warp_decode with settings, for arguments that have been checked. */
h5warp_status hw_encode_single(const h5warp_params *params, const h5warp_settings *settings, const void *raw,
                               void *stored, size_t *stored_size);
h5warp_status hw_decode_single(const h5warp_settings *settings, const void *stored, size_t stored_size,
                               void *raw, size_t raw_size);

/* Codes a batch on the back end that suits it, and sets each chunk's status. */
h5warp_status hw_code_batch(const hw_coding *coding, const h5warp_batch *batch, bool encoding);

/* Gives every chunk of a batch, which may be NULL, the status, and returns it. */
h5warp_status hw_fail_batch(const h5warp_batch *batch, h5warp_status status);

static inline bool hw_has_kernels(const hw_coding *coding, bool encoding)
{
    return coding->kernels && (encoding ? coding->kernels->encode : coding->kernels->decode);
}

/* Runs those kernels, and nothing else: see hw_gpu_run(). */
bool hw_code_on_gpu(const hw_coding *coding, const h5warp_batch *batch, bool encoding, int device);

/* Whether `count` chunks in host memory would go to the GPU now. Under `auto` this never waits: if the
 * chunks make the job long, CUDA starts in the background. */
bool hw_gpu_expected(const hw_coding *coding, size_t count, bool encoding);

/* Whether a GPU has been started for data in host memory. */
bool hw_gpu_is_ready(void);

/* As h5warp_scratch_size. */
size_t hw_scratch_size(const hw_coding *coding, size_t count);

#endif
