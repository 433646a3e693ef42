/* Goes through each form of HDF5's calls that the launcher hooks, with nothing of h5warp's, and checks the
 * values. It writes calls.h5. */
#include <hdf5.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : (printf("line %d failed\n", __LINE__), exit(1)))

enum { PLANES = 4, ROWS = 256, COLUMNS = 256, THREADS = 4 };
static float values[PLANES][ROWS][COLUMNS], back[PLANES][ROWS][COLUMNS];
static hid_t shared_dataset;

static void check_and_close(hid_t dataset)
{
    memset(back, 0, sizeof back);
    CHECK(H5Dread(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, back) >= 0);
    CHECK(memcmp((char *)values, (char *)back, sizeof back) == 0);
    hid_t creation = H5Dget_create_plist(dataset);
    CHECK(H5Pget_nfilters(creation) == 0 && H5Pclose(creation) >= 0 && H5Dclose(dataset) >= 0);
}

static void write_and_check(hid_t dataset)
{
    CHECK(H5Dwrite(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0);
    check_and_close(dataset);
}

/* Each thread's band crosses every chunk. */
static void *write_band(void *number)
{
    hid_t space = H5Dget_space(shared_dataset);
    hsize_t start[] = {0, *(int *)number * (hsize_t)ROWS / THREADS, 0},
            count[] = {PLANES, ROWS / THREADS, COLUMNS};
    CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL) >= 0);
    CHECK(H5Dwrite(shared_dataset, H5T_NATIVE_FLOAT, space, space, H5P_DEFAULT, values) >= 0 &&
          H5Sclose(space) >= 0);
    return NULL;
}

static void write_from_threads(hid_t dataset)
{
    hbool_t safe = 0;
    pthread_t threads[THREADS];
    int numbers[THREADS] = {0, 1, 2, 3};
    H5is_library_threadsafe(&safe);
    shared_dataset = dataset;
    for (int i = 0; i < THREADS; i++)
        CHECK(safe ? !pthread_create(&threads[i], NULL, write_band, &numbers[i]) : !write_band(&numbers[i]));
    for (int i = 0; i < THREADS && safe; i++)
        pthread_join(threads[i], NULL);
    check_and_close(dataset);
}

/* HDF5 holds its lock around a callback. */
static herr_t check_link(hid_t group, const char *name, const H5L_info_t *info, void *count)
{
    (void)info;
    check_and_close(H5Oopen(group, name, H5P_DEFAULT));
    ++*(int *)count;
    return 0;
}

static void use_later_calls(hid_t file, hid_t space)
{
#if H5_VERSION_GE(1, 14, 0)
    hid_t events = H5EScreate(), type = H5T_NATIVE_FLOAT, types[] = {type, type}, all[] = {H5S_ALL, H5S_ALL};
    hid_t both[] = {
        H5Dcreate_async(file, "async", type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT, events),
        H5Dcreate2(file, "multi", type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)};
    CHECK(H5Dwrite_async(both[0], type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values, events) >= 0);
    CHECK(H5Dread_multi(1, both, types, all, all, H5P_DEFAULT, (void *[]){back}) >= 0);
    CHECK(H5Dwrite_multi(2, both, types, all, all, H5P_DEFAULT, (const void *[]){back, back}) >= 0);
    size_t left;
    hbool_t failed;
    CHECK(H5ESwait(events, H5ES_WAIT_FOREVER, &left, &failed) >= 0 && !left && !failed &&
          H5ESclose(events) >= 0);
    check_and_close(both[0]);
    check_and_close(both[1]);
#else
    (void)file, (void)space;
#endif
}

static void use_direct_calls(hid_t file, hid_t space)
{
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    CHECK(H5Pset_chunk(creation, 3, (hsize_t[]){1, ROWS, COLUMNS}) >= 0);
    hid_t dataset = H5Dcreate2(file, "direct", H5T_NATIVE_FLOAT, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    for (hsize_t offset[3] = {0}, size; offset[0] < PLANES; offset[0]++) {
        uint32_t mask = 1;
        CHECK(H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, offset, sizeof *values, values[offset[0]]) >= 0);
        CHECK(H5Dget_chunk_storage_size(dataset, offset, &size) >= 0 && size == sizeof *values);
#if H5_VERS_MAJOR >= 2
        CHECK(H5Dread_chunk2(dataset, H5P_DEFAULT, offset, &mask, back, &(size_t){sizeof *back}) >= 0);
#else
        CHECK(H5Dread_chunk(dataset, H5P_DEFAULT, offset, &mask, back) >= 0);
#endif
        CHECK(mask == 0 && memcmp((char *)values[offset[0]], (char *)back, size) == 0);
    }
    CHECK(H5Pget_nfilters(creation) == 0 && H5Pclose(creation) >= 0);
    check_and_close(dataset);
}

int main(void)
{
    for (size_t i = 0; i < sizeof values / sizeof(float); i++)
        ((float *)values)[i] = (float)(i % 1009) / 8;
    hid_t file = H5Fcreate("calls.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT), type = H5T_NATIVE_FLOAT;
    hid_t space = H5Screate_simple(3, (hsize_t[]){PLANES, ROWS, COLUMNS}, NULL);
    write_and_check(H5Dcreate1(file, "first", type, space, H5P_DEFAULT));
    write_from_threads(H5Dcreate2(file, "threads", type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    hid_t anonymous = H5Dcreate_anon(file, type, space, H5P_DEFAULT, H5P_DEFAULT);
    CHECK(H5Olink(anonymous, file, "anonymous", H5P_DEFAULT, H5P_DEFAULT) >= 0);
    write_and_check(anonymous);
    use_later_calls(file, space);
    use_direct_calls(file, space);
    CHECK(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL) == 1 && H5Fclose(file) >= 0);

    CHECK(H5close() >= 0); /* which forgets the filter, and starts identifiers anew */
    int count = 0;
    file = H5Fopen("calls.h5", H5F_ACC_RDONLY, H5P_DEFAULT);
    check_and_close(H5Dopen1(file, "first"));
    CHECK(H5Literate(file, H5_INDEX_NAME, H5_ITER_INC, NULL, check_link, &count) >= 0 && count >= 4);
    /* Each of these prints one error. */
    CHECK(H5Dread(file, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, back) < 0);
    CHECK(H5Dwrite(H5Dopen1(file, "first"), H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, back) < 0);
    CHECK(H5Dcreate2(file, "bad", file, file, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT) < 0);
    return 0;
}
