/* Looks for the plugin and the shim from the tool's own folder, so that a tree can be moved. */
#include "tools/cli/locations.h"

#include "tools/cli/message.h"

#include <libgen.h>
#include <stdlib.h>

/* The layout of a build and of a wheel. That of an installed tree comes from the build system. */
#define PLUGINS_BESIDE_BIN "../plugins"
#define SHIM_BESIDE_BIN "../lib/h5warp"
#ifndef HW_INSTALLED_PLUGINS
#define HW_INSTALLED_PLUGINS PLUGINS_BESIDE_BIN
#define HW_INSTALLED_SHIM SHIM_BESIDE_BIN
#endif

static char *find_in(const char *folder, const char *name)
{
    char *program = realpath("/proc/self/exe", NULL);
    char *path = program ? hw_format("%s/%s/%s", dirname(program), folder, name) : NULL;
    char *found = path ? realpath(path, NULL) : NULL;
    free(path);
    free(program);
    return found;
}

char *hw_own_plugin(void)
{
    char *found = find_in(PLUGINS_BESIDE_BIN, HW_PLUGIN_NAME);
    return found ? found : find_in(HW_INSTALLED_PLUGINS, HW_PLUGIN_NAME);
}

char *hw_own_shim(void)
{
    char *found = find_in(SHIM_BESIDE_BIN, HW_SHIM_NAME);
    return found ? found : find_in(HW_INSTALLED_SHIM, HW_SHIM_NAME);
}
