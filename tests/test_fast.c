/* What is particular to the fast level. The tests of back ends, damage, hosts and promises run at this level
 * too, under H5WARP_TEST_LEVEL. */
#include "codec/fast.h"
#include "codec/layout.h"
#include "tests/backends.h"
#include "tests/testing.h"

static bytes encoded_at(h5warp_level level, const sample *s)
{
    use_level(level);
    return cpu_encoded_like(s, s->raw);
}

static sample field(pattern which, blemish flaw, h5warp_mode mode)
{
    return cook(&(recipe){plain_layout(H5WARP_FLOAT, 4, 1, 20, 24, 40), which, flaw, mode, 1e-3, 0});
}

static bool has_lowest_version(const sample *s)
{
    bytes fast = encoded_at(H5WARP_LEVEL_FAST, s);
    hw_plan plan;
    hw_method method;
    assert_int_equal(hw_read_plan(fast.data, fast.size, &plan, &method), H5WARP_OK);
    const uint8_t *body = fast.data + plan.header_size;
    bool has_inner = method == HW_METHOD_SPLIT && hw_load(body, 4);
    bool new = (has_inner ? body[4 + HW_METHOD_OFFSET] : method) == HW_METHOD_FAST;
    bool right = plan.version == 1U + new &&method != HW_METHOD_CODED &&fast.size != s->size;
    free(fast.data);
    return right || complain(s, "version %u, method %d, %zu bytes", plan.version, (int)method, fast.size);
}

TEST(only_tiles_need_version_2)
{
    assert_int_equal(count_failures(SMALL_SAMPLES, has_lowest_version), 0);
}

/* An aligned tile whose runs are whole strips is coded where it lies. A misaligned one goes through a copy.
 */
TEST(tiles_in_place_match_their_copies)
{
    const uint32_t shapes[][3] = {{16, 16, 16}, {32, 32, 32}, {6, 50, 128}, {1, 40, 1024}};
    for (unsigned i = 0; i < 12 * COUNT(shapes); i++) {
        const uint32_t *shape = shapes[i / 12];
        sample s = cook(&(recipe){plain_layout(H5WARP_FLOAT, i % 2 ? 8 : 4, 1, shape[0], shape[1], shape[2]),
                                  NOISY, i / 2 % 2 ? SPECIALS : CLEAN, (h5warp_mode)(i / 4 % 3), 1e-3, 0});
        bytes stored = encoded_at(H5WARP_LEVEL_FAST, &s), values = cpu_decoded(stored, s.size);
        uint8_t *shifted = allocate(s.size + 1);
        bytes again = cpu_encoded_like(&s, memcpy(shifted + 1, s.raw, s.size));
        assert_int_equal(again.size, stored.size);
        assert_memory_equal(again.data, stored.data, stored.size);
        memset(shifted, 0, s.size + 1);
        assert_int_equal(h5warp_decode(stored.data, stored.size, shifted + 1, s.size), H5WARP_OK);
        assert_memory_equal(shifted + 1, values.data, s.size);
        void *all[] = {stored.data, values.data, shifted, again.data, s.raw};
        for (size_t k = 0; k < COUNT(all); k++)
            free(all[k]);
    }
}

static size_t fast_size(sample s)
{
    bytes stored = encoded_at(H5WARP_LEVEL_FAST, &s);
    free(stored.data);
    free_sample(&s);
    return stored.size;
}

TEST(masks_and_rewritten_values_stay_compact)
{
    size_t clean = fast_size(field(NOISY, CLEAN, H5WARP_ABSOLUTE));
    assert_in_range(2 * clean, 0, fast_size(field(NOISY, CLEAN, H5WARP_LOSSLESS)));
    assert_in_range(fast_size(field(NOISY, NAN_MASK, H5WARP_ABSOLUTE)), 0, clean * 5 / 4);
    assert_in_range(fast_size(field(NOISY, FILL_MASK, H5WARP_ABSOLUTE)), 0, clean * 5 / 4);

    /* What the default level wrote lies between whole bins, and costs under 3 bits a value more. */
    sample s = field(SMOOTH, CLEAN, H5WARP_ABSOLUTE);
    bytes first = encoded_at(H5WARP_LEVEL_DEFAULT, &s), values = cpu_decoded(first, s.size);
    bytes fresh = encoded_at(H5WARP_LEVEL_FAST, &s), again = cpu_encoded_like(&s, values.data);
    bytes unmoved = cpu_decoded(again, s.size);
    assert_memory_equal(unmoved.data, values.data, s.size);
    assert_in_range(again.size, 0, fresh.size + s.size / sizeof(float) * 3 / 8);
    void *all[] = {first.data, values.data, fresh.data, again.data, unmoved.data, s.raw};
    for (size_t i = 0; i < COUNT(all); i++)
        free(all[i]);
}

