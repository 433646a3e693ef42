/* How library code reports a failure: a status, and a sentence for h5warp_last_error(). */
#ifndef H5WARP_BASE_ERROR_H
#define H5WARP_BASE_ERROR_H

#include "h5warp_codec.h"

#define HW_ERROR_SIZE 512

/* Has the compiler check a function's format. To MinGW, plain `printf` means Microsoft's, which lacks %zu. */
#if defined(__MINGW32__) && !defined(__clang__)
#define HW_FORMAT_CHECKED(text, first) __attribute__((format(gnu_printf, text, first)))
#else
#define HW_FORMAT_CHECKED(text, first) __attribute__((format(printf, text, first)))
#endif

/* Sets the text of h5warp_last_error(), which may itself be an argument, and returns `status`. */
h5warp_status hw_fail(h5warp_status status, const char *format, ...) HW_FORMAT_CHECKED(2, 3);

static inline h5warp_status hw_out_of_memory(void)
{
    hw_fail(H5WARP_ERROR_MEMORY, "out of memory");
    return H5WARP_ERROR_MEMORY;
}

#endif
