/* The H5WARP_ environment variables, read once. */
#ifndef H5WARP_BASE_SETTINGS_H
#define H5WARP_BASE_SETTINGS_H

#include "gpu/runtime/tuning.h"
#include "h5warp_codec.h"

#include <stdbool.h>

typedef enum hw_backend { HW_AUTO, HW_CPU, HW_GPU } hw_backend;

typedef struct hw_settings {
    hw_backend backend;
    int device;     /* -1 to choose by local rank */
    int local_rank; /* among the MPI ranks of this node */
    int threads;
    bool log;
    hw_tuning tuning;
    char problem[200]; /* empty unless a variable has a bad value */
} hw_settings;

const hw_settings *hw_get_settings(void);
const char *hw_backend_name(hw_backend backend);

#endif
