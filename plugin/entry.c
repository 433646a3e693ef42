/* What HDF5 looks for in a library on HDF5_PLUGIN_PATH. The plugin is libh5warp under another name. */
#include "base/os.h"
#include "h5warp.h"

#include <H5PLextern.h>

H5PL_type_t H5PLget_plugin_type(void)
{
    return H5PL_TYPE_FILTER;
}

/* If the plugin file was copied, the process may hold this release twice. The copy that was loaded first then
 * does all the work, so that there is one thread pool and one set of GPU memory. */
const void *H5PLget_plugin_info(void)
{
    void *first = hw_loaded_library(HW_LIBRARY_NAME);
    const char *(*version)(void) = NULL;
    const H5Z_class2_t *(*filter_class)(void) = NULL;
    if (first) {
        *(void **)&version = hw_find_symbol(first, "h5warp_version");
        *(void **)&filter_class = hw_find_symbol(first, "h5warp_filter_class");
    }
    bool same_release = version && filter_class && strcmp(version(), H5WARP_VERSION) == 0;
    return same_release ? filter_class() : h5warp_filter_class();
}
