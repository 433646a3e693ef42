/* The netCDF library reads zeros past the end of a file, and has no call that tells where the end should be.
 * So this finds that from the offsets in the header. */
#ifndef H5WARP_TOOLS_NETCDF3_LENGTH_H
#define H5WARP_TOOLS_NETCDF3_LENGTH_H

#include <stdio.h>

/* Dies unless the netCDF-3 file holds its whole header and every value that the header declares. */
void hw_require_whole_netcdf3(FILE *file);

#endif
