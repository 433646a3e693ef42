/* Finds the driver and the devices, and keeps each device's properties and idle streams. */
#include "gpu/runtime/device.h"

#include "base/os.h"
#include "gpu/gpu.h"
#include "gpu/runtime/memory.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define DRIVER_LIBRARY "libcuda.so.1"
enum { CAPTURE_MODE_RELAXED = 2 }; /* as in cuda.h, which the build does not need */

const bool hw_gpu_built = true;

typedef struct device_state {
    unsigned long long context; /* its ID plus 1, or 0. A reset changes it, and frees all that we held */
    int multiprocessors, shared_memory;
    bool early_launch;
    hw_stream *idle;
} device_state;

static device_state devices[HW_MAX_DEVICES];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int home_device;
static atomic_bool inherited;
static _Thread_local char last_error[200];
static _Thread_local cudaError_t last_code;

/* The runtime cannot give a thread back "no device", nor tell that a device was reset. The driver can. */
static struct {
    int (*get_current)(void **context);
    int (*set_current)(void *context);
    int (*get_id)(void *context, unsigned long long *id);
    int (*exchange_capture_mode)(int *mode);
    int (*get_primary_state)(int device, unsigned *flags, int *active);
} driver;

const char *hw_gpu_error(void)
{
    return last_error;
}

bool hw_cuda_ok(cudaError_t error, const char *call)
{
    if (error == cudaSuccess)
        return true;
    snprintf(last_error, sizeof last_error, "%s: %s", call, cudaGetErrorString(error));
    last_code = error;
    cudaGetLastError();
    return false;
}

static bool fail(const char *reason)
{
    snprintf(last_error, sizeof last_error, "%s", reason);
    return false;
}

static void bind_driver(void)
{
    void *library = hw_load_library(DRIVER_LIBRARY);
    if (!library)
        return;
    *(void **)&driver.get_current = hw_find_symbol(library, "cuCtxGetCurrent");
    *(void **)&driver.set_current = hw_find_symbol(library, "cuCtxSetCurrent");
    *(void **)&driver.get_id = hw_find_symbol(library, "cuCtxGetId");
    *(void **)&driver.exchange_capture_mode = hw_find_symbol(library, "cuThreadExchangeStreamCaptureMode");
    *(void **)&driver.get_primary_state = hw_find_symbol(library, "cuDevicePrimaryCtxGetState");
}

static bool have_driver(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, bind_driver);
    return (driver.get_current && driver.set_current && driver.get_id && driver.exchange_capture_mode) ||
           fail(driver.get_current ? "the NVIDIA driver is older than CUDA 12" : "there is no NVIDIA driver");
}

bool hw_gpu_driver_loaded(void)
{
    /* Every dataset call asks, so a driver that was absent is looked for again only after another load. */
    static _Atomic uint64_t loads_when_absent;
    uint64_t loads = hw_count_library_loads();
    void *library = loads == loads_when_absent ? NULL : hw_loaded_library(DRIVER_LIBRARY);
    if (!library) {
        loads_when_absent = loads;
        return false;
    }
    /* Any call fails until someone has initialised the driver, and no device memory exists before that. */
    int (*count)(int *), devices_found;
    *(void **)&count = hw_find_symbol(library, "cuDeviceGetCount");
    bool running = count && count(&devices_found) == 0;
    hw_close_library(library);
    return running;
}

bool hw_gpu_count(int *count, int *driver_version)
{
    void *loaded_before = hw_loaded_library(DRIVER_LIBRARY);
    if (loaded_before)
        hw_close_library(loaded_before);
    last_code = cudaSuccess;
    bool found = HW_CUDA(cudaDriverGetVersion, driver_version) && have_driver() &&
                 HW_CUDA(cudaGetDeviceCount, count) && (*count > 0 || fail("CUDA finds no device"));
    inherited = loaded_before && last_code == cudaErrorInitializationError;
    return found;
}

bool hw_gpu_inherited(void)
{
    return inherited;
}

bool hw_gpu_is_exclusive(int device)
{
    int mode = cudaComputeModeDefault, ours = 0;
    unsigned flags;
    if (!HW_CUDA(cudaDeviceGetAttribute, &mode, cudaDevAttrComputeMode, device) ||
        mode == cudaComputeModeDefault)
        return false;
    return !driver.get_primary_state || driver.get_primary_state(device, &flags, &ours) || !ours;
}

int hw_gpu_device_of(const void *pointer)
{
    struct cudaPointerAttributes attributes;
    void *callers_context = NULL;
    if (!have_driver() || driver.get_current(&callers_context))
        return -1;
    bool known = HW_CUDA(cudaPointerGetAttributes, &attributes, pointer);
    driver.set_current(callers_context);
    if (!known) /* a failed GPU cannot say, and its memory must lead to an error and not to a crash */
        return pointer && hw_cpu_cannot_read(pointer) ? home_device : -1;
    return attributes.type >= cudaMemoryTypeDevice ? attributes.device : -1;
}

