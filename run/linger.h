/* Keeps a dataset open that h5py opens and closes for each small call, as in `file["t"][i] = row`. HDF5 drops
 * the chunk cache with the last identifier, and would code a whole chunk for every row. */
#ifndef H5WARP_RUN_LINGER_H
#define H5WARP_RUN_LINGER_H

#include "run/library.h"

/* Comes before the code at `caller` gives up a reference to any identifier. Like the next, it returns
 * false, with an error on HDF5's stack, if the chunks of a dataset could not be stored. */
bool hw_before_letting_go(hw_hdf5 *h5, hid_t identifier, const void *caller);

/* Comes before a call that would notice the datasets that are kept. */
bool hw_close_lingering(hw_hdf5 *h5);

#endif
