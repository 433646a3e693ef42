/* The header of a stored plane. A plane is a few fields, the length of each record, the records, and then
 * its rANS streams behind a directory. A record is a set of weights, a section's choice of tables, or a
 * table. Each starts on a byte, so that GPU threads can read them side by side. */
#ifndef H5WARP_FORMAT_V1_PLANE_HEADER_H
#define H5WARP_FORMAT_V1_PLANE_HEADER_H

#include "format/plan.h"
#include "format/v1/differences.h"
#include "format/v1/interpolation.h"
#include "format/v1/tables.h"

enum {
    HW_MAX_RECORDS = HW_FITTED_BANDS + HW_MAX_SECTIONS + HW_MAX_TABLES,
    HW_MAX_RECORD = 255,
    HW_MAX_PLANE_FIELDS = 32,
    HW_MAX_PLANE_HEADER = HW_MAX_PLANE_FIELDS + HW_MAX_RECORDS * (HW_MAX_RECORD + 1),
    HW_MAX_STREAMS = (1 << 21) / HW_MIN_STREAM,
};

typedef struct hw_record_scratch {
    uint32_t starts[HW_MAX_RECORDS + 1];
    int32_t failed;
} hw_record_scratch;

/* Writes or reads the axes that each level halves. A level with only one choice stores nothing. */
HW_INLINE void hw_level_fields(hw_bits *bits, hw_plane *plane)
{
    uint8_t shift[H5WARP_AXES] = {0, 0, 0, 0}, level = 0;
    for (uint32_t open; !bits->failed && (open = hw_open_axes(plane->shape, shift)); level++) {
        uint32_t halved = open;
        if (hw_axis_count(open) > 1)
            halved = hw_bits_fixed(bits, plane->halved[level], H5WARP_AXES);
        hw_bits_require(bits, halved && halved != 15 && !(halved & ~open));
        plane->halved[level] = (uint8_t)halved;
        hw_halve(shift, halved);
    }
    plane->level_count = bits->failed ? 0 : level;
}

/* Writes or reads the fields, and returns their size. */
HW_INLINE uint32_t hw_plane_fields(hw_bits *bits, hw_plane *plane)
{
    plane->predictor = (uint8_t)hw_bits_fixed(bits, plane->predictor, 3);
    hw_bits_require(bits, plane->predictor <= HW_INTERPOLATION);
    if (plane->predictor == HW_DIFFERENCES) {
        for (int axis = 0; axis < H5WARP_AXES; axis++)
            plane->orders[axis] = (uint8_t)hw_bits_number(bits, plane->orders[axis], 0, 2);
        plane->center = hw_unzigzag((uint32_t)hw_bits_sized(bits, hw_zigzag(plane->center)));
    } else if (plane->predictor == HW_INTERPOLATION) {
        plane->inexact = hw_bits_fixed(bits, plane->inexact, 1);
        plane->flips_signs = hw_bits_fixed(bits, plane->flips_signs, 1);
        plane->precision = (uint8_t)hw_bits_fixed(bits, plane->precision, 4);
        hw_level_fields(bits, plane);
    }
    plane->table_count = (uint8_t)hw_bits_fixed(bits, plane->table_count, 5);
    hw_bits_require(bits, plane->table_count != 1 && plane->table_count <= HW_MAX_TABLES);
    uint32_t more = 0;
    if (plane->table_count) {
        plane->token_offset = (uint8_t)hw_bits_number(bits, plane->token_offset, 0, HW_TOKENS - 1);
        more =
            hw_bits_number(bits, (plane->stream_length - HW_MIN_STREAM) / HW_GROUP, 4, (1 << 21) / HW_GROUP);
    }
    if (!bits->out)
        plane->stream_length = HW_MIN_STREAM + more * HW_GROUP;
    return hw_bits_align(bits, 1);
}

