#include "hdf5/calls.h"

#include "base/error.h"

#include <stdio.h>

#define REQUIRED(name) {#name, offsetof(hw_calls, name), false},

static const hw_symbol symbols[] = {
    {"H5Dread_chunk", offsetof(hw_calls, read_chunk1), true},
    {"H5Dread_chunk2", offsetof(hw_calls, read_chunk2), true},
    {"H5Sselect_project_intersection", offsetof(hw_calls, project_intersection), true},
    {"H5Fget_mpi_atomicity", offsetof(hw_calls, get_mpi_atomicity), true},
    H5WARP_HDF5_FUNCTIONS(REQUIRED) H5WARP_HDF5_DATASET_FUNCTIONS(REQUIRED)};

h5warp_status hw_bind_calls(const void *address, hw_calls *h5)
{
    static _Thread_local const void *cached_address;
    static _Thread_local hw_calls cached;
    if (!address || address != cached_address) {
        cached_address = NULL;
        h5warp_status status = hw_bind(address, symbols, sizeof symbols / sizeof *symbols, &cached);
        if (status != H5WARP_OK)
            return status;
        if (!cached.read_chunk1 && !cached.read_chunk2)
            return hw_fail(H5WARP_ERROR_HDF5,
                           "this HDF5 cannot read chunks directly; that takes 1.10.3 or later");
        cached_address = address;
    }
    *h5 = cached;
    return H5WARP_OK;
}

static herr_t keep_first(unsigned depth, const H5E_error2_t *entry, void *context)
{
    hw_hdf5_error *error = context;
    if (depth == 0) {
        (void)snprintf(error->function, sizeof error->function, "%s",
                       entry->func_name ? entry->func_name : "");
        (void)snprintf(error->text, sizeof error->text, "%s", entry->desc ? entry->desc : "");
    }
    return 0;
}

void hw_get_hdf5_error(const hw_calls *h5, hw_hdf5_error *error)
{
    *error = (hw_hdf5_error){"", "HDF5 gave no cause"};
    h5->H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, error);
}

h5warp_status hw_hdf5_failed(const hw_calls *h5, const char *function)
{
    hw_hdf5_error error;
    hw_get_hdf5_error(h5, &error);
    return hw_fail(H5WARP_ERROR_HDF5, "%s failed: %s", function, error.text);
}
