/* Borrowing a device. The program may use CUDA too, so a guard puts the thread's CUDA state back as it was,
 * and notices when the program has reset the device. */
#ifndef H5WARP_GPU_RUNTIME_DEVICE_H
#define H5WARP_GPU_RUNTIME_DEVICE_H

#include "gpu/runtime/launch.h"

#define HW_MAX_DEVICES 64

/* One for each buffer of the ring through which pageable memory is staged. */
#define HW_STREAM_EVENTS 4

/* A CUDA stream that one call has to itself. Streams are kept for reuse. */
typedef struct hw_stream {
    struct hw_stream *next;
    cudaStream_t handle;
    cudaEvent_t events[HW_STREAM_EVENTS];
} hw_stream;

typedef struct hw_device_guard {
    int device;
    uint32_t multiprocessors, shared_memory;
    bool early_launch;
    hw_stream *stream;
    void *callers_context;
    int callers_capture_mode;
    bool context_saved, capture_mode_saved;
} hw_device_guard;

/* Makes the device current, and takes a stream. hw_leave_device must follow, even after a failure. */
bool hw_enter_device(hw_device_guard *guard, int device);
void hw_leave_device(hw_device_guard *guard);

/* Makes the guard's stream wait for what is queued on the caller's. */
bool hw_follow_stream(const hw_device_guard *guard, void *callers_stream);

/* Waits for the guard's stream. That comes before freeing what its work uses, even after a failure. */
bool hw_wait_for_stream(const hw_device_guard *guard);

/* The device that was started last, for memory that belongs to none. */
int hw_home_device(void);

#endif
