/* Decodes a chunk of the fast level on the CPU. */
#include "cpu/cpu.h"
#include "cpu/fast/fast.h"
#include "cpu/instruction_set.h"

typedef struct decoding {
    hw_fast_chunk chunk;
    const uint8_t *stored;
    uint32_t size; /* without the checksum */
} decoding;

static h5warp_status decode_tiles(void *context, hw_fast_scratch *scratch, uint32_t first, uint32_t end)
{
    const decoding *d = context;
    hw_fast_tile_decoder *decode =
        HW_FOR_INSTRUCTION_SET(hw_fast_decode_scalar, hw_fast_decode_vector, hw_fast_decode_wide);
    for (uint32_t tile = first; tile < end; tile++) {
        uint32_t start, size;
        if (!hw_fast_find_tile(&d->chunk.fast, d->stored, d->size, tile, &start, &size) ||
            size > HW_FAST_MOST_TILE_BYTES)
            return H5WARP_ERROR_DAMAGED;
        const uint8_t *in = d->stored + start;
        if (d->size - start - size < HW_FAST_OVERRUN)
            in = memcpy(scratch->bytes, in, size);
        hw_place place = hw_fast_place(d->chunk.plan, &d->chunk.fast, tile);
        if (!decode(&d->chunk, &place, scratch, in, size))
            return H5WARP_ERROR_DAMAGED;
    }
    return H5WARP_OK;
}

h5warp_status hw_cpu_decode_fast(const hw_plan *plan, const uint8_t *stored, size_t size, uint8_t *raw)
{
    decoding d;
    d.chunk.plan = plan;
    d.chunk.fast = hw_fast_plan_of(plan);
    d.chunk.raw = raw;
    d.stored = stored;
    d.size = (uint32_t)size;
    if (!hw_fast_read_mode(&d.chunk.fast, plan, stored, d.size))
        return H5WARP_ERROR_DAMAGED;
    return hw_fast_run_tasks(&d.chunk, hw_fast_tiles_per_task(&d.chunk), decode_tiles, &d);
}
