/* The checksum that HDF5's Fletcher32 filter appends to a chunk. */
#ifndef H5WARP_HDF5_FLETCHER32_H
#define H5WARP_HDF5_FLETCHER32_H

#include "hdf5/cd_values.h"

/* Writes the checksum of `size` bytes after them. */
void hw_append_fletcher32(uint8_t *bytes, size_t size);

/* Whether `size` bytes are followed by their checksum. */
bool hw_check_fletcher32(const uint8_t *bytes, size_t size);

#endif
