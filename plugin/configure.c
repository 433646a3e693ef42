/* When a dataset is created: checks the user's setting, and expands it with what the chunks will hold. */
#include "plugin/configure.h"

#include "base/error.h"
#include "codec/backend.h"
#include "codec/element.h"
#include "hdf5/cd_values.h"
#include "hdf5/datatype.h"

#include <stdio.h>

/* The filter's entry in the dataset's pipeline, and what stands in front of it. */
typedef struct pipeline {
    unsigned flags;
    size_t count;
    unsigned values[H5WARP_MAX_CD_VALUES];
    hw_filter_settings settings;
    H5Z_filter_t obstacle; /* the first filter in front that is not a shuffle */
} pipeline;

static h5warp_status hdf5_failed(const char *function)
{
    return hw_fail(H5WARP_ERROR_HDF5, "%s failed on the dataset's creation properties", function);
}

static void note_filter_in_front(pipeline *line, H5Z_filter_t id, unsigned first_value)
{
    hw_filter_settings *settings = &line->settings;
    if (id == H5Z_FILTER_SHUFFLE && settings->shuffle_size == 0) {
        settings->shuffle_size = first_value; /* the shuffle has had its turn to note the element size */
        settings->checksum_shuffled = settings->input == HW_INPUT_CHECKSUMMED;
    } else if (settings->input == HW_INPUT_ARRAY) {
        line->obstacle = id;
        settings->input = id == H5Z_FILTER_FLETCHER32 ? HW_INPUT_CHECKSUMMED : HW_INPUT_BYTES;
    } else {
        settings->input = HW_INPUT_BYTES;
    }
}

static h5warp_status read_pipeline(const hw_filter_hdf5 *hdf5, hid_t dcpl, pipeline *line)
{
    *line = (pipeline){.settings = {.codec = H5WARP_SETTINGS_INIT, .input = HW_INPUT_ARRAY}};
    bool found = false;
    int filters = hdf5->H5Pget_nfilters(dcpl);
    for (int i = 0; i < filters; i++) {
        unsigned flags, values[H5WARP_MAX_CD_VALUES] = {0};
        size_t count = H5WARP_MAX_CD_VALUES;
        H5Z_filter_t id = hdf5->H5Pget_filter2(dcpl, (unsigned)i, &flags, &count, values, 0, NULL, NULL);
        if (id < 0)
            return hdf5_failed("H5Pget_filter2");
        if (id == H5WARP_FILTER_ID) {
            if (found)
                return hw_fail(H5WARP_ERROR_ARGUMENT,
                               "the filter is set twice on one dataset. Set it once, or change its setting "
                               "with H5Pmodify_filter");
            found = true;
            line->flags = flags;
            line->count = count;
            memcpy(line->values, values, sizeof values);
        } else if (!found) {
            note_filter_in_front(line, id, values[0]);
        }
    }
    return found ? H5WARP_OK : hdf5_failed("H5Pget_nfilters");
}

static h5warp_status refuse_obstacle(H5Z_filter_t id)
{
    static const char *const names[] = {
        [H5Z_FILTER_DEFLATE] = "gzip", [H5Z_FILTER_SHUFFLE] = "a second shuffle",
        [H5Z_FILTER_SZIP] = "szip",    [H5Z_FILTER_FLETCHER32] = "Fletcher32",
        [H5Z_FILTER_NBIT] = "N-bit",   [H5Z_FILTER_SCALEOFFSET] = "scale-offset"};
    bool named = id > 0 && (size_t)id < sizeof names / sizeof *names;
    return hw_fail(H5WARP_ERROR_ARGUMENT,
                   "a lossy mode needs the values themselves, but filter %d (%s) comes first. Remove that "
                   "filter, put it after h5warp, or use the lossless mode",
                   id, named ? names[id] : "a plugin");
}

/* Reads the declared fill value of a dataset of numbers or complex numbers. */
static h5warp_status read_fill(const hw_filter_hdf5 *hdf5, hid_t dcpl, hid_t type, bool floating,
                               h5warp_params *params)
{
    if (!hw_takes_fill(&params->layout, hdf5->H5Tget_size(type), floating))
        return H5WARP_OK;
    H5D_fill_value_t state;
    if (hdf5->H5Pfill_value_defined(dcpl, &state) < 0)
        return hdf5_failed("H5Pfill_value_defined");
    params->has_fill = state == H5D_FILL_VALUE_USER_DEFINED;
    if (params->has_fill && hdf5->H5Pget_fill_value(dcpl, type, params->fill) < 0)
        return hdf5_failed("H5Pget_fill_value");
    return H5WARP_OK;
}

static h5warp_status describe_dataset(const hw_filter_hdf5 *hdf5, hid_t dcpl, hid_t type,
                                      hw_filter_settings *settings)
{
    h5warp_params *params = &settings->params;
    hsize_t extents[H5S_MAX_RANK];
    int rank = hdf5->H5Pget_chunk(dcpl, H5S_MAX_RANK, extents);
    if (rank < 0)
        return hdf5_failed("H5Pget_chunk");
    bool floating;
    h5warp_status status = hw_describe_chunk(hdf5, type, rank, extents, &params->layout, &floating);
    if (status != H5WARP_OK)
        return status;
    if (!floating && !(settings->codec.integers && hw_is_plain_integer(hdf5, type, &params->layout))) {
        if (params->mode != H5WARP_LOSSLESS && settings->origin == HW_ORIGIN_PROGRAM &&
            hw_may_hold_floats(hdf5, type, &params->layout))
            fputs("h5warp: warning: the bound does not apply to this dataset's type, so it is lossless. "
                  "Records, array types, long double and opaque types (h5py's form of bfloat16) take no "
                  "bound; store plain floats, or leave the bound out\n",
                  stderr);
        params->mode = H5WARP_LOSSLESS;
        params->bound = 0;
    }
    status = read_fill(hdf5, dcpl, type, floating, params);
    return status == H5WARP_OK ? h5warp_check_params(params) : status;
}

h5warp_status hw_configure(const hw_filter_hdf5 *hdf5, hid_t dcpl, hid_t type)
{
    pipeline line;
    h5warp_params *params = &line.settings.params;
    h5warp_status status = read_pipeline(hdf5, dcpl, &line);
    if (status == H5WARP_OK)
        status = hw_read_request(line.count, line.values, &params->mode, &params->bound);
    if (status != H5WARP_OK)
        return status;
    line.settings.codec.integers = (line.values[0] & H5WARP_CD_INTEGERS) != 0;
    line.settings.origin = hw_origin_of_new_dataset(line.count, line.values);
    if (params->mode != H5WARP_LOSSLESS && line.settings.input != HW_INPUT_ARRAY)
        return refuse_obstacle(line.obstacle);
    status = describe_dataset(hdf5, dcpl, type, &line.settings);
    if (status == H5WARP_OK)
        status = hw_apply_guards(line.count, line.values, &line.settings);
    if (status == H5WARP_OK)
        status = hw_check_backend();
    if (status != H5WARP_OK)
        return status;
    line.settings.stand_in = hw_read_stand_in(line.count, line.values);
    hw_write_settings(&line.settings, line.values);
    if (hdf5->H5Pmodify_filter(dcpl, H5WARP_FILTER_ID, line.flags, H5WARP_MAX_CD_VALUES, line.values) < 0)
        return hdf5_failed("H5Pmodify_filter");
    return H5WARP_OK;
}
