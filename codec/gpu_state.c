/* Starts the GPU, and keeps CUDA's start from colliding with a fork or with the process's exit. */
#include "codec/gpu_state.h"

#include "base/environment.h"
#include "base/log.h"
#include "base/os.h"
#include "codec/coding.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    /* A fork or an exit waits only this long for CUDA's start. Before glibc 2.36, fork holds a lock that CUDA
     * takes, so an endless wait could deadlock. */
    START_PATIENCE_MILLISECONDS = 20000,
    NANOSECONDS_PER_MILLISECOND = 1000000,
    /* Enough values for a chunk to pass through every kernel. */
    WARM_UP_VALUES = 1 << 15
};

static _Atomic hw_gpu_state state;
static atomic_bool cuda_touched; /* if so, a forked child cannot use CUDA */
static atomic_bool exit_awaits;  /* the process is exiting, so a start that is under way should stop early */
static hw_gpu_info gpu;

/* ---- Forks and exits ---- */

/* It polls, because a fork handler must not depend on a lock. */
static void wait_for_start(void)
{
    for (int waited = 0; state == HW_GPU_STARTING && waited < START_PATIENCE_MILLISECONDS; waited++)
        hw_sleep(NANOSECONDS_PER_MILLISECOND);
}

/* HDF5's exit handler may store chunks after CUDA's handlers have shut it down, so those chunks go to the CPU
 * under any back end. Handlers run latest first, and CUDA registers its own as it starts. This one is
 * therefore registered anew after each such step. */
static void leave_gpu_at_exit(void)
{
    exit_awaits = true;
    wait_for_start();
    hw_gpu_state seen = state;
    if (seen == HW_GPU_IDLE || seen == HW_GPU_READY || seen == HW_GPU_EXCLUSIVE)
        atomic_compare_exchange_strong(&state, &seen, HW_GPU_EXITING);
}

/* An exit during the start would run the handlers that CUDA is just then registering. A thread's exit handler
 * runs before all of those, so this one holds the exit back until the start is over. */
static void wait_as_thread_ends(void *unused)
{
    (void)unused;
    if (hw_is_main_thread())
        exit_awaits = true;
    wait_for_start();
}

/* CUDA registers one exit handler, which unregisters the kernels, as the library is loaded. That runs even if
 * CUDA never started, so ours must be in place from loading too. */
__attribute__((constructor)) static void watch_for_exit(void)
{
    if (!hw_gpu_built)
        return;
    atexit(leave_gpu_at_exit);
    if (hw_is_main_thread())
        hw_at_thread_exit(wait_as_thread_ends);
}

static void after_fork_in_child(void)
{
    if (cuda_touched || state == HW_GPU_STARTING)
        state = HW_GPU_FORKED;
    hw_forget_totals();
}

static void watch_for_forks(void)
{
    if (hw_at_fork(wait_for_start, after_fork_in_child))
        return;
    snprintf(gpu.text, sizeof gpu.text, "out of memory");
    state = HW_GPU_UNUSABLE;
}

hw_gpu_state hw_get_gpu_state(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_forks);
    return state;
}

const hw_gpu_info *hw_get_gpu_info(void)
{
    return &gpu;
}

bool hw_enter_cuda(void)
{
    if (hw_get_gpu_state() == HW_GPU_FORKED)
        return false;
    cuda_touched = true;
    return true;
}

bool hw_may_call_cuda(void)
{
    return hw_get_gpu_state() != HW_GPU_FORKED && state != HW_GPU_EXITING;
}

/* ---- Starting ---- */

/* Records the reason, and returns the state to enter. */
static hw_gpu_state unusable(const char *why)
{
    snprintf(gpu.text, sizeof gpu.text, "%s", why);
    return hw_gpu_inherited() ? HW_GPU_FORKED : HW_GPU_UNUSABLE;
}

