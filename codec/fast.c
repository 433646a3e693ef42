/* Tells the levels' chunks apart, and gives each to its own kernels. Either level's kernels decode chunks
 * that are stored or constant, and pass over the other's with H5WARP_ERROR_MISMATCH. */
#include "codec/fast.h"

#include "format/frame.h"

#include <stdatomic.h>
#include <stdlib.h>

/* The host cannot look at chunks on the device. A program's batches are mostly of one level, so the kernels
 * that finished the last such batch go first. */
static atomic_bool fast_goes_first;

/* HW_METHOD_STORED, which suits both levels, if the chunk is too short to have a method. */
static uint32_t method_of(const h5warp_chunk *chunk)
{
    return chunk->stored && chunk->stored_size > HW_METHOD_OFFSET
               ? ((const uint8_t *)chunk->stored)[HW_METHOD_OFFSET]
               : HW_METHOD_STORED;
}

/* The method of the first chunk that only one level writes, or HW_METHOD_STORED. */
static uint32_t first_telling_method(const h5warp_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        if (method_of(&batch->chunks[i]) > HW_METHOD_CONSTANT)
            return method_of(&batch->chunks[i]);
    return HW_METHOD_STORED;
}

bool hw_opens_with_fast_chunk(const h5warp_batch *batch)
{
    return batch && batch->chunks && batch->stored_memory == H5WARP_HOST &&
           first_telling_method(batch) == HW_METHOD_FAST;
}

static bool run_level(hw_gpu_job job, h5warp_batch batch, bool fast)
{
    job.kernels = fast ? &hw_fast_kernels : &hw_v1_kernels;
    job.batch = &batch;
    /* The caller's scratch may have been sized for the other level. */
    if (batch.scratch && batch.scratch_size < job.kernels->scratch_size(job.plan, 0))
        batch.scratch = NULL;
    return hw_gpu_run(&job);
}

static bool is_left_for(const h5warp_batch *batch, const h5warp_chunk *chunk, bool fast)
{
    if (chunk->status != H5WARP_ERROR_MISMATCH)
        return false;
    return batch->stored_memory == H5WARP_DEVICE ||
           (method_of(chunk) != HW_METHOD_SPLIT && method_of(chunk) != HW_METHOD_TRANSFORMED &&
            (method_of(chunk) == HW_METHOD_FAST) == fast);
}

bool hw_decode_levels_on_gpu(const hw_gpu_job *job)
{
    const h5warp_batch *batch = job->batch;
    bool unseen = batch->stored_memory == H5WARP_DEVICE;
    bool fast = unseen ? fast_goes_first : first_telling_method(batch) == HW_METHOD_FAST;
    if (!run_level(*job, *batch, fast))
        return false;
    fast = !fast;

    h5warp_batch rest = *batch;
    rest.count = 0;
    for (size_t i = 0; i < batch->count; i++)
        rest.count += is_left_for(batch, &batch->chunks[i], fast);
    rest.chunks = rest.count ? malloc(rest.count * sizeof *rest.chunks) : NULL;
    if (!rest.chunks) /* any that are left go to the host */
        return true;
    for (size_t i = 0, next = 0; i < batch->count; i++)
        if (is_left_for(batch, &batch->chunks[i], fast))
            rest.chunks[next++] = batch->chunks[i];
    bool done = run_level(*job, rest, fast);
    for (size_t i = 0, next = 0; done && i < batch->count; i++)
        if (is_left_for(batch, &batch->chunks[i], fast)) {
            batch->chunks[i].status = rest.chunks[next++].status;
            if (unseen && batch->chunks[i].status == H5WARP_OK)
                fast_goes_first = fast;
        }
    free(rest.chunks);
    return done;
}
