/* Copies between host and device, and within the device. */
#include "gpu/runtime/transfer.h"

#include "base/copy.h"
#include "base/inline.h"
#include "base/threads.h"
#include "gpu/gpu.h"
#include "gpu/runtime/memory.h"

/* A box is a row of the grid, and a grid has at most 65,535 rows. */
enum { MOST_BOXES_AT_ONCE = 32768 };

bool hw_is_pinned(const void *pointer)
{
    struct cudaPointerAttributes attributes;
    return HW_CUDA(cudaPointerGetAttributes, &attributes, pointer) && attributes.type == cudaMemoryTypeHost &&
           attributes.devicePointer == pointer;
}

static size_t slice_size(const hw_staging *staging)
{
    return (size_t)staging->tuning->slice_kib << 10;
}

/* Waits until a buffer of the ring is free. */
static bool drain(hw_staging *staging, size_t buffer)
{
    if (!HW_CUDA(cudaEventSynchronize, staging->guard->stream->events[buffer]))
        return false;
    if (staging->pending[buffer].to)
        hw_parallel_copy(staging->pending[buffer].to, staging->ring + buffer * slice_size(staging),
                         staging->pending[buffer].size);
    staging->pending[buffer].to = NULL;
    return true;
}

static bool transfer(hw_staging *staging, uint8_t *to, const uint8_t *from, size_t size,
                     enum cudaMemcpyKind kind)
{
    const hw_stream *stream = staging->guard->stream;
    bool to_device = kind == cudaMemcpyHostToDevice;
    if (size < HW_LEAST_PARALLEL_COPY_BYTES ||
        (uint32_t)hw_thread_count() < staging->tuning->staging_threads || hw_is_pinned(to_device ? from : to))
        return HW_CUDA(cudaMemcpyAsync, to, from, size, kind, stream->handle);
    if (!staging->ring &&
        !(staging->ring = hw_take_pooled(staging->guard, true, HW_STREAM_EVENTS * slice_size(staging))))
        return false;
    if (!to_device && size >= HW_ALWAYS_FRESH_BYTES)
        hw_fault_in(to, size);
    for (size_t done = 0, length; done < size; done += length, staging->slices++) {
        size_t buffer = staging->slices % HW_STREAM_EVENTS;
        uint8_t *staged = staging->ring + buffer * slice_size(staging);
        length = HW_MIN(size - done, slice_size(staging));
        if (staging->slices >= HW_STREAM_EVENTS && !drain(staging, buffer))
            return false;
        if (to_device)
            hw_parallel_copy(staged, from + done, length);
        staging->pending[buffer].to = to_device ? NULL : to + done;
        staging->pending[buffer].size = length;
        if (!HW_CUDA(cudaMemcpyAsync, to_device ? to + done : staged, to_device ? staged : from + done,
                     length, kind, stream->handle) ||
            !HW_CUDA(cudaEventRecord, stream->events[buffer], stream->handle))
            return false;
    }
    return true;
}

bool hw_upload(hw_staging *staging, void *device, const void *host, size_t size)
{
    return transfer(staging, device, host, size, cudaMemcpyHostToDevice);
}

bool hw_download(hw_staging *staging, void *host, const void *device, size_t size)
{
    return transfer(staging, host, device, size, cudaMemcpyDeviceToHost);
}

bool hw_finish_downloads(hw_staging *staging)
{
    for (size_t i = 0; i < HW_STREAM_EVENTS; i++) {
        size_t buffer = (staging->slices + i) % HW_STREAM_EVENTS;
        if (staging->pending[buffer].to && !drain(staging, buffer))
            return false;
    }
    return true;
}

bool hw_gpu_copy(int device, void *to, const void *from, size_t size, void *stream)
{
    hw_device_guard guard;
    bool done = hw_enter_device(&guard, device) && hw_follow_stream(&guard, stream) &&
                HW_CUDA(cudaMemcpyAsync, to, from, size, cudaMemcpyDefault, guard.stream->handle);
    done = hw_wait_for_stream(&guard) && done;
    hw_leave_device(&guard);
    return done;
}

bool hw_gpu_copy_boxes(int device, const hw_box_copy *copies, size_t count, void *stream)
{
    uint64_t largest = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t bytes = 1;
        for (int axis = 0; axis < copies[i].rank; axis++)
            bytes *= copies[i].extent[axis];
        largest = HW_MAX(largest, bytes);
    }
    hw_device_guard guard;
    hw_box_copy *list = NULL;
    bool done = hw_enter_device(&guard, device) && hw_follow_stream(&guard, stream) &&
                (list = hw_take_pooled(&guard, false, count * sizeof *list)) &&
                HW_CUDA(cudaMemcpyAsync, list, copies, count * sizeof *list, cudaMemcpyHostToDevice,
                        guard.stream->handle);
    for (size_t first = 0; done && first < count; first += MOST_BOXES_AT_ONCE)
        done = HW_CUDA(hw_launch_box_copies, list + first,
                       (uint32_t)HW_MIN(count - first, (size_t)MOST_BOXES_AT_ONCE), largest,
                       guard.stream->handle);
    done = hw_wait_for_stream(&guard) && done;
    hw_return_pooled(list);
    hw_leave_device(&guard);
    return done;
}
