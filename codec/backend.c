/* Decides whether work in host memory goes to the CPU or the GPU, and when `auto` starts CUDA. */
#include "codec/backend.h"

#include "base/environment.h"
#include "base/error.h"
#include "base/inline.h"
#include "base/log.h"
#include "base/threads.h"
#include "codec/gpu_state.h"
#include "cpu/cpu.h"
#include "gpu/runtime/tuning.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

enum {
    /* CUDA takes a quarter of a second to start, and makes the process's exit 0.1 s longer. So `auto` starts
     * it only for about that much work on the CPU: 168 MiB to encode at the default level, on one thread. */
    LONG_JOB_NANOSECONDS = 336 << 20,
    /* A program that comes back with a second large call is likely to make about this many more. */
    EXPECTED_REPEATS = 11,
    /* A chunk keeps one thread busy for each piece of this size. */
    BYTES_PER_THREAD = 512 << 10,
    /* The threads of a large batch share cores and memory, and together run about half as fast as alone. */
    THREADS_PER_SPEEDUP = 2,
    /* Below these, the launches and the copies over PCIe take longer than the CPU does. */
    SMALLEST_GPU_BATCH_BYTES = 64 << 10,
    SMALLEST_GPU_CHUNK_BYTES = 16 << 10,
    /* A CPU thread decodes about four times as fast as it encodes, and a small batch can use about eight
     * threads. So the least batch that the GPU decodes is larger by those factors. */
    DECODING_SPEEDUP = 4,
    USEFUL_DECODING_THREADS = 8
};

static _Atomic uint64_t nanoseconds_spent; /* by estimate, on work that the GPU would have taken */
static char problem[sizeof(((hw_environment *)NULL)->problem)];

static void set_up(void)
{
    const hw_environment *environment = hw_get_environment();
    memcpy(problem, environment->problem, sizeof problem);
    if (!hw_get_tuning(&(hw_tuning){0}))
        hw_describe_bad_variable("H5WARP_TUNING",
                                 "name=value pairs as the benchmark's tune suite prints them", problem,
                                 sizeof problem);
    hw_get_gpu_state(); /* from here on, forks are noticed */
    if (environment->backend != H5WARP_BACKEND_GPU)
        hw_log("back end cpu (%s, %d threads): %s", hw_cpu_vectors(), environment->threads,
               environment->backend == H5WARP_BACKEND_CPU ? "H5WARP_BACKEND is cpu"
               : hw_gpu_built                             ? "auto starts a GPU only for a long job"
                                                          : hw_gpu_error());
}

h5warp_status hw_check_environment(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
    return *problem ? hw_fail(H5WARP_ERROR_ARGUMENT, "%s", problem) : H5WARP_OK;
}

static h5warp_backend backend_of(const hw_coding *coding)
{
    return coding->settings.backend ? (h5warp_backend)coding->settings.backend
                                    : hw_get_environment()->backend;
}

static h5warp_status require_gpu(bool by_settings)
{
    hw_start_gpu(true);
    if (hw_get_gpu_state() != HW_GPU_UNUSABLE)
        return H5WARP_OK;
    return hw_fail(H5WARP_ERROR_NO_GPU, "%s is gpu, but no GPU is usable (%s); unset it to use the CPU",
                   by_settings ? "the settings' back end" : "H5WARP_BACKEND", hw_get_gpu_info()->text);
}

h5warp_status hw_check_backend(void)
{
    h5warp_status status = hw_check_environment();
    return status || hw_get_environment()->backend != H5WARP_BACKEND_GPU ? status : require_gpu(false);
}

static bool suits_gpu(const hw_coding *coding, size_t count, bool encoding)
{
    /* At the fast level, the threads code data about as quickly as they would copy it for the GPU. */
    if (coding->settings.level == H5WARP_LEVEL_FAST)
        return false;
    size_t factor =
        encoding ? 1 : DECODING_SPEEDUP * (size_t)HW_MIN(hw_thread_count(), USEFUL_DECODING_THREADS);
    return coding->raw_size >= SMALLEST_GPU_CHUNK_BYTES &&
           coding->raw_size * count >= factor * SMALLEST_GPU_BATCH_BYTES;
}

