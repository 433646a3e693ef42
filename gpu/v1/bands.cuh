/* Codes the points of one band of interpolation, in place and point by point. */
#ifndef H5WARP_GPU_V1_BANDS_CUH
#define H5WARP_GPU_V1_BANDS_CUH

#include "gpu/v1/common.cuh"

/* A band, with the strides that walking through it needs, in a form for shared memory. */
struct band_walk : hw_band_walk {
    uint32_t count, start, step;
    uint32_t reciprocals[H5WARP_AXES]; /* (2^32 - 1) / shape */
    float weights[HW_BAND_WEIGHTS];
};

DEVICE void prepare_walk(band_walk &walk, const hw_plane &plane, const hw_band &band)
{
    hw_prepare_walk(&walk, &plane, &band);
    HW_UNROLL
    for (int axis = 1; axis < H5WARP_AXES; axis++)
        walk.reciprocals[axis] = UINT32_MAX / HW_MAX(band.shape[axis], 1U);
    walk.count = band.count;
    walk.start = band.start;
    walk.step = band.step;
    memcpy(walk.weights, band.weights, sizeof walk.weights);
}

/* Divides by multiplying. The reciprocal is rounded down, so the first quotient may be 1 short. */
DEVICE uint32_t divide(uint32_t number, uint32_t divisor, uint32_t reciprocal, uint32_t &remainder)
{
    const uint32_t quotient = __umulhi(number, reciprocal), rest = number - quotient * divisor;
    remainder = HW_MIN(rest, rest - divisor);
    return quotient + (rest >= divisor);
}

/* As hw_coordinates. */
DEVICE void find_coordinates(const band_walk &walk, uint32_t point, uint32_t *at)
{
    HW_UNROLL
    for (int axis = H5WARP_AXES - 1; axis > 0; axis--)
        point = divide(point, walk.shape[axis], walk.reciprocals[axis], at[axis]);
    at[0] = point;
}

struct plane_view {
    int32_t *keys;
    uint32_t *residuals;
    int32_t floor, ceiling, holes;
    bool flips_signs;
};

/* Takes the key when encoding and the residual when decoding, and leaves both as the decoder has them. */
template <bool encoding>
DEVICE void code_value(const plane_view &plane, uint32_t step, bool flips_signs, hw_prediction guess,
                       int32_t &key, uint32_t &stored)
{
    int32_t prediction = hw_clamp(guess.value, plane.floor, plane.ceiling);
    int32_t residual = hw_flip_sign(hw_unzigzag(stored), flips_signs, guess);
    if (encoding) {
        residual = hw_key_residual(key, plane.holes, prediction, step);
        stored = hw_zigzag(hw_flip_sign(residual, flips_signs, guess));
    }
    key = hw_restore(prediction, residual, step, plane.floor, plane.ceiling);
}

template <bool encoding, int kind>
DEVICE void code_points(const plane_view &plane, const band_walk &walk, uint32_t first, uint32_t end,
                        uint32_t gap)
{
    for (uint32_t point = first; point < end; point += gap) {
        uint32_t at[H5WARP_AXES], *place = plane.residuals + walk.start + point,
                                  stored = encoding ? 0 : *place;
        find_coordinates(walk, point, at);
        hw_neighbours reach[3];
        int32_t *key = plane.keys + hw_locate(kind, &walk, at, reach), value = encoding ? *key : 0,
                unused = 0;
        code_value<encoding>(plane, walk.step, plane.flips_signs,
                             hw_interpolate(kind, walk.weights, key, reach, &unused), value, stored);
        *key = value;
        if (encoding)
            *place = stored;
    }
}

template <bool encoding>
DEVICE void code_band(const plane_view &plane, int kind, const band_walk &walk, uint32_t first, uint32_t end,
                      uint32_t gap)
{
    if (kind == 1)
        code_points<encoding, 1>(plane, walk, first, end, gap);
    else if (kind == 2)
        code_points<encoding, 2>(plane, walk, first, end, gap);
    else
        code_points<encoding, 3>(plane, walk, first, end, gap);
}

#endif
