/* Shares out a chunk's tiles among the threads. */
#include "base/os.h"
#include "base/threads.h"
#include "cpu/fast/fast.h"
#include "cpu/workspace.h"

#include <stdatomic.h>

enum {
    /* One thread codes less than this in about the time that it takes to wake others and copy their results.
     */
    LEAST_SHARED_BYTES = 512 << 10,
    TASK_BYTES = 128 << 10
};

uint32_t hw_fast_tiles_per_task(const hw_fast_chunk *chunk)
{
    const hw_plan *plan = chunk->plan;
    if (plan->raw_size < LEAST_SHARED_BYTES || hw_thread_count() == 1)
        return chunk->fast.tiles;
    /* Whole boxes, so that the columns of an element are written by one thread. */
    uint32_t boxes = chunk->fast.tiles / plan->columns;
    return (uint32_t)HW_DIVIDE_UP((uint64_t)boxes * TASK_BYTES, plan->raw_size) * plan->columns;
}

typedef struct tasks {
    hw_fast_task *task;
    void *context;
    uint32_t tiles, tiles_per_task;
    _Atomic h5warp_status status;
} tasks;

static void run_task(void *context, size_t number)
{
    tasks *t = context;
    uint32_t first = (uint32_t)number * t->tiles_per_task, end = HW_MIN(first + t->tiles_per_task, t->tiles);
    hw_workspace *workspace = hw_take_workspace();
    hw_fast_scratch *scratch = workspace ? hw_reserve(workspace, 0, sizeof *scratch) : NULL;
    h5warp_status status = scratch ? t->task(t->context, scratch, first, end) : H5WARP_ERROR_MEMORY;
    if (status)
        t->status = status;
    if (workspace)
        hw_return_workspace(workspace);
}

h5warp_status hw_fast_run_tasks(hw_fast_chunk *chunk, uint32_t tiles_per_task, hw_fast_task *task,
                                void *context)
{
    tasks t = {task, context, chunk->fast.tiles, tiles_per_task, H5WARP_OK};
    size_t count = HW_DIVIDE_UP(t.tiles, tiles_per_task);
    if (!chunk->fast.mode) { /* exact tiles use only integers, and changing the mode takes time */
        hw_parallel(count, run_task, &t);
        return t.status;
    }
    hw_float_mode theirs = hw_use_default_float_mode();
    hw_fast_lattice(&chunk->lattice, chunk->plan, &chunk->fast);
    hw_parallel(count, run_task, &t);
    hw_restore_float_mode(&theirs);
    return t.status;
}
