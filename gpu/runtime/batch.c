/* A batch from start to end: bring what is on the host to the device, queue the kernels, and wait. */
#include "base/copy.h"
#include "base/inline.h"
#include "gpu/gpu.h"
#include "gpu/runtime/memory.h"
#include "gpu/runtime/transfer.h"

#define MIB ((size_t)1 << 20)

/* Host data crosses in rounds of this much, which bounds its copy on the device. */
#define ROUND_BYTES (128 * MIB)

/* The kernels copy what they store straight into pinned memory, a "mirror", so the host need not first wait
 * to learn its size. Beyond this, pinning takes longer than that saves. */
#define MOST_MIRRORED_BYTES (40 * MIB)

/* With any copies of the raw and the stored bytes, this keeps to 8 times the data plus 64 MiB. */
#define DEVICE_BYTES_PER_BYTE 7
#define SCRATCH_ALLOWANCE (48 * MIB)
#define MOST_SCRATCH (1024 * MIB)

/* Each chunk's copy on the device starts where cudaMalloc's memory would. */
#define CHUNK_ALIGNMENT 256

typedef struct run {
    const hw_gpu_job *job;
    bool raw_on_host, stored_on_host;
    hw_device_guard guard;
    hw_staging staging;
    hw_launch launch;
    size_t round; /* the chunks in one */
    size_t raw_spacing, stored_spacing;
    uint8_t *raw, *stored; /* copies on the device, or NULL where the caller's memory is there already */
    uint8_t *mirrors, *own_scratch;
    hw_device_chunk *list; /* pinned; the launch has its copy on the device */
    hw_chunk_result *results;
} run;

static bool take(run *r, bool needed, bool pinned, size_t size, void *pointer)
{
    void *taken = needed ? hw_take_pooled(&r->guard, pinned, size) : NULL;
    memcpy(pointer, &taken, sizeof taken);
    return taken || !needed;
}

static bool take_memory(run *r)
{
    const hw_gpu_job *job = r->job;
    const h5warp_batch *batch = r->job->batch;
    r->raw_spacing = HW_ROUND_UP(job->raw_size, CHUNK_ALIGNMENT);
    r->stored_spacing = HW_ROUND_UP(job->stored_bound, CHUNK_ALIGNMENT);
    r->round = batch->count;
    if (r->raw_on_host || r->stored_on_host)
        r->round = HW_CLAMP(ROUND_BYTES / r->raw_spacing, (size_t)1, batch->count);
    size_t per_byte = DEVICE_BYTES_PER_BYTE - (size_t)r->raw_on_host - (size_t)r->stored_on_host;
    size_t wanted = HW_MIN(per_byte * r->round * job->raw_size + SCRATCH_ALLOWANCE, MOST_SCRATCH);
    size_t least = job->kernels->scratch_size(job->plan, 0),
           most = job->kernels->scratch_size(job->plan, r->round);
    r->launch.scratch_size = batch->scratch ? batch->scratch_size : HW_CLAMP(wanted, least, most);
    size_t stored_size = r->round * r->stored_spacing;
    bool mirrored = r->job->encoding && r->stored_on_host && stored_size <= MOST_MIRRORED_BYTES &&
                    !hw_is_pinned(batch->chunks->stored);
    bool taken = take(r, !batch->scratch, false, r->launch.scratch_size, &r->own_scratch) &&
                 take(r, r->raw_on_host, false, r->round * r->raw_spacing, &r->raw) &&
                 take(r, r->stored_on_host, false, stored_size, &r->stored) &&
                 take(r, mirrored, true, stored_size, &r->mirrors) &&
                 take(r, true, true, r->round * (sizeof *r->list + sizeof *r->results), &r->list) &&
                 take(r, true, false, r->round * sizeof *r->list, &r->launch.chunks);
    r->launch.scratch = batch->scratch ? batch->scratch : r->own_scratch;
    r->results = taken ? (hw_chunk_result *)(r->list + r->round) : NULL;
    return taken;
}

static void list_chunk(run *r, const h5warp_chunk *chunk, size_t i)
{
    hw_device_chunk *entry = &r->list[i];
    /* A chunk too long to be valid is given no bytes, which the kernels refuse. */
    bool fits = chunk->stored_size <= r->job->stored_bound;
    *entry = (hw_device_chunk){.raw = r->raw ? r->raw + i * r->raw_spacing : chunk->raw,
                               .stored = r->stored ? r->stored + i * r->stored_spacing : chunk->stored,
                               .result = &r->results[i],
                               .size = !r->job->encoding && fits ? (uint32_t)chunk->stored_size : 0};
    if (r->mirrors)
        entry->mirror = r->mirrors + i * r->stored_spacing;
    else if (r->job->encoding && r->stored && hw_is_pinned(chunk->stored))
        entry->mirror = chunk->stored;
}

