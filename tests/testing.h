/* cmocka, with the headers that it needs first. */
#ifndef H5WARP_TESTS_TESTING_H
#define H5WARP_TESTS_TESTING_H

#include "h5warp_codec.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/* A program's argument, such as "gpu_*", picks tests by name. */
#define RUN_TESTS(tests, argc, argv)                                                                         \
    (cmocka_set_test_filter((argc) > 1 ? (argv)[1] : "*"), cmocka_run_group_tests(tests, NULL, NULL))

static inline void assert_refused(h5warp_status status, h5warp_status expected, const char *words)
{
    assert_int_equal(status, expected);
    if (!strstr(h5warp_last_error(), words))
        fail_msg("\"%s\" does not say \"%s\"", h5warp_last_error(), words);
}

#endif
