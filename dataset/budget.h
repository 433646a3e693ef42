/* Chooses the size of a batch and the number of workers, within the limit on working memory. */
#ifndef H5WARP_DATASET_BUDGET_H
#define H5WARP_DATASET_BUDGET_H

#include "dataset/plan.h"

/* Chunks in a working buffer start on multiples of this, as the codec wants on a GPU. */
#define HW_CHUNK_ALIGNMENT 16

typedef struct hw_budget {
    size_t batch_chunks;
    uint64_t batches;
    int workers;
    int threads; /* of the pool */
    bool pins;   /* host buffers are pinned */
    bool awaits_gpu;
    size_t raw_spacing, stored_spacing; /* bytes from one chunk to the next in a working buffer */
} hw_budget;

static inline size_t hw_align_chunk(size_t size)
{
    return (size + HW_CHUNK_ALIGNMENT - 1) / HW_CHUNK_ALIGNMENT * HW_CHUNK_ALIGNMENT;
}

/* For so many of the plan's pieces. */
hw_budget hw_make_budget(const hw_request *request, const hw_io_plan *plan, uint64_t pieces);

/* Whether the GPU has become ready since the budget was made for the CPU. */
bool hw_budget_is_outdated(const hw_budget *budget);

#endif
