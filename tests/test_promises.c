/* The promises of the lossy modes, through the public functions, so H5WARP_BACKEND picks the back end. */
#include "tests/promises.h"
#include "tests/testing.h"

#include <float.h>

static const h5warp_field types[] = {{H5WARP_FLOAT, 2, 0, 1}, {H5WARP_BFLOAT, 2, 0, 1},
                                     {H5WARP_FLOAT, 4, 0, 1}, {H5WARP_FLOAT, 8, 0, 1},
                                     {H5WARP_FLOAT, 4, 0, 2}, {H5WARP_FLOAT, 8, 1, 2}};
enum { TYPES = COUNT(types) };

/* Encodes and decodes in place, and returns the stored size. */
static size_t pass_through(const sample *s, uint8_t *values)
{
    size_t size = h5warp_raw_size(&s->params.layout);
    h5warp_settings settings = {.size = sizeof settings,
                                .level = (int32_t)tested_level(),
                                .has_limits = s->has_limits,
                                .valid_min = s->valid_min,
                                .valid_max = s->valid_max};
    h5warp_chunk chunk = {values, allocate(h5warp_encode_bound(size)), 0, H5WARP_OK};
    if (h5warp_encode_with(&s->params, &(h5warp_batch){.chunks = &chunk, .count = 1}, &settings) ||
        h5warp_decode(chunk.stored, chunk.stored_size, memset(values, 0x5a, size), size))
        fail_msg("%s", h5warp_last_error());
    free(chunk.stored);
    return chunk.stored_size;
}

static uint8_t *copy_of(const sample *s)
{
    return memcpy(allocate(s->size), s->raw, s->size);
}

/* Twice, since what was decoded must hold too. */
static bool survives(const sample *s)
{
    uint8_t *values = copy_of(s);
    bool kept = true;
    for (int pass = 0; pass < 2 && kept; pass++) {
        pass_through(s, values);
        kept = keeps_promises(s, values, pass == 0);
    }
    free(values);
    return kept;
}

static unsigned failures_at(sample *s, h5warp_mode mode, const double *bounds, size_t count, double unit)
{
    unsigned failures = 0;
    s->params.mode = mode;
    for (size_t i = 0; i < count; i++) {
        s->params.bound = HW_CLAMP(bounds[i] * unit, DBL_TRUE_MIN, DBL_MAX);
        sample limited = with_limits(s, s->number + i);
        failures += !survives(s) + !survives(&limited);
    }
    return failures;
}

static sample small_field(size_t type, pattern which, blemish flaw)
{
    recipe r = {{{1, 1, 23, 41}, 1, {types[type]}}, which, flaw, H5WARP_LOSSLESS, 0, type};
    return cook(&r);
}

static hw_type type_of(const sample *s)
{
    return hw_type_of(s->params.layout.fields[0].kind, s->params.layout.fields[0].width);
}

TEST(the_oracle_sees_each_broken_promise)
{
    const double written[] = {0.25, 1, 3, 7.5, 8, 0x1p-1000, 0, 9, NAN};
    const struct {
        size_t index;
        double read;
        bool fair;
    } readings[] = {{1, 2, true},        {1, 0x1.0000000000001p1, false},
                    {0, -0.25, false},   {3, 8, false},
                    {4, 8.5, false},     {6, 0.5, false},
                    {7, 8.5, false},     {8, -NAN, false},
                    {5, 0.5, false},     {0, 1.25, true},
                    {2, INFINITY, false}};
    sample s = {
        .params = {plain_layout(H5WARP_FLOAT, 8, 1, 1, 1, COUNT(written)), H5WARP_ABSOLUTE, 1, 1, {0}},
        .raw = (uint8_t *)written,
        .size = sizeof written,
        .description = "on purpose"};
    memcpy(s.params.fill, &written[4], sizeof(double));
    double read[COUNT(written)];
    for (size_t i = 0; i < COUNT(readings); i++) {
        memcpy(read, written, sizeof read);
        read[readings[i].index] = readings[i].read;
        assert_int_equal(keeps_promises(&s, (uint8_t *)read, true), readings[i].fair);
    }
    /* Limits may not be crossed from either side. */
    s.has_limits = true;
    s.valid_min = 1.5;
    s.valid_max = 3;
    for (size_t i = 0; i < 3; i++) {
        memcpy(read, written, sizeof read);
        read[i ? 2 : 1] = (double[]){1.5, 3.5, 2.5}[i];
        assert_int_equal(keeps_promises(&s, (uint8_t *)read, true), i == 2);
    }
    s.has_limits = false;
    /* An error that rounds to the bound, but is over it. */
    s.raw = (uint8_t *)(double[COUNT(written)]){-0x1p-1000, -5, 5};
    assert_false(keeps_promises(&s, (uint8_t *)(double[COUNT(written)]){1, -5, 5}, true));
}

