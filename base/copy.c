/* Large copies and page faults on the thread pool. */
#include "base/copy.h"

#include "base/inline.h"
#include "base/os.h"
#include "base/threads.h"

/* Small enough that the least parallel copy gives 16 threads a task each. */
#define TASK_BYTES ((size_t)32 << 10)

typedef struct copy_job {
    uint8_t *to;
    const uint8_t *from;
    size_t size;
} copy_job;

static void copy_part(void *context, size_t index)
{
    const copy_job *job = context;
    size_t start = index * TASK_BYTES;
    memcpy(job->to + start, job->from + start, HW_MIN(job->size - start, TASK_BYTES));
}

void hw_parallel_copy(void *to, const void *from, size_t size)
{
    if (size >= HW_LEAST_PARALLEL_COPY_BYTES && hw_thread_count() > 1)
        hw_parallel(HW_DIVIDE_UP(size, TASK_BYTES), copy_part, &(copy_job){to, from, size});
    else
        memcpy(to, from, size);
}

static void touch_pages(void *context, size_t index)
{
    const copy_job *job = context;
    size_t start = index * HW_HUGE_PAGE_BYTES, end = HW_MIN(job->size, start + HW_HUGE_PAGE_BYTES);
    for (size_t at = start; at < end; at += HW_PAGE_BYTES)
        job->to[at] = 0;
}

void hw_fault_in(void *memory, size_t size)
{
    hw_parallel(HW_DIVIDE_UP(size, HW_HUGE_PAGE_BYTES), touch_pages, &(copy_job){memory, NULL, size});
}
