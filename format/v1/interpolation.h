/* The interpolating predictor. The plane is thinned level by level to a single point, and coded in the
 * other direction, from coarse to fine.
 *
 * Each level halves up to three axes. The points that it drops fall into "bands", by the axes along which
 * their coordinates are odd. A point is predicted from neighbours that the decoder already has: those of
 * the coarser grid, and of the bands with fewer odd axes.
 *
 * The prediction is the mean of the two nearest neighbours, plus a weighted sum of "features". A feature
 * is the sum of a set of neighbours at equal distances, so that they share one weight. */
#ifndef H5WARP_FORMAT_V1_INTERPOLATION_H
#define H5WARP_FORMAT_V1_INTERPOLATION_H

#include "format/thread_block.h"
#include "format/v1/plane.h"

/* A level with at most one in this many of the points is kept more exactly, since many predictions rest on
 * it. */
#define HW_COARSE_LEVEL_PARTS 12

/* The points that are left of an axis after `shift` halvings. */
HW_HOT uint32_t hw_grid_extent(uint32_t extent, int shift)
{
    return ((extent - 1) >> shift) + 1;
}

/* Sets of axes are bit masks. This counts the axes in one. */
HW_HOT int hw_axis_count(uint32_t axes)
{
    return (int)((axes & 1) + ((axes >> 1) & 1) + ((axes >> 2) & 1) + ((axes >> 3) & 1));
}

/* The axes that can still be halved. */
HW_INLINE uint32_t hw_open_axes(const uint32_t *shape, const uint8_t *shift)
{
    uint32_t axes = 0;
    for (int axis = 0; axis < H5WARP_AXES; axis++)
        axes |= (uint32_t)(hw_grid_extent(shape[axis], shift[axis]) > 1) << axis;
    return axes;
}

HW_INLINE void hw_halve(uint8_t *shift, uint32_t axes)
{
    for (int axis = 0; axis < H5WARP_AXES; axis++)
        shift[axis] += (axes >> axis) & 1;
}

/* Completes a band whose level, odd axes and shifts are set. Its weights are those of cubic interpolation. */
HW_INLINE void hw_shape_band(const hw_plane *plane, hw_band *band)
{
    uint32_t halved = plane->halved[band->level], level_points = 1;
    int roles = 0;
    band->count = 1;
    for (int axis = 0; axis < H5WARP_AXES; axis++) {
        uint32_t fine = hw_grid_extent(plane->shape[axis], band->shift[axis] - (int)((halved >> axis) & 1));
        band->shape[axis] =
            (band->odd >> axis) & 1 ? fine / 2 : hw_grid_extent(plane->shape[axis], band->shift[axis]);
        band->count *= band->shape[axis];
        level_points *= fine;
        if ((band->odd >> axis) & 1)
            band->roles[roles++] = (uint8_t)axis;
    }
    for (int axis = H5WARP_AXES - 1; axis >= 0 && band->kind == 1 && roles < 3; axis--)
        if (!((band->odd >> axis) & 1) && band->shape[axis] > 1)
            band->roles[roles++] = (uint8_t)axis;
    band->weight_count = (uint8_t)(band->kind == 1 ? 1 + roles : 3 * band->kind);
    while (roles < 3)
        band->roles[roles++] = H5WARP_AXES;
    band->step = !plane->inexact ? 1 : level_points * HW_COARSE_LEVEL_PARTS <= plane->count ? 3 : 5;
    for (int i = 0; i < HW_BAND_WEIGHTS; i++)
        band->weights[i] = (i < band->kind - 1       ? 9.0F
                            : i < 2 * band->kind - 1 ? -1.0F
                                                     : 0.0F) /
                           (float)(16 * band->kind);
}

