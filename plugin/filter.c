/* The callbacks that HDF5 calls. Each learns which copy of HDF5 is calling from its return address. */
#include "plugin/chunk.h"
#include "plugin/configure.h"

#include <stdio.h>

/* Puts h5warp_last_error() on HDF5's error stack, and on stderr too, because HDF5 1.14, h5repack and netCDF
 * each drop the text in some cases. */
static void report_failure(const void *caller, const char *action)
{
    char text[640];
    snprintf(text, sizeof text, "h5warp: %s: %s", action, h5warp_last_error());
    fprintf(stderr, "%s\n", text);

    hw_filter_hdf5 hdf5;
    if (hw_bind_filter(caller, &hdf5) != H5WARP_OK)
        return;
    /* HDF5's own error classes are variables, of which a lookup may find dead copies. These identifiers
     * live until HDF5 closes, since any call to release them would also clear the stack. */
    hid_t errors = hdf5.H5Eregister_class("h5warp", "h5warp", H5WARP_VERSION);
    hid_t major = hdf5.H5Ecreate_msg(errors, H5E_MAJOR, "h5warp filter");
    hid_t minor = hdf5.H5Ecreate_msg(errors, H5E_MINOR, action);
    hdf5.H5Epush2(H5E_DEFAULT, "filter.c", __func__, __LINE__, errors, major, minor, "%s", text);
}

static herr_t set_local(hid_t dcpl, hid_t type, hid_t space)
{
    (void)space;
    if (dcpl < 0) /* a group's links, which are coded as bytes */
        return 0;
    const void *caller = __builtin_return_address(0);
    hw_filter_hdf5 hdf5;
    if (hw_bind_filter(caller, &hdf5) == H5WARP_OK && hw_configure(&hdf5, dcpl, type) == H5WARP_OK)
        return 0;
    report_failure(caller, "cannot create the dataset");
    return -1;
}

static size_t filter(unsigned flags, size_t count, const unsigned values[], size_t size, size_t *capacity,
                     void **bytes)
{
    bool reading = flags & H5Z_FLAG_REVERSE;
    hw_chunk_buffer buffer = {*bytes, size, *capacity, __builtin_return_address(0)};
    hw_filter_settings settings;
    h5warp_status status = hw_read_settings(count, values, &settings);
    if (status == H5WARP_OK)
        status = reading ? hw_decode_chunk(&settings, &buffer) : hw_encode_chunk(&settings, &buffer);
    if (status != H5WARP_OK) {
        report_failure(buffer.owner, reading ? "cannot read a chunk" : "cannot compress a chunk");
        return 0;
    }
    *bytes = buffer.bytes;
    *capacity = buffer.capacity;
    return buffer.size;
}

const H5Z_class2_t *h5warp_filter_class(void)
{
    static const H5Z_class2_t filter_class = {.version = H5Z_CLASS_T_VERS,
                                              .id = H5WARP_FILTER_ID,
                                              .encoder_present = 1,
                                              .decoder_present = 1,
                                              .name = "h5warp",
                                              .set_local = set_local,
                                              .filter = filter};
    return &filter_class;
}
