#include "base/threads.h"

#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* A chunk passes through dozens of short stages, and waking a thread takes longer than most of them. So
 * tasks are claimed without a lock, and an idle thread polls for a while before it sleeps. */
enum { JOB_SLOTS = 32, POLL_NANOSECONDS = 300000, NAP_NANOSECONDS = 50000, POLLS_PER_YIELD = 64 };

/* While chunks follow each other closely, it polls through the gaps between them too. */
enum { LONG_POLL_NANOSECONDS = 3000000 };

enum { MOST_PLACED_TASKS = 64 };
static _Thread_local size_t seat; /* 0 for the program's threads */

typedef struct job {
    alignas(64) atomic_size_t unclaimed; /* claiming a task keeps the members below alive */
    hw_task *task;
    void *context;
    size_t count;
    bool placed;
    atomic_bool taken;
    atomic_bool started[MOST_PLACED_TASKS];
    alignas(64) atomic_size_t unfinished;
} job;

static job jobs[JOB_SLOTS];
static atomic_int slots_used, pool_size = 1, workers, seats, sleepers;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_posted = PTHREAD_COND_INITIALIZER;

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

typedef struct poller {
    unsigned polls;
    int64_t since;
} poller;

/* Lets a moment pass. False once it is time to sleep instead. */
static bool keep_polling(poller *p, int64_t patience)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
    if (++p->polls % POLLS_PER_YIELD)
        return true;
    sched_yield();
    if (!p->since)
        p->since = now();
    return now() - p->since < patience;
}

/* For a thread that has made a claim, so that some task is sure to be free. */
static size_t nearest_free_task(job *j)
{
    size_t task = seat * j->count / (size_t)hw_pool_size() % j->count;
    while (atomic_load(&j->started[task]) || atomic_exchange(&j->started[task], true))
        task = (task + 1) % j->count;
    return task;
}

static bool run_one_task(job *j)
{
    size_t left = atomic_load(&j->unclaimed);
    while (left && !atomic_compare_exchange_weak(&j->unclaimed, &left, left - 1))
        ;
    if (!left)
        return false;
    j->task(j->context, j->placed ? nearest_free_task(j) : j->count - left);
    atomic_fetch_sub(&j->unfinished, 1);
    return true;
}

static job *job_with_work(void)
{
    for (int i = 0, used = atomic_load(&slots_used); i < used; i++)
        if (atomic_load(&jobs[i].unclaimed))
            return &jobs[i];
    return NULL;
}

static void *work(void *unused)
{
    seat = (size_t)atomic_fetch_add(&seats, 1) + 1;
    fesetenv(FE_DFL_ENV); /* not that of whichever thread started this one */
    int64_t patience = POLL_NANOSECONDS;
    for (poller idle = {0};;) {
        job *j = job_with_work();
        if (j) {
            run_one_task(j);
            idle = (poller){0};
        } else if (!keep_polling(&idle, patience)) {
            pthread_mutex_lock(&lock);
            atomic_fetch_add(&sleepers, 1);
            if (!job_with_work())
                pthread_cond_wait(&work_posted, &lock);
            atomic_fetch_sub(&sleepers, 1);
            pthread_mutex_unlock(&lock);
            patience = now() - idle.since < LONG_POLL_NANOSECONDS ? LONG_POLL_NANOSECONDS : POLL_NANOSECONDS;
            idle = (poller){0};
        }
    }
    return unused;
}

/* The child of a fork has none of the parent's threads, so it starts a pool of its own. */
static void forget_workers(void)
{
    for (int i = 0; i < JOB_SLOTS; i++) {
        atomic_store(&jobs[i].unclaimed, 0);
        atomic_store(&jobs[i].taken, false);
    }
    atomic_store(&workers, 0);
    atomic_store(&seats, 0);
    atomic_store(&sleepers, 0);
    pthread_mutex_init(&lock, NULL);
    pthread_cond_init(&work_posted, NULL);
}

static void watch_for_forks(void)
{
    if (pthread_atfork(NULL, NULL, forget_workers))
        atomic_store(&pool_size, 1);
}

static void start_workers(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_forks);
    sigset_t all, old; /* the program's signals are not for our threads */
    sigfillset(&all);
    pthread_mutex_lock(&lock);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    while (atomic_load(&workers) < atomic_load(&pool_size) - 1) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, work, NULL)) {
            atomic_store(&pool_size, atomic_load(&workers) + 1);
            break;
        }
        pthread_detach(thread);
        atomic_fetch_add(&workers, 1);
    }
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    pthread_mutex_unlock(&lock);
}

static job *take_slot(void)
{
    for (int i = 0; i < JOB_SLOTS; i++) {
        if (atomic_exchange(&jobs[i].taken, true))
            continue;
        int used = atomic_load(&slots_used);
        while (used <= i && !atomic_compare_exchange_weak(&slots_used, &used, i + 1))
            ;
        return &jobs[i];
    }
    return NULL;
}

void hw_pool_set_size(int threads)
{
    atomic_store(&pool_size, threads);
}

int hw_pool_size(void)
{
    return atomic_load(&pool_size);
}

static void run_job(size_t count, hw_task *task, void *context, bool placed)
{
    job *j = count > 1 && hw_pool_size() > 1 ? take_slot() : NULL;
    if (!j) {
        for (size_t i = 0; i < count; i++)
            task(context, i);
        return;
    }
    if (atomic_load(&workers) < hw_pool_size() - 1)
        start_workers();
    j->task = task;
    j->context = context;
    j->count = count;
    j->placed = placed;
    for (size_t i = 0; i < count && placed; i++)
        atomic_store_explicit(&j->started[i], false, memory_order_relaxed);
    atomic_store(&j->unfinished, count);
    atomic_store(&j->unclaimed, count);
    if (atomic_load(&sleepers)) {
        pthread_mutex_lock(&lock);
        pthread_cond_broadcast(&work_posted);
        pthread_mutex_unlock(&lock);
    }
    while (run_one_task(j))
        ;
    for (poller waiting = {0}; atomic_load(&j->unfinished);)
        if (!keep_polling(&waiting, POLL_NANOSECONDS))
            nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
    atomic_store(&j->taken, false);
}

void hw_pool_run(size_t count, hw_task *task, void *context)
{
    run_job(count, task, context, false);
}

void hw_pool_run_placed(size_t count, hw_task *task, void *context)
{
    run_job(count, task, context, count <= MOST_PLACED_TASKS);
}
