#include "gpu/runtime/transfer.h"

#include "gpu/runtime/pool.h"
#include "gpu/v1/wave.h"

enum { COPY_PIECE = 32 << 10, LEAST_STAGED = 512 << 10, MOST_BOXES_AT_ONCE = 32768 };
enum { PAGE = 4 << 10, HUGE_PAGE = 2 << 20, LEAST_FRESH = 32 << 20 };

typedef struct host_copy {
    uint8_t *to;
    const uint8_t *from;
    size_t size;
} host_copy;

static void copy_piece(void *context, size_t piece)
{
    const host_copy *copy = context;
    size_t start = piece * COPY_PIECE;
    memcpy(copy->to + start, copy->from + start, HW_MIN(copy->size - start, (size_t)COPY_PIECE));
}

void hw_copy_on_host(const hw_gpu_job *job, void *to, const void *from, size_t size)
{
    if (job->threads > 1 && size >= LEAST_STAGED)
        job->parallel(HW_DIVIDE_UP(size, COPY_PIECE), copy_piece, &(host_copy){to, from, size});
    else
        memcpy(to, from, size);
}

static void touch_pages(void *context, size_t piece)
{
    const host_copy *copy = context;
    for (size_t at = piece * HUGE_PAGE; at < HW_MIN(copy->size, (piece + 1) * HUGE_PAGE); at += PAGE)
        copy->to[at] = 0;
}

bool hw_is_pinned(const void *pointer)
{
    struct cudaPointerAttributes attributes;
    return HW_CUDA(cudaPointerGetAttributes, &attributes, pointer) && attributes.type == cudaMemoryTypeHost &&
           attributes.devicePointer == pointer;
}

static size_t slice_size(const hw_link *link)
{
    return (size_t)link->tuning->slice_kib << 10;
}

/* Waits until a slot of the ring is free. */
static bool drain(hw_link *link, size_t slot)
{
    if (!HW_CUDA(cudaEventSynchronize, link->visit->lane->events[slot]))
        return false;
    if (link->pending[slot].to)
        hw_copy_on_host(link->job, link->pending[slot].to, link->ring + slot * slice_size(link),
                        link->pending[slot].size);
    link->pending[slot].to = NULL;
    return true;
}

static bool transfer(hw_link *link, uint8_t *to, const uint8_t *from, size_t size, enum cudaMemcpyKind kind)
{
    const hw_lane *lane = link->visit->lane;
    bool upwards = kind == cudaMemcpyHostToDevice;
    if (size < LEAST_STAGED || (uint32_t)link->job->threads < link->tuning->staging_threads ||
        hw_is_pinned(upwards ? from : to))
        return HW_CUDA(cudaMemcpyAsync, to, from, size, kind, lane->stream);
    if (!link->ring && !(link->ring = hw_pool_take(link->visit, true, HW_LANE_EVENTS * slice_size(link))))
        return false;
    /* malloc maps a block this large afresh. Threads fault it in faster far apart than within one slice. */
    if (!upwards && size >= LEAST_FRESH)
        link->job->parallel(HW_DIVIDE_UP(size, HUGE_PAGE), touch_pages, &(host_copy){to, NULL, size});
    for (size_t done = 0, length; done < size; done += length, link->slices++) {
        size_t slot = link->slices % HW_LANE_EVENTS;
        uint8_t *staged = link->ring + slot * slice_size(link);
        length = HW_MIN(size - done, slice_size(link));
        if (link->slices >= HW_LANE_EVENTS && !drain(link, slot))
            return false;
        if (upwards)
            hw_copy_on_host(link->job, staged, from + done, length);
        link->pending[slot].to = upwards ? NULL : to + done;
        link->pending[slot].size = length;
        if (!HW_CUDA(cudaMemcpyAsync, upwards ? to + done : staged, upwards ? staged : from + done, length,
                     kind, lane->stream) ||
            !HW_CUDA(cudaEventRecord, lane->events[slot], lane->stream))
            return false;
    }
    return true;
}

bool hw_upload(hw_link *link, void *device, const void *host, size_t size)
{
    return transfer(link, device, host, size, cudaMemcpyHostToDevice);
}

bool hw_download(hw_link *link, void *host, const void *device, size_t size)
{
    return transfer(link, host, device, size, cudaMemcpyDeviceToHost);
}

bool hw_finish_downloads(hw_link *link)
{
    for (size_t i = 0; i < HW_LANE_EVENTS; i++) {
        size_t slot = (link->slices + i) % HW_LANE_EVENTS;
        if (link->pending[slot].to && !drain(link, slot))
            return false;
    }
    return true;
}

bool hw_gpu_copy(int device, void *to, const void *from, size_t size, void *stream)
{
    hw_visit visit;
    bool done = hw_enter(&visit, device) && hw_follow(&visit, stream) &&
                HW_CUDA(cudaMemcpyAsync, to, from, size, cudaMemcpyDefault, visit.lane->stream);
    done = hw_wait(&visit) && done;
    hw_leave(&visit);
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
    hw_visit visit;
    hw_box_copy *list = NULL;
    bool done = hw_enter(&visit, device) && hw_follow(&visit, stream) &&
                (list = hw_pool_take(&visit, false, count * sizeof *list)) &&
                HW_CUDA(cudaMemcpyAsync, list, copies, count * sizeof *list, cudaMemcpyHostToDevice,
                        visit.lane->stream);
    for (size_t first = 0; done && first < count; first += MOST_BOXES_AT_ONCE)
        done =
            HW_CUDA(hw_launch_box_copies, list + first,
                    (uint32_t)HW_MIN(count - first, (size_t)MOST_BOXES_AT_ONCE), largest, visit.lane->stream);
    done = hw_wait(&visit) && done;
    hw_pool_give(list);
    hw_leave(&visit);
    return done;
}
