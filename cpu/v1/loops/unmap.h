/* From keys and symbols to words: hw_map_decode for a range of values. */
#include "cpu/v1/loops/values.h"

HW_HOT void unmap_fast(const hw_fast_map *fast, hw_fast_kind kind, const int32_t *restrict keys,
                       uint32_t *restrict words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        words[i] = hw_fast_value(fast, kind, keys[i]);
}

static void unmap_floats(const hw_map *map, const hw_unit_range *piece)
{
    int32_t indices[HW_PIECE];
    key_indices(map, piece->main, piece->count, indices);
    if (piece->symbols && map->kind == HW_MAP_SCALED && map->step > 1) {
        const int32_t *symbols = piece->symbols, palette = map->palette_size;
        for (size_t i = 0, count = piece->count; i < count; i++)
            indices[i] += HW_MAX(symbols[i] - palette, 0);
    }
    float_values(map, indices, piece->count, piece->words);
}

HW_HOT void unmap_each(const hw_map map, const hw_unit_range *range, const int32_t *const dictionary[2])
{
    for (uint32_t i = 0, count = range->count; i < count; i++) {
        uint64_t key = hw_join_key(&map, range->main, range->low, i);
        uint32_t symbol = range->symbols ? (uint32_t)range->symbols[i] : 0;
        hw_set_word(range->words, map.type, i,
                    hw_map_decode(&map, key, symbol, dictionary[0], dictionary[1]));
    }
}

/* Decodes as if no value had a sign or an entry of the palette. False if the map has no such shortcut. */
static bool unmap_plainly(const hw_map *map, const hw_unit_range *range, const int32_t *dictionary)
{
    const hw_fast_map fast = hw_fast_map_of(map);
    const hw_type type = map->type;
    const int32_t *keys = range->main;
    size_t count = range->count;
    if (fast.kind == HW_FAST_EVEN)
        unmap_fast(&fast, HW_FAST_EVEN, keys, range->words, count);
    else if (fast.kind == HW_FAST_FIXED)
        unmap_fast(&fast, HW_FAST_FIXED, keys, range->words, count);
    else if (fast.kind == HW_FAST_ORDERED)
        unmap_fast(&fast, HW_FAST_ORDERED, keys, range->words, count);
    else if (map->even)
        for (size_t i = 0; i < count; i++)
            ((uint64_t *)range->words)[i] = hw_bits_of_double(hw_even_value(&fast.even, keys[i]));
    else if (map->kind == HW_MAP_RANKS && type.bits == 32)
        for (size_t i = 0; i < count; i++) {
            uint32_t order = (uint32_t)dictionary[HW_MIN((uint32_t)keys[i], fast.top)];
            ((uint32_t *)range->words)[i] =
                (uint32_t)hw_unorder((hw_type){32, type.mantissa, type.is_signed}, order);
        }
    else if (has_bin_runs(map))
        bin_values(map, keys, count, range->words);
    else if (has_float_runs(map))
        for (uint32_t first = 0; first < count; first += HW_PIECE) {
            hw_unit_range piece = piece_of(map, range, first);
            unmap_floats(map, &piece);
        }
    else
        return false;
    return true;
}

/* Corrects what unmap_plainly made. Signs and the palette's first entry are common, and are applied
 * without a branch. Values with any other symbol are decoded again, one by one. */
static void apply_symbols(const hw_map *map, const hw_unit_range *range, const int32_t *const dictionary[2])
{
    const uint32_t *symbols = (const uint32_t *)range->symbols;
    const uint32_t signs = map->signs == HW_SIGNS_IN_SYMBOLS, top = map->type.bits - 1U;
    const uint32_t common = map->palette_size && top < 32, entry = (uint32_t)map->palette[0];
    const uint32_t rare =
        map->kind == HW_MAP_SCALED && map->step > 1 ? map->palette_size - common : UINT8_MAX;
    uint32_t *words = range->words, any = top == 63;
    size_t count = range->count;
    for (size_t i = 0, narrow = top < 32 ? count : 0; i < narrow; i++) {
        uint32_t meaning = symbols[i] >> signs;
        words[i] = meaning - 1 < common ? entry : words[i] | ((symbols[i] & signs) << top);
        any |= meaning - common - 1 < rare;
    }
    for (uint32_t i = 0; i < count && any; i++)
        if ((symbols[i] >> signs) - common - 1 < rare)
            hw_set_word(
                words, map->type, i,
                hw_map_decode(map, (uint32_t)range->main[i], symbols[i], dictionary[0], dictionary[1]));
}

static void unmap_keys(const hw_map *map, const hw_unit_range *range, const int32_t *const dictionary[2])
{
    if (SHORTCUTS && unmap_plainly(map, range, dictionary[0])) {
        if (range->symbols)
            apply_symbols(map, range, dictionary);
    } else if (holds_doubles(map, HW_MAP_FIXED)) {
        unmap_each(known_map(map, HW_MAP_FIXED), range, dictionary);
    } else if (holds_doubles(map, HW_MAP_ORDERED)) {
        unmap_each(known_map(map, HW_MAP_ORDERED), range, dictionary);
    } else {
        unmap_each(*map, range, dictionary);
    }
}
