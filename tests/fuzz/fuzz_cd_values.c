/* The input is a count, that many cd_values, and a chunk. Whatever the values are, they are refused or
 * describe a dataset that codes correctly. */
#include "codec/element.h"
#include "plugin/chunk.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_COUNT = 24, MAX_CODED_BYTES = 1 << 12, TAG_SLOT = 3, TAG = 0x57525001 };

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void check_request(size_t count, const unsigned *values)
{
    h5warp_mode mode;
    double bound;
    if (hw_read_request(count, values, &mode, &bound) == H5WARP_OK)
        require(mode == H5WARP_LOSSLESS ? bound == 0 : bound > 0 && isfinite(bound));
}

static void check_rewriting(const unsigned *values, const hw_filter_settings *settings)
{
    unsigned first[H5WARP_MAX_CD_VALUES] = {values[0], values[1], values[2]};
    unsigned second[H5WARP_MAX_CD_VALUES] = {values[0], values[1], values[2]};
    hw_filter_settings again;
    require(hw_fields_fit(&settings->params.layout));
    hw_write_settings(settings, first);
    require(hw_read_settings(H5WARP_MAX_CD_VALUES, first, &again) == H5WARP_OK);
    require(again.params.mode == settings->params.mode && again.params.bound == settings->params.bound);
    require(h5warp_raw_size(&again.params.layout) == h5warp_raw_size(&settings->params.layout));
    hw_write_settings(&again, second);
    require(memcmp(first, second, sizeof first) == 0);
}

/* The chunk is `bytes`, repeated or cut to `size`. */
static void check_round_trip(const hw_filter_settings *settings, const uint8_t *bytes, size_t length,
                             size_t size)
{
    uint8_t original[MAX_CODED_BYTES];
    for (size_t i = 0; i < size; i++)
        original[i] = length ? bytes[i % length] : 0;
    hw_chunk_buffer buffer = {malloc(size), size, size, (const void *)require};
    require(buffer.bytes);
    memcpy(buffer.bytes, original, size);
    require(hw_encode_chunk(settings, &buffer) == H5WARP_OK);
    require(buffer.size != size && buffer.size <= buffer.capacity);
    require(hw_decode_chunk(settings, &buffer) == H5WARP_OK && buffer.size == size);
    require(settings->params.mode != H5WARP_LOSSLESS || memcmp(buffer.bytes, original, size) == 0);
    free(buffer.bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t count = size ? data[0] % (MAX_COUNT + 1) : 0, used = 1 + count * sizeof(unsigned);
    if (size < used)
        return 0;
    /* Exactly as many as there are, so that a read past the count is caught. */
    unsigned *values = count ? malloc(count * sizeof *values) : NULL;
    if (values)
        memcpy(values, data + 1, count * sizeof *values);
    else
        count = 0;
    /* Half of the inputs get the right tag and small numbers, which chance would seldom give. */
    if (count == H5WARP_MAX_CD_VALUES && data[0] >= 128) {
        values[0] = values[0] % 5 | (values[0] & (H5WARP_CD_FAST | H5WARP_CD_INTEGERS));
        values[TAG_SLOT] = TAG;
        values[TAG_SLOT + 1] &= 0x1F03;
        for (int slot = TAG_SLOT + 2; slot < TAG_SLOT + 7; slot++)
            values[slot] %= 32;
    }

    check_request(count, values);
    hw_filter_settings settings;
    if (hw_read_settings(count, values, &settings) == H5WARP_OK) {
        size_t chunk_size = size - used;
        if (settings.input != HW_INPUT_BYTES) {
            require(count == H5WARP_MAX_CD_VALUES);
            check_rewriting(values, &settings);
            chunk_size = h5warp_raw_size(&settings.params.layout) +
                         (settings.input == HW_INPUT_CHECKSUMMED ? HW_FLETCHER32_BYTES : 0);
        }
        if (chunk_size > 0 && chunk_size <= MAX_CODED_BYTES)
            check_round_trip(&settings, data + used, size - used, chunk_size);
    }
    free(values);
    return 0;
}
