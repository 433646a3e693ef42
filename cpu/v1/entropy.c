#include "cpu/v1/entropy.h"

#include "base/threads.h"

#include <stdatomic.h>

typedef struct encoder_tables {
    hw_tables tables;
    hw_table_scratch scratch;
    uint8_t spare[HW_MAX_RECORDS * HW_MAX_RECORD];
    hw_histogram histogram;
} encoder_tables;

typedef struct decoder_tables {
    hw_slot_table slots[HW_MAX_TABLES];
    hw_tables tables;
} decoder_tables;

typedef struct streams {
    const hw_stages *stages;
    hw_stream_job whole;
    hw_histogram *histogram;
    hw_coded_plane *coded;
    uint8_t *bytes;
    uint32_t size; /* of a stream's room when encoding; of all streams when decoding */
    uint32_t *slots;
    atomic_bool damaged;
} streams;

static hw_stream_job stream_job(const streams *s, uint32_t stream)
{
    hw_stream_job job = s->whole;
    job.first = stream * job.plane->stream_length;
    job.count = HW_MIN(job.plane->stream_length, job.plane->count - job.first);
    return job;
}

static void model_streams(void *context, uint32_t stream, uint32_t end)
{
    const streams *s = context;
    hw_stream_job job = stream_job(s, stream);
    job.count = HW_MIN(end * job.plane->stream_length, job.plane->count) - job.first;
    s->stages->model(&job, s->histogram);
}

static void encode_stream(void *context, uint32_t stream, uint32_t end)
{
    const streams *s = context;
    for (; stream < end; stream++) {
        hw_stream_job job = stream_job(s, stream);
        uint8_t *last = s->bytes + (size_t)stream * s->size + 2 * (size_t)hw_stream_capacity(job.count);
        s->coded->streams[stream] = s->stages->encode_stream(&job, last);
        s->coded->ends[stream] = (uint32_t)(last - s->coded->streams[stream]);
    }
}

bool hw_encode_residuals(const hw_cpu *cpu, hw_plane *plane, int slot, uint32_t *residuals,
                         hw_coded_plane *coded, uint32_t *size)
{
    int32_t sums[2];
    size_t padded = HW_ROUND_UP(plane->count, HW_GROUP);
    memset(residuals + plane->count, 0, (padded - plane->count) * sizeof *residuals);
    hw_plan_streams(plane, residuals, sums);
    uint32_t count = hw_stream_count(plane);
    encoder_tables *t = hw_reserve(cpu->workspace, HW_BUFFER_TABLES, sizeof *t);
    uint8_t *tokens = hw_reserve(cpu->workspace, HW_BUFFER_TOKENS, 2 * padded);
    uint8_t *bytes =
        hw_reserve(cpu->workspace, HW_BUFFER_STREAMS + slot, 2 * hw_streams_capacity(plane->count));
    if (!t || !tokens || !bytes)
        return false;
    streams s = {.stages = cpu->stages,
                 .whole = {plane, &t->tables, residuals, tokens, tokens + padded, 0, 0, NULL, 0},
                 .histogram = &t->histogram,
                 .coded = coded,
                 .bytes = bytes,
                 .size = 2 * hw_stream_capacity(plane->stream_length)};
    memset(&t->histogram, 0, hw_histogram_size(plane->section_count));
    hw_for_shares(cpu, count, 1, model_streams, &s);
    cpu->stages->build_tables(plane, &t->histogram, &t->tables, &t->scratch);
    hw_record_scratch scratch;
    coded->header_size = hw_write_plane_header(plane, &t->tables, coded->header, t->spare, &scratch);
    coded->stream_count = plane->table_count ? count : 0;
    hw_for_ranges(cpu, coded->stream_count, 1, encode_stream, &s);
    uint32_t total = 0;
    for (uint32_t i = 0; i < coded->stream_count; i++)
        coded->ends[i] = total += coded->ends[i];
    *size = coded->header_size ? coded->header_size + hw_stream_directory_size(plane) + total : UINT32_MAX;
    return true;
}

static void pack_streams(void *context, uint32_t stream, uint32_t end)
{
    const streams *s = context;
    for (; stream < end; stream++) {
        uint32_t start = stream ? s->coded->ends[stream - 1] : 0;
        memcpy(s->bytes + start, s->coded->streams[stream], s->coded->ends[stream] - start);
    }
}

void hw_pack_plane(const hw_cpu *cpu, const hw_coded_plane *coded, uint8_t *out)
{
    size_t directory = coded->stream_count ? 4 * (coded->stream_count - 1) : 0;
    memcpy(out, coded->header, coded->header_size);
    memcpy(out + coded->header_size, coded->ends, directory);
    streams s = {.coded = (hw_coded_plane *)coded, .bytes = out + coded->header_size + directory};
    hw_for_ranges(cpu, coded->stream_count, 16, pack_streams, &s);
}

static void spread_tables(void *context, uint32_t table, uint32_t end)
{
    const streams *s = context;
    for (; table < end; table++)
        s->stages->spread_table(s->whole.tables->entries[table],
                                s->slots + (size_t)table * HW_PROBABILITY_ONE);
}

static void decode_streams(void *context, uint32_t first, uint32_t end)
{
    streams *s = context;
    hw_stream_job jobs[HW_STREAMS_AT_ONCE];
    bool intact = true;
    for (uint32_t i = 0, start = 0; i < end - first && intact; i++) {
        jobs[i] = stream_job(s, first + i);
        intact = hw_find_piece(s->bytes, s->size, hw_stream_count(s->whole.plane), first + i, &start,
                               &jobs[i].size);
        jobs[i].bytes = intact ? s->bytes + start : NULL;
    }
    if (!intact || !s->stages->decode_streams(jobs, end - first, s->slots))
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
    streams s = {.stages = cpu->stages,
                 .whole = {plane, &t->tables, residuals, NULL, NULL, 0, 0, NULL, 0},
                 .bytes = (uint8_t *)in + header_size,
                 .size = size - header_size,
                 .slots = (uint32_t *)t->slots};
    spread_tables(&s, 0, plane->table_count);
    uint32_t count = hw_stream_count(plane), threads = hw_shares_work(cpu) ? (uint32_t)hw_pool_size() : 1;
    hw_for_ranges(cpu, count, HW_MIN(HW_DIVIDE_UP(count, threads), (uint32_t)HW_STREAMS_AT_ONCE),
                  decode_streams, &s);
    return s.damaged ? H5WARP_ERROR_DAMAGED : H5WARP_OK;
}
