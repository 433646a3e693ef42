/* How a floating-point dataset's values are spread: their extremes, any strays among those, and a sample of
 * the rest. Markers and invalid values are left out. Each part of a complex number counts as a value. */
#ifndef H5WARP_TOOLS_FILE_SPREAD_H
#define H5WARP_TOOLS_FILE_SPREAD_H

#include "tools/file/validity.h"

/* Room for several kinds of sentinel at one end of the range, and for the data behind them. */
#define HW_TAIL_LENGTH 16

/* Gives a share of the values to about one percent, and takes under a millisecond to sort. */
#define HW_SAMPLE_CAPACITY 4096

/* ---- Extremes ---- */

/* The greatest distinct values, in descending order, and how often each was met. */
typedef struct hw_tail {
    size_t length;
    double values[HW_TAIL_LENGTH], counts[HW_TAIL_LENGTH];
} hw_tail;

/* Starts as zeros. The low tail is of the negated values. */
typedef struct hw_extremes {
    hw_tail low, high;
} hw_extremes;

/* Looks at every one of `count` elements, on all threads. */
void hw_add_extremes(const hw_dataset *dataset, const hw_validity *validity, const void *elements,
                     size_t count, hw_extremes *extremes);

/* A stray lies far from all other values. Most are sentinels such as 9999 that no attribute declares. */
typedef struct hw_strays {
    h5warp_range whole, rest; /* with and without the strays; empty if there is no data */
    double count;             /* 0 if there is none */
    double farthest;
} hw_strays;

hw_strays hw_find_strays(const hw_extremes *extremes);

/* ---- A sample ---- */

/* Values other than zero, which no bound changes, drawn evenly from all that were offered. */
typedef struct hw_sample {
    double values[HW_SAMPLE_CAPACITY];
    size_t count;
    size_t stride, next;          /* one value is drawn from each stride; `next` is in the next offer */
    double missing, zeros, total; /* estimated, among the values offered */
} hw_sample;

/* To be freed. `expected` is about how many elements will be offered. */
hw_sample *hw_new_sample(double expected);
void hw_add_to_sample(const hw_dataset *dataset, const hw_validity *validity, const void *elements,
                      size_t count, hw_sample *sample);

/* Sorts values in place, and gives the one that has this fraction of them below it; NaN if there is none. */
double hw_quantile(double *values, size_t count, double fraction);

/* The same number in [0, 1) for the same index, with no pattern that an array's own might fall in step with.
 */
double hw_jitter(uint64_t index);

#endif
