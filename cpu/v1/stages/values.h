/* Stages between words and keys. The common cases are loops without a branch, for the compiler to vectorise.
 * The rest go one value at a time, through the functions that define the format. */
#include "cpu/v1/stages.h"
#include "cpu/v1/stages/float_runs.h"

HW_HOT hw_stretch piece_of(const hw_map *map, const hw_stretch *stretch, uint32_t first)
{
    return (hw_stretch){hw_words_at(stretch->words, map->type, first), stretch->main + first,
                        stretch->low ? stretch->low + first : NULL,
                        stretch->symbols ? stretch->symbols + first : NULL,
                        HW_MIN(stretch->count - first, (uint32_t)HW_PIECE)};
}

/* A copy of a map of doubles in which the compiler knows the type and the kind. */
HW_HOT hw_map known_map(const hw_map *map, hw_map_kind kind)
{
    hw_map known = *map;
    known.type = hw_type_of(H5WARP_FLOAT, 8);
    known.kind = (uint8_t)kind;
    known.step = 1;
    return known;
}

HW_HOT bool holds_doubles(const hw_map *map, hw_map_kind kind)
{
    return SHORTCUTS && map->type.mantissa == 52 && map->kind == kind;
}

/* ---- Words to keys ---- */

/* The words themselves, or a copy in which those that are hidden are zeros. */
static const uint32_t *without_hidden(const hw_map *shared, const hw_stretch *piece, uint32_t *restrict copy)
{
    const uint32_t *words = piece->words;
    if (!shared->hides)
        return words;
    const hw_map map = *shared;
    for (size_t i = 0, count = piece->count; i < count; i++)
        copy[i] = words[i] & ((uint32_t)hw_map_hidden32(&map, map.type, words[i]) - 1);
    return copy;
}

static void make_holes(const hw_map *shared, const hw_stretch *piece)
{
    const hw_map map = *shared;
    const uint32_t *words = piece->words;
    int32_t *restrict keys = piece->main;
    for (size_t i = 0, count = piece->count; i < count; i++)
        keys[i] = hw_map_hidden32(&map, map.type, words[i]) ? HW_HOLE : keys[i];
}

