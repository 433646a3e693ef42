/* Reads a dataset slab by slab, on all cores, while the slab before is being used.
 *
 * HDF5 runs one thread at a time, so the readers are processes, each with the file open for itself. That
 * spreads any filter over the cores, and needs no second implementation of it. */
#ifndef H5WARP_TOOLS_FILE_READERS_H
#define H5WARP_TOOLS_FILE_READERS_H

#include "tools/file/dataset.h"

/* Call before any file is open or any thread has started. It also sizes the tool's own pool of threads. */
void hw_start_readers(const char *path);
void hw_stop_readers(void);

typedef void hw_slab_user(void *context, const hw_box *box, void *values);

/* Hands each slab of a region to `use`, and counts it as progress. The dataset is in the readers' file.
 * `sparse` says that the region may hold unwritten chunks, which read as zeros where HDF5 does not fill. */
void hw_read_slabs(const hw_dataset *dataset, const hw_region *region, bool sparse, hw_slab_user *use,
                   void *context);

#endif
