/* Decides what a new dataset gets, and creates it. */
#ifndef H5WARP_RUN_CREATE_H
#define H5WARP_RUN_CREATE_H

#include "run/library.h"

/* The arguments of H5Dcreate2. The name is NULL for H5Dcreate_anon. */
typedef struct hw_creation_call {
    hid_t location;
    const char *name;
    hid_t type, space, link_creation, creation, access;
} hw_creation_call;

/* Returns the compressed dataset. A negative result means that the call is to go to HDF5 as it is, which also
 * gives a bad call HDF5's own error. */
hid_t hw_create_compressed(hw_hdf5 *h5, const hw_creation_call *call);

#endif
