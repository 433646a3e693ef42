/* The filter function, called as HDF5 calls it: from several threads, and short of memory. */
#include "hdf5/cd_values.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { THREADS = 4, TURNS = 12 };

/* Counts down to the allocation that fails. */
static atomic_long countdown;

// NOLINTBEGIN(bugprone-reserved-identifier)
void *__real_malloc(size_t size);

void *__wrap_malloc(size_t size)
{
    return atomic_fetch_sub(&countdown, 1) == 1 ? NULL : __real_malloc(size);
}
// NOLINTEND(bugprone-reserved-identifier)

typedef struct chunk {
    unsigned values[H5WARP_MAX_CD_VALUES];
    void *bytes, *original;
    size_t size, capacity, original_size;
} chunk;

/* `noise_bits` of 32 makes it grow when encoded. */
static chunk make_chunk(uint32_t count, unsigned noise_bits)
{
    size_t size = count * sizeof(uint32_t);
    chunk made = {{0}, calloc(1, size), calloc(1, size), size, size, size};
    if (!made.bytes || !made.original)
        abort();
    hw_filter_settings settings = {.params.layout = {{1, 1, 1, count}, 1, {{H5WARP_UNSIGNED, 4, 0, 1}}},
                                   .shuffle_size = 4};
    hw_write_settings(&settings, made.values);
    uint64_t state = count;
    for (uint32_t i = 0; i < count; i++) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        ((uint32_t *)made.original)[i] = (uint32_t)(state >> (64 - noise_bits));
    }
    memcpy(made.bytes, made.original, size);
    return made;
}

static bool apply(chunk *c, unsigned flags)
{
    size_t size = h5warp_filter_class()->filter(flags, H5WARP_MAX_CD_VALUES, c->values, c->size, &c->capacity,
                                                &c->bytes);
    if (size)
        c->size = size;
    return size && size <= c->capacity;
}

static bool is_original(const chunk *c)
{
    return c->size == c->original_size && memcmp(c->bytes, c->original, c->size) == 0;
}

static void free_chunk(chunk *c)
{
    free(c->bytes);
    free(c->original);
}

static void *round_trips(void *failures)
{
    static atomic_uint next;
    for (int turn = 0; turn < TURNS; turn++) {
        unsigned number = atomic_fetch_add(&next, 1);
        chunk c = make_chunk(1000 + number * 7919 % 200000, 1 + number % 32);
        *(int *)failures += !(apply(&c, 0) && apply(&c, H5Z_FLAG_REVERSE) && is_original(&c));
        free_chunk(&c);
    }
    return NULL;
}

static void threads_share_the_filter(void **state)
{
    (void)state;
    pthread_t threads[THREADS];
    int failures[THREADS] = {0};
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, round_trips, &failures[i]), 0);
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(failures[i], 0);
}

/* Fails the first allocation, then the second, and so on until the call succeeds. */
static int failures_before_success(chunk *c, unsigned flags)
{
    for (int failures = 0; failures < 1000; failures++) {
        countdown = failures + 1;
        bool done = apply(c, flags);
        countdown = 0;
        if (done)
            return failures;
        assert_true(flags == H5Z_FLAG_REVERSE || is_original(c));
    }
    return -1;
}

static void a_failed_allocation_leaves_the_chunk_as_it_was(void **state)
{
    (void)state;
    chunk c = make_chunk(3000, 32);
    assert_true(failures_before_success(&c, 0) > 0);
    assert_true(c.size > c.original_size);
    assert_true(failures_before_success(&c, H5Z_FLAG_REVERSE) > 0);
    assert_true(is_original(&c));
    free_chunk(&c);
}

static void encoding_reuses_the_buffer(void **state)
{
    (void)state;
    chunk c = make_chunk(3000, 4);
    const void *lent = c.bytes;
    assert_true(apply(&c, 0));
    assert_ptr_equal(c.bytes, lent);
    assert_int_equal(c.capacity, c.original_size);
    free_chunk(&c);
}

int main(void)
{
    setenv("H5WARP_BACKEND", "cpu",
           1); /* CUDA's runtime is linked in, and would have its allocations fail too */
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_failed_allocation_leaves_the_chunk_as_it_was),
                                       cmocka_unit_test(encoding_reuses_the_buffer),
                                       cmocka_unit_test(threads_share_the_filter)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
