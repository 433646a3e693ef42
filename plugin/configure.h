/* The filter's part in creating a dataset. */
#ifndef H5WARP_PLUGIN_CONFIGURE_H
#define H5WARP_PLUGIN_CONFIGURE_H

#include "hdf5/binding.h"

/* Checks the user's setting, and stores what coding will need in the dataset's cd_values. HDF5 may call it
 * again on its own result, for another type and shape. */
h5warp_status hw_configure(const hw_filter_hdf5 *hdf5, hid_t dcpl, hid_t type);

#endif
