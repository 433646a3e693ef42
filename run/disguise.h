/* Shows a program the filters that it set, and the chunks that those filters would have stored. */
#ifndef H5WARP_RUN_DISGUISE_H
#define H5WARP_RUN_DISGUISE_H

#include "run/storage.h"

/* A chunk as the direct chunk calls see it. */
typedef struct hw_stored_bytes {
    void *bytes;
    size_t size;
    uint32_t mask; /* the filters that it skipped */
} hw_stored_bytes;

/* The dataset's creation properties with the filters that the program believes in. */
hid_t hw_believed_creation(const hw_hdf5 *h5, hid_t dataset, const hw_storage *storage);

/* Each of the rest returns false if the call is to go to HDF5 as it is, because the dataset is not disguised,
 * or the chunk is not there and HDF5 is to say so. Otherwise `result` is the outcome. */

bool hw_write_believed_chunk(const hw_hdf5 *h5, hid_t dataset, hid_t transfer_list, const hsize_t *offset,
                             const hw_stored_bytes *chunk, herr_t *result);

/* The bytes are to be freed. With `size_only` there may be none. */
bool hw_read_believed_chunk(const hw_hdf5 *h5, hid_t dataset, const hsize_t *offset, bool size_only,
                            hw_stored_bytes *chunk, herr_t *result);

/* Tells whether the dataset is disguised. If so the summary warns, since the bytes at an address in the file
 * cannot be translated. */
bool hw_note_address_asked(const hw_hdf5 *h5, hid_t dataset);

#endif
