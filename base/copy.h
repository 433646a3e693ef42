/* Large copies and page faults, shared out over the thread pool. */
#ifndef H5WARP_BASE_COPY_H
#define H5WARP_BASE_COPY_H

#include <stddef.h>

/* Below this, one thread has finished a copy before the others have joined in. */
#define HW_LEAST_PARALLEL_COPY_BYTES ((size_t)512 << 10)

/* glibc's malloc maps a block of this size afresh each time, so every page of it faults at first use. */
#define HW_ALWAYS_FRESH_BYTES ((size_t)32 << 20)

void hw_parallel_copy(void *to, const void *from, size_t size);

/* Faults in memory that is about to be overwritten, and whose contents are lost. Threads do that faster far
 * apart than side by side within one copy. */
void hw_fault_in(void *memory, size_t size);

#endif
