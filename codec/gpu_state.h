/* The life of the GPU that codes host data: starting it, losing it, forks and the process's exit. */
#ifndef H5WARP_CODEC_GPU_STATE_H
#define H5WARP_CODEC_GPU_STATE_H

#include <stdbool.h>

typedef enum hw_gpu_state {
    HW_GPU_IDLE,     /* not looked for yet */
    HW_GPU_STARTING, /* one thread is changing the state */
    HW_GPU_READY,
    HW_GPU_EXCLUSIVE, /* it admits one process, so it is left to others unless we are told to take it */
    HW_GPU_UNUSABLE,
    HW_GPU_FORKED, /* CUDA does not work in the child of a process that has used it */
    HW_GPU_EXITING
} hw_gpu_state;

/* Valid once the state is past HW_GPU_STARTING. */
typedef struct hw_gpu_info {
    int device, driver_version;
    char text[256]; /* its name, or why it is not used */
} hw_gpu_info;

#define HW_FORKED_TEXT "this is the child of a process that has used CUDA"

hw_gpu_state hw_get_gpu_state(void);
const hw_gpu_info *hw_get_gpu_info(void);

/* Starts the GPU if no one has, and waits for the outcome. `forced` means that the user has asked for it. */
void hw_start_gpu(bool forced);
void hw_start_gpu_in_background(void);

/* Gives the GPU up after the failure that hw_gpu_error() tells of, and warns once. */
void hw_abandon_gpu(void);

/* To be called before using CUDA for the caller's device memory. False in a forked child. */
bool hw_enter_cuda(void);

/* False in a forked child, and once CUDA may have shut down. */
bool hw_may_call_cuda(void);

#endif
