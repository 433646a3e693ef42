/* Lets the tool treat a netCDF-3 file as the netCDF-4 file that it would become.
 *
 * The structure is an HDF5 file in memory, with every dimension, variable and attribute but no values. Those
 * come from the netCDF library, box by box. hw_inventory_open(), hw_find_written() and hw_read_part() join
 * the two, so other code needs to know nothing of netCDF-3. */
#ifndef H5WARP_TOOLS_NETCDF3_NETCDF3_H
#define H5WARP_TOOLS_NETCDF3_NETCDF3_H

#include "tools/file/geometry.h"

typedef struct hw_netcdf3 hw_netcdf3;

/* Dies if the file is damaged or there is no netCDF library. The caller closes `structure`. */
hw_netcdf3 *hw_netcdf3_open(const char *path, hid_t *structure);
void hw_netcdf3_close(hw_netcdf3 *file);

/* Warns of each thing that netCDF-4 does not allow, and that the structure therefore has in another form. */
void hw_warn_of_repairs(const hw_netcdf3 *file);

/* False for the dataset of a dimension that has no variable. */
bool hw_netcdf3_has_values(const hw_netcdf3 *file, hobj_ref_t dataset);

/* Reads `part` of a variable into its place in `box`. Returns why that failed, or NULL. */
const char *hw_netcdf3_read(const hw_netcdf3 *file, hobj_ref_t dataset, const hw_box *part, const hw_box *box,
                            size_t element_size, void *values);

#endif
