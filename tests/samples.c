/* Makes the tests' seeded arrays and their settings, and runs a check over them. */
#include "tests/samples.h"

#include "format/integer_bins.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define PICK(array, random) (array)[next_random(random) % COUNT(array)]

#define F16                                                                                                  \
    {                                                                                                        \
        H5WARP_FLOAT, 2, 0, 1                                                                                \
    }
#define F32                                                                                                  \
    {                                                                                                        \
        H5WARP_FLOAT, 4, 0, 1                                                                                \
    }
#define F64                                                                                                  \
    {                                                                                                        \
        H5WARP_FLOAT, 8, 0, 1                                                                                \
    }
#define U8                                                                                                   \
    {                                                                                                        \
        H5WARP_UNSIGNED, 1, 0, 1                                                                             \
    }
#define I16                                                                                                  \
    {                                                                                                        \
        H5WARP_SIGNED, 2, 0, 1                                                                               \
    }
#define I32                                                                                                  \
    {                                                                                                        \
        H5WARP_SIGNED, 4, 0, 1                                                                               \
    }
#define U64                                                                                                  \
    {                                                                                                        \
        H5WARP_UNSIGNED, 8, 0, 1                                                                             \
    }
#define TEXT(length)                                                                                         \
    {                                                                                                        \
        H5WARP_OPAQUE, 1, 0, length                                                                          \
    }

static const h5warp_field floats[] = {F32, F64, F16, {H5WARP_BFLOAT, 2, 0, 1}};
static const h5warp_field integers[] = {U8,  {H5WARP_SIGNED, 1, 0, 1},   I16, {H5WARP_UNSIGNED, 2, 0, 1},
                                        I32, {H5WARP_UNSIGNED, 4, 0, 1}, U64, {H5WARP_SIGNED, 8, 0, 1}};

static const uint32_t shapes[][H5WARP_AXES] = {
    {1, 1, 1, 4099}, {1, 1, 1, 2500}, {1, 1, 64, 64}, {1, 1, 37, 101}, {1, 1, 129, 33}, {1, 1, 3, 1031},
    {1, 16, 16, 16}, {1, 13, 17, 19}, {1, 2, 45, 47}, {5, 7, 9, 11},   {3, 4, 20, 17},  {1, 1, 1111, 3},
    {1, 31, 33, 2},  {1, 300, 3, 3},  {7, 7, 7, 7},   {1, 1, 1, 257},  {9, 1, 70, 1},   {1, 1, 90, 110}};

static const double absolute_bounds[] = {1e-2, 1e-3, 1e-4, 1e-3, 0.1, 1e-6, 3e-8, 1e-12, 5};
static const double relative_bounds[] = {1e-2, 1e-3, 0.1, 1e-2, 1e-5, 1e-7, 1e-13, 0.9};

