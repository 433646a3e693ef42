/* Follows, redirects and compares references and variable-length values, however they are nested. */
#include "tools/file/references.h"

#include "tools/cli/message.h"

#include <limits.h>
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

/* HDF5 1.10 opens some types of later references, and would treat their bytes as plain data. */
static bool is_known_reference(hid_t type)
{
#if H5_VERSION_GE(1, 12, 0)
    (void)type;
    return true;
#else
    /* A committed type equals no predefined one until it has been through its encoded form. */
    size_t size = 0;
    hw_must(H5Tencode(type, NULL, &size));
    void *encoded = hw_allocate(size, 1);
    hw_must(H5Tencode(type, encoded, &size));
    HW_SCOPED plain = hw_must(H5Tdecode(encoded));
    free(encoded);
    return H5Tequal(plain, H5T_STD_REF_OBJ) > 0 || H5Tequal(plain, H5T_STD_REF_DSETREG) > 0;
#endif
}

void hw_require_known_type(hid_t type)
{
    H5T_class_t type_class = H5Tget_class(type);
    if (type_class == H5T_REFERENCE && !is_known_reference(type))
        hw_die_of_new_format("it holds a later kind of reference");
    if (is_sequence_or_array(type_class)) {
        HW_SCOPED base = hw_must(H5Tget_super(type));
        hw_require_known_type(base);
    }
    for (int i = 0; type_class == H5T_COMPOUND && i < H5Tget_nmembers(type); i++) {
        HW_SCOPED member = hw_must(H5Tget_member_type(type, (unsigned)i));
        hw_require_known_type(member);
    }
}

bool hw_same_type(hid_t a, hid_t b)
{
    /* H5Tequal() overlooks the character set of a variable-length string. */
    return hw_must(H5Tequal(a, b)) && (H5Tis_variable_str(a) <= 0 || H5Tget_cset(a) == H5Tget_cset(b));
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

/* The items of a sequence or an array. memcpy, because a member of a packed record may not be aligned. */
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
    char *other_file;        /* the name of the file, if the reference leads out of its own */
} target;

