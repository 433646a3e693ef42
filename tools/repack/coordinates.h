/* Tells the datasets that say where data lies from the data itself. */
#ifndef H5WARP_TOOLS_REPACK_COORDINATES_H
#define H5WARP_TOOLS_REPACK_COORDINATES_H

#include "tools/file/inventory.h"

/* For each object, by its index, whether it is a coordinate, a dimension scale, or the bounds of one.
 * To be freed. */
bool *hw_find_coordinates(const hw_inventory *inventory);

#endif
