/* A plane is an array of 32-bit integers, such as a unit's keys or symbols. Each is predicted from its
 * neighbours, and the differences, its residuals, are entropy coded. This file describes a plane in
 * memory; docs/format-planes.md specifies the stored form. The constants here are part of the format. */
#ifndef H5WARP_FORMAT_V1_PLANE_H
#define H5WARP_FORMAT_V1_PLANE_H

#include "base/inline.h"
#include "h5warp_codec.h"

enum {
    HW_MAX_LEVELS = 25, /* halvings of four axes with 2^21 values between them */
    HW_MAX_BANDS = 60,
    HW_FITTED_BANDS = 21,     /* the finest so many may have weights of their own */
    HW_MIN_FITTED_BAND = 256, /* a band of fewer points has no stored weights */
    HW_BAND_WEIGHTS = 9,
    HW_LINEAR_WEIGHTS = 16,
    HW_LINEAR_PRECISION = 12, /* fraction bits of a linear weight */
    HW_WEIGHT_LIMIT = 32,     /* the greatest magnitude of any weight */
    HW_SEGMENT = 4096,        /* differences and linear prediction start afresh this often along an axis */
    HW_MAX_SECTIONS = 16,
    HW_MIN_SECTION = 2048, /* a band of fewer points has no section of its own */
    HW_LANES = 32,         /* interleaved rANS states in a stream */
    HW_GROUP = 256,        /* residuals that are skipped together when all are zero */
    HW_HISTORY = 4096,     /* how far back a context may look, in residuals */
    HW_MIN_STREAM = 8192,  /* residuals in any stream but a plane's last */
};

typedef enum hw_predictor { HW_DIFFERENCES, HW_LINEAR, HW_INTERPOLATION } hw_predictor;

/* The encoder's key for a hidden value. If any of its other bits are set, they are a target for the hole:
 * see encoder/v1/hole_targets.h. */
#define HW_HOLE INT32_MIN

/* The points of one level of interpolation whose coordinates are odd along the same axes. */
typedef struct hw_band {
    uint32_t shape[H5WARP_AXES];
    uint32_t count, start;      /* of its residuals */
    uint8_t shift[H5WARP_AXES]; /* log2 of the distance between its points */
    uint8_t level, odd;         /* bit `axis` is set where it is odd */
    uint8_t kind;               /* how many axes are odd */
    uint8_t roles[3]; /* the stencil's axes: the odd ones, then for kind 1 up to two others ("sideways") */
    uint8_t weight_count;
    uint8_t stage; /* a stage's bands can be coded at once, after all higher-numbered stages */
    uint8_t step;  /* a residual counts in steps of this many keys: 1, 3 or 5 */
    float weights[HW_BAND_WEIGHTS];
} hw_band;

/* Consecutive residuals of one shape. `lags` are the distances back to the three neighbours that give a
 * residual its context. */
typedef struct hw_section {
    uint32_t start; /* a multiple of HW_GROUP */
    uint16_t lags[3];
} hw_section;

typedef struct hw_plane {
    /* From the unit. A count of 0 means that the unit has no such plane. Interpolated values are clamped
     * to the range from `floor` to `ceiling`, and differences wrap at `bits` bits. */
    uint32_t shape[H5WARP_AXES], count;
    int32_t floor, ceiling;
    uint8_t bits;
    bool holes; /* the encoder's: negative keys are holes */

    uint8_t predictor;
    uint8_t orders[H5WARP_AXES];
    int32_t center;    /* differences: taken from every residual */
    bool inexact;      /* interpolation: keys are kept only to within 2, half a bin */
    bool flips_signs;  /* interpolation: see hw_flip_sign */
    uint8_t precision; /* weights are multiples of 2^-precision */
    uint8_t level_count, halved[HW_MAX_LEVELS];
    float linear_weights[HW_LINEAR_WEIGHTS];

    uint8_t token_offset, table_count; /* no tables means that every residual is zero */
    uint32_t stream_length;            /* residuals; a multiple of HW_GROUP */

    /* Derived. Bands run from the finest to the coarsest, and sections in the order of the residuals. */
    uint8_t band_count, stage_count, fitted_count, section_count;
    hw_section sections[HW_MAX_SECTIONS + 1];
    hw_band bands[HW_MAX_BANDS];
} hw_plane;

HW_HOT uint32_t hw_stream_count(const hw_plane *plane)
{
    return HW_DIVIDE_UP(plane->count, plane->stream_length);
}

HW_HOT uint32_t hw_axis_stride(const uint32_t *shape, int axis)
{
    return (axis < 3 ? shape[3] : 1) * (axis < 2 ? shape[2] : 1) * (axis < 1 ? shape[1] : 1);
}

HW_HOT void hw_coordinates(const uint32_t *shape, uint32_t index, uint32_t *at)
{
    HW_UNROLL
    for (int axis = H5WARP_AXES - 1; axis > 0; axis--) {
        at[axis] = index % shape[axis];
        index /= shape[axis];
    }
    at[0] = index;
}

/* Moves `count` values on, at most to the end of the row. */
HW_HOT void hw_advance(const uint32_t *shape, uint32_t *at, uint32_t count)
{
    at[3] += count;
    HW_UNROLL
    for (int axis = H5WARP_AXES - 1; axis > 0; axis--) {
        if (at[axis] != shape[axis])
            return;
        at[axis] = 0;
        at[axis - 1]++;
    }
}

/* The nearest integer, halves away from zero, within +-2^30. Positive floats sort as their bits do, so the
 * limit is applied to the bits, which also catches NaN. */
HW_HOT int32_t hw_round_prediction(float sum)
{
    int32_t magnitude = (int32_t)hw_bits_of_float(fabsf(sum) + 0.5F), limit = (127 + 30) << 23;
    return (int32_t)hw_float_of_bits((uint32_t)HW_MIN(magnitude, limit) |
                                     (hw_bits_of_float(sum) & 0x80000000));
}

#endif