static bool send_chunk(run *r, const h5warp_chunk *chunk, const hw_device_chunk *entry)
{
    if (!r->job->encoding)
        return !r->stored || hw_upload(&r->staging, entry->stored, chunk->stored, entry->size);
    return !r->raw || hw_upload(&r->staging, entry->raw, chunk->raw, r->job->raw_size);
}

static bool receive_stored(run *r, h5warp_chunk *chunks, size_t count)
{
    bool downloading = false;
    for (size_t i = 0; i < count; i++) {
        const hw_device_chunk *entry = &r->list[i];
        chunks[i].stored_size = r->results[i].size;
        if (r->mirrors) {
            hw_parallel_copy(chunks[i].stored, entry->mirror, chunks[i].stored_size);
        } else if (r->stored && !entry->mirror) {
            downloading = true;
            if (!hw_download(&r->staging, chunks[i].stored, entry->stored, chunks[i].stored_size))
                return false;
        }
    }
    return !downloading || (hw_finish_downloads(&r->staging) && hw_wait_for_stream(&r->guard));
}

static bool finish_encoding(run *r)
{
    hw_launch again = r->launch;
    for (size_t i = 0; i < again.count; i++)
        again.resuming |= r->results[i].status == HW_CHUNK_UNFINISHED;
    return !again.resuming ||
           (r->job->kernels->encode(r->job->plan, &again) && hw_wait_for_stream(&r->guard));
}

static bool run_round(run *r, h5warp_chunk *chunks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        list_chunk(r, &chunks[i], i);
    if (!HW_CUDA(cudaMemcpyAsync, r->launch.chunks, r->list, count * sizeof *r->list, cudaMemcpyHostToDevice,
                 r->launch.stream))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!send_chunk(r, &chunks[i], &r->list[i]))
            return false;
    r->launch.count = count;
    const hw_kernels *kernels = r->job->kernels;
    if (!(r->job->encoding ? kernels->encode : kernels->decode)(r->job->plan, &r->launch))
        return false;
    for (size_t i = 0; i < count && !r->job->encoding && r->raw; i++)
        if (!hw_download(&r->staging, chunks[i].raw, r->list[i].raw, r->job->raw_size))
            return false;
    if (!hw_finish_downloads(&r->staging) || !hw_wait_for_stream(&r->guard) || !finish_encoding(r))
        return false;
    for (size_t i = 0; i < count; i++)
        chunks[i].status = (h5warp_status)r->results[i].status;
    return !r->job->encoding || receive_stored(r, chunks, count);
}

static bool begin(run *r)
{
    const h5warp_batch *batch = r->job->batch;
    bool shares_memory = !r->raw_on_host || !r->stored_on_host || batch->scratch;
    if (!hw_enter_device(&r->guard, r->job->device) ||
        (shares_memory && !hw_follow_stream(&r->guard, batch->stream)))
        return false;
    r->launch.stream = r->guard.stream->handle;
    r->launch.multiprocessors = r->guard.multiprocessors;
    r->launch.shared_memory = r->guard.shared_memory;
    r->launch.early_launch = r->guard.early_launch && r->launch.tuning.early_launch;
    return take_memory(r);
}

bool hw_gpu_run(const hw_gpu_job *job)
{
    const h5warp_batch *batch = job->batch;
    run r = {.job = job,
             .raw_on_host = batch->raw_memory == H5WARP_HOST,
             .stored_on_host = batch->stored_memory == H5WARP_HOST,
             .staging = {.guard = &r.guard, .tuning = &r.launch.tuning}};
    hw_get_tuning(&r.launch.tuning);
    bool done = begin(&r);
    for (size_t first = 0; done && first < batch->count; first += r.round)
        done = run_round(&r, batch->chunks + first, HW_MIN(r.round, batch->count - first));
    /* What is queued may still use the memory. The result is not checked, to keep the first error's text. */
    if (!done && r.guard.stream)
        cudaStreamSynchronize(r.guard.stream->handle);
    void *taken[] = {r.raw, r.stored, r.mirrors, r.own_scratch, r.list, r.launch.chunks, r.staging.ring};
    for (size_t i = 0; i < sizeof taken / sizeof *taken; i++)
        hw_return_pooled(taken[i]);
    hw_leave_device(&r.guard);
    return done;
}
