/* Walks the links of two files side by side, and compares each pair of objects that it reaches. */
#include "tools/verify/pairing.h"

#include "tools/cli/message.h"
#include "tools/file/attributes.h"
#include "tools/file/history.h"
#include "tools/file/neighbours.h"
#include "tools/file/references.h"
#include "tools/file/stored.h"

#include <stdlib.h>
#include <string.h>

typedef struct pairer {
    const hw_inventory *original, *copy;
    hw_pairing result;
} pairer;

static void add_difference(pairer *self, const char *path, const char *attribute, const char *what)
{
    hw_pairing *result = &self->result;
    result->differences = hw_grow(result->differences, result->difference_count, sizeof(hw_difference));
    result->differences[result->difference_count++] = (hw_difference){
        attribute ? hw_format("%s, attribute %s", path, attribute) : hw_format("%s", path), what};
}

/* ---- Links ---- */

static int compare_links(const void *left, const void *right)
{
    const hw_file_link *a = *(const hw_file_link *const *)left, *b = *(const hw_file_link *const *)right;
    size_t group_a = a->group->index, group_b = b->group->index;
    return group_a == group_b ? strcmp(a->name, b->name) : group_a < group_b ? -1 : 1;
}

/* `paired` marks the objects of the copy that have an original. Returns how two links differ, or NULL. */
static const char *pair_targets(pairer *self, bool *paired, const hw_file_link *a, const hw_file_link *b)
{
    if (a->info.type != b->info.type)
        return "the kinds of link differ";
    if (!a->target)
        return a->value_size == b->value_size && memcmp(a->value, b->value, a->value_size) == 0
                   ? NULL
                   : "the link leads elsewhere";
    if (a->target->kind != b->target->kind)
        return "the kinds of object differ";
    const hw_object **counterpart = &self->result.counterparts[a->target->index];
    if (!*counterpart && !paired[b->target->index]) {
        *counterpart = b->target;
        paired[b->target->index] = true;
    }
    return *counterpart == b->target ? NULL : "the link leads elsewhere";
}

/* What lies below a group with no counterpart is not listed, since the group is. */
static void pair_links(pairer *self)
{
    const hw_inventory *copy = self->copy;
    const hw_file_link **sorted = hw_allocate(copy->link_count, sizeof *sorted);
    for (size_t i = 0; i < copy->link_count; i++)
        sorted[i] = &copy->links[i];
    qsort(sorted, copy->link_count, sizeof *sorted, compare_links);
    bool *paired = hw_allocate(copy->object_count, sizeof *paired);
    bool *link_met = hw_allocate(copy->link_count, sizeof *link_met);
    self->result.counterparts[0] = copy->objects[0];
    paired[0] = true;

    for (size_t i = 0; i < self->original->link_count; i++) {
        const hw_file_link *link = &self->original->links[i];
        const hw_file_link *wanted =
            &(hw_file_link){.group = self->result.counterparts[link->group->index], .name = link->name};
        if (!wanted->group)
            continue;
        const hw_file_link **found =
            bsearch(&wanted, sorted, copy->link_count, sizeof *sorted, compare_links);
        if (found)
            link_met[*found - copy->links] = true;
        const char *what = found ? pair_targets(self, paired, link, *found) : "missing";
        if (what)
            add_difference(self, link->path, NULL, what);
    }
    for (size_t i = 0; i < copy->link_count; i++)
        if (!link_met[i] && paired[copy->links[i].group->index])
            add_difference(self, copy->links[i].path, NULL, "not in the original");
    free(link_met);
    free(paired);
    free(sorted);
}

/* ---- Attributes ---- */

typedef struct object_pair {
    pairer *pairer;
    const hw_object *object, *counterpart;
    hid_t original, copy;
} object_pair;

/* The attributes in which a faithful copy may differ, since they tell how the file was written. Any that
 * repack adds or changes on purpose belongs here, or repack's own check refuses the copy. */
static bool records_provenance(const object_pair *pair, const char *name)
{
    if (pair->object->index == 0 && strcmp(name, HW_HISTORY_ATTRIBUTE) == 0)
        return hw_extends_history(pair->original, pair->copy);
    return strstr(name, "h5warp") != NULL || strcmp(name, "_NCProperties") == 0;
}

static const char *attribute_difference(const object_pair *pair, const char *name)
{
    const hw_inventory *original = pair->pairer->original, *copy = pair->pairer->copy;
    hw_doing_read_attribute(original, pair->object, name);
    HW_SCOPED_ATTRIBUTE a = hw_read_attribute(pair->original, name);
    hw_doing_read_attribute(copy, pair->counterpart, name);
    if (!hw_must(H5Aexists(pair->copy, name)))
        return "missing";
    HW_SCOPED_ATTRIBUTE b = hw_read_attribute(pair->copy, name);
    /* Versions of HDF5 give a dimension scale's list of its users different types. The users' own
     * DIMENSION_LIST attributes say the same. */
    if (!hw_same_type(a.type, b.type))
        return strcmp(name, "REFERENCE_LIST") == 0 ? NULL : "the types differ";
    if (!hw_must(H5Sextent_equal(a.space, b.space)))
        return "the shapes differ";
    return hw_count_changed(a.type, a.count, original, a.values, copy, b.values, NULL) ? "the values differ"
                                                                                       : NULL;
}

