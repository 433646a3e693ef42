#include "cpu/workspace.h"

#include "base/threads.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20, CACHE_LINE = 64 };

struct hw_workspace {
    void *buffers[HW_BUFFERS];
    size_t sizes[HW_BUFFERS];
};

hw_block_keeper hw_room_keeper = {.most = 80 << 20};

/* Without a lock, so that a fork at any moment is safe. */
static _Atomic(hw_workspace *) idle[HW_MAX_THREADS];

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
    for (int i = 0; i <= hw_pool_size() && i < HW_MAX_THREADS; i++) {
        hw_workspace *empty = NULL;
        if (atomic_compare_exchange_strong(&idle[i], &empty, workspace))
            return;
    }
    for (int i = 0; i < HW_BUFFERS; i++)
        free(workspace->buffers[i]);
    free(workspace);
}

void *hw_reserve(hw_workspace *workspace, int buffer, size_t size)
{
    void **memory = &workspace->buffers[buffer];
    if (*memory && size <= workspace->sizes[buffer])
        return *memory;
    free(*memory);
    /* Streams are sized for the worst case, and most of their pages are never touched. */
    bool huge = size >= HUGE_PAGE && buffer < HW_BUFFER_STREAMS;
    if (posix_memalign(memory, huge ? HUGE_PAGE : CACHE_LINE, HW_MAX(size, (size_t)1)))
        *memory = NULL;
    else if (huge)
        madvise(*memory, size, MADV_HUGEPAGE); /* only advice */
    workspace->sizes[buffer] = size;
    return *memory;
}
