/* Creation properties for the copies of a file's objects.
 *
 * They are built anew, because a list that HDF5 gives for an object can carry addresses in its file. */
#ifndef H5WARP_TOOLS_REPACK_PROPERTIES_H
#define H5WARP_TOOLS_REPACK_PROPERTIES_H

#include "tools/repack/plan.h"

hid_t hw_file_creation(const hw_inventory *source);

/* It allows for an attribute that grows by so many bytes. */
hid_t hw_file_access(const hw_inventory *source, size_t attribute_growth);

hid_t hw_group_creation(hid_t source);
hid_t hw_type_creation(hid_t source);
hid_t hw_dataset_creation(const hw_dataset *source, const hw_storage_plan *plan);

/* Whether an object keeps the order in which its attributes were created. */
bool hw_tracks_attribute_order(hid_t object);

#endif
