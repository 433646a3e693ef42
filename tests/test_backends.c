/* Every back end writes the same bytes, and reads the same values from them. */
#include "base/threads.h"
#include "codec/layout.h"
#include "cpu/cpu.h"
#include "cpu/instruction_set.h"
#include "cpu/v1/encoder.h"
#include "tests/backends.h"
#include "tests/testing.h"

#include <stdio.h>

static bool cpu_agrees(const sample *s)
{
    use_cpu(false, 1);
    bytes stored = cpu_encoded_like(s, s->raw), values = cpu_decoded(stored, s->size);
    bool agrees = plan_of(&s->params).params.mode != H5WARP_LOSSLESS ||
                  same_bytes(s, "the scalar round trip", s->raw, s->size, values.data, values.size);
    for (int set = 1; hw_cpu_use_set(set); set++)
        for (int threads = 1; threads <= 3; threads += 2) {
            hw_use_threads(threads);
            bytes own = cpu_encoded_like(s, s->raw), own_values = cpu_decoded(stored, s->size);
            char what[64];
            snprintf(what, sizeof what, "%s on %d threads, encoding", hw_cpu_vectors(), threads);
            agrees &= same_bytes(s, what, stored.data, stored.size, own.data, own.size);
            snprintf(what, sizeof what, "%s on %d threads, decoding", hw_cpu_vectors(), threads);
            agrees &= same_bytes(s, what, values.data, values.size, own_values.data, own_values.size);
            free(own.data);
            free(own_values.data);
        }
    free(stored.data);
    free(values.data);
    return agrees;
}

TEST(cpu_instruction_sets_and_threads_agree)
{
    assert_int_equal(count_failures(SAMPLES, cpu_agrees), 0);
}

static bool cpu_agrees_with_limits(const sample *s)
{
    sample limited = with_limits(s, s->number);
    return !s->params.mode || cpu_agrees(&limited);
}

TEST(cpu_agrees_under_valid_limits)
{
    assert_int_equal(count_failures(SMALL_SAMPLES, cpu_agrees_with_limits), 0);
}

/* One thread keeps a large plane's slices in a ring, and several do not. The first level halves the slowest
 * axis only where that is smooth. */
TEST(cpu_threads_agree_with_a_ring_of_slices)
{
    const uint32_t shapes[][H5WARP_AXES] = {
        {37, 9, 13, 17}, {1, 51, 37, 41}, {1, 21, 90, 100}, {1, 1, 301, 259}, {1, 1, 45, 2100}};
    unsigned failures = 0;
    for (size_t i = 0; i < 2 * COUNT(shapes); i++) {
        const uint32_t *shape = shapes[i / 2];
        sample s = cook(&(recipe){plain_layout(H5WARP_FLOAT, 4, shape[0], shape[1], shape[2], shape[3]),
                                  SMOOTH, CLEAN, H5WARP_ABSOLUTE, 1e-3, 0});
        size_t count = s.size / sizeof(float), slice = count / shape[shape[0] > 1 ? 0 : shape[1] > 1 ? 1 : 2];
        for (size_t at = 0; at < count; at++) {
            size_t number = at / slice, row = at % slice / shape[3], column = at % shape[3];
            float value = (float)sin((i % 2 ? 2 : 0.2) * (double)number + 0.2 * (double)(row + column));
            memcpy(s.raw + at * sizeof value, &value, sizeof value);
        }
        failures += !cpu_agrees(&s);
        free_sample(&s);
    }
    assert_int_equal(failures, 0);
}

/* Packed values are an offset plus whole steps. Above 256 these lose the offset's last bit, so two indices
 * give the same float, and the back ends must pick the same one. */
