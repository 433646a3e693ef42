/* Reads a dataset slab by slab, in bounded memory.
 *
 * h5warp_read() decodes h5warp and gzip on the thread pool. Every other filter runs inside HDF5, which works
 * on one thread at a time. So such data, and unfiltered data, is read by a process for each thread, while the
 * slab before is being used. */
#ifndef H5WARP_TOOLS_FILE_READERS_H
#define H5WARP_TOOLS_FILE_READERS_H

#include "tools/file/dataset.h"

/* Starts the processes that read one file. Call it before any HDF5 file is open, since they are forked.
 * Without them, hw_read_slabs() does all the reading itself. */
void hw_start_readers(const char *path);
void hw_stop_readers(void);

typedef void hw_slab_user(void *context, const hw_box *box, void *values);

/* Hands each slab of a region to `use`, and counts it as progress. `sparse` says that the region may hold
 * unwritten chunks, which read as zeros where HDF5 does not fill. */
void hw_read_slabs(const hw_dataset *dataset, const hw_region *region, bool sparse, hw_slab_user *use,
                   void *context);

/* As hw_read_box(), but in memory that does not grow with the number of chunks in the box. */
const char *hw_read_slab(const hw_dataset *dataset, const hw_box *box, void *values);

#endif