/* Lists a level's bands. hw_shape_band and hw_place_bands complete them. */
HW_INLINE void hw_list_bands(hw_plane *plane, uint32_t level)
{
    uint8_t shift[H5WARP_AXES] = {0, 0, 0, 0};
    uint32_t count = 0, stage = 0, halved = 0;
    for (uint32_t finer = 0; finer <= level; finer++) {
        count += (1U << hw_axis_count(halved)) - 1;
        stage += (uint32_t)hw_axis_count(halved);
        halved = plane->halved[finer];
        hw_halve(shift, halved);
    }
    for (int kind = hw_axis_count(halved); kind >= 1; kind--, stage++)
        for (uint32_t odd = halved; odd; odd = (odd - 1) & halved) {
            if (hw_axis_count(odd) != kind)
                continue;
            hw_band *band = &plane->bands[count++];
            memcpy(band->shift, shift, sizeof shift);
            band->level = (uint8_t)level;
            band->odd = (uint8_t)odd;
            band->kind = (uint8_t)kind;
            band->stage = (uint8_t)stage;
        }
    if (level + 1 == plane->level_count) {
        plane->band_count = (uint8_t)count;
        plane->stage_count = (uint8_t)stage;
    }
}

/* Gives each band its place among the residuals. Residual 0 is the first point's, and the coarsest band
 * follows. */
HW_INLINE void hw_place_bands(hw_plane *plane)
{
    uint32_t end = plane->count;
    uint8_t fitted = 0;
    for (uint8_t i = 0; i < plane->band_count; i++) {
        plane->bands[i].start = end -= plane->bands[i].count;
        if (i < HW_FITTED_BANDS && plane->bands[i].count >= HW_MIN_FITTED_BAND)
            fitted = i + 1;
    }
    plane->fitted_count = fitted;
}

/* The offsets from a point to its neighbours along one axis. [1] and [2] are the nearest before and after
 * it, [3] and [4] the next, and so on; [0] is 0. A neighbour past an end is replaced with the last one
 * inside. */
typedef int32_t hw_neighbours[7];

/* Along an odd axis, point `at` lies between the even points `at` and `at + 1`. Those are `pitch` apart,
 * and `back` is the offset of the former. */
HW_HOT void hw_odd_neighbours(hw_neighbours reach, int32_t at, int32_t evens, int32_t pitch, int32_t back)
{
    reach[0] = 0;
    HW_UNROLL
    for (int32_t k = 0; k < 3; k++) {
        reach[2 * k + 1] = back - HW_MIN(k, at) * pitch;
        reach[2 * k + 2] = back + HW_MIN(k + 1, evens - 1 - at) * pitch;
    }
}

/* Along a sideways axis there is one neighbour each way. At an end, the point's own line stands in. */
HW_HOT void hw_sideways_neighbours(hw_neighbours reach, int32_t at, int32_t extent, int32_t pitch)
{
    reach[0] = 0;
    reach[1] = at > 0 ? -pitch : 0;
    reach[2] = at < extent - 1 ? pitch : 0;
}

/* The index in the plane of a band's point. */
HW_HOT uint32_t hw_band_index(const hw_plane *plane, const hw_band *band, const uint32_t *at)
{
    uint32_t index = 0;
    HW_UNROLL
    for (int axis = 0; axis < H5WARP_AXES; axis++)
        index = index * plane->shape[axis] +
                ((2 * at[axis] + ((band->odd >> axis) & 1)) << band->shift[axis] >> 1);
    return index;
}

/* The strides with which to find a band's points, and their neighbours, in the plane. */
typedef struct hw_band_walk {
    uint32_t shape[H5WARP_AXES], pitch[H5WARP_AXES], origin;
    int32_t role_pitch[3], role_evens[3], role_axis[3];
} hw_band_walk;

