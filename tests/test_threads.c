/* Many callers at once, and forks among them. scripts/races runs the first test under ThreadSanitizer. */
#include "base/threads.h"
#include "tests/backends.h"
#include "tests/testing.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

/* The last samples are those that the pool shares out, and those with several units. */
enum { CASES = 30, CALLERS = 4, BATCH = 3, CHILDREN = 12, CHILD_SECONDS = 120 };

static struct {
    sample sample;
    bytes stored, values;
} cases[CASES];

static atomic_uint failures;
static atomic_bool enough;

static bool codes_batch(unsigned number)
{
    const sample *s = &cases[number].sample;
    const bytes *stored = &cases[number].stored;
    size_t bound = h5warp_encode_bound(s->size);
    uint8_t *memory = allocate(2 * bound * BATCH);
    h5warp_chunk chunks[BATCH];
    h5warp_batch batch = {.chunks = chunks, .count = 1 + number % BATCH};
    for (size_t i = 0; i < batch.count; i++)
        chunks[i] = (h5warp_chunk){s->raw, memory + 2 * i * bound, 0, H5WARP_OK};
    bool right = h5warp_encode_batch(&s->params, &batch) == H5WARP_OK;
    for (size_t i = 0; i < batch.count && right; i++) {
        right =
            same_bytes(s, "encoding", stored->data, stored->size, chunks[i].stored, chunks[i].stored_size);
        chunks[i].raw = memory + (2 * i + 1) * bound;
    }
    right = right && h5warp_decode_batch(&s->params.layout, &batch) == H5WARP_OK;
    for (size_t i = 0; i < batch.count && right; i++)
        right = same_bytes(s, "decoding", cases[number].values.data, s->size, chunks[i].raw, s->size);
    free(memory);
    return right || complain(s, "the last error is \"%s\"", h5warp_last_error());
}

/* Each caller also fails in a way of its own, and must be told of that one. */
static void *call(void *argument)
{
    const unsigned caller = *(const unsigned *)argument;
    const char size[] = {' ', (char)('0' + caller), ' ', '\0'};
    uint8_t stub[CALLERS] = {0};
    hw_use_threads((int)caller + 1);
    for (unsigned i = 0; i < CASES || !enough; i++) {
        h5warp_decode(stub, caller, stub, sizeof stub);
        failures += !codes_batch((i + 7 * caller) % CASES) + !strstr(h5warp_last_error(), size);
    }
    return NULL;
}

static void with_callers(void (*meanwhile)(void))
{
    pthread_t threads[CALLERS];
    unsigned numbers[CALLERS];
    failures = 0;
    enough = false;
    for (unsigned i = 0; i < CALLERS; i++) {
        numbers[i] = i;
        assert_int_equal(pthread_create(&threads[i], NULL, call, &numbers[i]), 0);
    }
    if (meanwhile)
        meanwhile();
    enough = true;
    for (unsigned i = 0; i < CALLERS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(failures, 0);
}

TEST(callers_do_not_disturb_each_other)
{
    with_callers(NULL);
}

static void fork_children(void)
{
    for (unsigned i = 0; i < CHILDREN; i++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(CHILD_SECONDS); /* a hang becomes a failure */
            _exit(!codes_batch(8 + i));
        }
        int status = -1;
        failures += child < 0 || waitpid(child, &status, 0) != child || status != 0;
    }
}

TEST(children_forked_amid_the_work_code_correctly)
{
    with_callers(fork_children);
}

int main(int argc, char **argv)
{
    use_cpu(true, 1);
    for (unsigned i = 0; i < CASES; i++) {
        sample *s = &cases[i].sample;
        *s = make_sample(SMALL_SAMPLES - CASES + i);
        cases[i].stored = cpu_searched(&s->params, s->raw);
        cases[i].values = cpu_decoded(cases[i].stored, s->size);
    }
    use_cpu(true, 4);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(callers_do_not_disturb_each_other),
        cmocka_unit_test(children_forked_amid_the_work_code_correctly),
    };
    return RUN_TESTS(tests, argc, argv);
}