static void destroy_stream(hw_stream *stream)
{
    for (int i = 0; i < HW_STREAM_EVENTS && stream->events[i]; i++)
        cudaEventDestroy(stream->events[i]);
    if (stream->handle)
        cudaStreamDestroy(stream->handle);
    free(stream);
}

static hw_stream *make_stream(void)
{
    hw_stream *stream = calloc(1, sizeof *stream);
    if (!stream) {
        fail("out of host memory");
        return NULL;
    }
    bool made = HW_CUDA(cudaStreamCreateWithFlags, &stream->handle, cudaStreamNonBlocking);
    for (int i = 0; i < HW_STREAM_EVENTS; i++)
        made = made && HW_CUDA(cudaEventCreateWithFlags, &stream->events[i], cudaEventDisableTiming);
    if (made)
        return stream;
    destroy_stream(stream);
    return NULL;
}

/* For a device that is new to us, or has been reset. */
static bool renew(device_state *state, int device, unsigned long long context)
{
    for (hw_stream *next; state->idle; state->idle = next) {
        next = state->idle->next;
        free(state->idle);
    }
    hw_forget_pooled(device);
    bool known =
        HW_CUDA(cudaDeviceGetAttribute, &state->multiprocessors, cudaDevAttrMultiProcessorCount, device) &&
        HW_CUDA(cudaDeviceGetAttribute, &state->shared_memory, cudaDevAttrMaxSharedMemoryPerBlockOptin,
                device) &&
        HW_CUDA(hw_can_launch_early, &state->early_launch);
    state->context = known ? context + 1 : 0;
    return known;
}

bool hw_enter_device(hw_device_guard *guard, int device)
{
    *guard = (hw_device_guard){.device = device};
    if (device >= HW_MAX_DEVICES)
        return fail("only the first 64 devices can be used");
    if (!have_driver())
        return false;
    if (driver.get_current(&guard->callers_context)) /* the driver has not started, or has ended */
        guard->callers_context = NULL;
    guard->context_saved = true;
    unsigned long long context;
    if (!HW_CUDA(cudaSetDevice, device))
        return false;
    /* Otherwise an allocation here fails, and ruins a graph that any thread of the program is capturing. */
    guard->callers_capture_mode = CAPTURE_MODE_RELAXED;
    guard->capture_mode_saved = driver.exchange_capture_mode(&guard->callers_capture_mode) == 0;
    /* After a reset the runtime may not make the new context until it needs one. */
    if (driver.get_id(NULL, &context) && (!HW_CUDA(cudaFree, NULL) || driver.get_id(NULL, &context)))
        return fail("the device has no context");
    device_state *state = &devices[device];
    pthread_mutex_lock(&lock);
    bool current = state->context == context + 1 || renew(state, device, context);
    guard->multiprocessors = (uint32_t)state->multiprocessors;
    guard->shared_memory = (uint32_t)state->shared_memory;
    guard->early_launch = state->early_launch;
    if ((guard->stream = state->idle))
        state->idle = guard->stream->next;
    pthread_mutex_unlock(&lock);
    return current && (guard->stream || (guard->stream = make_stream()));
}

bool hw_follow_stream(const hw_device_guard *guard, void *callers_stream)
{
    return HW_CUDA(cudaEventRecord, guard->stream->events[0], callers_stream) &&
           HW_CUDA(cudaStreamWaitEvent, guard->stream->handle, guard->stream->events[0], 0);
}

bool hw_wait_for_stream(const hw_device_guard *guard)
{
    return guard->stream && HW_CUDA(cudaStreamSynchronize, guard->stream->handle);
}

void hw_leave_device(hw_device_guard *guard)
{
    if (guard->stream) {
        pthread_mutex_lock(&lock);
        guard->stream->next = devices[guard->device].idle;
        devices[guard->device].idle = guard->stream;
        pthread_mutex_unlock(&lock);
    }
    if (guard->capture_mode_saved)
        driver.exchange_capture_mode(&guard->callers_capture_mode);
    if (guard->context_saved)
        driver.set_current(guard->callers_context);
}

int hw_home_device(void)
{
    return home_device;
}

bool hw_gpu_start(int device, char *name, size_t name_size)
{
    struct cudaDeviceProp properties;
    if (!HW_CUDA(cudaGetDeviceProperties, &properties, device))
        return false;
    hw_device_guard guard;
    bool entered = hw_enter_device(&guard, device);
    hw_leave_device(&guard);
    if (!entered)
        return false;
    snprintf(name, name_size, "%s", properties.name);
    home_device = device;
    return true;
}
