/* What the files in this folder share: the open netCDF-3 file, and the steps that describe it in HDF5. */
#ifndef H5WARP_TOOLS_NETCDF3_SOURCE_H
#define H5WARP_TOOLS_NETCDF3_SOURCE_H

#include "tools/netcdf3/library.h"
#include "tools/netcdf3/netcdf3.h"

typedef struct hw_netcdf3_variable {
    hobj_ref_t dataset;
    int id;
} hw_netcdf3_variable;

struct hw_netcdf3 {
    const char *path;
    int id;
    hw_netcdf3_variable *variables;
    int variable_count;
    char **repairs; /* the text of a warning for each */
    size_t repair_count;
};

/* ---- layout.c ---- */

/* Creates the structure in memory, and lists the variables. */
hid_t hw_lay_out_netcdf4(hw_netcdf3 *file);

/* ---- metadata.c ---- */

/* The HDF5 type that netCDF-4 uses for a netCDF type. It is not to be closed. */
hid_t hw_hdf5_type_of(int type);

/* Rewrites a name in place, and notes the repair, if netCDF-4 cannot have it. */
void hw_repair_name(hw_netcdf3 *file, char *name);

/* Text is one string, as netCDF-4 stores it. Anything else is a list. */
void hw_write_netcdf_attribute(hid_t object, const char *name, int type, size_t count, const void *values);

/* Gives a creation list the variable's own fill value, or else netCDF's default for its type. */
void hw_set_netcdf_fill(const hw_netcdf3 *file, int variable, int type, hid_t creation);

/* `variable` may be HW_NC_GLOBAL. `owner` is its name, for messages. */
void hw_copy_netcdf_attributes(hw_netcdf3 *file, int variable, const char *owner, hid_t object);

#endif
