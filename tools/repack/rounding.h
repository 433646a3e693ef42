/* Rounds values within a bound so that their low bits are zero. Shuffle and gzip then store them in less
 * space, and any HDF5 reads them. */
#ifndef H5WARP_TOOLS_REPACK_ROUNDING_H
#define H5WARP_TOOLS_REPACK_ROUNDING_H

#include "tools/file/validity.h"

/* Rounds `count` elements of the dataset in place. NaN, infinities, zeros, markers and the
 * least and greatest data among the elements stay as they are. Rounding the result again changes nothing. */
void hw_round_values(const hw_dataset *dataset, const hw_validity *validity, hw_setting setting,
                     void *elements, size_t count);

#endif
