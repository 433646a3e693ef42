#include "tools/file/references.h"

#include "tools/cli/message.h"

#include <stdlib.h>
#include <string.h>

static bool is_sequence_or_array(H5T_class_t type_class)
{
    return type_class == H5T_VLEN || type_class == H5T_ARRAY;
}

bool hw_is_indirect(hid_t type)
{
    H5T_class_t type_class = H5Tget_class(type);
    if (type_class == H5T_ARRAY) {
        HW_SCOPED base = hw_must(H5Tget_super(type));
        return hw_is_indirect(base);
    }
    for (int i = 0; type_class == H5T_COMPOUND && i < H5Tget_nmembers(type); i++) {
        HW_SCOPED member = hw_must(H5Tget_member_type(type, (unsigned)i));
        if (hw_is_indirect(member))
            return true;
    }
    return type_class == H5T_REFERENCE || type_class == H5T_VLEN || H5Tis_variable_str(type) > 0;
}

void hw_reclaim(hid_t type, size_t count, void *values)
{
    HW_SCOPED space = hw_must(H5Screate_simple(1, &(hsize_t){count}, NULL));
#if H5_VERSION_GE(1, 12, 0)
    hw_must(H5Treclaim(type, space, H5P_DEFAULT, values));
#else
    hw_must(H5Dvlen_reclaim(type, space, H5P_DEFAULT, values));
#endif
}

/* The items of a sequence or an array. A value within a packed record may not be aligned. */
static hvl_t items_of(hid_t type, hid_t base, const void *value)
{
    hvl_t items = {H5Tget_size(type) / H5Tget_size(base), (void *)value};
    if (H5Tget_class(type) == H5T_VLEN)
        memcpy(&items, value, sizeof items);
    return items;
}

/* ---- One reference, of any kind ---- */

typedef struct target {
    const hw_object *object; /* NULL for a null or dangling reference */
    hid_t selection;         /* of a reference to a region */
    char *attribute;         /* of a reference to an attribute */
} target;

static void free_target(target *self)
{
    hw_close(&self->selection);
    free(self->attribute);
}

#define SCOPED_TARGET __attribute__((cleanup(free_target))) target

static bool is_null(const uint8_t *reference, size_t size)
{
    return reference[0] == 0 && memcmp(reference, reference + 1, size - 1) == 0;
}

static const hw_object *object_of(const hw_inventory *file, hid_t opened)
{
    HW_SCOPED object = opened;
    return object < 0 ? NULL : hw_object_at(file, hw_address_of(object));
}

#if H5_VERSION_GE(1, 12, 0)
static target follow_standard(const hw_inventory *file, const void *value)
{
    H5R_ref_t reference;
    memcpy(&reference, value, sizeof reference);
    target found = {.selection = H5I_INVALID_HID};
    hid_t object = H5Ropen_object(&reference, H5P_DEFAULT, H5P_DEFAULT);
    H5O_info2_t info;
    unsigned long this_file = 0;
    hw_must(H5Fget_fileno(file->file, &this_file));
    if (object < 0 || H5Oget_info3(object, &info, H5O_INFO_BASIC) < 0 || info.fileno != this_file) {
        hw_close(&object);
        return found;
    }
    found.object = object_of(file, object);
    if (H5Rget_type(&reference) == H5R_DATASET_REGION2)
        found.selection = hw_must(H5Ropen_region(&reference, H5P_DEFAULT, H5P_DEFAULT));
    if (H5Rget_type(&reference) == H5R_ATTR) {
        size_t size = (size_t)hw_must(H5Rget_attr_name(&reference, NULL, 0)) + 1;
        found.attribute = hw_allocate(size, 1);
        hw_must(H5Rget_attr_name(&reference, found.attribute, size));
    }
    return found;
}

/* One that leads outside the file carries that file's name, and stays as it is. */
static void redirect_standard(hid_t file, const target *found, void *value)
{
    if (!found->object)
        return;
    H5R_ref_t reference;
    memcpy(&reference, value, sizeof reference);
    hw_must(H5Rdestroy(&reference));
    const char *path = found->object->path;
    hw_must(found->attribute        ? H5Rcreate_attr(file, path, found->attribute, H5P_DEFAULT, &reference)
            : found->selection >= 0 ? H5Rcreate_region(file, path, found->selection, H5P_DEFAULT, &reference)
                                    : H5Rcreate_object(file, path, H5P_DEFAULT, &reference));
    memcpy(value, &reference, sizeof reference);
}
#endif

/* The kinds of reference differ in size. */
static target follow(const hw_inventory *file, const void *value, size_t size)
{
    target found = {.selection = H5I_INVALID_HID};
    if (is_null(value, size))
        return found;
#if H5_VERSION_GE(1, 12, 0)
    if (size == sizeof(H5R_ref_t))
        return follow_standard(file, value);
#endif
    if (size == sizeof(hobj_ref_t)) {
        hobj_ref_t address;
        memcpy(&address, value, sizeof address);
        found.object = hw_object_at(file, address);
        return found;
    }
    found.object = object_of(file, H5Rdereference2(file->file, H5P_DEFAULT, H5R_DATASET_REGION, value));
    if (found.object)
        found.selection = hw_must(H5Rget_region(file->file, H5R_DATASET_REGION, value));
    return found;
}

