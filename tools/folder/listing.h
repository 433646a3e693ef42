/* Lists everything under a folder, and tells HDF5 and netCDF files from the rest by their first bytes. */
#ifndef H5WARP_TOOLS_FOLDER_LISTING_H
#define H5WARP_TOOLS_FOLDER_LISTING_H

#include <stdbool.h>
#include <stddef.h>

typedef enum hw_entry_kind {
    HW_ENTRY_FOLDER,
    HW_ENTRY_DATA,  /* HDF5 or netCDF, or a link to such a file */
    HW_ENTRY_OTHER, /* to be skipped */
    HW_ENTRY_BAD    /* unreadable, or named as data without being so; it counts as a failure */
} hw_entry_kind;

typedef struct hw_entry {
    hw_entry_kind kind;
    char *path;
    const char *name; /* the end of `path`, below the folder that was listed */
    char *why;        /* it is of the other or the bad kind */
    double bytes;
    bool is_link;
} hw_entry;

typedef struct hw_listing {
    hw_entry *entries;
    size_t count;
} hw_listing;

bool hw_is_folder(const char *path);

/* Whether `path` is the folder or is in it, by whatever links. If it does not exist, the part that does
 * decides.
 */
bool hw_lies_within(const char *path, const char *folder);

/* The path of `name` in `folder`, to be freed. */
char *hw_path_in(const char *folder, const char *name);

/* Sorted by name, with each folder before its contents. Links to folders are not followed. It calls no HDF5,
 * so no file can crash it. Dies if the folder itself cannot be read. */
hw_listing hw_list_folder(const char *folder);
void hw_free_listing(hw_listing *listing);

#endif
