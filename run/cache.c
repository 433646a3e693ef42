/* Sizes chunk caches, within one limit for the process. */
#include "run/cache.h"

#include "base/inline.h"

#define MIB ((size_t)1 << 20)

/* For all raised caches together. A cache takes memory only as small calls fill it. */
#define CACHE_LIMIT_BYTES (384 * MIB)

/* A dataset gets up to this share of what is left beyond its least need, for programs that sweep it in
 * another order than it is stored in. */
#define SPARE_SHARE 4

/* HDF5's smallest default, in 1.10 to 1.14. */
#define DEFAULT_CACHE_BYTES MIB

/* HDF5 keeps one chunk in each slot of a hash table, and advises ten or more slots for each chunk. */
enum { SLOTS_PER_CHUNK = 10, LEAST_SLOTS = 521, MOST_SLOTS = 1 << 20 };

static atomic_size_t granted;

/* Takes back the caches of datasets that have been closed. Returns a free entry, or -1. */
static int free_entry(hw_hdf5 *h5)
{
    int found = -1;
    for (int i = 0; i < HW_RAISED_CACHES; i++) {
        if (h5->raised_caches[i].bytes && h5->H5Iis_valid(h5->raised_caches[i].dataset) <= 0) {
            granted -= h5->raised_caches[i].bytes;
            h5->raised_caches[i].bytes = 0;
        }
        found = h5->raised_caches[i].bytes ? found : i;
    }
    return found;
}

/* The bytes of the chunks that lie side by side along the axes from `first` on. */
static double bytes_across(const hw_storage *storage, int first)
{
    double bytes = (double)storage->chunk_bytes;
    for (int axis = first; axis < storage->rank; axis++)
        bytes *= fmax(1, ceil((double)storage->extent[axis] / (double)storage->chunk[axis]));
    return bytes;
}

/* A program that goes through the array in order comes back to a chunk once for each step along the slowest
 * axis that the chunk has depth in. Meanwhile it passes through all the chunks beside it. */
static size_t wanted_bytes(const hw_storage *storage)
{
    int deep_axis = 0;
    while (deep_axis < storage->rank - 1 && storage->chunk[deep_axis] == 1)
        deep_axis++;
    double left = (double)(CACHE_LIMIT_BYTES - hw_raised_bytes());
    double needed = bytes_across(storage, deep_axis + 1),
           spare = fmin(bytes_across(storage, 0), left / SPARE_SHARE);
    double wanted = needed <= left ? fmax(needed, spare) : spare;
    return (size_t)(wanted / (double)storage->chunk_bytes) * storage->chunk_bytes;
}

size_t hw_raised_bytes(void)
{
    return HW_MIN(granted, CACHE_LIMIT_BYTES);
}

size_t hw_cache_bytes(const hw_hdf5 *h5, hid_t dataset)
{
    size_t bytes = 0;
    hid_t access = h5->H5Dget_access_plist(dataset);
    h5->H5Pget_chunk_cache(access, NULL, &bytes, NULL);
    h5->calls->H5Idec_ref(access);
    return bytes;
}

hw_raised_cache hw_raise_cache(hw_hdf5 *h5, const hw_storage *storage, hid_t access, hid_t opened)
{
    hw_raised_cache cache = {0, H5I_INVALID_HID};
    if (bytes_across(storage, 0) <= DEFAULT_CACHE_BYTES || free_entry(h5) < 0)
        return cache;
    size_t bytes = wanted_bytes(storage), present = DEFAULT_CACHE_BYTES;
    if (opened >= 0)
        present = hw_cache_bytes(h5, opened);
    else if (access != H5P_DEFAULT)
        h5->H5Pget_chunk_cache(access, NULL, &present, NULL);
    if (bytes <= present)
        return cache;
    cache.access = access == H5P_DEFAULT ? h5->H5Pcreate(hw_hdf5_variable(h5, "H5P_CLS_DATASET_ACCESS_ID_g"))
                                         : h5->H5Pcopy(access);
    size_t slots =
        HW_CLAMP(bytes / storage->chunk_bytes * SLOTS_PER_CHUNK, (size_t)LEAST_SLOTS, (size_t)MOST_SLOTS);
    /* An odd number of slots, since chunks' hash values go in steps of powers of two. */
    if (h5->H5Pset_chunk_cache(cache.access, slots | 1, bytes, H5D_CHUNK_CACHE_W0_DEFAULT) >= 0)
        cache.bytes = bytes;
    return cache;
}

void hw_finish_raising_cache(hw_hdf5 *h5, const hw_raised_cache *cache, hid_t dataset)
{
    int entry = cache->bytes && dataset >= 0 ? free_entry(h5) : -1;
    if (entry >= 0) {
        h5->raised_caches[entry].dataset = dataset;
        h5->raised_caches[entry].bytes = cache->bytes;
        granted += cache->bytes;
    }
    if (cache->access >= 0)
        h5->calls->H5Idec_ref(cache->access);
}

typedef struct opening {
    hw_hdf5 *h5;
    hid_t dataset, location, access;
    const char *name;
    hw_storage storage;
} opening;

static h5warp_status reopen(void *context)
{
    opening *self = context;
    hw_hdf5 *h5 = self->h5;
    /* Ranks may differ in the cache that is left to them, and must all make the same collective calls. */
    if (hw_is_mpi_file(h5->calls, self->dataset) || hw_is_excluded(h5, self->dataset))
        return H5WARP_OK;
    hw_raised_cache cache = hw_raise_cache(h5, &self->storage, self->access, self->dataset);
    if (cache.bytes && h5->calls->H5Idec_ref(self->dataset) >= 0)
        self->dataset = h5->H5Dopen2(self->location, self->name, cache.access);
    hw_finish_raising_cache(h5, &cache, self->dataset);
    return H5WARP_OK;
}

hid_t hw_reopen_with_cache(hw_hdf5 *h5, hid_t opened, hid_t location, const char *name, hid_t access)
{
    opening self = {h5, opened, location, access, name, {.rank = 0}};
    if (opened < 0) /* any further call would clear its error */
        return opened;
    hw_inspect_storage(h5, opened, &self.storage);
    if (self.storage.compressor)
        hw_run_as_one_call(h5->calls, reopen, &self);
    return self.dataset < 0 ? h5->H5Dopen2(location, name, access) : self.dataset;
}
