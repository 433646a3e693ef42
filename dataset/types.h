/* Tells whether elements can pass between memory and a dataset without HDF5's type conversion. */
#ifndef H5WARP_DATASET_TYPES_H
#define H5WARP_DATASET_TYPES_H

#include "hdf5/calls.h"

/* Gives 1 if the bytes can be copied as they are. Gives 2, 4 or 8 if the conversion is to reverse the bytes
 * of every value of that width. Gives 0 for any other conversion. */
size_t hw_swap_width(const hw_calls *h5, hid_t memory_type, hid_t file_type);

#endif
