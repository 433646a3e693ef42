/* The codec's entry points. A batch goes to the GPU whole where it can. Whatever is left, be it for the CPU,
 * for zstd or for an explanation of its damage, goes one chunk at a time through host memory. */
#include "base/error.h"
#include "base/log.h"
#include "base/settings.h"
#include "codec/backend.h"
#include "codec/layout.h"
#include "codec/machine.h"
#include "codec/split.h"
#include "cpu/cpu.h"
#include "gpu/gpu.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct work {
    const hw_plan *plan;
    const h5warp_batch *batch;
    bool encoding;
    bool header_read; /* the plan comes from the header of the one chunk */
    int device;
    bool gpu_done; /* the chunks whose status is H5WARP_OK need no more */

    /* The first chunk that failed, and its message, which would otherwise stay on the thread that met it. */
    pthread_mutex_t lock;
    const h5warp_chunk *failed;
    char message[HW_ERROR_SIZE];
} work;

static h5warp_status explain(h5warp_status status)
{
    if (status == H5WARP_ERROR_MEMORY)
        return hw_fail(status, "out of memory");
    return status ? hw_fail(status, "the chunk is damaged: its contents are invalid") : status;
}

static h5warp_status encode_on_host(const hw_plan *plan, const uint8_t *raw, uint8_t *stored, size_t *size)
{
    if (!hw_plan_is_numeric(plan))
        return hw_split_encode(plan, raw, stored, size);
    return explain(hw_cpu_encode(plan, raw, stored, size));
}

static h5warp_status read_header(const uint8_t *stored, size_t stored_size, size_t raw_size, hw_plan *plan)
{
    hw_method method;
    h5warp_status status = hw_read_plan(stored, stored_size, plan, &method);
    if (!status && plan->raw_size != raw_size)
        return hw_fail(H5WARP_ERROR_MISMATCH, "the chunk's header claims %zu bytes where %zu are expected",
                       (size_t)plan->raw_size, raw_size);
    return status;
}

static h5warp_status decode_on_host(const work *w, const uint8_t *stored, size_t stored_size, uint8_t *raw)
{
    hw_plan own; /* a chunk of the batch's size may have another layout */
    const hw_plan *plan = w->header_read ? w->plan : &own;
    h5warp_status status = hw_verify_checksum(stored, stored_size);
    if (!status && !w->header_read)
        status = read_header(stored, stored_size, w->plan->raw_size, &own);
    if (status)
        return status;
    hw_method method = (hw_method)stored[HW_METHOD_OFFSET];
    const uint8_t *body = stored + plan->header_size;
    size_t body_size = stored_size - plan->header_size - HW_CRC_SIZE;
    if (method == HW_METHOD_SPLIT)
        return hw_split_decode(plan, body, body_size, raw);
    return explain(hw_cpu_decode(plan, method, body, body_size, raw));
}

static h5warp_status code_on_host(const work *w, h5warp_chunk *chunk)
{
    if (w->encoding)
        return encode_on_host(w->plan, chunk->raw, chunk->stored, &chunk->stored_size);
    return decode_on_host(w, chunk->stored, chunk->stored_size, chunk->raw);
}

static h5warp_status code_through_host(const work *w, h5warp_chunk *chunk)
{
    bool raw_away = w->batch->raw_memory == H5WARP_DEVICE;
    bool stored_away = w->batch->stored_memory == H5WARP_DEVICE;
    size_t raw_size = w->plan->raw_size, bound = h5warp_encode_bound(raw_size);
    if (!raw_away && !stored_away)
        return code_on_host(w, chunk);
    if (!w->encoding && chunk->stored_size > bound)
        return explain(H5WARP_ERROR_DAMAGED);
    uint8_t *buffer = malloc(bound + raw_size);
    if (!buffer)
        return explain(H5WARP_ERROR_MEMORY);
    h5warp_chunk near = {raw_away ? buffer + bound : chunk->raw, stored_away ? buffer : chunk->stored,
                         chunk->stored_size, H5WARP_OK};
    void *stream = w->batch->stream;
    h5warp_status status = H5WARP_OK;
    if (w->encoding && raw_away)
        status = hw_device_copy(w->device, near.raw, chunk->raw, raw_size, stream);
    if (!w->encoding && stored_away)
        status = hw_device_copy(w->device, near.stored, chunk->stored, chunk->stored_size, stream);
    if (!status)
        status = code_on_host(w, &near);
    if (!status && w->encoding && stored_away)
        status = hw_device_copy(w->device, chunk->stored, near.stored, near.stored_size, stream);
    if (!status && !w->encoding && raw_away)
        status = hw_device_copy(w->device, chunk->raw, near.raw, raw_size, stream);
    chunk->stored_size = near.stored_size;
    free(buffer);
    return status;
}

