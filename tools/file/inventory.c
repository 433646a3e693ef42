/* Opens a file, and lists its objects and links breadth first. */
#include "tools/file/inventory.h"

#include "tools/cli/message.h"
#include "tools/file/signature.h"

#include <errno.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static _Noreturn void explain_failed_open(void)
{
    if (strstr(hw_hdf5_cause(), "signature"))
        hw_die_doing("it is not an HDF5 file, nor netCDF");
    if (strstr(hw_hdf5_cause(), strerror(EWOULDBLOCK)))
        hw_die_doing("it is locked by a program that has it open for writing");
    hw_die_doing(hw_hdf5_cause());
}

/* HDF5 moves a chunk that fits its cache in one piece, and a larger unfiltered one row by row. One slot is
 * enough, since the tool finishes with each chunk before the next. */
hid_t hw_caching_access(void)
{
    hid_t access = hw_must(H5Pcreate(H5P_FILE_ACCESS));
    hw_must(H5Pset_cache(access, 0, 1, HW_CHUNK_CACHE_BYTES, 1));
    return access;
}

hw_inventory hw_open_file(const char *path)
{
    hw_doing("open %s", path);
    struct stat status;
    if (stat(path, &status) < 0)
        hw_die_doing(strerror(errno));
    if (!S_ISREG(status.st_mode))
        hw_die_doing(S_ISDIR(status.st_mode) ? "it is a folder" : "it is not a regular file");
    hw_inventory inventory = {.path = path};
    if (hw_format_of(path) == HW_FORMAT_NETCDF3) {
        inventory.netcdf3 = hw_netcdf3_open(path, &inventory.file);
        return inventory;
    }
    HW_SCOPED access = hw_caching_access();
    inventory.file = H5Fopen(path, H5F_ACC_RDONLY, access);
    if (inventory.file < 0)
        explain_failed_open();
    return inventory;
}

hobj_ref_t hw_address_of(hid_t object)
{
    hobj_ref_t address = 0;
    hw_must(H5Rcreate(&address, object, ".", H5R_OBJECT, H5I_INVALID_HID));
    return address;
}

hid_t hw_open_address(hid_t file, hobj_ref_t address)
{
    return hw_must(H5Rdereference2(file, H5P_DEFAULT, H5R_OBJECT, &address));
}

hid_t hw_open_with_large_cache(hid_t file, const char *path, double chunk_bytes)
{
    /* A value is up to twice as large in a chunk as in memory. The slots are a prime, as HDF5 advises, and
     * enough for a row of chunks. */
    enum { STORED_PER_MEMORY_BYTE = 2, SLOTS = 1021 };
    size_t bytes = HW_CHUNK_CACHE_BYTES + (size_t)(STORED_PER_MEMORY_BYTE * chunk_bytes);
    HW_SCOPED access = hw_must(H5Pcreate(H5P_DATASET_ACCESS));
    hw_must(H5Pset_chunk_cache(access, SLOTS, bytes, H5D_CHUNK_CACHE_W0_DEFAULT));
    return hw_must(H5Dopen2(file, path, access));
}

static int compare_addresses(const void *left, const void *right)
{
    hobj_ref_t a = *(const hobj_ref_t *)left, b = *(const hobj_ref_t *)right;
    return (a > b) - (a < b);
}

const hw_object *hw_object_at(const hw_inventory *inventory, hobj_ref_t address)
{
    hw_object **found = tfind(&address, &inventory->by_address, compare_addresses);
    return found ? *found : NULL;
}

static const hw_object *add_object(hw_inventory *inventory, hobj_ref_t address, const char *path)
{
    hw_object *object = hw_allocate(1, sizeof *object);
    *object = (hw_object){address, H5O_TYPE_UNKNOWN, hw_format("%s", path), inventory->object_count};
    hw_must(H5Rget_obj_type2(inventory->file, H5R_OBJECT, &address, &object->kind));
    inventory->objects = hw_grow(inventory->objects, inventory->object_count, sizeof(hw_object *));
    inventory->objects[inventory->object_count++] = object;
    if (!tsearch(object, &inventory->by_address, compare_addresses))
        hw_die_doing("out of memory");
    return object;
}

const hw_object *hw_add_unnamed_type(hw_inventory *inventory, hobj_ref_t address)
{
    return add_object(inventory, address, "an unnamed type");
}

static hid_t refuse_to_follow(const char *name, hid_t group, const void *value, size_t size, hid_t access,
                              hid_t transfer)
{
    (void)name, (void)group, (void)value, (void)size, (void)access, (void)transfer;
    return H5I_INVALID_HID;
}

