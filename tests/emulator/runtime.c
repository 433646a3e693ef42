/* The emulator's runtime and driver: one device, its memory, and injected failures. */
#include "cuda_runtime_api.h"
#include "emulator.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_BLOCKS = 4096, MULTIPROCESSORS = 1, RUNTIME_VERSION = 13000 };

typedef struct allocation {
    char *start;
    size_t size;
    enum cudaMemoryType type; /* unregistered for a stream or an event */
    bool guarded;             /* it has whole pages to itself */
    bool registered;          /* the memory is the caller's */
} allocation;

static allocation allocations[MOST_BLOCKS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_long calls, waits, failing_call = -1;
static atomic_bool fails_for_good;
static atomic_ullong context_id = 1;
static _Atomic cudaError_t lasting_error;
static int driver_version = RUNTIME_VERSION;
static int compute_mode;
static atomic_bool has_primary_context;
static size_t memory_limit = SIZE_MAX;
static void (*before_each_call)(void);
static _Thread_local void *current_context;
static _Thread_local int capture_mode;

void emulator_before_each_call(void (*hook)(void))
{
    before_each_call = hook;
}

void emulator_set_driver(int version)
{
    driver_version = version;
}

void emulator_set_compute_mode(int mode)
{
    compute_mode = mode;
}

void emulator_limit_memory(size_t bytes)
{
    memory_limit = bytes;
}

void emulator_fail_after(long more, bool for_good)
{
    failing_call = more < 0 ? -1 : calls + more;
    fails_for_good = for_good;
}

long emulator_calls(void)
{
    return calls;
}

long emulator_waits(void)
{
    return waits;
}

static allocation find(const void *pointer)
{
    allocation found = {0};
    pthread_mutex_lock(&lock);
    for (const allocation *a = allocations; a < allocations + MOST_BLOCKS && !found.start; a++)
        if (a->start && (const char *)pointer >= a->start && (const char *)pointer < a->start + a->size)
            found = *a;
    pthread_mutex_unlock(&lock);
    return found;
}

/* ---- Guarding device memory ---- */

static atomic_bool guarding;
static int device_accesses; /* kernels and copies under way; under the lock */

void emulator_guard_device_memory(void)
{
    guarding = true;
}

static void protect(const allocation *a, bool accessible)
{
    if (a->guarded && mprotect(a->start, a->size, accessible ? PROT_READ | PROT_WRITE : PROT_NONE) != 0)
        abort();
}

static void count_access(int change)
{
    pthread_mutex_lock(&lock);
    bool was_open = device_accesses > 0;
    device_accesses += change;
    for (int i = 0; guarding && was_open != (device_accesses > 0) && i < MOST_BLOCKS; i++)
        protect(&allocations[i], !was_open);
    pthread_mutex_unlock(&lock);
}

void emulator_open_device_memory(void)
{
    count_access(1);
}

void emulator_close_device_memory(void)
{
    count_access(-1);
}

/* ---- The runtime ---- */

static void shut_down(void)
{
    lasting_error = cudaErrorCudartUnloading;
}

static void refuse_child(void)
{
    lasting_error = cudaErrorInitializationError;
}

static void start(void)
{
    atexit(shut_down);
    pthread_atfork(NULL, NULL, refuse_child);
}

cudaError_t emulator_call(const void *handle)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    if (before_each_call)
        before_each_call();
    long call = calls++;
    if (lasting_error)
        return lasting_error;
    if (failing_call >= 0 && (call == failing_call || (fails_for_good && call > failing_call)))
        return cudaErrorLaunchFailure;
    return handle && !find(handle).start ? cudaErrorInvalidValue : cudaSuccess;
}

size_t emulator_bytes_allocated(void)
{
    size_t total = 0;
    pthread_mutex_lock(&lock);
    for (int i = 0; i < MOST_BLOCKS; i++)
        total += allocations[i].size;
    pthread_mutex_unlock(&lock);
    return total;
}

static void remember(allocation made)
{
    pthread_mutex_lock(&lock);
    allocation *a = allocations;
    while (a->start && a < allocations + MOST_BLOCKS - 1)
        a++;
    *a = made;
    protect(a, device_accesses > 0);
    pthread_mutex_unlock(&lock);
}

static cudaError_t allocate(void *pointer, size_t size, enum cudaMemoryType type)
{
    cudaError_t error = emulator_call(NULL);
    void *start = NULL;
    bool guarded = guarding && type == cudaMemoryTypeDevice;
    size_t alignment = guarded ? (size_t)sysconf(_SC_PAGESIZE) : 256;
    size_t padding = guarded ? -size % alignment : 0;
    if (error || emulator_bytes_allocated() + size > memory_limit ||
        posix_memalign(&start, alignment, size + padding))
        return error ? error : cudaErrorMemoryAllocation;
    memset(start, 0xa5, size); /* nothing may count on fresh memory being zero */
    remember((allocation){start, size, type, guarded, false});
    memcpy(pointer, &start, sizeof start);
    return cudaSuccess;
}

