/* The thread pool. A chunk passes through dozens of short steps, and waking a thread takes longer than most
 * of them. So tasks are claimed without a lock, and an idle thread polls for a while before it sleeps. */
#include "base/threads.h"

#include "base/environment.h"
#include "base/inline.h"
#include "base/os.h"

#include <stdalign.h>
#include <stdatomic.h>

enum {
    /* Calls of hw_parallel that can be open at once. A further one runs its tasks by itself. */
    MAX_JOBS = 32,
    /* Longer than the steps that one thread does alone within a chunk. */
    POLL_NANOSECONDS = 300000,
    /* Longer than HDF5 takes between two chunks. Workers poll this long while chunks follow that closely. */
    LONG_POLL_NANOSECONDS = 3000000,
    /* Looking at the clock and yielding cost a system call, so they are done only this often. */
    POLLS_PER_YIELD = 64,
    /* Affinity needs a flag for each task, and matters only where a thread has few. */
    MAX_TASKS_WITH_AFFINITY = 64,
    CACHE_LINE_BYTES = 64
};

/* One call of hw_parallel. A thread claims a task by decrementing `unclaimed`. The job cannot end before that
 * task does, so the thread may then read the plain members. */
typedef struct job {
    alignas(CACHE_LINE_BYTES) atomic_size_t unclaimed;
    atomic_int threads; /* only workers with a lower number may help */
    hw_task *task;
    void *context;
    size_t count;
    bool with_affinity;
    atomic_bool in_use;
    atomic_bool started[MAX_TASKS_WITH_AFFINITY];
    alignas(CACHE_LINE_BYTES) atomic_size_t unfinished;
} job;

/* Threads that sleep until something happens. The count spares the lock when there are none. */
typedef struct event {
    pthread_cond_t condition;
    atomic_int sleepers;
} event;

static job jobs[MAX_JOBS];
static atomic_int jobs_ever_used; /* workers search only this many of `jobs` */
static atomic_int workers, workers_numbered;
static atomic_int most_threads = HW_MAX_THREADS; /* lowered if the system refuses a thread */
static atomic_bool cores_to_spare;               /* each thread has a core, so polling slows no other */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static event job_posted = {.condition = PTHREAD_COND_INITIALIZER};
static event job_finished = {.condition = PTHREAD_COND_INITIALIZER};

static _Thread_local int thread_number; /* workers count from 1; the program's threads are all 0 */
static _Thread_local int chosen_count;  /* by hw_use_threads(); 0 for the default */

int hw_thread_count(void)
{
    int wanted = chosen_count ? chosen_count : hw_get_environment()->threads, most = most_threads;
    return HW_MIN(wanted, most);
}

int hw_use_threads(int count)
{
    int before = chosen_count;
    chosen_count = count;
    return before;
}

/* ---- Waiting ---- */

typedef struct poller {
    unsigned polls;
    int64_t since; /* the time of the first yield; 0 before it */
} poller;

/* Spins once. False when it is time to sleep instead, after about `patience` nanoseconds. */
static bool keep_polling(poller *p, int64_t patience)
{
    if (!atomic_load_explicit(&cores_to_spare, memory_order_relaxed))
        return false;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
    if (++p->polls % POLLS_PER_YIELD)
        return true;
    hw_yield();
    if (!p->since)
        p->since = hw_nanoseconds();
    return hw_nanoseconds() - p->since < patience;
}

/* The thread joins `sleepers` before it tests the condition, so no wake-up is lost. It may wake early. */
static void sleep_unless(event *e, bool (*happened)(const job *), const job *j)
{
    pthread_mutex_lock(&lock);
    atomic_fetch_add(&e->sleepers, 1);
    if (!happened(j))
        pthread_cond_wait(&e->condition, &lock);
    atomic_fetch_sub(&e->sleepers, 1);
    pthread_mutex_unlock(&lock);
}

static void announce(event *e)
{
    if (!atomic_load(&e->sleepers))
        return;
    pthread_mutex_lock(&lock);
    pthread_cond_broadcast(&e->condition);
    pthread_mutex_unlock(&lock);
}

/* ---- Tasks ---- */

/* Starts at this thread's own share of the indices. The caller has claimed a task, so one is free. */
static size_t nearest_free_task(job *j)
{
    size_t task = (size_t)thread_number * j->count / (size_t)j->threads % j->count;
    while (atomic_load(&j->started[task]) || atomic_exchange(&j->started[task], true))
        task = (task + 1) % j->count;
    return task;
}

