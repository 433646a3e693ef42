/* A program that uses CUDA itself, with a runtime of its own. The emulator stands in where there is no GPU.
 */
#include "tests/children.h"
#include "tests/testing.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <time.h>

#define CUDA(call) EXPECT((call) == cudaSuccess)

enum { SMALL_BYTES = 16 << 10, LARGE_BYTES = 16 << 20, CAPTURE_MODE_GLOBAL = 0, RESETS = 2 };

static void *driver_function(const char *name)
{
    void *library = dlopen("libcuda.so.1", RTLD_LAZY), *function = library ? dlsym(library, name) : NULL;
    EXPECT(function);
    return function;
}

static void *current_context(void)
{
    int (*get)(void **context) = driver_function("cuCtxGetCurrent");
    void *context;
    EXPECT(get(&context) == 0);
    return context;
}

static void *code_and_keep(void *context)
{
    EXPECT(round_trips(SMALL_BYTES));
    EXPECT(current_context() == context);
    int (*exchange)(int *mode) = driver_function("cuThreadExchangeStreamCaptureMode");
    int mode = CAPTURE_MODE_GLOBAL;
    EXPECT(exchange(&mode) == 0 && mode == CAPTURE_MODE_GLOBAL);
    return NULL;
}

static void code_under_each_context(int unused)
{
    (void)unused;
    code_and_keep(NULL);

    int devices, device;
    CUDA(cudaGetDeviceCount(&devices));
    CUDA(cudaSetDevice(devices - 1));
    code_and_keep(current_context());
    CUDA(cudaGetDevice(&device));
    EXPECT(device == devices - 1);

    pthread_t thread;
    EXPECT(!pthread_create(&thread, NULL, code_and_keep, NULL) && !pthread_join(thread, NULL));

    int (*create)(void **context, unsigned flags, int device) = driver_function("cuCtxCreate_v2");
    void *own;
    EXPECT(create(&own, 0, 0) == 0);
    code_and_keep(own);
}

TEST(the_device_and_context_are_as_the_program_left_them)
{
    need_gpu();
    assert_logged(run_child("gpu", code_under_each_context, 0), "gpu decoded 4 chunks", 1);
}

static void reset_between_chunks(int unused)
{
    (void)unused;
    enum { MARKED_BYTES = 4 << 20 };
    static char marks[MARKED_BYTES], after[MARKED_BYTES];
    memset(marks, 0x5a, MARKED_BYTES);
    EXPECT(gpu_starts() && round_trips(GPU_CHUNK_BYTES));
    for (int i = 0; i < RESETS; i++) {
        CUDA(cudaSetDevice(0));
        CUDA(cudaDeviceReset());
        /* Either side may be first on the new context. Our memory may lie where h5warp's did. */
        void *own = NULL;
        if (i % 2) {
            CUDA(cudaMalloc(&own, MARKED_BYTES));
            CUDA(cudaMemcpyAsync(own, marks, MARKED_BYTES, cudaMemcpyHostToDevice, NULL));
            CUDA(cudaStreamSynchronize(NULL));
        }
        EXPECT(round_trips(GPU_CHUNK_BYTES));
        if (own) {
            CUDA(cudaMemcpyAsync(after, own, MARKED_BYTES, cudaMemcpyDeviceToHost, NULL));
            CUDA(cudaStreamSynchronize(NULL));
            EXPECT(!memcmp(marks, after, MARKED_BYTES));
        }
    }
    CUDA(cudaDeviceReset()); /* as many programs do before they exit */
}

TEST(the_gpu_is_used_again_after_a_reset)
{
    need_gpu();
    const char *log = run_child("auto", reset_between_chunks, 0);
    assert_logged(log, "warning", 0);
    assert_logged(log, "gpu encoded 3 chunks", 1);
    assert_logged(log, "gpu decoded 3 chunks", 1);
}

