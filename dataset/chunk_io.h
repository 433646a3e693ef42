/* One chunk at a time to and from the file, through HDF5's direct chunk I/O. */
#ifndef H5WARP_DATASET_CHUNK_IO_H
#define H5WARP_DATASET_CHUNK_IO_H

#include "dataset/plan.h"

typedef enum hw_content {
    HW_BLANK, /* never written, or about to be replaced whole */
    HW_CODED, /* the bytes as stored */
    HW_PLAIN  /* the values of an unusual chunk, which was decoded as it was loaded */
} hw_content;

typedef struct hw_loaded {
    hw_content content;
    uint8_t *bytes; /* room for hw_stored_capacity() */
    size_t size;
} hw_loaded;

size_t hw_stored_capacity(const hw_io_plan *plan);

/* Looks at what the dataset holds, and gives false if the request is one for HDF5's own calls after all.
 * It comes before any of the calls below. */
bool hw_direct_io_is_safe(const hw_request *request, hw_io_plan *plan);

h5warp_status hw_load_chunk(const hw_request *request, const hw_io_plan *plan, const hw_piece *piece,
                            hw_loaded *chunk);
h5warp_status hw_store_chunk(const hw_request *request, const hw_io_plan *plan, const hw_piece *piece,
                             const void *bytes, size_t size);

/* Follows a request's last hw_store_chunk(), even one that failed. */
void hw_finish_storing(const hw_request *request, const hw_io_plan *plan, bool failed);

/* Puts the chunk's place in front of h5warp_last_error(). */
h5warp_status hw_blame_chunk(h5warp_status status, const hw_io_plan *plan, const hw_piece *piece);

#endif
