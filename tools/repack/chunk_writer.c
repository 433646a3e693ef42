/* Nearly every slab goes through h5warp_write(). In two cases its chunks are coded here instead: when data
 * that is lossy already gets new chunks and must not change, and when a marker that the codec does not guard
 * is in danger, so that each chunk must be decoded again and checked. */
#include "tools/repack/chunk_writer.h"

#include "base/threads.h"
#include "dataset/box.h"
#include "tools/cli/message.h"
#include "tools/cli/share.h"
#include "tools/file/stored.h"
#include "tools/repack/rounding.h"

#include <stdatomic.h>
#include <stdlib.h>

/* The raw chunks that are coded at one time. Coding takes up to three times as much memory. */
#define BATCH_BYTES (128 * HW_MIB)

/* Small chunks each take some memory beyond their bytes. */
#define MOST_CHUNKS_IN_BATCH 4096

/* ---- Whether a marker is in danger ---- */

typedef struct marker_search {
    const hw_chunk_writer *writer;
    double markers[HW_MOST_MARKERS];
    size_t marker_count;
    const void *numbers;
    size_t count;
    atomic_bool found;
} marker_search;

/* No value further than this from a marker can be moved onto it. It is doubled to allow for rounding. */
static double reach_of(hw_setting setting, double marker)
{
    return 2 * (setting.mode == H5WARP_ABSOLUTE ? setting.bound
                                                : fabs(marker) * setting.bound / (1 - setting.bound));
}

/* Whether the codec is sure to keep a marker, and to turn no other value into it. */
static bool is_safe(const hw_chunk_writer *writer, double marker)
{
    const h5warp_field *number = &writer->source->number;
    if (marker == 0 && !writer->validity.zero_is_declared)
        return true;
    if (marker == writer->validity.missing_value && number->count == 1)
        return true;
    /* So large that the bound does not reach the next value of the type, as 1e20 is under an absolute bound.
     */
    double reach = reach_of(writer->plan->setting, marker);
    return hw_nearest_number(number, marker - reach) == marker &&
           hw_nearest_number(number, marker + reach) == marker;
}

static void search_task(void *context, size_t task)
{
    marker_search *self = context;
    size_t end = hw_least(self->count, (task + 1) * HW_NUMBERS_PER_TASK);
    for (size_t first = task * HW_NUMBERS_PER_TASK; first < end && !self->found;
         first += HW_NUMBERS_PER_LOAD) {
        double values[HW_NUMBERS_PER_LOAD];
        size_t count = hw_least(HW_NUMBERS_PER_LOAD, end - first);
        hw_load_numbers(&self->writer->source->number, self->numbers, first, count, values);
        for (size_t n = 0; n < self->marker_count; n++) {
            double marker = self->markers[n], reach = reach_of(self->writer->plan->setting, marker);
            for (size_t i = 0; i < count; i++)
                if (fabs(values[i] - marker) <= reach && values[i] != 0) /* the codec keeps zeros */
                    self->found = true;
        }
    }
}

bool hw_endangers_a_marker(const hw_chunk_writer *writer, const void *elements, size_t count)
{
    marker_search search = {
        .writer = writer, .numbers = elements, .count = count * writer->source->number.count};
    for (size_t i = 0; i < writer->validity.marker_count; i++)
        if (!is_safe(writer, writer->validity.markers[i]))
            search.markers[search.marker_count++] = writer->validity.markers[i];
    if (search.marker_count > 0)
        hw_parallel(hw_divide_up(search.count, HW_NUMBERS_PER_TASK), search_task, &search);
    return search.found;
}

/* ---- Coding one chunk, on any thread ---- */

static h5warp_status encode(const hw_chunk_writer *writer, const h5warp_params *params, void *raw,
                            hw_stored_chunk *stored)
{
    h5warp_chunk chunk = {.raw = raw, .stored = stored->bytes};
    h5warp_status status =
        h5warp_encode_with(params, &(h5warp_batch){.chunks = &chunk, .count = 1}, &writer->filter.codec);
    stored->size = chunk.stored_size;
    return status;
}

/* Puts back the original of each decoded value that may not change as it did. Returns whether there was any.
 */
static bool restore_values(const hw_chunk_writer *writer, const uint8_t *raw, uint8_t *decoded, size_t size)
{
    const h5warp_field *number = &writer->source->number;
    size_t total = size / number->width;
    bool restored = false;
    for (size_t first = 0; first < total; first += HW_NUMBERS_PER_LOAD) {
        double before[HW_NUMBERS_PER_LOAD], after[HW_NUMBERS_PER_LOAD];
        size_t count = hw_least(HW_NUMBERS_PER_LOAD, total - first);
        hw_load_numbers(number, raw, first, count, before);
        hw_load_numbers(number, decoded, first, count, after);
        for (size_t i = 0; i < count; i++) {
            if (!islessgreater(before[i], after[i]) ||
                hw_keeps_meaning(&writer->validity, before[i], after[i]))
                continue;
            size_t offset = (first + i) * number->width;
            memcpy(decoded + offset, raw + offset, number->width);
            restored = true;
        }
    }
    return restored;
}

/* Each stored chunk says how it was coded, so one may be lossless in a lossy dataset. Its values are then
 * either originals or the codec's own, so the bound also holds if another program rewrites it. */
