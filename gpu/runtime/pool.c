#include "gpu/runtime/pool.h"

#include "gpu/gpu.h"

#include <pthread.h>
#include <stdlib.h>

#define KEPT_ON_DEVICE ((size_t)1280 << 20)
#define KEPT_PINNED ((size_t)256 << 20)
#define SMALLEST_BLOCK ((size_t)64 << 10)

typedef struct block {
    struct block *next; /* in order of last use */
    void *pointer;
    size_t size;
    int device;
    bool pinned, taken;
} block;

static block *blocks;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Frees the idle blocks of a kind, except the latest used that fit in `kept` bytes. */
static void trim(int device, bool pinned, size_t kept)
{
    for (block **link = &blocks, *b; (b = *link);) {
        bool idle = !b->taken && b->device == device && b->pinned == pinned;
        if (!idle || b->size <= kept) {
            kept -= idle ? b->size : 0;
            link = &b->next;
            continue;
        }
        if (pinned)
            HW_CUDA(cudaFreeHost, b->pointer);
        else
            HW_CUDA(cudaFree, b->pointer);
        *link = b->next;
        free(b);
    }
}

static bool allocate(block *b)
{
    return b->pinned
               ? HW_CUDA(cudaHostAlloc, &b->pointer, b->size, cudaHostAllocPortable | cudaHostAllocMapped)
               : HW_CUDA(cudaMalloc, &b->pointer, b->size);
}

static block *add_block(int device, bool pinned, size_t size)
{
    block *b = malloc(sizeof *b);
    if (!b) {
        hw_cuda_ok(cudaErrorMemoryAllocation, "malloc");
        return NULL;
    }
    *b = (block){.size = size, .device = device, .pinned = pinned};
    if (!allocate(b) && (trim(device, pinned, 0), !allocate(b))) {
        free(b);
        return NULL;
    }
    b->next = blocks;
    return blocks = b;
}

void *hw_pool_take(const hw_visit *visit, bool pinned, size_t size)
{
    /* Sizes that vary, as stored sizes do, fall into eight classes for each doubling. */
    size_t grain = HW_MAX((size_t)1 << hw_bit_length(size / 16), SMALLEST_BLOCK);
    size = HW_ROUND_UP(HW_MAX(size, (size_t)1), grain);
    pthread_mutex_lock(&lock);
    block *best = NULL;
    for (block *b = blocks; b; b = b->next)
        if (!b->taken && b->device == visit->device && b->pinned == pinned && b->size >= size &&
            b->size <= 2 * size && (!best || b->size < best->size))
            best = b;
    if (best || (best = add_block(visit->device, pinned, size)))
        best->taken = true;
    pthread_mutex_unlock(&lock);
    return best ? best->pointer : NULL;
}

static block **find(const void *pointer)
{
    block **link = &blocks;
    while (*link && (*link)->pointer != pointer)
        link = &(*link)->next;
    return link;
}

void hw_pool_give(void *pointer)
{
    pthread_mutex_lock(&lock);
    block **link = find(pointer), *b = *link;
    if (b) {
        *link = b->next;
        b->next = blocks;
        b->taken = false;
        blocks = b;
        trim(b->device, b->pinned, b->pinned ? KEPT_PINNED : KEPT_ON_DEVICE);
    }
    pthread_mutex_unlock(&lock);
}

void hw_pool_forget(int device)
{
    pthread_mutex_lock(&lock);
    for (block **link = &blocks, *b; (b = *link);) {
        if (b->device == device) {
            *link = b->next;
            free(b);
        } else {
            link = &b->next;
        }
    }
    pthread_mutex_unlock(&lock);
}

void *hw_gpu_alloc(int device, size_t size)
{
    hw_visit visit;
    bool entered = hw_enter(&visit, device == HW_PINNED ? hw_home_device() : device);
    void *pointer = entered ? hw_pool_take(&visit, device == HW_PINNED, size) : NULL;
    hw_leave(&visit);
    return pointer;
}

void hw_gpu_free(void *pointer)
{
    pthread_mutex_lock(&lock);
    int device = *find(pointer) ? (*find(pointer))->device : -1;
    pthread_mutex_unlock(&lock);
    if (device < 0)
        return;
    hw_visit visit;
    hw_enter(&visit, device); /* the block goes back even if the device has failed */
    hw_pool_give(pointer);
    hw_leave(&visit);
}
