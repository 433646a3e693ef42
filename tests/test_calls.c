/* The codec's public functions: what they refuse, and batches that take more than one path. */
#include "codec/device_memory.h"
#include "tests/backends.h"
#include "tests/testing.h"

TEST(shapes_fold_to_four_axes)
{
    h5warp_layout layout = plain_layout(H5WARP_UNSIGNED, 1, 9, 9, 9, 9);
    assert_int_equal(h5warp_set_shape(&layout, 0, NULL), H5WARP_OK);
    assert_memory_equal(layout.shape, ((uint32_t[]){1, 1, 1, 1}), sizeof layout.shape);
    assert_int_equal(h5warp_set_shape(&layout, 4, (uint64_t[]){5, 1, 7, 1}), H5WARP_OK);
    assert_memory_equal(layout.shape, ((uint32_t[]){1, 1, 5, 7}), sizeof layout.shape);
    assert_int_equal(h5warp_set_shape(&layout, 7, (uint64_t[]){2, 3, 1, 4, 5, 6, 7}), H5WARP_OK);
    assert_memory_equal(layout.shape, ((uint32_t[]){24, 5, 6, 7}), sizeof layout.shape);
    assert_int_equal(h5warp_set_shape(&layout, 2, (uint64_t[]){1 << 15, 1 << 16}), H5WARP_OK);
    assert_int_equal(h5warp_raw_size(&layout), H5WARP_MAX_CHUNK_BYTES);

    assert_refused(h5warp_set_shape(&layout, 2, (uint64_t[]){3, 0}), H5WARP_ERROR_ARGUMENT, "axis 1");
    assert_refused(h5warp_set_shape(&layout, 2, (uint64_t[]){1ULL << 32, 1ULL << 32}), H5WARP_ERROR_ARGUMENT,
                   "2 GiB");
    assert_refused(h5warp_set_shape(&layout, -1, NULL), H5WARP_ERROR_ARGUMENT, "extent");
}

TEST(bad_layouts_are_refused)
{
    const h5warp_field fields[] = {
        {H5WARP_OPAQUE, 2, 0, 1}, {H5WARP_SIGNED, 3, 0, 1}, {H5WARP_SIGNED, 0, 0, 1},
        {H5WARP_FLOAT, 1, 0, 1},  {H5WARP_FLOAT, 16, 0, 1}, {H5WARP_BFLOAT, 4, 0, 1},
        {H5WARP_FLOAT, 4, 2, 1},  {H5WARP_FLOAT, 4, 0, 0},  {H5WARP_BFLOAT + 1, 2, 0, 1}};
    for (size_t i = 0; i < COUNT(fields); i++) {
        h5warp_params params = {.layout = {{1, 1, 1, 9}, 1, {fields[i]}}};
        assert_refused(h5warp_check_params(&params), H5WARP_ERROR_ARGUMENT, "width");
        assert_int_equal(h5warp_raw_size(&params.layout), 0);
    }
    h5warp_params params = {.layout = plain_layout(H5WARP_FLOAT, 8, 1 << 16, 1 << 16, 1 << 16, 1 << 16)};
    assert_refused(h5warp_check_params(&params), H5WARP_ERROR_ARGUMENT, "2 GiB");
    params.layout = plain_layout(H5WARP_FLOAT, 8, 1, 1, 1, 9);
    params.mode = (h5warp_mode)3;
    assert_refused(h5warp_check_params(&params), H5WARP_ERROR_ARGUMENT, "mode 3");
    params.layout.field_count = H5WARP_MAX_FIELDS + 1;
    assert_refused(h5warp_check_params(&params), H5WARP_ERROR_ARGUMENT, "fields");
}

TEST(null_pointers_and_short_buffers_are_refused)
{
    h5warp_params params = {.layout = plain_layout(H5WARP_SIGNED, 1, 1, 1, 1, 9)};
    uint8_t raw[9] = {0}, stored[256];
    size_t size, bound = h5warp_encode_bound(sizeof raw);
    assert_refused(h5warp_encode(NULL, raw, stored, bound, &size), H5WARP_ERROR_ARGUMENT, "null");
    assert_refused(h5warp_encode(&params, NULL, stored, bound, &size), H5WARP_ERROR_ARGUMENT, "null");
    assert_refused(h5warp_encode(&params, raw, NULL, bound, &size), H5WARP_ERROR_ARGUMENT, "null");
    assert_refused(h5warp_encode(&params, raw, stored, bound, NULL), H5WARP_ERROR_ARGUMENT, "null");
    assert_refused(h5warp_encode(&params, raw, stored, bound - 1, &size), H5WARP_ERROR_CAPACITY, "room");
    assert_refused(h5warp_decode(NULL, 20, raw, sizeof raw), H5WARP_ERROR_ARGUMENT, "null");
    assert_refused(h5warp_inspect(stored, 20, NULL), H5WARP_ERROR_ARGUMENT, "null");
    assert_refused(h5warp_encode_batch(&params, NULL), H5WARP_ERROR_ARGUMENT, "batch");
    assert_refused(h5warp_decode_batch(NULL, &(h5warp_batch){0}), H5WARP_ERROR_ARGUMENT, "null");
    assert_int_equal(h5warp_encode_batch(&params, &(h5warp_batch){0}), H5WARP_OK);
}

