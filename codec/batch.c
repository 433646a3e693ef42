/* Drives a batch of any coding. The batch goes to the GPU whole where it can. Whatever is left, be it for the
 * CPU or for an explanation of its damage, goes through host memory, a chunk to a thread. */
#include "base/error.h"
#include "base/log.h"
#include "base/threads.h"
#include "codec/backend.h"
#include "codec/device_memory.h"
#include "codec/two_steps.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct work {
    const hw_coding *coding;
    const h5warp_batch *batch;
    bool encoding;
    int device;
    bool gpu_done; /* the chunks whose status is H5WARP_OK need no more */

    /* The first chunk that failed, and its message, which would otherwise stay on the thread that met it. */
    pthread_mutex_t lock;
    const h5warp_chunk *failed;
    char message[HW_ERROR_SIZE];
} work;

static h5warp_status code_on_host(const work *w, h5warp_chunk *chunk)
{
    if (w->encoding)
        return w->coding->encode(w->coding, chunk->raw, chunk->stored, &chunk->stored_size);
    return w->coding->decode(w->coding, chunk->stored, chunk->stored_size, chunk->raw);
}

/* Copies what is on the device to the host and back. */
static h5warp_status code_through_host(const work *w, h5warp_chunk *chunk)
{
    bool raw_on_device = w->batch->raw_memory == H5WARP_DEVICE;
    bool stored_on_device = w->batch->stored_memory == H5WARP_DEVICE;
    size_t raw_size = w->coding->raw_size, bound = w->coding->stored_bound;
    if (!raw_on_device && !stored_on_device)
        return code_on_host(w, chunk);
    if (!w->encoding && stored_on_device && chunk->stored_size > bound)
        return hw_fail(H5WARP_ERROR_DAMAGED, "the chunk is damaged: it is too long");
    uint8_t *buffer = malloc(bound + raw_size);
    if (!buffer)
        return hw_out_of_memory();
    h5warp_chunk on_host = {raw_on_device ? buffer + bound : chunk->raw,
                            stored_on_device ? buffer : chunk->stored, chunk->stored_size, H5WARP_OK};
    void *stream = w->batch->stream;
    h5warp_status status = H5WARP_OK;
    if (w->encoding && raw_on_device)
        status = hw_device_copy(w->device, on_host.raw, chunk->raw, raw_size, stream);
    if (!w->encoding && stored_on_device)
        status = hw_device_copy(w->device, on_host.stored, chunk->stored, chunk->stored_size, stream);
    if (!status)
        status = code_on_host(w, &on_host);
    if (!status && w->encoding && stored_on_device)
        status = hw_device_copy(w->device, chunk->stored, on_host.stored, on_host.stored_size, stream);
    if (!status && !w->encoding && raw_on_device)
        status = hw_device_copy(w->device, chunk->raw, on_host.raw, raw_size, stream);
    chunk->stored_size = on_host.stored_size;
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
        hw_tally(done, w->encoding, w->coding->raw_size, chunk->stored_size);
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
        return hw_choose_backend(w->coding, batch->count, w->encoding, &w->device);
    h5warp_status status = hw_check_cuda();
    if (status)
        return status;
    w->device = hw_device_of(batch->raw_memory == H5WARP_DEVICE ? batch->chunks->raw : batch->chunks->stored);
    if (w->device < 0)
        return hw_fail(H5WARP_ERROR_NO_GPU, "the batch names device memory, but no usable GPU holds it");
    return H5WARP_OK;
}

size_t hw_scratch_size(const hw_coding *coding, size_t count)
{
    const hw_kernels *kernels = coding->kernels;
    return kernels && kernels->scratch_size ? kernels->scratch_size(coding->plan, count) : 0;
}

bool hw_code_on_gpu(const hw_coding *coding, const h5warp_batch *batch, bool encoding, int device)
{
    hw_gpu_job job = {device, encoding, coding->kernels, coding->plan, coding->raw_size, coding->stored_bound,
                      batch};
    return !encoding && coding->decode_on_gpu ? coding->decode_on_gpu(&job) : hw_gpu_run(&job);
}

static bool takes_two_steps(const work *w)
{
    return !w->encoding && w->coding->two_steps.begin && w->batch->raw_memory == H5WARP_DEVICE &&
           w->batch->stored_memory == H5WARP_HOST;
}

static h5warp_status try_gpu(work *w)
{
    const h5warp_batch *batch = w->batch;
    size_t least = batch->scratch ? hw_scratch_size(w->coding, 0) : 0;
    if (batch->scratch_size < least)
        return hw_fail(H5WARP_ERROR_CAPACITY, "the scratch has %zu bytes, and needs at least %zu",
                       batch->scratch_size, least);
    w->gpu_done = takes_two_steps(w) ? hw_decode_in_two_steps(w->coding, batch, w->device)
                                     : hw_code_on_gpu(w->coding, batch, w->encoding, w->device);
    if (w->gpu_done)
        return H5WARP_OK;
    return on_device(batch) ? hw_fail(H5WARP_ERROR_GPU, "the GPU failed (%s)", hw_gpu_error())
                            : hw_fall_back_on_cpu(w->coding);
}

static bool host_has_work(const work *w)
{
    for (size_t i = 0; w->gpu_done && i < w->batch->count; i++)
        if (w->batch->chunks[i].status != H5WARP_OK)
            return true;
    return !w->gpu_done;
}

static h5warp_status run(work *w)
{
    const h5warp_batch *batch = w->batch;
    h5warp_status status = choose_device(w);
    if (!status && w->device != HW_ON_CPU && (hw_has_kernels(w->coding, w->encoding) || takes_two_steps(w)))
        status = try_gpu(w);
    if (status)
        return hw_fail_batch(batch, status);
    if (host_has_work(w))
        hw_parallel(batch->count, finish_chunk, w);
    else /* counting is no reason to wake the pool */
        for (size_t i = 0; i < batch->count; i++)
            finish_chunk(w, i);
    return w->failed ? hw_fail(w->failed->status, "%s", w->message) : H5WARP_OK;
}

h5warp_status hw_fail_batch(const h5warp_batch *batch, h5warp_status status)
{
    for (size_t i = 0; batch && batch->chunks && i < batch->count; i++)
        batch->chunks[i].status = status;
    return status;
}

h5warp_status hw_code_batch(const hw_coding *coding, const h5warp_batch *batch, bool encoding)
{
    h5warp_status status = check_batch(batch);
    if (status || !batch->count)
        return hw_fail_batch(batch, status);
    work w = {.coding = coding, .batch = batch, .encoding = encoding, .lock = PTHREAD_MUTEX_INITIALIZER};
    int before = hw_use_threads(coding->settings.threads ? coding->settings.threads : hw_thread_count());
    status = run(&w);
    hw_use_threads(before);
    pthread_mutex_destroy(&w.lock);
    return status;
}
