/* Twin datasets, and calls that put the array where a test wants it. */
#include "tests/dataset_support.h"

#include "codec/device_memory.h"

#include <math.h>
#include <stdlib.h>

static place current_place;
static uint64_t random_state;

uint32_t random_below(uint32_t limit)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(random_state >> 33) % limit;
}

hid_t begin_in(place where, bool latest_format)
{
#ifdef EMULATED
    emulator_guard_device_memory();
#endif
    h5warp_system system;
    assert_int_equal(h5warp_probe(&system), H5WARP_OK);
    if (where != HOST && !system.gpu_usable)
        skip();
    current_place = where;
    random_state = 41700 + latest_format;
    assert_true(h5warp_register() >= 0);

    static int files;
    char name[32];
    (void)snprintf(name, sizeof name, "in-memory-%d", files++);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_core(access, 1 << 20, false);
    if (latest_format)
        H5Pset_libver_bounds(access, H5F_LIBVER_LATEST, H5F_LIBVER_LATEST);
    hid_t file = H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    H5Pclose(access);
    assert_true(file >= 0);
    return file;
}

void end_test(hid_t file)
{
#ifdef EMULATED
    h5warp_release_memory();
    assert_in_range(emulator_bytes_allocated(), 0, 1000); /* each stream and event counts as a byte */
#endif
    assert_int_equal(H5Fget_obj_count(file, H5F_OBJ_ALL), 1);
    assert_int_equal(H5Iget_ref(file), 1);
    assert_true(H5Fclose(file) >= 0);
}

hid_t chunked(int rank, const hsize_t *chunk)
{
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    assert_true(H5Pset_chunk(creation, rank, chunk) >= 0);
    return creation;
}

twins create_twins(hid_t file, hid_t type, int rank, const hsize_t *dims, hid_t creation)
{
    hid_t space = H5Screate_simple(rank, dims, NULL), uncached = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk_cache(uncached, 0, 0, 1);
    twins pair = {H5Dcreate_anon(file, type, space, creation, H5P_DEFAULT),
                  H5Dcreate_anon(file, type, space, creation, uncached)};
    assert_true(pair.ours >= 0 && pair.theirs >= 0);
    H5Pclose(uncached);
    H5Pclose(creation);
    H5Sclose(space);
    return pair;
}

void close_twins(twins pair)
{
    assert_true(H5Dclose(pair.ours) >= 0 && H5Dclose(pair.theirs) >= 0);
}

static void copy_array(void *to, const void *from, size_t size)
{
    if (current_place == GPU)
        assert_int_equal(hw_device_copy(0, to, from, size, NULL), H5WARP_OK);
    else
        memcpy(to, from, size);
}

/* 0 makes none fail. */
static void fail_cuda_call(long number)
{
#ifdef EMULATED
    emulator_fail_after(number - 1, false);
#else
    assert_int_equal(number, 0);
#endif
}

h5warp_status try_call(hid_t dataset, const call *c, bool writing, void *array, h5warp_report *report)
{
    size_t size = c->bytes + c->misalignment;
    uint8_t *block = current_place == GPU ? hw_device_alloc(0, size) : malloc(size);
    assert_non_null(block);
    uint8_t *copy = block + c->misalignment;
    copy_array(copy, array, c->bytes);

    h5warp_settings settings = {.size = sizeof settings,
                                .backend = current_place == HOST ? H5WARP_BACKEND_CPU : H5WARP_BACKEND_GPU};
    h5warp_options options = {
        .size = sizeof options, .memory_limit = c->memory_limit, .report = report, .settings = &settings};
    fail_cuda_call(c->failing_cuda_call);
    h5warp_status status =
        writing
            ? h5warp_write(dataset, c->type, c->memory_space, c->file_space, c->transfer_list, copy, &options)
            : h5warp_read(dataset, c->type, c->memory_space, c->file_space, c->transfer_list, copy, &options);
    fail_cuda_call(0);

    copy_array(array, copy, c->bytes);
    current_place == GPU ? hw_device_free(block) : free(block);
    return status;
}

