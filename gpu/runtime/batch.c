/* A batch from start to end: bring what is on the host to the device, queue the kernels, wait once. */
#include "gpu/gpu.h"
#include "gpu/runtime/pool.h"
#include "gpu/runtime/transfer.h"
#include "gpu/v1/schedule.h"

#define MIB ((size_t)1 << 20)

/* Host data crosses in rounds of this much, which bounds its copy on the device. */
#define ROUND_BYTES (128 * MIB)
/* The kernels write what they store straight into pinned memory, so the host need not first wait to learn its
 * size. Beyond this, pinning takes longer than that saves. */
#define MOST_MIRRORED_BYTES (40 * MIB)
/* With the copies of the raw and the stored bytes, this keeps to 8 times the data plus 64 MiB. */
#define SCRATCH_PER_BYTE 5
#define SCRATCH_ALLOWANCE (48 * MIB)
#define MOST_SCRATCH (1024 * MIB)

typedef struct run {
    const hw_gpu_job *job;
    bool encoding, raw_on_host, stored_on_host;
    hw_visit visit;
    hw_link link;
    hw_wave wave;
    size_t round, raw_spacing, stored_spacing;
    uint8_t *raw, *stored, *mirrors, *scratch, *own_scratch;
    size_t scratch_size;
    hw_device_chunk *list, *device_list;
    hw_chunk_result *results;
} run;

static bool take(run *r, bool needed, bool pinned, size_t size, void *pointer)
{
    void *taken = needed ? hw_pool_take(&r->visit, pinned, size) : NULL;
    memcpy(pointer, &taken, sizeof taken);
    return taken || !needed;
}

static bool take_memory(run *r)
{
    const hw_plan *plan = r->job->plan;
    const h5warp_batch *batch = r->job->batch;
    r->raw_spacing = HW_ROUND_UP(plan->raw_size, 256);
    r->stored_spacing = HW_ROUND_UP(hw_stored_bound(plan->raw_size), 256);
    r->round = batch->count;
    if (r->raw_on_host || r->stored_on_host)
        r->round = HW_CLAMP(ROUND_BYTES / r->raw_spacing, (size_t)1, batch->count);
    size_t wanted = HW_MIN(SCRATCH_PER_BYTE * r->round * plan->raw_size + SCRATCH_ALLOWANCE, MOST_SCRATCH);
    r->scratch_size =
        batch->scratch ? batch->scratch_size
                       : HW_CLAMP(wanted, hw_gpu_scratch_size(plan, 0), hw_gpu_scratch_size(plan, r->round));
    size_t stored_size = r->round * r->stored_spacing;
    bool mirrored = r->encoding && r->stored_on_host && stored_size <= MOST_MIRRORED_BYTES &&
                    !hw_is_pinned(batch->chunks->stored);
    bool taken = take(r, !batch->scratch, false, r->scratch_size, &r->own_scratch) &&
                 take(r, r->raw_on_host, false, r->round * r->raw_spacing, &r->raw) &&
                 take(r, r->stored_on_host, false, stored_size, &r->stored) &&
                 take(r, mirrored, true, stored_size, &r->mirrors) &&
                 take(r, true, true, r->round * (sizeof *r->list + sizeof *r->results), &r->list) &&
                 take(r, true, false, r->round * sizeof *r->list, &r->device_list);
    r->scratch = batch->scratch ? batch->scratch : r->own_scratch;
    r->results = taken ? (hw_chunk_result *)(r->list + r->round) : NULL;
    return taken;
}

static void list_chunk(run *r, const h5warp_chunk *chunk, size_t i)
{
    hw_device_chunk *entry = &r->list[i];
    /* A chunk too long to be valid is given no bytes, which the kernels refuse. */
    bool fits = chunk->stored_size <= hw_stored_bound(r->job->plan->raw_size);
    *entry = (hw_device_chunk){.raw = r->raw ? r->raw + i * r->raw_spacing : chunk->raw,
                               .stored = r->stored ? r->stored + i * r->stored_spacing : chunk->stored,
                               .result = &r->results[i],
                               .size = !r->encoding && fits ? (uint32_t)chunk->stored_size : 0};
    if (r->mirrors)
        entry->mirror = r->mirrors + i * r->stored_spacing;
    else if (r->encoding && r->stored && hw_is_pinned(chunk->stored))
        entry->mirror = chunk->stored;
}

