/* What the tests of h5warp_write and h5warp_read share. Each test runs once for each place where an array
 * can be, and takes HDF5's own calls on a twin dataset as the truth. */
#ifndef H5WARP_TESTS_DATASET_SUPPORT_H
#define H5WARP_TESTS_DATASET_SUPPORT_H

#include "h5warp_dataset.h"
#include "tests/testing.h"

#include <stdbool.h>

#ifdef EMULATED
#include <cuda_runtime_api.h>
#endif

/* Where the array is, and in the second case what codes it. The GPU is the emulator if EMULATED is defined.
 */
typedef enum place { HOST, HOST_VIA_GPU, GPU } place;

/* Begins a test, or skips it if there is no such place here. Returns an empty file in memory. */
hid_t begin_in(place where, bool latest_format);
/* Checks that nothing but the test's own objects was left open, and closes those. */
void end_test(hid_t file);

#define IN_PLACE(test, where)                                                                                \
    {                                                                                                        \
#test " in " #where, test, NULL, NULL, &(place)                                                      \
        {                                                                                                    \
            where                                                                                            \
        }                                                                                                    \
    }
#define IN_EACH_PLACE(test) IN_PLACE(test, HOST), IN_PLACE(test, HOST_VIA_GPU), IN_PLACE(test, GPU)

typedef struct twins {
    hid_t ours, theirs;
} twins;

/* HDF5's twin has no chunk cache, so that it codes a chunk at each write, as ours does. */
twins create_twins(hid_t file, hid_t type, int rank, const hsize_t *dims, hid_t creation);
void close_twins(twins pair);
hid_t chunked(int rank, const hsize_t *chunk);

typedef struct call {
    hid_t type, memory_space, file_space, transfer_list;
    size_t bytes; /* in the whole array */
    size_t memory_limit;
    size_t misalignment;
    long failing_cuda_call; /* on the emulator, if not 0: which one fails, counting from 1 */
} call;

/* Calls h5warp_write or h5warp_read with a copy of `array` that is in the test's place. */
h5warp_status try_call(hid_t dataset, const call *c, bool writing, void *array, h5warp_report *report);

/* Both return the number of chunks that ours took directly. */
uint64_t write_both(twins pair, const call *c, void *array);
uint64_t assert_reads_agree(twins pair, const call *c);

void assert_same_chunks(twins pair);

uint32_t random_below(uint32_t limit);
/* A noisy wave in any numeric type, or bytes in any other. The caller frees it. */
void *make_values(hid_t type, size_t count);

#endif
