/* From a plane's residuals to its stored bytes, with the streams spread over the threads. */
#include "cpu/v1/encoder.h"

typedef struct encoder_tables {
    hw_tables tables;
    hw_table_scratch scratch;
    uint8_t record_buffers[HW_MAX_RECORDS * HW_MAX_RECORD];
    hw_histogram histogram;
} encoder_tables;

typedef struct streams {
    const hw_encoder_loops *loops;
    hw_stream_job whole;
    hw_histogram *histogram;
    hw_coded_plane *coded;
    uint8_t *bytes;
    uint32_t size; /* of each stream's buffer */
} streams;

static void model_streams(void *context, uint32_t stream, uint32_t end)
{
    const streams *s = context;
    hw_stream_job job = hw_job_for_stream(&s->whole, stream);
    job.count = HW_MIN(end * job.plane->stream_length, job.plane->count) - job.first;
    s->loops->model(&job, s->histogram);
}

static void encode_stream(void *context, uint32_t stream, uint32_t end)
{
    const streams *s = context;
    for (; stream < end; stream++) {
        hw_stream_job job = hw_job_for_stream(&s->whole, stream);
        uint8_t *last = s->bytes + (size_t)stream * s->size + 2 * (size_t)hw_stream_capacity(job.count);
        s->coded->streams[stream] = s->loops->encode_stream(&job, last);
        s->coded->ends[stream] = (uint32_t)(last - s->coded->streams[stream]);
    }
}

bool hw_encode_residuals(const hw_cpu *cpu, hw_plane *plane, int plane_id, uint32_t *residuals,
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
        hw_reserve(cpu->workspace, HW_BUFFER_STREAMS + plane_id, 2 * hw_streams_capacity(plane->count));
    if (!t || !tokens || !bytes)
        return false;
    streams s = {.loops = cpu->encoder_loops,
                 .whole = {plane, &t->tables, residuals, tokens, tokens + padded, 0, 0, NULL, 0},
                 .histogram = &t->histogram,
                 .coded = coded,
                 .bytes = bytes,
                 .size = 2 * hw_stream_capacity(plane->stream_length)};
    memset(&t->histogram, 0, hw_histogram_size(plane->section_count));
    hw_for_long_ranges(cpu, count, 1, model_streams, &s);
    cpu->encoder_loops->build_tables(plane, &t->histogram, &t->tables, &t->scratch);
    hw_record_scratch scratch;
    coded->header_size = hw_write_plane_header(plane, &t->tables, coded->header, t->record_buffers, &scratch);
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
