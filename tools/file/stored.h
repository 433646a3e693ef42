/* A dataset's chunks as they lie in the file, and the fill value that stands for those that do not. */
#ifndef H5WARP_TOOLS_FILE_STORED_H
#define H5WARP_TOOLS_FILE_STORED_H

#include "tools/file/dataset.h"

typedef struct hw_stored_chunk {
    void *bytes; /* to be freed */
    size_t size;
    uint32_t skipped; /* a bit for each filter that was not applied */
} hw_stored_chunk;

/* The chunks that have been written; the caller frees `indices`. Other layouts are one chunk, and a virtual
 * dataset has none. */
hw_region hw_find_written(const hw_dataset *dataset);

/* The bytes that the written chunks hold once decoded, without padding. */
double hw_written_bytes(const hw_dataset *dataset, const hw_region *written);

/* Reads a chunk and tests its checksums. Returns what is wrong with it, or NULL. */
const char *hw_read_stored(const hw_dataset *dataset, const hw_box *box, hw_stored_chunk *chunk);

/* The declared fill value, or zeros, whether or not HDF5 fills with it. To be freed, after hw_reclaim() if
 * the type is indirect. */
void *hw_read_fill(const hw_dataset *dataset);

/* For two datasets of the same type. */
bool hw_same_fill(const hw_dataset *a, const hw_dataset *b);

#endif
