/* A device's state, and a thread's visit to it. The host program may use CUDA too, and may reset the device.
 */
#ifndef H5WARP_GPU_RUNTIME_DEVICE_H
#define H5WARP_GPU_RUNTIME_DEVICE_H

#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stdint.h>

#define HW_LANE_EVENTS 4

/* What one call needs for itself. Lanes are kept for reuse. */
typedef struct hw_lane {
    struct hw_lane *next;
    cudaStream_t stream;
    cudaEvent_t events[HW_LANE_EVENTS];
} hw_lane;

typedef struct hw_visit {
    int device;
    uint32_t multiprocessors, shared_memory;
    bool early_launch;
    hw_lane *lane;
    void *callers_context;
    int callers_capture_mode;
    bool entered, relaxed;
} hw_visit;

/* Records a failure for hw_gpu_error(). */
bool hw_cuda_ok(cudaError_t error, const char *call);
#define HW_CUDA(function, ...) hw_cuda_ok(function(__VA_ARGS__), #function)

/* Makes the device current, and takes a lane. hw_leave must follow, even after a failure. */
bool hw_enter(hw_visit *visit, int device);

/* Makes the lane's stream wait for what is queued on the caller's. */
bool hw_follow(const hw_visit *visit, void *stream);

/* Waits for the lane. That comes before freeing what its work uses, even after a failure. */
bool hw_wait(const hw_visit *visit);

void hw_leave(hw_visit *visit);

/* The device that was started last, for memory that belongs to none. */
int hw_home_device(void);

#endif