HW_HOT void hw_prepare_walk(hw_band_walk *walk, const hw_plane *plane, const hw_band *band)
{
    const uint32_t zero[H5WARP_AXES] = {0, 0, 0, 0};
    walk->origin = hw_band_index(plane, band, zero);
    HW_UNROLL
    for (int axis = 0; axis < H5WARP_AXES; axis++) {
        walk->shape[axis] = band->shape[axis];
        walk->pitch[axis] = hw_axis_stride(plane->shape, axis) << band->shift[axis];
    }
    HW_UNROLL
    for (int role = 0; role < 3; role++) {
        int axis = walk->role_axis[role] = band->roles[role];
        bool used = axis < H5WARP_AXES;
        walk->role_pitch[role] =
            used ? (int32_t)(hw_axis_stride(plane->shape, axis) << band->shift[axis]) : 0;
        walk->role_evens[role] = used ? (int32_t)hw_grid_extent(plane->shape[axis], band->shift[axis]) : 1;
    }
}

/* Returns the index in the plane of the band's point `at`, and sets the offsets of its neighbours along each
 * role. */
HW_HOT uint32_t hw_locate(int kind, const hw_band_walk *walk, const uint32_t *at, hw_neighbours reach[3])
{
    HW_UNROLL
    for (int role = 0; role < 3; role++) {
        int32_t axis = walk->role_axis[role], pitch = walk->role_pitch[role];
        int32_t place = (int32_t)(axis == 0 ? at[0] : axis == 1 ? at[1] : axis == 2 ? at[2] : at[3]);
        if (role < kind)
            hw_odd_neighbours(reach[role], place, walk->role_evens[role], pitch, -(pitch >> 1));
        else
            hw_sideways_neighbours(reach[role], place, walk->role_evens[role], pitch);
    }
    return walk->origin + at[0] * walk->pitch[0] + at[1] * walk->pitch[1] + at[2] * walk->pitch[2] +
           at[3] * walk->pitch[3];
}

/* How far a feature's neighbours lie along a role: 0 for not at all, 1 for the nearest, and so on. Each
 * hexadecimal digit, from the right, is one feature; docs/format-planes.md lists them. */
HW_HOT int hw_stencil(int kind, int feature, int role)
{
    const uint64_t one[3] = {0x1132, 0x0100, 0x1000};
    const uint64_t two[3] = {0x121020, 0x211201, 0};
    const uint64_t three[3] = {0x101100200, 0x110102001, 0x111020010};
    return (int)(((kind == 1 ? one[role] : kind == 2 ? two[role] : three[role]) >> (4 * feature)) & 15);
}

HW_HOT int hw_feature_count(int kind)
{
    return kind == 1 ? 4 : 3 * kind;
}

/* How many pairs of neighbours a feature sums. */
HW_HOT int hw_feature_pairs(int kind, int feature)
{
    int pairs = 1;
    HW_UNROLL
    for (int role = 0; role < 3; role++)
        pairs <<= hw_stencil(kind, feature, role) != 0;
    return pairs / 2;
}

/* The sum of one set of neighbours, less the sum of the two nearest once for each pair, so that it is 0 on
 * flat data. All that it reads is ORed into `*signs`, which is then negative if any was a hole. */
HW_HOT int32_t hw_feature(int kind, int feature, const int32_t *point, hw_neighbours reach[3],
                          uint32_t nearest, int32_t *signs)
{
    int a = hw_stencil(kind, feature, 0), b = hw_stencil(kind, feature, 1), c = hw_stencil(kind, feature, 2);
    uint32_t sum = 0 - nearest * (uint32_t)hw_feature_pairs(kind, feature);
    HW_UNROLL
    for (int corner = 0; corner < 8; corner++) {
        if ((!a && corner & 1) || (!b && corner & 2) || (!c && corner & 4))
            continue;
        int32_t value =
            point[(a ? reach[0][2 * a - (corner & 1)] : 0) + (b ? reach[1][2 * b - ((corner >> 1) & 1)] : 0) +
                  (c ? reach[2][2 * c - (corner >> 2)] : 0)];
        sum += (uint32_t)value;
        *signs |= value;
    }
    return (int32_t)sum;
}

typedef struct hw_prediction {
    int32_t value;
    bool rounded_down;
} hw_prediction;

