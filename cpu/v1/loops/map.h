/* From words to keys: hw_map_key for a range of values. */
#include "cpu/v1/encoder.h"
#include "cpu/v1/loops/values.h"

static void absolute_indices(const hw_lattice *lattice, const uint32_t *restrict words, size_t count,
                             int32_t *restrict indices)
{
    const binades b = binades_of(lattice);
    const double density = lattice->density;
    for (size_t i = 0; i < count; i++) {
        int32_t magnitude = (int32_t)(words[i] & ~SIGN_BIT), outer = HW_MAX(magnitude, b.start);
        int32_t binade = HW_MIN((outer >> MANTISSA) - (b.start >> MANTISSA), b.last), first = 0;
        HW_UNROLL
        for (int k = 1; k < BINNED_BINADES; k++)
            first += b.sizes[k] & -(binade >= k);
        /* Within a binade, the quotient of floats has the right whole part. */
        int32_t offset = outer - binade_start(&b, binade), reach = b.reach >> binade;
        int32_t bin = (int32_t)((float)(offset & (BINADE - 1)) / (float)(2 * reach + 1)) + (offset & -BINADE);
        double inner = hw_float_of_bits((uint32_t)HW_MIN(magnitude, b.start));
        int32_t even = (int32_t)hw_even_index(inner, false, 0, density), binned = -(magnitude >= b.start);
        int32_t index = (even & ~binned) | ((b.even + HW_BIN * (first + bin + 1)) & binned);
        int32_t negative = (int32_t)words[i] >> 31;
        indices[i] = (index ^ negative) - negative;
    }
}

/* hw_map_index for a run of float32, where has_float_runs. The caller has replaced hidden words with
 * zeros. */
static void float_indices(const hw_map *map, const uint32_t *restrict words, size_t count,
                          int32_t *restrict indices)
{
    const double scale = map->scale;
    const int32_t points = (int32_t)map->lattice.points;
    if (map->kind == HW_MAP_ABSOLUTE)
        absolute_indices(&map->lattice, words, count, indices);
    else if (map->kind == HW_MAP_SCALED)
        for (size_t i = 0; i < count; i++)
            indices[i] = (int32_t)hw_round(hw_float_of_bits(words[i]) * scale);
    else
        for (size_t i = 0; i < count; i++) {
            int32_t field = (int32_t)((words[i] & ~SIGN_BIT) >> MANTISSA),
                    fraction = (int32_t)(words[i] % BINADE);
            indices[i] = field * points + (int32_t)hw_relative_step(points, fraction * (1.0 / BINADE));
        }
}

/* The words themselves, or a copy in which those that are hidden are zeros. */
static const uint32_t *without_hidden(const hw_map *shared, const hw_unit_range *piece,
                                      uint32_t *restrict copy)
{
    const uint32_t *words = piece->words;
    if (!shared->hides)
        return words;
    const hw_map map = *shared;
    for (size_t i = 0, count = piece->count; i < count; i++)
        copy[i] = words[i] & ((uint32_t)hw_map_hidden32(&map, map.type, words[i]) - 1);
    return copy;
}

static void make_holes(const hw_map *shared, const hw_unit_range *piece)
{
    const hw_map map = *shared;
    const uint32_t *words = piece->words;
    int32_t *restrict keys = piece->main;
    for (size_t i = 0, count = piece->count; i < count; i++)
        keys[i] = hw_map_hidden32(&map, map.type, words[i]) ? HW_HOLE : keys[i];
}

HW_HOT void map_fast(hw_fast_map fast, hw_fast_kind kind, int step, const uint32_t *words, size_t count,
                     int32_t *restrict keys)
{
    fast.even.step = step;
    for (size_t i = 0; i < count; i++)
        keys[i] = hw_fast_key(&fast, kind, words[i]);
}

