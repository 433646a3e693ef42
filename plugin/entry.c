/* What HDF5 looks for in a library on HDF5_PLUGIN_PATH. */
#include "h5warp.h"

#include <H5PLextern.h>

H5PL_type_t H5PLget_plugin_type(void)
{
    return H5PL_TYPE_FILTER;
}

const void *H5PLget_plugin_info(void)
{
    return h5warp_filter_class();
}
