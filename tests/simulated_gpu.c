#include "tests/simulated_gpu.h"

#include "base/error.h"
#include "codec/machine.h"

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

SIMULATE(bool, hw_gpu_expected, (size_t bytes))
{
    return simulation.present || real_hw_gpu_expected(bytes);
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

SIMULATE(size_t, h5warp_scratch_size, (const h5warp_params *params, size_t count))
{
    return simulation.present ? SCRATCH_PER_BYTE * count * h5warp_raw_size(&params->layout)
                              : real_h5warp_scratch_size(params, count);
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

h5warp_status real_encode(const h5warp_params *, const h5warp_batch *) __asm__("__real_h5warp_encode_batch");
h5warp_status real_decode(const h5warp_layout *, const h5warp_batch *) __asm__("__real_h5warp_decode_batch");

static h5warp_status code_on_host(const h5warp_params *params, const h5warp_batch *batch, bool encoding)
{
    h5warp_batch on_host = {.chunks = batch->chunks, .count = batch->count};
    size_t scratch = simulated_h5warp_scratch_size(params, batch->count);
    hold(scratch);
    h5warp_status status = cross_batch(batch);
    if (status == H5WARP_OK)
        status = encoding ? real_encode(params, &on_host) : real_decode(&params->layout, &on_host);
    cross_batch(batch);
    simulation.held -= scratch;
    return status == H5WARP_OK ? next_call() : status;
}

SIMULATE(h5warp_status, h5warp_encode_batch, (const h5warp_params *params, const h5warp_batch *batch))
{
    return simulation.present ? code_on_host(params, batch, true) : real_h5warp_encode_batch(params, batch);
}

SIMULATE(h5warp_status, h5warp_decode_batch, (const h5warp_layout *layout, const h5warp_batch *batch))
{
    return simulation.present ? code_on_host(&(h5warp_params){.layout = *layout}, batch, false)
                              : real_h5warp_decode_batch(layout, batch);
}
