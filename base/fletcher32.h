/* The checksum that HDF5's Fletcher32 filter appends to a chunk. */
#ifndef H5WARP_BASE_FLETCHER32_H
#define H5WARP_BASE_FLETCHER32_H

#include "h5warp_codec.h"

#define HW_FLETCHER32_BYTES 4

/* Writes the checksum of `size` bytes after them. */
void hw_append_fletcher32(uint8_t *bytes, size_t size);

/* Fails with H5WARP_ERROR_DAMAGED unless the `size` bytes end in the checksum of the rest. */
h5warp_status hw_check_fletcher32(const uint8_t *bytes, size_t size);

#endif