HW_HOT void map_quickly(hw_quick_map quick, hw_quick_kind kind, int step, const uint32_t *words, size_t count,
                        int32_t *restrict keys)
{
    quick.even.step = step;
    for (size_t i = 0; i < count; i++)
        keys[i] = hw_quick_key(&quick, kind, words[i]);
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

static void map_narrow(const hw_map *map, const hw_stretch *piece)
{
    const hw_quick_map quick = hw_quick_map_of(map);
    uint32_t copy[HW_PIECE];
    const uint32_t *words = quick.kind > HW_QUICK_EVEN ? piece->words : without_hidden(map, piece, copy);
    if (quick.kind == HW_QUICK_EVEN && map->step == 1)
        map_quickly(quick, HW_QUICK_EVEN, 1, words, piece->count, piece->main);
    else if (quick.kind == HW_QUICK_EVEN)
        map_quickly(quick, HW_QUICK_EVEN, HW_BIN, words, piece->count, piece->main);
    else if (quick.kind == HW_QUICK_FIXED)
        map_quickly(quick, HW_QUICK_FIXED, 1, words, piece->count, piece->main);
    else if (quick.kind == HW_QUICK_ORDERED)
        map_quickly(quick, HW_QUICK_ORDERED, 1, words, piece->count, piece->main);
    else
        map_floats(map, words, piece->count, piece->main);
    if (map->hides)
        make_holes(map, piece);
}

HW_HOT void map_each(const hw_map map, const hw_stretch *stretch)
{
    for (uint32_t i = 0, count = stretch->count; i < count; i++) {
        uint64_t word = hw_word(stretch->words, map.type, i);
        bool hidden = map.hides && hw_map_hidden(&map, word);
        hw_split_key(&map, hidden ? 0 : hw_map_key(&map, word), hidden, stretch->main, stretch->low, i);
    }
}

static void map_even_doubles(const hw_map *map, const hw_stretch *stretch)
{
    const hw_even_map even = hw_even_map_of(map);
    const uint64_t *words = stretch->words;
    int32_t *keys = stretch->main;
    size_t count = stretch->count;
    /* The key is read from the low bits of a sum, which is safe for a hidden value too. */
    for (size_t i = 0; i < count; i++) {
        double index = hw_even_index(hw_double_of_bits(words[i]), true, even.spacing, 0);
        keys[i] = (int32_t)hw_bits_of_double(index - even.base + 0x1.8p52);
    }
    for (size_t i = 0; i < count && even.step == HW_BIN; i++)
        keys[i] = (int32_t)(((uint32_t)keys[i] + HW_BIN / 2) / HW_BIN);
    for (size_t i = 0; i < count && map->hides; i++)
        keys[i] = hw_map_hidden(map, words[i]) ? HW_HOLE : keys[i];
}

static void map_words(const hw_map *map, const hw_stretch *stretch)
{
    if (SHORTCUTS && (hw_quick_map_of(map).kind || has_float_runs(map)))
        for (uint32_t first = 0; first < stretch->count; first += HW_PIECE) {
            hw_stretch piece = piece_of(map, stretch, first);
            hw_prefetch_piece(piece.words);
            hw_prefetch_piece(piece.main);
            map_narrow(map, &piece);
        }
    else if (SHORTCUTS && map->even)
        map_even_doubles(map, stretch);
    else if (holds_doubles(map, HW_MAP_FIXED))
        map_each(known_map(map, HW_MAP_FIXED), stretch);
    else if (holds_doubles(map, HW_MAP_ORDERED))
        map_each(known_map(map, HW_MAP_ORDERED), stretch);
    else
        map_each(*map, stretch);
}

/* ---- The check ---- */

/* In place of a symbol that only hw_map_check can give. */
enum { SUSPECT = 0xff };

static void screen_even_floats(const hw_map *shared, const hw_stretch *piece, uint8_t *restrict symbols)
{
    const hw_map map = *shared;
    const hw_even_map even = hw_even_map_of(&map);
    const uint32_t *words = piece->words;
    const int32_t *keys = piece->main;
    for (size_t i = 0, count = piece->count; i < count; i++)
        symbols[i] = (uint8_t)(SUSPECT * hw_even_suspect(&map, &even, words[i], keys[i]));
}

/* As hw_even_suspect, for doubles. */
static void screen_even_doubles(const hw_map *map, const hw_stretch *piece, uint8_t *restrict symbols)
{
    const hw_even_map even = hw_even_map_of(map);
    const double lowest = hw_double_of_bits(hw_unorder(map->type, map->lowest));
    const double highest = hw_double_of_bits(hw_unorder(map->type, map->highest));
    const double fill = map->fill ? hw_double_of_bits(map->fill) : NAN;
    const uint64_t *words = piece->words;
    const int32_t *keys = piece->main;
    for (size_t i = 0, count = piece->count; i < count; i++) {
        double value = hw_double_of_bits(words[i]), decoded = hw_even_value(&even, keys[i]);
        double nearest = hw_even_index(value, true, even.spacing, 0) * even.spacing;
        bool plain = (value > lowest) & (value < highest) & (value != fill) & (decoded != fill);
        bool kept = (hw_bits_of_double(decoded) == words[i]) |
                    ((nearest != value) & (fabs(value - decoded) < even.bound));
        symbols[i] = (uint8_t)(SUSPECT * !(plain & kept));
    }
}

static void screen_floats(const hw_map *map, const hw_stretch *piece, uint8_t *restrict symbols)
{
    size_t count = piece->count;
    int32_t own[HW_PIECE], given[HW_PIECE];
    uint32_t copy[HW_PIECE], nearest[HW_PIECE], decoded[HW_PIECE];
    const uint32_t *words = without_hidden(map, piece, copy);
    float_indices(map, words, count, own);
    float_values(map, own, count, nearest);
    key_indices(map, piece->main, count, given);
    if (map->kind == HW_MAP_SCALED) {
        const int32_t palette = map->palette_size;
        for (size_t i = 0; i < count; i++) {
            int32_t patch = own[i] - given[i];
            symbols[i] = (uint8_t)((patch ? palette + patch : 0) | SUSPECT * (nearest[i] != words[i]));
        }
        return;
    }
    float_values(map, given, count, decoded);
    const uint32_t signs = map->signs == HW_SIGNS_IN_SYMBOLS ? SIGN_BIT : 0;
    const float lowest = hw_float_of_bits((uint32_t)hw_unorder(map->type, map->lowest));
    const float highest = hw_float_of_bits((uint32_t)hw_unorder(map->type, map->highest));
    const float fill = map->fill ? hw_float_of_bits((uint32_t)map->fill) : NAN;
    /* The relative bound is shrunk by more than its two roundings can add. */
    const bool relative = map->kind == HW_MAP_RELATIVE;
    const float fixed = relative ? -0x1p-149F : (float)map->bound;
    const float share = relative ? (float)(HW_MIN(map->bound, 1.0) * (1 - 0x1p-22)) : 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t word = words[i], sign = word & signs;
        float value = hw_float_of_bits(word), back = hw_float_of_bits(decoded[i] | sign);
        bool plain = (value > lowest) & (value < highest) & (value != fill) & (back != fill);
        bool within = fabsf(value - back) < fixed + share * fabsf(value);
        bool kept = ((decoded[i] | sign) == word) | (((nearest[i] ^ word) << 1 != 0) & within);
        symbols[i] = (uint8_t)(sign >> 31 | SUSPECT * !(plain & kept));
    }
}

