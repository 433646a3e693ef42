/* Gives a compressed dataset the chunk cache that small reads and writes need. With too small a cache, HDF5
 * decodes and encodes a whole chunk for every row that a program touches. */
#ifndef H5WARP_RUN_CACHE_H
#define H5WARP_RUN_CACHE_H

#include "run/storage.h"

typedef struct hw_raised_cache {
    size_t bytes; /* 0 if the cache is to stay as it is */
    hid_t access; /* otherwise, a copy of the program's access properties with the larger cache */
} hw_raised_cache;

/* For a dataset that is about to be created with `access`, or for `opened`, which was opened with it. */
hw_raised_cache hw_raise_cache(hw_hdf5 *h5, const hw_storage *storage, hid_t access, hid_t opened);

/* Counts the cache against the process's limit for as long as `dataset` is open, and closes the properties.
 */
void hw_finish_raising_cache(hw_hdf5 *h5, const hw_raised_cache *cache, hid_t dataset);

/* A cache's size is fixed on opening, before the chunks are known. So this may close an object that was just
 * opened, and open it again. It returns the identifier for the program. */
hid_t hw_reopen_with_cache(hw_hdf5 *h5, hid_t opened, hid_t location, const char *name, hid_t access);

/* The size of all raised caches together. It may still count some that have been closed. */
size_t hw_raised_bytes(void);

/* The size of an open dataset's cache. */
size_t hw_cache_bytes(const hw_hdf5 *h5, hid_t dataset);

#endif
