#include "gpu/runtime/device.h"

#include "gpu/gpu.h"
#include "gpu/runtime/pool.h"
#include "gpu/v1/wave.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#define DRIVER_LIBRARY "libcuda.so.1"
enum { MAX_DEVICES = 64, CAPTURE_MODE_RELAXED = 2 };

const bool hw_gpu_built = true;

typedef struct device_state {
    unsigned long long context; /* a reset gives the device another, and ends all that the old one held */
    int multiprocessors, shared_memory;
    bool early_launch;
    hw_lane *idle;
} device_state;

static device_state devices[MAX_DEVICES];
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
    void *library = dlopen(DRIVER_LIBRARY, RTLD_LAZY);
    if (!library)
        return;
    *(void **)&driver.get_current = dlsym(library, "cuCtxGetCurrent");
    *(void **)&driver.set_current = dlsym(library, "cuCtxSetCurrent");
    *(void **)&driver.get_id = dlsym(library, "cuCtxGetId");
    *(void **)&driver.exchange_capture_mode = dlsym(library, "cuThreadExchangeStreamCaptureMode");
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
    void *library = dlopen(DRIVER_LIBRARY, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return false;
    /* Any call fails until someone has initialised the driver, and no device memory exists before that. */
    int (*count)(int *), devices_found;
    *(void **)&count = dlsym(library, "cuDeviceGetCount");
    bool running = count && count(&devices_found) == 0;
    dlclose(library);
    return running;
}

bool hw_gpu_count(int *count, int *driver_version)
{
    void *loaded_before = dlopen(DRIVER_LIBRARY, RTLD_LAZY | RTLD_NOLOAD);
    if (loaded_before)
        dlclose(loaded_before);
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

static bool host_cannot_read(const void *pointer)
{
    char byte;
    struct iovec to = {&byte, 1}, from = {(void *)pointer, 1};
    return process_vm_readv(getpid(), &to, 1, &from, 1, 0) < 0 && errno == EFAULT;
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
        return pointer && host_cannot_read(pointer) ? home_device : -1;
    return attributes.type >= cudaMemoryTypeDevice ? attributes.device : -1;
}

static void destroy_lane(hw_lane *lane)
{
    for (int i = 0; i < HW_LANE_EVENTS && lane->events[i]; i++)
        cudaEventDestroy(lane->events[i]);
    if (lane->stream)
        cudaStreamDestroy(lane->stream);
    free(lane);
}

static hw_lane *make_lane(void)
{
    hw_lane *lane = calloc(1, sizeof *lane);
    if (!lane) {
        fail("out of host memory");
        return NULL;
    }
    bool made = HW_CUDA(cudaStreamCreateWithFlags, &lane->stream, cudaStreamNonBlocking);
    for (int i = 0; i < HW_LANE_EVENTS; i++)
        made = made && HW_CUDA(cudaEventCreateWithFlags, &lane->events[i], cudaEventDisableTiming);
    if (made)
        return lane;
    destroy_lane(lane);
    return NULL;
}

static bool renew(device_state *state, int device, unsigned long long context)
{
    for (hw_lane *next; state->idle; state->idle = next) {
        next = state->idle->next;
        free(state->idle);
    }
    hw_pool_forget(device);
    bool known =
        HW_CUDA(cudaDeviceGetAttribute, &state->multiprocessors, cudaDevAttrMultiProcessorCount, device) &&
        HW_CUDA(cudaDeviceGetAttribute, &state->shared_memory, cudaDevAttrMaxSharedMemoryPerBlockOptin,
                device) &&
        HW_CUDA(hw_can_launch_early, &state->early_launch);
    state->context = known ? context + 1 : 0;
    return known;
}

bool hw_enter(hw_visit *visit, int device)
{
    *visit = (hw_visit){.device = device};
    if (device >= MAX_DEVICES)
        return fail("only the first 64 devices can be used");
    if (!have_driver())
        return false;
    if (driver.get_current(&visit->callers_context)) /* the driver has not started, or has ended */
        visit->callers_context = NULL;
    visit->entered = true;
    unsigned long long context;
    if (!HW_CUDA(cudaSetDevice, device))
        return false;
    /* Otherwise an allocation here fails, and ruins a graph that any thread of the program is capturing. */
    visit->callers_capture_mode = CAPTURE_MODE_RELAXED;
    visit->relaxed = driver.exchange_capture_mode(&visit->callers_capture_mode) == 0;
    /* After a reset the runtime may not make the new context until it needs one. */
    if (driver.get_id(NULL, &context) && (!HW_CUDA(cudaFree, NULL) || driver.get_id(NULL, &context)))
        return fail("the device has no context");
    device_state *state = &devices[device];
    pthread_mutex_lock(&lock);
    bool current = state->context == context + 1 || renew(state, device, context);
    visit->multiprocessors = (uint32_t)state->multiprocessors;
    visit->shared_memory = (uint32_t)state->shared_memory;
    visit->early_launch = state->early_launch;
    if ((visit->lane = state->idle))
        state->idle = visit->lane->next;
    pthread_mutex_unlock(&lock);
    return current && (visit->lane || (visit->lane = make_lane()));
}

bool hw_follow(const hw_visit *visit, void *stream)
{
    return HW_CUDA(cudaEventRecord, visit->lane->events[0], stream) &&
           HW_CUDA(cudaStreamWaitEvent, visit->lane->stream, visit->lane->events[0], 0);
}

bool hw_wait(const hw_visit *visit)
{
    return visit->lane && HW_CUDA(cudaStreamSynchronize, visit->lane->stream);
}

void hw_leave(hw_visit *visit)
{
    if (visit->lane) {
        pthread_mutex_lock(&lock);
        visit->lane->next = devices[visit->device].idle;
        devices[visit->device].idle = visit->lane;
        pthread_mutex_unlock(&lock);
    }
    if (visit->relaxed)
        driver.exchange_capture_mode(&visit->callers_capture_mode);
    if (visit->entered)
        driver.set_current(visit->callers_context);
}

int hw_home_device(void)
{
    return home_device;
}

/* Coding one chunk loads the kernels, so that the program's first chunk does not wait for that. */
static bool rehearse(int device)
{
    enum { VALUES = 1 << 15 };
    hw_plan plan = {.params = {.layout = {{1, 1, 1, VALUES}, 1, {{H5WARP_FLOAT, 4, 0, 1}}},
                               .mode = H5WARP_ABSOLUTE,
                               .bound = 1}};
    hw_plan_complete(&plan);
    uint8_t *memory = calloc(3, plan.raw_size);
    h5warp_chunk chunk = {memory, memory + plan.raw_size, 0, H5WARP_OK};
    hw_gpu_job job = {
        .device = device, .plan = &plan, .batch = &(h5warp_batch){.chunks = &chunk, .count = 1}};
    bool done = memory ? hw_gpu_encode(&job) && hw_gpu_decode(&job) : fail("out of host memory");
    free(memory);
    return done;
}

bool hw_gpu_start(int device, char *name, size_t name_size)
{
    struct cudaDeviceProp properties;
    if (!HW_CUDA(cudaGetDeviceProperties, &properties, device) || !rehearse(device))
        return false;
    snprintf(name, name_size, "%s", properties.name);
    home_device = device;
    return true;
}