/* For the maps that hold every visible value exactly. */
static void screen_signs(const hw_map *map, const hw_stretch *piece, uint8_t *restrict symbols)
{
    const uint32_t signs = map->signs == HW_SIGNS_IN_SYMBOLS, top = map->type.bits - 1U;
    const void *words = piece->words;
    size_t count = piece->count;
    if (top == 63)
        for (size_t i = 0; i < count; i++)
            symbols[i] = (uint8_t)(((const uint64_t *)words)[i] >> 63 & signs);
    else
        for (size_t i = 0; i < count; i++)
            symbols[i] = (uint8_t)(((const uint32_t *)words)[i] >> top & signs);
}

/* The palette starts with the likeliest hidden word. */
static void screen_hidden(const hw_map *shared, const hw_stretch *piece, uint8_t *restrict symbols)
{
    const hw_map map = *shared;
    const uint8_t first = !map.hidden_count ? SUSPECT : map.signs == HW_SIGNS_IN_SYMBOLS ? 2 : 1;
    const uint32_t *words = piece->words;
    const uint64_t *wide = piece->words;
    size_t count = piece->count;
    if (map.type.bits == 64) {
        for (size_t i = 0; i < count; i++)
            if (hw_map_hidden(&map, wide[i]))
                symbols[i] = wide[i] == map.palette[0] ? first : SUSPECT;
        return;
    }
    for (size_t i = 0; i < count; i++) {
        uint8_t symbol = words[i] == (uint32_t)map.palette[0] ? first : SUSPECT;
        symbols[i] = hw_map_hidden32(&map, map.type, words[i]) ? symbol : symbols[i];
    }
}

static void screen(const hw_map *map, const hw_stretch *piece, uint8_t *symbols)
{
    if (SHORTCUTS && map->even && map->type.bits == 32)
        screen_even_floats(map, piece, symbols);
    else if (SHORTCUTS && map->even)
        screen_even_doubles(map, piece, symbols);
    else if (SHORTCUTS && has_float_runs(map))
        screen_floats(map, piece, symbols);
    else if (SHORTCUTS && map->kind != HW_MAP_SCALED && !hw_map_lossy(map))
        screen_signs(map, piece, symbols);
    else
        memset(symbols, SUSPECT, piece->count);
    if (SHORTCUTS && map->hides)
        screen_hidden(map, piece, symbols);
}

static void check_words(const hw_map *map, const hw_stretch *stretch, uint8_t *symbols, uint32_t counts[2])
{
    for (uint32_t first = 0; first < stretch->count; first += HW_PIECE) {
        hw_stretch piece = piece_of(map, stretch, first);
        screen(map, &piece, symbols + first);
    }
    uint8_t any = 0;
    const uint8_t *end = symbols + stretch->count;
    for (const uint8_t *symbol = symbols; symbol < end; symbol++)
        any |= *symbol;
    if (!any)
        return;
    for (uint8_t *next = symbols; (next = memchr(next, SUSPECT, (size_t)(end - next)));)
        for (; next < end && *next == SUSPECT; next++) {
            uint32_t i = (uint32_t)(next - symbols);
            uint64_t key = hw_join_key(map, stretch->main, stretch->low, i);
            *next = (uint8_t)hw_map_check(map, hw_word(stretch->words, map->type, i), key);
            counts[1] += *next >= HW_LISTED;
        }
    uint32_t exceptions = 0;
    for (const uint8_t *symbol = symbols; symbol < end; symbol++)
        exceptions += *symbol != 0;
    counts[0] += exceptions;
}

/* ---- Keys to words ---- */

