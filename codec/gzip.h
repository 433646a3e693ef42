/* HDF5's standard gzip filter as a coding, with the filters that may come before it. A stored chunk is one
 * zlib stream (RFC 1950). Unlike h5warp's own format, its bytes may differ between back ends. */
#ifndef H5WARP_CODEC_GZIP_H
#define H5WARP_CODEC_GZIP_H

#include "codec/coding.h"

#define HW_GZIP_MAX_LEVEL 9

/* The steps from a chunk's values to its stored bytes, in order. */
typedef struct hw_gzip_plan {
    size_t raw_size;
    bool checksummed;      /* a Fletcher32 is appended to the values first, as netCDF and PyTables have it */
    uint32_t shuffle_size; /* the element size of the shuffle; 1 for none */
    int level;             /* 0 to HW_GZIP_MAX_LEVEL, as in zlib */
} hw_gzip_plan;

/* `settings` may be NULL. */
h5warp_status hw_new_gzip_coding(const hw_gzip_plan *plan, const h5warp_settings *settings,
                                 hw_coding **coding);

/* The steps that a stored chunk has skipped, as HDF5 lets any one chunk do. */
typedef struct hw_gzip_skips {
    bool checksum, shuffle, deflate;
} hw_gzip_skips;

/* Decodes one such chunk on the host. */
h5warp_status hw_gzip_decode_skipping(const hw_coding *coding, hw_gzip_skips skips, const uint8_t *stored,
                                      size_t stored_size, uint8_t *raw);

#endif
