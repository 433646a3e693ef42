/* Finds each dataset's role from its name, its own attributes, and the attributes of others that name it. It
 * follows HDF5's dimension scales, the CF and UGRID conventions, NeXus, PyTables and pandas. */
#include "tools/repack/roles.h"

#include "hdf5/coordinate_names.h"
#include "tools/cli/message.h"
#include "tools/file/attribute_values.h"

#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define BLANKS " \t\r\n,"

/* Attributes that give their owner a role, if their text matches. With no pattern, any value does. */
static const struct {
    const char *attribute, *pattern;
    hw_role role;
} marks[] = {
    {"CLASS", "DIMENSION_SCALE", HW_ROLE_COORDINATE},
    {"CLASS", "TABLE", HW_ROLE_PYTABLES_TABLE},
    {"CLASS", "INDEX", HW_ROLE_PYTABLES_INDEX}, /* of the group that holds an index's arrays */
    {"axis", "[XYZT]", HW_ROLE_COORDINATE},
    {"standard_name", "@(?(grid_)@(latitude|longitude)|time|projection_[xy]_*coordinate|cell_area)",
     HW_ROLE_COORDINATE},
    {"units", "@(degree?(s)?(_)@(north|east|N|E)|* since *)", HW_ROLE_COORDINATE},
    {"formula_terms", NULL, HW_ROLE_COORDINATE},
    {"cf_role", NULL, HW_ROLE_COORDINATE},
    {"_CoordinateAxisType", NULL, HW_ROLE_COORDINATE},
    {"kind", "@(float|integer|datetime64*|timedelta64*)", HW_ROLE_COORDINATE}, /* a pandas frame's index */
    {"value_type", "datetime64*", HW_ROLE_COORDINATE},                         /* and its columns of dates */
    {"standard_name", "@(*[_ ]flag|*number_of_observations|*_binary_mask)", HW_ROLE_FLAGS},
    {"flag_values", NULL, HW_ROLE_FLAGS},
    {"flag_masks", NULL, HW_ROLE_FLAGS},
    {"flag_meanings", NULL, HW_ROLE_FLAGS},
};

/* Attributes that list other datasets. Those whose names match the pattern get the role. */
static const struct {
    const char *attribute, *pattern;
    hw_role role;
    bool has_terms; /* the list reads "term: name term: name", and the terms name no dataset */
} lists[] = {
    {"coordinates", "*", HW_ROLE_COORDINATE, false},
    {"bounds", "*", HW_ROLE_COORDINATE, false},
    {"climatology", "*", HW_ROLE_COORDINATE, false},
    {"formula_terms", "*", HW_ROLE_COORDINATE, true},
    {"cell_measures", "*", HW_ROLE_COORDINATE, true},
    {"grid_mapping", "*", HW_ROLE_COORDINATE, false},
    {"coordinate_interpolation", "*", HW_ROLE_COORDINATE, false},
    {"interpolation_parameters", "*", HW_ROLE_COORDINATE, true},
    {"nodes", "*", HW_ROLE_COORDINATE, false},
    {"node_coordinates", "*", HW_ROLE_COORDINATE, false},
    {"edge_coordinates", "*", HW_ROLE_COORDINATE, false},
    {"face_coordinates", "*", HW_ROLE_COORDINATE, false},
    {"volume_coordinates", "*", HW_ROLE_COORDINATE, false},
    {"axes", "*", HW_ROLE_COORDINATE, false},
    /* The others, such as uncertainties, are data. */
    {"ancillary_variables", "*@(flag|qc|quality|status)*", HW_ROLE_FLAGS, false},
};

typedef struct finder {
    const hw_inventory *inventory;
    hw_role *roles;
    const hw_object *owner; /* of the attributes that are being read */
} finder;

static void give_role(const finder *self, const hw_object *object, hw_role role)
{
    if (object && role > self->roles[object->index])
        self->roles[object->index] = role;
}

/* The length of the path of the group above. The root's path has a length of 0 here. */
static size_t parent_length(const char *path, size_t length)
{
    while (length > 0 && path[--length] != '/')
        continue;
    return length;
}

/* CF's search: an absolute path, a path from the owner's group, or a name in that group or the nearest above.
 */
static const hw_object *find_named(const finder *self, const char *name)
{
    if (*name == '/')
        return hw_variable_named(self->inventory, name);
    const char *start = self->owner->path;
    size_t length = self->owner->index == 0 ? 0 : strlen(start);
    if (self->owner->kind != H5O_TYPE_GROUP)
        length = parent_length(start, length);
    for (; strncmp(name, "../", strlen("../")) == 0; name += strlen("../"))
        length = parent_length(start, length);
    for (;; length = parent_length(start, length)) {
        char *path = hw_format("%.*s/%s", (int)length, start, name);
        const hw_object *found = hw_variable_named(self->inventory, path);
        free(path);
        if (found || length == 0)
            return found;
    }
}

static void give_role_to_named(const finder *self, size_t list, const char *name)
{
    const hw_object *object = *name && hw_matches(lists[list].pattern, name) ? find_named(self, name) : NULL;
    if (object && object->kind == H5O_TYPE_DATASET)
        give_role(self, object, lists[list].role);
}

static void read_list(const finder *self, size_t list, char *text)
{
    give_role_to_named(self, list, text); /* it may be one name with spaces in it */
    bool has_terms = lists[list].has_terms;
    for (const char *word; (word = strtok_r(text, has_terms ? BLANKS : BLANKS ":", &text));) {
        const char *colon = strrchr(word, ':');
        give_role_to_named(self, list, colon ? colon + 1 : word);
    }
}

static herr_t read_attribute(hid_t owner, const char *name, const H5A_info_t *info, void *context)
{
    (void)info;
    const finder *self = context;
    for (size_t i = 0; i < COUNT(marks); i++) {
        if (strcmp(name, marks[i].attribute) != 0)
            continue;
        char *text = hw_attribute_text(owner, name);
        if (!marks[i].pattern || (text && hw_matches(marks[i].pattern, text)))
            give_role(self, self->owner, marks[i].role);
        free(text);
    }
    for (size_t i = 0; i < COUNT(lists); i++) {
        char *text = strcmp(name, lists[i].attribute) == 0 ? hw_attribute_text(owner, name) : NULL;
        if (text)
            read_list(self, i, text);
        free(text);
    }
    return 0;
}

hw_role *hw_find_roles(const hw_inventory *inventory)
{
    finder self = {inventory, hw_allocate(inventory->object_count, sizeof *self.roles), NULL};
    for (size_t i = 0; i < inventory->object_count; i++) {
        self.owner = inventory->objects[i];
        hw_doing("read the attributes of %s in %s", self.owner->path, inventory->path);
        HW_SCOPED id = hw_open_address(inventory->file, self.owner->address);
        hw_must(H5Aiterate2(id, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, read_attribute, &self));
        if (hw_is_coordinate_name(self.owner->path))
            give_role(&self, self.owner, HW_ROLE_COORDINATE);
    }
    for (const hw_file_link *link = inventory->links; link < inventory->links + inventory->link_count; link++)
        if (self.roles[link->group->index] == HW_ROLE_PYTABLES_INDEX)
            give_role(&self, link->target, HW_ROLE_PYTABLES_INDEX);
    return self.roles;
}
