/* Keeps the tool within a limit on its address space, as `ulimit -v` and some batch systems set.
 *
 * Threads and slabs each get a fixed share of the limit. If they took whatever could be had, a higher limit
 * might leave less for the rest, and fail where a lower one works. */
#ifndef H5WARP_TOOLS_CLI_ADDRESS_LIMIT_H
#define H5WARP_TOOLS_CLI_ADDRESS_LIMIT_H

#include <stddef.h>

/* In bytes. SIZE_MAX if there is none. */
size_t hw_address_limit(void);

/* Lowers the number of threads to what the limit has room for. Call it before any starts. */
void hw_fit_threads_to_address_limit(void);

#endif
