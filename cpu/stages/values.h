/* Stages between words and keys. The common cases are loops without a branch, for the compiler to vectorise.
 */
#include "cpu/stages.h"

static void survey(hw_survey *out, hw_type type, uint64_t fill, const void *words, uint32_t count)
{
    hw_survey found = hw_empty_survey();
    for (uint32_t first = 0; first < count; first += HW_PIECE) {
        uint32_t length = HW_MIN(count - first, (uint32_t)HW_PIECE);
        if (type.bits < 64 &&
            hw_survey_run(&found, type, (uint32_t)fill, (const uint32_t *)words + first, (int)length))
            continue;
        for (uint32_t i = first; i < first + length; i++)
            hw_survey_word(&found, type, fill, hw_word(words, type, i));
    }
    *out = found;
}

HW_HOT void map_quickly(const hw_map *shared, hw_quick_kind kind, int step, const hw_stretch *stretch)
{
    const hw_map map = *shared;
    hw_quick_map quick = hw_quick_map_of(&map);
    quick.even.step = step;
    const uint32_t *restrict words = stretch->words;
    int32_t *restrict keys = stretch->main;
    size_t count = stretch->count;
    uint32_t stand_in = (uint32_t)hw_unorder(map.type, map.lowest);
    if (!map.hides) {
        for (size_t i = 0; i < count; i++)
            keys[i] = hw_quick_key(&quick, kind, words[i]);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t hidden = 0 - (uint32_t)hw_map_hidden32(&map, map.type, words[i]);
        uint32_t key = (uint32_t)hw_quick_key(&quick, kind, (words[i] & ~hidden) | (stand_in & hidden));
        keys[i] = (int32_t)((key & ~hidden) | ((uint32_t)HW_HOLE & hidden));
    }
}

static void map_words(const hw_map *map, const hw_stretch *stretch)
{
    hw_quick_kind kind = hw_quick_map_of(map).kind;
    if (kind == HW_QUICK_EVEN && map->step == 1)
        map_quickly(map, HW_QUICK_EVEN, 1, stretch);
    else if (kind == HW_QUICK_EVEN)
        map_quickly(map, HW_QUICK_EVEN, HW_BIN, stretch);
    else if (kind == HW_QUICK_FIXED)
        map_quickly(map, HW_QUICK_FIXED, 1, stretch);
    else if (kind == HW_QUICK_ORDERED)
        map_quickly(map, HW_QUICK_ORDERED, 1, stretch);
    if (kind != HW_NOT_QUICK)
        return;
    const hw_map own = *map;
    for (uint32_t i = 0; i < stretch->count; i++) {
        uint64_t word = hw_word(stretch->words, own.type, i);
        bool hidden = own.hides && hw_map_hidden(&own, word);
        hw_split_key(&own, hidden ? 0 : hw_map_key(&own, word), hidden, stretch->main, stretch->low, i);
    }
}

/* Marks the values that need the full check, and tells whether there are any. */
static bool find_suspects(const hw_map *shared, const hw_stretch *stretch, uint8_t *restrict marks)
{
    const hw_map map = *shared;
    const hw_quick_map quick = hw_quick_map_of(&map);
    const uint32_t *restrict words = stretch->words;
    const int32_t *restrict keys = stretch->main;
    size_t count = stretch->count;
    uint8_t any = 0;
    if (quick.kind == HW_QUICK_EVEN) {
        for (size_t i = 0; i < count; i++)
            any |= marks[i] = hw_even_suspect(&map, &quick.even, words[i], keys[i]);
    } else if (map.type.bits < 64 && map.kind != HW_MAP_SCALED && !hw_map_lossy(&map)) {
        uint32_t sign = map.signs == HW_SIGNS_IN_SYMBOLS ? (uint32_t)hw_sign_bit(map.type) : 0;
        for (size_t i = 0; i < count; i++)
            any |= marks[i] = hw_map_hidden32(&map, map.type, words[i]) | ((words[i] & sign) != 0);
    } else {
        memset(marks, any = 1, count);
    }
    return any;
}

static void check_words(const hw_map *map, const hw_stretch *stretch, uint8_t *symbols, uint32_t counts[2])
{
    if (!find_suspects(map, stretch, symbols))
        return;
    for (uint32_t i = 0; i < stretch->count; i++) {
        if (!symbols[i])
            continue;
        uint64_t key = hw_join_key(map, stretch->main, stretch->low, i);
        symbols[i] = (uint8_t)hw_map_check(map, hw_word(stretch->words, map->type, i), key);
        counts[0] += symbols[i] != 0;
        counts[1] += symbols[i] >= HW_LISTED;
    }
}

