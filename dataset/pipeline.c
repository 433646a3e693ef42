/* The queue between the calling thread and the workers. The workers are threads of their own, not the pool's,
 * because they spend their time waiting for the pool or the GPU. */
#include "dataset/pipeline.h"

#include "base/error.h"
#include "base/os.h"
#include "base/threads.h"

#include <pthread.h>
#include <stdio.h>

typedef struct outcome {
    bool ready;
    h5warp_status status;
    char message[HW_ERROR_SIZE];
} outcome;

typedef struct queue {
    hw_pipeline *pipeline;
    int threads;          /* the caller's count of pool threads, which holds for the workers too */
    pthread_mutex_t lock; /* guards all below */
    pthread_cond_t loaded_one, worked_one;
    uint64_t loaded, taken; /* batches that the calling thread has loaded, and that workers have taken */
    int workers_started;
    bool closed;
    outcome outcomes[HW_MAX_SLOTS];
} queue;

static int slot_of(const queue *q, uint64_t batch)
{
    return (int)(batch % ((uint64_t)q->pipeline->workers + 1));
}

static void *run_worker(void *argument)
{
    queue *q = argument;
    hw_use_threads(q->pipeline->threads);
    pthread_mutex_lock(&q->lock);
    int worker = q->workers_started++;
    while (!q->closed) {
        if (q->taken == q->loaded) {
            pthread_cond_wait(&q->loaded_one, &q->lock);
            continue;
        }
        int slot = slot_of(q, q->taken++);
        pthread_mutex_unlock(&q->lock);
        h5warp_status status = q->pipeline->work(q->pipeline->context, slot, worker);
        pthread_mutex_lock(&q->lock);
        outcome *result = &q->outcomes[slot];
        result->ready = true;
        result->status = status;
        if (status != H5WARP_OK)
            (void)snprintf(result->message, sizeof result->message, "%s", h5warp_last_error());
        pthread_cond_signal(&q->worked_one);
    }
    pthread_mutex_unlock(&q->lock);
    return NULL;
}

static h5warp_status begin_batch(queue *q, uint64_t batch)
{
    h5warp_status status = q->pipeline->load(q->pipeline->context, batch, slot_of(q, batch));
    if (status != H5WARP_OK)
        return status;
    pthread_mutex_lock(&q->lock);
    q->loaded++;
    pthread_cond_signal(&q->loaded_one);
    pthread_mutex_unlock(&q->lock);
    return H5WARP_OK;
}

static h5warp_status store(const hw_pipeline *pipeline, int slot)
{
    return pipeline->store ? pipeline->store(pipeline->context, slot) : H5WARP_OK;
}

static h5warp_status finish_batch(queue *q, uint64_t batch)
{
    int slot = slot_of(q, batch);
    outcome *result = &q->outcomes[slot];
    pthread_mutex_lock(&q->lock);
    while (!result->ready)
        pthread_cond_wait(&q->worked_one, &q->lock);
    result->ready = false;
    pthread_mutex_unlock(&q->lock);
    if (result->status != H5WARP_OK)
        return hw_fail(result->status, "%s", result->message);
    return store(q->pipeline, slot);
}

static bool has_batch(hw_pipeline *pipeline, uint64_t batch)
{
    if (batch && batch < pipeline->batches && pipeline->ends_early(pipeline->context))
        pipeline->batches = batch;
    return batch < pipeline->batches;
}

static h5warp_status run_overlapped(queue *q)
{
    uint64_t begun = 0, finished = 0;
    h5warp_status status = H5WARP_OK;
    while ((has_batch(q->pipeline, begun) || finished < begun) && status == H5WARP_OK) {
        bool has_room = begun < q->pipeline->batches && begun - finished <= (uint64_t)q->pipeline->workers;
        status = has_room ? begin_batch(q, begun++) : finish_batch(q, finished++);
    }
    return status;
}

static h5warp_status run_in_turn(hw_pipeline *pipeline)
{
    h5warp_status status = H5WARP_OK;
    for (uint64_t batch = 0; has_batch(pipeline, batch) && status == H5WARP_OK; batch++) {
        status = pipeline->load(pipeline->context, batch, 0);
        if (status == H5WARP_OK)
            status = pipeline->work(pipeline->context, 0, 0);
        if (status == H5WARP_OK)
            status = store(pipeline, 0);
    }
    return status;
}

h5warp_status hw_run_pipeline(hw_pipeline *pipeline)
{
    queue q = {.pipeline = pipeline,
               .lock = PTHREAD_MUTEX_INITIALIZER,
               .loaded_one = PTHREAD_COND_INITIALIZER,
               .worked_one = PTHREAD_COND_INITIALIZER};
    pthread_t threads[HW_MAX_WORKERS];
    int started = 0;
    while (started < pipeline->workers && hw_start_thread(&threads[started], run_worker, &q))
        started++;

    h5warp_status status = started > 0 ? run_overlapped(&q) : run_in_turn(pipeline);

    pthread_mutex_lock(&q.lock);
    q.closed = true;
    pthread_cond_broadcast(&q.loaded_one);
    pthread_mutex_unlock(&q.lock);
    for (int i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    pthread_cond_destroy(&q.worked_one);
    pthread_cond_destroy(&q.loaded_one);
    pthread_mutex_destroy(&q.lock);
    return status;
}
