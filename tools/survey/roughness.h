/* A cheap guess at the bits that values take, from the differences within short windows of them. It need only
 * rise and fall with the true size: coding a few pieces of the dataset then sets its scale. */
#ifndef H5WARP_TOOLS_SURVEY_ROUGHNESS_H
#define H5WARP_TOOLS_SURVEY_ROUGHNESS_H

#include "tools/file/validity.h"

typedef struct hw_window {
    hsize_t position;             /* of its first element in the dataset, in C order */
    double weight;                /* in proportion to the values that it stands for */
    double active;                /* the share of its values that are data, and are not predicted exactly */
    double edges;                 /* the share of its values at which data starts or stops */
    double difference, magnitude; /* geometric means, over those values */
} hw_window;

typedef struct hw_windows {
    hw_window *items; /* to be freed */
    size_t count;
} hw_windows;

/* Adds up to `most` windows, spread evenly over a box of the dataset. Together they weigh `weight` for each
 * element in the box. `chunk` is the shape in which the dataset would be coded. */
void hw_add_windows(const hw_dataset *dataset, const hw_validity *validity, const hw_shape *chunk,
                    const hw_box *box, const void *elements, size_t most, double weight, hw_windows *windows);

/* Bits for each value, times the window's weight. Always positive. */
double hw_guess_bits(const hw_dataset *dataset, const hw_window *window, hw_setting setting);

#endif
