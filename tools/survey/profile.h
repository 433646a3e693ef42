/* What a dataset's values are like: their range, their noise, their strays and the decades that they span. */
#ifndef H5WARP_TOOLS_SURVEY_PROFILE_H
#define H5WARP_TOOLS_SURVEY_PROFILE_H

#include "tools/file/spread.h"
#include "tools/repack/plan.h"
#include "tools/repack/roles.h"

/* It holds no pointer, since it passes from one process to another. */
typedef struct hw_profile {
    size_t object; /* its index in the inventory */
    char type[16], units[48];
    char note[64]; /* why no bound is tried; or "" */
    hw_shape shape;
    bool coded;     /* repack would code it with h5warp */
    bool boundable; /* and would put a bound with no name on it */
    bool spared;    /* it is floating-point, but a rule that named it would do harm or be refused */
    double bytes, stored, bytes_read;

    hw_strays strays;
    double values, missing, zeros; /* estimated counts, in the whole dataset */
    double noise;                  /* a standard deviation; NaN if unknown */
    double small, large;           /* magnitudes that most nonzero values lie between; NaN if unknown */
} hw_profile;

/* Reads about `bytes` of the dataset. `plan` is repack's, without a bound. */
hw_profile hw_profile_dataset(const hw_dataset *dataset, const hw_storage_plan *plan, hw_role role,
                              double bytes);

#endif