TEST(every_sample)
{
    assert_int_equal(count_failures(SAMPLES, survives), 0);
}

TEST(bounds_near_and_below_the_precision)
{
    const double ulps[] = {1e-300, 0.01, 0.49, 0.5, 1, 1.5, 2, 2.51, 7, 16, 33, 150, 161, 460, 1000};
    const pattern patterns[] = {SMOOTH, NOISY, OFFSET, SUBNORMAL, ENORMOUS};
    unsigned failures = 0;
    for (size_t i = 0; i < TYPES * COUNT(patterns); i++) {
        sample s = small_field(i % TYPES, patterns[i / TYPES], i % 5 ? CLEAN : SPECIALS);
        hw_type type = type_of(&s);
        uint64_t first = hw_magnitude(type, get_word(s.params.layout.fields, s.raw));
        double ulp = hw_ulp(type, HW_MIN(first, hw_infinity(type) - 1));
        failures += failures_at(&s, H5WARP_ABSOLUTE, ulps, COUNT(ulps), ulp);
        failures += failures_at(&s, H5WARP_RELATIVE, ulps, COUNT(ulps), ldexp(1, -type.mantissa));
        free_sample(&s);
    }
    assert_int_equal(failures, 0);
}

/* Subnormals, values near the maximum and a large offset are among the patterns. */
TEST(every_pattern_from_fine_bounds_to_beyond_the_range)
{
    const double shares[] = {1e-4, 1e-2, 0.3, 1, 2.5, 1e6, DBL_MAX};
    unsigned failures = 0;
    for (size_t i = 0; i < TYPES * PATTERNS; i++) {
        pattern which = (pattern)(i / TYPES);
        sample s = small_field(i % TYPES, which, (blemish)(i % (SENTINELS + 1)));
        failures +=
            failures_at(&s, H5WARP_ABSOLUTE, shares, COUNT(shares), pattern_scale(which, type_of(&s)));
        failures += failures_at(&s, H5WARP_RELATIVE, shares, COUNT(shares), 1);
        free_sample(&s);
    }
    assert_int_equal(failures, 0);
}

TEST(decimal_data_under_round_bounds)
{
    const double bounds[] = {0.001, 0.005, 0.01, 0.02, 0.025, 0.05, 0.1, 0.25, 0.5, 1};
    unsigned failures = 0;
    for (size_t i = 0; i < 4 * TYPES; i++) {
        sample s = small_field(i % TYPES, i / TYPES % 2 ? DECIMAL : ROUND, i < 2 * TYPES ? CLEAN : NEAR_FILL);
        failures += failures_at(&s, H5WARP_ABSOLUTE, bounds, COUNT(bounds), 1);
        failures += failures_at(&s, H5WARP_RELATIVE, bounds, COUNT(bounds), 0.1);
        free_sample(&s);
    }
    assert_int_equal(failures, 0);
}

TEST(every_16_bit_value)
{
    const double bounds[] = {1e-40, 1e-7, 3e-5, 1e-3, 0.01, 0.5, 1, 300, 1e35};
    unsigned failures = 0;
    for (size_t type = 0; type < 2; type++) {
        sample s =
            cook(&(recipe){{{1, 1, 256, 256}, 1, {types[type]}}, RAMP, NEAR_FILL, H5WARP_LOSSLESS, 0, 0});
        for (size_t i = 0; i < 1 << 16; i++) /* a little out of order, or lossless coding would win */
            put_word(&types[type], s.raw + 2 * i, i ^ (next_random(&(uint64_t){i / 4}) & 3));
        failures += failures_at(&s, H5WARP_ABSOLUTE, bounds, COUNT(bounds), 1);
        failures += failures_at(&s, H5WARP_RELATIVE, bounds, COUNT(bounds), 1);
        free_sample(&s);
    }
    assert_int_equal(failures, 0);
}

