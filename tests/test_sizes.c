/* What is promised of stored sizes, through the public functions. */
#include "tests/samples.h"
#include "tests/testing.h"

static size_t stored_size(const h5warp_params *params, const uint8_t *raw)
{
    size_t raw_size = h5warp_raw_size(&params->layout), bound = h5warp_encode_bound(raw_size), size = 0;
    uint8_t *stored = allocate(bound);
    if (h5warp_encode(params, raw, stored, bound, &size))
        fail_msg("%s", h5warp_last_error());
    assert_int_not_equal(size, raw_size);
    free(stored);
    return size;
}

static bool loss_does_not_cost(const sample *s)
{
    if (s->params.mode == H5WARP_LOSSLESS)
        return true;
    h5warp_params exact = s->params;
    exact.mode = H5WARP_LOSSLESS;
    size_t lossy = stored_size(&s->params, s->raw), lossless = stored_size(&exact, s->raw);
    return 100 * lossy <= 102 * lossless ||
           complain(s, "%zu bytes at a bound of %g, and %zu without loss", lossy, s->params.bound, lossless);
}

TEST(lossy_samples_are_at_most_2_percent_over_lossless)
{
    assert_int_equal(count_failures(SAMPLES, loss_does_not_cost), 0);
}

/* These are too large for the encoder to try both as a matter of course. */
TEST(so_are_larger_fields_however_tight_the_bound)
{
    const double bounds[] = {1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-9, 1e-15};
    unsigned failures = 0;
    for (unsigned i = 0; i < 3 * PATTERNS * 2 * COUNT(bounds); i++) {
        uint64_t random = i;
        recipe r = {plain_layout(H5WARP_FLOAT, 2 << i % 3, 1, 1, 100, 120),
                    (pattern)(i / 3 % PATTERNS),
                    i % 5 % 2 ? (blemish)(next_random(&random) % BLEMISHES) : CLEAN,
                    i / 3 / PATTERNS % 2 ? H5WARP_RELATIVE : H5WARP_ABSOLUTE,
                    bounds[i / 3 / PATTERNS / 2],
                    i};
        sample s = cook(&r);
        failures += !loss_does_not_cost(&s);
        free_sample(&s);
    }
    assert_int_equal(failures, 0);
}

/* Here the bit patterns are smoother than the values, or than their logarithms. */
TEST(so_are_fields_of_many_decades)
{
    unsigned failures = 0;
    for (unsigned i = 0; i < 60; i++) {
        sample s = cook(&(recipe){plain_layout(H5WARP_FLOAT, 4, 1, 8, 32, 32), DECADES, CLEAN,
                                  H5WARP_RELATIVE, 1e-5 * (1 + i % 20), i});
        failures += !loss_does_not_cost(&s);
        free_sample(&s);
    }
    assert_int_equal(failures, 0);
}

/* Each sample's layout and settings, with its last element everywhere. */
static bool constant_is_small(const sample *s)
{
    const uint32_t *shape = s->params.layout.shape;
    size_t element = s->size / shape[0] / shape[1] / shape[2] / shape[3];
    uint8_t *raw = allocate(s->size);
    for (size_t at = 0; at < s->size; at += element)
        memcpy(raw + at, s->raw + s->size - element, element);
    size_t size = stored_size(&s->params, raw), limit = element <= 64 ? 100 : element + 64;
    free(raw);
    return size < limit || complain(s, "a constant chunk takes %zu bytes", size);
}

TEST(a_constant_chunk_is_under_100_bytes)
{
    assert_int_equal(count_failures(SAMPLES, constant_is_small), 0);
}

static bool noise_barely_grows(const sample *s)
{
    uint64_t random = s->number;
    uint8_t *raw = allocate(s->size);
    for (size_t at = 0; at < s->size; at++)
        raw[at] = (uint8_t)next_random(&random);
    size_t size = stored_size(&s->params, raw);
    free(raw);
    return size <= s->size + s->size / 1000 + 64 || complain(s, "%zu random bytes take %zu", s->size, size);
}

TEST(incompressible_data_grows_at_most_a_thousandth_and_64_bytes)
{
    assert_int_equal(count_failures(SAMPLES, noise_barely_grows), 0);
}

/* As noise spreads through a chunk, its coded size passes through the raw size. */
TEST(a_stored_size_is_never_the_raw_size)
{
    for (uint32_t kind = H5WARP_OPAQUE; kind <= H5WARP_UNSIGNED; kind++)
        for (uint32_t size = 1; size <= 400; size += size < 40 ? 1 : 90) {
            h5warp_params params = {.layout = plain_layout((h5warp_kind)kind, 1, 1, 1, 1, size)};
            uint8_t raw[400] = {0};
            uint64_t random = size;
            for (uint32_t i = 0; i < size; raw[i++] = (uint8_t)next_random(&random))
                assert_int_not_equal(stored_size(&params, raw), size);
        }
}

