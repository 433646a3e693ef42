#include "codec/backend.h"

#include "base/error.h"
#include "base/log.h"
#include "base/settings.h"
#include "codec/machine.h"
#include "cpu/cpu.h"
#include "gpu/gpu.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    /* Starting CUDA takes a third of a second, so `auto` does it only once a job has shown itself long. */
    LONG_JOB_BYTES = 64 << 20,
    /* Below these the launches and the link take longer than the CPU does. */
    SMALLEST_GPU_JOB_BYTES = 64 << 10,
    SMALLEST_GPU_CHUNK_BYTES = 16 << 10,
    /* The CPU decodes faster than it encodes, so it keeps four times that for each of its first few threads.
     */
    USEFUL_DECODING_THREADS = 3,
    /* The wait at a fork or an exit has an end: before glibc 2.36, fork holds a lock that CUDA takes. */
    START_PATIENCE_SECONDS = 20,
};

typedef enum gpu_state { IDLE, STARTING, READY, UNUSABLE, FORKED, EXITING } gpu_state;

static const char forked_text[] = "this is the child of a process that has used CUDA";

static _Atomic gpu_state state;
static atomic_bool cuda_touched;
static atomic_size_t bytes_seen;

/* Written before `state` leaves STARTING. */
static struct {
    int device, driver_version;
    char text[256]; /* its name, or why it is unusable */
} gpu;

static void wait_for_start(void)
{
    for (int naps = 0; state == STARTING && naps < START_PATIENCE_SECONDS * 1000; naps++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

/* HDF5's exit handler may store chunks after CUDA's have run. Those go to the CPU under any back end.
 * Handlers run latest first, so this one is registered anew after each step in which CUDA registers its own.
 */
static void leave_gpu(void)
{
    wait_for_start();
    gpu_state seen = state;
    if (seen == IDLE || seen == READY)
        atomic_compare_exchange_strong(&state, &seen, EXITING);
}

static void wait_as_thread_ends(void *unused)
{
    (void)unused;
    wait_for_start();
}

/* glibc runs these first in exit(), ahead even of the handlers that CUDA is just then registering. */
// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)
extern int __cxa_thread_atexit_impl(void (*function)(void *), void *argument, void *library);
extern void *__dso_handle;
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)

static void hold_this_thread_for_start(void)
{
    __cxa_thread_atexit_impl(wait_as_thread_ends, NULL, &__dso_handle);
}

/* The handler that unregisters the kernels dates from loading, so it runs even if CUDA never started. */
__attribute__((constructor)) static void watch_for_exit(void)
{
    if (!hw_gpu_built)
        return;
    atexit(leave_gpu);
    if (gettid() == getpid())
        hold_this_thread_for_start();
}

static void after_fork_in_child(void)
{
    if (cuda_touched || state == STARTING)
        state = FORKED;
    hw_forget_totals();
}

static void set_up(void)
{
    const hw_settings *settings = hw_get_settings();
    if (pthread_atfork(wait_for_start, NULL, after_fork_in_child)) {
        snprintf(gpu.text, sizeof gpu.text, "out of memory");
        state = UNUSABLE;
    }
    if (settings->backend != HW_GPU)
        hw_log("back end cpu (%s, %d threads): %s", hw_cpu_vectors(), settings->threads,
               settings->backend == HW_CPU ? "H5WARP_BACKEND is cpu"
               : hw_gpu_built              ? "auto starts a GPU only for a long job"
                                           : hw_gpu_error());
}

static h5warp_status get_settings(const hw_settings **settings)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
    *settings = hw_get_settings();
    return *(*settings)->problem ? hw_fail(H5WARP_ERROR_ARGUMENT, "%s", (*settings)->problem) : H5WARP_OK;
}

static bool open_device(const hw_settings *settings)
{
    int devices = 0;
    if (hw_gpu_count(&devices, &gpu.driver_version)) {
        atexit(leave_gpu);
        gpu.device = settings->device >= 0 ? settings->device : settings->local_rank % devices;
        if (gpu.device >= devices) {
            snprintf(gpu.text, sizeof gpu.text, "H5WARP_DEVICE is %d, but the GPUs here are 0 to %d",
                     gpu.device, devices - 1);
            return false;
        }
        if (hw_gpu_start(gpu.device, gpu.text, sizeof gpu.text))
            return true;
    }
    snprintf(gpu.text, sizeof gpu.text, "%s", hw_gpu_error());
    return false;
}

