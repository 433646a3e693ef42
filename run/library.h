/* The libraries that the shim calls: the copy of HDF5 that a caller meant, and libh5warp. The shim links
 * neither, since a process may hold several copies of HDF5, and most child processes need none. */
#ifndef H5WARP_RUN_LIBRARY_H
#define H5WARP_RUN_LIBRARY_H

#include "h5warp_dataset.h"
#include "hdf5/calls.h"

#include <stdatomic.h>

/* The arguments that HDF5's macros put in front of each _async call. */
#define HW_ASYNC_ORIGIN const char *, const char *, unsigned

typedef int hw_chunk_visitor(const hsize_t *offset, unsigned mask, haddr_t address, hsize_t size,
                             void *context);

/* What the shim needs beyond hw_calls: functions that every supported HDF5 has, */
// clang-format off
#define HW_RUN_FUNCTIONS(X) \
    X(H5Dcreate2) X(H5Dcreate_anon) X(H5Dget_access_plist) X(H5Dget_offset) \
    X(H5Dget_storage_size) X(H5Dopen2) X(H5Fcreate) X(H5Fget_info2) \
    X(H5Fopen) X(H5Iget_name) X(H5Iget_type) X(H5Iis_valid) \
    X(H5Oopen) X(H5Pcopy) X(H5Pcreate) X(H5Pget_alloc_time) \
    X(H5Pget_chunk_cache) X(H5Pget_external_count) X(H5Pget_layout) X(H5Premove_filter) \
    X(H5Pset_alloc_time) X(H5Pset_chunk) X(H5Pset_chunk_cache) X(H5Pset_fapl_core) \
    X(H5Pset_filter) X(H5Tget_member_class)
// clang-format on

/* and those that some lack, with their types, which older headers do not have. */
#define HW_RUN_OPTIONAL_FUNCTIONS(X)                                                                         \
    X(hid_t, H5Dcreate1, (hid_t, const char *, hid_t, hid_t, hid_t))                                         \
    X(hid_t, H5Dopen1, (hid_t, const char *))                                                                \
    X(herr_t, H5Dread_chunk1, (hid_t, hid_t, const hsize_t *, uint32_t *, void *))                           \
    X(herr_t, H5Dget_chunk_info, (hid_t, hid_t, hsize_t, hsize_t *, unsigned *, haddr_t *, hsize_t *))       \
    X(herr_t, H5Dget_chunk_info_by_coord, (hid_t, const hsize_t *, unsigned *, haddr_t *, hsize_t *))        \
    X(herr_t, H5Dchunk_iter, (hid_t, hid_t, hw_chunk_visitor *, void *))                                     \
    X(herr_t, H5Dread_multi, (size_t, hid_t *, hid_t *, hid_t *, hid_t *, hid_t, void **))                   \
    X(herr_t, H5Dwrite_multi, (size_t, hid_t *, hid_t *, hid_t *, hid_t *, hid_t, const void **))            \
    X(herr_t, H5VLobject_is_native, (hid_t, hbool_t *))                                                      \
    X(hid_t, H5Fcreate_async, (HW_ASYNC_ORIGIN, const char *, unsigned, hid_t, hid_t, hid_t))                \
    X(hid_t, H5Fopen_async, (HW_ASYNC_ORIGIN, const char *, unsigned, hid_t, hid_t))                         \
    X(hid_t, H5Dcreate_async,                                                                                \
      (HW_ASYNC_ORIGIN, hid_t, const char *, hid_t, hid_t, hid_t, hid_t, hid_t, hid_t))                      \
    X(hid_t, H5Dopen_async, (HW_ASYNC_ORIGIN, hid_t, const char *, hid_t, hid_t))                            \
    X(herr_t, H5Dread_async, (HW_ASYNC_ORIGIN, hid_t, hid_t, hid_t, hid_t, hid_t, void *, hid_t))            \
    X(herr_t, H5Dwrite_async, (HW_ASYNC_ORIGIN, hid_t, hid_t, hid_t, hid_t, hid_t, const void *, hid_t))     \
    X(herr_t, H5Dread_multi_async,                                                                           \
      (HW_ASYNC_ORIGIN, size_t, hid_t *, hid_t *, hid_t *, hid_t *, hid_t, void **, hid_t))                  \
    X(herr_t, H5Dwrite_multi_async,                                                                          \
      (HW_ASYNC_ORIGIN, size_t, hid_t *, hid_t *, hid_t *, hid_t *, hid_t, const void **, hid_t))

// NOLINTNEXTLINE(bugprone-macro-parentheses): `parameters` is a list in parentheses already
#define HW_OPTIONAL_MEMBER(result, name, parameters) result(*(name)) parameters;

enum { HW_REMEMBERED_DATASETS = 1024, HW_RAISED_CACHES = 512 };

/* One copy of HDF5. Every function in it is the real one, never the shim's. */
typedef struct hw_hdf5 {
    const hw_calls *calls;
    HW_RUN_FUNCTIONS(HW_FUNCTION_MEMBER)
    HW_RUN_OPTIONAL_FUNCTIONS(HW_OPTIONAL_MEMBER)
    const void *address; /* of a function in it */
    struct hw_hdf5 *next;

    /* An identifier means something only to its own copy, so what the shim remembers of one is kept here. */
    _Atomic uint64_t routes[HW_REMEMBERED_DATASETS]; /* see run/transfer.c */
    struct {
        hid_t dataset;
        size_t bytes;
    } raised_caches[HW_RAISED_CACHES]; /* see run/cache.c */
} hw_hdf5;

/* The copy that the code at `caller` would have called without the shim. NULL, after a message, if there is
 * no telling. */
hw_hdf5 *hw_hdf5_of(const void *caller);

/* The value of one of HDF5's variables, such as "H5P_CLS_DATASET_CREATE_ID_g". */
hid_t hw_hdf5_variable(const hw_hdf5 *h5, const char *name);

typedef struct hw_library {
    HW_FUNCTION_MEMBER(h5warp_choose_chunk)
    HW_FUNCTION_MEMBER(h5warp_filter_class)
    HW_FUNCTION_MEMBER(h5warp_last_error)
    HW_FUNCTION_MEMBER(h5warp_parse_cd_values)
    HW_FUNCTION_MEMBER(h5warp_read)
    HW_FUNCTION_MEMBER(h5warp_write)
} hw_library;

/* Loads libh5warp at the first call. NULL means that the shim is to pass every call on unchanged. */
const hw_library *hw_get_library(void);

/* Lets HDF5 read and write h5warp's chunks itself, with no plugin path. H5close undoes it. */
void hw_register_filter(const hw_hdf5 *h5);

#endif