TEST(cpu_agrees_where_a_scale_is_finer_than_the_floats)
{
    sample s =
        cook(&(recipe){plain_layout(H5WARP_FLOAT, 4, 1, 16, 16, 16), SMOOTH, CLEAN, H5WARP_LOSSLESS, 0, 0});
    uint64_t random = 1;
    for (size_t at = 0; at < s.size / sizeof(float); at++) {
        float value = (float)ldexp((double)(13769863 + 64 * (16 * at + next_random(&random) % 16)), -16);
        memcpy(s.raw + at * sizeof value, &value, sizeof value);
    }
    assert_true(cpu_agrees(&s));
    free_sample(&s);
}

static void run_all_trials(hw_plane *plane, const int32_t *keys, hw_level_scratch *levels, hw_trials *trials)
{
    const hw_encoder_loops *loops =
        HW_FOR_INSTRUCTION_SET(hw_scalar_encoder_loops(), hw_vector_encoder_loops(), hw_wide_encoder_loops());
    memset(levels, 0, sizeof *levels);
    memset(trials, 0, sizeof *trials);
    loops->plan_levels(plane, keys, levels);
    for (uint32_t trial = 0; trial < HW_TRIALS; trial++)
        if (hw_trial_applies(plane, trial))
            loops->trial(plane, trial, keys, trials);
}

/* A cost that is slightly wrong would seldom change the bytes, so this compares the costs themselves. */
TEST(cpu_instruction_sets_give_the_trials_the_same_results)
{
    const uint32_t shapes[][H5WARP_AXES] = {{1, 1, 1, 5},    {1, 1, 7, 9},    {1, 8, 8, 16},
                                            {1, 16, 16, 16}, {5, 6, 7, 24},   {1, 33, 31, 35},
                                            {1, 1, 3, 9001}, {1, 1, 5000, 2}, {2, 64, 128, 128}};
    uint64_t random = 1;
    for (unsigned i = 0; i < 12 * COUNT(shapes); i++) {
        const unsigned holes_in_8 = (unsigned[]){0, 1, 7}[i % 3];
        static hw_plane begun, wanted, found;
        begun = (hw_plane){.bits = i / 6 % 2 ? 28 : 11, .holes = holes_in_8, .inexact = i / 3 % 2};
        memcpy(begun.shape, shapes[i / 12], sizeof begun.shape);
        begun.count = begun.shape[0] * hw_axis_stride(begun.shape, 0);
        begun.ceiling = (1 << begun.bits) - 1;
        int32_t *keys = allocate((begun.count + HW_OVERREAD) * sizeof *keys);
        for (uint32_t at = 0; at < begun.count + HW_OVERREAD; at++)
            keys[at] =
                hw_hash(at / 50) % 8 < holes_in_8
                    ? HW_HOLE
                    : (int32_t)((at * 3 + next_random(&random) % (begun.ceiling / 64)) & begun.ceiling);
        hw_level_scratch levels[2];
        hw_trials trials[2];
        hw_cpu_use_set(0);
        run_all_trials(memcpy(&wanted, &begun, sizeof begun), keys, &levels[0], &trials[0]);
        for (int set = 1; hw_cpu_use_set(set); set++) {
            run_all_trials(memcpy(&found, &begun, sizeof begun), keys, &levels[1], &trials[1]);
            assert_memory_equal(&levels[0], &levels[1], sizeof *levels);
            assert_memory_equal(&trials[0], &trials[1], sizeof *trials);
            assert_memory_equal(&wanted, &found, sizeof found);
        }
        free(keys);
    }
}

enum { BATCH = 5 };

/* Chunks of one plan, with what the CPU makes of each. */
typedef struct expected {
    const sample *sample;
    hw_plan plan;
    size_t count;
    uint8_t *raw[BATCH];
    bytes stored[BATCH], values[BATCH];
} expected;