static herr_t compare_attribute(hid_t object, const char *name, const H5A_info_t *info, void *context)
{
    (void)object, (void)info;
    const object_pair *pair = context;
    const char *what = records_provenance(pair, name) ? NULL : attribute_difference(pair, name);
    if (what)
        add_difference(pair->pairer, pair->object->path, name, what);
    return 0;
}

static herr_t note_if_added(hid_t object, const char *name, const H5A_info_t *info, void *context)
{
    (void)object, (void)info;
    const object_pair *pair = context;
    if (!records_provenance(pair, name) && !hw_must(H5Aexists(pair->original, name)))
        add_difference(pair->pairer, pair->object->path, name, "not in the original");
    return 0;
}

static bool same_texts_freed(char *a, char *b)
{
    bool same = strcmp(a, b) == 0;
    free(a);
    free(b);
    return same;
}

static void compare_annotations(pairer *self, const hw_object *object, const hw_object *counterpart)
{
    hw_doing("read %s in %s", counterpart->path, self->copy->path);
    HW_SCOPED copy = hw_open_address(self->copy->file, counterpart->address);
    hw_doing("read %s in %s", object->path, self->original->path);
    HW_SCOPED original = hw_open_address(self->original->file, object->address);
    if (!same_texts_freed(hw_read_comment(original), hw_read_comment(copy)))
        add_difference(self, object->path, NULL, "the comments differ");
    object_pair pair = {self, object, counterpart, original, copy};
    hw_must(H5Aiterate2(original, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, compare_attribute, &pair));
    hw_doing("read the attributes of %s in %s", counterpart->path, self->copy->path);
    hw_must(H5Aiterate2(copy, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, note_if_added, &pair));
}

/* ---- Datasets and committed types ---- */

static bool same_part(hid_t (*get)(hid_t, size_t), hid_t creation_a, hid_t creation_b, size_t mapping)
{
    /* HDF5 cannot always give a selection, and then fails alike for both. */
    HW_SCOPED a = get(creation_a, mapping);
    HW_SCOPED b = get(creation_b, mapping);
    return hw_same_selection(a, b);
}

static bool same_mappings(hid_t a, hid_t b)
{
    size_t count_a = 0, count_b = 0;
    hw_must(H5Pget_virtual_count(a, &count_a));
    hw_must(H5Pget_virtual_count(b, &count_b));
    bool same = count_a == count_b;
    for (size_t i = 0; i < count_a && same; i++)
        same = same_texts_freed(hw_virtual_name(H5Pget_virtual_filename, a, i),
                                hw_virtual_name(H5Pget_virtual_filename, b, i)) &&
               same_texts_freed(hw_virtual_name(H5Pget_virtual_dsetname, a, i),
                                hw_virtual_name(H5Pget_virtual_dsetname, b, i)) &&
               same_part(H5Pget_virtual_vspace, a, b, i) && same_part(H5Pget_virtual_srcspace, a, b, i);
    return same;
}

static const char *dataset_difference(const pairer *self, const hw_object *object,
                                      const hw_object *counterpart)
{
    HW_SCOPED_DATASET a = hw_dataset_open(self->original, object);
    HW_SCOPED_DATASET b = hw_dataset_open(self->copy, counterpart);
    if (!hw_same_type(a.type, b.type))
        return "the types differ";
    /* The shape of a virtual dataset may follow its sources. */
    if (a.layout == H5D_VIRTUAL && b.layout == H5D_VIRTUAL)
        return !same_mappings(a.creation, b.creation) ? "the sources differ"
               : !hw_same_fill(&a, &b)                ? "the fill values differ"
                                                      : NULL;
    if (!hw_same_shape(&a.array.shape, &b.array.shape) || a.empty != b.empty)
        return "the shapes differ";
    return NULL;
}

static const char *type_difference(const pairer *self, const hw_object *object, const hw_object *counterpart)
{
    hw_doing("read %s in %s", object->path, self->original->path);
    HW_SCOPED a = hw_open_address(self->original->file, object->address);
    hw_require_known_type(a);
    hw_doing("read %s in %s", counterpart->path, self->copy->path);
    HW_SCOPED b = hw_open_address(self->copy->file, counterpart->address);
    return hw_same_type(a, b) ? NULL : "the types differ";
}

hw_pairing hw_pair_files(const hw_inventory *original, const hw_inventory *copy)
{
    pairer self = {
        original, copy, {.counterparts = hw_allocate(original->object_count, sizeof(hw_object *))}};
    pair_links(&self);
    for (size_t i = 0; i < original->object_count; i++) {
        const hw_object *object = original->objects[i], *counterpart = self.result.counterparts[i];
        if (!counterpart)
            continue;
        const char *what = object->kind == H5O_TYPE_DATASET ? dataset_difference(&self, object, counterpart)
                           : object->kind == H5O_TYPE_GROUP ? NULL
                                                            : type_difference(&self, object, counterpart);
        if (what) {
            add_difference(&self, object->path, NULL, what);
            self.result.counterparts[i] = NULL;
        }
        compare_annotations(&self, object, counterpart);
    }
    return self.result;
}

void hw_free_pairing(hw_pairing *pairing)
{
    for (size_t i = 0; i < pairing->difference_count; i++)
        free(pairing->differences[i].place);
    free(pairing->differences);
    free(pairing->counterparts);
}
