/* Copies all of a file but the values of its datasets. */
#ifndef H5WARP_TOOLS_REPACK_STRUCTURE_H
#define H5WARP_TOOLS_REPACK_STRUCTURE_H

#include "tools/file/references.h"
#include "tools/repack/plan.h"

/* Creates a file at `path` with every object, link and attribute of the source. The caller closes the map's
 * file and frees its addresses. The inventory gains the types that no link leads to. `history_line` is
 * added to the file's history, unless it is NULL. */
hw_object_map hw_copy_structure(hw_inventory *source, const hw_storage_plan *plans, const char *history_line,
                                const char *path, const char *shown_as);

#endif
