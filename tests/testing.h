/* cmocka, with the headers that it needs first. */
#ifndef H5WARP_TESTS_TESTING_H
#define H5WARP_TESTS_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/* A program's argument, such as "gpu_*", picks tests by name. */
#define RUN_TESTS(tests, argc, argv)                                                                         \
    (cmocka_set_test_filter((argc) > 1 ? (argv)[1] : "*"), cmocka_run_group_tests(tests, NULL, NULL))

#endif
