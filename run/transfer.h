/* Routes a program's reads and writes: large ones to the batched path, and the rest to HDF5. */
#ifndef H5WARP_RUN_TRANSFER_H
#define H5WARP_RUN_TRANSFER_H

#include "run/library.h"

/* The arguments of H5Dread or H5Dwrite. */
typedef struct hw_transfer_call {
    bool writing;
    hid_t dataset, memory_type, memory_space, file_space, transfer_list;
    void *buffer;
} hw_transfer_call;

/* True if the batched path has carried the call out, with `result` as its outcome. Otherwise it is for HDF5.
 */
bool hw_try_batched(hw_hdf5 *h5, const hw_transfer_call *call, herr_t *result);

/* Whether any call to the dataset could take the batched path. */
bool hw_may_batch(hw_hdf5 *h5, hid_t dataset);

/* After H5close, HDF5 gives out the same identifiers again. */
void hw_forget_routes(hw_hdf5 *h5);

#endif