/* Writes or reads weights, as multiples of 2^-precision. */
HW_INLINE void hw_weight_record(hw_bits *bits, float *weights, int count, int precision, int order)
{
    float unit = (float)(1 << precision);
    for (int i = 0; i < count; i++) {
        int32_t weight = bits->out ? (int32_t)(weights[i] * unit) : 0;
        weights[i] =
            (float)hw_bits_signed(bits, weight, order, (uint32_t)HW_WEIGHT_LIMIT << precision) / unit;
    }
}

HW_HOT uint32_t hw_weight_records(const hw_plane *plane)
{
    return plane->predictor == HW_INTERPOLATION ? plane->fitted_count : plane->predictor == HW_LINEAR;
}

HW_HOT uint32_t hw_record_count(const hw_plane *plane)
{
    return hw_weight_records(plane) + (plane->table_count ? plane->section_count + plane->table_count : 0);
}

/* Writes or reads one record, and returns its size. */
HW_INLINE uint32_t hw_plane_record(hw_bits *bits, hw_plane *plane, hw_tables *tables, uint32_t record)
{
    uint32_t section = record - hw_weight_records(plane), table = section - plane->section_count;
    hw_band *band = &plane->bands[HW_MIN(record, (uint32_t)HW_FITTED_BANDS)];
    if (record >= hw_weight_records(plane)) {
        if (section < plane->section_count)
            hw_section_record(bits, tables->of_context[section], plane->table_count);
        else
            hw_table_record(bits, tables->sqrt_counts[table]);
    } else if (plane->predictor == HW_LINEAR) {
        hw_weight_record(bits, plane->linear_weights, HW_LINEAR_WEIGHTS, HW_LINEAR_PRECISION,
                         HW_LINEAR_PRECISION);
    } else if (band->count >= HW_MIN_FITTED_BAND) {
        hw_weight_record(bits, band->weights, band->weight_count, plane->precision,
                         HW_MAX(plane->precision - 3, 0));
    }
    return hw_bits_align(bits, 1);
}

/* By a thread block: reads all that comes before the streams' directory, into a plane that hw_begin_plane
 * has set up. Returns its size, or 0 if it is damaged. */
HW_INLINE uint32_t hw_read_plane_header(hw_plane *plane, hw_tables *tables, const uint8_t *in, uint32_t size,
                                        hw_record_scratch *scratch)
{
    uint32_t *starts = scratch->starts;
    hw_clear_together(scratch, sizeof *scratch);
    if (HW_FIRST_THREAD) {
        hw_bits bits = hw_bits_reader(in, size);
        starts[0] = hw_plane_fields(&bits, plane);
        scratch->failed = bits.failed;
    }
    HW_SYNC();
    if (scratch->failed)
        return 0;
    hw_make_bands(plane);
    hw_make_sections(plane);
    if (HW_FIRST_THREAD) {
        uint32_t fields = starts[0], records = hw_record_count(plane);
        starts[0] += records;
        for (uint32_t record = 0; record < records; record++)
            starts[record + 1] = starts[record] + (starts[0] <= size ? in[fields + record] : 0);
    }
    HW_SYNC();
    uint32_t records = hw_record_count(plane), end = HW_ROUND_UP(starts[records], 2);
    if (end > size)
        return 0;
    HW_EACH_ACROSS_WARPS(record, records) {
        hw_bits bits = hw_bits_reader(in + starts[record], starts[record + 1] - starts[record]);
        hw_plane_record(&bits, plane, tables, record);
        hw_atomic_max(&scratch->failed, bits.failed);
    }
    HW_SYNC();
    if (scratch->failed)
        return 0;
    HW_EACH_BY_WARP(table, plane->table_count)
        hw_make_entries(tables->sqrt_counts[table], tables->entries[table]);
    HW_SYNC();
    return end;
}

/* After the header comes the end of each stream but the last, in bytes from the first. */
HW_HOT uint32_t hw_stream_directory_size(const hw_plane *plane)
{
    return plane->table_count ? 4 * (hw_stream_count(plane) - 1) : 0;
}

#endif