/* The field is `which` with 30% of its area masked. */
static unsigned count_costly_masks(pattern which, double most_in_2d)
{
    const uint32_t shapes[][3] = {{1, 256, 256}, {16, 83, 101}};
    const double bounds[] = {1e-1, 1e-2, 1e-3, 1e-4};
    unsigned failures = 0;
    for (unsigned i = 0; i < 16 * COUNT(bounds); i++) {
        const uint32_t *shape = shapes[i & 1];
        recipe r = {plain_layout(H5WARP_FLOAT, i & 2 ? 8 : 4, 1, shape[0], shape[1], shape[2]),
                    which,
                    CLEAN,
                    i & 4 ? H5WARP_RELATIVE : H5WARP_ABSOLUTE,
                    bounds[i / 16],
                    i};
        sample whole = cook(&r);
        r.blemish = i & 8 ? FILL_MASK : NAN_MASK;
        sample masked = cook(&r);
        size_t width = r.layout.fields[0].width, count = whole.size / width, hidden = 0;
        for (size_t at = 0; at < whole.size; at += width)
            hidden += memcmp(whole.raw + at, masked.raw + at, width) != 0;
        assert_in_range(100 * hidden / count, 26, 35);
        double extra =
            (double)stored_size(&masked.params, masked.raw) - (double)stored_size(&whole.params, whole.raw);
        if (8 * extra > (shape[0] > 1 ? 0.1 : most_in_2d) * (double)count)
            failures += !complain(&masked, "the mask costs %.3f bits a value", 8 * extra / (double)count);
        free_sample(&whole);
        free_sample(&masked);
    }
    return failures;
}

TEST(masks_cost_at_most_a_tenth_of_a_bit)
{
    assert_int_equal(count_costly_masks(NOISY, 0.1), 0);
}

/* Fitted weights predict two pure waves almost exactly, and no extrapolation into a patch does as well. */
TEST(masks_on_pure_waves_cost_under_half_a_bit)
{
    assert_int_equal(count_costly_masks(SMOOTH, 0.5), 0);
}

TEST(a_chunk_written_slice_by_slice_keeps_most_of_its_ratio)
{
    enum { SLICES = 16 };
    double kept = 1;
    for (pattern which = SMOOTH; which <= NOISY; which++) {
        sample s = cook(&(recipe){plain_layout(H5WARP_FLOAT, 4, 1, SLICES, 60, 70), which, CLEAN,
                                  H5WARP_ABSOLUTE, 2e-3, 0});
        size_t bound = h5warp_encode_bound(s.size), slice = s.size / SLICES, size = 0;
        uint8_t *chunk = memset(allocate(s.size), 0, s.size), *stored = allocate(bound);
        for (size_t at = 0; at < s.size; at += slice) {
            memcpy(chunk + at, s.raw + at, slice);
            assert_int_equal(h5warp_encode(&s.params, chunk, stored, bound, &size), H5WARP_OK);
            assert_int_equal(h5warp_decode(stored, size, chunk, s.size), H5WARP_OK);
        }
        kept *= (double)stored_size(&s.params, s.raw) / (double)size;
        free(chunk);
        free(stored);
        free_sample(&s);
    }
    assert_true(sqrt(kept) >= 0.85);
}

enum { IMAGE_EDGE = 256, IMAGE_VALUES = IMAGE_EDGE * IMAGE_EDGE };

static double image_bits(h5warp_kind kind, const void *image)
{
    h5warp_params params = {.layout = plain_layout(kind, 4, 1, 1, IMAGE_EDGE, IMAGE_EDGE)};
    return 8.0 * (double)stored_size(&params, image) / IMAGE_VALUES;
}

TEST(offsets_of_packed_floats_cost_little)
{
    static float plain[IMAGE_VALUES], offset[IMAGE_VALUES];
    uint64_t random = 1;
    for (size_t i = 0; i < IMAGE_VALUES; i++) {
        size_t slice = i / 4096;
        plain[i] = 300 + (float)(next_random(&random) % 500) * 0x1p-9F;
        offset[i] = plain[i] + (float)(slice * 37 % 64) * 0x1p-15F;
    }
    assert_true(image_bits(H5WARP_FLOAT, offset) < image_bits(H5WARP_FLOAT, plain) + 0.2);
}

/* The gaps between a detector's modules hold -1, and no information. */
TEST(gaps_make_a_frame_of_counts_smaller)
{
    static int32_t whole[IMAGE_VALUES], gapped[IMAGE_VALUES];
    uint64_t random = 1;
    for (size_t i = 0; i < IMAGE_VALUES; i++) {
        for (int photon = 0; photon < 16; photon++)
            whole[i] += next_random(&random) % 4096 < 100 + i % IMAGE_EDGE;
        gapped[i] = i % IMAGE_EDGE >= 224 ? -1 : whole[i];
    }
    assert_true(image_bits(H5WARP_SIGNED, gapped) < 0.95 * image_bits(H5WARP_SIGNED, whole));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lossy_samples_are_at_most_2_percent_over_lossless),
        cmocka_unit_test(so_are_larger_fields_however_tight_the_bound),
        cmocka_unit_test(so_are_fields_of_many_decades),
        cmocka_unit_test(a_constant_chunk_is_under_100_bytes),
        cmocka_unit_test(incompressible_data_grows_at_most_a_thousandth_and_64_bytes),
        cmocka_unit_test(a_stored_size_is_never_the_raw_size),
        cmocka_unit_test(offsets_of_packed_floats_cost_little),
        cmocka_unit_test(gaps_make_a_frame_of_counts_smaller),
        cmocka_unit_test(a_chunk_written_slice_by_slice_keeps_most_of_its_ratio),
        cmocka_unit_test(masks_cost_at_most_a_tenth_of_a_bit),
        cmocka_unit_test(masks_on_pure_waves_cost_under_half_a_bit),
    };
    return RUN_TESTS(tests, argc, argv);
}