/* One level or the other has rounded the values, but for the first hundred. */
TEST(a_copy_loses_nothing_and_stays_compact)
{
    for (unsigned i = 0; i < 4; i++) {
        sample s = field(SMOOTH, SPECIALS, i / 2 ? H5WARP_RELATIVE : H5WARP_ABSOLUTE);
        bytes lossless =
            encoded_at(H5WARP_LEVEL_FAST, &(sample){.params = {.layout = s.params.layout}, .raw = s.raw});
        bytes first = encoded_at((h5warp_level)(i % 2), &s), values = cpu_decoded(first, s.size);
        memcpy(s.raw + 400, values.data + 400, s.size - 400);
        s.adds_no_loss = true;
        bytes copy = encoded_at(H5WARP_LEVEL_FAST, &s), copied = cpu_decoded(copy, s.size);
        assert_memory_equal(copied.data, s.raw, s.size);
        assert_in_range(copy.size, 0, lossless.size * 2 / 3);
        void *all[] = {lossless.data, first.data, values.data, copy.data, copied.data, s.raw};
        for (size_t k = 0; k < COUNT(all); k++)
            free(all[k]);
    }
}

/* More tiles than a warp looks back over at once, and a chunk of several pieces that does not compress. */
TEST(gpu_joins_many_tiles)
{
    if (!gpu_present())
        skip();
    const recipe recipes[] = {
        {{{1, 1, 1, 70}, 1, {{H5WARP_SIGNED, 2, 0, 75}}}, RAMP, CLEAN, H5WARP_LOSSLESS, 0, 0},
        {{{3, 17, 18, 36}, 1, {{H5WARP_FLOAT, 8, 0, 1}}}, NOISY, SENTINELS, H5WARP_ABSOLUTE, 1e-3, 0},
        {{{1, 1, 3, 25001}, 1, {{H5WARP_UNSIGNED, 1, 0, 1}}}, RANDOM, CLEAN, H5WARP_LOSSLESS, 0, 0}};
    const route by = {"device memory", 0, 0, POOLED, NULL};
    for (size_t i = 0; i < COUNT(recipes); i++) {
        sample s = cook(&recipes[i]);
        hw_plan plan = plan_of_sample(&s);
        bytes stored = encoded_at(H5WARP_LEVEL_FAST, &s), values = cpu_decoded(stored, s.size);
        h5warp_chunk chunk = {s.raw, allocate(h5warp_encode_bound(s.size)), 0, H5WARP_OK};
        assert_null(gpu_code(&by, &plan, true, &chunk, 1));
        assert_true(same_bytes(&s, "encoding", stored.data, stored.size, chunk.stored, chunk.stored_size));
        assert_null(gpu_code(&by, &plan, false, &chunk, 1));
        assert_int_equal(chunk.status, H5WARP_OK);
        assert_memory_equal(s.raw, values.data, s.size);
        free(chunk.stored);
        free(stored.data);
        free(values.data);
        free_sample(&s);
    }
}

/* hw_decode_levels_on_gpu() never turns to the host, so a chunk that is decoded was decoded by a kernel. */
TEST(gpu_decodes_a_batch_of_both_levels)
{
    if (!gpu_present())
        skip();
    enum { CHUNKS = 5 };
    const pattern patterns[CHUNKS] = {CONSTANT, SMOOTH, NOISY, RANDOM, SMOOTH};
    for (unsigned turn = 0; turn < 4; turn++) {
        const bool on_device = turn / 2;
        h5warp_chunk chunks[CHUNKS];
        bytes stored[CHUNKS];
        hw_plan plan;
        for (unsigned i = 0; i < CHUNKS; i++) {
            sample s = cook(&(recipe){plain_layout(H5WARP_SIGNED, 4, 1, 1, 30, 50), patterns[i], CLEAN,
                                      H5WARP_LOSSLESS, 0, i});
            plan = plan_of_sample(&s);
            stored[i] = encoded_at((h5warp_level)((i + turn) % 2), &s);
            chunks[i] = (h5warp_chunk){s.raw, on_device ? hw_gpu_alloc(0, stored[i].size) : stored[i].data,
                                       stored[i].size, H5WARP_ERROR_HDF5};
            assert_true(!on_device || hw_gpu_copy(0, chunks[i].stored, stored[i].data, stored[i].size, NULL));
            memset(s.raw, 0x5a, s.size);
        }
        h5warp_batch batch = {
            .chunks = chunks, .count = CHUNKS, .stored_memory = on_device ? H5WARP_DEVICE : H5WARP_HOST};
        hw_gpu_job job = {0, false, NULL, &plan, plan.raw_size, h5warp_encode_bound(plan.raw_size), &batch};
        assert_true(hw_decode_levels_on_gpu(&job));
        for (unsigned i = 0; i < CHUNKS; i++) {
            bytes values = cpu_decoded(stored[i], plan.raw_size);
            assert_int_equal(chunks[i].status, H5WARP_OK);
            assert_memory_equal(chunks[i].raw, values.data, values.size);
            if (on_device)
                hw_gpu_free(chunks[i].stored);
            free(values.data);
            free(stored[i].data);
            free(chunks[i].raw);
        }
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_tiles_need_version_2),
        cmocka_unit_test(tiles_in_place_match_their_copies),
        cmocka_unit_test(masks_and_rewritten_values_stay_compact),
        cmocka_unit_test(a_copy_loses_nothing_and_stays_compact),
        cmocka_unit_test(gpu_joins_many_tiles),
        cmocka_unit_test(gpu_decodes_a_batch_of_both_levels),
    };
    return RUN_TESTS(tests, argc, argv);
}
