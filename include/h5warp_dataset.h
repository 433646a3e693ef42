/* Reads and writes that code many chunks at once, from host or GPU memory, and so run several times as
 * fast as HDF5's filter pipeline. With the h5warp filter, the file holds the same chunks as H5Dwrite would
 * have stored. With gzip it holds the same values.
 *
 * Only the calling thread calls HDF5. On a thread-safe HDF5 it holds HDF5's lock throughout, as H5Dwrite
 * does. A program that links HDF5 statically calls h5warp_register() first. */
#ifndef H5WARP_DATASET_H
#define H5WARP_DATASET_H

#include "h5warp.h"

#ifdef __cplusplus
extern "C" {
#endif

#define H5WARP_DEFAULT_MEMORY_LIMIT ((size_t)1 << 30)

/* What a call did. Both counts are 0 if it went through H5Dwrite or H5Dread. */
typedef struct h5warp_report {
    uint64_t chunks;       /* chunks written or read directly */
    uint64_t stored_bytes; /* their size in the file */
} h5warp_report;

/* Zero is the default for every member but `size`. Later releases add members at the end. */
typedef struct h5warp_options {
    size_t size;  /* sizeof(h5warp_options) */
    void *stream; /* a cudaStream_t: work on GPU memory follows what is queued there */
    /* Bytes of working memory, host and GPU together. The least that a call needs is room to code one
     * chunk, and it takes that whatever the limit. */
    size_t memory_limit;
    /* For a process with several copies of HDF5: the address of any function, such as H5open, in the copy
     * that issued the identifiers. The default is the copy that the calling code is linked with. */
    const void *hdf5;
    h5warp_report *report; /* filled in if not NULL */
    /* If not 0, a buffer that no usable GPU holds gives H5WARP_ERROR_NO_GPU, and never passes for host
     * memory. It is this wide so that there is no padding, which a later release would read as a member. */
    size_t require_gpu;
    /* NULL, or the back end and threads for this call. The level and the limits are the dataset's own. */
    const h5warp_settings *settings;
} h5warp_options;

#define H5WARP_OPTIONS_INIT                                                                                  \
    {                                                                                                        \
        sizeof(h5warp_options), NULL, 0, NULL, NULL, 0, NULL                                                 \
    }

/* The first six arguments are those of H5Dwrite and H5Dread, but `buffer` may be in host or GPU memory.
 * `options` may be NULL. Both return once the work is done; h5warp_last_error() explains a failure.
 *
 * The fast path needs a dataset that has the h5warp filter or gzip, alone or with shuffle before it and
 * Fletcher32 after (or, for gzip, first); a memory type that is the dataset's, in either byte order, or in
 * host memory another type of number; and selections that are boxes of one shape. Any other request gives the
 * same result through HDF5's own calls.
 */
H5WARP_API h5warp_status h5warp_write(hid_t dataset, hid_t memory_type, hid_t memory_space, hid_t file_space,
                                      hid_t transfer_list, const void *buffer, const h5warp_options *options);
H5WARP_API h5warp_status h5warp_read(hid_t dataset, hid_t memory_type, hid_t memory_space, hid_t file_space,
                                     hid_t transfer_list, void *buffer, const h5warp_options *options);

#ifdef __cplusplus
}
#endif

#endif
