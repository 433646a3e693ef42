/* The plugin-path command. Setting HDF5_PLUGIN_PATH turns off the folders that are searched while it is
 * unset, so this names them too. python/h5warp/_plugin_path.py does the same where there is no tool. */
#include "tools/cli/plugin_path.h"

#include "h5warp.h"
#include "tools/cli/commands.h"
#include "tools/cli/locations.h"
#include "tools/cli/message.h"

#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

/* The defaults of the HDF Group's builds, of h5py's wheel, and of Debian's and Ubuntu's packages. */
#define DEFAULT_FOLDERS "/usr/{local/hdf5/lib/plugin,local/lib/plugin,lib/*/hdf5/serial/plugins}"

/* netCDF4 sets the variable to this folder, but only if it is unset. The `cd` keeps Python from taking a
 * file in the user's folder for a module. */
#define PRINT_NETCDF4_FOLDER                                                                                 \
    "cd / && python3 -c 'import importlib.util as u, os; "                                                   \
    "print(os.path.dirname(u.find_spec(\"netCDF4\").origin) + \"/plugins\", end=\"\")' 2>/dev/null"

/* Leaves out a folder that does not exist, because HDF5 1.10 ends its search there. */
static void append(char **path, const char *folder)
{
    struct stat status;
    char *listed = hw_format(":%s:", *path), *entry = hw_format(":%s:", folder);
    if (!strstr(listed, entry) && stat(folder, &status) == 0 && S_ISDIR(status.st_mode)) {
        char *longer = hw_format("%s:%s", *path, folder);
        free(*path);
        *path = longer;
    }
    free(entry);
    free(listed);
}

static void append_defaults(char **path)
{
    char folder[PATH_MAX];
    unsigned count = 0;
    hw_must(H5PLsize(&count));
    for (unsigned i = 0; i < count; i++)
        if (H5PLget(i, folder, sizeof folder) > 0)
            append(path, folder);

    glob_t found;
    if (glob(DEFAULT_FOLDERS, GLOB_BRACE, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            append(path, found.gl_pathv[i]);
    globfree(&found);

    FILE *python = popen(PRINT_NETCDF4_FOLDER, "r"); /* NOLINT(cert-env33-c): the command is a constant */
    if (python && fgets(folder, sizeof folder, python))
        append(path, folder);
    if (python)
        pclose(python);
}

char *hw_plugin_path(void)
{
    char *path = hw_own_plugin();
    if (!path)
        return NULL;
    *strrchr(path, '/') = '\0';
    const char *before = getenv("HDF5_PLUGIN_PATH");
    if (!before || !*before) {
        append_defaults(&path);
        return path;
    }
    char *folders = hw_format("%s", before), *rest = folders;
    for (const char *folder; (folder = strtok_r(rest, ":", &rest));)
        append(&path, folder);
    free(folders);
    return path;
}

int hw_print_plugin_path(const hw_command_line *request)
{
    (void)request;
    char *path = hw_plugin_path();
    if (!path)
        hw_die("cannot find %s beside this program; install h5warp again", HW_PLUGIN_NAME);
    puts(path);
    free(path);
    return HW_EXIT_SUCCESS;
}
