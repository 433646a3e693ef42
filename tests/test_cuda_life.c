/* CUDA's start, and forks, exits, threads and other processes around it: on a GPU, and over the emulator. */
#include "tests/children.h"
#include "tests/testing.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#ifdef EMULATED
enum { ROUNDS = 1, SHARED_BYTES = 16 << 10 };
#else
enum { ROUNDS = 25, SHARED_BYTES = 1 << 20 };
#endif
enum { THREADS = 4, PROCESSES = 3, FORKED_SECONDS = 60, DELAYS = 3 };

static const unsigned delay_milliseconds[DELAYS] = {0, 40, 250};

static bool cuda_is_untouched(void)
{
#ifdef EMULATED
    return emulator_calls() == 0;
#else
    return !dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
#endif
}

static void do_short_jobs(int unused)
{
    (void)unused;
    EXPECT(round_trips(4 << 20));
    for (int i = 0; i < 6000; i++) /* 188 MiB, in chunks that are too small for a GPU */
        EXPECT(round_trips(32 << 10));
    usleep(50000);
    EXPECT(cuda_is_untouched());
}

static void outlast_the_start(int unused)
{
    (void)unused;
    do_long_job();
    while (cuda_is_untouched())
        usleep(10000);
    EXPECT(gpu_starts() && round_trips(GPU_CHUNK_BYTES));
}

TEST(auto_starts_cuda_only_for_a_long_job_and_does_not_wait_for_it)
{
    need_gpu();
    assert_logged(run_child("auto", do_short_jobs, 0), "h5warp: gpu", 0);
    const char *log = run_child("auto", outlast_the_start, 0);
    assert_logged(log, "cpu encoded 43 chunks", 1);
    assert_logged(log, "gpu encoded 1 chunks", 1);
    assert_logged(log, "gpu decoded 1 chunks", 1);
}

static void fork_and_code(void)
{
    pid_t id = fork();
    if (!id) {
        alarm(FORKED_SECONDS);
        EXPECT(!gpu_starts() && round_trips(GPU_CHUNK_BYTES));
        exit(0);
    }
    EXPECT(succeeds(id));
}

static void fork_after_use(int by_h5warp)
{
    if (by_h5warp)
        EXPECT(gpu_starts());
    else
        EXPECT(cudaFree(NULL) == cudaSuccess);
    fork_and_code();
    EXPECT(gpu_starts() && round_trips(GPU_CHUNK_BYTES));
}

TEST(a_forked_child_codes_on_the_cpu_whoever_started_cuda)
{
    need_gpu();
    child children[4];
    for (int i = 0; i < 4; i++)
        children[i] = start_child(i / 2 ? "gpu" : "auto", fork_after_use, i % 2);
    for (int i = 0; i < 4; i++) {
        const char *log = finish_child(children[i]);
        assert_logged(log, "warning", 0);
        assert_logged(log, "cpu decoded 1 chunks", 1);
        assert_logged(log, "gpu decoded 1 chunks", 1);
    }
}

/* Which threads set the start off, and then interrupt it. */
enum { MAIN_THEN_MAIN, OTHER_THEN_MAIN, MAIN_THEN_OTHER, ROLES };

static void (*interruption)(void);
static sem_t done;

static void *act_and_stay(void *action)
{
    ((void (*)(void))action)();
    sem_post(&done);
    for (;;)
        pause();
    return NULL;
}

static void act(void (*action)(void), bool on_another_thread)
{
    pthread_t thread;
    if (on_another_thread)
        EXPECT(!pthread_create(&thread, NULL, act_and_stay, action) && !sem_wait(&done));
    else
        action();
}

static void interrupt_the_start(int variant)
{
    sem_init(&done, 0, 0);
    act(do_long_job, variant / DELAYS == OTHER_THEN_MAIN);
    usleep(1000 * delay_milliseconds[variant % DELAYS]);
    act(interruption, variant / DELAYS == MAIN_THEN_OTHER);
}

static void interrupt_in_every_way(void (*with)(void))
{
    need_gpu();
    interruption = with;
    for (int roles = 0; roles < ROLES; roles++) {
        child children[DELAYS];
        for (int delay = 0; delay < DELAYS; delay++)
            children[delay] = start_child("auto", interrupt_the_start, roles * DELAYS + delay);
        for (int delay = 0; delay < DELAYS; delay++) {
            const char *log = finish_child(children[delay]);
            assert_logged(log, "warning", 0);
            assert_logged(log, "cpu encoded 43 chunks", 1);
        }
    }
}

TEST(a_fork_during_the_start_is_safe)
{
    interrupt_in_every_way(fork_and_code);
}

static void exit_now(void)
{
    exit(0);
}

TEST(an_exit_during_the_start_is_clean)
{
    interrupt_in_every_way(exit_now);
}

static void *code_in_rounds(void *size)
{
    for (int round = 0; round < ROUNDS; round++)
        EXPECT(round_trips(*(size_t *)size));
    return NULL;
}

/* The threads also race to start CUDA. */
static void code_on_threads(int process)
{
    pthread_t threads[THREADS];
    size_t sizes[THREADS];
    for (int i = 0; i < THREADS; i++) {
        sizes[i] = (size_t)SHARED_BYTES * (size_t)(i + 1) + 4 * (size_t)process;
        EXPECT(!pthread_create(&threads[i], NULL, code_in_rounds, &sizes[i]));
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

TEST(threads_of_several_processes_share_the_gpu)
{
    need_gpu();
    child children[PROCESSES];
    char total[64];
    snprintf(total, sizeof total, "gpu decoded %d chunks", THREADS * ROUNDS);
    for (int i = 0; i < PROCESSES; i++)
        children[i] = start_child("gpu", code_on_threads, i);
    for (int i = 0; i < PROCESSES; i++) {
        const char *log = finish_child(children[i]);
        assert_logged(log, total, 1);
        assert_logged(log, "h5warp: cpu", 0);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(auto_starts_cuda_only_for_a_long_job_and_does_not_wait_for_it),
        cmocka_unit_test(a_forked_child_codes_on_the_cpu_whoever_started_cuda),
        cmocka_unit_test(a_fork_during_the_start_is_safe),
        cmocka_unit_test(an_exit_during_the_start_is_clean),
        cmocka_unit_test(threads_of_several_processes_share_the_gpu),
    };
    return RUN_TESTS(tests, argc, argv);
}
