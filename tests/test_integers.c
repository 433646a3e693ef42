/* Bounds on integers, and coding that adds no loss: the promises, and the same bytes from every back end. */
#include "base/threads.h"
#include "cpu/cpu.h"
#include "tests/backends.h"
#include "tests/promises.h"
#include "tests/testing.h"

static const route from_host = {"pageable memory", PAGEABLE, PAGEABLE, POOLED, NULL};

static bytes passed_through(const sample *s, const uint8_t *raw)
{
    bytes stored = cpu_encoded_like(s, raw), values = cpu_decoded(stored, s->size);
    free(stored.data);
    return values;
}

/* Coding what was decoded changes nothing. Then parts are written anew, each time with other extremes. */
static bool survives_rewriting(const sample *s)
{
    bytes values = passed_through(s, s->raw), again = passed_through(s, values.data);
    bool kept = keeps_promises(s, values.data, true) &&
                same_bytes(s, "coding again", values.data, s->size, again.data, s->size);
    size_t width = s->params.layout.fields[0].width, count = s->size / width;
    uint64_t random = s->number;
    for (int round = 0; round < 3 && kept; round++) {
        size_t first = next_random(&random) % count * width, size = (s->size - first) / width / 2 * width;
        memset(values.data + first, (int)next_random(&random), size);
        free(again.data);
        again = passed_through(s, values.data);
        memcpy(values.data, again.data, s->size);
        memcpy(values.data + first, s->raw + first, size);
        kept = keeps_promises(s, values.data, false);
    }
    free(values.data);
    free(again.data);
    return kept;
}

static bool cpu_agrees(const sample *s)
{
    use_cpu(false, 1);
    bytes stored = cpu_encoded_like(s, s->raw), values = cpu_decoded(stored, s->size);
    bool agrees = true;
    for (int set = 1; hw_cpu_use_set(set); set++) {
        bytes own = cpu_encoded_like(s, s->raw), own_values = cpu_decoded(stored, s->size);
        agrees &= same_bytes(s, hw_cpu_vectors(), stored.data, stored.size, own.data, own.size) &&
                  same_bytes(s, "decoding", values.data, s->size, own_values.data, s->size);
        free(own.data);
        free(own_values.data);
    }
    free(stored.data);
    free(values.data);
    return agrees;
}

static bool gpu_agrees(const sample *s)
{
    hw_plan plan = plan_of_sample(s);
    bytes stored = cpu_encoded_like(s, s->raw), values = cpu_decoded(stored, s->size);
    h5warp_chunk chunk = {s->raw, allocate(h5warp_encode_bound(s->size)), 0, H5WARP_OK};
    bool agrees = !gpu_code(&from_host, &plan, true, &chunk, 1) &&
                  chunk.status == gpu_status_for(&plan, s->raw, stored) &&
                  same_bytes(s, "encoding", stored.data, stored.size, chunk.stored, chunk.stored_size);
    chunk.raw = allocate(s->size);
    plan = plan_of(&(h5warp_params){.layout = s->params.layout});
    agrees = agrees && !gpu_code(&from_host, &plan, false, &chunk, 1) && !chunk.status &&
             same_bytes(s, "decoding", values.data, s->size, chunk.raw, s->size);
    free(chunk.raw);
    free(chunk.stored);
    free(stored.data);
    free(values.data);
    return agrees || complain(s, "the GPU differs");
}

static unsigned failures_among(unsigned count, bool (*check)(const sample *s))
{
    unsigned failures = 0;
    for (unsigned number = 0; number < count; number++) {
        sample s = make_integer_sample(number);
        failures += !check(&s);
        free_sample(&s);
    }
    return failures;
}

/* Half of the copies have been through the bound, and a few values of each have not. */
static unsigned failures_among_copies(unsigned count, bool (*check)(const sample *s))
{
    unsigned failures = 0;
    for (unsigned number = 0; number < count; number++) {
        sample s = number % 3 ? make_sample(number) : make_integer_sample(number / 3);
        bytes rounded = passed_through(&s, s.raw);
        size_t fresh = number % 2 ? s.size : s.size / 16 / 16 * 16;
        memcpy(s.raw + fresh, rounded.data + fresh, s.size - fresh);
        s.adds_no_loss = true;
        failures += s.params.mode && !check(&s);
        free(rounded.data);
        free_sample(&s);
    }
    return failures;
}

static bool comes_back_exactly(const sample *s)
{
    bytes values = passed_through(s, s->raw);
    bool exact = same_bytes(s, "a copy", s->raw, s->size, values.data, s->size);
    free(values.data);
    return exact;
}

TEST(integers_keep_their_promises)
{
    assert_int_equal(failures_among(1200, survives_rewriting), 0);
}

TEST(copies_come_back_exactly)
{
    assert_int_equal(failures_among_copies(240, comes_back_exactly), 0);
}

TEST(cpu_instruction_sets_agree)
{
    assert_int_equal(failures_among(200, cpu_agrees) + failures_among_copies(240, cpu_agrees), 0);
}

TEST(gpu_agrees_with_the_cpu)
{
    if (!gpu_present())
        skip();
    assert_int_equal(
        failures_among(INTEGER_BOUND_SAMPLES, gpu_agrees) + failures_among_copies(36, gpu_agrees), 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_keep_their_promises), cmocka_unit_test(copies_come_back_exactly),
        cmocka_unit_test(cpu_instruction_sets_agree), cmocka_unit_test(gpu_agrees_with_the_cpu)};
    return RUN_TESTS(tests, argc, argv);
}