const char *hw_code_checked(const hw_chunk_writer *writer, void *raw, size_t size, hw_stored_chunk *stored,
                            void *decoded)
{
    h5warp_params params = writer->filter.params;
    stored->bytes = hw_allocate(h5warp_encode_bound(size), 1);
    h5warp_status status = encode(writer, &params, raw, stored);
    if (status != H5WARP_OK || !decoded || writer->plan->already_lossy)
        return status == H5WARP_OK ? NULL : h5warp_last_error();
    status = h5warp_decode(stored->bytes, stored->size, decoded, size);
    if (status == H5WARP_OK && restore_values(writer, raw, decoded, size)) {
        params.mode = H5WARP_LOSSLESS;
        status = encode(writer, &params, decoded, stored);
    }
    return status == H5WARP_OK ? NULL : h5warp_last_error();
}

/* ---- Coding a slab chunk by chunk ---- */

typedef struct batch {
    const hw_chunk_writer *writer;
    const hw_box *slab;
    const uint8_t *values;
    void *fill;    /* one element, to pad edge chunks with */
    hsize_t first; /* among the slab's chunks */
    hw_stored_chunk *stored;
    char **failures;
} batch;

void hw_gather_chunk(const hw_box *slab, const void *values, size_t width, const void *fill,
                     const hw_box *part, const hw_shape *chunk, uint8_t *raw)
{
    if (!hw_same_shape(&part->size, chunk))
        for (size_t i = 0, count = hw_volume(chunk); i < count; i++)
            memcpy(raw + i * width, fill, width);
    uint64_t extent[H5S_MAX_RANK], in_slab[H5S_MAX_RANK], in_chunk[H5S_MAX_RANK];
    uint8_t *corner = (uint8_t *)values;
    for (int last = chunk->rank - 1, axis = last; axis >= 0; axis--) {
        extent[axis] = part->size.extent[axis];
        in_slab[axis] = axis == last ? width : in_slab[axis + 1] * slab->size.extent[axis + 1];
        in_chunk[axis] = axis == last ? width : in_chunk[axis + 1] * chunk->extent[axis + 1];
        corner += (part->start[axis] - slab->start[axis]) * in_slab[axis];
    }
    hw_box_copy copy;
    hw_describe_copy(&copy, (hw_view){raw, in_chunk}, (hw_view){corner, in_slab}, chunk->rank, extent, width);
    hw_copy_boxes(HW_ON_HOST, &copy, 1, 1, NULL); /* which cannot fail on the host */
}

static void code_chunk(void *context, size_t index)
{
    const batch *self = context;
    const hw_chunk_writer *writer = self->writer;
    size_t size = hw_volume(&writer->plan->chunk) * writer->source->array.element_size;
    uint8_t *raw = hw_allocate(2, size);
    hw_box part = hw_cell(self->slab, &writer->plan->chunk, self->first + index);
    hw_gather_chunk(self->slab, self->values, writer->source->array.element_size, self->fill, &part,
                    &writer->plan->chunk, raw);
    const char *cause = hw_code_checked(writer, raw, size, &self->stored[index], raw + size);
    self->failures[index] = cause ? hw_format("%s", cause) : NULL;
    free(raw);
}

static void write_checked(const hw_chunk_writer *writer, const hw_box *box, const void *values)
{
    const hw_shape *chunk = &writer->plan->chunk;
    hw_shape grid = hw_count_cells(&box->size, chunk);
    size_t total = hw_volume(&grid), size = hw_volume(chunk) * writer->source->array.element_size;
    size_t most = hw_least(hw_divide_up(BATCH_BYTES, size), hw_least(total, MOST_CHUNKS_IN_BATCH));
    batch self = {.writer = writer,
                  .slab = box,
                  .values = values,
                  .fill = hw_fill_element(writer->source),
                  .stored = hw_allocate(most, sizeof *self.stored),
                  .failures = hw_allocate(most, sizeof *self.failures)};
    for (; self.first < total; self.first += most) {
        size_t count = hw_least(most, total - self.first);
        hw_parallel(count, code_chunk, &self);
        for (size_t i = 0; i < count; i++) {
            if (self.failures[i])
                hw_die_doing(self.failures[i]);
            hw_box part = hw_cell(box, chunk, self.first + i);
            hw_must(H5Dwrite_chunk(writer->copy, H5P_DEFAULT, 0, part.start, self.stored[i].size,
                                   self.stored[i].bytes));
            free(self.stored[i].bytes);
        }
    }
    free(self.fill);
    free(self.stored);
    free(self.failures);
}

/* ---- Choosing the way ---- */

hw_chunk_writer hw_make_chunk_writer(const hw_dataset *source, const hw_storage_plan *plan, hid_t copy)
{
    hw_chunk_writer writer = {.source = source, .plan = plan, .copy = copy};
    if (plan->setting.mode == H5WARP_LOSSLESS)
        return writer;
    writer.validity = hw_read_validity(source);
    if (plan->route == HW_ROUTE_H5WARP) {
        HW_SCOPED creation = hw_must(H5Dget_create_plist(copy));
        writer.filter = hw_read_filter_settings(creation);
        if (hw_runs_beside_others())
            writer.filter.codec.backend = H5WARP_BACKEND_CPU;
        writer.filter.codec.adds_no_loss = plan->already_lossy;
    }
    return writer;
}

void hw_write_chunks(const hw_chunk_writer *writer, const hw_box *box, void *values)
{
    const hw_storage_plan *plan = writer->plan;
    size_t count = hw_volume(&box->size);
    bool lossy = plan->setting.mode != H5WARP_LOSSLESS, gzip = plan->route == HW_ROUTE_GZIP;
    if (lossy && gzip)
        hw_round_values(writer->source, &writer->validity, plan->setting, values, count);
    if (lossy && !gzip && (plan->already_lossy || hw_endangers_a_marker(writer, values, count)))
        write_checked(writer, box, values);
    else
        hw_write_box(writer->source, writer->copy, box, values);
}
