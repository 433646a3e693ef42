/* hw_map_check for a range of values. That function is slow, and passes nearly every value. So a
 * vectorised screen first clears the values that are plainly fine, and only the rest go through it. */
#include "cpu/v1/loops/map.h"

/* Each screen writes a value's symbol if it is sure of it, and otherwise this. Those of lossy maps return the
 * sum of the errors of the values that they are sure of. */
enum { SUSPECT = 0xff };

static int32_t screen_even_floats(const hw_map *shared, const hw_unit_range *piece, uint8_t *restrict symbols)
{
    const hw_map map = *shared;
    const hw_even_map even = hw_even_map_of(&map);
    const uint32_t *words = piece->words;
    const int32_t *keys = piece->main;
    const float scale = hw_error_scale(&map);
    int32_t errors = 0;
    for (size_t i = 0, count = piece->count; i < count; i++) {
        bool suspect = hw_even_suspect(&map, &even, words[i], keys[i]);
        errors +=
            hw_float_error(hw_float_of_bits(words[i]), (float)hw_even_value(&even, keys[i]), scale, !suspect);
        symbols[i] = (uint8_t)(SUSPECT * suspect);
    }
    return errors;
}

/* As hw_even_suspect, for doubles. */
static int32_t screen_even_doubles(const hw_map *map, const hw_unit_range *piece, uint8_t *restrict symbols)
{
    const hw_even_map even = hw_even_map_of(map);
    const double lowest = map->screen_low;
    const double highest = map->screen_high;
    const double fill = map->fill ? hw_double_of_bits(map->fill) : NAN;
    const uint64_t *words = piece->words;
    const int32_t *keys = piece->main;
    const double scale = hw_double_error_scale(map);
    int32_t errors = 0;
    for (size_t i = 0, count = piece->count; i < count; i++) {
        double value = hw_double_of_bits(words[i]), decoded = hw_even_value(&even, keys[i]);
        double nearest = hw_even_index(value, true, even.spacing, 0) * even.spacing;
        bool plain = (value > lowest) & (value < highest) & (value != fill) & (decoded != fill);
        bool kept = (hw_bits_of_double(decoded) == words[i]) |
                    ((nearest != value) & (fabs(value - decoded) < even.bound));
        errors += hw_double_error(value, decoded, scale, plain & kept);
        symbols[i] = (uint8_t)(SUSPECT * !(plain & kept));
    }
    return errors;
}

/* For the maps of float_runs.h. `own` is each value's nearest index, and `given` the one that its key
 * stands for. */
static int32_t screen_floats(const hw_map *map, const hw_unit_range *piece, uint8_t *restrict symbols)
{
    size_t count = piece->count;
    if (!count) /* or GCC takes the arrays to be unset */
        return 0;
    int32_t own[HW_PIECE], given[HW_PIECE];
    uint32_t copy[HW_PIECE], nearest[HW_PIECE], decoded[HW_PIECE];
    const uint32_t *words = without_hidden(map, piece, copy);
    float_indices(map, words, count, own);
    float_values(map, own, count, nearest);
    key_indices(map, piece->main, count, given);
    if (map->kind != HW_MAP_SCALED || map->step > 1)
        float_values(map, given, count, decoded);
    if (map->kind == HW_MAP_SCALED) {
        /* Where the scale is finer than the floats, another index may give the same word, with no patch. */
        const uint32_t *unpatched = map->step > 1 ? decoded : nearest;
        const int32_t palette = map->palette_size;
        for (size_t i = 0; i < count; i++) {
            int32_t patch = (own[i] - given[i]) & -(unpatched[i] != words[i]);
            symbols[i] = (uint8_t)((patch ? palette + patch : 0) | SUSPECT * (nearest[i] != words[i]));
        }
        return 0;
    }
    const uint32_t signs = map->signs == HW_SIGNS_IN_SYMBOLS ? SIGN_BIT : 0;
    const float lowest = (float)map->screen_low;
    const float highest = (float)map->screen_high;
    const float fill = map->fill ? hw_float_of_bits((uint32_t)map->fill) : NAN;
    /* The relative bound is shrunk by more than its two roundings can add. */
    const bool relative = map->kind == HW_MAP_RELATIVE;
    const float fixed = relative ? -0x1p-149F : (float)map->tolerance;
    const float proportion = relative ? (float)(HW_MIN(map->tolerance, 1.0) * (1 - 0x1p-22)) : 0;
    const float scale = hw_error_scale(map);
    int32_t errors = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t word = words[i], sign = word & signs;
        float value = hw_float_of_bits(word), back = hw_float_of_bits(decoded[i] | sign);
        bool plain = (value > lowest) & (value < highest) & (value != fill) & (back != fill);
        bool within = fabsf(value - back) < fixed + proportion * fabsf(value);
        bool kept = ((decoded[i] | sign) == word) | ((((nearest[i] ^ word) << 1) != 0) & within);
        errors += hw_float_error(value, back, scale, plain & kept);
        symbols[i] = (uint8_t)((sign >> 31) | SUSPECT * !(plain & kept));
    }
    return errors;
}

