#include "tools/repack/structure.h"

#include "tools/cli/message.h"
#include "tools/file/neighbours.h"
#include "tools/repack/properties.h"

#include <stdlib.h>

typedef struct copier {
    hw_inventory *source;
    const hw_storage_plan *plans;
    const char *shown_as;
    hw_object_map map;
    hid_t *types; /* by the object's index; a committed type stays open until something refers to it */
} copier;

static void doing_copy(const copier *self, const char *path)
{
    hw_doing("copy %s to %s", path, self->shown_as);
}

static void track_object(copier *self, size_t index)
{
    self->map.addresses = hw_grow(self->map.addresses, index, sizeof *self->map.addresses);
    self->types = hw_grow(self->types, index, sizeof *self->types);
    self->map.addresses[index] = 0;
    self->types[index] = H5I_INVALID_HID;
}

/* The type to create a copy with: the copy of a committed type, made on first use, or else the type itself.
 * The caller does not close it. */
static hid_t type_in_copy(copier *self, hid_t type)
{
    if (!hw_must(H5Tcommitted(type)))
        return type;
    hobj_ref_t address = hw_address_of(type);
    if (!hw_object_at(self->source, address))
        track_object(self, hw_add_unnamed_type(self->source, address)->index);
    size_t index = hw_object_at(self->source, address)->index;
    if (self->types[index] < 0) {
        HW_SCOPED creation = hw_type_creation(type);
        self->types[index] = hw_must(H5Tcopy(type));
        hw_must(H5Tcommit_anon(self->map.file, self->types[index], creation, H5P_DEFAULT));
        self->map.addresses[index] = hw_address_of(self->types[index]);
    }
    return self->types[index];
}

/* ---- Objects and links ---- */

static hid_t create_dataset(copier *self, const hw_link *link, hid_t group, hid_t naming)
{
    const hw_storage_plan *plan = &self->plans[link->target->index];
    if (plan->route == HW_ROUTE_KEEP_OBJECT) {
        HW_SCOPED options = hw_must(H5Pcreate(H5P_OBJECT_COPY));
        hw_must(H5Pset_copy_object(options, H5O_COPY_WITHOUT_ATTR_FLAG));
        hw_must(H5Ocopy(self->source->file, link->path, group, link->name, options, naming));
        return hw_must(H5Dopen2(group, link->name, H5P_DEFAULT));
    }
    HW_SCOPED_DATASET dataset = hw_dataset_open(self->source, link->target);
    doing_copy(self, link->path);
    if (dataset.layout == H5D_VIRTUAL)
        hw_check_virtual_sources(&dataset, self->shown_as);
    HW_SCOPED creation = hw_dataset_creation(&dataset, plan);
    hid_t type = type_in_copy(self, dataset.type);
    return hw_must(H5Dcreate2(group, link->name, type, dataset.space, naming, creation, H5P_DEFAULT));
}

static hid_t create_group(const copier *self, const hw_link *link, hid_t group, hid_t naming)
{
    HW_SCOPED original = hw_open_address(self->source->file, link->target->address);
    HW_SCOPED creation = hw_group_creation(original);
    return hw_must(H5Gcreate2(group, link->name, naming, creation, H5P_DEFAULT));
}

static void copy_hard_link(copier *self, const hw_link *link, hid_t group, hid_t naming)
{
    const hw_object *target = link->target;
    if (target->kind == H5O_TYPE_NAMED_DATATYPE) {
        HW_SCOPED type = hw_open_address(self->source->file, target->address);
        hw_must(H5Olink(type_in_copy(self, type), group, link->name, naming, H5P_DEFAULT));
    } else if (self->map.addresses[target->index]) {
        HW_SCOPED object = hw_open_address(self->map.file, self->map.addresses[target->index]);
        hw_must(H5Olink(object, group, link->name, naming, H5P_DEFAULT));
    } else {
        HW_SCOPED object = target->kind == H5O_TYPE_GROUP ? create_group(self, link, group, naming)
                                                          : create_dataset(self, link, group, naming);
        self->map.addresses[target->index] = hw_address_of(object);
    }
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
        memcpy(buffer, value, hw_least(size, capacity));
    return (ssize_t)size;
}