/* False if no task was left to claim. */
static bool run_one_task(job *j)
{
    size_t left = atomic_load(&j->unclaimed);
    while (left && !atomic_compare_exchange_weak(&j->unclaimed, &left, left - 1))
        ;
    if (!left)
        return false;
    int before = hw_use_threads(j->threads);
    j->task(j->context, j->with_affinity ? nearest_free_task(j) : j->count - left);
    hw_use_threads(before);
    if (atomic_fetch_sub(&j->unfinished, 1) == 1)
        announce(&job_finished);
    return true;
}

static job *job_to_help(void)
{
    for (int i = 0, used = atomic_load(&jobs_ever_used); i < used; i++)
        if (atomic_load(&jobs[i].unclaimed) && thread_number < atomic_load(&jobs[i].threads))
            return &jobs[i];
    return NULL;
}

static bool any_job_to_help(const job *unused)
{
    (void)unused;
    return job_to_help() != NULL;
}

static bool is_finished(const job *j)
{
    return atomic_load(&j->unfinished) == 0;
}

/* ---- Workers ---- */

static void *work(void *unused)
{
    thread_number = atomic_fetch_add(&workers_numbered, 1) + 1;
    hw_use_default_float_mode(); /* not that of whichever thread started this one */
    int64_t patience = POLL_NANOSECONDS;
    for (poller idle = {0};;) {
        job *j = job_to_help();
        if (j) {
            run_one_task(j);
            idle = (poller){0};
        } else if (!keep_polling(&idle, patience)) {
            sleep_unless(&job_posted, any_job_to_help, NULL);
            bool soon_woken = hw_nanoseconds() - idle.since < LONG_POLL_NANOSECONDS;
            patience = soon_woken ? LONG_POLL_NANOSECONDS : POLL_NANOSECONDS;
            idle = (poller){0};
        }
    }
    return unused;
}

/* The child of a fork has none of the parent's threads, so it starts a pool of its own. */
static void forget_workers(void)
{
    for (int i = 0; i < MAX_JOBS; i++) {
        atomic_store(&jobs[i].unclaimed, 0);
        atomic_store(&jobs[i].in_use, false);
    }
    workers = workers_numbered = job_posted.sleepers = job_finished.sleepers = 0;
    pthread_mutex_init(&lock, NULL);
    pthread_cond_init(&job_posted.condition, NULL);
    pthread_cond_init(&job_finished.condition, NULL);
}

static void watch_for_forks(void)
{
    if (!hw_at_fork(NULL, forget_workers))
        most_threads = 1;
}

static void start_workers(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_forks);
    pthread_mutex_lock(&lock);
    cores_to_spare = HW_MAX(hw_thread_count(), workers + 1) <= hw_get_environment()->cores;
    while (workers + 1 < hw_thread_count()) {
        if (hw_start_thread(NULL, work, NULL))
            workers++;
        else
            most_threads = workers + 1;
    }
    pthread_mutex_unlock(&lock);
}

/* ---- Jobs ---- */

/* NULL if all are in use. */
static job *take_job(void)
{
    for (int i = 0; i < MAX_JOBS; i++) {
        if (atomic_exchange(&jobs[i].in_use, true))
            continue;
        int used = atomic_load(&jobs_ever_used);
        while (used <= i && !atomic_compare_exchange_weak(&jobs_ever_used, &used, i + 1))
            ;
        return &jobs[i];
    }
    return NULL;
}

static void run_job(size_t count, hw_task *task, void *context, bool with_affinity)
{
    int threads = count > 1 && !hw_other_threads_were_ended() ? hw_thread_count() : 1;
    job *j = threads > 1 ? take_job() : NULL;
    if (!j) {
        for (size_t i = 0; i < count; i++)
            task(context, i);
        return;
    }
    if (workers + 1 < threads)
        start_workers();
    j->task = task;
    j->context = context;
    j->count = count;
    j->with_affinity = with_affinity;
    for (size_t i = 0; i < count && with_affinity; i++)
        atomic_store_explicit(&j->started[i], false, memory_order_relaxed);
    atomic_store_explicit(&j->threads, threads, memory_order_relaxed);
    atomic_store(&j->unfinished, count);
    atomic_store(&j->unclaimed, count); /* last, since this publishes the job */
    announce(&job_posted);
    while (run_one_task(j))
        ;
    for (poller waiting = {0}; !is_finished(j);)
        if (!keep_polling(&waiting, POLL_NANOSECONDS))
            sleep_unless(&job_finished, is_finished, j);
    atomic_store(&j->in_use, false);
}

void hw_parallel(size_t count, hw_task *task, void *context)
{
    run_job(count, task, context, false);
}

void hw_parallel_with_affinity(size_t count, hw_task *task, void *context)
{
    run_job(count, task, context, count <= MAX_TASKS_WITH_AFFINITY);
}
