/* Writing headers and listed values, and the staging buffer in which a chunk's encoded units wait to be
 * joined. */
#ifndef H5WARP_ENCODER_V1_WRITE_H
#define H5WARP_ENCODER_V1_WRITE_H

#include "format/v1/unit.h"

/* By a thread block: writes all that comes before the streams' directory. Returns its size, or 0 if a
 * record is too long. Records are written side by side into `record_buffers`, which has HW_MAX_RECORD
 * bytes for each, and then joined. */
HW_INLINE uint32_t hw_write_plane_header(hw_plane *plane, hw_tables *tables, uint8_t *out,
                                         uint8_t *record_buffers, hw_record_scratch *scratch)
{
    uint32_t records = hw_record_count(plane), *starts = scratch->starts;
    hw_clear_together(scratch, sizeof *scratch);
    HW_EACH_ACROSS_WARPS(record, records) {
        hw_bits bits = hw_bits_writer(record_buffers + (size_t)record * HW_MAX_RECORD, HW_MAX_RECORD);
        starts[record + 1] = hw_plane_record(&bits, plane, tables, record);
        hw_atomic_max(&scratch->failed, bits.failed);
    }
    HW_SYNC();
    if (HW_FIRST_THREAD) {
        hw_bits bits = hw_bits_writer(out, HW_MAX_PLANE_FIELDS);
        uint32_t fields = hw_plane_fields(&bits, plane);
        starts[0] = fields + records;
        for (uint32_t record = 0; record < records; record++) {
            out[fields + record] = (uint8_t)starts[record + 1];
            starts[record + 1] += starts[record];
        }
        out[starts[records]] = 0;
    }
    HW_SYNC();
    HW_EACH_BY_WARP(record, records)
        for (uint32_t i = HW_WARP_LANE; i < starts[record + 1] - starts[record]; i += HW_WARP_SIZE)
            out[starts[record] + i] = record_buffers[record * HW_MAX_RECORD + i];
    HW_SYNC();
    return scratch->failed ? 0 : HW_ROUND_UP(starts[records], 2);
}

/* Writes the header, and returns the size of the whole unit, or UINT32_MAX if a part is too large to be
 * stored. */
HW_INLINE uint32_t hw_write_unit_header(hw_unit *unit, uint8_t *out)
{
    hw_bits bits = hw_bits_writer(out, HW_MAX_UNIT_HEADER);
    hw_unit_header(&bits, unit);
    return bits.failed ? UINT32_MAX : unit->starts[HW_PARTS];
}

HW_HOT void hw_write_listed(uint8_t *list, const hw_place *place, uint32_t entry, uint32_t position,
                            uint64_t word)
{
    list += (size_t)entry * hw_list_entry_size(place);
    hw_store(list, position, HW_POSITION_BYTES);
    hw_store(list + HW_POSITION_BYTES, word, place->width);
}

/* Where a unit starts in the staging buffer, which has space for each unit's raw words. For unit number
 * plan->units, this is the size of the whole buffer. */
HW_INLINE size_t hw_staging_offset(const hw_plan *plan, uint32_t unit)
{
    const size_t slack = 2 * HW_RAW_HEADER, values = HW_ROUND_UP((size_t)plan->box_values, 2);
    size_t box = unit / plan->columns, column = unit % plan->columns;
    size_t offset = column ? hw_plan_place(plan, unit).column_offset : 0;
    return (box * plan->element_size + offset) * values + unit * slack;
}

#endif
