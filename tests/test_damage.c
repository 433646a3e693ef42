/* Damage is noticed, by the checksum and without it, on both back ends. */
#include "codec/layout.h"
#include "cpu/checksum.h"
#include "cpu/cpu.h"
#include "format/crc.h"
#include "tests/damage.h"
#include "tests/testing.h"

/* A short chunk of each method, and of several maps. */
// clang-format off
static const recipe victims[] = {
    {{{1, 1, 20, 30}, 1, {{H5WARP_FLOAT, 4, 0, 1}}}, SMOOTH, SPECIALS, H5WARP_ABSOLUTE, 3e-2, 0},
    {{{1, 1, 1, 99}, 2, {{H5WARP_SIGNED, 2, 0, 1}, {H5WARP_FLOAT, 8, 1, 1}}}, RAMP, CLEAN, H5WARP_LOSSLESS, 0, 1},
    {{{1, 1, 9, 9}, 1, {{H5WARP_FLOAT, 8, 0, 1}}}, CONSTANT, CLEAN, H5WARP_LOSSLESS, 0, 2},
    {{{1, 1, 1, 7}, 1, {{H5WARP_UNSIGNED, 1, 0, 1}}}, RANDOM, CLEAN, H5WARP_LOSSLESS, 0, 3},
    {{{1, 1, 1, 80}, 2, {{H5WARP_OPAQUE, 1, 0, 9}, {H5WARP_SIGNED, 4, 0, 1}}}, RAMP, CLEAN, H5WARP_LOSSLESS, 0, 4},
};
// clang-format on

/* Each truncation, then each flipped bit, and last the chunk intact. */
typedef struct sweep {
    sample sample;
    bytes stored, values;
    h5warp_chunk *chunks;
    size_t count;
} sweep;

static sweep make_sweep(const recipe *r)
{
    sweep w = {.sample = cook(r)};
    w.stored = cpu_encoded(&w.sample.params, w.sample.raw);
    w.values = cpu_decoded(w.stored, w.sample.size);
    size_t size = w.stored.size;
    w.count = 9 * size + 1;
    w.chunks = allocate(w.count * sizeof *w.chunks);
    for (size_t i = 0; i < w.count; i++) {
        size_t kept = HW_MIN(i, size);
        uint8_t *copy = memcpy(allocate(kept), w.stored.data, kept);
        if (i >= size && i < 9 * size)
            copy[(i - size) / 8] ^= (uint8_t)(1 << (i - size) % 8);
        w.chunks[i] = (h5warp_chunk){allocate(w.sample.size), copy, kept, H5WARP_OK};
    }
    return w;
}

static void assert_only_the_last_reads(const sweep *w)
{
    for (size_t i = 0; i + 1 < w->count; i++)
        if (w->chunks[i].status == H5WARP_OK)
            fail_msg("%s: damage number %zu went unnoticed", w->sample.description, i);
    assert_int_equal(w->chunks[w->count - 1].status, H5WARP_OK);
    assert_memory_equal(w->chunks[w->count - 1].raw, w->values.data, w->values.size);
}

static void free_sweep(sweep *w)
{
    for (size_t i = 0; i < w->count; i++) {
        free(w->chunks[i].raw);
        free(w->chunks[i].stored);
    }
    free(w->chunks);
    free(w->stored.data);
    free(w->values.data);
    free_sample(&w->sample);
}

TEST(every_truncation_and_flipped_bit_is_called_damage)
{
    uint32_t methods = 0;
    for (size_t victim = 0; victim < COUNT(victims); victim++) {
        sweep w = make_sweep(&victims[victim]);
        methods |= 1U << w.stored.data[HW_METHOD_OFFSET];
        h5warp_layout layout;
        for (const h5warp_chunk *c = w.chunks; c + 1 < w.chunks + w.count; c++) {
            assert_refused(h5warp_decode(c->stored, c->stored_size, c->raw, w.sample.size),
                           H5WARP_ERROR_DAMAGED, "damaged");
            assert_refused(h5warp_inspect(c->stored, c->stored_size, &layout), H5WARP_ERROR_DAMAGED,
                           "damaged");
        }
        h5warp_batch batch = {.chunks = w.chunks, .count = w.count};
        assert_refused(h5warp_decode_batch(&w.sample.params.layout, &batch), H5WARP_ERROR_DAMAGED,
                       "only 0 bytes");
        assert_only_the_last_reads(&w);
        free_sweep(&w);
    }
    assert_int_equal(methods, hw_low_mask(HW_METHOD_TRANSFORMED) -
                                  (1U << (tested_level() ? HW_METHOD_CODED : HW_METHOD_FAST)));
}

TEST(gpu_notices_every_truncation_and_flipped_bit)
{
    if (!gpu_present())
        skip();
    for (size_t victim = 0; victim < COUNT(victims); victim++) {
        sweep w = make_sweep(&victims[victim]);
        hw_plan plan = plan_of(&(h5warp_params){.layout = w.sample.params.layout});
        int place = w.stored.size < 100 ? 0 : PAGEABLE;
        if (hw_plan_is_numeric(&plan)) {
            const char *fault =
                gpu_code(&(route){"", place, place, POOLED, NULL}, &plan, false, w.chunks, w.count);
            if (fault)
                fail_msg("%s", fault);
            assert_only_the_last_reads(&w);
        }
        free_sweep(&w);
    }
}