/* What chance would not reach. The large ones come last. */
// clang-format off
static const recipe chosen[] = {
    {{{1, 1, 1, 1}, 1, {F32}}, SMOOTH, CLEAN, H5WARP_ABSOLUTE, 1e-3, 0},
    {{{1, 1, 1, 2}, 1, {F64}}, NOISY, CLEAN, H5WARP_RELATIVE, 1e-3, 0},
    {{{1, 1, 1, 3}, 1, {U8}}, RAMP, CLEAN, H5WARP_LOSSLESS, 0, 0},
    {{{1, 1, 1, 33}, 1, {F32}}, SMOOTH, SPECIALS, H5WARP_ABSOLUTE, 1e-2, 0},
    {{{2, 2, 2, 2}, 1, {F64}}, DECIMAL, CLEAN, H5WARP_LOSSLESS, 0, 0},
    {{{1, 1, 1, 511}, 1, {I16}}, SMOOTH, CLEAN, H5WARP_LOSSLESS, 0, 0},
    /* Several streams, blocks, sections, segments and tasks. */
    {{{1, 1, 190, 211}, 1, {F32}}, NOISY, CLEAN, H5WARP_LOSSLESS, 0, 0},
    {{{1, 33, 35, 37}, 1, {F32}}, SMOOTH, CLEAN, H5WARP_ABSOLUTE, 1e-4, 0},
    {{{1, 1, 150, 170}, 1, {F64}}, SMOOTH, NAN_MASK, H5WARP_LOSSLESS, 0, 0},
    {{{1, 1, 200, 200}, 1, {F32}}, NOISY, FILL_MASK, H5WARP_ABSOLUTE, 1e-4, 0},
    {{{1, 1, 1, 20011}, 1, {F32}}, SIGNAL, CLEAN, H5WARP_ABSOLUTE, 1e-4, 0},
    {{{1, 1, 3, 9001}, 1, {I32}}, SIGNAL, CLEAN, H5WARP_LOSSLESS, 0, 0},
    {{{1, 1, 4200, 9}, 1, {I32}}, RAMP, SPECIALS, H5WARP_LOSSLESS, 0, 0},
    {{{1, 1, 260, 270}, 1, {F32}}, SPARSE, UNFINISHED, H5WARP_ABSOLUTE, 1e-3, 0},
    {{{11, 12, 13, 14}, 1, {F32}}, SMOOTH, MENDED, H5WARP_RELATIVE, 1e-3, 0},
    {{{1, 1, 100, 170}, 1, {F64}}, FEW, NAN_MASK, H5WARP_LOSSLESS, 0, 0},
    /* Bitmaps: turned, of signs, beside signs, with tails, and with ranks. */
    {{{9, 5, 37, 70}, 1, {F32}}, SMOOTH, NAN_MASK, H5WARP_ABSOLUTE, 1e-3, 0},
    {{{1, 35, 19, 67}, 1, {F64}}, SMOOTH, SPECIALS, H5WARP_RELATIVE, 1e-2, 0},
    {{{1, 1, 530, 40}, 1, {F16}}, SMOOTH, FILL_MASK, H5WARP_RELATIVE, 1e-2, 0},
    {{{1, 3, 90, 64}, 1, {F32}}, SPARSE, CLEAN, H5WARP_LOSSLESS, 0, 0},
    {{{1, 4, 60, 130}, 1, {I16}}, FEW, FILL_MASK, H5WARP_LOSSLESS, 0, 0},
    {{{1, 1, 100, 120}, 1, {{H5WARP_FLOAT, 4, 0, 2}}}, NOISY, REAL_FILL, H5WARP_ABSOLUTE, 1e-1, 0},
    {{{1, 1, 90, 70}, 1, {{H5WARP_FLOAT, 8, 1, 2}}}, SMOOTH, REAL_FILL, H5WARP_ABSOLUTE, 1e-2, 0},
    /* Records and text. */
    {{{1, 1, 1, 1500}, 3, {F64, I16, I32}}, SMOOTH, UNEVEN, H5WARP_ABSOLUTE, 1e-3, 0},
    {{{1, 1, 30, 41}, 3, {U8, {H5WARP_FLOAT, 4, 1, 3}, U64}}, NOISY, SPECIALS, H5WARP_LOSSLESS, 0, 0},
    {{{1, 1, 1, 700}, 2, {I16, F32}}, CONSTANT, CLEAN, H5WARP_LOSSLESS, 0, 0},
    {{{1, 1, 1, 900}, 2, {{H5WARP_UNSIGNED, 1, 0, 2}, F64}}, RANDOM, CLEAN, H5WARP_LOSSLESS, 0, 0},
    {{{1, 1, 1, 901}, 4, {U8, F64, I16, F32}}, SMOOTH, UNEVEN, H5WARP_LOSSLESS, 0, 0},
    {{{1, 1, 1, 70}, 1, {{H5WARP_FLOAT, 4, 0, 24}}}, SMOOTH, CLEAN, H5WARP_RELATIVE, 1e-2, 0},
    {{{1, 1, 1, 10}, 1, {{H5WARP_SIGNED, 4, 0, 300}}}, RAMP, CLEAN, H5WARP_LOSSLESS, 0, 0},
    {{{1, 1, 1, 65}, 20, {U8, I16, I32, U64, F16, F32, F64, U8, I16, I32, U64, F16, F32, F64, U8, I16, I32, U64,
                          F16, F32}}, FEW, CLEAN, H5WARP_LOSSLESS, 0, 0},
    {{{1, 1, 1, 1200}, 3, {F32, TEXT(5), I16}}, FEW, CLEAN, H5WARP_LOSSLESS, 0, 0},
    {{{1, 1, 1, 500}, 1, {TEXT(12)}}, SPARSE, CLEAN, H5WARP_LOSSLESS, 0, 0},
    {{{1, 1, 1, 500}, 1, {TEXT(7)}}, CONSTANT, CLEAN, H5WARP_LOSSLESS, 0, 0},
    {{{1, 1, 1, 300}, 2, {TEXT(3), F32}}, RANDOM, CLEAN, H5WARP_LOSSLESS, 0, 0},

    {{{1, 101, 103, 107}, 1, {F32}}, SMOOTH, FILL_MASK, H5WARP_ABSOLUTE, 1e-3, 0},
    {{{1, 1, 1024, 2048}, 1, {F32}}, NOISY, SPECIALS, H5WARP_LOSSLESS, 0, 0},
    {{{1, 1, 1, 2097153}, 1, {I16}}, SIGNAL, CLEAN, H5WARP_LOSSLESS, 0, 0},
    {{{1, 1, 2051, 2053}, 1, {U8}}, SPARSE, UNFINISHED, H5WARP_LOSSLESS, 0, 0},
    {{{1, 1, 1049, 1001}, 1, {{H5WARP_FLOAT, 8, 0, 2}}}, NOISY, CLEAN, H5WARP_RELATIVE, 1e-3, 0},
    {{{3, 90, 91, 92}, 1, {F16}}, CONSTANT, CLEAN, H5WARP_ABSOLUTE, 1e-3, 0},
};
// clang-format on

