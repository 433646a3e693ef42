#include "tools/file/neighbours.h"

#include "tools/cli/message.h"

#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>

static bool find_beside(const char *file, const char *name, struct stat *found)
{
    char *folder = hw_format("%s", file),
         *path = hw_format("%s/%s", *name == '/' ? "" : dirname(folder), name);
    bool exists = stat(path, found) == 0 && S_ISREG(found->st_mode);
    free(path);
    free(folder);
    return exists;
}

/* Returns whether it warned. */
static bool check(const hw_inventory *original, const char *user, const char *name, const char *copy_path)
{
    struct stat neighbour, itself;
    if (!find_beside(original->path, name, &neighbour) || stat(original->path, &itself) < 0)
        return false;
    if (neighbour.st_dev == itself.st_dev && neighbour.st_ino == itself.st_ino)
        hw_warn("%s refers to its own file by the name %s, and in %s it still needs that file", user, name,
                copy_path);
    else if (!find_beside(copy_path, name, &neighbour))
        hw_warn("%s needs %s, which is not beside %s; put it there, or a link to it", user, name, copy_path);
    else
        return false;
    return true;
}

void hw_check_virtual_sources(const hw_dataset *dataset, const char *copy_path)
{
    size_t count = 0;
    hw_must(H5Pget_virtual_count(dataset->creation, &count));
    bool warned = false;
    for (size_t i = 0; i < count && !warned; i++) {
        size_t size = (size_t)hw_must(H5Pget_virtual_filename(dataset->creation, i, NULL, 0)) + 1;
        char *name = hw_allocate(size, 1);
        hw_must(H5Pget_virtual_filename(dataset->creation, i, name, size));
        warned = check(dataset->inventory, dataset->object->path, name, copy_path);
        free(name);
    }
}

void hw_check_external_link(const hw_inventory *original, const hw_link *link, const void *value, size_t size,
                            const char *copy_path)
{
    const char *name;
    if (H5Lunpack_elink_val(value, size, NULL, &name, NULL) >= 0)
        check(original, link->path, name, copy_path);
}
