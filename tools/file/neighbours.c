/* Lists the names of other files that a file holds, and looks for them where HDF5 would. */
#include "tools/file/neighbours.h"

#include "tools/cli/message.h"
#include "tools/folder/listing.h"

#include <fnmatch.h>
#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* ---- The names that a file holds ---- */

typedef enum mention_kind { EXTERNAL_LINK, VIRTUAL_SOURCE, EXTERNAL_STORAGE } mention_kind;

typedef struct mention {
    mention_kind kind;
    const hw_inventory *file;
    const char *user; /* the path of the link or dataset */
    const char *name; /* of the other file, as stored */
} mention;

/* Returns false to skip the other mentions by the same user. */
typedef bool mention_visitor(void *context, const mention *found);

char *hw_virtual_name(ssize_t (*get)(hid_t, size_t, char *, size_t), hid_t creation, size_t mapping)
{
    size_t size = (size_t)hw_must(get(creation, mapping, NULL, 0)) + 1;
    char *name = hw_allocate(size, 1);
    hw_must(get(creation, mapping, name, size));
    return name;
}

static void visit_dataset(const hw_inventory *file, const hw_object *object, mention_visitor *visit,
                          void *context)
{
    hw_doing("read %s in %s", object->path, file->path);
    HW_SCOPED dataset = hw_open_address(file->file, object->address);
    HW_SCOPED creation = hw_must(H5Dget_create_plist(dataset));
    size_t mappings = 0;
    if (H5Pget_layout(creation) == H5D_VIRTUAL)
        hw_must(H5Pget_virtual_count(creation, &mappings));
    bool wanted = true;
    for (size_t i = 0; i < mappings && wanted; i++) {
        char *name = hw_virtual_name(H5Pget_virtual_filename, creation, i);
        if (strcmp(name, ".") != 0) /* which means the file itself */
            wanted = visit(context, &(mention){VIRTUAL_SOURCE, file, object->path, name});
        free(name);
    }
    for (unsigned i = 0; i < (unsigned)hw_must(H5Pget_external_count(creation)) && wanted; i++) {
        char name[PATH_MAX + 1] = "";
        hw_must(H5Pget_external(creation, i, PATH_MAX, name, NULL, NULL));
        wanted = visit(context, &(mention){EXTERNAL_STORAGE, file, object->path, name});
    }
}

static void visit_mentions(const hw_inventory *file, mention_visitor *visit, void *context)
{
    for (size_t i = 0; i < file->object_count; i++)
        if (file->objects[i]->kind == H5O_TYPE_DATASET)
            visit_dataset(file, file->objects[i], visit, context);
    for (size_t i = 0; i < file->link_count; i++) {
        const hw_file_link *link = &file->links[i];
        const char *name;
        if (link->info.type == H5L_TYPE_EXTERNAL &&
            H5Lunpack_elink_val(link->value, link->value_size, NULL, &name, NULL) >= 0)
            visit(context, &(mention){EXTERNAL_LINK, file, link->path, name});
    }
}

/* ---- The files that a name stands for ---- */

static bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static char *folder_of(const char *path)
{
    char *copy = hw_format("%s", path), *folder = hw_format("%s", dirname(copy));
    free(copy);
    return folder;
}

/* Writes `text` as a shell pattern, and returns the end. Unless `number` is NULL, the text is the name of a
 * virtual source, where %% is a percent sign and %b any block's number. */
static char *append_pattern(char *end, const char *text, const char *number)
{
    for (; *text; text++) {
        bool is_code = number && text[0] == '%' && (text[1] == 'b' || text[1] == '%');
        if (is_code)
            end = stpcpy(end, *++text == 'b' ? number : "%");
        else
            end = mempcpy(stpcpy(end, strchr("\\*?[+@!(", *text) ? "\\" : ""), text, 1);
    }
    return end;
}

