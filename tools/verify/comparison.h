/* Compares the values of a dataset with those of its compressed copy. */
#ifndef H5WARP_TOOLS_VERIFY_COMPARISON_H
#define H5WARP_TOOLS_VERIFY_COMPARISON_H

#include "tools/file/dataset.h"

typedef struct hw_errors {
    uint64_t mismatches; /* elements, or parts of complex ones, that fail */
    uint64_t
        changed_meanings; /* of those, within the bound but across a valid limit, or to or from a marker */
    uint64_t measured;    /* values that are data or have changed; the members below cover these */
    double largest;       /* absolute error */
    double largest_share; /* error as a fraction of the original value */
    long double sum, squares; /* of the absolute errors, which could overflow a double */
    h5warp_range range;       /* of the original values */
} hw_errors;

typedef struct hw_comparison {
    hw_errors errors;
    hsize_t first_mismatch[H5S_MAX_RANK];
    char *unreadable; /* why the copy could not be read, to be freed; or NULL */
} hw_comparison;

/* The two have the same type and shape. */
hw_comparison hw_compare(const hw_dataset *original, const hw_dataset *copy);

/* In decibels, with the original's range as the peak. Infinite if there is no error. */
double hw_psnr(const hw_errors *errors);

#endif
