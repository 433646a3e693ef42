/* How a dataset is stored, and how the program believes that it is. */
#ifndef H5WARP_RUN_STORAGE_H
#define H5WARP_RUN_STORAGE_H

#include "run/library.h"

/* Gzip, with the shuffle and the checksum that often go with it, in their order. It may be empty. */
typedef struct hw_gzip_filters {
    int count;
    H5Z_filter_t ids[3];
    unsigned level;
} hw_gzip_filters;

typedef enum hw_compressor { HW_NO_COMPRESSOR, HW_BY_GZIP, HW_BY_H5WARP } hw_compressor;

typedef struct hw_storage {
    hw_compressor compressor;
    size_t element_size;

    /* The rest is set only where there is a compressor. */
    bool disguised; /* the launcher chose the filters, and the program believes in `believed` */
    hw_gzip_filters believed;
    int rank;
    hsize_t extent[H5S_MAX_RANK], limit[H5S_MAX_RANK], chunk[H5S_MAX_RANK];
    size_t chunk_bytes;
} hw_storage;

/* Finds no compressor in anything but an open dataset, and prints no error for it. */
void hw_inspect_storage(const hw_hdf5 *h5, hid_t dataset, hw_storage *storage);

hw_compressor hw_compressor_in(const hw_hdf5 *h5, hid_t creation);

/* False if the properties have any other filter. */
bool hw_get_gzip_filters(const hw_hdf5 *h5, hid_t creation, hw_gzip_filters *filters);

/* Each replaces all the filters of `creation`, and returns false on failure. The last two leave a mark by
 * which hw_inspect_storage knows them for the launcher's. */
bool hw_set_gzip_filters(const hw_hdf5 *h5, hid_t creation, const hw_gzip_filters *filters,
                         size_t element_size);
bool hw_set_disguised_h5warp(const hw_hdf5 *h5, hid_t creation, h5warp_mode mode, double bound,
                             bool is_integer, const hw_gzip_filters *believed);
bool hw_set_disguised_gzip(const hw_hdf5 *h5, hid_t creation);

/* The absolute path of `name` as seen from `location`, or of `location` itself for a NULL name. It is to be
 * freed, and NULL if there is none. */
char *hw_path_of(const hw_hdf5 *h5, hid_t location, const char *name);

/* Whether --exclude names an open dataset. */
bool hw_is_excluded(const hw_hdf5 *h5, hid_t dataset);

/* Whether the object lies in a file that HDF5 writes itself, and not through another VOL connector. */
bool hw_is_native(const hw_hdf5 *h5, hid_t object);

#endif