static char *pattern_for(const char *folder, const char *name, mention_kind kind, const char *number)
{
    char *pattern = hw_allocate(strlen(folder) + 1 + strlen(name) + 1, strlen(number)), *end = pattern;
    if (*name != '/')
        end = stpcpy(append_pattern(end, folder, NULL), "/");
    append_pattern(end, name, kind == VIRTUAL_SOURCE ? number : NULL);
    return pattern;
}

typedef void file_visitor(void *context, const char *path, const struct stat *status);

/* Visits each file that `name` stands for in a folder, and returns whether there is any. */
static bool find_in(const char *folder, const char *name, mention_kind kind, file_visitor *visit,
                    void *context)
{
    /* glob() has no pattern for "digits only", so fnmatch() narrows what it finds. */
    char *loose = pattern_for(folder, name, kind, "[0-9]*");
    char *exact = pattern_for(folder, name, kind, "+([0-9])");
    glob_t matches = {0};
    if (glob(loose, GLOB_NOSORT, NULL, &matches) == GLOB_NOSPACE)
        hw_die_doing("out of memory");
    bool any = false;
    for (size_t i = 0; i < matches.gl_pathc; i++) {
        const char *path = matches.gl_pathv[i];
        struct stat status;
        if (fnmatch(basename(exact), basename(matches.gl_pathv[i]), FNM_EXTMATCH) != 0 ||
            stat(path, &status) < 0 || !S_ISREG(status.st_mode))
            continue;
        any = true;
        if (visit)
            visit(context, path, &status);
    }
    globfree(&matches);
    free(loose);
    free(exact);
    return any;
}

/* A prefix is a list of folders, each of which may start with ${ORIGIN} for the folder of the file. */
static void find_under_prefixes(const char *origin, const char *name, mention_kind kind, file_visitor *visit,
                                void *context)
{
    static const char *const variables[] = {[EXTERNAL_LINK] = "HDF5_EXT_PREFIX",
                                            [VIRTUAL_SOURCE] = "HDF5_VDS_PREFIX",
                                            [EXTERNAL_STORAGE] = "HDF5_EXTFILE_PREFIX"};
    static const char marker[] = "${ORIGIN}";
    const char *setting = getenv(variables[kind]);
    char *prefixes = hw_format("%s", setting ? setting : ""), *rest = prefixes;
    for (const char *prefix; (prefix = strtok_r(rest, ":", &rest));) {
        bool from_origin = strncmp(prefix, marker, strlen(marker)) == 0;
        char *folder = hw_format("%s/%s",
                                 from_origin      ? origin
                                 : *prefix == '/' ? ""
                                                  : ".",
                                 prefix + (from_origin ? strlen(marker) : 0));
        find_in(folder, name, kind, visit, context);
        free(folder);
    }
    free(prefixes);
}

/* HDF5 takes the first file that it finds. This visits them all, since another program may have another
 * working folder. */
static void find_everywhere(const mention *found, file_visitor *visit, void *context)
{
    const char *name = found->name;
    if (*name == '/') {
        if (find_in("", name, found->kind, visit, context))
            return;
        name = strrchr(name, '/') + 1;
    }
    char *resolved = realpath(found->file->path, NULL);
    char *origin = folder_of(found->file->path);
    char *true_origin = folder_of(resolved ? resolved : found->file->path);
    find_under_prefixes(origin, name, found->kind, visit, context);
    find_in(origin, name, found->kind, visit, context);
    find_in(".", name, found->kind, visit, context);
    find_in(true_origin, name, found->kind, visit, context);
    free(true_origin);
    free(origin);
    free(resolved);
}

/* ---- Replacing a file ---- */

typedef struct neighbour_search {
    const char *output_path;
    struct stat output;
    const mention *current;
    void *seen;    /* a search tree of the files met, each by its identity and its folder's */
    char **queued; /* the paths of those that may draw on more */
    size_t queued_count;
} neighbour_search;

static int compare_texts(const void *left, const void *right)
{
    return strcmp(left, right);
}

