/* hw_map_value for runs of float32, without a branch, under the maps that have no hw_fast_map: a scale, a
 * relative lattice with five points to a bin, and an absolute lattice that reaches past its even part. */
#include "cpu/v1/loops.h"

#define SIGN_BIT 0x80000000U

/* A float32's first bins are at most 641 bit patterns wide, and their width halves with each binade, so
 * ten binades reach a width of 1. */
enum { MANTISSA = 23, BINADE = 1 << MANTISSA, LARGEST_FLOAT = 0x7f7fffff, BINNED_BINADES = 10 };

/* Whether this file's functions apply. They need every index to fit in 30 bits. */
static bool has_float_runs(const hw_map *map)
{
    const hw_lattice *lattice = &map->lattice;
    int64_t least = (int64_t)map->least, limit = 1 << 29;
    if (map->type.mantissa != MANTISSA || map->even || least < -limit || least > limit ||
        map->span > (uint64_t)(limit - least))
        return false;
    if (map->kind == HW_MAP_ABSOLUTE)
        return lattice->even && lattice->binade_count <= BINNED_BINADES &&
               lattice->binades[0].start >= BINADE &&
               !(lattice->binades[0].reach >> (lattice->binade_count - 1));
    return map->kind == HW_MAP_SCALED || (map->kind == HW_MAP_RELATIVE && lattice->points && least >= 0);
}

/* An absolute lattice's binades in a form for vectors: in place of a search, each value is compared with
 * them all. */
typedef struct binades {
    int32_t even, start, reach, last;
    int32_t firsts[BINNED_BINADES],
        sizes[BINNED_BINADES]; /* each one's first bin, and the bins of the one before */
} binades;

HW_HOT binades binades_of(const hw_lattice *lattice)
{
    const hw_binade *all = lattice->binades;
    binades b = {.even = (int32_t)lattice->even,
                 .start = (int32_t)all->start,
                 .reach = (int32_t)all->reach,
                 .last = (int32_t)lattice->binade_count - 1};
    for (int k = 1; k < BINNED_BINADES; k++) {
        b.firsts[k] = k <= b.last ? (int32_t)all[k].first_bin : INT32_MAX;
        b.sizes[k] = k <= b.last ? (int32_t)(all[k].first_bin - all[k - 1].first_bin) : 0;
    }
    return b;
}

HW_HOT int32_t binade_start(const binades *b, int32_t binade)
{
    int32_t whole = ((b->start >> MANTISSA) + binade) << MANTISSA;
    return HW_MAX(whole, b->start);
}

static void absolute_values(const hw_lattice *lattice, const int32_t *restrict indices, size_t count,
                            uint32_t *restrict words)
{
    const binades b = binades_of(lattice);
    const double spacing = lattice->spacing;
    for (size_t i = 0; i < count; i++) {
        int32_t index = HW_MAX(indices[i], -indices[i]), beyond = index - b.even - HW_BIN / 2 - 1;
        int32_t bin = (int32_t)((uint32_t)HW_MAX(beyond, 0) / HW_BIN), binade = 0, first = 0;
        HW_UNROLL
        for (int k = 1; k < BINNED_BINADES; k++) {
            binade += bin >= b.firsts[k];
            first += b.sizes[k] & -(bin >= b.firsts[k]);
        }
        int32_t reach = b.reach >> binade, start = binade_start(&b, binade);
        uint32_t last = (uint32_t)(start | (BINADE - 1) | (LARGEST_FLOAT & -(reach == 0)));
        uint32_t middle = (uint32_t)start + (uint32_t)((bin - first) * (2 * reach + 1) + reach);
        last = HW_MIN(last, (uint32_t)LARGEST_FLOAT);
        uint32_t even = hw_bits_of_float((float)(HW_MIN(index, b.even) * spacing)),
                 inner = (uint32_t)(beyond >> 31);
        words[i] = (even & inner) | (HW_MIN(middle, last) & ~inner) | ((uint32_t)indices[i] & SIGN_BIT);
    }
}

/* The words have the sign that all the unit's values share, if they share one. */
static void float_values(const hw_map *map, const int32_t *restrict indices, size_t count,
                         uint32_t *restrict words)
{
    if (map->kind == HW_MAP_ABSOLUTE) {
        absolute_values(&map->lattice, indices, count, words);
    } else if (map->kind == HW_MAP_SCALED) {
        const double scale = map->scale;
        for (size_t i = 0; i < count; i++)
            words[i] = hw_bits_of_float((float)(indices[i] / scale));
    } else {
        const int32_t points = (int32_t)map->lattice.points;
        const uint32_t sign = map->signs == HW_NEGATIVE ? SIGN_BIT : 0;
        const double per_point = 1.0 / points;
        for (size_t i = 0; i < count; i++) {
            int32_t field = (int32_t)((indices[i] + 0.5) * per_point), step = indices[i] - field * points;
            int32_t fraction = (int32_t)hw_round(hw_relative_fraction(points, step) * BINADE);
            int32_t magnitude = HW_MIN(field, 255) * BINADE + HW_MIN(fraction, BINADE - 1);
            words[i] = (uint32_t)HW_MIN(magnitude, (int32_t)LARGEST_FLOAT) | sign;
        }
    }
}

/* hw_key_index, for a run of keys. */
static void key_indices(const hw_map *map, const int32_t *restrict keys, size_t count,
                        int32_t *restrict indices)
{
    const int32_t base = (int32_t)map->base, least = (int32_t)map->least,
                  greatest = least + (int32_t)map->span;
    const uint32_t above = (uint32_t)map->top + 1, step = map->step;
    for (size_t i = 0; i < count; i++)
        indices[i] = hw_clamp(base + (int32_t)(HW_MIN((uint32_t)keys[i], above) * step), least, greatest);
}
