/* Format 1 on the GPU: lays out the scratch memory, and queues the kernels. Nothing here waits. */
#include "gpu/gpu.h"
#include "gpu/v1/wave.h"

/* cudaMalloc's alignment, and CUDA's limit on gridDim.y. */
enum { ALIGNMENT = 256, MAX_GRID_ROWS = 65535 };

/* Most units skip the second attempt, so it gets this many times fewer blocks, which are quicker to launch.
 */
enum { SECOND_ATTEMPT_DIVISOR = 4 };

/* Sets `size` bytes aside at `*end`, and returns their offset. */
static size_t place(size_t *end, size_t size)
{
    size_t start = *end;
    *end += HW_ROUND_UP(size, ALIGNMENT);
    return start;
}

static uint32_t plane_values(const hw_plan *plan, uint32_t plane_id)
{
    return HW_ROUND_UP(hw_plane_capacity((int)plane_id, plan->box_values, plan->widest), HW_GROUP);
}

/* The decoder needs under two thirds of what the encoder does. */
static void lay_out(const hw_plan *plan, hw_wave *wave, bool encoding)
{
    hw_slab *slab = &wave->slab;
    size_t values = plan->box_values, ranks = hw_plane_capacity(HW_HIGH, plan->box_values, 8);
    *slab = (hw_slab){.planes = plan->widest == 8 ? HW_PLANES : HW_HIGH};
    place(&slab->size, sizeof(hw_unit_state));
    if (plan->units > 1 || !hw_plan_place(plan, 0).dense)
        slab->words = place(&slab->size, values * HW_MAX(plan->widest, 4U));
    for (uint32_t plane_id = 0; plane_id < slab->planes; plane_id++) {
        uint32_t count = plane_values(plan, plane_id);
        slab->states[plane_id] = place(&slab->size, sizeof(hw_plane_state));
        slab->keys[plane_id] =
            place(&slab->size, encoding ? 2 * hw_streams_capacity(count) : count * sizeof(int32_t));
    }
    slab->ranks = slab->symbols = place(&slab->size, values);
    for (uint32_t plane_id = 0; plane_id < slab->planes; plane_id++)
        slab->residuals[plane_id] = place(&slab->size, plane_values(plan, plane_id) * sizeof(uint32_t));
    if (!encoding)
        return;
    slab->bitmap = place(&slab->size, hw_bitmap_capacity(plan->box_values));
    for (uint32_t plane_id = 0; plane_id < slab->planes; plane_id++) {
        slab->contexts[plane_id] = place(&slab->size, plane_values(plan, plane_id));
        slab->histograms[plane_id] =
            place(&slab->size, hw_histogram_size(hw_section_capacity((int)plane_id, plan->box_values)));
    }
    size_t ranks_end = slab->ranks;
    place(&ranks_end, (2 * ranks + hw_rank_buckets((uint32_t)ranks)) * sizeof(uint64_t));
    slab->size = HW_MAX(slab->size, ranks_end);
    wave->staging_size = 0;
    place(&wave->staging_size, hw_staging_offset(plan, plan->units));
    wave->sizes_offset = place(&wave->staging_size, plan->units * sizeof(uint32_t));
}

static size_t scratch_for(const void *own_plan, size_t count)
{
    const hw_plan *plan = own_plan;
    hw_wave wave;
    lay_out(plan, &wave, true);
    size_t each = wave.staging_size + plan->units * wave.slab.size;
    if (count > (SIZE_MAX - ALIGNMENT) / each)
        return SIZE_MAX;
    return ALIGNMENT + (count ? count * each : wave.staging_size + wave.slab.size);
}

static bool queue_attempt(const hw_wave *shared, bool lossy, bool frames)
{
    hw_wave own = *shared, *wave = &own;
    own.lossy = lossy;
    own.frames = frames;
    if (!lossy && own.plan.params.mode)
        own.tuning.blocks_per_sm = HW_DIVIDE_UP(own.tuning.blocks_per_sm, SECOND_ATTEMPT_DIVISOR);
    return HW_CUDA(hw_launch_map, wave) && HW_CUDA(hw_launch_predict, wave) &&
           HW_CUDA(hw_launch_check, wave) && HW_CUDA(hw_launch_difference, wave) &&
           HW_CUDA(hw_launch_model, wave) && HW_CUDA(hw_launch_encode_streams, wave) &&
           HW_CUDA(hw_launch_pack, wave);
}

/* Most lossy units need no second attempt. A batch that is one wave keeps its slabs, so it is framed without,
 * and resumed if a chunk turns out unfinished. */
static bool encode_wave(const hw_wave *wave, bool only_wave, bool resuming)
{
    if (resuming)
        return queue_attempt(wave, false, true);
    if (!HW_CUDA(hw_launch_survey, wave))
        return false;
    if (wave->plan.params.mode == H5WARP_LOSSLESS)
        return queue_attempt(wave, false, true);
    return queue_attempt(wave, true, only_wave) && (only_wave || queue_attempt(wave, false, true));
}

static bool decode_wave(const hw_wave *wave)
{
    return HW_CUDA(hw_launch_parse, wave) && HW_CUDA(hw_launch_decode_streams, wave) &&
           HW_CUDA(hw_launch_interpolate, wave) && HW_CUDA(hw_launch_restore, wave) &&
           HW_CUDA(hw_launch_unmap, wave);
}

static bool queue_chunks(const hw_plan *plan, const hw_launch *launch, bool encoding)
{
    hw_wave *wave = &(hw_wave){.plan = *plan,
                               .tuning = launch->tuning,
                               .multiprocessors = launch->multiprocessors,
                               .shared_memory = launch->shared_memory,
                               .early_launch = launch->early_launch,
                               .cuda_stream = launch->stream};
    lay_out(plan, wave, encoding);
    size_t count = launch->count, scratch_size = launch->scratch_size - ALIGNMENT;
    size_t together = scratch_size / (wave->staging_size + plan->units * wave->slab.size);
    together = HW_CLAMP(together, (size_t)1, HW_MIN(count, (size_t)MAX_GRID_ROWS));
    size_t slabs =
        HW_MIN((scratch_size - together * wave->staging_size) / wave->slab.size, (size_t)MAX_GRID_ROWS);
    wave->staging = launch->scratch + -(uintptr_t)launch->scratch % ALIGNMENT;
    wave->slabs = wave->staging + together * wave->staging_size;
    for (size_t first = 0; first < count; first += together) {
        wave->chunks = launch->chunks + first;
        wave->chunk_count = (uint32_t)HW_MIN(together, count - first);
        uint32_t units = wave->chunk_count * plan->units;
        for (wave->first_unit = 0; wave->first_unit < units; wave->first_unit += wave->units) {
            wave->units = (uint32_t)HW_MIN(slabs, (size_t)(units - wave->first_unit));
            bool only_wave = wave->units == count * plan->units;
            if (!(encoding ? encode_wave(wave, only_wave, launch->resuming) : decode_wave(wave)))
                return false;
        }
        if (!(encoding ? HW_CUDA(hw_launch_frame, wave) : HW_CUDA(hw_launch_close, wave)))
            return false;
    }
    return true;
}

static bool queue_encoding(const void *plan, const hw_launch *launch)
{
    return queue_chunks(plan, launch, true);
}

static bool queue_decoding(const void *plan, const hw_launch *launch)
{
    return queue_chunks(plan, launch, false);
}

const hw_kernels hw_v1_kernels = {scratch_for, queue_encoding, queue_decoding};
