/* From a plane's stored bytes to its residuals, with the streams spread over the threads. */
#include "base/threads.h"
#include "cpu/v1/decoder.h"

#include <stdatomic.h>

typedef struct decoder_tables {
    hw_slot_table slots[HW_MAX_TABLES];
    hw_tables tables;
} decoder_tables;

typedef struct streams {
    const hw_loops *loops;
    hw_stream_job whole;
    const uint8_t *bytes; /* the directory, then the streams */
    uint32_t size;
    uint32_t *slots;
    atomic_bool damaged;
} streams;

static void spread_tables(void *context, uint32_t table, uint32_t end)
{
    const streams *s = context;
    for (; table < end; table++)
        s->loops->spread_table(s->whole.tables->entries[table],
                               s->slots + (size_t)table * HW_PROBABILITY_ONE);
}

static void decode_streams(void *context, uint32_t first, uint32_t end)
{
    streams *s = context;
    hw_stream_job jobs[HW_STREAMS_AT_ONCE];
    bool intact = true;
    for (uint32_t i = 0, start = 0; i < end - first && intact; i++) {
        jobs[i] = hw_job_for_stream(&s->whole, first + i);
        intact = hw_find_piece(s->bytes, s->size, hw_stream_count(s->whole.plane), first + i, &start,
                               &jobs[i].size);
        jobs[i].bytes = intact ? s->bytes + start : NULL;
    }
    if (!intact || !s->loops->decode_streams(jobs, end - first, s->slots))
        s->damaged = true;
}

h5warp_status hw_decode_residuals(const hw_cpu *cpu, hw_plane *plane, const uint8_t *in, uint32_t size,
                                  uint32_t *residuals)
{
    decoder_tables *t = hw_reserve(cpu->workspace, HW_BUFFER_TABLES, sizeof *t);
    if (!t)
        return H5WARP_ERROR_MEMORY;
    hw_record_scratch scratch;
    uint32_t header_size = hw_read_plane_header(plane, &t->tables, in, size, &scratch);
    if (!header_size)
        return H5WARP_ERROR_DAMAGED;
    if (!plane->table_count) {
        memset(residuals, 0, plane->count * sizeof *residuals);
        return H5WARP_OK;
    }
    streams s = {.loops = cpu->loops,
                 .whole = {plane, &t->tables, residuals, NULL, NULL, 0, 0, NULL, 0},
                 .bytes = in + header_size,
                 .size = size - header_size,
                 .slots = (uint32_t *)t->slots};
    spread_tables(&s, 0, plane->table_count);
    uint32_t count = hw_stream_count(plane), threads = hw_uses_threads(cpu) ? (uint32_t)hw_thread_count() : 1;
    hw_for_ranges(cpu, count, HW_MIN(HW_DIVIDE_UP(count, threads), (uint32_t)HW_STREAMS_AT_ONCE),
                  decode_streams, &s);
    return s.damaged ? H5WARP_ERROR_DAMAGED : H5WARP_OK;
}
