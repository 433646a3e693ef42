/* The fast level on the GPU: one launch for as many chunks as the scratch and the grid allow. */
#include "base/os.h"
#include "gpu/fast/job.h"
#include "gpu/gpu.h"

enum {
    WORD = sizeof(unsigned long long),
    FIXED_SCRATCH = 2 * WORD, /* the tickets, and room to align them */
    MOST_TILES = 1 << 28,     /* in a launch. With the framers, they fit a grid */
    /* Framers copy a chunk that does not compress. So many for each multiprocessor fill the GPU. */
    FRAMERS_PER_SM = 4
};

static size_t scratch_for(const void *plan, size_t count)
{
    size_t tiles = hw_fast_plan_of(plan).tiles;
    return FIXED_SCRATCH + HW_CLAMP(count, (size_t)1, MOST_TILES / tiles) * tiles * WORD;
}

static bool queue_encoding(const void *plan, const hw_launch *launch)
{
    hw_fast_job job = {.plan = *(const hw_plan *)plan, .fast = hw_fast_plan_of(plan)};
    hw_float_mode theirs = hw_use_default_float_mode();
    hw_fast_lattice(&job.lattice, &job.plan, &job.fast);
    hw_restore_float_mode(&theirs);
    job.tickets = (unsigned long long *)(launch->scratch + -(uintptr_t)launch->scratch % WORD);
    job.progress = job.tickets + 1;
    size_t together =
        HW_MIN((launch->scratch_size - FIXED_SCRATCH) / WORD, (size_t)MOST_TILES) / job.fast.tiles;
    for (size_t first = 0; first < launch->count; first += together) {
        job.chunks = launch->chunks + first;
        job.chunk_count = (uint32_t)HW_MIN(together, launch->count - first);
        job.framers =
            HW_MIN(job.fast.tiles, HW_DIVIDE_UP(FRAMERS_PER_SM * launch->multiprocessors, job.chunk_count));
        size_t used = (1 + (size_t)job.chunk_count * job.fast.tiles) * WORD;
        if (!HW_CUDA(cudaMemsetAsync, job.tickets, 0, used, launch->stream) ||
            !HW_CUDA(hw_launch_fast_encoder, &job, launch->stream))
            return false;
    }
    return true;
}

static bool queue_decoding(const void *plan, const hw_launch *launch)
{
    hw_fast_job job = {.plan = *(const hw_plan *)plan, .fast = hw_fast_plan_of(plan)};
    size_t together = MOST_TILES / job.fast.tiles;
    for (size_t first = 0; first < launch->count; first += together) {
        job.chunks = launch->chunks + first;
        job.chunk_count = (uint32_t)HW_MIN(together, launch->count - first);
        if (!HW_CUDA(hw_launch_fast_decoder, &job, launch->stream))
            return false;
    }
    return true;
}

const hw_kernels hw_fast_kernels = {scratch_for, queue_encoding, queue_decoding};
