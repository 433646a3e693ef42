/* The codec when memory runs out. This program's malloc stands in for glibc's, in zstd too. */
#include "tests/damage.h"
#include "tests/testing.h"

#include <errno.h>
#include <stdatomic.h>

// NOLINTBEGIN(bugprone-reserved-identifier)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *memory);
// NOLINTEND(bugprone-reserved-identifier)

static atomic_long calls, doomed_call = -1, blocks_held;

static void *counted(void *memory)
{
    blocks_held += memory != NULL;
    return memory;
}

static bool doomed(void)
{
    return calls++ == doomed_call && (errno = ENOMEM);
}

#pragma GCC visibility push(default)
void *malloc(size_t size)
{
    return doomed() ? NULL : counted(__libc_malloc(size));
}

void *calloc(size_t count, size_t size)
{
    return doomed() ? NULL : counted(__libc_calloc(count, size));
}

int posix_memalign(void **memory, size_t alignment, size_t size)
{
    return doomed() || !(*memory = counted(__libc_memalign(alignment, size))) ? ENOMEM : 0;
}

void free(void *memory)
{
    blocks_held -= memory != NULL;
    __libc_free(memory);
}
#pragma GCC visibility pop

enum { MOST_THREADS = 3 };

static long refusals;

static bool fails_cleanly(const sample *s, bool encoding, bytes stored, bytes values)
{
    size_t bound = h5warp_encode_bound(s->size), size = s->size;
    uint8_t *out = allocate(bound);
    const bytes *right = encoding ? &stored : &values;
    bool clean = true;
    for (long call = 0, made = 1; call <= made && clean; call++) {
        h5warp_release_memory();
        long held = blocks_held;
        calls = 0;
        doomed_call = call;
        h5warp_status status = encoding ? h5warp_encode(&s->params, s->raw, out, bound, &size)
                                        : h5warp_decode(stored.data, stored.size, out, s->size);
        doomed_call = -1;
        made = calls;
        h5warp_release_memory();
        refusals += status != H5WARP_OK;
        if (blocks_held != held)
            clean = complain(s, "a failure of allocation %ld leaks %ld blocks", call, blocks_held - held);
        else if (status == H5WARP_OK)
            clean = same_bytes(s, "the result despite a failure", right->data, right->size, out, size);
        else if (status != H5WARP_ERROR_MEMORY || call >= made || !strstr(h5warp_last_error(), "memory"))
            clean = complain(s, "a failure of allocation %ld gives \"%s\"", call, h5warp_last_error());
    }
    free(out);
    return clean;
}

static bool each_allocation_may_fail(const sample *s)
{
    bool plain = s->params.layout.field_count == 1 && s->params.layout.fields[0].kind != H5WARP_OPAQUE;
    if (plain && s->number % 5)
        return true;
    use_cpu(true, s->number % 2 ? 1 : MOST_THREADS);
    bytes stored = cpu_searched(&s->params, s->raw), values = cpu_decoded(stored, s->size);
    bool clean = fails_cleanly(s, true, stored, values) && fails_cleanly(s, false, stored, values);
    free(stored.data);
    free(values.data);
    return clean;
}

TEST(each_allocation_fails_in_turn)
{
    assert_int_equal(count_failures(SMALL_SAMPLES, each_allocation_may_fail), 0);
    assert_true(refusals > 0);
}

TEST(an_oversized_header_is_refused_before_any_allocation)
{
    const struct {
        uint32_t extent, rows;
        h5warp_status status;
    } claims[] = {{101, 1, H5WARP_ERROR_MISMATCH},
                  {1U << 29, 1, H5WARP_ERROR_MISMATCH},
                  {(1U << 29) + 1, 1, H5WARP_ERROR_DAMAGED},
                  {1U << 16, 1U << 16, H5WARP_ERROR_DAMAGED},
                  {UINT32_MAX, UINT32_MAX, H5WARP_ERROR_DAMAGED}};
    for (size_t i = 0; i < COUNT(claims) * HW_METHOD_COUNT; i++) {
        uint8_t stored[64] = {0};
        float raw[100];
        uint32_t version = HW_FORMAT_VERSION, method = i % HW_METHOD_COUNT;
        size_t claim = i / HW_METHOD_COUNT;
        h5warp_layout layout = plain_layout(H5WARP_FLOAT, 4, 1, 1, claims[claim].rows, claims[claim].extent);
        hw_bits bits = hw_bits_writer(stored, sizeof stored);
        hw_frame_header(&bits, &layout, &version, &method);
        reseal((bytes){stored, sizeof stored});
        h5warp_release_memory();
        calls = 0;
        h5warp_status status = h5warp_decode(stored, sizeof stored, raw, sizeof raw);
        assert_int_equal(calls, 0);
        assert_int_equal(status, claims[claim].status);
    }
}

TEST(memory_stays_level_over_100000_chunks)
{
    enum { KINDS = 50, CHUNKS = 100000 };
    sample samples[KINDS];
    for (unsigned i = 0; i < KINDS; i++) {
        recipe r = sample_recipe(i * (SMALL_SAMPLES / KINDS));
        memcpy(r.layout.shape, (uint32_t[]){1, 1, 1, 2 + i / 8}, sizeof r.layout.shape);
        samples[i] = cook(&r);
    }
    use_cpu(true, 1);
    size_t level = 0;
    for (unsigned i = 0; i < CHUNKS / 2; i++) {
        const sample *s = &samples[i % KINDS];
        bytes stored = cpu_encoded(&s->params, s->raw);
        free(cpu_decoded(stored, s->size).data);
        free(stored.data);
        level = i == KINDS ? (size_t)blocks_held : level;
    }
    assert_int_equal(blocks_held, level);
    for (unsigned i = 0; i < KINDS; i++)
        free_sample(&samples[i]);
}

int main(int argc, char **argv)
{
    setenv("H5WARP_BACKEND", "cpu", 1); /* CUDA's driver would have its allocations fail too */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_allocation_fails_in_turn),
        cmocka_unit_test(an_oversized_header_is_refused_before_any_allocation),
        cmocka_unit_test(memory_stays_level_over_100000_chunks),
    };
    return RUN_TESTS(tests, argc, argv);
}