/* Work that is only announced comes again in batches, and is counted then. */
static bool makes_job_long(const hw_coding *coding, size_t count, bool encoding, bool announced)
{
    size_t busy =
        HW_MIN(count * HW_MAX(coding->raw_size / BYTES_PER_THREAD, (size_t)1), (size_t)hw_thread_count());
    size_t speedup = HW_MAX(busy / THREADS_PER_SPEEDUP, (size_t)1) * (encoding ? 1 : DECODING_SPEEDUP);
    uint64_t nanoseconds = coding->raw_size * count * coding->host_nanoseconds / speedup;
    uint64_t spent = atomic_fetch_add(&nanoseconds_spent, announced ? 0 : nanoseconds);
    uint64_t to_come = announced ? EXPECTED_REPEATS * HW_MIN(spent, nanoseconds) : 0;
    return spent + nanoseconds + to_come > LONG_JOB_NANOSECONDS;
}

static h5warp_status choose(const hw_coding *coding, size_t count, bool encoding, bool announced, int *device)
{
    h5warp_status status = hw_check_environment();
    h5warp_backend backend = backend_of(coding);
    bool wanted = !status && backend != H5WARP_BACKEND_CPU && hw_has_kernels(coding, encoding);
    if (!status && backend == H5WARP_BACKEND_GPU) {
        status = require_gpu(coding->settings.backend);
    } else if (wanted) {
        wanted = suits_gpu(coding, count, encoding);
        if (wanted && hw_get_gpu_state() == HW_GPU_IDLE && makes_job_long(coding, count, encoding, announced))
            hw_start_gpu_in_background();
    }
    *device = wanted && hw_gpu_is_ready() ? hw_get_gpu_info()->device : HW_ON_CPU;
    return status;
}

h5warp_status hw_choose_backend(const hw_coding *coding, size_t count, bool encoding, int *device)
{
    return choose(coding, count, encoding, false, device);
}

bool hw_gpu_expected(const hw_coding *coding, size_t count, bool encoding)
{
    int device;
    return choose(coding, count, encoding, true, &device) == H5WARP_OK && device != HW_ON_CPU;
}

bool hw_gpu_is_ready(void)
{
    return hw_get_gpu_state() == HW_GPU_READY;
}

h5warp_status hw_fall_back_on_cpu(const hw_coding *coding)
{
    if (backend_of(coding) == H5WARP_BACKEND_GPU)
        return hw_fail(H5WARP_ERROR_GPU, "the GPU failed (%s); unset %s to fall back on the CPU",
                       hw_gpu_error(),
                       coding->settings.backend ? "the settings' back end" : "H5WARP_BACKEND");
    hw_abandon_gpu();
    return H5WARP_OK;
}

h5warp_status h5warp_probe(h5warp_system *system)
{
    if (!system)
        return hw_fail(H5WARP_ERROR_ARGUMENT, "h5warp_probe was given a null pointer");
    const hw_environment *environment = hw_get_environment();
    h5warp_status status = hw_check_environment();
    bool wanted = !status && environment->backend != H5WARP_BACKEND_CPU;
    if (wanted)
        hw_start_gpu(environment->backend == H5WARP_BACKEND_GPU);
    hw_gpu_state state = hw_get_gpu_state();
    const hw_gpu_info *gpu = hw_get_gpu_info();
    *system = (h5warp_system){.built_with_cuda = hw_gpu_built,
                              .gpu_usable = state == HW_GPU_READY,
                              .device = gpu->device,
                              .driver_version = gpu->driver_version,
                              .threads = environment->threads};
    snprintf(system->gpu, sizeof system->gpu, "%s",
             status                    ? problem
             : !wanted                 ? "not looked for, since H5WARP_BACKEND is cpu"
             : state == HW_GPU_FORKED  ? HW_FORKED_TEXT
             : state == HW_GPU_EXITING ? "the process is exiting"
                                       : gpu->text);
    snprintf(system->vectors, sizeof system->vectors, "%s", hw_cpu_vectors());
    snprintf(system->backend, sizeof system->backend, "%s", hw_backend_name(environment->backend));
    return status;
}