HW_HOT void unmap_quickly(const hw_quick_map *quick, hw_quick_kind kind, const int32_t *restrict keys,
                          uint32_t *restrict words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        words[i] = hw_quick_value(quick, kind, keys[i]);
}

static void unmap_floats(const hw_map *map, const hw_stretch *piece)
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

HW_HOT void unmap_each(const hw_map map, const hw_stretch *stretch, const int32_t *const dictionary[2])
{
    for (uint32_t i = 0, count = stretch->count; i < count; i++) {
        uint64_t key = hw_join_key(&map, stretch->main, stretch->low, i);
        uint32_t symbol = stretch->symbols ? (uint32_t)stretch->symbols[i] : 0;
        hw_set_word(stretch->words, map.type, i,
                    hw_map_decode(&map, key, symbol, dictionary[0], dictionary[1]));
    }
}

/* Decodes as if no value had a sign or an entry of the palette. False if the map has no such shortcut. */
static bool unmap_plainly(const hw_map *map, const hw_stretch *stretch, const int32_t *dictionary)
{
    const hw_quick_map quick = hw_quick_map_of(map);
    const hw_type type = map->type;
    const int32_t *keys = stretch->main;
    size_t count = stretch->count;
    if (quick.kind == HW_QUICK_EVEN)
        unmap_quickly(&quick, HW_QUICK_EVEN, keys, stretch->words, count);
    else if (quick.kind == HW_QUICK_FIXED)
        unmap_quickly(&quick, HW_QUICK_FIXED, keys, stretch->words, count);
    else if (quick.kind == HW_QUICK_ORDERED)
        unmap_quickly(&quick, HW_QUICK_ORDERED, keys, stretch->words, count);
    else if (map->even)
        for (size_t i = 0; i < count; i++)
            ((uint64_t *)stretch->words)[i] = hw_bits_of_double(hw_even_value(&quick.even, keys[i]));
    else if (map->kind == HW_MAP_RANKS && type.bits == 32)
        for (size_t i = 0; i < count; i++) {
            uint32_t order = (uint32_t)dictionary[HW_MIN((uint32_t)keys[i], quick.top)];
            ((uint32_t *)stretch->words)[i] =
                (uint32_t)hw_unorder((hw_type){32, type.mantissa, type.is_signed}, order);
        }
    else if (has_float_runs(map))
        for (uint32_t first = 0; first < count; first += HW_PIECE) {
            hw_stretch piece = piece_of(map, stretch, first);
            unmap_floats(map, &piece);
        }
    else
        return false;
    return true;
}

/* Signs and the palette's first entry are common, and the other symbols rare. */
static void apply_symbols(const hw_map *map, const hw_stretch *stretch, const int32_t *const dictionary[2])
{
    const uint32_t *symbols = (const uint32_t *)stretch->symbols;
    const uint32_t signs = map->signs == HW_SIGNS_IN_SYMBOLS, top = map->type.bits - 1U;
    const uint32_t common = map->palette_size && top < 32, entry = (uint32_t)map->palette[0];
    const uint32_t rare =
        map->kind == HW_MAP_SCALED && map->step > 1 ? map->palette_size - common : UINT8_MAX;
    uint32_t *words = stretch->words, any = top == 63;
    size_t count = stretch->count;
    for (size_t i = 0, narrow = top < 32 ? count : 0; i < narrow; i++) {
        uint32_t meaning = symbols[i] >> signs;
        words[i] = meaning - 1 < common ? entry : words[i] | (symbols[i] & signs) << top;
        any |= meaning - common - 1 < rare;
    }
    for (uint32_t i = 0; i < count && any; i++)
        if ((symbols[i] >> signs) - common - 1 < rare)
            hw_set_word(
                words, map->type, i,
                hw_map_decode(map, (uint32_t)stretch->main[i], symbols[i], dictionary[0], dictionary[1]));
}

static void unmap_keys(const hw_map *map, const hw_stretch *stretch, const int32_t *const dictionary[2])
{
    if (SHORTCUTS && unmap_plainly(map, stretch, dictionary[0])) {
        if (stretch->symbols)
            apply_symbols(map, stretch, dictionary);
    } else if (holds_doubles(map, HW_MAP_FIXED)) {
        unmap_each(known_map(map, HW_MAP_FIXED), stretch, dictionary);
    } else if (holds_doubles(map, HW_MAP_ORDERED)) {
        unmap_each(known_map(map, HW_MAP_ORDERED), stretch, dictionary);
    } else {
        unmap_each(*map, stretch, dictionary);
    }
}
