#include "tools/repack/coordinates.h"

#include "tools/cli/message.h"
#include "tools/file/references.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Attributes by which HDF5 and the CF conventions mark a coordinate. */
static const struct {
    const char *attribute, *pattern;
} marks[] = {
    {"CLASS", "DIMENSION_SCALE"},
    {"axis", "[XYZT]"},
    {"standard_name", "@(?(grid_)@(latitude|longitude)|time|projection_[xy]_coordinate)"},
    {"units", "@(degree?(s)?(_)@(north|east|N|E)|* since *)"},
};

/* What a file that follows no convention calls them. */
#define USUAL_NAMES "@(lat|lon|latitude|longitude|time)?(_bnds|_bounds)"

/* Attributes that list coordinates by name: the CF conventions', UGRID's, and NeXus's `axes`. */
static const char *const lists[] = {"coordinates",      "bounds",           "climatology", "node_coordinates",
                                    "edge_coordinates", "face_coordinates", "axes"};

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

/* An attribute's strings, joined by spaces and to be freed; NULL if it is absent or is not text. */
static char *read_text(hid_t object, const char *name)
{
    if (!hw_must(H5Aexists(object, name)))
        return NULL;
    HW_SCOPED attribute = hw_must(H5Aopen(object, name, H5P_DEFAULT));
    HW_SCOPED type = hw_must(H5Aget_type(attribute));
    HW_SCOPED space = hw_must(H5Aget_space(attribute));
    size_t count = (size_t)hw_must(H5Sget_simple_extent_npoints(space)), size = H5Tget_size(type), length;
    if (H5Tget_class(type) != H5T_STRING || count == 0)
        return NULL;
    void *values = hw_allocate(count, size);
    hw_must(H5Aread(attribute, type, values));
    bool variable = H5Tis_variable_str(type) > 0;
    char *text = NULL;
    FILE *joined = open_memstream(&text, &length);
    for (size_t i = 0; joined && i < count; i++) {
        const char *string = variable ? ((char **)values)[i] : (char *)values + i * size;
        fprintf(joined, "%s%.*s", i ? " " : "", variable ? -1 : (int)size, string ? string : "");
    }
    if (!joined || fclose(joined) != 0)
        hw_die_doing("out of memory");
    while (length > 0 && text[length - 1] == ' ') /* as Fortran pads */
        text[--length] = '\0';
    if (variable)
        hw_reclaim(type, count, values);
    free(values);
    return text;
}

static bool is_marked(hid_t dataset)
{
    bool marked = false;
    for (size_t i = 0; i < COUNT(marks) && !marked; i++) {
        char *text = read_text(dataset, marks[i].attribute);
        marked = text && matches(marks[i].pattern, text);
        free(text);
    }
    return marked;
}

/* Looks for a name in the owner's group, and then in each group above it. */
static const hw_object *find_nearest(const hw_inventory *inventory, const hw_object *owner, const char *name)
{
    if (*name == '/')
        return hw_variable_named(inventory, name);
    while (strncmp(name, "../", 3) == 0)
        name += 3;
    const hw_object *found = NULL;
    for (size_t end = strlen(owner->path) + 1; !found && end-- > 0;) {
        if (owner->path[end] != '/' && owner->path[end] != '\0')
            continue;
        char *path = hw_format("%.*s/%s", (int)end, owner->path, name);
        found = hw_variable_named(inventory, path);
        free(path);
    }
    return found;
}

static void mark_named(const hw_inventory *inventory, const hw_object *owner, const char *name, bool *marked)
{
    const hw_object *found = find_nearest(inventory, owner, name);
    if (found)
        marked[found->index] = true;
}

static void mark_listed(const hw_inventory *inventory, const hw_object *owner, hid_t id, bool *marked)
{
    for (size_t i = 0; i < COUNT(lists); i++) {
        char *text = read_text(id, lists[i]), *rest = text;
        if (!text)
            continue;
        mark_named(inventory, owner, text, marked); /* one name, with spaces in it */
        for (const char *name; (name = strtok_r(rest, " \t\r\n,:", &rest));)
            mark_named(inventory, owner, name, marked);
        free(text);
    }
}

bool *hw_find_coordinates(const hw_inventory *inventory)
{
    bool *marked = hw_allocate(inventory->object_count, sizeof *marked);
    for (size_t i = 0; i < inventory->object_count; i++) {
        const hw_object *object = inventory->objects[i];
        hw_doing("read the attributes of %s in %s", object->path, inventory->path);
        HW_SCOPED id = hw_open_address(inventory->file, object->address);
        mark_listed(inventory, object, id, marked);
        if (object->kind == H5O_TYPE_DATASET)
            marked[i] |= matches(USUAL_NAMES, strrchr(object->path, '/') + 1) || is_marked(id);
    }
    return marked;
}