static void *start_gpu(void *unused)
{
    const hw_settings *settings = hw_get_settings();
    bool ready = open_device(settings);
    if (ready)
        atexit(leave_gpu);
    if (ready)
        hw_log("back end gpu (device %d, %s): H5WARP_BACKEND is %s", gpu.device, gpu.text,
               hw_backend_name(settings->backend));
    else if (hw_gpu_inherited())
        hw_log("no usable GPU: %s", forked_text);
    else if (gpu.driver_version && settings->backend == HW_AUTO)
        fprintf(stderr, "h5warp: warning: the GPU is not usable (%s); coding on the CPU\n", gpu.text);
    else
        hw_log("no usable GPU: %s", gpu.text);
    cuda_touched = gpu.driver_version != 0;
    state = ready ? READY : hw_gpu_inherited() ? FORKED : UNUSABLE;
    return unused;
}

static bool claim_start(void)
{
    gpu_state idle = IDLE;
    if (!atomic_compare_exchange_strong(&state, &idle, STARTING))
        return false;
    cuda_touched = true;
    return true;
}

static void start_and_wait(void)
{
    if (claim_start())
        start_gpu(NULL);
    while (state == STARTING)
        wait_for_start();
}

static void start_in_background(void)
{
    if (!hw_gpu_built || !claim_start())
        return;
    hold_this_thread_for_start();
    sigset_t all, old;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    pthread_t thread;
    if (atexit(leave_gpu) || pthread_create(&thread, NULL, start_gpu, NULL))
        state = IDLE;
    else
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &old, NULL);
}

h5warp_status hw_choose_backend(size_t chunk_size, size_t count, bool encoding, int *device)
{
    const hw_settings *settings;
    h5warp_status status = get_settings(&settings);
    *device = HW_ON_CPU;
    if (status || settings->backend == HW_CPU)
        return status;
    if (settings->backend == HW_GPU) {
        start_and_wait();
        if (state == UNUSABLE)
            return hw_fail(H5WARP_ERROR_NO_GPU,
                           "H5WARP_BACKEND is gpu, but no GPU is usable (%s); unset it to use the CPU",
                           gpu.text);
    } else {
        size_t bytes = chunk_size * count;
        size_t shares = encoding ? 1 : 4 * (size_t)HW_MIN(settings->threads, USEFUL_DECODING_THREADS);
        if (bytes < shares * SMALLEST_GPU_JOB_BYTES || chunk_size < SMALLEST_GPU_CHUNK_BYTES)
            return H5WARP_OK;
        if (state == IDLE && atomic_fetch_add(&bytes_seen, bytes) + bytes > LONG_JOB_BYTES)
            start_in_background();
    }
    if (state == READY)
        *device = gpu.device;
    return H5WARP_OK;
}

h5warp_status hw_check_backend(void)
{
    int device;
    return hw_choose_backend(0, 0, true, &device);
}

bool hw_gpu_expected(size_t bytes)
{
    int device;
    return hw_choose_backend(bytes, 1, true, &device) == H5WARP_OK && device != HW_ON_CPU;
}

h5warp_status hw_enter_cuda(void)
{
    const hw_settings *settings;
    h5warp_status status = get_settings(&settings);
    if (status)
        return status;
    if (state == FORKED)
        return hw_fail(H5WARP_ERROR_NO_GPU, "CUDA cannot be used in the child of a process that has used it");
    cuda_touched = true;
    return H5WARP_OK;
}

h5warp_status hw_gpu_failed(void)
{
    if (hw_get_settings()->backend == HW_GPU)
        return hw_fail(H5WARP_ERROR_GPU, "the GPU failed (%s); unset H5WARP_BACKEND to fall back on the CPU",
                       hw_gpu_error());
    gpu_state ready = READY;
    if (atomic_compare_exchange_strong(&state, &ready, STARTING)) {
        snprintf(gpu.text, sizeof gpu.text, "%s", hw_gpu_error());
        fprintf(stderr, "h5warp: warning: the GPU failed (%s); coding on the CPU from here on\n", gpu.text);
        state = UNUSABLE;
    }
    return H5WARP_OK;
}

h5warp_status h5warp_probe(h5warp_system *system)
{
    const hw_settings *settings;
    if (!system)
        return hw_fail(H5WARP_ERROR_ARGUMENT, "h5warp_probe was given a null pointer");
    h5warp_status status = get_settings(&settings);
    bool wanted = !status && settings->backend != HW_CPU;
    if (wanted)
        start_and_wait();
    *system = (h5warp_system){.built_with_cuda = hw_gpu_built,
                              .gpu_usable = state == READY,
                              .device = gpu.device,
                              .driver_version = gpu.driver_version,
                              .threads = settings->threads};
    snprintf(system->gpu, sizeof system->gpu, "%s",
             status             ? settings->problem
             : !wanted          ? "not looked for, since H5WARP_BACKEND is cpu"
             : state == FORKED  ? forked_text
             : state == EXITING ? "the process is exiting"
                                : gpu.text);
    snprintf(system->vectors, sizeof system->vectors, "%s", hw_cpu_vectors());
    snprintf(system->backend, sizeof system->backend, "%s", hw_backend_name(settings->backend));
    return status;
}