static void note_failure(work *w, const h5warp_chunk *chunk)
{
    pthread_mutex_lock(&w->lock);
    if (!w->failed || chunk < w->failed) {
        w->failed = chunk;
        snprintf(w->message, sizeof w->message, "%s", h5warp_last_error());
    }
    pthread_mutex_unlock(&w->lock);
}

static void finish_chunk(void *context, size_t index)
{
    work *w = context;
    h5warp_chunk *chunk = &w->batch->chunks[index];
    bool done = w->gpu_done && chunk->status == H5WARP_OK;
    if (!done)
        chunk->status = code_through_host(w, chunk);
    if (chunk->status == H5WARP_OK)
        hw_tally(done, w->encoding, w->plan->raw_size, chunk->stored_size);
    else
        note_failure(w, chunk);
}

static bool on_device(const h5warp_batch *batch)
{
    return batch->raw_memory == H5WARP_DEVICE || batch->stored_memory == H5WARP_DEVICE;
}

static h5warp_status check_batch(const h5warp_batch *batch)
{
    if (!batch || (batch->count && !batch->chunks) || (unsigned)batch->raw_memory > H5WARP_DEVICE ||
        (unsigned)batch->stored_memory > H5WARP_DEVICE)
        return hw_fail(H5WARP_ERROR_ARGUMENT, "the batch needs a list of chunks, in host or device memory");
    for (size_t i = 0; i < batch->count; i++) {
        const h5warp_chunk *chunk = &batch->chunks[i];
        if (!chunk->raw || !chunk->stored)
            return hw_fail(H5WARP_ERROR_ARGUMENT, "chunk %zu has a null pointer", i);
        if ((batch->raw_memory == H5WARP_DEVICE && (uintptr_t)chunk->raw % 16) ||
            (batch->stored_memory == H5WARP_DEVICE && (uintptr_t)chunk->stored % 16))
            return hw_fail(H5WARP_ERROR_ARGUMENT, "chunk %zu is not aligned to 16 bytes on the device", i);
    }
    return H5WARP_OK;
}

static h5warp_status choose_device(work *w)
{
    const h5warp_batch *batch = w->batch;
    if (!on_device(batch))
        return hw_choose_backend(hw_plan_is_numeric(w->plan) ? w->plan->raw_size : 0, batch->count,
                                 w->encoding, &w->device);
    h5warp_status status = hw_enter_cuda();
    if (status)
        return status;
    w->device = hw_device_of(batch->raw_memory == H5WARP_DEVICE ? batch->chunks->raw : batch->chunks->stored);
    if (w->device < 0)
        return hw_fail(H5WARP_ERROR_NO_GPU, "the batch names device memory, but no usable GPU holds it");
    return H5WARP_OK;
}

static h5warp_status run_on_gpu(work *w)
{
    const h5warp_batch *batch = w->batch;
    size_t least = hw_gpu_scratch_size(w->plan, 0);
    if (batch->scratch && batch->scratch_size < least)
        return hw_fail(H5WARP_ERROR_CAPACITY, "the scratch has %zu bytes, and needs at least %zu",
                       batch->scratch_size, least);
    hw_gpu_job job = {w->device, w->plan, batch, hw_thread_count(), hw_parallel, &hw_get_settings()->tuning};
    w->gpu_done = w->encoding ? hw_gpu_encode(&job) : hw_gpu_decode(&job);
    if (w->gpu_done)
        return H5WARP_OK;
    return on_device(batch) ? hw_fail(H5WARP_ERROR_GPU, "the GPU failed (%s)", hw_gpu_error())
                            : hw_gpu_failed();
}

