#include "tools/repack/chunk_writer.h"

#include "base/threads.h"
#include "tools/cli/message.h"
#include "tools/repack/properties.h"

#include <stdlib.h>
#include <zlib.h>

/* Of raw chunks; coding them takes up to three times as much. */
#define BATCH_BYTES (128 * HW_MIB)
#define MOST_CHUNKS_IN_BATCH 4096

const char *hw_code_gzip(const hw_chunk_writer *writer, const void *raw, size_t size, hw_stored_chunk *stored)
{
    size_t width = writer->element_size, count = size / width;
    uint8_t *shuffled = hw_allocate(size, 1);
    for (size_t byte = 0; byte < width; byte++)
        for (size_t i = 0; i < count; i++)
            shuffled[byte * count + i] = ((const uint8_t *)raw)[i * width + byte];
    uLongf length = compressBound(size);
    stored->bytes = hw_allocate(length, 1);
    int status = compress2(stored->bytes, &length, shuffled, size, HW_GZIP_LEVEL);
    stored->size = length;
    free(shuffled);
    return status == Z_OK ? NULL : zError(status);
}

/* An element that holds a marker in one array and not in the other; NULL if there is none. */
static const uint8_t *moved_marker(const hw_chunk_writer *writer, const uint8_t *raw, const uint8_t *decoded,
                                   size_t size)
{
    const h5warp_field *number = &writer->params.layout.fields[0];
    size_t total = size / number->width;
    for (size_t first = 0; first < total; first += HW_NUMBERS_PER_LOAD) {
        double before[HW_NUMBERS_PER_LOAD], after[HW_NUMBERS_PER_LOAD];
        size_t count = hw_least(HW_NUMBERS_PER_LOAD, total - first);
        hw_load_numbers(number, raw, first, count, before);
        hw_load_numbers(number, decoded, first, count, after);
        for (size_t i = 0; i < count; i++) {
            bool was_marker = hw_is_marker(&writer->markers, before[i]);
            if (before[i] != after[i] && (was_marker || hw_is_marker(&writer->markers, after[i])))
                return (was_marker ? raw : decoded) + (first + i) / number->count * writer->element_size;
        }
    }
    return NULL;
}

/* A chunk describes itself, so each may be coded with parameters of its own. It is decoded again unless
 * `decoded` is NULL. */
static h5warp_status encode(const h5warp_params *params, const void *raw, size_t size,
                            hw_stored_chunk *stored, void *decoded)
{
    size_t capacity = h5warp_encode_bound(size);
    if (!stored->bytes)
        stored->bytes = hw_allocate(capacity, 1);
    h5warp_status status = h5warp_encode(params, raw, stored->bytes, capacity, &stored->size);
    return status == H5WARP_OK && decoded ? h5warp_decode(stored->bytes, stored->size, decoded, size)
                                          : status;
}

static h5warp_status encode_losslessly(h5warp_params params, const void *raw, size_t size,
                                       hw_stored_chunk *stored)
{
    params.mode = H5WARP_LOSSLESS;
    params.bound = 0;
    return encode(&params, raw, size, stored, NULL);
}

const char *hw_code_keeping_markers(const hw_chunk_writer *writer, const void *raw, size_t size,
                                    hw_stored_chunk *stored)
{
    void *decoded = hw_allocate(size, 1);
    h5warp_params params = writer->params;
    h5warp_status status = encode(&params, raw, size, stored, decoded);
    const uint8_t *marker = status == H5WARP_OK ? moved_marker(writer, raw, decoded, size) : NULL;
    if (marker) {
        params.has_fill = 1;
        memcpy(params.fill, marker, writer->element_size);
        status = encode(&params, raw, size, stored, decoded);
        if (status == H5WARP_OK && moved_marker(writer, raw, decoded, size))
            status = encode_losslessly(params, raw, size, stored);
    }
    free(decoded);
    return status == H5WARP_OK ? NULL : h5warp_last_error();
}

const char *hw_code_keeping_values(const hw_chunk_writer *writer, const void *raw, size_t size,
                                   hw_stored_chunk *stored)
{
    void *decoded = hw_allocate(size, 1);
    h5warp_status status = encode(&writer->params, raw, size, stored, decoded);
    if (status == H5WARP_OK && memcmp(raw, decoded, size) != 0)
        status = encode_losslessly(writer->params, raw, size, stored);
    free(decoded);
    return status == H5WARP_OK ? NULL : h5warp_last_error();
}

typedef struct batch {
    const hw_chunk_writer *writer;
    const hw_box *slab;
    const uint8_t *values;
    hsize_t first;
    hw_stored_chunk *stored;
    char **failures;
} batch;

static void gather(const batch *self, const hw_box *part, uint8_t *raw)
{
    const hw_shape *chunk = &self->writer->chunk;
    size_t width = self->writer->element_size;
    if (!hw_same_shape(&part->size, chunk))
        for (size_t i = 0, count = hw_volume(chunk); i < count; i++)
            memcpy(raw + i * width, self->writer->fill, width);
    int last = chunk->rank - 1;
    size_t row = part->size.extent[last];
    hsize_t at[H5S_MAX_RANK] = {0};
    for (hsize_t rows = hw_volume(&part->size) / row; rows > 0; rows--) {
        size_t from = 0, to = 0;
        for (int axis = 0; axis <= last; axis++) {
            from =
                from * self->slab->size.extent[axis] + part->start[axis] - self->slab->start[axis] + at[axis];
            to = to * chunk->extent[axis] + at[axis];
        }
        memcpy(raw + to * width, self->values + from * width, row * width);
        for (int axis = last - 1; axis >= 0 && ++at[axis] == part->size.extent[axis]; axis--)
            at[axis] = 0;
    }
}

static void code_chunk(void *context, size_t index)
{
    const batch *self = context;
    const hw_chunk_writer *writer = self->writer;
    size_t size = hw_volume(&writer->chunk) * writer->element_size;
    uint8_t *raw = hw_allocate(size, 1);
    hw_box part = hw_cell(self->slab, &writer->chunk, self->first + index);
    gather(self, &part, raw);
    self->stored[index].bytes = NULL;
    const char *cause = writer->code(writer, raw, size, &self->stored[index]);
    self->failures[index] = cause ? hw_format("%s", cause) : NULL;
    free(raw);
}

void hw_write_chunks(const hw_chunk_writer *writer, const hw_box *box, const void *values)
{
    hw_shape grid = hw_grid(&box->size, &writer->chunk);
    size_t total = hw_volume(&grid), size = hw_volume(&writer->chunk) * writer->element_size;
    size_t most = hw_least(hw_divide_up(BATCH_BYTES, size), hw_least(total, MOST_CHUNKS_IN_BATCH));
    batch self = {
        writer, box, values, 0, hw_allocate(most, sizeof *self.stored), hw_allocate(most, sizeof(char *))};
    for (; self.first < total; self.first += most) {
        size_t count = hw_least(most, total - self.first);
        hw_parallel(count, code_chunk, &self);
        for (size_t i = 0; i < count; i++) {
            if (self.failures[i])
                hw_die_doing(self.failures[i]);
            hw_box part = hw_cell(box, &writer->chunk, self.first + i);
            hw_must(H5Dwrite_chunk(writer->dataset, H5P_DEFAULT, 0, part.start, self.stored[i].size,
                                   self.stored[i].bytes));
            free(self.stored[i].bytes);
        }
    }
    free(self.stored);
    free(self.failures);
}
