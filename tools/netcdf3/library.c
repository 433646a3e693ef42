/* Finds and loads the netCDF library. */
#include "tools/netcdf3/library.h"

#include "tools/cli/message.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

/* The wheel's launcher sets it to the library in the netCDF4 package. */
#define LIBRARY_VARIABLE "H5WARP_NETCDF_LIBRARY"

/* The range of N in libnetcdf.so.N: from netCDF 4.4, the first with CDF-5, to well past today's 22. */
enum { OLDEST_SONAME = 11, NEWEST_SONAME = 30 };

/* The library may bring another HDF5 than the tool's, and must then call its own. The sanitizers forbid the
 * flag for that. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define LOAD_FLAGS RTLD_LAZY
#else
#define LOAD_FLAGS (RTLD_LAZY | RTLD_DEEPBIND)
#endif

static void *load(void)
{
    const char *chosen = getenv(LIBRARY_VARIABLE);
    void *library = dlopen(chosen && *chosen ? chosen : "libnetcdf.so", LOAD_FLAGS);
    if (!library && chosen && *chosen)
        hw_die_doing(hw_format("it is netCDF-3, and the netCDF library that %s names does not load: %s",
                               LIBRARY_VARIABLE, dlerror()));
    for (int version = NEWEST_SONAME; !library && version >= OLDEST_SONAME; version--) {
        char *name = hw_format("libnetcdf.so.%d", version);
        library = dlopen(name, LOAD_FLAGS);
        free(name);
    }
    if (!library)
        hw_die_doing(
            "it is netCDF-3, which needs the netCDF library; if h5warp came from pip, run 'pip install "
            "netCDF4', and otherwise install libnetcdf or set " LIBRARY_VARIABLE " to its path");
    return library;
}

static void find_function(void *library, const char *name, void *member)
{
    void *function = dlsym(library, name);
    if (!function)
        hw_die_doing(dlerror());
    memcpy(member, &function, sizeof function);
}

const hw_netcdf_library *hw_netcdf(void)
{
    static hw_netcdf_library netcdf;
    if (netcdf.open)
        return &netcdf;
    void *library = load();
#define FIND(name) find_function(library, "nc_" #name, &netcdf.name)
    FIND(open);
    FIND(close);
    FIND(inq);
    FIND(inq_dim);
    FIND(inq_var);
    FIND(inq_attname);
    FIND(inq_att);
    FIND(get_att);
    FIND(get_vara);
    FIND(strerror);
#undef FIND
    return &netcdf;
}

void hw_netcdf_must(int status)
{
    if (status != 0)
        hw_die_doing(hw_netcdf()->strerror(status));
}
