/* gzip on the GPU: lays out the scratch memory, and queues the kernels. Nothing here waits. */
#include "gpu/deflate/pass.h"
#include "gpu/gpu.h"

enum { ALIGNMENT = 256, MOST_GRID_ROWS = 65535 };

static hw_deflate_pass pass_for(const hw_deflate_plan *plan)
{
    hw_deflate_span last_plane = hw_deflate_span_of(plan, plan->blocks - plan->blocks_per_plane);
    size_t largest_block = last_plane.end - last_plane.start;
    return (hw_deflate_pass){.plan = *plan,
                             .input_spacing =
                                 HW_ROUND_UP((size_t)plan->input_size + HW_DEFLATE_INPUT_PADDING, ALIGNMENT),
                             .token_spacing = HW_ROUND_UP(largest_block, ALIGNMENT / sizeof(uint16_t))};
}

static size_t scratch_per_chunk(const hw_deflate_pass *pass)
{
    return pass->input_spacing +
           pass->plan.blocks * (pass->token_spacing * sizeof *pass->tokens + sizeof *pass->blocks);
}

static size_t scratch_to_deflate(const void *plan, size_t count)
{
    hw_deflate_pass pass = pass_for(plan);
    size_t each = scratch_per_chunk(&pass);
    return count > (SIZE_MAX - ALIGNMENT) / each ? SIZE_MAX : ALIGNMENT + HW_MAX(count, (size_t)1) * each;
}

static bool queue_passes(const hw_deflate_plan *plan, const hw_launch *launch, bool keeps_all)
{
    hw_deflate_pass pass = pass_for(plan);
    size_t fitting = HW_MIN((launch->scratch_size - ALIGNMENT) / scratch_per_chunk(&pass), MOST_GRID_ROWS);
    pass.keeps_all = keeps_all;
    pass.stream = launch->stream;
    pass.inputs = launch->scratch + -(uintptr_t)launch->scratch % ALIGNMENT;
    pass.tokens = (uint16_t *)(pass.inputs + fitting * pass.input_spacing);
    pass.blocks = (hw_deflate_block *)(pass.tokens + fitting * plan->blocks * pass.token_spacing);
    for (size_t first = 0; first < launch->count; first += fitting) {
        pass.chunks = launch->chunks + first;
        pass.count = (uint32_t)HW_MIN(fitting, launch->count - first);
        if (!HW_CUDA(hw_launch_deflate_shuffle, &pass) || !HW_CUDA(hw_launch_deflate_survey, &pass) ||
            !HW_CUDA(hw_launch_deflate_parse, &pass) || !HW_CUDA(hw_launch_deflate_join, &pass) ||
            !HW_CUDA(hw_launch_deflate_emit, &pass))
            return false;
    }
    return true;
}

static bool deflate_what_suits(const void *plan, const hw_launch *launch)
{
    return queue_passes(plan, launch, false);
}

static bool deflate_all(const void *plan, const hw_launch *launch)
{
    return queue_passes(plan, launch, true);
}

static size_t scratch_to_unshuffle(const void *plan, size_t count)
{
    (void)plan;
    (void)count;
    return ALIGNMENT; /* none is used, but an allocation cannot be empty */
}

static bool unshuffle_all(const void *plan, const hw_launch *launch)
{
    hw_deflate_pass pass = {.plan = *(const hw_deflate_plan *)plan, .stream = launch->stream};
    for (size_t first = 0; first < launch->count; first += MOST_GRID_ROWS) {
        pass.chunks = launch->chunks + first;
        pass.count = (uint32_t)HW_MIN((size_t)MOST_GRID_ROWS, launch->count - first);
        if (!HW_CUDA(hw_launch_deflate_unshuffle, &pass))
            return false;
    }
    return true;
}

const hw_kernels hw_deflate_kernels = {.scratch_size = scratch_to_deflate, .encode = deflate_what_suits};
const hw_kernels hw_deflate_all_kernels = {.scratch_size = scratch_to_deflate, .encode = deflate_all};
const hw_kernels hw_unshuffle_kernels = {.scratch_size = scratch_to_unshuffle, .decode = unshuffle_all};
