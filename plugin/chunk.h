/* Codes one chunk in the buffer that HDF5 lends to a filter. */
#ifndef H5WARP_PLUGIN_CHUNK_H
#define H5WARP_PLUGIN_CHUNK_H

#include "hdf5/cd_values.h"

typedef struct hw_chunk_buffer {
    void *bytes;
    size_t size, capacity;
    const void *owner; /* an address in the copy of HDF5 that will free `bytes` */
} hw_chunk_buffer;

/* Both leave their result in `buffer`, replacing its memory only if that is too small. A failure to encode
 * leaves it untouched, because HDF5 then stores it if the filter is optional. */
h5warp_status hw_encode_chunk(const hw_filter_settings *settings, hw_chunk_buffer *buffer);
h5warp_status hw_decode_chunk(const hw_filter_settings *settings, hw_chunk_buffer *buffer);

#endif