/* A caller may well look only at the chunks. */
TEST(a_refused_batch_leaves_no_chunk_marked_as_done)
{
    h5warp_params params = {.layout = plain_layout(H5WARP_SIGNED, 1, 1, 1, 1, 9)};
    uint8_t raw[9] = {0}, stored[256];
    for (int fault = 0; fault < 3; fault++) {
        h5warp_chunk chunks[] = {{raw, stored, 0, H5WARP_OK}, {raw, fault ? stored : NULL, 0, H5WARP_OK}};
        h5warp_batch batch = {.chunks = chunks, .count = COUNT(chunks)};
        params.layout.shape[0] = !fault;
        assert_int_equal(fault == 2 ? h5warp_decode_batch(&params.layout, &batch)
                                    : h5warp_encode_batch(&params, &batch),
                         H5WARP_ERROR_ARGUMENT);
        assert_int_equal(chunks[0].status, H5WARP_ERROR_ARGUMENT);
        assert_int_equal(chunks[1].status, H5WARP_ERROR_ARGUMENT);
    }
}

TEST(host_memory_that_is_called_device_memory_is_refused)
{
    h5warp_params params = {.layout = plain_layout(H5WARP_SIGNED, 1, 1, 1, 1, 9)};
    _Alignas(16) uint8_t raw[16] = {0}, stored[256];
    h5warp_chunk chunk = {raw, stored, 0, H5WARP_OK};
    h5warp_batch batch = {.chunks = &chunk, .count = 1, .raw_memory = H5WARP_DEVICE};
    assert_refused(h5warp_encode_batch(&params, &batch), H5WARP_ERROR_NO_GPU, "device memory");
    chunk.raw = raw + 4;
    assert_refused(h5warp_encode_batch(&params, &batch), H5WARP_ERROR_ARGUMENT, "aligned");
}

static bool layout_reads_back(const sample *s)
{
    bytes stored = cpu_searched(&s->params, s->raw);
    h5warp_params read = {0};
    bool inspected = h5warp_inspect(stored.data, stored.size, &read.layout) == H5WARP_OK;
    free(stored.data);
    hw_plan expected = plan_of(&s->params), got = inspected ? plan_of(&read) : (hw_plan){0};
    return same_bytes(s, "the layout", &expected.params.layout, sizeof read.layout, &got.params.layout,
                      sizeof read.layout);
}

TEST(a_chunk_tells_its_layout)
{
    assert_int_equal(count_failures(SMALL_SAMPLES, layout_reads_back), 0);
}

/* Text goes by way of the host, and so does a chunk that is of the right size in another layout. */
static void code_on_device(const sample *s, const h5warp_layout *expected)
{
    bytes stored = cpu_searched(&s->params, s->raw), values = cpu_decoded(stored, s->size);
    size_t bound = h5warp_encode_bound(s->size);
    uint8_t *back = memset(allocate(bound), 0, bound);
    h5warp_chunk chunk = {hw_device_alloc(0, s->size), hw_device_alloc(0, bound), 0, H5WARP_OK};
    h5warp_batch batch = {&chunk, 1, H5WARP_DEVICE, H5WARP_DEVICE, NULL, NULL, 0};
    if (hw_device_copy(0, chunk.raw, s->raw, s->size, NULL) || h5warp_encode_batch(&s->params, &batch) ||
        hw_device_copy(0, chunk.raw, back, s->size, NULL) ||
        hw_device_copy(0, back, chunk.stored, chunk.stored_size, NULL))
        fail_msg("%s", h5warp_last_error());
    assert_true(same_bytes(s, "encoding", stored.data, stored.size, back, chunk.stored_size));
    if (h5warp_decode_batch(expected, &batch) || hw_device_copy(0, back, chunk.raw, s->size, NULL))
        fail_msg("%s", h5warp_last_error());
    assert_true(same_bytes(s, "decoding", values.data, values.size, back, s->size));

    batch.scratch = chunk.raw;
    batch.scratch_size = 16;
    if (h5warp_scratch_size(&s->params, 0))
        assert_refused(h5warp_encode_batch(&s->params, &batch), H5WARP_ERROR_CAPACITY, "scratch");
    hw_device_free(chunk.raw);
    hw_device_free(chunk.stored);
    free(back);
    free(stored.data);
    free(values.data);
}

TEST(gpu_memory_may_hold_any_chunk)
{
    if (!gpu_present())
        skip();
    recipe r = {plain_layout(H5WARP_FLOAT, 4, 1, 1, 30, 41), NOISY, SPECIALS, H5WARP_ABSOLUTE, 1e-3, 0};
    sample numbers = cook(&r);
    code_on_device(&numbers, &r.layout);
    h5warp_layout flat = plain_layout(H5WARP_SIGNED, 4, 1, 1, 1, 30 * 41);
    code_on_device(&numbers, &flat);
    r.layout.fields[r.layout.field_count++] = (h5warp_field){H5WARP_OPAQUE, 1, 0, 3};
    r.pattern = FEW;
    sample text = cook(&r);
    code_on_device(&text, &r.layout);
    free_sample(&numbers);
    free_sample(&text);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shapes_fold_to_four_axes),
        cmocka_unit_test(bad_layouts_are_refused),
        cmocka_unit_test(null_pointers_and_short_buffers_are_refused),
        cmocka_unit_test(a_refused_batch_leaves_no_chunk_marked_as_done),
        cmocka_unit_test(host_memory_that_is_called_device_memory_is_refused),
        cmocka_unit_test(a_chunk_tells_its_layout),
        cmocka_unit_test(gpu_memory_may_hold_any_chunk),
    };
    return RUN_TESTS(tests, argc, argv);
}