HW_HOT void unmap_quickly(const hw_quick_map *quick, hw_quick_kind kind, const int32_t *restrict keys,
                          uint32_t *restrict words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        words[i] = hw_quick_value(quick, kind, keys[i]);
}

static void unmap_keys(const hw_map *map, const hw_stretch *stretch, const int32_t *const dictionary[2])
{
    const hw_quick_map quick = hw_quick_map_of(map);
    const int32_t *keys = stretch->main, *symbols = stretch->symbols;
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
    bool done = quick.kind != HW_NOT_QUICK || map->even;
    if (done && !symbols)
        return;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t symbol = symbols ? (uint32_t)symbols[i] : 0;
        if (symbol || !done)
            hw_set_word(stretch->words, map->type, i,
                        hw_map_decode(map, hw_join_key(map, keys, stretch->low, i), symbol, dictionary[0],
                                      dictionary[1]));
    }
}

/* Returns their sum. */
static uint32_t tail_widths(const hw_map *shared, const void *words, size_t count, uint8_t *restrict widths)
{
    const hw_map map = *shared;
    uint32_t sum = 0, magnitudes = (uint32_t)hw_sign_bit(map.type) - 1;
    if (map.type.bits == 64)
        for (size_t i = 0; i < count; i++)
            sum += widths[i] = (uint8_t)hw_map_tail_width(&map, ((const uint64_t *)words)[i]);
    else
        for (size_t i = 0; i < count; i++) {
            uint32_t field = (((const uint32_t *)words)[i] & magnitudes) >> map.type.mantissa;
            sum += widths[i] = (uint8_t)hw_tail_width(map.type, map.exponent, map.zeros, field);
        }
    return sum;
}

enum { TAIL_BYTES = 8 * HW_TAIL_RUN + 16 };

static uint32_t pack_tails(const hw_map *map, const void *words, uint32_t count, uint8_t *out)
{
    uint8_t widths[HW_TAIL_RUN], packed[TAIL_BYTES], *next = packed;
    hw_type type = map->type;
    uint32_t bits = tail_widths(map, words, count, widths);
    for (uint32_t i = 0; i < count && map->hides; i++)
        if (hw_map_hidden(map, hw_word(words, type, i))) {
            bits -= widths[i];
            widths[i] = 0;
        }
    uint32_t size = 2 * HW_DIVIDE_UP(bits, 16);
    if (!out)
        return size;
    uint64_t pending = 0;
    for (uint32_t i = 0, held = 0, zeros = map->zeros; i < count; i++) {
        uint64_t tail = hw_word(words, type, i) >> zeros;
        uint32_t left = widths[i];
        do {
            uint32_t width = HW_MIN(left, 56U);
            pending |= (tail & (((uint64_t)1 << width) - 1)) << held;
            memcpy(next, &pending, sizeof pending);
            held += width;
            next += held / 8;
            pending >>= held & 56;
            held %= 8;
            tail >>= width;
            left -= width;
        } while (left);
    }
    memcpy(next, &pending, sizeof pending);
    memcpy(out, packed, size);
    return size;
}

static bool unpack_tails(const hw_map *map, const hw_stretch *stretch, const uint8_t *in, uint32_t size)
{
    uint8_t widths[HW_TAIL_RUN], packed[TAIL_BYTES];
    uint32_t count = stretch->count, bits = tail_widths(map, stretch->words, count, widths),
             zeros = map->zeros;
    for (uint32_t i = 0; i < count && stretch->symbols; i++)
        if (hw_symbol_hides(map, (uint32_t)stretch->symbols[i])) {
            bits -= widths[i];
            widths[i] = 0;
        }
    if (size != 2 * HW_DIVIDE_UP(bits, 16))
        return false;
    memcpy(packed, in, size);
    memset(packed + size, 0, 16);
    uint64_t window;
    if (map->type.bits < 64) {
        uint32_t *words = stretch->words;
        for (uint32_t i = 0, at = 0; i < count; at += widths[i++]) {
            memcpy(&window, packed + at / 8, sizeof window);
            words[i] |= ((uint32_t)(window >> at % 8) & ((1U << widths[i]) - 1)) << zeros;
        }
        return true;
    }
    uint64_t *words = stretch->words;
    for (uint32_t i = 0, at = 0; i < count; at += widths[i++]) {
        memcpy(&window, packed + at / 8, sizeof window);
        window = window >> at % 8 | (uint64_t)packed[at / 8 + 8] << 1 << (63 - at % 8);
        words[i] |= (window & (((uint64_t)1 << widths[i]) - 1)) << zeros;
    }
    return true;
}
