/* The HDF5 functions that the dataset calls use, from whichever copy of HDF5 the caller means. */
#ifndef H5WARP_HDF5_CALLS_H
#define H5WARP_HDF5_CALLS_H

#include "hdf5/binding.h"

/* H5F_ACC_RDWR, whose macro calls into HDF5. */
#define HW_READ_WRITE 1U

typedef struct hw_calls {
    H5WARP_HDF5_FUNCTIONS(HW_FUNCTION_MEMBER)
    H5WARP_HDF5_DATASET_FUNCTIONS(HW_FUNCTION_MEMBER)
    /* Each is NULL in some releases or builds. */
    herr_t (*read_chunk1)(hid_t, hid_t, const hsize_t *, uint32_t *, void *);
    herr_t (*read_chunk2)(hid_t, hid_t, const hsize_t *, uint32_t *, void *, size_t *);
    hid_t (*project_intersection)(hid_t, hid_t, hid_t);
    herr_t (*get_mpi_atomicity)(hid_t, hbool_t *);
} hw_calls;

/* `address` lies in HDF5, or in code that is linked with it. */
h5warp_status hw_bind_calls(const void *address, hw_calls *h5);

/* The deepest entry of HDF5's error stack, which the next HDF5 call clears. */
typedef struct hw_hdf5_error {
    char function[64];
    char text[384];
} hw_hdf5_error;

void hw_get_hdf5_error(const hw_calls *h5, hw_hdf5_error *error);

/* Sets h5warp_last_error() from HDF5's error stack. */
h5warp_status hw_hdf5_failed(const hw_calls *h5, const char *function);

#endif
