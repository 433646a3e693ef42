/* Reads the limit on the address space, and fits the threads to it. */
#include "tools/cli/address_limit.h"

#include "base/threads.h"

#include <malloc.h>
#include <stdint.h>
#include <sys/resource.h>

/* A thread takes 8 MiB of stack, and some 32 MiB to code a 4 MiB chunk. This gives threads under half. */
#define LIMIT_PER_THREAD ((size_t)96 << 20)

size_t hw_address_limit(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY ? limit.rlim_cur : SIZE_MAX;
}

void hw_fit_threads_to_address_limit(void)
{
    size_t limit = hw_address_limit(), most = limit / LIMIT_PER_THREAD;
    if (limit == SIZE_MAX)
        return;
    /* Or glibc reserves 64 MiB of addresses for each thread's allocations, for as long as there are any. */
    mallopt(M_ARENA_MAX, 1);
    if (most < (size_t)hw_thread_count())
        hw_use_threads(most ? (int)most : 1);
}
