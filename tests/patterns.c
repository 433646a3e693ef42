/* From a recipe to an array. */
#include "tests/samples.h"

#include "encoder/v1/keys.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct column {
    const recipe *recipe;
    hw_type type;
    uint64_t random, fill;
    double phase, ring[2];
    hw_map lattice;
} column;

uint64_t next_random(uint64_t *state)
{
    uint64_t x = *state += 0x9e3779b97f4a7c15U;
    x = (x ^ x >> 31) * 0xd6e8feb86659fd93U;
    x = (x ^ x >> 29) * 0xd6e8feb86659fd93U;
    return x ^ x >> 32;
}

/* From -1 to 1. */
static double noise(column *c)
{
    return (double)(next_random(&c->random) >> 11) * 0x1p-52 - 1;
}

/* Close to a sine, with a period of 1. */
static double wave(double x)
{
    double t = 2 * (x - floor(x)) - 1, arch = 4 * t * (1 - fabs(t));
    return arch * (0.775 + 0.225 * fabs(arch));
}

/* From -1 to 1. */
static double waves(const uint32_t *at, double phase)
{
    return 0.6 * wave(phase + at[3] / 47.3 + at[2] / 91.7 + at[1] / 59.1 + at[0] / 73.9) +
           0.4 * wave(0.3 + at[3] / 131.9 - at[2] / 37.1 + at[1] / 43.7 - at[0] / 53.3);
}

double pattern_scale(pattern which, hw_type type)
{
    if (!type.mantissa)
        return ldexp(1, type.bits == 64 ? 45 : type.bits * 3 / 4);
    if (which == SUBNORMAL)
        return 3 * hw_to_double(type, (uint64_t)1 << type.mantissa);
    return which == ENORMOUS ? hw_to_double(type, hw_infinity(type) - 1) : 10;
}

static double pattern_value(column *c, const uint32_t *at, size_t index)
{
    pattern which = c->recipe->pattern;
    double scale = pattern_scale(which, c->type), smooth = waves(at, c->phase);
    switch (which) {
    case NOISY:
        return scale * (smooth + 0.1 * noise(c));
    case SIGNAL: {
        double next = 0.7 * c->ring[0] - 0.9999 * c->ring[1] + 0.005 * noise(c);
        c->ring[1] = c->ring[0];
        return scale * (c->ring[0] = next);
    }
    case FEW:
        return scale * wave(floor(20 * smooth + noise(c)) / 170.3) * 0.77;
    case SPARSE:
        return smooth > 0.6 ? scale * (smooth - 0.6) * (1.5 + noise(c)) : 0;
    case RAMP:
        return (double)index;
    case ROUND:
        return scale / 320 * floor(300 * smooth + 9 * noise(c)) * (c->type.mantissa ? 1 : 1.25);
    case CONSTANT:
        return scale * (0.1 + c->phase);
    case OFFSET:
        return ldexp(scale, c->type.mantissa * 2 / 5) * 3 + scale * (smooth + 0.01 * noise(c));
    case DECIMAL:
        return floor(100 * scale * (smooth + 0.02 * noise(c))) / 100;
    case DECADES: {
        double exponent = smooth * HW_MIN(hw_exponent_bias(c->type), 200) * 0.8;
        return ldexp(1 + exponent - floor(exponent), (int)floor(exponent)) * (c->phase < 0.5 ? 1 : -1);
    }
    case PACKED: {
        int places = HW_MIN((int)c->type.mantissa, 30);
        double steps = floor(ldexp(smooth + 0.01 * noise(c), places - 6));
        return 24 + ldexp(16 * steps + (double)(index / 700 * 7 % 16), 4 - places);
    }
    case ENORMOUS:
        return scale * HW_CLAMP(1.1 * smooth, -1, 1);
    default:
        return scale * smooth;
    }
}

static uint64_t word_of(hw_type type, double value)
{
    if (type.mantissa)
        return hw_from_double(type, value);
    uint64_t middle = type.is_signed ? 0 : hw_sign_bit(type) / 2;
    return ((uint64_t)(int64_t)value + middle) & hw_low_mask(type.bits);
}

static uint64_t special_word(column *c, bool any_payload)
{
    uint64_t sign = hw_sign_bit(c->type), infinity = hw_infinity(c->type), draw = next_random(&c->random);
    uint64_t payload = any_payload ? (draw >> 8 & hw_low_mask(c->type.mantissa)) | 1 : 1;
    const uint64_t words[] = {0,       sign, infinity, infinity | sign, infinity | payload, sign | (sign - 1),
                              c->fill, 1};
    return words[draw % 8];
}

static uint64_t lattice_word(const column *c, uint64_t word)
{
    uint64_t magnitude = hw_magnitude(c->type, word);
    if (!hw_map_lossy(&c->lattice) || magnitude >= hw_infinity(c->type) || !(magnitude >> c->type.mantissa))
        return word;
    return hw_map_value(&c->lattice, hw_map_index(&c->lattice, magnitude)) | (word ^ magnitude);
}