static h5warp_status fail_batch(const h5warp_batch *batch, h5warp_status status)
{
    for (size_t i = 0; batch && batch->chunks && i < batch->count; i++)
        batch->chunks[i].status = status;
    return status;
}

static h5warp_status run_batch(work *w)
{
    const h5warp_batch *batch = w->batch;
    h5warp_status status = check_batch(batch);
    if (status || !batch->count)
        return fail_batch(batch, status);
    status = choose_device(w);
    if (!status && w->device != HW_ON_CPU && hw_plan_is_numeric(w->plan))
        status = run_on_gpu(w);
    if (status)
        return fail_batch(batch, status);
    w->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (w->gpu_done)
        for (size_t i = 0; i < batch->count; i++)
            finish_chunk(w, i);
    else
        hw_parallel(batch->count, finish_chunk, w);
    pthread_mutex_destroy(&w->lock);
    return w->failed ? hw_fail(w->failed->status, "%s", w->message) : H5WARP_OK;
}

h5warp_status h5warp_encode_batch(const h5warp_params *params, const h5warp_batch *batch)
{
    hw_plan plan;
    h5warp_status status = hw_make_plan(params, &plan);
    work w = {.plan = &plan, .batch = batch, .encoding = true};
    return status ? fail_batch(batch, status) : run_batch(&w);
}

h5warp_status h5warp_decode_batch(const h5warp_layout *layout, const h5warp_batch *batch)
{
    if (!layout)
        return fail_batch(batch, hw_fail(H5WARP_ERROR_ARGUMENT, "the layout is a null pointer"));
    hw_plan plan;
    h5warp_status status = hw_make_plan(&(h5warp_params){.layout = *layout}, &plan);
    return status ? fail_batch(batch, status) : run_batch(&(work){.plan = &plan, .batch = batch});
}

h5warp_status h5warp_encode(const h5warp_params *params, const void *raw, void *stored, size_t capacity,
                            size_t *stored_size)
{
    hw_plan plan;
    h5warp_status status = hw_make_plan(params, &plan);
    if (status)
        return status;
    if (!stored_size)
        return hw_fail(H5WARP_ERROR_ARGUMENT, "h5warp_encode was given a null pointer");
    if (capacity < h5warp_encode_bound(plan.raw_size))
        return hw_fail(H5WARP_ERROR_CAPACITY, "the output has room for %zu bytes, and needs %zu", capacity,
                       h5warp_encode_bound(plan.raw_size));
    h5warp_chunk chunk = {(void *)raw, stored, 0, H5WARP_OK};
    h5warp_batch batch = {.chunks = &chunk, .count = 1};
    status = run_batch(&(work){.plan = &plan, .batch = &batch, .encoding = true});
    *stored_size = status ? 0 : chunk.stored_size;
    return status;
}

h5warp_status h5warp_decode(const void *stored, size_t stored_size, void *raw, size_t raw_size)
{
    if (!stored || !raw)
        return hw_fail(H5WARP_ERROR_ARGUMENT, "h5warp_decode was given a null pointer");
    hw_plan plan;
    h5warp_status status = read_header(stored, stored_size, raw_size, &plan);
    if (status) /* a header that is too new or of another size may only be damaged */
        return hw_verify_checksum(stored, stored_size) ? H5WARP_ERROR_DAMAGED : status;
    h5warp_chunk chunk = {raw, (void *)stored, stored_size, H5WARP_OK};
    h5warp_batch batch = {.chunks = &chunk, .count = 1};
    return run_batch(&(work){.plan = &plan, .batch = &batch, .header_read = true});
}

size_t h5warp_scratch_size(const h5warp_params *params, size_t count)
{
    hw_plan plan;
    return hw_make_plan(params, &plan) || !hw_plan_is_numeric(&plan) ? 0 : hw_gpu_scratch_size(&plan, count);
}
