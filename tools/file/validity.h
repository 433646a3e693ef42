/* Which of a dataset's numbers are data, as HDF5's fill value and the netCDF and CF conventions declare it.
 */
#ifndef H5WARP_TOOLS_FILE_VALIDITY_H
#define H5WARP_TOOLS_FILE_VALIDITY_H

#include "tools/file/dataset.h"

/* Every value is compared with each marker, so their number is limited. */
#define HW_MOST_MARKERS 64

/* A marker is a value that stands for something other than a quantity: a missing value or a flag. All numbers
 * here are rounded to the dataset's type. */
typedef struct hw_validity {
    double markers[HW_MOST_MARKERS]; /* finite and distinct */
    size_t marker_count;
    bool too_many_markers; /* so that the list lacks some */
    /* Whether an attribute makes zero a marker. As HDF5's fill value alone, it is also an ordinary value. */
    bool zero_is_declared;
    /* The one marker for the codec to guard, or NaN: the first that is not zero or netCDF's default fill,
     * which the codec mostly keeps without being told. */
    double missing_value;
    h5warp_range valid; /* infinite where there is no limit */
    /* From this magnitude on, several of the type's values share a double, so a marker cannot be told from
     * its neighbours. It is infinite for floats. */
    double blurred_from;
    bool
        has_blurred; /* a marker or a limit there, apart from HDF5's fill value, which is known bit for bit */
} hw_validity;

hw_validity hw_read_validity(const hw_dataset *dataset);

static inline bool hw_is_marker(const hw_validity *validity, double value)
{
    for (size_t i = 0; i < validity->marker_count; i++)
        if (value == validity->markers[i])
            return true;
    return false;
}

/* False for NaN, infinities, markers and values outside the valid range. */
static inline bool hw_is_data(const hw_validity *validity, double value)
{
    return isfinite(value) && value >= validity->valid.least && value <= validity->valid.greatest &&
           !hw_is_marker(validity, value);
}

/* Whether a finite value may change so: it is no marker, it turns into none, and it crosses no limit. */
static inline bool hw_keeps_meaning(const hw_validity *validity, double before, double after)
{
    if (before == after)
        return true;
    if ((hw_is_marker(validity, before) && fabs(before) < validity->blurred_from) ||
        (hw_is_marker(validity, after) && fabs(after) < validity->blurred_from &&
         (after != 0 || validity->zero_is_declared)))
        return false;
    return (before < validity->valid.least) == (after < validity->valid.least) &&
           (before > validity->valid.greatest) == (after > validity->valid.greatest);
}

/* Widens `range` to hold the data among `count` floating-point elements of the dataset. */
void hw_widen_to_data(const hw_dataset *dataset, const hw_validity *validity, const void *elements,
                      size_t count, h5warp_range *range);

#endif
