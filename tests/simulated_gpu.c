#include "tests/simulated_gpu.h"

#include "base/error.h"
#include "codec/coding.h"
#include "codec/device_memory.h"

#include <stdlib.h>
#include <string.h>

#define DEVICE_BIT ((uintptr_t)1 << 52)
#define HEADER 256
#define SCRATCH_PER_BYTE 8

/* Declares the linker's two names for a function, and begins the definition of the stand-in. */
#define SIMULATE(type, name, parameters)                                                                     \
    type real_##name parameters __asm__("__real_" #name);                                                    \
    type simulated_##name parameters __asm__("__wrap_" #name);                                               \
    type simulated_##name parameters

simulated_gpu simulation;

static bool on_device(const void *pointer)
{
    return (uintptr_t)pointer & DEVICE_BIT;
}

/* From a device address to the memory behind it, or back. Given a host address, it makes one that faults. */
static uint8_t *cross(const void *pointer)
{
    return (uint8_t *)((uintptr_t)pointer ^ DEVICE_BIT); // NOLINT(performance-no-int-to-ptr)
}

static h5warp_status next_call(void)
{
    return --simulation.failing_call == 0 ? hw_fail(H5WARP_ERROR_GPU, "a simulated fault") : H5WARP_OK;
}

static void hold(size_t size)
{
    size_t held = atomic_fetch_add(&simulation.held, size) + size, peak = simulation.peak;
    while (held > peak && !atomic_compare_exchange_weak(&simulation.peak, &peak, held))
        continue;
}

static uint8_t *allocate(size_t size)
{
    void *block = NULL;
    if (next_call() != H5WARP_OK || posix_memalign(&block, HEADER, HEADER + size) != 0)
        return NULL;
    memset(block, 0xa5, HEADER + size);
    memcpy(block, &size, sizeof size);
    hold(size);
    return (uint8_t *)block + HEADER;
}

static void release(uint8_t *memory)
{
    size_t size;
    memcpy(&size, memory - HEADER, sizeof size);
    simulation.held -= size;
    free(memory - HEADER);
}

SIMULATE(bool, hw_gpu_expected, (const hw_coding *coding, size_t count, bool encoding))
{
    return simulation.present || real_hw_gpu_expected(coding, count, encoding);
}

SIMULATE(int, hw_device_of, (const void *pointer))
{
    return on_device(pointer) ? 0 : real_hw_device_of(pointer);
}

SIMULATE(void *, hw_device_alloc, (int device, size_t size))
{
    if (!simulation.present)
        return real_hw_device_alloc(device, size);
    uint8_t *memory = allocate(size);
    return memory ? cross(memory) : NULL;
}

SIMULATE(void, hw_device_free, (void *pointer))
{
    simulation.present ? release(cross(pointer)) : real_hw_device_free(pointer);
}

SIMULATE(void *, hw_pinned_alloc, (size_t size))
{
    return simulation.present ? allocate(size) : real_hw_pinned_alloc(size);
}

SIMULATE(void, hw_pinned_free, (void *pointer))
{
    simulation.present ? release(pointer) : real_hw_pinned_free(pointer);
}

SIMULATE(h5warp_status, hw_device_copy, (int device, void *to, const void *from, size_t size, void *stream))
{
    if (!simulation.present)
        return real_hw_device_copy(device, to, from, size, stream);
    memcpy(on_device(to) ? cross(to) : to, on_device(from) ? cross(from) : from, size);
    simulation.link_bytes += size;
    return next_call();
}

static void copy_box(const hw_box_copy *copy, int axis, uint8_t *to, const uint8_t *from)
{
    if (axis == copy->rank - 1)
        memcpy(to, from, copy->extent[axis]);
    else
        for (uint64_t i = 0; i < copy->extent[axis]; i++)
            copy_box(copy, axis + 1, to + i * copy->to_stride[axis], from + i * copy->from_stride[axis]);
}

SIMULATE(h5warp_status, hw_device_copy_boxes,
         (int device, const hw_box_copy *copies, size_t count, void *stream))
{
    if (!simulation.present)
        return real_hw_device_copy_boxes(device, copies, count, stream);
    for (size_t i = 0; i < count; i++)
        copy_box(&copies[i], 0, cross(copies[i].to), cross(copies[i].from));
    simulation.boxes_copied += count;
    return next_call();
}

SIMULATE(size_t, hw_scratch_size, (const hw_coding *coding, size_t count))
{
    return simulation.present ? SCRATCH_PER_BYTE * count * coding->raw_size
                              : real_hw_scratch_size(coding, count);
}

/* Moves a batch's raw memory from the device to the host, or back. */
static h5warp_status cross_batch(const h5warp_batch *batch)
{
    for (size_t i = 0; i < batch->count && batch->raw_memory == H5WARP_DEVICE; i++) {
        batch->chunks[i].raw = cross(batch->chunks[i].raw);
        if ((uintptr_t)batch->chunks[i].raw % 16 != 0)
            return hw_fail(H5WARP_ERROR_ARGUMENT, "a chunk is not aligned on the device");
    }
    return H5WARP_OK;
}

SIMULATE(h5warp_status, hw_code_batch, (const hw_coding *coding, const h5warp_batch *batch, bool encoding))
{
    if (!simulation.present)
        return real_hw_code_batch(coding, batch, encoding);
    size_t scratch = simulated_hw_scratch_size(coding, batch->count);
    hold(scratch);
    h5warp_status status = cross_batch(batch);
    if (status == H5WARP_OK)
        status = real_hw_code_batch(coding, &(h5warp_batch){.chunks = batch->chunks, .count = batch->count},
                                    encoding);
    cross_batch(batch);
    simulation.held -= scratch;
    return status == H5WARP_OK ? next_call() : status;
}
