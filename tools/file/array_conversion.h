/* Replaces HDF5's conversion of array types that hold variable-length values.
 *
 * HDF5's own, in 1.10 at least, uses one background buffer for every array in a write. Converting the second
 * array of records then frees the strings and sequences that were just stored for the first, and the write
 * reports success. */
#ifndef H5WARP_TOOLS_FILE_ARRAY_CONVERSION_H
#define H5WARP_TOOLS_FILE_ARRAY_CONVERSION_H

void hw_register_array_conversion(void);

#endif