static bool send_chunk(run *r, const h5warp_chunk *chunk, const hw_device_chunk *entry)
{
    if (!r->encoding)
        return !r->stored || hw_upload(&r->link, entry->stored, chunk->stored, entry->size);
    return !r->raw || hw_upload(&r->link, entry->raw, chunk->raw, r->job->plan->raw_size);
}

static bool receive_stored(run *r, h5warp_chunk *chunks, size_t count)
{
    bool downloading = false;
    for (size_t i = 0; i < count; i++) {
        const hw_device_chunk *entry = &r->list[i];
        chunks[i].stored_size = r->results[i].size;
        if (r->mirrors) {
            hw_copy_on_host(r->job, chunks[i].stored, entry->mirror, chunks[i].stored_size);
        } else if (r->stored && !entry->mirror) {
            downloading = true;
            if (!hw_download(&r->link, chunks[i].stored, entry->stored, chunks[i].stored_size))
                return false;
        }
    }
    return !downloading || (hw_finish_downloads(&r->link) && hw_wait(&r->visit));
}

static bool run_round(run *r, h5warp_chunk *chunks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        list_chunk(r, &chunks[i], i);
    if (!HW_CUDA(cudaMemcpyAsync, r->device_list, r->list, count * sizeof *r->list, cudaMemcpyHostToDevice,
                 r->wave.stream))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!send_chunk(r, &chunks[i], &r->list[i]))
            return false;
    if (!hw_queue_chunks(&r->wave, r->encoding, r->device_list, count, r->scratch, r->scratch_size))
        return false;
    for (size_t i = 0; i < count && !r->encoding && r->raw; i++)
        if (!hw_download(&r->link, chunks[i].raw, r->list[i].raw, r->job->plan->raw_size))
            return false;
    if (!hw_finish_downloads(&r->link) || !hw_wait(&r->visit))
        return false;
    for (size_t i = 0; i < count; i++)
        chunks[i].status = (h5warp_status)r->results[i].status;
    return !r->encoding || receive_stored(r, chunks, count);
}

static bool run_batch(const hw_gpu_job *job, bool encoding)
{
    const h5warp_batch *batch = job->batch;
    run r = {.job = job,
             .encoding = encoding,
             .raw_on_host = batch->raw_memory == H5WARP_HOST,
             .stored_on_host = batch->stored_memory == H5WARP_HOST,
             .link = {.visit = &r.visit, .job = job, .tuning = &r.wave.tuning},
             .wave = {.plan = *job->plan}};
    if (job->tuning)
        r.wave.tuning = *job->tuning;
    else
        hw_parse_tuning(NULL, &r.wave.tuning);
    bool shares_memory = !r.raw_on_host || !r.stored_on_host || batch->scratch;
    bool done = hw_enter(&r.visit, job->device) && (!shares_memory || hw_follow(&r.visit, batch->stream)) &&
                take_memory(&r);
    r.wave.multiprocessors = r.visit.multiprocessors;
    r.wave.shared_memory = r.visit.shared_memory;
    r.wave.early_launch = r.visit.early_launch && r.wave.tuning.early_launch;
    r.wave.stream = done ? r.visit.lane->stream : NULL;
    for (size_t first = 0; done && first < batch->count; first += r.round)
        done = run_round(&r, batch->chunks + first, HW_MIN(r.round, batch->count - first));
    if (!done &&
        r.visit.lane) /* what is queued may still use the memory; the first error is the one to tell */
        cudaStreamSynchronize(r.visit.lane->stream);
    void *taken[] = {r.raw, r.stored, r.mirrors, r.own_scratch, r.list, r.device_list, r.link.ring};
    for (size_t i = 0; i < sizeof taken / sizeof *taken; i++)
        hw_pool_give(taken[i]);
    hw_leave(&r.visit);
    return done;
}

bool hw_gpu_encode(const hw_gpu_job *job)
{
    return run_batch(job, true);
}

bool hw_gpu_decode(const hw_gpu_job *job)
{
    return run_batch(job, false);
}
