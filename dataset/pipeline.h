/* Overlaps the steps of successive batches. The calling thread loads and stores them, in order, while
 * worker threads code the ones in between. */
#ifndef H5WARP_DATASET_PIPELINE_H
#define H5WARP_DATASET_PIPELINE_H

#include "h5warp_codec.h"

#include <stdbool.h>

#define HW_MAX_WORKERS 4
#define HW_MAX_SLOTS (HW_MAX_WORKERS + 1)

/* A batch holds one of `workers + 1` slots from its load to its store. With no workers the calling thread
 * does the work too, as worker 0. */
typedef struct hw_pipeline {
    uint64_t batches;
    int workers;
    int threads; /* of the pool, for each worker's tasks */
    void *context;
    h5warp_status (*load)(void *context, uint64_t batch, int slot);
    h5warp_status (*work)(void *context, int slot, int worker);
    h5warp_status (*store)(void *context, int slot); /* may be NULL */
    /* Called before each batch but the first. If it returns true, `batches` is cut to those begun. */
    bool (*ends_early)(void *context);
} hw_pipeline;

/* Stops at the first failure, whose text becomes the calling thread's h5warp_last_error(). */
h5warp_status hw_run_pipeline(hw_pipeline *pipeline);

#endif
