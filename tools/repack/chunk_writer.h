/* Writes a dataset's slabs to its copy, in the way that its plan asks for. */
#ifndef H5WARP_TOOLS_REPACK_CHUNK_WRITER_H
#define H5WARP_TOOLS_REPACK_CHUNK_WRITER_H

#include "tools/file/validity.h"
#include "tools/repack/plan.h"

typedef struct hw_chunk_writer {
    const hw_dataset *source;
    const hw_storage_plan *plan;
    hid_t copy;
    hw_validity validity;      /* under a bound */
    hw_filter_settings filter; /* the copy's, if that is a lossy h5warp */
} hw_chunk_writer;

hw_chunk_writer hw_make_chunk_writer(const hw_dataset *source, const hw_storage_plan *plan, hid_t copy);

/* The box is made of whole chunks of the copy. Its values may be changed in place. */
void hw_write_chunks(const hw_chunk_writer *writer, const hw_box *box, void *values);

#endif