/* Coding one chunk loads the kernels, so that the program's first chunk does not wait for that. */
static hw_gpu_state warm_up(void)
{
    h5warp_params params = {.layout = {{1, 1, 1, WARM_UP_VALUES}, 1, {{H5WARP_FLOAT, sizeof(float), 0, 1}}},
                            .mode = H5WARP_ABSOLUTE,
                            .bound = 1};
    hw_coding *coding;
    /* One half is the raw chunk, all zeros, and the other takes its stored bytes. */
    uint8_t *memory = hw_new_coding(&params, NULL, &coding) ? NULL : calloc(2, coding->stored_bound);
    hw_gpu_state outcome = memory ? HW_GPU_READY : unusable("out of host memory");
    if (memory) {
        h5warp_chunk chunk = {memory, memory + coding->stored_bound, 0, H5WARP_OK};
        h5warp_batch batch = {.chunks = &chunk, .count = 1};
        if (!hw_code_on_gpu(coding, &batch, true, gpu.device) ||
            !hw_code_on_gpu(coding, &batch, false, gpu.device))
            outcome = unusable(hw_gpu_error());
    }
    free(memory);
    free(coding);
    return outcome;
}

static hw_gpu_state open_device(bool forced)
{
    const hw_environment *environment = hw_get_environment();
    int devices = 0;
    if (!hw_gpu_count(&devices, &gpu.driver_version))
        return unusable(hw_gpu_error());
    atexit(leave_gpu_at_exit);
    if (exit_awaits)
        return HW_GPU_EXITING;
    /* Unless a device is named, the ranks of a parallel job spread over the GPUs of their node. */
    gpu.device = environment->device >= 0 ? environment->device : environment->local_rank % devices;
    if (gpu.device >= devices) {
        snprintf(gpu.text, sizeof gpu.text, "H5WARP_DEVICE is %d, but the GPUs here are 0 to %d", gpu.device,
                 devices - 1);
        return HW_GPU_UNUSABLE;
    }
    if (!forced && environment->device < 0 && hw_gpu_is_exclusive(gpu.device)) {
        snprintf(gpu.text, sizeof gpu.text,
                 "GPU %d is in exclusive mode, so using it would lock other processes out; to use it all the "
                 "same, set H5WARP_DEVICE=%d",
                 gpu.device, gpu.device);
        return HW_GPU_EXCLUSIVE;
    }
    if (!hw_gpu_start(gpu.device, gpu.text, sizeof gpu.text))
        return unusable(hw_gpu_error());
    return exit_awaits ? HW_GPU_EXITING : warm_up();
}

static void start(bool forced)
{
    hw_gpu_state outcome = open_device(forced);
    if (outcome == HW_GPU_READY) {
        atexit(leave_gpu_at_exit);
        hw_log("back end gpu (device %d, %s): H5WARP_BACKEND is %s", gpu.device, gpu.text,
               hw_backend_name(hw_get_environment()->backend));
    } else if (outcome == HW_GPU_UNUSABLE && gpu.driver_version && !forced) {
        fprintf(stderr, "h5warp: warning: the GPU is not usable (%s); coding on the CPU\n", gpu.text);
    } else if (outcome != HW_GPU_EXITING) {
        /* Most machines have no driver, and that is no cause for a warning. */
        hw_log("no usable GPU: %s", outcome == HW_GPU_FORKED ? HW_FORKED_TEXT : gpu.text);
    }
    cuda_touched = gpu.driver_version != 0;
    state = outcome;
}

/* HW_GPU_STARTING serves as a lock. True if this thread moved the state there from `from`; it must then set
 * the next state. */
static bool claim_change(hw_gpu_state from)
{
    if (hw_get_gpu_state() != from || !atomic_compare_exchange_strong(&state, &from, HW_GPU_STARTING))
        return false;
    cuda_touched = true;
    return true;
}

void hw_start_gpu(bool forced)
{
    do {
        if (claim_change(HW_GPU_IDLE) || (forced && claim_change(HW_GPU_EXCLUSIVE)))
            start(forced);
        wait_for_start();
    } while (state == HW_GPU_STARTING || (forced && state == HW_GPU_EXCLUSIVE));
}

static void *start_unforced(void *unused)
{
    start(false);
    return unused;
}

void hw_start_gpu_in_background(void)
{
    if (!hw_gpu_built || !claim_change(HW_GPU_IDLE))
        return;
    hw_at_thread_exit(wait_as_thread_ends);
    if (atexit(leave_gpu_at_exit) || !hw_start_thread(NULL, start_unforced, NULL))
        state = HW_GPU_IDLE;
}

void hw_abandon_gpu(void)
{
    if (!claim_change(HW_GPU_READY))
        return;
    snprintf(gpu.text, sizeof gpu.text, "%s", hw_gpu_error());
    fprintf(stderr, "h5warp: warning: the GPU failed (%s); coding on the CPU from here on\n", gpu.text);
    state = HW_GPU_UNUSABLE;
}