enum {
    FLOAT_SAMPLES = COUNT(floats) * 3 * PATTERNS,
    INTEGER_SAMPLES = COUNT(integers) * 8,
    DRAWN_SAMPLES = FLOAT_SAMPLES + INTEGER_SAMPLES,
};
_Static_assert(DRAWN_SAMPLES + COUNT(chosen) == SAMPLES, "SAMPLES is out of step");

/* Types, patterns and modes take turns, and the rest is drawn. */
static recipe drawn_recipe(unsigned number)
{
    uint64_t random = number;
    unsigned turn = number % DRAWN_SAMPLES;
    recipe r = {.layout.field_count = 1};
    h5warp_field *field = r.layout.fields;
    if (turn < FLOAT_SAMPLES) {
        *field = floats[turn % COUNT(floats)];
        r.mode = (h5warp_mode)(turn / COUNT(floats) % 3);
        r.pattern = (pattern)(turn / COUNT(floats) / 3);
    } else {
        *field = integers[turn % COUNT(integers)];
        r.pattern = (pattern)((turn / COUNT(integers) + turn % 3) % DECIMAL);
    }
    field->big_endian = next_random(&random) % 4 == 0;
    field->count += next_random(&random) % 8 == 0;
    memcpy(r.layout.shape, PICK(shapes, &random), sizeof r.layout.shape);
    for (int axis = 0; axis < H5WARP_AXES && number >= SAMPLES; axis++)
        r.layout.shape[axis] -= (uint32_t)(next_random(&random) % r.layout.shape[axis] / 2);
    uint64_t draw = next_random(&random) % (BLEMISHES + 3);
    r.blemish = draw < BLEMISHES ? (blemish)draw : CLEAN;
    if (r.mode != H5WARP_LOSSLESS)
        r.bound = r.mode == H5WARP_ABSOLUTE ? PICK(absolute_bounds, &random) : PICK(relative_bounds, &random);
    return r;
}

recipe sample_recipe(unsigned number)
{
    recipe r =
        number >= DRAWN_SAMPLES && number < SAMPLES ? chosen[number - DRAWN_SAMPLES] : drawn_recipe(number);
    r.seed = number;
    return r;
}

sample make_sample(unsigned number)
{
    recipe r = sample_recipe(number);
    return cook(&r);
}

static double draw_limit(const sample *s, uint64_t *random, double none)
{
    const h5warp_field *field = s->params.layout.fields;
    hw_type type = hw_type_of(field->kind, field->width);
    uint64_t word = get_word(field, s->raw + next_random(random) % (s->size / field->width) * field->width);
    uint64_t how = next_random(random) % 8;
    if (s->integers && how > 0)
        return (hw_is_negative(type, word) ? -1 : 1) * (double)hw_absolute_integer(type, word) +
               (how == 1) * 0.5;
    if (!type.mantissa || hw_magnitude(type, word) >= hw_infinity(type) || how == 0)
        return none;
    return how == 1 ? 0 : hw_to_double(type, word) * (how == 2 ? 1 - 0x1p-30 : 1);
}

