/* Builds the property lists with which the copy's file, groups, types and datasets are created. */
#include "tools/repack/properties.h"

#include "tools/cli/message.h"
#include "tools/file/references.h"
#include "tools/file/validity.h"

#include <stdlib.h>

/* The oldest format holds an attribute, with its name and type, in under 64 KiB. */
#define LARGEST_OLD_ATTRIBUTE 60000

/* The default of h5py and netCDF4-python. */
#define GZIP_LEVEL 4

/* Whoever accepts loss wants a small file, and rounded values have many repeats for a longer search to find.
 */
#define ROUNDED_GZIP_LEVEL 7

static hid_t creation_of(hid_t object)
{
    H5I_type_t kind = H5Iget_type(object);
    return hw_must(kind == H5I_GROUP     ? H5Gget_create_plist(object)
                   : kind == H5I_DATASET ? H5Dget_create_plist(object)
                                         : H5Tget_create_plist(object));
}

bool hw_tracks_attribute_order(hid_t object)
{
    HW_SCOPED creation = creation_of(object);
    unsigned order = 0;
    hw_must(H5Pget_attr_creation_order(creation, &order));
    return order != 0;
}

static void copy_object_properties(hid_t from, hid_t to)
{
    unsigned order, most_compact, least_dense;
    hw_must(H5Pget_attr_creation_order(from, &order));
    hw_must(H5Pset_attr_creation_order(to, order));
    hw_must(H5Pget_attr_phase_change(from, &most_compact, &least_dense));
    hw_must(H5Pset_attr_phase_change(to, most_compact, least_dense));
    /* HDF5 could only record the time of the copy. Without it, the same input gives the same output. */
    hw_must(H5Pset_obj_track_times(to, false));
}

static hid_t copy_group_properties(hid_t group, hid_t to)
{
    HW_SCOPED from = creation_of(group);
    unsigned order;
    hw_must(H5Pget_link_creation_order(from, &order));
    hw_must(H5Pset_link_creation_order(to, order));
    copy_object_properties(from, to);
    return to;
}

hid_t hw_group_creation(hid_t source)
{
    return copy_group_properties(source, hw_must(H5Pcreate(H5P_GROUP_CREATE)));
}

hid_t hw_type_creation(hid_t source)
{
    HW_SCOPED from = creation_of(source);
    hid_t to = hw_must(H5Pcreate(H5P_DATATYPE_CREATE));
    copy_object_properties(from, to);
    return to;
}

/* A file's list holds its user block and its strategy for space, but not the root group's properties. */
hid_t hw_file_creation(const hw_inventory *source)
{
    HW_SCOPED root = hw_must(H5Gopen2(source->file, "/", H5P_DEFAULT));
    return copy_group_properties(root, hw_must(H5Fget_create_plist(source->file)));
}

static herr_t stop_if_large(hid_t object, const char *name, const H5A_info_t *info, void *growth)
{
    (void)object, (void)name;
    return info->data_size + *(size_t *)growth > LARGEST_OLD_ATTRIBUTE;
}

static bool has_large_attribute(const hw_inventory *source, size_t growth)
{
    for (size_t i = 0; i < source->object_count; i++) {
        hw_doing("read the attributes of %s in %s", source->objects[i]->path, source->path);
        HW_SCOPED object = hw_open_address(source->file, source->objects[i]->address);
        if (hw_must(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, stop_if_large, &growth)) > 0)
            return true;
    }
    return growth > LARGEST_OLD_ATTRIBUTE;
}

/* The copy is in the format of the source, so that whatever reads one reads the other. */
hid_t hw_file_access(const hw_inventory *source, size_t attribute_growth)
{
    H5F_info2_t info;
    hw_must(H5Fget_info2(source->file, &info));
    H5F_libver_t oldest = info.super.version >= 3 ? H5F_LIBVER_V110
                          : info.super.version == 2 || has_large_attribute(source, attribute_growth)
                              ? H5F_LIBVER_V18
                              : H5F_LIBVER_EARLIEST;
    hid_t access = hw_caching_access();
    hw_must(H5Pset_libver_bounds(access, oldest, H5F_LIBVER_LATEST));
    return access;
}