static void redirect_reference(hw_object_map *map, void *value, size_t size)
{
    SCOPED_TARGET found = follow(map->source, value, size);
#if H5_VERSION_GE(1, 12, 0)
    if (size == sizeof(H5R_ref_t)) {
        redirect_standard(map->file, &found, value);
        return;
    }
#endif
    if (!found.object) {
        map->dangling += !is_null(value, size);
        memset(value, 0, size);
    } else if (found.selection < 0) {
        memcpy(value, &map->addresses[found.object->index], size);
    } else {
        hw_must(H5Rcreate(value, map->file, found.object->path, H5R_DATASET_REGION, found.selection));
    }
}

static bool same_selection(hid_t a, hid_t b)
{
    if (a < 0 || b < 0)
        return a < 0 && b < 0;
    hsize_t bounds[2][2][H5S_MAX_RANK] = {0};
    H5Sget_select_bounds(a, bounds[0][0], bounds[0][1]); /* an empty selection has none */
    H5Sget_select_bounds(b, bounds[1][0], bounds[1][1]);
    return H5Sget_select_npoints(a) == H5Sget_select_npoints(b) &&
           memcmp(bounds[0], bounds[1], sizeof *bounds) == 0;
}

static bool same_text(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "") == 0;
}

static bool same_target(const target *a, const hw_inventory *file_b, const target *b)
{
    if (!a->object || !b->object)
        return a->object == b->object;
    bool same_object =
        same_text(a->object->path, b->object->path) || hw_object_named(file_b, a->object->path) == b->object;
    return same_object && same_text(a->attribute, b->attribute) && same_selection(a->selection, b->selection);
}

/* ---- Whole values ---- */

static void redirect_strided(hw_object_map *map, hid_t type, size_t count, uint8_t *values, size_t stride)
{
    if (hw_must(H5Tdetect_class(type, H5T_REFERENCE)) == 0)
        return;
    H5T_class_t type_class = H5Tget_class(type);
    if (type_class == H5T_REFERENCE) {
        for (size_t i = 0; i < count; i++)
            redirect_reference(map, values + i * stride, H5Tget_size(type));
    } else if (is_sequence_or_array(type_class)) {
        HW_SCOPED base = hw_must(H5Tget_super(type));
        for (size_t i = 0; i < count; i++) {
            hvl_t items = items_of(type, base, values + i * stride);
            hw_redirect(map, base, items.len, items.p);
        }
    } else {
        for (unsigned i = 0; i < (unsigned)hw_must(H5Tget_nmembers(type)); i++) {
            HW_SCOPED member = hw_must(H5Tget_member_type(type, i));
            redirect_strided(map, member, count, values + H5Tget_member_offset(type, i), stride);
        }
    }
}

void hw_redirect(hw_object_map *map, hid_t type, size_t count, void *values)
{
    if (count > 0)
        redirect_strided(map, type, count, values, H5Tget_size(type));
}

static bool same_items(hid_t type, const hw_inventory *file_a, const void *a, const hw_inventory *file_b,
                       const void *b)
{
    HW_SCOPED base = hw_must(H5Tget_super(type));
    hvl_t items_a = items_of(type, base, a), items_b = items_of(type, base, b);
    size_t size = H5Tget_size(base);
    if (items_a.len != items_b.len)
        return false;
    if (items_a.len == 0 || (!hw_is_indirect(base) && memcmp(items_a.p, items_b.p, items_a.len * size) == 0))
        return true;
    for (size_t at = 0; at < items_a.len * size; at += size)
        if (!hw_same_value(base, file_a, (const uint8_t *)items_a.p + at, file_b,
                           (const uint8_t *)items_b.p + at))
            return false;
    return true;
}

bool hw_same_value(hid_t type, const hw_inventory *file_a, const void *a, const hw_inventory *file_b,
                   const void *b)
{
    H5T_class_t type_class = H5Tget_class(type);
    size_t size = H5Tget_size(type);
    if (is_sequence_or_array(type_class))
        return same_items(type, file_a, a, file_b, b);
    if (type_class == H5T_REFERENCE) {
        SCOPED_TARGET target_a = follow(file_a, a, size);
        SCOPED_TARGET target_b = follow(file_b, b, size);
        return same_target(&target_a, file_b, &target_b);
    }
    if (H5Tis_variable_str(type) > 0) {
        const char *text_a, *text_b;
        memcpy(&text_a, a, sizeof text_a);
        memcpy(&text_b, b, sizeof text_b);
        return same_text(text_a, text_b);
    }
    if (type_class != H5T_COMPOUND)
        return memcmp(a, b, size) == 0;
    for (unsigned i = 0; i < (unsigned)hw_must(H5Tget_nmembers(type)); i++) {
        HW_SCOPED member = hw_must(H5Tget_member_type(type, i));
        size_t at = H5Tget_member_offset(type, i);
        if (!hw_same_value(member, file_a, (const uint8_t *)a + at, file_b, (const uint8_t *)b + at))
            return false;
    }
    return true;
}
