/* Keeps an idle workspace for each thread, with buffers that grow to the largest size asked for. */
#include "cpu/workspace.h"

#include "base/os.h"
#include "base/threads.h"
#include "cpu/cpu.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { CACHE_LINE = 64 };

struct hw_workspace {
    void *buffers[HW_BUFFERS];
    size_t sizes[HW_BUFFERS];
};

/* Without a lock, so that a fork at any moment is safe. */
static _Atomic(hw_workspace *) idle[HW_MAX_THREADS];

static void free_workspace(hw_workspace *workspace)
{
    for (int i = 0; workspace && i < HW_BUFFERS; i++)
        hw_aligned_free(workspace->buffers[i]);
    free(workspace);
}

hw_workspace *hw_take_workspace(void)
{
    for (int i = 0; i < HW_MAX_THREADS; i++) {
        hw_workspace *workspace = atomic_load(&idle[i]) ? atomic_exchange(&idle[i], NULL) : NULL;
        if (workspace)
            return workspace;
    }
    return calloc(1, sizeof(hw_workspace));
}

void hw_return_workspace(hw_workspace *workspace)
{
    for (int i = 0; i <= hw_thread_count() && i < HW_MAX_THREADS; i++) {
        hw_workspace *empty = NULL;
        if (atomic_compare_exchange_strong(&idle[i], &empty, workspace))
            return;
    }
    free_workspace(workspace);
}

void hw_cpu_release_memory(void)
{
    for (int i = 0; i < HW_MAX_THREADS; i++)
        free_workspace(atomic_exchange(&idle[i], NULL));
}

void *hw_reserve(hw_workspace *workspace, int buffer, size_t size)
{
    void **memory = &workspace->buffers[buffer];
    if (*memory && size <= workspace->sizes[buffer])
        return *memory;
    hw_aligned_free(*memory);
    bool huge = size >= HW_HUGE_PAGE_BYTES && buffer < HW_FIRST_SPARSE_BUFFER;
    *memory = hw_aligned_alloc(huge ? HW_HUGE_PAGE_BYTES : CACHE_LINE, size);
    if (*memory && huge)
        hw_prefer_huge_pages(*memory, size);
    workspace->sizes[buffer] = size;
    return *memory;
}
