/* The pool of device and pinned memory. Allocating and freeing can wait for the device, so neither is done
 * under the pool's lock. */
#include "gpu/runtime/memory.h"

#include "base/copy.h"
#include "base/inline.h"
#include "base/os.h"
#include "gpu/gpu.h"
#include "gpu/runtime/transfer.h"

#include <pthread.h>
#include <stdlib.h>

/* The idle bytes kept for each device: enough for a dataset call under its default memory limit to find all
 * its buffers again. */
#define KEPT_ON_DEVICE ((size_t)1280 << 20)
#define KEPT_PINNED ((size_t)256 << 20)

/* Smaller sizes are rounded up to this, so that small buffers can reuse each other's allocations. */
#define SMALLEST_ALLOCATION ((size_t)64 << 10)

/* Sizes that vary, as stored sizes do, are rounded up to this many classes for each doubling, so that they
 * recur. */
enum { CLASSES_PER_DOUBLING = 8 };

typedef struct allocation {
    struct allocation *next; /* in order of last use, the latest first */
    void *pointer;
    size_t size;
    int device;
    bool pinned, taken;
    bool registered; /* pinned memory that we mapped ourselves */
} allocation;

static allocation *allocations;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Registering huge pages takes a fraction of the time that CUDA needs to pin small ones of its own. Not every
 * system can do it, or lets kernels use the same address. */
static bool register_huge_pages(allocation *a)
{
    a->pointer = a->size >= 2 * HW_HUGE_PAGE_BYTES ? hw_map_for_pinning(a->size) : NULL;
    if (!a->pointer)
        return false;
    hw_fault_in(a->pointer, a->size);
    bool registered =
        HW_CUDA(cudaHostRegister, a->pointer, a->size, cudaHostRegisterPortable | cudaHostRegisterMapped);
    a->registered = registered && hw_is_pinned(a->pointer);
    if (registered && !a->registered)
        HW_CUDA(cudaHostUnregister, a->pointer);
    if (!a->registered)
        hw_unmap(a->pointer, a->size);
    return a->registered;
}

static bool allocate(allocation *a)
{
    if (!a->pinned)
        return HW_CUDA(cudaMalloc, &a->pointer, a->size);
    return register_huge_pages(a) ||
           HW_CUDA(cudaHostAlloc, &a->pointer, a->size, cudaHostAllocPortable | cudaHostAllocMapped);
}

static void release(allocation *a)
{
    if (a->registered) {
        HW_CUDA(cudaHostUnregister, a->pointer);
        hw_unmap(a->pointer, a->size);
    } else if (a->pinned) {
        HW_CUDA(cudaFreeHost, a->pointer);
    } else {
        HW_CUDA(cudaFree, a->pointer);
    }
    free(a);
}

/* Frees the idle allocations of a kind, except the most recently used ones that fit in `kept` bytes. */
static void trim(int device, bool pinned, size_t kept)
{
    allocation *surplus = NULL;
    pthread_mutex_lock(&lock);
    for (allocation **link = &allocations, *a; (a = *link);) {
        bool idle = !a->taken && a->device == device && a->pinned == pinned;
        if (idle && a->size > kept) {
            *link = a->next;
            a->next = surplus;
            surplus = a;
        } else {
            kept -= idle ? a->size : 0;
            link = &a->next;
        }
    }
    pthread_mutex_unlock(&lock);
    for (allocation *next; surplus; surplus = next) {
        next = surplus->next;
        release(surplus);
    }
}

static void *take_new(int device, bool pinned, size_t size)
{
    allocation *a = malloc(sizeof *a);
    if (!a) {
        hw_cuda_ok(cudaErrorMemoryAllocation, "malloc");
        return NULL;
    }
    *a = (allocation){.size = size, .device = device, .pinned = pinned, .taken = true};
    if (!allocate(a)) {
        trim(device, pinned, 0); /* what lies idle may be all that is missing */
        if (!allocate(a)) {
            free(a);
            return NULL;
        }
    }
    void *pointer = a->pointer;
    pthread_mutex_lock(&lock);
    a->next = allocations;
    allocations = a;
    pthread_mutex_unlock(&lock);
    return pointer;
}

