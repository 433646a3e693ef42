/* Finds HDF5's functions at run time. Nothing here links libhdf5, because a process may hold several
 * copies of it, and an identifier means something only to the copy that issued it. */
#ifndef H5WARP_HDF5_BINDING_H
#define H5WARP_HDF5_BINDING_H

#include "h5warp.h"

#include <stdbool.h>

typedef struct hw_symbol {
    const char *name;
    size_t offset; /* of the function pointer in the table */
    bool optional; /* left NULL if this release of HDF5 lacks it */
} hw_symbol;

/* A table's member for the HDF5 function `name`, typed by hdf5.h. */
#define HW_FUNCTION_MEMBER(name) __typeof__(name) *(name);

/* Fills `table` from the copy of HDF5 that the code at `address` belongs to, or is linked with. The copy
 * then stays loaded. A lookup takes tens of microseconds, so it is not for every chunk. */
h5warp_status hw_bind(const void *address, const hw_symbol *symbols, size_t count, void *table);

/* What the filter calls. */
typedef struct hw_filter_hdf5 {
    H5WARP_HDF5_FUNCTIONS(HW_FUNCTION_MEMBER)
    HW_FUNCTION_MEMBER(H5Tget_precision) /* NULL in a static program that was built against release 1.0 */
} hw_filter_hdf5;

h5warp_status hw_bind_filter(const void *address, hw_filter_hdf5 *hdf5);

#endif