/* Most flips are in the headers, since the streams check themselves. */
static bool gpu_judges_resealed_damage_alike(const sample *s)
{
    hw_plan plan = plan_of(&(h5warp_params){.layout = s->params.layout});
    bytes stored = cpu_encoded(&s->params, s->raw);
    size_t body_size = stored.size - plan.header_size - HW_CRC_SIZE;
    uint64_t random = s->number;
    bool alike = true;
    for (size_t reach = 12; reach < 4000 && hw_plan_is_numeric(&plan); reach *= 16) {
        size_t bit = next_random(&random) % (8 * HW_MIN(reach, body_size));
        uint8_t *byte = stored.data + plan.header_size + bit / 8;
        *byte ^= (uint8_t)(1 << bit % 8);
        reseal(stored);
        alike &= gpu_judges_alike(s, &plan, stored) ||
                 complain(s, "that was with bit %zu of the body flipped", bit);
        *byte ^= (uint8_t)(1 << bit % 8);
    }
    free(stored.data);
    return alike;
}

TEST(gpu_and_cpu_agree_on_damage_behind_a_right_checksum)
{
    if (!gpu_present())
        skip();
    assert_int_equal(count_failures(SMALL_SAMPLES, gpu_judges_resealed_damage_alike), 0);
}

TEST(too_new_and_the_wrong_size_are_not_called_damage)
{
    for (size_t victim = 0; victim < COUNT(victims); victim++) {
        sample s = cook(&victims[victim]);
        bytes stored = cpu_encoded(&s.params, s.raw);
        assert_refused(h5warp_decode(stored.data, stored.size, s.raw, s.size - 1), H5WARP_ERROR_MISMATCH,
                       "expected");
        stored.data[HW_VERSION_OFFSET] = HW_FORMAT_VERSION + 1;
        reseal(stored);
        assert_refused(h5warp_decode(stored.data, stored.size, s.raw, s.size), H5WARP_ERROR_TOO_NEW,
                       "upgrade");
        h5warp_batch batch = {.chunks = &(h5warp_chunk){s.raw, stored.data, stored.size, H5WARP_OK},
                              .count = 1};
        assert_refused(h5warp_decode_batch(&s.params.layout, &batch), H5WARP_ERROR_TOO_NEW, "too new");
        assert_null(strstr(h5warp_last_error(), "damaged"));
        free(stored.data);
        free_sample(&s);
    }
}

/* The size of a chunk that is nested in another is not the caller's to get wrong. */
TEST(a_nested_chunk_of_the_wrong_size_is_damage)
{
    sample s = cook(&victims[COUNT(victims) - 1]);
    bytes stored = cpu_encoded(&s.params, s.raw);
    h5warp_params shorter = {.layout = plain_layout(H5WARP_SIGNED, 4, 1, 1, 1, 79)};
    hw_plan inner = plan_of(&shorter);
    memcpy(stored.data + plan_of(&s.params).header_size + 4, inner.header, inner.header_size);
    reseal(stored);
    assert_refused(h5warp_decode(stored.data, stored.size, s.raw, s.size), H5WARP_ERROR_DAMAGED, "damaged");
    free(stored.data);
    free_sample(&s);
}

/* The check value of the catalogue of CRCs, and the examples in RFC 3720, B.4. */
TEST(the_checksum_is_crc32c)
{
    assert_int_equal(hw_crc32c("123456789", 9), 0xe3069283);
    uint8_t block[32] = {0};
    assert_int_equal(hw_crc32c(block, 0), 0);
    assert_int_equal(hw_crc32c(block, sizeof block), 0x8a9136aa);
    assert_int_equal(hw_crc32c(memset(block, 0xff, sizeof block), sizeof block), 0x62a8ab43);
    for (size_t i = 0; i < sizeof block; i++)
        block[i] = (uint8_t)i;
    assert_int_equal(hw_crc32c(block, sizeof block), 0x46dd794e);
}

TEST(long_checksums_match_one_made_bit_by_bit)
{
    enum { SIZE = 1300000 };
    uint8_t *data = allocate(SIZE);
    uint64_t random = 0;
    uint32_t crc = HW_CRC_START;
    use_cpu(true, 3);
    for (size_t size = 1; size < SIZE; size++) {
        data[size] = (uint8_t)next_random(&random);
        crc = hw_crc_shift(crc ^ data[size], 8);
        for (int set = 0; (size < 2000 || (size + 1) % 24576 < 3) && hw_cpu_use_set(set); set++)
            assert_int_equal(hw_crc32c(data + 1, size), ~crc);
    }
    free(data);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_truncation_and_flipped_bit_is_called_damage),
        cmocka_unit_test(gpu_notices_every_truncation_and_flipped_bit),
        cmocka_unit_test(gpu_and_cpu_agree_on_damage_behind_a_right_checksum),
        cmocka_unit_test(too_new_and_the_wrong_size_are_not_called_damage),
        cmocka_unit_test(a_nested_chunk_of_the_wrong_size_is_damage),
        cmocka_unit_test(the_checksum_is_crc32c),
        cmocka_unit_test(long_checksums_match_one_made_bit_by_bit),
    };
    return RUN_TESTS(tests, argc, argv);
}