/* The smallest idle allocation that has room, and wastes at most half of itself. */
static void *take_idle(int device, bool pinned, size_t size)
{
    allocation *best = NULL;
    pthread_mutex_lock(&lock);
    for (allocation *a = allocations; a; a = a->next)
        if (!a->taken && a->device == device && a->pinned == pinned && a->size >= size &&
            a->size <= 2 * size && (!best || a->size < best->size))
            best = a;
    if (best)
        best->taken = true;
    void *pointer = best ? best->pointer : NULL;
    pthread_mutex_unlock(&lock);
    return pointer;
}

void *hw_take_pooled(const hw_device_guard *guard, bool pinned, size_t size)
{
    size_t step = HW_MAX((size_t)1 << hw_bit_length(size / 2 / CLASSES_PER_DOUBLING), SMALLEST_ALLOCATION);
    size = HW_ROUND_UP(HW_MAX(size, (size_t)1), step);
    void *pointer = take_idle(guard->device, pinned, size);
    return pointer ? pointer : take_new(guard->device, pinned, size);
}

/* The link that leads to the pointer's allocation, or the NULL one at the list's end. The caller holds the
 * lock. */
static allocation **find(const void *pointer)
{
    allocation **link = &allocations;
    while (*link && (*link)->pointer != pointer)
        link = &(*link)->next;
    return link;
}

void hw_return_pooled(void *pointer)
{
    pthread_mutex_lock(&lock);
    allocation **link = find(pointer), *a = *link, returned = {0};
    if (a) {
        *link = a->next;
        a->next = allocations;
        a->taken = false;
        allocations = a;
        returned = *a;
    }
    pthread_mutex_unlock(&lock);
    if (returned.pointer) /* a copy, since another thread may free `a` once the lock is released */
        trim(returned.device, returned.pinned, returned.pinned ? KEPT_PINNED : KEPT_ON_DEVICE);
}

void hw_forget_pooled(int device)
{
    pthread_mutex_lock(&lock);
    for (allocation **link = &allocations, *a; (a = *link);) {
        if (a->device == device) {
            *link = a->next;
            if (a->registered)
                hw_unmap(a->pointer, a->size);
            free(a);
        } else {
            link = &a->next;
        }
    }
    pthread_mutex_unlock(&lock);
}

void *hw_gpu_alloc(int device, size_t size)
{
    hw_device_guard guard;
    bool entered = hw_enter_device(&guard, device == HW_PINNED ? hw_home_device() : device);
    void *pointer = entered ? hw_take_pooled(&guard, device == HW_PINNED, size) : NULL;
    hw_leave_device(&guard);
    return pointer;
}

void hw_gpu_free(void *pointer)
{
    pthread_mutex_lock(&lock);
    int device = *find(pointer) ? (*find(pointer))->device : -1;
    pthread_mutex_unlock(&lock);
    if (device < 0)
        return;
    hw_device_guard guard;
    hw_enter_device(&guard, device); /* the memory goes back even if the device has failed */
    hw_return_pooled(pointer);
    hw_leave_device(&guard);
}

void hw_gpu_release_memory(void)
{
    bool has_idle[HW_MAX_DEVICES] = {false};
    pthread_mutex_lock(&lock);
    for (const allocation *a = allocations; a; a = a->next)
        has_idle[a->device] |= !a->taken;
    pthread_mutex_unlock(&lock);
    for (int device = 0; device < HW_MAX_DEVICES; device++) {
        if (!has_idle[device])
            continue;
        hw_device_guard guard;
        if (hw_enter_device(&guard, device)) {
            trim(device, false, 0);
            trim(device, true, 0);
        }
        hw_leave_device(&guard);
    }
}