/* All of them, for NULL. */
static void release(const void *pointer)
{
    pthread_mutex_lock(&lock);
    for (allocation *a = allocations; a < allocations + MOST_BLOCKS; a++)
        if (!pointer || a->start == pointer) {
            protect(a, true);
            if (!a->registered)
                free(a->start);
            *a = (allocation){0};
        }
    pthread_mutex_unlock(&lock);
}

cudaError_t cudaFree(void *pointer)
{
    cudaError_t error = emulator_call(pointer);
    if (!error && pointer)
        release(pointer);
    return error;
}

cudaError_t cudaDeviceReset(void)
{
    release(NULL);
    context_id++;
    return cudaSuccess;
}

const char *cudaGetErrorString(cudaError_t error)
{
    static const char *const texts[] = {[cudaSuccess] = "no error",
                                        [cudaErrorInvalidValue] = "refused by the emulator",
                                        [cudaErrorMemoryAllocation] = "out of memory",
                                        [cudaErrorLaunchFailure] = "injected failure",
                                        [cudaErrorInitializationError] = "initialization error",
                                        [cudaErrorCudartUnloading] = "driver shutting down",
                                        [cudaErrorInsufficientDriver] = "the driver is too old"};
    return texts[error];
}

cudaError_t cudaGetLastError(void)
{
    return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *version)
{
    *version = driver_version;
    return emulator_call(NULL);
}

cudaError_t cudaGetDeviceCount(int *count)
{
    *count = 1;
    return driver_version < RUNTIME_VERSION ? cudaErrorInsufficientDriver : emulator_call(NULL);
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device)
{
    snprintf(properties->name, sizeof properties->name, "emulator %d", device);
    return emulator_call(NULL);
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device)
{
    const int values[] = {MULTIPROCESSORS, EMULATOR_SHARED_MEMORY, 7, compute_mode};
    *value = values[attribute];
    return device ? cudaErrorInvalidValue : emulator_call(NULL);
}

cudaError_t cudaSetDevice(int device)
{
    current_context = &context_id;
    has_primary_context = true;
    return device ? cudaErrorInvalidValue : emulator_call(NULL);
}

cudaError_t cudaGetDevice(int *device)
{
    *device = 0;
    return emulator_call(NULL);
}

cudaError_t cudaMalloc(void **pointer, size_t size)
{
    return allocate(pointer, size, cudaMemoryTypeDevice);
}

cudaError_t cudaHostAlloc(void **pointer, size_t size, unsigned flags)
{
    (void)flags;
    return allocate(pointer, size, cudaMemoryTypeHost);
}

cudaError_t cudaFreeHost(void *pointer)
{
    return cudaFree(pointer);
}

cudaError_t cudaHostRegister(void *pointer, size_t size, unsigned flags)
{
    (void)flags;
    cudaError_t error = emulator_call(NULL);
    if (error || emulator_bytes_allocated() + size > memory_limit)
        return error ? error : cudaErrorMemoryAllocation;
    remember((allocation){pointer, size, cudaMemoryTypeHost, false, true});
    return cudaSuccess;
}

cudaError_t cudaHostUnregister(void *pointer)
{
    return cudaFree(pointer);
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *pointer)
{
    *attributes = (struct cudaPointerAttributes){find(pointer).type, 0, pointer};
    return emulator_call(NULL);
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    cudaError_t error = emulator_call(stream);
    if (!error && size && kind != cudaMemcpyDefault &&
        find(kind == cudaMemcpyHostToDevice ? to : from).type != cudaMemoryTypeDevice)
        return cudaErrorInvalidValue;
    emulator_open_device_memory();
    if (!error)
        memcpy(to, from, size);
    emulator_close_device_memory();
    return error;
}

cudaError_t cudaMemsetAsync(void *to, int byte, size_t size, cudaStream_t stream)
{
    cudaError_t error = emulator_call(stream);
    emulator_open_device_memory();
    if (!error)
        memset(to, byte, size);
    emulator_close_device_memory();
    return error;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags)
{
    (void)flags;
    return allocate(stream, 1, cudaMemoryTypeUnregistered);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    return cudaStreamCreateWithFlags(event, flags);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    return cudaFree(stream);
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    return cudaFree(event);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    waits++;
    return emulator_call(stream);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    return flags || !event ? cudaErrorInvalidValue : emulator_call(stream);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    (void)stream;
    return emulator_call(event);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    return emulator_call(event);
}

/* The library is named as the driver is, so gpu/ finds these. */
#pragma GCC visibility push(default)

int cuDeviceGetCount(int *count)
{
    *count = 1;
    return 0;
}

int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *active)
{
    *flags = 0;
    *active = has_primary_context;
    return device;
}

int cuCtxGetCurrent(void **context)
{
    *context = current_context;
    return 0;
}

int cuCtxSetCurrent(void *context)
{
    current_context = context;
    return 0;
}

int cuCtxCreate_v2(void **context, unsigned flags, int device)
{
    static char own_context;
    *context = current_context = &own_context;
    return flags || device;
}

int cuThreadExchangeStreamCaptureMode(int *mode)
{
    int old = capture_mode;
    capture_mode = *mode;
    *mode = old;
    return 0;
}

int cuCtxGetId(void *context, unsigned long long *id)
{
    *id = context_id;
    return !context && !current_context;
}

#pragma GCC visibility pop