/* For the map of bin_runs.h. */
static void screen_bins(const hw_map *shared, const hw_unit_range *piece, uint8_t *restrict symbols)
{
    const hw_map map = *shared;
    const uint32_t *words = piece->words;
    uint32_t decoded[HW_PIECE];
    bin_values(&map, piece->main, piece->count, decoded);
    for (size_t i = 0, count = piece->count; i < count; i++)
        symbols[i] = (uint8_t)(SUSPECT * !hw_may_move_to(&map, words[i], decoded[i]));
}

/* For the maps that hold every visible value exactly. */
static void screen_signs(const hw_map *map, const hw_unit_range *piece, uint8_t *restrict symbols)
{
    const uint32_t signs = map->signs == HW_SIGNS_IN_SYMBOLS, top = map->type.bits - 1U;
    const void *words = piece->words;
    size_t count = piece->count;
    if (top == 63)
        for (size_t i = 0; i < count; i++)
            symbols[i] = (uint8_t)((((const uint64_t *)words)[i] >> 63) & signs);
    else
        for (size_t i = 0; i < count; i++)
            symbols[i] = (uint8_t)((((const uint32_t *)words)[i] >> top) & signs);
}

/* Corrects the screen's result for hidden values. Only the palette's first entry, the likeliest, is
 * handled here. */
static void screen_hidden(const hw_map *shared, const hw_unit_range *piece, uint8_t *restrict symbols)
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

static int32_t screen(const hw_map *map, const hw_unit_range *piece, uint8_t *symbols)
{
    int32_t errors = 0;
    if (SHORTCUTS && map->even && map->type.bits == 32)
        errors = screen_even_floats(map, piece, symbols);
    else if (SHORTCUTS && map->even)
        errors = screen_even_doubles(map, piece, symbols);
    else if (SHORTCUTS && has_float_runs(map))
        errors = screen_floats(map, piece, symbols);
    else if (SHORTCUTS && has_bin_runs(map))
        screen_bins(map, piece, symbols);
    else if (SHORTCUTS && map->kind != HW_MAP_SCALED && map->kind != HW_MAP_BINNED && !hw_map_lossy(map))
        screen_signs(map, piece, symbols);
    else
        memset(symbols, SUSPECT, piece->count);
    if (SHORTCUTS && map->hides)
        screen_hidden(map, piece, symbols);
    return errors;
}

static int64_t check_words(const hw_map *map, const hw_unit_range *range, uint8_t *symbols,
                           uint32_t counts[2])
{
    int64_t errors = 0;
    for (uint32_t first = 0; first < range->count; first += HW_PIECE) {
        hw_unit_range piece = piece_of(map, range, first);
        errors += screen(map, &piece, symbols + first);
    }
    uint8_t any = 0;
    const uint8_t *end = symbols + range->count;
    for (const uint8_t *symbol = symbols; symbol < end; symbol++)
        any |= *symbol;
    if (!any)
        return errors;
    for (uint8_t *next = symbols; (next = memchr(next, SUSPECT, (size_t)(end - next)));)
        for (; next < end && *next == SUSPECT; next++) {
            uint32_t i = (uint32_t)(next - symbols);
            uint64_t key = hw_join_key(map, range->main, range->low, i);
            uint64_t word = hw_word(range->words, map->type, i);
            *next = (uint8_t)hw_map_check(map, word, key);
            errors += hw_checked_error(map, word, key, *next);
            counts[1] += *next >= HW_LISTED;
        }
    uint32_t exceptions = 0;
    for (const uint8_t *symbol = symbols; symbol < end; symbol++)
        exceptions += *symbol != 0;
    counts[0] += exceptions;
    return errors;
}
