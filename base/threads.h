/* The process's one pool of threads. Workers start when they are first needed, and anew after a fork. */
#ifndef H5WARP_BASE_THREADS_H
#define H5WARP_BASE_THREADS_H

#include <stddef.h>

#define HW_MAX_THREADS 256

typedef void hw_task(void *context, size_t index);

/* How many threads, the caller's included, share the work that this thread hands out. */
int hw_thread_count(void);

/* Sets that count for this thread and for the tasks that it hands out, or with 0 goes back to the process's
 * default. Returns what was set before. */
int hw_use_threads(int count);

/* Calls task(context, i) for each i below `count`, and waits for them all. Several threads may call it at
 * once, and a task may call it too. */
void hw_parallel(size_t count, hw_task *task, void *context);

/* The same, but each thread prefers the same indices from one call to the next. It so gets the same part of
 * an array each time, and finds that in its cache. */
void hw_parallel_with_affinity(size_t count, hw_task *task, void *context);

#endif
