/* The other files that a file draws on: through external links, virtual datasets and external storage. */
#ifndef H5WARP_TOOLS_FILE_NEIGHBOURS_H
#define H5WARP_TOOLS_FILE_NEIGHBOURS_H

#include "tools/file/inventory.h"

/* Dies if `path` is, under any name, a file that `original` draws on, directly or through other files. */
void hw_refuse_to_replace_neighbour(const hw_inventory *original, const char *path);

/* Warns if a copy at `copy_path` would not find a file that the original finds beside itself, or would still
 * depend on the original. HDF5 reads a missing source of a virtual dataset as fill values, silently.
 * `mirrored` is NULL, or a folder whose files are all being copied, so that none of them is lost. */
void hw_warn_of_lost_neighbours(const hw_inventory *original, const char *copy_path, const char *mirrored);

/* The name of the file or of the dataset in a virtual dataset's mapping, to be freed. `get` is
 * H5Pget_virtual_filename or H5Pget_virtual_dsetname. */
char *hw_virtual_name(ssize_t (*get)(hid_t, size_t, char *, size_t), hid_t creation, size_t mapping);

#endif