static void copy_fill(const hw_dataset *source, hid_t to)
{
    H5D_fill_time_t time;
    H5D_fill_value_t state;
    hw_must(H5Pget_fill_time(source->creation, &time));
    hw_must(H5Pset_fill_time(to, time));
    hw_must(H5Pfill_value_defined(source->creation, &state));
    HW_SCOPED type = hw_must(H5Tcopy(source->type));
    if (state == H5D_FILL_VALUE_UNDEFINED)
        hw_must(H5Pset_fill_value(to, type, NULL));
    if (state != H5D_FILL_VALUE_USER_DEFINED)
        return;
    void *fill = hw_allocate(1, source->array.element_size);
    hw_must(H5Pget_fill_value(source->creation, type, fill));
    hw_must(H5Pset_fill_value(to, type, fill));
    if (source->indirect)
        hw_reclaim(type, 1, fill);
    free(fill);
}

/* The filter is optional, because HDF5 loads plugins only to read. A program that appends before it has read
 * anything then stores its chunks uncompressed; with a mandatory filter it would fail. */
static void set_h5warp(const hw_dataset *source, const hw_storage_plan *plan, hid_t to)
{
    hw_setting setting = plan->setting;
    hw_validity validity = hw_read_validity(source);
    hw_guards guards = {validity.missing_value, validity.valid.least, validity.valid.greatest};
    unsigned values[H5WARP_MAX_CD_VALUES];
    size_t count = hw_write_request(setting.mode, setting.bound, &guards, values);
    if (setting.mode != H5WARP_LOSSLESS && source->integer)
        values[0] += H5WARP_CD_INTEGERS;
    if (setting.mode != H5WARP_LOSSLESS)
        count = hw_mark_as_repacking(count, plan->already_lossy && source->inherits_bound, values);
    values[0] += plan->level == H5WARP_LEVEL_FAST ? H5WARP_CD_FAST : 0;
    hw_must(H5Pset_filter(to, H5WARP_FILTER_ID, H5Z_FLAG_OPTIONAL, count, values));
}

/* For a dataset that keeps its h5warp filter. That becomes optional too. */
static void keep_h5warp(const hw_dataset *source, hid_t creation)
{
    unsigned values[H5WARP_MAX_CD_VALUES];
    size_t count = H5WARP_MAX_CD_VALUES;
    hw_must(H5Pget_filter_by_id2(creation, H5WARP_FILTER_ID, NULL, &count, values, 0, NULL, NULL));
    if (source->filter_setting.mode != H5WARP_LOSSLESS)
        count = hw_mark_as_repacking(count, source->inherits_bound, values);
    hw_must(H5Pmodify_filter(creation, H5WARP_FILTER_ID, H5Z_FLAG_OPTIONAL, count, values));
}

/* Data in external files moves into the copy, which would otherwise share them with the source. */
static void set_storage(const hw_dataset *source, const hw_storage_plan *plan, hid_t to)
{
    if (plan->route == HW_ROUTE_PLAIN && source->layout != H5D_CHUNKED) {
        hw_must(H5Pset_layout(to, source->layout));
        return;
    }
    hw_must(H5Pset_chunk(to, plan->chunk.rank, plan->chunk.extent));
    if (plan->route == HW_ROUTE_H5WARP)
        set_h5warp(source, plan, to);
    if (plan->route == HW_ROUTE_GZIP && !source->indirect)
        hw_must(H5Pset_shuffle(to));
    if (plan->route == HW_ROUTE_GZIP)
        hw_must(H5Pset_deflate(to, plan->setting.mode == H5WARP_LOSSLESS ? GZIP_LEVEL : ROUNDED_GZIP_LEVEL));
}

hid_t hw_dataset_creation(const hw_dataset *source, const hw_storage_plan *plan)
{
    bool same_storage = source->layout == H5D_VIRTUAL || plan->route == HW_ROUTE_KEEP_CHUNKS;
    hid_t to = hw_must(same_storage ? H5Pcopy(source->creation) : H5Pcreate(H5P_DATASET_CREATE));
    copy_object_properties(source->creation, to);
    if (plan->route == HW_ROUTE_KEEP_CHUNKS)
        hw_must(H5Pset_alloc_time(to, H5D_ALLOC_TIME_INCR));
    if (plan->route == HW_ROUTE_KEEP_CHUNKS && source->h5warp_filter >= 0)
        keep_h5warp(source, to);
    if (!same_storage) {
        copy_fill(source, to);
        set_storage(source, plan, to);
    }
    return to;
}