/* The same file under a link in another folder has other neighbours, so the folder is part of the key. */
static bool is_first_sight(neighbour_search *self, const char *path, const struct stat *file)
{
    char *folder_path = folder_of(path);
    struct stat folder = {0};
    stat(folder_path, &folder);
    free(folder_path);
    char *key =
        hw_format("%ju %ju %ju", (uintmax_t)file->st_dev, (uintmax_t)file->st_ino, (uintmax_t)folder.st_ino);
    char **entry = tsearch(key, &self->seen, compare_texts);
    if (!entry)
        hw_die_doing("out of memory");
    bool first = *entry == key;
    if (!first)
        free(key);
    return first; // NOLINT(clang-analyzer-unix.Malloc): the tree owns the key
}

static bool is_hdf5(const char *path)
{
#if H5_VERSION_GE(1, 12, 0)
    return H5Fis_accessible(path, H5P_DEFAULT) > 0;
#else
    return H5Fis_hdf5(path) > 0;
#endif
}

static void examine_file(void *context, const char *path, const struct stat *status)
{
    neighbour_search *self = context;
    if (same_file(status, &self->output))
        hw_die_of_usage("the input draws on %s, through %s in %s; write to another name", self->output_path,
                        self->current->user, self->current->file->path);
    if (self->current->kind == EXTERNAL_STORAGE || !is_first_sight(self, path, status) || !is_hdf5(path))
        return;
    self->queued = hw_grow(self->queued, self->queued_count, sizeof *self->queued);
    self->queued[self->queued_count++] = hw_format("%s", path);
}

static bool examine_mention(void *context, const mention *found)
{
    neighbour_search *self = context;
    self->current = found;
    find_everywhere(found, examine_file, self);
    return true;
}

void hw_refuse_to_replace_neighbour(const hw_inventory *original, const char *path)
{
    neighbour_search self = {.output_path = path};
    if (stat(path, &self.output) < 0)
        return;
    visit_mentions(original, examine_mention, &self);
    for (size_t i = 0; i < self.queued_count; i++) {
        hw_inventory neighbour = hw_inventory_open(self.queued[i]);
        visit_mentions(&neighbour, examine_mention, &self);
        hw_inventory_close(&neighbour);
        free(self.queued[i]);
    }
    free(self.queued);
    tdestroy(self.seen, free);
}

/* ---- Moving away from a file ---- */

typedef struct relocation {
    const char *copy_path, *mirrored;
    char *old_folder, *new_folder;
    struct stat original;
    bool names_itself, is_copied_too;
} relocation;

static void note_neighbour(void *context, const char *path, const struct stat *status)
{
    relocation *self = context;
    self->is_copied_too |= self->mirrored && hw_lies_within(path, self->mirrored);
    self->names_itself |= same_file(status, &self->original);
}

static bool warn_if_lost(void *context, const mention *found)
{
    relocation *self = context;
    self->names_itself = self->is_copied_too = false;
    /* External storage moves into the copy. */
    if (found->kind == EXTERNAL_STORAGE ||
        !find_in(self->old_folder, found->name, found->kind, note_neighbour, self))
        return true;
    if (self->is_copied_too && *found->name != '/')
        return true;
    if (self->names_itself)
        hw_warn("%s refers to its own file by the name %s, and in %s it still needs that file", found->user,
                found->name, self->copy_path);
    else if (!find_in(self->new_folder, found->name, found->kind, NULL, NULL))
        hw_warn("%s needs %s, which is not beside %s; put it there, or a link to it", found->user,
                found->name, self->copy_path);
    else
        return true;
    return false;
}

void hw_warn_of_lost_neighbours(const hw_inventory *original, const char *copy_path, const char *mirrored)
{
    relocation self = {copy_path, mirrored, folder_of(original->path), .new_folder = folder_of(copy_path)};
    stat(original->path, &self.original);
    visit_mentions(original, warn_if_lost, &self);
    free(self.old_folder);
    free(self.new_folder);
}
