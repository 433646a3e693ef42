/* Chooses the back end for work in host memory. */
#ifndef H5WARP_CODEC_BACKEND_H
#define H5WARP_CODEC_BACKEND_H

#include "codec/coding.h"

#define HW_ON_CPU (-1)

/* Fails if an H5WARP_ variable has a bad value. */
h5warp_status hw_check_environment(void);

/* The same, and fails too if H5WARP_BACKEND is gpu and no GPU is usable. */
h5warp_status hw_check_backend(void);

/* Sets *device to the GPU for `count` chunks in host memory, or to HW_ON_CPU. */
h5warp_status hw_choose_backend(const hw_coding *coding, size_t count, bool encoding, int *device);

/* After a failure on the GPU with host data: H5WARP_OK means that the CPU is to take over. */
h5warp_status hw_fall_back_on_cpu(const hw_coding *coding);

#endif
