/* Tells a file's format from its signature. */
#ifndef H5WARP_TOOLS_FILE_SIGNATURE_H
#define H5WARP_TOOLS_FILE_SIGNATURE_H

typedef enum hw_file_format {
    HW_FORMAT_UNREADABLE, /* errno says why */
    HW_FORMAT_OTHER,
    HW_FORMAT_HDF5, /* which includes netCDF-4 */
    HW_FORMAT_NETCDF3
} hw_file_format;

/* For a regular file. */
hw_file_format hw_format_of(const char *path);

#endif