static void map_floats(const hw_map *map, const uint32_t *words, size_t count, int32_t *keys)
{
    uint32_t base = (uint32_t)map->base, shift = (uint32_t)hw_trailing_zeros(map->step);
    float_indices(map, words, count, keys);
    if (map->step == HW_BIN)
        for (size_t i = 0; i < count; i++)
            keys[i] = (int32_t)(((uint32_t)keys[i] - base + HW_BIN / 2) / HW_BIN);
    else
        for (size_t i = 0; i < count; i++)
            keys[i] = (int32_t)(((uint32_t)keys[i] - base) >> shift);
}

static void map_narrow(const hw_map *map, const hw_unit_range *piece)
{
    const hw_fast_map fast = hw_fast_map_of(map);
    uint32_t copy[HW_PIECE];
    const uint32_t *words = fast.kind > HW_FAST_EVEN ? piece->words : without_hidden(map, piece, copy);
    if (fast.kind == HW_FAST_EVEN && map->step == 1)
        map_fast(fast, HW_FAST_EVEN, 1, words, piece->count, piece->main);
    else if (fast.kind == HW_FAST_EVEN)
        map_fast(fast, HW_FAST_EVEN, HW_BIN, words, piece->count, piece->main);
    else if (fast.kind == HW_FAST_FIXED)
        map_fast(fast, HW_FAST_FIXED, 1, words, piece->count, piece->main);
    else if (fast.kind == HW_FAST_ORDERED)
        map_fast(fast, HW_FAST_ORDERED, 1, words, piece->count, piece->main);
    else if (has_bin_runs(map))
        bin_keys(map, words, piece->count, piece->main);
    else
        map_floats(map, words, piece->count, piece->main);
    if (map->hides)
        make_holes(map, piece);
}

HW_HOT void map_each(const hw_map map, const hw_unit_range *range)
{
    for (uint32_t i = 0, count = range->count; i < count; i++) {
        uint64_t word = hw_word(range->words, map.type, i);
        bool hidden = map.hides && hw_map_hidden(&map, word);
        hw_split_key(&map, hidden ? 0 : hw_map_key(&map, word), hidden, range->main, range->low, i);
    }
}

static void map_even_doubles(const hw_map *map, const hw_unit_range *range)
{
    const hw_even_map even = hw_even_map_of(map);
    const uint64_t *words = range->words;
    int32_t *keys = range->main;
    size_t count = range->count;
    /* Adding 1.5 * 2^52 leaves the key in the low bits of the double. Unlike a conversion, that is safe
     * for a hidden value too. */
    for (size_t i = 0; i < count; i++) {
        double index = hw_even_index(hw_double_of_bits(words[i]), true, even.spacing, 0);
        keys[i] = (int32_t)hw_bits_of_double(index - even.base + 0x1.8p52);
    }
    for (size_t i = 0; i < count && even.step == HW_BIN; i++)
        keys[i] = (int32_t)(((uint32_t)keys[i] + HW_BIN / 2) / HW_BIN);
    for (size_t i = 0; i < count && map->hides; i++)
        keys[i] = hw_map_hidden(map, words[i]) ? HW_HOLE : keys[i];
}

static void map_words(const hw_map *map, const hw_unit_range *range)
{
    if (SHORTCUTS && (hw_fast_map_of(map).kind || has_float_runs(map) || has_bin_runs(map)))
        for (uint32_t first = 0; first < range->count; first += HW_PIECE) {
            hw_unit_range piece = piece_of(map, range, first);
            hw_prefetch_piece(piece.words);
            hw_prefetch_piece(piece.main);
            map_narrow(map, &piece);
        }
    else if (SHORTCUTS && map->even)
        map_even_doubles(map, range);
    else if (holds_doubles(map, HW_MAP_FIXED))
        map_each(known_map(map, HW_MAP_FIXED), range);
    else if (holds_doubles(map, HW_MAP_ORDERED))
        map_each(known_map(map, HW_MAP_ORDERED), range);
    else
        map_each(*map, range);
}