/* Returns the largest block. */
static void *take_all_memory(void)
{
#ifdef EMULATED
    emulator_limit_memory(emulator_bytes_allocated() + (64 << 20));
#endif
    void *first = NULL, *block;
    for (size_t size = (size_t)1 << 38; size >= 1 << 20; size /= 2)
        while (cudaMalloc(&block, size) == cudaSuccess)
            first = first ? first : block;
    EXPECT(first);
    return first;
}

static void code_without_memory(int start_first)
{
    EXPECT(!start_first || gpu_starts());
    take_all_memory();
    gpu_starts();
    EXPECT(round_trips(LARGE_BYTES) && round_trips(LARGE_BYTES));
}

static void fail_until_memory_is_freed(int unused)
{
    (void)unused;
    EXPECT(gpu_starts());
    void *largest = take_all_memory();
    EXPECT(!round_trips(LARGE_BYTES) && strstr(h5warp_last_error(), "out of memory"));
    CUDA(cudaFree(largest));
    EXPECT(round_trips(SMALL_BYTES));
}

TEST(the_program_has_taken_all_device_memory)
{
    need_gpu();
    for (int start_first = 0; start_first < 2; start_first++) {
        const char *log = run_child("auto", code_without_memory, start_first);
        assert_logged(log, "warning", 1);
        assert_logged(log, "cpu decoded 2 chunks", 1);
    }
    assert_logged(run_child("gpu", fail_until_memory_is_freed, 0), "gpu decoded 1 chunks", 1);
}

#ifndef EMULATED /* which has no queues, graphs or second runtime */
static void CUDART_CB wait_for_release(void *released)
{
    sem_timedwait(released, &(struct timespec){.tv_sec = time(NULL) + 5});
}

static void keep_pending_error(void)
{
    void *too_much;
    EXPECT(cudaMalloc(&too_much, (size_t)1 << 50) == cudaErrorMemoryAllocation);
    EXPECT(round_trips(GPU_CHUNK_BYTES));
    EXPECT(cudaGetLastError() == cudaErrorMemoryAllocation);
    EXPECT(round_trips(GPU_CHUNK_BYTES));
    CUDA(cudaGetLastError());
}

static void pass_a_busy_stream(cudaStream_t stream)
{
    sem_t released;
    sem_init(&released, 0, 0);
    CUDA(cudaLaunchHostFunc(stream, wait_for_release, &released));
    EXPECT(round_trips(GPU_CHUNK_BYTES));
    EXPECT(cudaStreamQuery(stream) == cudaErrorNotReady);
    sem_post(&released);
    CUDA(cudaStreamSynchronize(stream));
}

static void allocate_during_a_capture(cudaStream_t stream)
{
    void *memory;
    cudaGraph_t graph;
    size_t nodes = 0;
    CUDA(cudaMalloc(&memory, 1));
    CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    CUDA(cudaMemsetAsync(memory, 0, 1, stream));
    EXPECT(round_trips(LARGE_BYTES));
    CUDA(cudaStreamEndCapture(stream, &graph));
    CUDA(cudaGraphGetNodes(graph, NULL, &nodes));
    EXPECT(nodes == 1);
}

static void code_amid_work(int unused)
{
    (void)unused;
    cudaStream_t stream;
    CUDA(cudaStreamCreate(&stream));
    keep_pending_error();
    pass_a_busy_stream(stream);
    pass_a_busy_stream(NULL);
    allocate_during_a_capture(stream);
}

TEST(errors_streams_and_captures_are_left_alone)
{
    need_gpu();
    assert_logged(run_child("gpu", code_amid_work, 0), "gpu decoded 5 chunks", 1);
}
#endif

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_device_and_context_are_as_the_program_left_them),
        cmocka_unit_test(the_gpu_is_used_again_after_a_reset),
        cmocka_unit_test(the_program_has_taken_all_device_memory),
#ifndef EMULATED
        cmocka_unit_test(errors_streams_and_captures_are_left_alone),
#endif
    };
    return RUN_TESTS(tests, argc, argv);
}