/* Soft, external and user-defined links hold a value, which is copied and never followed. */
static void copy_symbolic_link(const copier *self, const hw_link *link, hid_t group, hid_t naming)
{
    H5L_type_t type = link->info.type;
    /* HDF5 reads and makes links of a program's own class only once that class is registered. */
    if (type != H5L_TYPE_SOFT && H5Lis_registered(type) <= 0)
        hw_must(H5Lregister(&(H5L_class_t){.version = H5L_LINK_CLASS_T_VERS,
                                           .id = type,
                                           .trav_func = refuse_to_follow,
                                           .query_func = give_value}));
    H5L_info_t info;
    hw_must(H5Lget_info(self->source->file, link->path, &info, H5P_DEFAULT));
    size_t size = info.u.val_size;
    char *value = hw_allocate(size + 1, 1);
    hw_must(H5Lget_val(self->source->file, link->path, value, size, H5P_DEFAULT));
    if (type == H5L_TYPE_EXTERNAL)
        hw_check_external_link(self->source, link, value, size, self->shown_as);
    hw_must(type == H5L_TYPE_SOFT ? H5Lcreate_soft(value, group, link->name, naming, H5P_DEFAULT)
                                  : H5Lcreate_ud(group, link->name, type, value, size, naming, H5P_DEFAULT));
    free(value);
}

static void copy_link(copier *self, const hw_link *link)
{
    doing_copy(self, link->path);
    HW_SCOPED group = hw_open_address(self->map.file, self->map.addresses[link->group->index]);
    HW_SCOPED naming = hw_must(H5Pcreate(H5P_LINK_CREATE));
    hw_must(H5Pset_char_encoding(naming, link->info.cset));
    if (link->target)
        copy_hard_link(self, link, group, naming);
    else
        copy_symbolic_link(self, link, group, naming);
}

/* ---- Attributes ---- */

typedef struct attribute_copier {
    copier *copier;
    const hw_object *owner;
    hid_t copy;
} attribute_copier;

static herr_t copy_attribute(hid_t original, const char *name, const H5A_info_t *info, void *context)
{
    const attribute_copier *self = context;
    hw_doing("copy the attribute %s of %s to %s", name, self->owner->path, self->copier->shown_as);
    HW_SCOPED attribute = hw_must(H5Aopen(original, name, H5P_DEFAULT));
    HW_SCOPED type = hw_must(H5Aget_type(attribute));
    HW_SCOPED space = hw_must(H5Aget_space(attribute));
    HW_SCOPED naming = hw_must(H5Pcreate(H5P_ATTRIBUTE_CREATE));
    hw_must(H5Pset_char_encoding(naming, info->cset));
    HW_SCOPED copy =
        hw_must(H5Acreate2(self->copy, name, type_in_copy(self->copier, type), space, naming, H5P_DEFAULT));
    size_t count = (size_t)hw_must(H5Sget_simple_extent_npoints(space));
    if (count == 0)
        return 0;
    void *values = hw_allocate(count, H5Tget_size(type));
    hw_must(H5Aread(attribute, type, values));
    hw_redirect(&self->copier->map, type, count, values);
    hw_must(H5Awrite(copy, type, values));
    if (hw_is_indirect(type))
        hw_reclaim(type, count, values);
    free(values);
    return 0;
}

static void copy_comment(hid_t original, hid_t copy)
{
    size_t length = (size_t)hw_must(H5Oget_comment(original, NULL, 0));
    if (length == 0)
        return;
    char *comment = hw_allocate(length + 1, 1);
    hw_must(H5Oget_comment(original, comment, length + 1));
    hw_must(H5Oset_comment(copy, comment));
    free(comment);
}

static void copy_annotations(copier *self, const hw_object *object)
{
    doing_copy(self, object->path);
    HW_SCOPED original = hw_open_address(self->source->file, object->address);
    HW_SCOPED copy = hw_open_address(self->map.file, self->map.addresses[object->index]);
    copy_comment(original, copy);
    /* Where no order is tracked, netCDF still shows attributes in the order in which they are stored. */
    bool tracked = hw_tracks_attribute_order(original);
    hw_must(H5Aiterate2(original, tracked ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME,
                        tracked ? H5_ITER_INC : H5_ITER_NATIVE, NULL, copy_attribute,
                        &(attribute_copier){self, object, copy}));
}

hw_object_map hw_copy_structure(hw_inventory *source, const hw_storage_plan *plans, const char *path,
                                const char *shown_as)
{
    copier self = {.source = source, .plans = plans, .shown_as = shown_as, .map = {.source = source}};
    track_object(&self, 0); /* the root */
    for (size_t i = 1; i < source->object_count; i++)
        track_object(&self, i);
    HW_SCOPED access = hw_file_access(source);
    HW_SCOPED creation = hw_file_creation(source);
    hw_doing("create %s", shown_as);
    self.map.file = hw_must(H5Fcreate(path, H5F_ACC_TRUNC, creation, access));
    self.map.addresses[0] = hw_address_of(self.map.file);

    /* Attributes come last, since they may refer to any object. */
    for (size_t i = 0; i < source->link_count; i++)
        copy_link(&self, &source->links[i]);
    for (size_t i = 0; i < source->object_count; i++)
        copy_annotations(&self, source->objects[i]);
    for (size_t i = 0; i < source->object_count; i++)
        hw_close(&self.types[i]);
    free(self.types);
    return self.map;
}
