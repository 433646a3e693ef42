/* Turns a dataset's filters into a coding. The pipelines, with what is optional in brackets:
 *
 *     [shuffle] h5warp [Fletcher32]
 *     [Fletcher32] [shuffle] gzip [Fletcher32] */
#include "dataset/filters.h"

#include "base/fletcher32.h"
#include "codec/gzip.h"
#include "hdf5/cd_values.h"

typedef struct filter {
    uint32_t bit; /* in a chunk's filter mask; 0 if there is no such filter */
    size_t count;
    unsigned values[H5WARP_MAX_CD_VALUES];
} filter;

typedef struct filter_reader {
    const hw_calls *h5;
    hid_t creation;
    int next, count;
} filter_reader;

/* Takes the next filter of the pipeline if it has this identifier. */
static filter take_filter(filter_reader *reader, H5Z_filter_t id)
{
    filter found = {.count = H5WARP_MAX_CD_VALUES};
    unsigned flags;
    if (reader->next >= reader->count ||
        reader->h5->H5Pget_filter2(reader->creation, (unsigned)reader->next, &flags, &found.count,
                                   found.values, 0, NULL, NULL) != id)
        return (filter){0};
    found.bit = 1U << reader->next++;
    return found;
}

/* The filter undoes a shuffle that it was told of, so the two together store the plain array. */
static bool make_h5warp_coding(const hw_request *request, const filter *shuffle, const filter *h5warp,
                               hw_coding **coding)
{
    hw_filter_settings settings;
    if (h5warp->count > H5WARP_MAX_CD_VALUES ||
        hw_read_settings(h5warp->count, h5warp->values, &settings) != H5WARP_OK)
        return false;
    settings.codec.backend = request->settings.backend;
    settings.codec.threads = request->settings.threads;
    return settings.input == HW_INPUT_ARRAY && settings.shuffle_size == shuffle->values[0] &&
           hw_new_coding(&settings.params, &settings.codec, coding) == H5WARP_OK;
}

/* HDF5 refuses to run either filter unless it has exactly one value. */
static bool make_gzip_coding(const hw_request *request, hw_gzip_plan plan, const filter *shuffle,
                             const filter *gzip, hw_coding **coding)
{
    if (gzip->count != 1 || gzip->values[0] > HW_GZIP_MAX_LEVEL || (shuffle->bit && shuffle->count != 1))
        return false;
    plan.shuffle_size = shuffle->bit ? shuffle->values[0] : 1;
    plan.level = (int)gzip->values[0];
    return hw_new_gzip_coding(&plan, &request->settings, coding) == H5WARP_OK;
}

bool hw_read_filters(const hw_request *request, hid_t creation, size_t chunk_bytes, hw_filters *filters)
{
    filter_reader reader = {request->h5, creation, 0, request->h5->H5Pget_nfilters(creation)};
    filter first = take_filter(&reader, H5Z_FILTER_FLETCHER32);
    filter shuffle = take_filter(&reader, H5Z_FILTER_SHUFFLE);
    filter gzip = take_filter(&reader, H5Z_FILTER_DEFLATE);
    filter h5warp = gzip.bit || first.bit ? (filter){0} : take_filter(&reader, H5WARP_FILTER_ID);
    filter last = take_filter(&reader, H5Z_FILTER_FLETCHER32);
    *filters = (hw_filters){NULL, first.bit, shuffle.bit, gzip.bit, last.bit};
    if (reader.next != reader.count)
        return false;
    if (gzip.bit)
        return make_gzip_coding(request, (hw_gzip_plan){.raw_size = chunk_bytes, .checksummed = first.bit},
                                &shuffle, &gzip, &filters->coding);
    return h5warp.bit && make_h5warp_coding(request, &shuffle, &h5warp, &filters->coding) &&
           filters->coding->raw_size == chunk_bytes;
}

h5warp_status hw_decode_masked_gzip(const hw_filters *filters, uint32_t mask, const uint8_t *stored,
                                    size_t stored_size, uint8_t *raw)
{
    if (filters->last_fletcher32 & ~mask) {
        h5warp_status status = hw_check_fletcher32(stored, stored_size);
        if (status != H5WARP_OK)
            return status;
        stored_size -= HW_FLETCHER32_BYTES;
    }
    hw_gzip_skips skips = {mask & filters->first_fletcher32, mask & filters->shuffle, mask & filters->gzip};
    return hw_gzip_decode_skipping(filters->coding, skips, stored, stored_size, raw);
}
