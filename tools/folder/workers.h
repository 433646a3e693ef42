/* Does a task for each data file of a listing, in worker processes, with one progress bar for them all.
 *
 * HDF5 works on one thread at a time and may crash on a damaged file, hence processes. Small files run side
 * by side, each in a share of the memory. Large ones then take turns, with all the memory, cores and the GPU.
 * A worker goes on from file to file until one fails, so it starts threads, netCDF and CUDA only once. */
#ifndef H5WARP_TOOLS_FOLDER_WORKERS_H
#define H5WARP_TOOLS_FOLDER_WORKERS_H

#include "tools/cli/json.h"
#include "tools/folder/listing.h"

/* It runs in a worker, where it may warn and die but not print. */
typedef json_t *hw_file_task(void *context, const hw_entry *file);

/* Returns an array with an item for each entry: what the task returned, a string that says why it failed, or
 * null if there was nothing to do. Bad entries count as failed. It prints warnings and failures as they come.
 * The bar follows the task's own progress that has the same `verb`. No HDF5 file may be open. */
json_t *hw_work_through(const hw_listing *listing, const char *verb, hw_file_task *task, void *context);

#endif
