/* Writes slabs that the tool codes itself, a chunk to a core. */
#ifndef H5WARP_TOOLS_REPACK_CHUNK_WRITER_H
#define H5WARP_TOOLS_REPACK_CHUNK_WRITER_H

#include "tools/file/stored.h"

typedef struct hw_chunk_writer hw_chunk_writer;

/* Codes one chunk, on any thread. Returns the cause of a failure, or NULL. */
typedef const char *hw_chunk_coder(const hw_chunk_writer *writer, const void *raw, size_t size,
                                   hw_stored_chunk *stored);

struct hw_chunk_writer {
    hid_t dataset;
    hw_shape chunk;
    size_t element_size;
    const void *fill; /* one element, to pad edge chunks with */
    hw_chunk_coder *code;
    h5warp_params params; /* the filter's, for the two coders that use h5warp */
    hw_markers markers;   /* for hw_code_keeping_markers */
};

/* As the shuffle and deflate filters would. */
hw_chunk_coder hw_code_gzip;

/* As the h5warp filter would, unless that would move a marker or turn data into one. The filter knows only
 * HDF5's fill value, and not the attributes that declare others. */
hw_chunk_coder hw_code_keeping_markers;

/* As the h5warp filter would, unless that would change any value. Lossy data holds a few values that were
 * exact only as the extremes of their old chunk. */
hw_chunk_coder hw_code_keeping_values;

/* The box is made of whole chunks. */
void hw_write_chunks(const hw_chunk_writer *writer, const hw_box *box, const void *values);

#endif
