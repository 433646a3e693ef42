/* The netCDF library. It is loaded on first use, so that the tool builds and runs without it. */
#ifndef H5WARP_TOOLS_NETCDF3_LIBRARY_H
#define H5WARP_TOOLS_NETCDF3_LIBRARY_H

#include <stddef.h>

/* As in netcdf.h. A type has the same number in a file. */
enum { HW_NC_NOWRITE = 0, HW_NC_GLOBAL = -1, HW_NC_MAX_NAME = 256 };
enum {
    HW_NC_BYTE = 1,
    HW_NC_CHAR,
    HW_NC_SHORT,
    HW_NC_INT,
    HW_NC_FLOAT,
    HW_NC_DOUBLE,
    HW_NC_UBYTE,
    HW_NC_USHORT,
    HW_NC_UINT,
    HW_NC_INT64,
    HW_NC_UINT64
};

/* Each is the function whose name has nc_ in front. */
typedef struct hw_netcdf_library {
    int (*open)(const char *path, int mode, int *file);
    int (*close)(int file);
    int (*inq)(int file, int *dimension_count, int *variable_count, int *attribute_count, int *unlimited);
    int (*inq_dim)(int file, int dimension, char *name, size_t *length);
    int (*inq_var)(int file, int variable, char *name, int *type, int *rank, int *dimensions,
                   int *attribute_count);
    int (*inq_attname)(int file, int variable, int attribute, char *name);
    int (*inq_att)(int file, int variable, const char *name, int *type, size_t *count);
    int (*get_att)(int file, int variable, const char *name, void *values);
    int (*get_vara)(int file, int variable, const size_t *start, const size_t *count, void *values);
    const char *(*strerror)(int status);
} hw_netcdf_library;

/* Dies, with the cure, if there is none. */
const hw_netcdf_library *hw_netcdf(void);

/* Dies if the result of one of its calls is a failure. */
void hw_netcdf_must(int status);

#endif
