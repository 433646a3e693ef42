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

/* Whether a type holds, at any depth, a reference or a variable-length string or sequence. */
bool hw_is_indirect(hid_t type);

/* Dies if a type holds, at any depth, something that the tool's HDF5 opens but cannot interpret. */
void hw_require_known_type(hid_t type);

bool hw_same_type(hid_t a, hid_t b);

/* Whether two dataspaces select the same elements. A negative identifier equals only another. */
bool hw_same_selection(hid_t a, hid_t b);

/* Frees what HDF5 allocated when it read `count` values of an indirect type. */
void hw_reclaim(hid_t type, size_t count, void *values);

/* Makes each reference within `count` values point into the copy. */
void hw_redirect(hw_object_map *map, hid_t type, size_t count, void *values);

/* Whether any of `count` values holds a reference that is not null. */
bool hw_holds_reference(hid_t type, size_t count, void *values);

/* Compares `count` values from each of two files, and returns how many differ. Sets `first`, unless it is
 * NULL, to the index of the first. It ignores padding, follows variable-length parts, and takes references
 * as equal if they lead to the same name and selection. */
size_t hw_count_changed(hid_t type, size_t count, const hw_inventory *file_a, const void *a,
                        const hw_inventory *file_b, const void *b, size_t *first);

#endif
