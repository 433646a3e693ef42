/* Walks a tree of folders, and sorts its files into data and the rest. */
#include "tools/folder/listing.h"

#include "tools/cli/message.h"
#include "tools/file/attribute_values.h"
#include "tools/file/signature.h"

#include <dirent.h>
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* A file with such a name and no signature is damaged, and must not pass as just another file. Hidden names
 * do not count, since macOS leaves a `._NAME` beside each file that it copies. */
#define DATA_NAMES "[!.]*.@(nc|nc3|nc4|h5|hdf5|he5)"

/* What an interrupted repack leaves. */
#define UNFINISHED_NAMES ".h5warp-*"

bool hw_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* Folders are compared by identity and not by name, since one may be mounted in two places. */
bool hw_lies_within(const char *path, const char *folder)
{
    char *copy = hw_format("%s", path), *resolved = realpath(path, NULL);
    for (char *rest = copy; !resolved && strcmp(rest, ".") != 0 && strcmp(rest, "/") != 0;)
        resolved = realpath(rest = dirname(rest), NULL);
    free(copy);
    struct stat wanted, step;
    bool within = false;
    if (resolved && stat(folder, &wanted) == 0)
        for (char *slash = resolved; slash && !within;) {
            within = stat(*resolved ? resolved : "/", &step) == 0 && step.st_dev == wanted.st_dev &&
                     step.st_ino == wanted.st_ino;
            if ((slash = strrchr(resolved, '/')))
                *slash = '\0';
        }
    free(resolved);
    return within;
}

char *hw_path_in(const char *folder, const char *name)
{
    return hw_format("%s%s%s", folder, *folder && folder[strlen(folder) - 1] == '/' ? "" : "/", name);
}

static void set_kind(hw_entry *entry, hw_entry_kind kind, const char *why)
{
    entry->kind = kind;
    entry->why = why ? hw_format("%s", why) : NULL;
}

static void examine_file(hw_entry *entry, const char *name)
{
    hw_file_format format = hw_format_of(entry->path);
    if (format == HW_FORMAT_UNREADABLE)
        set_kind(entry, HW_ENTRY_BAD, strerror(errno));
    else if (format != HW_FORMAT_OTHER)
        set_kind(entry, HW_ENTRY_DATA, NULL);
    else if (hw_matches(DATA_NAMES, name))
        set_kind(entry, HW_ENTRY_BAD, entry->bytes > 0 ? "not HDF5 or netCDF, despite its name" : "empty");
    else
        set_kind(entry, HW_ENTRY_OTHER, "not HDF5 or netCDF");
}

static void examine(hw_entry *entry, const char *name)
{
    struct stat status;
    entry->is_link = lstat(entry->path, &status) == 0 && S_ISLNK(status.st_mode);
    if (stat(entry->path, &status) < 0) {
        bool dangles = entry->is_link && (errno == ENOENT || errno == ELOOP);
        set_kind(entry, dangles ? HW_ENTRY_OTHER : HW_ENTRY_BAD,
                 dangles ? "a link that leads nowhere" : strerror(errno));
    } else if (S_ISDIR(status.st_mode) && entry->is_link) {
        set_kind(entry, HW_ENTRY_OTHER, "a link to a folder");
    } else if (S_ISDIR(status.st_mode)) {
        set_kind(entry, HW_ENTRY_FOLDER, NULL);
    } else if (!S_ISREG(status.st_mode)) {
        set_kind(entry, HW_ENTRY_OTHER, "not a regular file");
    } else if (hw_matches(UNFINISHED_NAMES, name)) {
        set_kind(entry, HW_ENTRY_OTHER, "left by an interrupted repack");
    } else {
        entry->bytes = (double)status.st_size;
        examine_file(entry, name);
    }
}

static int is_child(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

/* `skip` is the length of the part of each path that names the top folder. Returns false, with errno set, if
 * this folder cannot be read. */
static bool add_contents(hw_listing *listing, const char *folder, size_t skip)
{
    struct dirent **children;
    int count = scandir(folder, &children, is_child, alphasort);
    if (count < 0)
        return false;
    for (int i = 0; i < count; i++) {
        hw_entry entry = {.path = hw_path_in(folder, children[i]->d_name)};
        entry.name = entry.path + skip;
        examine(&entry, children[i]->d_name);
        free(children[i]);
        size_t index = listing->count++;
        listing->entries = hw_grow(listing->entries, index, sizeof entry);
        listing->entries[index] = entry;
        if (entry.kind == HW_ENTRY_FOLDER && !add_contents(listing, entry.path, skip))
            set_kind(&listing->entries[index], HW_ENTRY_BAD, strerror(errno));
    }
    free(children);
    return true;
}

hw_listing hw_list_folder(const char *folder)
{
    hw_listing listing = {0};
    char *prefix = hw_path_in(folder, "");
    hw_doing("list the folder %s", folder);
    if (!add_contents(&listing, folder, strlen(prefix)))
        hw_die_doing(strerror(errno));
    free(prefix);
    return listing;
}

void hw_free_listing(hw_listing *listing)
{
    for (size_t i = 0; i < listing->count; i++) {
        free(listing->entries[i].path);
        free(listing->entries[i].why);
    }
    free(listing->entries);
}
