/* An open HDF5 or netCDF file, with a list of its objects and links. */
#ifndef H5WARP_TOOLS_FILE_INVENTORY_H
#define H5WARP_TOOLS_FILE_INVENTORY_H

#include "tools/netcdf3/netcdf3.h"

#include <hdf5.h>
#include <stdbool.h>

/* An object is identified by its object reference, here called its address. HDF5's own addresses and tokens
 * have different calls in each version, and references do not. */
typedef struct hw_object {
    hobj_ref_t address; /* first, as the key of the search tree */
    H5O_type_t kind;
    char *path;   /* of its first link */
    size_t index; /* in hw_inventory.objects */
} hw_object;

typedef struct hw_file_link {
    const hw_object *group;
    const hw_object *target; /* NULL unless it is a hard link */
    char *path;
    const char *name; /* the end of `path` */
    H5L_info_t info;
    char *value; /* where any other link leads, as HDF5 stores it, and then a NUL */
    size_t value_size;
} hw_file_link;

/* The root is the first object. A group's links are listed together, in the order of their creation if the
 * file keeps that, and after a link to the group. */
typedef struct hw_inventory {
    const char *path;
    hid_t file;
    hw_netcdf3 *netcdf3; /* NULL, unless it is netCDF-3: `file` then has the structure but no values */
    hw_object **objects;
    size_t object_count;
    hw_file_link *links;
    size_t link_count;
    void *by_address; /* a search tree of the objects */
} hw_inventory;

/* Holds any chunk of a usual size, and is small beside a slab. */
#define HW_CHUNK_CACHE_BYTES ((size_t)32 << 20)

/* A file access list with that much chunk cache. */
hid_t hw_caching_access(void);

/* Both open a file to read, or die with the cause. The first leaves the lists empty. */
hw_inventory hw_open_file(const char *path);
hw_inventory hw_inventory_open(const char *path);
void hw_inventory_close(hw_inventory *inventory);

hobj_ref_t hw_address_of(hid_t object);
hid_t hw_open_address(hid_t file, hobj_ref_t address);

/* Opens a dataset that is read or written a few values at a time, with a cache that holds its chunks whatever
 * their size. It must not be open already, or HDF5 keeps the cache that it has. */
hid_t hw_open_with_large_cache(hid_t file, const char *path, double chunk_bytes);

/* Both give NULL if there is no such object. A path may go through soft links, but not to another file. */
const hw_object *hw_object_at(const hw_inventory *inventory, hobj_ref_t address);
const hw_object *hw_object_named(const hw_inventory *inventory, const char *path);

/* As hw_object_named(), but also finds a netCDF variable that shares its name with a dimension. */
const hw_object *hw_variable_named(const hw_inventory *inventory, const char *path);

/* Lists a committed type that no link leads to. */
const hw_object *hw_add_unnamed_type(hw_inventory *inventory, hobj_ref_t address);

#endif