sample with_limits(const sample *s, uint64_t seed)
{
    sample limited = *s;
    double low = draw_limit(s, &seed, -INFINITY), high = draw_limit(s, &seed, INFINITY);
    limited.has_limits = s->params.layout.fields[0].count == 1; /* complex numbers have none */
    limited.valid_min = fmin(low, high);
    limited.valid_max = fmax(low, high);
    return limited;
}

sample make_integer_sample(unsigned number)
{
    static const double bounds[] = {1, 1, 2, 3.5, 10, 127, 1e4, 3e9, 1e19};
    uint64_t random = number;
    recipe r = {.layout = {.field_count = 1, .fields = {integers[number % COUNT(integers)]}}, .seed = number};
    r.layout.fields[0].big_endian = next_random(&random) % 4 == 0;
    memcpy(r.layout.shape, PICK(shapes, &random), sizeof r.layout.shape);
    r.pattern = (pattern)(next_random(&random) % DECIMAL);
    r.blemish = (blemish)(next_random(&random) % REWRITTEN);
    sample s = cook(&r);
    s.integers = true;
    s.params.mode = next_random(&random) % 4 ? H5WARP_ABSOLUTE : H5WARP_RELATIVE;
    s.params.bound =
        s.params.mode == H5WARP_ABSOLUTE ? PICK(bounds, &random) : PICK(relative_bounds, &random);
    return next_random(&random) % 3 ? s : with_limits(&s, random);
}

void free_sample(sample *s)
{
    free(s->raw);
}

h5warp_layout plain_layout(h5warp_kind kind, int width, uint32_t a, uint32_t b, uint32_t c, uint32_t d)
{
    return (h5warp_layout){{a, b, c, d}, 1, {{(uint8_t)kind, (uint8_t)width, 0, 1}}};
}

static void select_samples(const char *text, unsigned *first, unsigned *end)
{
    char *rest;
    if (strcmp(text, "small") == 0) {
        *end = HW_MIN(*end, (unsigned)SMALL_SAMPLES);
    } else if (strcmp(text, "large") == 0) {
        *first = SMALL_SAMPLES;
    } else {
        *first = (unsigned)strtoul(text, &rest, 10);
        *end = 1 + (*rest == '-' ? (unsigned)strtoul(rest + 1, &rest, 10) : *first);
        if (*rest || *end <= *first) {
            fprintf(stderr, "H5WARP_TEST_SAMPLES must be like 7, 0-99, small or large\n");
            exit(EXIT_FAILURE);
        }
    }
}

unsigned count_failures(unsigned end, bool (*check)(const sample *s))
{
    unsigned number = 0, failures = 0;
    const char *selection = getenv("H5WARP_TEST_SAMPLES");
    if (selection && *selection)
        select_samples(selection, &number, &end);
    for (; number < end; number++) {
        sample s = make_sample(number);
        failures += !check(&s);
        free_sample(&s);
    }
    return failures;
}

static int chosen_level = -1;

h5warp_level tested_level(void)
{
    const char *name = getenv("H5WARP_TEST_LEVEL");
    if (chosen_level >= 0)
        return (h5warp_level)chosen_level;
    return name && strcmp(name, "fast") == 0 ? H5WARP_LEVEL_FAST : H5WARP_LEVEL_DEFAULT;
}

void use_level(h5warp_level level)
{
    chosen_level = (int)level;
}

bool complain(const sample *s, const char *format, ...)
{
    char text[600];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s: %s\n", s->description, text);
    return false;
}

bool same_bytes(const sample *s, const char *what, const void *expected, size_t expected_size,
                const void *got, size_t size)
{
    if (size == expected_size && memcmp(expected, got, size) == 0)
        return true;
    const uint8_t *a = expected, *b = got;
    size_t offset = 0, differing = 0;
    for (size_t i = HW_MIN(size, expected_size); i--;)
        if (a[i] != b[i]) {
            offset = i;
            differing++;
        }
    if (!differing)
        return complain(s, "%s: %zu bytes, not %zu", what, size, expected_size);
    return complain(s, "%s: %zu bytes for %zu, of which %zu differ, first at offset %zu (0x%02x, not 0x%02x)",
                    what, size, expected_size, differing, offset, b[offset], a[offset]);
}

void *allocate(size_t size)
{
    void *memory = malloc(HW_MAX(size, (size_t)1));
    if (!memory) {
        fprintf(stderr, "no memory for %zu bytes\n", size);
        exit(EXIT_FAILURE);
    }
    return memory;
}
