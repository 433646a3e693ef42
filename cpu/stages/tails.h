/* The tails of fixed-point values. They move as fields of up to 63 bits: one tail of a 64-bit word, or those
 * of two narrower ones. */
#include "cpu/stages.h"

typedef struct tail_run {
    uint32_t widths[HW_TAIL_RUN + 1], bits;
    uint64_t fields[HW_TAIL_RUN];
    uint8_t packed[8 * HW_TAIL_RUN + 16];
} tail_run;

/* The encoder knows a hidden value by its word, and the decoder by its symbol. */
static void measure_tails(const hw_map *shared, const void *words, const int32_t *symbols, size_t count,
                          tail_run *restrict run)
{
    const hw_map map = *shared;
    const uint32_t *narrow = words, magnitudes = (uint32_t)hw_sign_bit(map.type) - 1;
    const uint64_t *wide = words;
    uint32_t *widths = run->widths, bits = 0;
    if (map.type.bits == 64)
        for (size_t i = 0; i < count; i++)
            widths[i] = (uint32_t)hw_map_tail_width(&map, wide[i]);
    else
        for (size_t i = 0; i < count; i++)
            widths[i] = (uint32_t)hw_tail_width(map.type, map.exponent, map.zeros,
                                                (narrow[i] & magnitudes) >> map.type.mantissa);
    if (symbols)
        for (size_t i = 0; i < count; i++)
            widths[i] &= (uint32_t)hw_symbol_hides(&map, (uint32_t)symbols[i]) - 1;
    else if (map.hides && map.type.bits == 64)
        for (size_t i = 0; i < count; i++)
            widths[i] &= (uint32_t)hw_map_hidden(&map, wide[i]) - 1;
    else if (map.hides)
        for (size_t i = 0; i < count; i++)
            widths[i] &= (uint32_t)hw_map_hidden32(&map, map.type, narrow[i]) - 1;
    widths[count] = 0;
    for (size_t i = 0; i < count; i++)
        bits += widths[i];
    run->bits = bits;
}

/* A field of more bits than this may reach a ninth byte. */
enum { SHORT_FIELD = 56 };

HW_HOT size_t field_width(const tail_run *run, bool paired, size_t i)
{
    return paired ? run->widths[2 * i] + run->widths[2 * i + 1] : run->widths[i];
}

HW_HOT void pack_fields(tail_run *run, bool paired, size_t count)
{
    uint8_t *next = run->packed;
    uint64_t pending = 0;
    for (size_t i = 0, held = 0; i < count; i++) {
        uint64_t field = run->fields[i];
        size_t total = held + field_width(run, paired, i);
        pending |= field << held;
        memcpy(next, &pending, sizeof pending);
        next += total / 8;
        pending = __builtin_expect(total < 64, 1) ? pending >> (total & SHORT_FIELD) : field >> (64 - held);
        held = total % 8;
    }
    memcpy(next, &pending, sizeof pending);
}

/* Each field comes with whatever follows it. */
HW_HOT void unpack_fields(tail_run *run, bool paired, size_t count)
{
    for (size_t i = 0, at = 0; i < count; i++) {
        size_t width = field_width(run, paired, i);
        uint64_t field;
        memcpy(&field, run->packed + at / 8, sizeof field);
        field >>= at % 8;
        if (__builtin_expect(width > SHORT_FIELD, 0))
            field |= (uint64_t)run->packed[at / 8 + 8] << 1 << (63 - at % 8);
        run->fields[i] = field;
        at += width;
    }
}

static uint32_t pack_tails(const hw_map *map, const void *words, uint32_t count, uint8_t *out)
{
    tail_run run;
    measure_tails(map, words, NULL, count, &run);
    uint32_t size = 2 * HW_DIVIDE_UP(run.bits, 16), zeros = map->zeros;
    if (!out || !size)
        return size;
    if (map->type.bits == 64) {
        for (size_t i = 0; i < count; i++)
            run.fields[i] = ((const uint64_t *)words)[i] >> zeros & (((uint64_t)1 << run.widths[i]) - 1);
        pack_fields(&run, false, count);
    } else {
        uint32_t tails[HW_TAIL_RUN + 1];
        size_t pairs = HW_DIVIDE_UP(count, 2);
        for (size_t i = 0; i < count; i++)
            tails[i] = ((const uint32_t *)words)[i] >> zeros & ((1U << run.widths[i]) - 1);
        tails[count] = 0;
        for (size_t i = 0; i < pairs; i++)
            run.fields[i] = tails[2 * i] | (uint64_t)tails[2 * i + 1] << run.widths[2 * i];
        pack_fields(&run, true, pairs);
    }
    memcpy(out, run.packed, size);
    return size;
}

static bool unpack_tails(const hw_map *map, const hw_stretch *stretch, const uint8_t *in, uint32_t size)
{
    tail_run run;
    size_t count = stretch->count;
    uint32_t zeros = map->zeros;
    measure_tails(map, stretch->words, stretch->symbols, count, &run);
    if (size != 2 * HW_DIVIDE_UP(run.bits, 16))
        return false;
    memcpy(run.packed, in, size);
    memset(run.packed + size, 0, 16);
    if (map->type.bits == 64) {
        unpack_fields(&run, false, count);
        for (size_t i = 0; i < count; i++)
            ((uint64_t *)stretch->words)[i] |= (run.fields[i] & (((uint64_t)1 << run.widths[i]) - 1))
                                               << zeros;
        return true;
    }
    uint32_t tails[HW_TAIL_RUN];
    size_t pairs = HW_DIVIDE_UP(count, 2);
    unpack_fields(&run, true, pairs);
    for (size_t i = 0; i < pairs; i++) {
        tails[2 * i] = (uint32_t)run.fields[i];
        tails[2 * i + 1] = (uint32_t)(run.fields[i] >> run.widths[2 * i]);
    }
    for (size_t i = 0; i < count; i++)
        ((uint32_t *)stretch->words)[i] |= (tails[i] & ((1U << run.widths[i]) - 1)) << zeros;
    return true;
}