static uint64_t must_call(hid_t dataset, const call *c, bool writing, void *array)
{
    h5warp_report report;
    if (try_call(dataset, c, writing, array, &report) != H5WARP_OK)
        fail_msg("%s", h5warp_last_error());
    return report.chunks;
}

uint64_t write_both(twins pair, const call *c, void *array)
{
    /* Ours goes first, so that any change it made to the array would show in the twin. */
    uint64_t chunks = must_call(pair.ours, c, true, array);
    assert_true(H5Dwrite(pair.theirs, c->type, c->memory_space, c->file_space, c->transfer_list, array) >= 0);
    return chunks;
}

uint64_t assert_reads_agree(twins pair, const call *c)
{
    uint8_t *ours = malloc(c->bytes), *theirs = malloc(c->bytes);
    for (size_t i = 0; i < c->bytes; i++)
        ours[i] = theirs[i] = (uint8_t)(i * 7 + 1);
    uint64_t chunks = must_call(pair.ours, c, false, ours);
    assert_true(H5Dread(pair.theirs, c->type, c->memory_space, c->file_space, c->transfer_list, theirs) >= 0);
    assert_true(memcmp(ours, theirs, c->bytes) == 0);
    free(ours);
    free(theirs);
    return chunks;
}

static uint8_t *read_stored(hid_t dataset, const hsize_t *origin, hsize_t *size, uint32_t *mask)
{
    assert_true(H5Dget_chunk_storage_size(dataset, origin, size) >= 0);
    uint8_t *bytes = malloc(*size);
#if H5_VERS_MAJOR >= 2
    assert_true(H5Dread_chunk2(dataset, H5P_DEFAULT, origin, mask, bytes, &(size_t){*size}) >= 0);
#else
    assert_true(H5Dread_chunk(dataset, H5P_DEFAULT, origin, mask, bytes) >= 0);
#endif
    return bytes;
}

void assert_same_chunks(twins pair)
{
    hsize_t our_count, their_count;
    hid_t space = H5Dget_space(pair.ours);
    assert_true(H5Dget_num_chunks(pair.ours, space, &our_count) >= 0);
    assert_true(H5Dget_num_chunks(pair.theirs, space, &their_count) >= 0);
    assert_int_equal(our_count, their_count);
    for (hsize_t i = 0; i < their_count; i++) {
        hsize_t origin[H5S_MAX_RANK], our_size, their_size;
        uint32_t our_mask, their_mask;
        assert_true(H5Dget_chunk_info(pair.theirs, space, i, origin, NULL, NULL, NULL) >= 0);
        uint8_t *ours = read_stored(pair.ours, origin, &our_size, &our_mask);
        uint8_t *theirs = read_stored(pair.theirs, origin, &their_size, &their_mask);
        assert_int_equal(our_mask, their_mask);
        assert_int_equal(our_size, their_size);
        assert_true(memcmp(ours, theirs, our_size) == 0);
        free(ours);
        free(theirs);
    }
    H5Sclose(space);
}

void *make_values(hid_t type, size_t count)
{
    size_t size = H5Tget_size(type);
    double *values = calloc(count, size > sizeof(double) ? size : sizeof(double));
    double phase = random_below(100);
    if (H5Tget_class(type) != H5T_INTEGER && H5Tget_class(type) != H5T_FLOAT) {
        for (size_t i = 0; i < count * size; i++)
            ((uint8_t *)values)[i] = (uint8_t)('0' + random_below(16));
        return values;
    }
    for (size_t i = 0; i < count; i++)
        values[i] = 100 * sin(phase + (double)i / 23) + random_below(1000) / 999.0;
    assert_true(H5Tconvert(H5T_NATIVE_DOUBLE, type, count, values, NULL, H5P_DEFAULT) >= 0);
    return values;
}
