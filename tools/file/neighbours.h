/* The other files that a file's external links and virtual datasets name. */
#ifndef H5WARP_TOOLS_FILE_NEIGHBOURS_H
#define H5WARP_TOOLS_FILE_NEIGHBOURS_H

#include "tools/file/dataset.h"

/* Both warn if a copy at `copy_path` would not find a file that the original finds beside itself, or would
 * still depend on the original. HDF5 reads a missing source as fill values, without a word. */
void hw_check_virtual_sources(const hw_dataset *dataset, const char *copy_path);
void hw_check_external_link(const hw_inventory *original, const hw_link *link, const void *value, size_t size,
                            const char *copy_path);

#endif
