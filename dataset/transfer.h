/* The ways to carry out a request. */
#ifndef H5WARP_DATASET_TRANSFER_H
#define H5WARP_DATASET_TRANSFER_H

#include "dataset/plan.h"

/* Chooses among the ways below. */
h5warp_status hw_transfer(const hw_request *request);

/* The fast path: batches of chunks, through direct chunk I/O. */
h5warp_status hw_transfer_directly(const hw_request *request, const hw_io_plan *plan);

/* For a plan that converts: the fast path, slab by slab, with HDF5's conversion in between. */
h5warp_status hw_transfer_converting(const hw_request *request, const hw_io_plan *plan);

/* With H5Dwrite or H5Dread. GPU memory passes through the host. */
h5warp_status hw_transfer_through_hdf5(const hw_request *request);

#endif
