/* Recognises coordinates and labels by name alone, for files and moments that offer no attributes to go by.
 */
#ifndef H5WARP_HDF5_COORDINATE_NAMES_H
#define H5WARP_HDF5_COORDINATE_NAMES_H

#include <stdbool.h>

/* Whether the last part of a path is a usual name for a latitude, a longitude, a time or their cell bounds,
 * such as lat2d, lonCell, grid_center_lat, XLONG_U or time_bnds. */
bool hw_is_coordinate_name(const char *path);

/* Whether it is a usual name for integers that are flags, indexes or labels, and not quantities. */
bool hw_is_label_name(const char *path);

#endif
