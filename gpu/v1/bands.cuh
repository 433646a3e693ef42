/* Codes the points of one band of interpolation, in place: point by point in general, and two at a time
 * where the layout allows vector loads. */
#ifndef H5WARP_GPU_V1_BANDS_CUH
#define H5WARP_GPU_V1_BANDS_CUH

#include "gpu/v1/common.cuh"

/* A band, with the strides that walking through it needs, in a form for shared memory. */
struct band_walk : hw_band_walk {
    uint32_t count, start, step;
    int32_t row_role; /* the role of the fastest axis, or 3 for none; -1 if the band cannot go by pairs */
    float weights[HW_BAND_WEIGHTS];
};

DEVICE void prepare_walk(band_walk &walk, const hw_plane &plane, const hw_band &band)
{
    hw_prepare_walk(&walk, &plane, &band);
    bool by_pairs =
        !plane.flips_signs && band.shift[3] == 1 && plane.halved[band.level] >> 3 && plane.shape[3] % 4 == 0;
    walk.row_role = !by_pairs ? -1 : band.odd >> 3 ? band.kind - 1 : band.kind == 1 ? 1 : 3;
    walk.count = band.count;
    walk.start = band.start;
    walk.step = band.step;
    memcpy(walk.weights, band.weights, sizeof walk.weights);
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
        hw_coordinates(walk.shape, point, at);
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

/* ---- By pairs ----
 *
 * Most points are on the finest level, where every second value of a row belongs to the band. There a
 * thread takes two points, and loads the rows around them four values at a time, into a window. The
 * window's indices are all constants, so it lives in registers, and the compiler drops the loads that the
 * stencil does not use. Planes that flip signs are rare, and go point by point rather than slow this down. */

constexpr int WINDOW_MARGIN = 4, WINDOW_ROW = 13, WINDOW_SIDE = 7;

/* `before` and `after` count the band's points on each side of the pair. At the end of a row, its outer
 * even value stands in for those that are missing. */
DEVICE void load_window_row(int32_t *to, const int32_t *from, uint32_t before, uint32_t after)
{
    const quad<int32_t> *quads = reinterpret_cast<const quad<int32_t> *>(from);
    quad<int32_t> own = quads[0], left = quads[before ? -1 : 0], right = quads[after ? 1 : 0];
    HW_UNROLL
    for (int i = 0; i < 4; i++)
        to[i] = own.at[i];
    to[-4] = left.at[0];
    to[-2] = before ? left.at[2] : own.at[0];
    to[4] = after ? right.at[0] : own.at[2];
    to[6] = right.at[2];
    to[8] = from[HW_MIN(2 + 2 * after, 8U)];
}

/* `row_role` is the role of the rows' own axis, or 3. */
template <bool encoding, int kind, int row_role>
DEVICE void code_pairs(const plane_view &plane, const band_walk &walk, uint32_t first, uint32_t end)
{
    constexpr int odd = row_role < kind, outer = row_role == 0 ? 1 : 0, inner = row_role <= 1 ? 2 : 1;
    hw_neighbours within[3];
    HW_UNROLL
    for (int role = 0; role < 3; role++) {
        HW_UNROLL
        for (int k = 0; k < WINDOW_SIDE; k++)
            within[role][k] = role == outer   ? k * WINDOW_SIDE * WINDOW_ROW
                              : role == inner ? k * WINDOW_ROW
                                              : 0;
        if (role == row_role && odd)
            hw_odd_neighbours(within[role], 2, 6, 2, -1);
        else if (role == row_role)
            hw_sideways_neighbours(within[role], 1, 3, 2);
    }
    for (uint32_t point = first + 2 * threadIdx.x; point < end; point += 2 * THREADS) {
        uint32_t at[H5WARP_AXES], *place = plane.residuals + walk.start + point;
        hw_coordinates(walk.shape, point, at);
        hw_neighbours reach[3];
        int32_t *row = plane.keys + hw_locate(kind, &walk, at, reach) - odd;
        int32_t window[WINDOW_SIDE * WINDOW_SIDE * WINDOW_ROW], *own = window + WINDOW_MARGIN, unused = 0;
        HW_UNROLL
        for (int a = 0; a < (outer < kind ? WINDOW_SIDE : 3); a++) {
            HW_UNROLL
            for (int b = 0; b < (inner < kind ? WINDOW_SIDE : 3); b++)
                load_window_row(own + (a * WINDOW_SIDE + b) * WINDOW_ROW,
                                row + (reach[outer][a] + reach[inner][b]), at[3], walk.shape[3] - 2 - at[3]);
        }
        uint32_t stored[2] = {encoding ? 0 : place[0], encoding ? 0 : place[1]};
        hw_prediction predictions[2];
        HW_UNROLL
        for (int k = 0; k < 2; k++)
            predictions[k] = hw_interpolate(kind, walk.weights, own + 2 * k + odd, within, &unused);
        quad<int32_t> values = {{own[0], own[1], own[2], own[3]}};
        HW_UNROLL
        for (int k = 0; k < 2; k++)
            code_value<encoding>(plane, walk.step, false, predictions[k], values.at[2 * k + odd], stored[k]);
        /* The values between belong to another stage, so writing them back changes nothing. */
        *reinterpret_cast<quad<int32_t> *>(row) = values;
        if (encoding && walk.start % 2 == 0) {
            *reinterpret_cast<uint2 *>(place) = uint2{stored[0], stored[1]};
        } else if (encoding) {
            place[0] = stored[0];
            place[1] = stored[1];
        }
    }
}

/* By a thread block: codes a band's points from `first`, which is even, to `end`. */
template <bool encoding>
DEVICE void code_part(const plane_view &plane, int kind, const band_walk &walk, uint32_t first, uint32_t end)
{
    if (walk.row_role < 0)
        code_band<encoding>(plane, kind, walk, first + threadIdx.x, end, THREADS);
    else if (kind == 1 && walk.row_role == 0)
        code_pairs<encoding, 1, 0>(plane, walk, first, end);
    else if (kind == 1)
        code_pairs<encoding, 1, 1>(plane, walk, first, end);
    else if (kind == 2 && walk.row_role == 1)
        code_pairs<encoding, 2, 1>(plane, walk, first, end);
    else if (kind == 2)
        code_pairs<encoding, 2, 3>(plane, walk, first, end);
    else if (walk.row_role == 2)
        code_pairs<encoding, 3, 2>(plane, walk, first, end);
    else
        code_band<encoding>(plane, kind, walk, first + threadIdx.x, end, THREADS);
}

#endif
