/* Public structs that can grow. Each starts with its size, and zero is the default of every other member. */
#ifndef H5WARP_BASE_SIZED_H
#define H5WARP_BASE_SIZED_H

#include "h5warp_codec.h"

/* Copies a caller's struct, which may be NULL or from an earlier or a later release, into this release's.
 * It fails if the caller has set a member that this release lacks. */
h5warp_status hw_copy_sized(void *own, size_t own_size, const void *given, const char *initializer);

#endif
