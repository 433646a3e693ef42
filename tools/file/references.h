/* Values that point elsewhere in their file: references, and variable-length strings and sequences. */
#ifndef H5WARP_TOOLS_FILE_REFERENCES_H
#define H5WARP_TOOLS_FILE_REFERENCES_H

#include "tools/file/inventory.h"

/* Where a file's objects are in its copy. */
typedef struct hw_object_map {
    const hw_inventory *source;
    hid_t file;
    hobj_ref_t *addresses; /* by the object's index */
    size_t dangling;       /* references met that led to no object, and became null */
} hw_object_map;

bool hw_is_indirect(hid_t type);

/* Frees what HDF5 allocated when it read `count` values of an indirect type. */
void hw_reclaim(hid_t type, size_t count, void *values);

/* Makes each reference within `count` values point into the copy. */
void hw_redirect(hw_object_map *map, hid_t type, size_t count, void *values);

/* Compares one value from each of two files. It ignores padding, follows variable-length parts, and takes
 * references as equal if they lead to the same name and selection. */
bool hw_same_value(hid_t type, const hw_inventory *file_a, const void *a, const hw_inventory *file_b,
                   const void *b);

#endif
