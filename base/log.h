/* What H5WARP_LOG prints: notes as they come, and totals at exit. */
#ifndef H5WARP_BASE_LOG_H
#define H5WARP_BASE_LOG_H

#include "base/error.h"
#include "h5warp_codec.h"

#include <stdbool.h>
#include <stddef.h>

HW_FORMAT_CHECKED(1, 2) void hw_log(const char *format, ...);

void hw_tally(bool on_gpu, bool encoded, size_t raw_size, size_t stored_size);

/* For the shim of `h5warp run`, and no part of the API: from now on, the raw and the stored bytes of each
 * encoded chunk are also added to these two counters. */
H5WARP_API void h5warp_count_encoded_in(_Atomic uint64_t *counters);

/* For the child of a fork, which reports only its own work. */
void hw_forget_totals(void);

#endif