static void free_target(target *self)
{
    hw_close(&self->selection);
    free(self->attribute);
    free(self->other_file);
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
static char *file_name_in(const H5R_ref_t *reference)
{
    size_t size = (size_t)hw_must(H5Rget_file_name(reference, NULL, 0)) + 1;
    char *name = hw_allocate(size, 1);
    hw_must(H5Rget_file_name(reference, name, size));
    return name;
}

/* Follows the kind of reference that HDF5 1.12 added. */
static target follow_standard(const hw_inventory *file, const void *value)
{
    H5R_ref_t reference;
    memcpy(&reference, value, sizeof reference);
    target found = {.selection = H5I_INVALID_HID, .other_file = file_name_in(&reference)};
    char own_name[PATH_MAX];
    hw_must(H5Fget_name(file->file, own_name, sizeof own_name));
    if (strcmp(found.other_file, own_name) != 0)
        return found;
    free(found.other_file);
    found.other_file = NULL;
    hid_t object = H5Ropen_object(&reference, H5P_DEFAULT, H5P_DEFAULT);
    found.object = object_of(file, object);
    if (!found.object)
        return found;
    if (H5Rget_type(&reference) == H5R_DATASET_REGION2)
        found.selection = hw_must(H5Ropen_region(&reference, H5P_DEFAULT, H5P_DEFAULT));
    if (H5Rget_type(&reference) == H5R_ATTR) {
        size_t size = (size_t)hw_must(H5Rget_attr_name(&reference, NULL, 0)) + 1;
        found.attribute = hw_allocate(size, 1);
        hw_must(H5Rget_attr_name(&reference, found.attribute, size));
    }
    return found;
}

static void redirect_standard(hw_object_map *map, const target *found, void *value)
{
    /* HDF5 stores a reference to another file only while that file is open, and under its name then. */
    if (found->other_file)
        hw_die_doing("it holds a reference into another file, which repack cannot carry over");
    if (is_null(value, sizeof(H5R_ref_t)))
        return;
    H5R_ref_t reference;
    memcpy(&reference, value, sizeof reference);
    hw_must(H5Rdestroy(&reference));
    if (!found->object) {
        map->dangling++;
        memset(value, 0, sizeof reference);
        return;
    }
    hid_t file = map->file;
    const char *path = found->object->path;
    hw_must(found->attribute        ? H5Rcreate_attr(file, path, found->attribute, H5P_DEFAULT, &reference)
            : found->selection >= 0 ? H5Rcreate_region(file, path, found->selection, H5P_DEFAULT, &reference)
                                    : H5Rcreate_object(file, path, H5P_DEFAULT, &reference));
    memcpy(value, &reference, sizeof reference);
}
#endif

/* The size tells the kind of reference, once hw_require_known_type() has passed its type. */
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

static void redirect_reference(void *context, void *value, size_t size)
{
    hw_object_map *map = context;
    SCOPED_TARGET found = follow(map->source, value, size);
#if H5_VERSION_GE(1, 12, 0)
    if (size == sizeof(H5R_ref_t)) {
        redirect_standard(map, &found, value);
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

/* The numbers that define a selection of points or of hyperslabs, to be freed. */
static hsize_t *describe_selection(hid_t space, size_t *count)
{
    size_t rank = (size_t)hw_must(H5Sget_simple_extent_ndims(space));
    bool of_points = H5Sget_select_type(space) == H5S_SEL_POINTS;
    if (!of_points && hw_must(H5Sis_regular_hyperslab(space))) { /* which may have endless blocks */
        hsize_t *start = hw_allocate(*count = 4 * rank, sizeof *start);
        hw_must(H5Sget_regular_hyperslab(space, start, start + rank, start + 2 * rank, start + 3 * rank));
        return start;
    }
    hsize_t items =
        (hsize_t)hw_must(of_points ? H5Sget_select_elem_npoints(space) : H5Sget_select_hyper_nblocks(space));
    hsize_t *numbers = hw_allocate(*count = items * rank * (of_points ? 1 : 2), sizeof *numbers);
    hw_must(of_points ? H5Sget_select_elem_pointlist(space, 0, items, numbers)
                      : H5Sget_select_hyper_blocklist(space, 0, items, numbers));
    return numbers;
}

bool hw_same_selection(hid_t a, hid_t b)
{
    if (a < 0 || b < 0)
        return a < 0 && b < 0;
    H5S_sel_type kind = H5Sget_select_type(a);
    if (kind != H5Sget_select_type(b))
        return false;
    if (kind == H5S_SEL_NONE || kind == H5S_SEL_ALL)
        return true;
    size_t count_a, count_b;
    hsize_t *numbers_a = describe_selection(a, &count_a), *numbers_b = describe_selection(b, &count_b);
    bool same = count_a == count_b && memcmp(numbers_a, numbers_b, count_a * sizeof *numbers_a) == 0;
    free(numbers_a);
    free(numbers_b);
    return same;
}

static bool same_text(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "") == 0;
}

/* NULL for a type with no name too, which is in an inventory only once repack has met it. */
static const char *name_of(const hw_object *object)
{
    return object && object->path[0] == '/' ? object->path : NULL;
}

static bool same_target(const target *a, const hw_inventory *file_b, const target *b)
{
    const char *name_a = name_of(a->object), *name_b = name_of(b->object);
    if (!name_a || !name_b)
        return name_a == name_b && same_text(a->other_file, b->other_file);
    bool same_object = same_text(name_a, name_b) || hw_object_named(file_b, name_a) == b->object;
    return same_object && same_text(a->attribute, b->attribute) &&
           hw_same_selection(a->selection, b->selection);
}

/* ---- The references within values ---- */

typedef void reference_visitor(void *context, void *reference, size_t size);

static void visit_references(hid_t type, size_t count, uint8_t *values, size_t stride,
                             reference_visitor *visit, void *context)
{
    if (count == 0 || hw_must(H5Tdetect_class(type, H5T_REFERENCE)) == 0)
        return;
    H5T_class_t type_class = H5Tget_class(type);
    if (type_class == H5T_REFERENCE) {
        for (size_t i = 0; i < count; i++)
            visit(context, values + i * stride, H5Tget_size(type));
    } else if (is_sequence_or_array(type_class)) {
        HW_SCOPED base = hw_must(H5Tget_super(type));
        for (size_t i = 0; i < count; i++) {
            hvl_t items = items_of(type, base, values + i * stride);
            visit_references(base, items.len, items.p, H5Tget_size(base), visit, context);
        }
    } else {
        for (unsigned i = 0; i < (unsigned)hw_must(H5Tget_nmembers(type)); i++) {
            HW_SCOPED member = hw_must(H5Tget_member_type(type, i));
            visit_references(member, count, values + H5Tget_member_offset(type, i), stride, visit, context);
        }
    }
}

void hw_redirect(hw_object_map *map, hid_t type, size_t count, void *values)
{
    visit_references(type, count, values, H5Tget_size(type), redirect_reference, map);
}

static void note_if_set(void *found, void *reference, size_t size)
{
    *(bool *)found |= !is_null(reference, size);
}

bool hw_holds_reference(hid_t type, size_t count, void *values)
{
    bool found = false;
    visit_references(type, count, values, H5Tget_size(type), note_if_set, &found);
    return found;
}

/* ---- Comparing values ---- */

/* The start of some values, and the file that their references lead into. */
typedef struct value_run {
    const hw_inventory *file;
    const uint8_t *values;
} value_run;

static value_run offset_by(value_run run, size_t bytes)
{
    return (value_run){run.file, run.values + bytes};
}

static bool same_items(hid_t type, hid_t base, value_run a, value_run b)
{
    hvl_t items_a = items_of(type, base, a.values), items_b = items_of(type, base, b.values);
    return items_a.len == items_b.len &&
           hw_count_changed(base, items_a.len, a.file, items_a.p, b.file, items_b.p, NULL) == 0;
}

static bool same_reference(value_run a, value_run b, size_t size)
{
    SCOPED_TARGET target_a = follow(a.file, a.values, size);
    SCOPED_TARGET target_b = follow(b.file, b.values, size);
    return same_target(&target_a, b.file, &target_b);
}

static bool same_string(value_run a, value_run b)
{
    const char *text_a, *text_b;
    memcpy(&text_a, a.values, sizeof text_a);
    memcpy(&text_b, b.values, sizeof text_b);
    return same_text(text_a, text_b);
}

/* Records are compared a member at a time, since asking HDF5 about a type costs more than a comparison. */
static void mark_changed(hid_t type, size_t count, size_t stride, value_run a, value_run b, bool *changed)
{
    H5T_class_t type_class = H5Tget_class(type);
    if (type_class == H5T_COMPOUND) {
        for (unsigned i = 0; i < (unsigned)hw_must(H5Tget_nmembers(type)); i++) {
            HW_SCOPED member = hw_must(H5Tget_member_type(type, i));
            size_t at = H5Tget_member_offset(type, i);
            mark_changed(member, count, stride, offset_by(a, at), offset_by(b, at), changed);
        }
        return;
    }
    HW_SCOPED base = is_sequence_or_array(type_class) ? hw_must(H5Tget_super(type)) : H5I_INVALID_HID;
    bool is_string = H5Tis_variable_str(type) > 0;
    size_t size = H5Tget_size(type);
    for (size_t i = 0; i < count; i++, a = offset_by(a, stride), b = offset_by(b, stride))
        changed[i] |= !(base >= 0                     ? same_items(type, base, a, b)
                        : type_class == H5T_REFERENCE ? same_reference(a, b, size)
                        : is_string                   ? same_string(a, b)
                                                      : memcmp(a.values, b.values, size) == 0);
}

size_t hw_count_changed(hid_t type, size_t count, const hw_inventory *file_a, const void *a,
                        const hw_inventory *file_b, const void *b, size_t *first)
{
    size_t size = H5Tget_size(type), total = 0;
    if (count == 0 || (!hw_is_indirect(type) && memcmp(a, b, count * size) == 0))
        return 0;
    bool *changed = hw_allocate(count, sizeof *changed);
    mark_changed(type, count, size, (value_run){file_a, a}, (value_run){file_b, b}, changed);
    for (size_t i = 0; i < count; i++)
        if (changed[i] && total++ == 0 && first)
            *first = i;
    free(changed);
    return total;
}
