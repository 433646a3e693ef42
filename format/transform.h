/* The transformed method of version 2. A transform turns the array into parameters and simpler arrays, its
 * "parts", each stored as a chunk of its own. docs/format-transforms.md specifies them. */
#ifndef H5WARP_FORMAT_TRANSFORM_H
#define H5WARP_FORMAT_TRANSFORM_H

#include "format/plan.h"

/* A part may itself be transformed, but only by a later one of these, which bounds the nesting. */
typedef enum hw_transform {
    HW_STEP,    /* integers as an offset plus multiples of a step */
    HW_GAIN,    /* floats as whole numbers times a gain */
    HW_MIX,     /* each channel less what the ones before it predict */
    HW_COLUMNS, /* a part for each column */
    HW_SORTED,  /* differences that nearly all have one sign */
    HW_RECENT,  /* which neighbour or recent value each one repeats */
    HW_RETYPE,  /* the same bytes as another type */
    /* These have no parts. They take any layout. */
    HW_DEFLATE,
    HW_SHUFFLED_DEFLATE,
    HW_ZSTD,
    HW_SHUFFLED_ZSTD,
    HW_RUNS, /* bytes between runs that are all copied from one distance */
    HW_TRANSFORM_COUNT
} hw_transform;

enum {
    HW_TRANSFORM_HEADER = 5, /* the transform, and for one with parts its `argument` */
    HW_MAX_PERIOD = 1024,    /* the most columns that have parameters or parts of their own */
    HW_MAX_TRANSFORMED_VALUES = 1 << 24,
    HW_MAX_RUNS_BYTES = 1 << 24,
    HW_MIX_TAPS = 12,
    HW_MIX_PRECISION = 8, /* fraction bits of a weight */
    HW_RECENT_VALUES = 64,
};

/* Whether a layout may have a transform with parts. */
HW_HOT bool hw_is_plain_array(const hw_plan *plan)
{
    return plan->columns == 1 && plan->params.layout.fields->kind != H5WARP_OPAQUE &&
           plan->raw_size / plan->widest <= HW_MAX_TRANSFORMED_VALUES;
}

HW_HOT uint64_t hw_gcd(uint64_t a, uint64_t b)
{
    while (b) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

#endif