/* `kind` must be a constant. Integers wrap, and each floating-point step rounds once, in this order. */
HW_HOT hw_prediction hw_interpolate(int kind, const float *weights, const int32_t *point,
                                    hw_neighbours reach[3], int32_t *signs)
{
    uint32_t before = (uint32_t)point[reach[0][1]], after = (uint32_t)point[reach[0][2]];
    float sum = 0.5F * (float)(int32_t)(after - before);
    *signs |= (int32_t)(before | after);
    HW_UNROLL
    for (int feature = 0; feature < hw_feature_count(kind); feature++)
        sum += weights[feature] * (float)hw_feature(kind, feature, point, reach, before + after, signs);
    int32_t rounded = hw_round_prediction(sum);
    hw_prediction prediction = {(int32_t)(before + (uint32_t)rounded), sum > (float)rounded};
    return prediction;
}

/* A residual of +-1 mostly lies on the side that its prediction was rounded from. A plane that flips signs
 * negates the residual where the prediction was rounded down. Most of them then have the same sign, which
 * the entropy coder turns into a saving. The function is its own inverse. */
HW_HOT int32_t hw_flip_sign(int32_t residual, bool flips_signs, hw_prediction prediction)
{
    return flips_signs && prediction.rounded_down ? (int32_t)(0 - (uint32_t)residual) : residual;
}

HW_HOT int32_t hw_clamp(int32_t value, int32_t floor, int32_t ceiling)
{
    value = HW_MAX(value, floor);
    return HW_MIN(value, ceiling);
}

/* The difference in steps, rounded to the nearest. With a step over 1, both values are under 2^30. The
 * bias, a multiple of 3 and of 5, makes the difference positive, so that the division rounds down. */
HW_HOT int32_t hw_quantise(int32_t value, int32_t prediction, int step)
{
    const uint32_t bias = 15U << 27;
    uint32_t difference = (uint32_t)value - (uint32_t)prediction;
    if (step == 1)
        return (int32_t)difference;
    return (int32_t)(step == 3 ? (difference + bias + 1) / 3 - bias / 3
                               : (difference + bias + 2) / 5 - bias / 5);
}

/* The same for a key that may be a hole. A hole without a target gets a residual of 0, and so takes its
 * prediction. `holes` is HW_HOLE if the plane has any, and otherwise 0. */
HW_HOT int32_t hw_key_residual(int32_t key, int32_t holes, int32_t prediction, int step)
{
    return hw_quantise(key & ~holes, prediction, step) & -(int32_t)((key != HW_HOLE) | !holes);
}

/* The value as the decoder has it. */
HW_HOT int32_t hw_restore(int32_t prediction, int32_t residual, int step, int32_t floor, int32_t ceiling)
{
    return hw_clamp((int32_t)((uint32_t)prediction + (uint32_t)residual * (uint32_t)step), floor, ceiling);
}

/* The first point has no neighbour. It is coded exactly, from the middle of the range. */
HW_HOT int32_t hw_first_prediction(const hw_plane *plane)
{
    return plane->floor / 2 + plane->ceiling / 2;
}

HW_HOT uint32_t hw_first_residual(const hw_plane *plane, int32_t key)
{
    return hw_zigzag(hw_key_residual(key, plane->holes ? HW_HOLE : 0, hw_first_prediction(plane), 1));
}

HW_HOT int32_t hw_first_value(const hw_plane *plane, uint32_t residual)
{
    return hw_restore(hw_first_prediction(plane), hw_unzigzag(residual), 1, plane->floor, plane->ceiling);
}

/* By a thread block: derives the bands from the levels. */
HW_INLINE void hw_make_bands(hw_plane *plane)
{
    HW_SYNC();
    HW_EACH(level, plane->level_count)
        hw_list_bands(plane, level);
    HW_SYNC();
    HW_EACH(i, plane->band_count)
        hw_shape_band(plane, &plane->bands[i]);
    HW_SYNC();
    if (HW_FIRST_THREAD)
        hw_place_bands(plane);
    HW_SYNC();
}

#endif
