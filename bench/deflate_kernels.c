/* Lets the benchmark call the deflate kernels on their own, which the library's interface does not. */
#include "encoder/deflate/blocks.h"
#include "gpu/gpu.h"

#pragma GCC visibility push(default)

size_t deflate_bound(uint32_t raw_size, uint32_t element_size)
{
    hw_deflate_plan plan = hw_deflate_plan_of(raw_size, element_size, false);
    return hw_deflate_bound(&plan);
}

size_t deflate_scratch_size(uint32_t raw_size, uint32_t element_size, size_t count)
{
    hw_deflate_plan plan = hw_deflate_plan_of(raw_size, element_size, false);
    return hw_deflate_kernels.scratch_size(&plan, count);
}

/* Returns NULL, or what went wrong. */
const char *deflate_batch(uint32_t raw_size, uint32_t element_size, const h5warp_batch *batch)
{
    hw_deflate_plan plan = hw_deflate_plan_of(raw_size, element_size, false);
    hw_gpu_job job = {.encoding = true,
                      .kernels = &hw_deflate_all_kernels,
                      .plan = &plan,
                      .raw_size = raw_size,
                      .stored_bound = hw_deflate_bound(&plan),
                      .batch = batch};
    return hw_gpu_run(&job) ? NULL : hw_gpu_error();
}

#pragma GCC visibility pop
