/* The lattices of the lossy modes; docs/format-lattices.md specifies them.
 *
 * A lattice is the set of values that a lossy mode may round to, numbered by an index. It depends only on
 * the bound and the type. A "bin" is an interval about twice the bound wide, and spans five indices. The
 * encoder returns a value that is already a lattice point exactly, so a chunk can be rewritten any number
 * of times without its errors adding up.
 *
 * A "binade" is the floats that share an exponent. All functions here take and give magnitudes, which are
 * words without the sign bit. */
#ifndef H5WARP_FORMAT_LATTICE_H
#define H5WARP_FORMAT_LATTICE_H

#include "format/number.h"

#define HW_BIN 5
#define HW_MAX_BINS ((uint64_t)1 << 58) /* beyond, indices saturate and values are listed verbatim */
#define HW_MAX_BINADES 14

/* Just under 2/5, so that half a bin plus the type's rounding fits within the bound. The odd digits keep
 * decimal data under a decimal bound from falling on lattice points. */
#define HW_SPACING_PER_BOUND 0.3985857864

/* The bit patterns from `start` to the end of its binade, cut into bins of 2 * reach + 1 patterns. Each
 * bin has one lattice point, in its middle. */
typedef struct hw_binade {
    uint64_t start, first_bin;
    uint32_t reach;
} hw_binade;

typedef struct hw_lattice {
    /* Absolute: points are `spacing` apart up to index `even`, and `density` is the reciprocal of that.
     * Further out, the type's own spacing nears the lattice's. Many values would then be lattice points by
     * chance, and each would have to be kept exactly, so there is only one point to a bin. */
    double spacing, density;
    uint64_t even;
    uint32_t binade_count;
    hw_binade binades[HW_MAX_BINADES]; /* the last has a reach of 0 and no end */
    /* Relative: each binade has `points` points. Where the type is too coarse for that, `points` is 0, and
     * a binade has `bins` bins of 2 * reach + 1 bit patterns. */
    uint64_t points, reach, bins;
} hw_lattice;

/* Sets `spacing` and `even` alone, and returns the bound that the lattice is built on. */
HW_INLINE double hw_set_even_part(hw_lattice *lattice, hw_type type, double bound)
{
    uint64_t fine = (uint64_t)1 << (type.mantissa - 6);
    bound = HW_MIN(bound, hw_to_double(type, hw_infinity(type) - 1) / (double)fine);
    lattice->spacing = HW_SPACING_PER_BOUND * bound;
    lattice->even = lattice->spacing >= 64 * hw_ulp(type, 0) ? fine / HW_BIN * HW_BIN : 0;
    return bound;
}

HW_INLINE void hw_absolute_lattice(hw_lattice *lattice, hw_type type, double bound)
{
    uint64_t infinity = hw_infinity(type);
    bound = hw_set_even_part(lattice, type, bound);
    lattice->density = lattice->even && type.bits < 64 ? 1 / lattice->spacing : 0;

    /* With no even part, index 0 takes all that is within the bound of zero. */
    uint64_t last = hw_from_double(type, lattice->even ? (double)lattice->even * lattice->spacing : bound);
    last -= !lattice->even && hw_to_double(type, last) > bound;
    hw_binade next = {last + 1, 0, 0};
    for (lattice->binade_count = 1;; lattice->binade_count++) {
        bool more = next.start < infinity && lattice->binade_count < HW_MAX_BINADES;
        next.reach = more ? (uint32_t)(bound / hw_ulp(type, next.start)) : 0;
        lattice->binades[lattice->binade_count - 1] = next;
        if (!next.reach)
            return;
        uint64_t end = ((next.start >> type.mantissa) + 1) << type.mantissa;
        next.first_bin += HW_DIVIDE_UP(end - next.start, 2 * (uint64_t)next.reach + 1);
        next.start = end;
    }
}

/* The signed index of a value in the even part. A double's spacing may have no finite reciprocal. */
HW_HOT double hw_even_index(double value, bool is_double, double spacing, double density)
{
    return hw_round(is_double ? value / spacing : value * density);
}

HW_INLINE uint64_t hw_absolute_index(const hw_lattice *lattice, hw_type type, uint64_t magnitude)
{
    if (magnitude < lattice->binades[0].start) {
        if (!lattice->even)
            return 0;
        return (uint64_t)hw_even_index(hw_to_double(type, magnitude), type.bits == 64, lattice->spacing,
                                       lattice->density);
    }
    const hw_binade *binade = &lattice->binades[lattice->binade_count - 1];
    while (magnitude < binade->start)
        binade--;
    uint64_t bin = magnitude - binade->start;
    if (binade->reach)
        bin /= 2 * (uint64_t)binade->reach + 1;
    return lattice->even + HW_BIN * (HW_MIN(binade->first_bin + bin, HW_MAX_BINS) + 1);
}

