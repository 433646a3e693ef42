/* Decodes in two steps, a round of chunks at a time. Between the steps they lie in pinned memory. */
#include "codec/two_steps.h"

#include "base/inline.h"
#include "base/threads.h"
#include "codec/device_memory.h"

#include <stdlib.h>

enum {
    /* Pinning takes longer than decoding, so a round is small and its memory is used again. */
    ROUND_BYTES = 16 << 20,
    /* As the runtime spaces its copies on the device. */
    CHUNK_ALIGNMENT = 256
};

typedef struct round_of_chunks {
    const hw_coding *coding;
    h5warp_chunk *chunks; /* the caller's */
    uint8_t *halfway;
    h5warp_chunk *finishing; /* those that the first step has passed, as the kernels take them */
} round_of_chunks;

static size_t spacing(const hw_coding *coding)
{
    return HW_ROUND_UP(coding->two_steps.halfway_size, CHUNK_ALIGNMENT);
}

static size_t chunks_per_round(const hw_coding *coding, size_t count)
{
    size_t threads = (size_t)hw_thread_count();
    return HW_MIN(count, HW_MAX(ROUND_BYTES / spacing(coding), threads));
}

size_t hw_two_steps_memory(const hw_coding *coding, size_t count)
{
    return 2 * chunks_per_round(coding, count) * spacing(coding);
}

static void begin_chunk(void *context, size_t index)
{
    const round_of_chunks *r = context;
    h5warp_chunk *chunk = &r->chunks[index];
    chunk->status = r->coding->two_steps.begin(r->coding, chunk->stored, chunk->stored_size,
                                               r->halfway + index * spacing(r->coding));
}

static bool decode_round(round_of_chunks *r, size_t count, int device, void *stream)
{
    const hw_coding *coding = r->coding;
    size_t size = coding->two_steps.halfway_size;
    hw_parallel(count, begin_chunk, r);
    h5warp_batch passed = {.chunks = r->finishing, .raw_memory = H5WARP_DEVICE, .stream = stream};
    for (size_t i = 0; i < count; i++)
        if (r->chunks[i].status == H5WARP_OK)
            passed.chunks[passed.count++] =
                (h5warp_chunk){r->chunks[i].raw, r->halfway + i * spacing(coding), size, H5WARP_OK};
    hw_gpu_job job = {.device = device,
                      .kernels = coding->two_steps.finish,
                      .plan = coding->plan,
                      .raw_size = coding->raw_size,
                      .stored_bound = size,
                      .batch = &passed};
    if (passed.count && !hw_gpu_run(&job))
        return false;
    for (size_t i = 0, next = 0; i < count; i++)
        if (r->chunks[i].status == H5WARP_OK)
            r->chunks[i].status = passed.chunks[next++].status;
    return true;
}

bool hw_decode_in_two_steps(const hw_coding *coding, const h5warp_batch *batch, int device)
{
    size_t most = chunks_per_round(coding, batch->count);
    round_of_chunks r = {.coding = coding,
                         .halfway = hw_pinned_alloc(most * spacing(coding)),
                         .finishing = malloc(most * sizeof *r.finishing)};
    bool done = true;
    hw_fail_batch(batch, H5WARP_ERROR_MEMORY); /* without that memory, the host takes them one by one */
    for (size_t first = 0; r.halfway && r.finishing && done && first < batch->count; first += most) {
        r.chunks = batch->chunks + first;
        done = decode_round(&r, HW_MIN(most, batch->count - first), device, batch->stream);
    }
    free(r.finishing);
    hw_pinned_free(r.halfway);
    return done;
}
