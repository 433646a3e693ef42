/* The HDF5 functions that the dataset calls use, from whichever copy of HDF5 the caller means. */
#ifndef H5WARP_HDF5_CALLS_H
#define H5WARP_HDF5_CALLS_H

#include "hdf5/binding.h"

/* H5F_ACC_RDWR, whose macro calls into HDF5. */
#define HW_READ_WRITE 1U

typedef struct hw_calls {
    H5WARP_HDF5_FUNCTIONS(HW_FUNCTION_MEMBER)
    H5WARP_HDF5_DATASET_FUNCTIONS(HW_FUNCTION_MEMBER)
    /* Each of the rest may be NULL: some builds of HDF5 lack it, or a static program does not list it. */
    herr_t (*read_chunk1)(hid_t, hid_t, const hsize_t *, uint32_t *, void *);
    herr_t (*read_chunk2)(hid_t, hid_t, const hsize_t *, uint32_t *, void *, size_t *);
    hid_t (*project_intersection)(hid_t, hid_t, hid_t);
    herr_t (*get_mpi_atomicity)(hid_t, hbool_t *);
    herr_t (*get_alloc_time)(hid_t, H5D_alloc_time_t *);
    herr_t (*convert)(hid_t, hid_t, size_t, void *, void *, hid_t);
    herr_t (*auto_is_v2)(hid_t, unsigned *);
    herr_t (*get_auto1)(herr_t (**)(void *), void **);
    herr_t (*set_auto1)(herr_t (*)(void *), void *);
} hw_calls;

/* `address` lies in HDF5, or in code that is linked with it. The table lasts as long as the process. */
h5warp_status hw_bind_calls(const void *address, const hw_calls **h5);

/* Runs `body` as if it were a single HDF5 call. On a thread-safe HDF5, no other thread gets into the library
 * until it returns. The errors of the calls that it makes do not reach the program's error handler. */
h5warp_status hw_run_as_one_call(const hw_calls *h5, h5warp_status (*body)(void *context), void *context);

/* For any object in the file. It leaves an error on HDF5's stack if the answer is no. */
bool hw_is_mpi_file(const hw_calls *h5, hid_t object);

/* These two read HDF5's error stack, so they must directly follow the call that failed. */

/* Sets h5warp_last_error() to the root cause. */
h5warp_status hw_hdf5_failed(const hw_calls *h5, const char *function);

/* Whether the root cause has the same major and minor error codes as the call itself reported. If not, a
 * lower layer of HDF5 failed, such as the file driver, an index or a filter. */
bool hw_failed_in_own_layer(const hw_calls *h5);

#endif
