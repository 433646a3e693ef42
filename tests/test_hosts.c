/* The codec inside programs that have set the floating-point unit their own way, or hand it awkward buffers.
 */
#include "codec/backend.h"
#include "tests/backends.h"
#include "tests/testing.h"

#include <fenv.h>
#include <float.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <xmmintrin.h>
#define GET_CONTROLS() (_mm_getcsr() & ~0x3fU)
#define SET_CONTROLS(controls) _mm_setcsr(controls)
#define FLUSH_TO_ZERO 0x8040U
#else
#define GET_CONTROLS() __builtin_aarch64_get_fpcr()
#define SET_CONTROLS(controls) __builtin_aarch64_set_fpcr(controls)
#define FLUSH_TO_ZERO (1U << 24)
#endif

enum { FLUSHING, UPWARD, DOWNWARD, TOWARD_ZERO, TRAPPING, HABITS };

static void adopt(unsigned habit)
{
    if (habit == FLUSHING)
        SET_CONTROLS(GET_CONTROLS() | FLUSH_TO_ZERO);
    else if (habit == TRAPPING)
        feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
    else
        fesetround(habit == UPWARD ? FE_UPWARD : habit == DOWNWARD ? FE_DOWNWARD : FE_TOWARDZERO);
}

/* Whether the public functions, given these buffers, do what the CPU does with ordinary ones. `stored` gives
 * the place for so many bytes. */
static bool codes_as_usual(const sample *s, unsigned habit, uint8_t *raw, uint8_t *(*stored)(size_t size))
{
    bytes expected = cpu_searched(&s->params, s->raw), values = cpu_decoded(expected, s->size);
    size_t bound = h5warp_encode_bound(s->size), size = 0;
    feclearexcept(FE_ALL_EXCEPT);
    if (habit < HABITS)
        adopt(habit);
    unsigned controls = GET_CONTROLS();
    h5warp_settings settings = {.size = sizeof settings, .level = (int32_t)tested_level()};
    bool usual = hw_encode_single(&s->params, &settings, memcpy(raw, s->raw, s->size), stored(bound),
                                  &size) == H5WARP_OK &&
                 same_bytes(s, "encoding", expected.data, expected.size, stored(bound), size) &&
                 h5warp_decode(memcpy(stored(size), expected.data, size), size, memset(raw, 1, s->size),
                               s->size) == H5WARP_OK &&
                 same_bytes(s, "decoding", values.data, values.size, raw, s->size);
    bool restored = GET_CONTROLS() == controls;
    fesetenv(FE_DFL_ENV);
    free(expected.data);
    free(values.data);
    return (usual && restored) || complain(s, "habit %u; the controls %s; the last error is \"%s\"", habit,
                                           restored ? "are as they were" : "changed", h5warp_last_error());
}

/* Each lies between pages that cannot be touched. */
enum { ARENA = 64 << 20 };
static uint8_t *arenas[2];

static int map_arenas(void)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    for (int i = 0; i < 2; i++) {
        uint8_t *memory = mmap(NULL, ARENA + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED || mprotect(arenas[i] = memory + page, ARENA, PROT_READ | PROT_WRITE))
            return -1;
    }
    return 0;
}

static uint8_t *at_the_start(size_t size)
{
    (void)size;
    return arenas[1];
}

static uint8_t *at_the_end(size_t size)
{
    return arenas[1] + ARENA - size;
}

static uint8_t *askew(size_t size)
{
    return arenas[1] + 1 + size % 7;
}

static bool habits_change_nothing(const sample *s)
{
    return codes_as_usual(s, FLUSHING, arenas[0], at_the_start) &&
           codes_as_usual(s, TRAPPING, arenas[0], at_the_start) &&
           codes_as_usual(s, UPWARD + s->number % 3, arenas[0], at_the_start);
}

TEST(flushing_rounding_and_trapping_change_nothing)
{
    use_cpu(true, 3);
    assert_int_equal(count_failures(SMALL_SAMPLES, habits_change_nothing), 0);
}

TEST(nor_do_they_change_which_bounds_are_valid)
{
    const double bounds[] = {DBL_TRUE_MIN, DBL_MAX, 0, -0.0, -DBL_TRUE_MIN, INFINITY, NAN, -NAN};
    h5warp_params params = {.layout = plain_layout(H5WARP_FLOAT, 8, 1, 1, 1, 9), .mode = H5WARP_ABSOLUTE};
    for (size_t i = 0; i < COUNT(bounds) * HABITS; i++) {
        params.bound = bounds[i / HABITS];
        feclearexcept(FE_ALL_EXCEPT);
        adopt(i % HABITS);
        h5warp_status status = h5warp_check_params(&params);
        fesetenv(FE_DFL_ENV);
        assert_int_equal(status, i / HABITS < 2 ? H5WARP_OK : H5WARP_ERROR_ARGUMENT);
    }
}

static bool any_buffers_will_do(const sample *s)
{
    return codes_as_usual(s, HABITS, arenas[0] + ARENA - s->size, at_the_end) &&
           codes_as_usual(s, HABITS, arenas[0] + 1 + s->number % 15, askew);
}

TEST(buffers_may_be_misaligned_or_end_at_a_guard_page)
{
    assert_int_equal(count_failures(SMALL_SAMPLES, any_buffers_will_do), 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flushing_rounding_and_trapping_change_nothing),
        cmocka_unit_test(nor_do_they_change_which_bounds_are_valid),
        cmocka_unit_test(buffers_may_be_misaligned_or_end_at_a_guard_page),
    };
    /* CUDA is not to start, if it is wanted, under one of these habits. */
    return hw_check_backend() || map_arenas() || RUN_TESTS(tests, argc, argv);
}
