/* Encodes a chunk at the fast level on the CPU: codes its tiles, and joins them behind their directory. */
#include "base/buffer.h"
#include "base/threads.h"
#include "cpu/checksum.h"
#include "cpu/cpu.h"
#include "cpu/fast/fast.h"
#include "cpu/instruction_set.h"

/* A lone task writes its tiles straight into the stored chunk. Several each fill a part of a staging buffer,
 * since none knows where its tiles go until those before it have finished. */
typedef struct encoding {
    hw_fast_chunk chunk;
    uint32_t tiles_per_task;
    uint32_t *sizes; /* of each tile, and later its end */
    uint8_t *parts, *tiles;
    size_t part_size;
} encoding;

static h5warp_status encode_tiles(void *context, hw_fast_scratch *scratch, uint32_t first, uint32_t end)
{
    const encoding *e = context;
    hw_fast_tile_encoder *encode =
        HW_FOR_INSTRUCTION_SET(hw_fast_encode_scalar, hw_fast_encode_vector, hw_fast_encode_wide);
    uint8_t *part = e->parts + first / e->tiles_per_task * e->part_size;
    size_t used = 0;
    for (uint32_t tile = first; tile < end; used += e->sizes[tile++]) {
        hw_place place = hw_fast_place(e->chunk.plan, &e->chunk.fast, tile);
        const uint8_t *bytes = encode(&e->chunk, &place, scratch, &e->sizes[tile]);
        if (used + e->sizes[tile] <= e->part_size) /* otherwise the chunk is stored as it is */
            memcpy(part + used, bytes, e->sizes[tile]);
    }
    return H5WARP_OK;
}

static void move_part(void *context, size_t task)
{
    const encoding *e = context;
    size_t first = task * e->tiles_per_task, end = HW_MIN(first + e->tiles_per_task, e->chunk.fast.tiles);
    uint32_t start = first ? e->sizes[first - 1] : 0;
    memcpy(e->tiles + start, e->parts + task * e->part_size, e->sizes[end - 1] - start);
}

static size_t frame_tiles(encoding *e, uint32_t tasks, uint8_t *stored)
{
    const hw_plan *plan = e->chunk.plan;
    const hw_fast_plan *fast = &e->chunk.fast;
    uint64_t end = 0;
    for (uint32_t tile = 0; tile < fast->tiles; tile++)
        e->sizes[tile] = (uint32_t)(end += e->sizes[tile]);
    end += hw_fast_first_tile(fast);
    if (!hw_worth_storing(plan, end - plan->header_size))
        return hw_cpu_store(plan, HW_METHOD_STORED, e->chunk.raw, stored);
    for (uint32_t i = 0; i < fast->directory; i++)
        stored[i] = hw_fast_opening_byte(plan, fast, i);
    memcpy(stored + fast->directory, e->sizes, (fast->tiles - 1) * sizeof *e->sizes);
    if (tasks > 1)
        hw_parallel(tasks, move_part, e);
    return hw_seal(stored, end);
}

/* The most bytes in the tiles of one box. */
static size_t box_bound(const hw_plan *plan, const hw_fast_plan *fast)
{
    size_t values = HW_ROUND_UP(fast->box[0] * fast->box[1] * fast->box[2] * fast->box[3], HW_FAST_SPAN);
    /* Each difference adds a bit to a residual; the list and the widths add less than another byte. */
    return values * (plan->element_size + 2 * (size_t)plan->columns) +
           (size_t)plan->columns * (HW_FAST_MOST_HEADER_BYTES + HW_FAST_ALIGNMENT);
}

h5warp_status hw_cpu_encode_fast(const hw_plan *plan, const uint8_t *raw, uint8_t *stored,
                                 size_t *stored_size)
{
    if (hw_worth_storing(plan, plan->element_size) &&
        memcmp(raw, raw + plan->element_size, plan->raw_size - plan->element_size) == 0) {
        *stored_size = hw_cpu_store(plan, HW_METHOD_CONSTANT, raw, stored);
        return H5WARP_OK;
    }
    encoding e;
    e.chunk.plan = plan;
    e.chunk.fast = hw_fast_plan_of(plan);
    e.chunk.raw = (uint8_t *)raw;
    const hw_fast_plan *fast = &e.chunk.fast;
    size_t capacity = plan->header_size + plan->raw_size,
           first_tile = HW_MIN(hw_fast_first_tile(fast), capacity);
    e.tiles_per_task = hw_fast_tiles_per_task(&e.chunk);
    uint32_t tasks = HW_DIVIDE_UP(fast->tiles, e.tiles_per_task);
    e.part_size =
        tasks > 1 ? e.tiles_per_task / plan->columns * box_bound(plan, fast) : capacity - first_tile;
    e.sizes = hw_take_buffer(fast->tiles * sizeof *e.sizes + (tasks > 1 ? tasks * e.part_size : 0));
    if (!e.sizes)
        return H5WARP_ERROR_MEMORY;
    e.tiles = stored + first_tile;
    e.parts = tasks > 1 ? (uint8_t *)(e.sizes + fast->tiles) : e.tiles;
    h5warp_status status = hw_fast_run_tasks(&e.chunk, e.tiles_per_task, encode_tiles, &e);
    if (!status)
        *stored_size = frame_tiles(&e, tasks, stored);
    hw_return_buffer(e.sizes);
    return status;
}
