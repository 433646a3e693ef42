/* Draws a slice of a dataset, and its error under a bound. */
#ifndef H5WARP_TOOLS_SURVEY_PICTURE_H
#define H5WARP_TOOLS_SURVEY_PICTURE_H

#include "tools/repack/plan.h"

/* A scale runs evenly through its colours, each 0xRRGGBB. */
#define HW_SCALE_COLOURS 5
extern const uint32_t hw_value_colours[HW_SCALE_COLOURS], hw_error_colours[HW_SCALE_COLOURS];

typedef struct hw_picture {
    hw_words slice; /* as NumPy would index it */
    hw_setting setting;
    size_t width, height;  /* in pixels */
    double proportion;     /* of the slice's columns to its rows */
    bool is_graph;         /* of a series; otherwise it is a map */
    bool logarithmic;      /* the scale is of magnitudes */
    h5warp_range scale;    /* of the values; that of the errors is the bound */
    char *values, *errors; /* PNG files in base 64, to be freed */
} hw_picture;

/* Values outside `usual` are strays, and do not set the scale. */
hw_picture hw_draw_slice(const hw_dataset *dataset, const hw_storage_plan *plan, hw_setting setting,
                         h5warp_range usual, bool logarithmic);

#endif