/* After the sample come a constant chunk, an incompressible one, and the sample turned by two amounts. */
static expected expect(const sample *s, size_t count)
{
    expected e = {.sample = s, .plan = plan_of_sample(s), .count = count};
    size_t element = e.plan.element_size;
    uint64_t random = 1;
    for (size_t i = 0; i < count; i++) {
        size_t turn = s->size / element * i / 7 * element;
        e.raw[i] = allocate(s->size);
        for (size_t at = 0; at < s->size; at++)
            e.raw[i][at] = i == 2 ? (uint8_t)next_random(&random)
                                  : s->raw[i == 1 ? at % element : (at + turn) % s->size];
        e.stored[i] = cpu_encoded_like(s, e.raw[i]);
        e.values[i] = cpu_decoded(e.stored[i], s->size);
    }
    return e;
}

/* The chunks that the kernels left to the host, for want of a third attempt. */
static unsigned left_to_host;

static bool gpu_matches(const expected *e, const route *by, bool encoding)
{
    const sample *s = e->sample;
    h5warp_chunk chunks[BATCH];
    uint8_t *outputs[BATCH];
    for (size_t i = 0; i < e->count; i++) {
        outputs[i] = allocate(h5warp_encode_bound(s->size));
        chunks[i] = encoding ? (h5warp_chunk){e->raw[i], outputs[i], 0, H5WARP_OK}
                             : (h5warp_chunk){outputs[i], e->stored[i].data, e->stored[i].size, H5WARP_OK};
    }
    /* A decoder knows only the layout. */
    hw_plan plan = encoding ? e->plan : plan_of(&(h5warp_params){.layout = s->params.layout});
    const char *fault = gpu_code(by, &plan, encoding, chunks, e->count),
               *verb = encoding ? "encoding" : "decoding";
    bool matches = !fault || complain(s, "GPU %s, %s: %s", verb, by->name, fault);
    for (size_t i = 0; i < e->count; i++) {
        char what[120];
        snprintf(what, sizeof what, "GPU %s, %s, chunk %zu of %zu", verb, by->name, i, e->count);
        const bytes *right = encoding ? &e->stored[i] : &e->values[i];
        if (!fault && encoding && chunks[i].status == HW_NEEDS_THIRD_ATTEMPT &&
            s->params.mode == H5WARP_ABSOLUTE)
            left_to_host++;
        else if (!fault && chunks[i].status !=
                               (encoding ? gpu_status_for(&e->plan, e->raw[i], e->stored[i]) : H5WARP_OK))
            matches = complain(s, "%s: status %d", what, (int)chunks[i].status);
        else if (!fault)
            matches &= same_bytes(s, what, right->data, right->size, outputs[i],
                                  encoding ? chunks[i].stored_size : s->size);
        free(outputs[i]);
    }
    return matches;
}

static bool gpu_agrees(const sample *s, const route *by, size_t count)
{
    expected e = expect(s, count);
    bool agrees = true;
    for (int encoding = 1; encoding >= 0 && hw_plan_is_numeric(&e.plan); encoding--)
        agrees &= gpu_matches(&e, by, encoding);
    for (size_t i = 0; i < count; i++) {
        free(e.raw[i]);
        free(e.stored[i].data);
        free(e.values[i].data);
    }
    return agrees;
}

#define PER_THREAD_STREAM ((void *)2) /* cudaStreamPerThread */

static const route routes[] = {
    {"pageable memory", PAGEABLE, PAGEABLE, POOLED, NULL},
    {"device memory", 0, 0, POOLED, NULL},
    {"pinned memory", HW_PINNED, HW_PINNED, POOLED, NULL},
    {"the least scratch", 0, 0, 0, NULL},
    {"raw on the device, the caller's stream", 0, PAGEABLE, POOLED, PER_THREAD_STREAM},
    {"stored on the device, scratch for one", PAGEABLE, 0, 1, NULL},
    {"raw on the device, stored pinned, scratch for two", 0, HW_PINNED, 2, NULL},
    {"scratch for all, the caller's stream", 0, 0, BATCH, PER_THREAD_STREAM},
    {"pageable memory, the least scratch", PAGEABLE, PAGEABLE, 0, NULL},
};
enum { ROUTES = COUNT(routes) };