TEST(undeclared_sentinels)
{
    for (h5warp_mode mode = H5WARP_ABSOLUTE; mode <= H5WARP_RELATIVE; mode++) {
        sample s = cook(&(recipe){plain_layout(H5WARP_FLOAT, 4, 1, 1, 90, 90), NOISY, CLEAN, mode, 1e-2, 0});
        float *values = (float *)s.raw;
        for (size_t i = 0; i < s.size / sizeof *values; i += 37)
            values[i] = i % 2 ? -999.9F : 9.97e36F;
        size_t stored_size = pass_through(&s, s.raw);
        for (size_t i = 0; i < s.size / sizeof *values; i += 37)
            assert_true(values[i] == (i % 2 ? -999.9F : 9.97e36F));
        assert_true(stored_size < s.size / 3); /* so loss was allowed */
        free_sample(&s);
    }
}

/* HDF5 fills the rest of an edge chunk with zeros or the fill value. The data here rest on a floor. */
TEST(padding_is_not_an_extreme)
{
    const double bounds[] = {1e-3, 0.03, 0.4};
    const double offsets[] = {1.3, 27.7, -1.3, -27.7};
    unsigned failures = 0;
    for (size_t i = 0; i < TYPES * COUNT(offsets) * 3; i++) {
        sample s = small_field(i % TYPES, NOISY, CLEAN);
        const h5warp_field *field = s.params.layout.fields;
        hw_type type = type_of(&s);
        double offset = offsets[i / TYPES % COUNT(offsets)], scale = pattern_scale(NOISY, type);
        size_t padding = i / TYPES / COUNT(offsets); /* zeros; zeros of both signs; zeros and fill values */
        uint64_t other = padding == 2 ? hw_from_double(type, -999) : padding ? hw_sign_bit(type) : 0;
        s.params.has_fill = padding == 2;
        put_word(field, s.params.fill, other);
        put_word(field, s.params.fill + field->width, other);
        for (size_t at = 0; at < s.size / field->width; at++) {
            uint8_t *value = s.raw + at * field->width;
            double height = fmax(hw_to_double(type, get_word(field, value)) / scale, -0.3);
            uint64_t word = hw_from_double(type, offset + (offset < 0 ? -height : height));
            put_word(field, value, at % 41 < 33 ? word : at % 2 * other);
        }
        failures += failures_at(&s, H5WARP_ABSOLUTE, bounds, COUNT(bounds), 1);
        failures += failures_at(&s, H5WARP_RELATIVE, bounds, COUNT(bounds), 0.1);
        free_sample(&s);
    }
    assert_int_equal(failures, 0);
}

/* Codes the array as chunks of a new, random shape. */
static void rechunk(const sample *s, uint8_t *values, size_t element, uint64_t *random)
{
    sample part = *s;
    size_t count = s->size / element, row = 1 + next_random(random) % 70;
    size_t most_rows = 1 + next_random(random) % HW_DIVIDE_UP(count, row) + count / row / 8;
    for (size_t done = 0; done < count;) {
        row = HW_MIN(row, count - done);
        size_t rows = HW_MIN(most_rows, (count - done) / row);
        assert_int_equal(h5warp_set_shape(&part.params.layout, 2, (uint64_t[]){rows, row}), H5WARP_OK);
        pass_through(&part, values + done * element);
        done += rows * row;
    }
}

