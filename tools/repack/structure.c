/* Creates the copy of a file, with its groups, links, types, attributes and empty datasets. */
#include "tools/repack/structure.h"

#include "tools/cli/message.h"
#include "tools/file/attributes.h"
#include "tools/file/history.h"
#include "tools/file/stored.h"
#include "tools/repack/properties.h"

#include <stdlib.h>
#include <string.h>

typedef struct copier {
    hw_inventory *source;
    const hw_storage_plan *plans;
    const char *shown_as;
    const char *history_line; /* NULL once it is written */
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
        hw_require_known_type(type);
        HW_SCOPED creation = hw_type_creation(type);
        self->types[index] = hw_must(H5Tcopy(type));
        hw_must(H5Tcommit_anon(self->map.file, self->types[index], creation, H5P_DEFAULT));
        self->map.addresses[index] = hw_address_of(self->types[index]);
    }
    return self->types[index];
}

/* ---- Objects and links ---- */

/* A fill value is fixed when its dataset is created, and the object that it refers to may not exist yet. */
static void refuse_reference_as_fill(const hw_dataset *dataset)
{
    if (!dataset->indirect)
        return;
    void *fill = hw_read_fill(dataset);
    if (hw_holds_reference(dataset->type, 1, fill))
        hw_die_doing("its fill value is a reference, which repack cannot carry over");
    hw_reclaim(dataset->type, 1, fill);
    free(fill);
}

static hid_t create_dataset(copier *self, const hw_file_link *link, hid_t group, hid_t naming)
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
    refuse_reference_as_fill(&dataset);
    HW_SCOPED creation = hw_dataset_creation(&dataset, plan);
    hid_t type = type_in_copy(self, dataset.type);
    return hw_must(H5Dcreate2(group, link->name, type, dataset.space, naming, creation, H5P_DEFAULT));
}

static hid_t create_group(const copier *self, const hw_file_link *link, hid_t group, hid_t naming)
{
    HW_SCOPED original = hw_open_address(self->source->file, link->target->address);
    HW_SCOPED creation = hw_group_creation(original);
    return hw_must(H5Gcreate2(group, link->name, naming, creation, H5P_DEFAULT));
}

static void copy_hard_link(copier *self, const hw_file_link *link, hid_t group, hid_t naming)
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

static void copy_link(copier *self, const hw_file_link *link)
{
    doing_copy(self, link->path);
    HW_SCOPED group = hw_open_address(self->map.file, self->map.addresses[link->group->index]);
    HW_SCOPED naming = hw_must(H5Pcreate(H5P_LINK_CREATE));
    hw_must(H5Pset_char_encoding(naming, link->info.cset));
    if (link->target)
        copy_hard_link(self, link, group, naming);
    else if (link->info.type == H5L_TYPE_SOFT)
        hw_must(H5Lcreate_soft(link->value, group, link->name, naming, H5P_DEFAULT));
    else
        hw_must(H5Lcreate_ud(group, link->name, link->info.type, link->value, link->value_size, naming,
                             H5P_DEFAULT));
}

/* ---- Attributes ---- */

typedef struct attribute_copier {
    copier *copier;
    const hw_object *owner;
    hid_t copy;
} attribute_copier;

/* Returns whether that has also copied the original's history. */
static bool add_history_line(copier *self)
{
    const char *line = self->history_line;
    self->history_line = NULL;
    hw_doing("write the history of %s", self->shown_as);
    return line && hw_write_history(self->source->file, self->map.file, line);
}

static herr_t copy_attribute(hid_t original, const char *name, const H5A_info_t *info, void *context)
{
    const attribute_copier *self = context;
    if (self->owner->index == 0 && strcmp(name, HW_HISTORY_ATTRIBUTE) == 0 && add_history_line(self->copier))
        return 0;
    hw_doing_read_attribute(self->copier->source, self->owner, name);
    HW_SCOPED_ATTRIBUTE attribute = hw_read_attribute(original, name);
    hw_doing("copy the attribute %s of %s to %s", name, self->owner->path, self->copier->shown_as);
    HW_SCOPED naming = hw_must(H5Pcreate(H5P_ATTRIBUTE_CREATE));
    hw_must(H5Pset_char_encoding(naming, info->cset));
    hid_t type = type_in_copy(self->copier, attribute.type);
    HW_SCOPED copy = hw_must(H5Acreate2(self->copy, name, type, attribute.space, naming, H5P_DEFAULT));
    hw_redirect(&self->copier->map, attribute.type, attribute.count, attribute.values);
    if (attribute.count > 0)
        hw_must(H5Awrite(copy, attribute.type, attribute.values));
    return 0;
}

static void copy_comment(hid_t original, hid_t copy)
{
    char *comment = hw_read_comment(original);
    if (*comment)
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

hw_object_map hw_copy_structure(hw_inventory *source, const hw_storage_plan *plans, const char *history_line,
                                const char *path, const char *shown_as)
{
    copier self = {.source = source,
                   .plans = plans,
                   .shown_as = shown_as,
                   .history_line = history_line,
                   .map = {.source = source}};
    track_object(&self, 0); /* the root */
    for (size_t i = 1; i < source->object_count; i++)
        track_object(&self, i);
    HW_SCOPED access = hw_file_access(source, history_line ? strlen(history_line) : 0);
    HW_SCOPED creation = hw_file_creation(source);
    hw_doing("create %s", shown_as);
    self.map.file = hw_must(H5Fcreate(path, H5F_ACC_TRUNC, creation, access));
    self.map.addresses[0] = hw_address_of(self.map.file);

    /* Attributes come last, since they may refer to any object. */
    for (size_t i = 0; i < source->link_count; i++)
        copy_link(&self, &source->links[i]);
    for (size_t i = 0; i < source->object_count; i++)
        copy_annotations(&self, source->objects[i]);
    add_history_line(&self); /* if the source has no history */
    for (size_t i = 0; i < source->object_count; i++)
        hw_close(&self.types[i]);
    free(self.types);
    return self.map;
}