static bool single_chunk_agrees(const sample *s)
{
    return gpu_agrees(s, &routes[0], 1);
}

/* The routes take turns. */
static bool batch_agrees(const sample *s)
{
    return gpu_agrees(s, &routes[s->number % ROUTES], BATCH);
}

static void need_gpu(void)
{
    if (!gpu_present())
        skip();
    use_cpu(true, 4);
}

TEST(gpu_agrees_on_single_chunks)
{
    need_gpu();
    left_to_host = 0;
    assert_int_equal(count_failures(SAMPLES, single_chunk_agrees), 0);
    assert_in_range(left_to_host, 0, SAMPLES / 20);
}

/* A wave of which most is cut off just above zero, by four amounts. The first attempt leaves it biased. */
TEST(gpu_agrees_on_biased_fields)
{
    need_gpu();
    unsigned failures = 0;
    left_to_host = 0;
    for (int width = 4; width <= 8; width += 4)
        for (int cut = 0; cut < 4; cut++) {
            sample s = cook(&(recipe){plain_layout(H5WARP_FLOAT, width, 1, 1, 120, 130), SMOOTH, CLEAN,
                                      H5WARP_ABSOLUTE, 1e-2, 0});
            const h5warp_field *field = s.params.layout.fields;
            uint64_t random = 1;
            s.params.bound = 0.02;
            for (size_t at = 0; at < s.size / width; at++) {
                size_t row = at / 130, column = at % 130;
                double wave = sin(0.05 * (double)row) * sin(0.07 * (double)column) + 0.8 - 0.4 * cut;
                double value = fmax(wave, 0) + 1e-15 * (double)(1 + next_random(&random) % 999999937);
                put_word(field, s.raw + at * width, hw_from_double(hw_type_of(H5WARP_FLOAT, width), value));
            }
            failures += !single_chunk_agrees(&s) + !cpu_agrees(&s);
            free_sample(&s);
        }
    assert_int_equal(failures, 0);
    assert_in_range(left_to_host, 0, 4);
}

/* Value `at` of an array whose repeats only one part of the probe finds. */
static double hidden_repeat(int kind, uint32_t at)
{
    uint64_t seed = kind == 2 ? hw_hash(at) % 200 : at % 150 * 16 + hw_hash(at) % (2 + at % 150 % 9);
    return kind == 0   ? sin(2 * M_PI * at / 441)
           : kind == 1 ? at * 0.1
                       : (double)next_random(&seed) / 3; /* from a pool, or from a few for each column */
}

TEST(gpu_agrees_on_repeats_that_are_hard_to_find)
{
    need_gpu();
    for (int i = 0; i < 8; i++) {
        const int kind = i / 2;
        recipe r = {plain_layout(H5WARP_FLOAT, 8, 1, 1, kind == 3 ? 300 : 1, kind == 3 ? 150 : 16000),
                    .seed = 0};
        r.layout.fields->big_endian = i % 2;
        sample s = cook(&r);
        for (uint32_t at = 0; at < s.size / 8; at++)
            put_word(r.layout.fields, s.raw + (size_t)at * 8, hw_bits_of_double(hidden_repeat(kind, at)));
        const hw_plan plan = plan_of(&s.params);
        const hw_hints hints = hw_cpu_probe(&plan, s.raw);
        assert_true(kind == 3 ? hints.transforms : hints.lz_size < s.size / 2);
        assert_true(single_chunk_agrees(&s));
        free_sample(&s);
    }
}

/* About equally smooth along each axis, and best predicted by interpolation. */
static float waves_and_noise(const uint32_t *shape, uint32_t index)
{
    uint32_t at[H5WARP_AXES];
    hw_coordinates(shape, index, at);
    uint64_t waves = 1, noise = index + 1;
    double sum = 1e-4 * (double)(next_random(&noise) % 100);
    for (int wave = 0; wave < 20; wave++) {
        double phase = wave;
        for (int axis = 0; axis < H5WARP_AXES; axis++)
            phase += at[axis] * (0.01 * (double)(next_random(&waves) % 101) - 0.5);
        sum += sin(phase);
    }
    return (float)sum;
}

