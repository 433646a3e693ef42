/* Copies boxes of elements, and can reverse their byte order on the way. */
#include "dataset/box.h"

#include "base/threads.h"

#include <string.h>

/* Long enough to hide the cost of a task, short enough that a few chunks keep every thread busy. */
#define TASK_BYTES ((uint64_t)512 << 10)

static void reverse_axes(uint64_t *values, int rank)
{
    for (int low = 0, high = rank - 1; low < high; low++, high--) {
        uint64_t value = values[low];
        values[low] = values[high];
        values[high] = value;
    }
}

void hw_describe_copy(hw_box_copy *copy, hw_view to, hw_view from, int rank, const uint64_t *extent,
                      size_t element_size)
{
    int last = 0;
    copy->extent[0] = element_size;
    copy->to_stride[0] = copy->from_stride[0] = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        if (extent[axis] == 1)
            continue;
        if (to.stride[axis] == copy->to_stride[last] * copy->extent[last] &&
            from.stride[axis] == copy->from_stride[last] * copy->extent[last]) {
            copy->extent[last] *= extent[axis];
            continue;
        }
        last++;
        copy->extent[last] = extent[axis];
        copy->to_stride[last] = to.stride[axis];
        copy->from_stride[last] = from.stride[axis];
    }
    copy->to = to.corner;
    copy->from = from.corner;
    copy->rank = last + 1;
    reverse_axes(copy->extent, copy->rank);
    reverse_axes(copy->to_stride, copy->rank);
    reverse_axes(copy->from_stride, copy->rank);
}

/* ---- On the host ---- */

static inline void copy_swapped(uint8_t *restrict to, const uint8_t *restrict from, size_t size, size_t width)
{
    for (size_t at = 0; at < size; at += width) {
        uint64_t value = 0;
        memcpy(&value, from + at, width);
        value = __builtin_bswap64(value);
        memcpy(to + at, (const uint8_t *)&value + sizeof value - width, width);
    }
}

static void copy_run(uint8_t *to, const uint8_t *from, size_t size, size_t swap_width)
{
    if (swap_width == 1)
        memcpy(to, from, size);
    else if (swap_width == 2)
        copy_swapped(to, from, size, 2);
    else if (swap_width == 4)
        copy_swapped(to, from, size, 4);
    else
        copy_swapped(to, from, size, 8);
}

/* Fills `size` bytes with copies of the first `filled`. */
static void repeat_start(uint8_t *bytes, size_t filled, size_t size)
{
    for (; filled < size; filled *= 2)
        memcpy(bytes + filled, bytes, filled < size - filled ? filled : size - filled);
}

/* Copies `steps` positions along one axis, each with all of the faster axes. A source stride of 0 repeats
 * one element, which is how the fill value is spread. */
static void copy_axis(const hw_box_copy *copy, int axis, uint64_t steps, uint8_t *to, const uint8_t *from,
                      size_t swap_width)
{
    uint64_t run = copy->extent[copy->rank - 1];
    if (axis == copy->rank - 1) {
        copy_run(to, from, steps, swap_width);
    } else if (axis == copy->rank - 2 && copy->from_stride[axis] == 0 && copy->to_stride[axis] == run) {
        copy_run(to, from, run, swap_width);
        repeat_start(to, run, steps * run);
    } else {
        for (uint64_t i = 0; i < steps; i++)
            copy_axis(copy, axis + 1, copy->extent[axis + 1], to + i * copy->to_stride[axis],
                      from + i * copy->from_stride[axis], swap_width);
    }
}

typedef struct host_job {
    const hw_box_copy *copies;
    size_t parts; /* tasks for each copy */
    size_t swap_width;
} host_job;

static void copy_part(void *context, size_t index)
{
    const host_job *job = context;
    const hw_box_copy *copy = &job->copies[index / job->parts];
    size_t part = index % job->parts;
    uint64_t unit = hw_is_one_run(copy) ? job->swap_width : 1;
    uint64_t units = copy->extent[0] / unit;
    uint64_t begin = units * part / job->parts * unit, end = units * (part + 1) / job->parts * unit;
    if (begin < end)
        copy_axis(copy, 0, end - begin, (uint8_t *)copy->to + begin * copy->to_stride[0],
                  (const uint8_t *)copy->from + begin * copy->from_stride[0], job->swap_width);
}

static void copy_on_host(const hw_box_copy *copies, size_t count, size_t swap_width)
{
    uint64_t largest = 0, total = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t bytes = 1;
        for (int axis = 0; axis < copies[i].rank; axis++)
            bytes *= copies[i].extent[axis];
        largest = bytes > largest ? bytes : largest;
        total += bytes;
    }
    host_job job = {copies, 1 + (largest - 1) / TASK_BYTES, swap_width};
    if (total > TASK_BYTES) {
        hw_parallel(count * job.parts, copy_part, &job);
        return;
    }
    for (size_t i = 0; i < count; i++)
        copy_part(&job, i);
}

/* ---- On a GPU ---- */

/* Reverses values with the plain copy kernel: pass k copies byte k from the end of each value to byte k from
 * its start. That takes one more axis. There is room for it, because hw_describe_copy() drops axes of length
 * 1, and a chunk with 32 longer axes would be over the size limit. */
static h5warp_status swap_on_device(int device, hw_box_copy *copies, size_t count, size_t width, void *stream)
{
    for (hw_box_copy *copy = copies; copy < copies + count; copy++) {
        int values = copy->rank - 1, bytes = copy->rank++;
        copy->extent[values] /= width;
        copy->to_stride[values] = copy->from_stride[values] = width;
        copy->extent[bytes] = copy->to_stride[bytes] = copy->from_stride[bytes] = 1;
        copy->from = (const uint8_t *)copy->from + width - 1;
    }
    h5warp_status status = hw_device_copy_boxes(device, copies, count, stream);
    for (size_t byte = 1; byte < width && status == H5WARP_OK; byte++) {
        for (hw_box_copy *copy = copies; copy < copies + count; copy++) {
            copy->to = (uint8_t *)copy->to + 1;
            copy->from = (const uint8_t *)copy->from - 1;
        }
        status = hw_device_copy_boxes(device, copies, count, stream);
    }
    return status;
}

h5warp_status hw_copy_boxes(int device, hw_box_copy *copies, size_t count, size_t swap_width, void *stream)
{
    if (count == 0)
        return H5WARP_OK;
    if (device == HW_ON_HOST) {
        copy_on_host(copies, count, swap_width);
        return H5WARP_OK;
    }
    if (swap_width > 1)
        return swap_on_device(device, copies, count, swap_width, stream);
    return hw_device_copy_boxes(device, copies, count, stream);
}