/* Beyond the even part, all five indices of a bin give its one point. */
HW_INLINE uint64_t hw_absolute_value(const hw_lattice *lattice, hw_type type, uint64_t index)
{
    if (index <= lattice->even + HW_BIN / 2)
        return hw_from_double(type, (double)HW_MIN(index, lattice->even) * lattice->spacing);
    uint64_t bin = (index - lattice->even + HW_BIN / 2) / HW_BIN - 1;
    const hw_binade *binade = &lattice->binades[lattice->binade_count - 1];
    while (bin < binade->first_bin)
        binade--;
    uint64_t end = binade->reach ? binade[1].start : hw_infinity(type);
    uint64_t magnitude = binade->start + (bin - binade->first_bin) * (2 * binade->reach + 1) + binade->reach;
    return HW_MIN(magnitude, end - 1);
}

HW_INLINE void hw_relative_lattice(hw_lattice *lattice, hw_type type, double bound)
{
    double binade = hw_power_of_two(type.mantissa);
    bound = HW_CLAMP(bound, 0x1p-60, 0.5);
    /* The fewest points for which half a bin is within the bound everywhere in a binade. */
    double points = ceil(1.775 / bound + 0.9);
    lattice->points = points <= binade / 256 ? (uint64_t)points : 0;
    lattice->reach = (uint64_t)ceil(bound * binade) - 1;
    lattice->bins = HW_DIVIDE_UP((uint64_t)1 << type.mantissa, 2 * lattice->reach + 1);
}

/* The number of the point nearest to a mantissa f, from 0 to 1. 17f / (12 + 5f) stands in for log2(1 + f):
 * it is as good here, and rounds alike on every processor. */
HW_HOT double hw_relative_step(double points, double fraction)
{
    return hw_round(17 * points * fraction / (12 + 5 * fraction));
}

/* The inverse: a point's mantissa. */
HW_HOT double hw_relative_fraction(double points, double step)
{
    return 12 * step / (17 * points - 5 * step);
}

/* The magnitude is normal. */
HW_INLINE uint64_t hw_relative_index(const hw_lattice *lattice, hw_type type, uint64_t magnitude)
{
    uint64_t field = magnitude >> type.mantissa, fraction = magnitude & hw_low_mask(type.mantissa);
    if (!lattice->points)
        return HW_BIN * HW_MIN(field * lattice->bins + fraction / (2 * lattice->reach + 1), HW_MAX_BINS);
    double f = (double)(int64_t)fraction * hw_power_of_two(-type.mantissa);
    double step = hw_relative_step((double)(int64_t)lattice->points, f);
    return field * lattice->points + (uint64_t)(int64_t)step;
}

HW_INLINE uint64_t hw_relative_value(const hw_lattice *lattice, hw_type type, uint64_t index)
{
    uint64_t binade = (uint64_t)1 << type.mantissa, field, fraction;
    if (lattice->points) {
        field = index / lattice->points;
        double j = (double)(int64_t)(index - field * lattice->points), n = (double)(int64_t)lattice->points;
        fraction = (uint64_t)rint(hw_relative_fraction(n, j) * (double)(int64_t)binade);
    } else {
        uint64_t bin = (index + HW_BIN / 2) / HW_BIN;
        field = bin / lattice->bins;
        fraction = (bin - field * lattice->bins) * (2 * lattice->reach + 1) + lattice->reach;
    }
    if (field >= (hw_infinity(type) >> type.mantissa))
        return hw_infinity(type) - 1;
    return field * binade + HW_MIN(fraction, binade - 1);
}

/* Whether `decoded` is within the bound of `original` in exact arithmetic. Rounding keeps order, so a rounded
 * error that is under the rounded limit is truly under it. A tie counts only where nothing was rounded. */
HW_HOT bool hw_within_bound(hw_type type, bool relative, double bound, uint64_t original, uint64_t decoded)
{
    double value = hw_to_double(type, original), error = fabs(value - hw_to_double(type, decoded));
    if (relative)
        return error < bound * fabs(value);
    return error < bound || (error == bound && (!decoded || !((original ^ decoded) >> type.mantissa)));
}

#endif
