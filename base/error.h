#ifndef H5WARP_BASE_ERROR_H
#define H5WARP_BASE_ERROR_H

#include "h5warp_codec.h"

#define HW_ERROR_SIZE 512

/* Sets the text of h5warp_last_error(), which may itself be an argument, and returns `status`. */
h5warp_status hw_fail(h5warp_status status, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