static uint64_t blemished(column *c, uint64_t word, const uint32_t *at, size_t index, size_t count)
{
    uint64_t draw = next_random(&c->random), sign = hw_sign_bit(c->type);
    bool in_patch = wave(at[3] / 101.0 + at[1] / 97.0) + wave(at[2] / 83.0 + at[0] / 89.0 + 0.4) > 0.49;
    switch (c->recipe->blemish) {
    case SPECIALS:
        return draw % count < 8 ? special_word(c, false) : word;
    case PEPPERED:
        return draw % 12 ? word : special_word(c, true);
    case NAN_MASK:
        return in_patch ? sign - 1 : word;
    case FILL_MASK:
    case REAL_FILL:
        return in_patch && c->fill ? c->fill : word;
    case NEAR_FILL:
        return draw % 200 ? word : c->fill;
    case SENTINELS:
        return draw % 64 > 1 ? word : draw % 64 ? word_of(c->type, -999.9) : hw_infinity(c->type) - 77;
    case UNFINISHED:
        return index < count / 2 ? word : 0;
    case REWRITTEN:
        return lattice_word(c, word);
    case MENDED:
        return draw % 5 ? word : lattice_word(c, word);
    default:
        return word;
    }
}

static void make_column(sample *s, const recipe *from, const h5warp_field *field, size_t offset, size_t count)
{
    column c = {
        .recipe = from, .type = hw_type_of(field->kind, field->width), .random = from->seed << 16 ^ offset};
    c.phase = fabs(noise(&c));
    c.lattice = (hw_map){.type = c.type, .bound = s->params.bound};
    if (c.type.mantissa && from->mode != H5WARP_LOSSLESS)
        c.lattice.kind = from->mode == H5WARP_ABSOLUTE ? HW_MAP_ABSOLUTE : HW_MAP_RELATIVE;
    hw_map_prepare_scale(&c.lattice);
    const uint32_t *shape = from->layout.shape;
    uint32_t at[H5WARP_AXES] = {0};
    c.fill = from->blemish == NEAR_FILL ? lattice_word(&c, word_of(c.type, pattern_value(&c, at, 3)))
                                        : word_of(c.type, -9999);
    if (from->blemish == REAL_FILL && offset)
        c.fill = 0;
    size_t stride = s->size / count;
    if (stride <= sizeof s->params.fill)
        put_word(field, s->params.fill + offset, c.fill);
    for (size_t i = 0; i < count; i++) {
        uint64_t word = from->pattern == RANDOM ? next_random(&c.random) & hw_low_mask(c.type.bits)
                                                : word_of(c.type, pattern_value(&c, at, i));
        put_word(field, s->raw + i * stride + offset, blemished(&c, word, at, i, count));
        for (int axis = H5WARP_AXES - 1; axis >= 0 && ++at[axis] == shape[axis]; axis--)
            at[axis] = 0;
    }
}

static void describe(sample *s, const recipe *from)
{
    static const char *const kinds[] = {"opaque", "uint", "int", "float", "bfloat"};
    static const char *const modes[] = {"lossless", "absolute", "relative"};
    static const char *const patterns[] = {"smooth",  "noisy",   "signal",    "few",      "sparse",
                                           "ramp",    "round",   "random",    "constant", "offset",
                                           "decimal", "decades", "subnormal", "enormous", "packed"};
    _Static_assert(COUNT(patterns) == PATTERNS, "a pattern has no name");
    static const char *const blemishes[] = {"clean",     "specials",  "peppered",          "NaN mask",
                                            "fill mask", "near fill", "sentinels",         "unfinished",
                                            "rewritten", "mended",    [UNEVEN] = "uneven", "real fill"};
    const h5warp_field *field = from->layout.fields;
    const uint32_t *shape = from->layout.shape;
    snprintf(s->description, sizeof s->description, "sample %u (%s%d%s x%u%s, %ux%ux%ux%u, %s, %s, %s %g)",
             s->number, kinds[field->kind], 8 * field->width, field->big_endian ? " big-endian" : "",
             field->count, from->layout.field_count > 1 ? " and other fields" : "", shape[0], shape[1],
             shape[2], shape[3], patterns[from->pattern], blemishes[from->blemish], modes[from->mode],
             s->params.bound);
}

sample cook(const recipe *from)
{
    const h5warp_layout *layout = &from->layout;
    sample s = {.params = {.layout = *layout, .mode = from->mode, .bound = from->bound}};
    if (from->mode == H5WARP_ABSOLUTE) {
        s.params.bound *=
            pattern_scale(from->pattern, hw_type_of(layout->fields->kind, layout->fields->width));
        s.params.bound = HW_CLAMP(s.params.bound, 0x1p-1074, 0x1.fffffffffffffp1023);
    }
    s.params.has_fill = from->blemish == SPECIALS || from->blemish == PEPPERED ||
                        from->blemish == FILL_MASK || from->blemish == NEAR_FILL ||
                        from->blemish == REAL_FILL;
    s.number = (unsigned)from->seed;
    s.size = h5warp_raw_size(layout);
    s.raw = allocate(s.size);
    size_t count = (size_t)layout->shape[0] * layout->shape[1] * layout->shape[2] * layout->shape[3],
           offset = 0;
    recipe own = *from;
    int number = 0;
    for (const h5warp_field *field = layout->fields; field < layout->fields + layout->field_count; field++)
        for (uint32_t i = 0; i < field->count; i++, offset += field->width, number++) {
            if (from->blemish == UNEVEN)
                own.pattern = number == 0 ? RANDOM : number == 1 ? CONSTANT : from->pattern;
            make_column(&s, &own, field, offset, count);
        }
    describe(&s, from);
    return s;
}

uint64_t get_word(const h5warp_field *field, const uint8_t *at)
{
    uint64_t word = hw_load(at, field->width);
    return field->big_endian ? hw_swap_bytes(word, field->width) : word;
}

void put_word(const h5warp_field *field, uint8_t *at, uint64_t word)
{
    hw_store(at, field->big_endian ? hw_swap_bytes(word, field->width) : word, field->width);
}
