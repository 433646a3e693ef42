/* Writes a dataset's slabs to its copy, in the way that its plan asks for. */
#ifndef H5WARP_TOOLS_REPACK_CHUNK_WRITER_H
#define H5WARP_TOOLS_REPACK_CHUNK_WRITER_H

#include "tools/file/stored.h"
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

/* Copies a part of a slab, with elements of `width` bytes, into a chunk. Pads that with the element `fill`.
 */
void hw_gather_chunk(const hw_box *slab, const void *values, size_t width, const void *fill,
                     const hw_box *part, const hw_shape *chunk, uint8_t *raw);

/* Whether the bound could change a marker that the codec does not guard, or turn a value into one. */
bool hw_endangers_a_marker(const hw_chunk_writer *writer, const void *elements, size_t count);

/* Codes one chunk of `size` bytes with the writer's filter, on any thread. Unless `decoded` is NULL, it
 * checks the markers, and leaves there what a reader will see. Returns the cause of a failure, or NULL. */
const char *hw_code_checked(const hw_chunk_writer *writer, void *raw, size_t size, hw_stored_chunk *stored,
                            void *decoded);

#endif
