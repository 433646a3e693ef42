/* Describes an HDF5 datatype to the codec. */
#ifndef H5WARP_HDF5_DATATYPE_H
#define H5WARP_HDF5_DATATYPE_H

#include "hdf5/binding.h"

/* Describes a chunk of `rank` extents. Sets `floating` if the type is one that the lossy modes apply to.
 * Fails on a chunk of over H5WARP_MAX_CHUNK_BYTES. */
h5warp_status hw_describe_chunk(const hw_filter_hdf5 *hdf5, hid_t type, int rank, const hsize_t *extents,
                                h5warp_layout *layout, bool *floating);

/* Whether the type, which `layout` describes, can take a bound on integers. Enums, such as h5py's booleans,
 * and bit fields cannot. */
bool hw_is_plain_integer(const hw_filter_hdf5 *hdf5, hid_t type, const h5warp_layout *layout);

/* Whether a user could expect a bound to apply to the type, which `layout` describes. Opaque types count,
 * because h5py stores bfloat16 and FP8 arrays as those. */
bool hw_may_hold_floats(const hw_filter_hdf5 *hdf5, hid_t type, const h5warp_layout *layout);

#endif