/* The finest level goes by rows where it can. These rows are shorter than a warp's share, fill a block's
 * evenly, end within it, and span several, in two to four dimensions. */
TEST(gpu_agrees_on_rows_of_any_length)
{
    need_gpu();
    const uint32_t shapes[][H5WARP_AXES] = {{1, 1, 21, 1000}, {1, 1, 2001, 20}, {1, 1, 131, 256},
                                            {1, 1, 19, 2052}, {1, 45, 43, 20},  {1, 17, 18, 128},
                                            {1, 9, 11, 404},  {7, 12, 13, 36}};
    unsigned failures = 0;
    for (size_t i = 0; i < 3 * COUNT(shapes); i++) {
        const uint32_t *shape = shapes[i / 3];
        sample s = cook(&(recipe){plain_layout(H5WARP_FLOAT, 4, shape[0], shape[1], shape[2], shape[3]),
                                  SMOOTH, i % 3 == 2 ? NAN_MASK : CLEAN,
                                  i % 3 ? H5WARP_ABSOLUTE : H5WARP_LOSSLESS, 1e-3, 0});
        s.params.bound = 1e-2;
        for (uint32_t index = 0; index < s.size / sizeof(float); index++) {
            float *value = (float *)s.raw + index;
            *value = isnan(*value) ? *value : waves_and_noise(shape, index);
        }
        failures += !single_chunk_agrees(&s);
        free_sample(&s);
    }
    assert_int_equal(failures, 0);
}

static bool single_chunk_agrees_with_limits(const sample *s)
{
    sample limited = with_limits(s, s->number);
    return !s->params.mode || single_chunk_agrees(&limited);
}

TEST(gpu_agrees_under_valid_limits)
{
    need_gpu();
    assert_int_equal(count_failures(SMALL_SAMPLES, single_chunk_agrees_with_limits), 0);
}

TEST(gpu_agrees_on_mixed_batches)
{
    need_gpu();
    assert_int_equal(count_failures(SAMPLES, batch_agrees), 0);
}

/* A complex number with an odd size, so that there are several units and nothing lines up. */
TEST(gpu_agrees_by_every_route)
{
    need_gpu();
    recipe r = {plain_layout(H5WARP_FLOAT, 4, 1, 1, 31, 37), NOISY, SPECIALS, H5WARP_ABSOLUTE, 1e-3, 0};
    r.layout.fields[0].count = 2;
    sample s = cook(&r);
    unsigned failures = 0;
    for (size_t i = 0; i < ROUTES; i++)
        failures += !gpu_agrees(&s, &routes[i], 1) + !gpu_agrees(&s, &routes[i], BATCH);
    free_sample(&s);
    assert_int_equal(failures, 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpu_instruction_sets_and_threads_agree),
        cmocka_unit_test(cpu_threads_agree_with_a_ring_of_slices),
        cmocka_unit_test(cpu_agrees_where_a_scale_is_finer_than_the_floats),
        cmocka_unit_test(cpu_instruction_sets_give_the_trials_the_same_results),
        cmocka_unit_test(cpu_agrees_under_valid_limits),
        cmocka_unit_test(gpu_agrees_on_single_chunks),
        cmocka_unit_test(gpu_agrees_on_biased_fields),
        cmocka_unit_test(gpu_agrees_on_repeats_that_are_hard_to_find),
        cmocka_unit_test(gpu_agrees_on_rows_of_any_length),
        cmocka_unit_test(gpu_agrees_under_valid_limits),
        cmocka_unit_test(gpu_agrees_on_mixed_batches),
        cmocka_unit_test(gpu_agrees_by_every_route),
    };
    return RUN_TESTS(tests, argc, argv);
}