/* Starts blank, or full. Each round writes a slab or a lattice of fresh values, or changes the chunks. */
static bool survives_rewriting(const sample *source)
{
    const h5warp_field *field = source->params.layout.fields;
    if (source->params.mode == H5WARP_LOSSLESS || source->params.layout.field_count > 1 ||
        source->size > 40000)
        return true;
    sample written = *source;
    uint64_t random = source->number;
    size_t element = (size_t)field->width * field->count, count = source->size / element, filled = count;
    written.raw = copy_of(source);
    if (next_random(&random) % 2)
        memset(written.raw, filled = 0, source->size);
    uint8_t *values = copy_of(&written);
    bool kept = true;
    const h5warp_level level = tested_level();
    for (int round = 0; round < 24 && kept; round++) {
        /* The fast level also takes turns with the default one. */
        use_level(level && next_random(&random) % 4 ? level : H5WARP_LEVEL_DEFAULT);
        size_t first = next_random(&random) % count, length = 1 + next_random(&random) % count / 4;
        size_t step = 1 + next_random(&random) % 3 / 2 * 6, shift = next_random(&random) % 4;
        if (filled < count) {
            first = filled;
            filled += length;
            step = 1;
        }
        for (size_t i = first; i < HW_MIN(first + length, count); i += step) {
            memcpy(written.raw + i * element, source->raw + (i + shift) % count * element, element);
            memcpy(values + i * element, written.raw + i * element, element);
        }
        if (round % 3 == 2)
            rechunk(source, values, element, &random);
        else
            pass_through(source, values);
        kept = keeps_promises(&written, values, false) || complain(source, "that was in round %d", round);
    }
    use_level(level);
    free(values);
    free(written.raw);
    return kept;
}

TEST(partial_writes_appends_and_new_chunks)
{
    assert_int_equal(count_failures(SMALL_SAMPLES, survives_rewriting), 0);
}

static bool survives_with_limits(const sample *s)
{
    sample limited = with_limits(s, s->number);
    return !s->params.mode || (survives(&limited) && survives_rewriting(&limited));
}

TEST(no_value_crosses_a_valid_limit)
{
    assert_int_equal(count_failures(SMALL_SAMPLES, survives_with_limits), 0);
}

/* Humidity, say: much of it is saturated, at or just under the limit, and with `spill` some is invalid. */
TEST(values_crowded_at_a_limit_stay_compact)
{
    for (unsigned i = 0; i < 8; i++) {
        const bool near = i & 1, spill = i & 2;
        sample s = cook(
            &(recipe){plain_layout(H5WARP_FLOAT, 4, 1, 1, 200, 200), NOISY, CLEAN, H5WARP_LOSSLESS, 0, 0});
        s.params.mode = i & 4 ? H5WARP_RELATIVE : H5WARP_ABSOLUTE;
        s.params.bound = i & 4 ? 1e-3 : 0.1;
        float *values = (float *)s.raw;
        const size_t count = s.size / sizeof *values;
        const double scale = pattern_scale(NOISY, type_of(&s));
        uint64_t random = i;
        for (size_t at = 0; at < count; at++) {
            double value = 97 + 20 * values[at] / scale,
                   jitter = (double)(next_random(&random) % 1000) * 1e-4;
            values[at] = (float)(value < 100 || (spill && value > 112) ? value : 100 - near * jitter);
        }
        uint8_t *copy = copy_of(&s);
        size_t unlimited = pass_through(&s, copy);
        s.has_limits = true;
        s.valid_min = 0;
        s.valid_max = 100;
        size_t limited = pass_through(&s, memcpy(copy, s.raw, s.size));
        assert_true(keeps_promises(&s, copy, true));
        /* A bit a value, or 3 at the fast level, which then leaves whole bins. A listed one takes 48 or more.
         */
        assert_in_range(limited, 0, unlimited + count / 8 * (tested_level() ? 3 : 1));
        free(copy);
        free_sample(&s);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_oracle_sees_each_broken_promise),
        cmocka_unit_test(every_sample),
        cmocka_unit_test(bounds_near_and_below_the_precision),
        cmocka_unit_test(every_pattern_from_fine_bounds_to_beyond_the_range),
        cmocka_unit_test(decimal_data_under_round_bounds),
        cmocka_unit_test(every_16_bit_value),
        cmocka_unit_test(undeclared_sentinels),
        cmocka_unit_test(padding_is_not_an_extreme),
        cmocka_unit_test(partial_writes_appends_and_new_chunks),
        cmocka_unit_test(no_value_crosses_a_valid_limit),
        cmocka_unit_test(values_crowded_at_a_limit_stay_compact),
    };
    return RUN_TESTS(tests, argc, argv);
}
