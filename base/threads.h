/* A pool of POSIX threads that survives fork. */
#ifndef H5WARP_BASE_THREADS_H
#define H5WARP_BASE_THREADS_H

#include <stddef.h>

#define HW_MAX_THREADS 256

typedef void hw_task(void *context, size_t index);

/* The number of threads, the caller's included. Workers start when they are first needed. */
void hw_pool_set_size(int threads);
int hw_pool_size(void);

/* Calls task(context, i) for each i below `count`, and waits for them all. Re-entrant. */
void hw_pool_run(size_t count, hw_task *task, void *context);

/* The same, but tasks start in no order. Each thread begins at a place of its own, so that from one call to
 * the next it gets the same part of an array, and finds that in its cache. */
void hw_pool_run_placed(size_t count, hw_task *task, void *context);

#endif
