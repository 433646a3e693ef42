/* The codec keeps its buffers between chunks, so one that was once large would hide an overrun from ASan. */
#include "cpu/workspace.h"

#include <malloc.h>
#include <sanitizer/asan_interface.h>

// NOLINTBEGIN(bugprone-reserved-identifier)
void *__real_hw_reserve(hw_workspace *workspace, int buffer, size_t size);

void *__wrap_hw_reserve(hw_workspace *workspace, int buffer, size_t size)
{
    void *memory = __real_hw_reserve(workspace, buffer, size);
    if (memory) {
        __asan_poison_memory_region(memory, malloc_usable_size(memory));
        __asan_unpoison_memory_region(memory, size);
    }
    return memory;
}
// NOLINTEND(bugprone-reserved-identifier)