static ssize_t give_value(const char *name, const void *value, size_t size, void *buffer, size_t capacity)
{
    (void)name;
    if (buffer && size > 0)
        memcpy(buffer, value, size < capacity ? size : capacity);
    return (ssize_t)size;
}

static void read_link_value(hid_t group, hw_file_link *link)
{
    /* HDF5 reads and makes links of a program's own class only once that class is registered. */
    if (link->info.type != H5L_TYPE_SOFT && H5Lis_registered(link->info.type) <= 0)
        hw_must(H5Lregister(&(H5L_class_t){.version = H5L_LINK_CLASS_T_VERS,
                                           .id = link->info.type,
                                           .trav_func = refuse_to_follow,
                                           .query_func = give_value}));
    H5L_info_t info;
    hw_must(H5Lget_info(group, link->name, &info, H5P_DEFAULT));
    link->value_size = info.u.val_size;
    link->value = hw_allocate(link->value_size + 1, 1);
    hw_must(H5Lget_val(group, link->name, link->value, link->value_size, H5P_DEFAULT));
}

typedef struct listing {
    hw_inventory *inventory;
    const hw_object *group;
} listing;

static herr_t add_link(hid_t group, const char *name, const H5L_info_t *info, void *context)
{
    const listing *list = context;
    hw_inventory *inventory = list->inventory;
    hw_file_link link = {.group = list->group, .info = *info};
    link.path = hw_format("%s/%s", list->group->index ? list->group->path : "", name);
    link.name = link.path + strlen(link.path) - strlen(name);
    hw_doing("read %s in %s", link.path, inventory->path);
    if (info->type == H5L_TYPE_HARD) {
        hobj_ref_t address = 0;
        hw_must(H5Rcreate(&address, group, name, H5R_OBJECT, H5I_INVALID_HID));
        link.target = hw_object_at(inventory, address);
        if (!link.target)
            link.target = add_object(inventory, address, link.path);
    } else {
        read_link_value(group, &link);
    }
    inventory->links = hw_grow(inventory->links, inventory->link_count, sizeof link);
    inventory->links[inventory->link_count++] = link;
    return 0;
}

static void list_group(hw_inventory *inventory, const hw_object *object)
{
    hw_doing("read the group %s of %s", object->path, inventory->path);
    HW_SCOPED group = hw_open_address(inventory->file, object->address);
    HW_SCOPED creation = hw_must(H5Gget_create_plist(group));
    unsigned order = 0;
    hw_must(H5Pget_link_creation_order(creation, &order));
    listing list = {inventory, object};
    hw_must(
        H5Literate(group, order ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME, H5_ITER_INC, NULL, add_link, &list));
}

hw_inventory hw_inventory_open(const char *path)
{
    hw_inventory inventory = hw_open_file(path);
    add_object(&inventory, hw_address_of(inventory.file), "/");
    for (size_t i = 0; i < inventory.object_count; i++)
        if (inventory.objects[i]->kind == H5O_TYPE_GROUP)
            list_group(&inventory, inventory.objects[i]);
    return inventory;
}

static void free_object(void *object)
{
    free(((hw_object *)object)->path);
    free(object);
}

void hw_inventory_close(hw_inventory *inventory)
{
    for (size_t i = 0; i < inventory->link_count; i++) {
        free(inventory->links[i].path);
        free(inventory->links[i].value);
    }
    tdestroy(inventory->by_address, free_object);
    free(inventory->links);
    free(inventory->objects);
    hw_close(&inventory->file);
    if (inventory->netcdf3)
        hw_netcdf3_close(inventory->netcdf3);
}

static herr_t refuse_other_file(const char *parent_file, const char *parent_group, const char *file,
                                const char *object, unsigned *flags, hid_t access, void *context)
{
    (void)parent_file, (void)parent_group, (void)file, (void)object, (void)flags, (void)access, (void)context;
    return -1;
}

const hw_object *hw_object_named(const hw_inventory *inventory, const char *path)
{
    HW_SCOPED access = hw_must(H5Pcreate(H5P_LINK_ACCESS));
    hw_must(H5Pset_elink_cb(access, refuse_other_file, NULL));
    HW_SCOPED object = H5Oopen(inventory->file, path, access);
    return object < 0 ? NULL : hw_object_at(inventory, hw_address_of(object));
}

const hw_object *hw_variable_named(const hw_inventory *inventory, const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    char *stored_as = hw_format("%.*s_nc4_non_coord_%s", (int)(name - path), path, name);
    const hw_object *variable = hw_object_named(inventory, stored_as);
    free(stored_as);
    return variable ? variable : hw_object_named(inventory, path);
}
