/* Sizes the batches of a call. It starts from what is fastest, and gives way to the limit on working memory.
 */
#include "dataset/budget.h"

#include "base/inline.h"
#include "base/threads.h"
#include "codec/two_steps.h"
#include "dataset/chunk_io.h"
#include "dataset/pipeline.h"

#define MIB ((uint64_t)1 << 20)

/* The first batch and the last overlap with nothing, and buffers have to be pinned, so batches in host memory
 * stay small. */
#define HOST_BATCH_BYTES (16 * MIB)
/* A batch of this size fills a large GPU, so a larger one would only take memory. */
#define LARGEST_DEVICE_BATCH_BYTES (128 * MIB)
/* The pool keeps no more pinned memory than this, so a larger buffer would be pinned anew in each call. */
#define LARGEST_PINNED_BYTES (256 * MIB)
/* The pool of GPU memory rounds a size up by at most an eighth, or to a multiple of this. */
#define SMALLEST_POOLED_BYTES (MIB / 16)

enum {
    /* Each chunk of a batch takes about 1 KiB of bookkeeping, which would outweigh tiny chunks. */
    LARGEST_BATCH_CHUNKS = 4096,
    /* The first batch and the last overlap with nothing, so there should be several. */
    DEVICE_BATCHES = 8,
    /* While one worker waits for the slowest chunk of its batch, the other keeps the threads busy. */
    CPU_WORKERS = 2,
    /* A worker on a GPU takes this many buffers from the pool: its own, its slot's and the codec's. */
    POOLED_BUFFERS = 8,
    /* A batch that is over the limit loses this fraction of its chunks at a time. */
    SHRINK_DIVISOR = 8
};

static uint64_t wanted_chunks(const hw_request *request, const hw_io_plan *plan, uint64_t pieces, bool on_gpu)
{
    uint64_t chunks = HOST_BATCH_BYTES / plan->chunk_bytes;
    if (request->device != HW_ON_HOST)
        chunks =
            HW_MAX(chunks, HW_MIN(pieces / DEVICE_BATCHES, LARGEST_DEVICE_BATCH_BYTES / plan->chunk_bytes));
    else if (!on_gpu)
        chunks = HW_MAX(chunks, (uint64_t)hw_thread_count());
    return HW_MAX(1, HW_MIN(chunks, HW_MIN(pieces, LARGEST_BATCH_CHUNKS)));
}

static uint64_t working_memory(const hw_request *request, const hw_io_plan *plan, const hw_budget *budget,
                               bool on_gpu)
{
    uint64_t chunks = budget->batch_chunks;
    uint64_t slot = chunks * (budget->stored_spacing + sizeof(hw_loaded));
    uint64_t worker = chunks * (budget->raw_spacing + sizeof(hw_box_copy) + sizeof(h5warp_chunk));
    const hw_coding *coding = plan->filters.coding;
    uint64_t busy_threads = HW_MIN(chunks, (uint64_t)hw_thread_count());
    if (!on_gpu)
        worker += busy_threads * coding->host_scratch;
    else if (!request->writing && coding->two_steps.begin)
        worker += hw_two_steps_memory(coding, chunks);
    else if (!hw_has_kernels(coding, request->writing)) /* each thread takes its chunk to or from the GPU */
        worker += busy_threads * (coding->host_scratch + budget->raw_spacing + budget->stored_spacing);
    else /* the codec keeps a device copy of what is on the host */
        worker += hw_scratch_size(coding, chunks) + chunks * budget->stored_spacing +
                  (request->device == HW_ON_HOST ? chunks * budget->raw_spacing : 0);
    /* gzip's kernels may leave any number of chunks to the host. */
    if (on_gpu && plan->filters.gzip && hw_has_kernels(coding, request->writing))
        worker += busy_threads * (coding->host_scratch + budget->raw_spacing + budget->stored_spacing);
    uint64_t workers = (uint64_t)HW_MAX(budget->workers, 1);
    uint64_t total = slot * ((uint64_t)budget->workers + 1) + worker * workers;
    return on_gpu ? total + total / 8 + workers * POOLED_BUFFERS * SMALLEST_POOLED_BYTES : total;
}

hw_budget hw_make_budget(const hw_request *request, const hw_io_plan *plan, uint64_t pieces)
{
    bool gpu_was_ready = hw_gpu_is_ready();
    bool on_gpu =
        request->device != HW_ON_HOST || hw_gpu_expected(plan->filters.coding, pieces, request->writing);
    uint64_t wanted = wanted_chunks(request, plan, pieces, on_gpu);
    int cpu_workers = hw_thread_count() > 1 ? CPU_WORKERS : 0;
    /* One each can be in a copy over PCIe, in the kernels and in the other copy. A host array adds the
     * gather. */
    int gpu_workers = request->device == HW_ON_HOST ? HW_MAX_WORKERS : HW_MAX_WORKERS - 1;
    hw_budget budget = {.batch_chunks = wanted,
                        .workers = on_gpu ? gpu_workers : cpu_workers,
                        .awaits_gpu = !on_gpu && !gpu_was_ready,
                        .raw_spacing = hw_align_chunk(plan->chunk_bytes),
                        .stored_spacing = hw_align_chunk(hw_stored_capacity(plan))};

    /* Give up batch size first, and overlap last. */
    while (working_memory(request, plan, &budget, on_gpu) > request->memory_limit) {
        if (budget.batch_chunks > 1) {
            budget.batch_chunks -= HW_MAX(1, budget.batch_chunks / SHRINK_DIVISOR);
        } else if (budget.workers > 0) {
            budget.workers--;
            budget.batch_chunks = wanted;
        } else {
            break;
        }
    }
    budget.batches = (pieces - 1) / budget.batch_chunks + 1;
    /* Batches of one size can reuse each other's memory. */
    budget.batch_chunks = (pieces - 1) / budget.batches + 1;
    if (budget.batches == 1)
        budget.workers = 0;
    budget.workers = (int)HW_MIN((uint64_t)budget.workers, budget.batches);
    /* A worker keeps its core busy while it waits for the GPU. A pool thread that had to share that core
     * would hold up every copy that it had a part in. */
    int threads = hw_thread_count();
    bool only_copies = on_gpu && request->device == HW_ON_HOST;
    budget.threads = only_copies ? HW_MAX(threads - budget.workers, (threads + 1) / 2) : threads;
    budget.pins = on_gpu && budget.batch_chunks * budget.raw_spacing <= LARGEST_PINNED_BYTES;
    return budget;
}

bool hw_budget_is_outdated(const hw_budget *budget)
{
    return budget->awaits_gpu && hw_gpu_is_ready();
}
