/* Warns of a bound that holds and yet ruins the data. */
#ifndef H5WARP_TOOLS_REPACK_CAUTIONS_H
#define H5WARP_TOOLS_REPACK_CAUTIONS_H

#include "tools/file/spread.h"

/* For --range: warns if strays make up most of the range. */
void hw_warn_of_strays(const hw_dataset *dataset, const hw_strays *strays);

/* Warns if the bound is of the size of the data itself. It reorders the sample. */
void hw_warn_of_coarse_bound(const hw_dataset *dataset, hw_setting setting, hw_sample *sample);

#endif
