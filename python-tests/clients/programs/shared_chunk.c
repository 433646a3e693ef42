/* Threads write their own parts of the same chunks: some with h5warp_write, one with H5Dwrite, and one from a
 * callback, where it holds HDF5's lock already. Prints the number of values that were lost. */
#include <h5warp_dataset.h>

#include <pthread.h>
#include <stdio.h>

enum { ROWS = 4, PART = 4096, ROUNDS = 25 };
enum { BATCHED, ALSO_BATCHED, PLAIN, FROM_CALLBACK, WRITERS };

static hid_t file, dataset;
static int round_number, values[ROWS][WRITERS * PART];

static herr_t write_part(int writer)
{
    hid_t space = H5Dget_space(dataset);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){0, (hsize_t)writer * PART}, NULL,
                        (hsize_t[]){ROWS, PART}, NULL);
    herr_t result = writer == PLAIN ? H5Dwrite(dataset, H5T_NATIVE_INT, space, space, H5P_DEFAULT, values)
                                    : -(herr_t)h5warp_write(dataset, H5T_NATIVE_INT, space, space,
                                                            H5P_DEFAULT, values, NULL);
    H5Sclose(space);
    return result;
}

static herr_t write_in_callback(hid_t group, const char *name, const H5L_info_t *link, void *unused)
{
    (void)group, (void)name, (void)link, (void)unused;
    return write_part(FROM_CALLBACK);
}

static void *run_writer(void *which)
{
    int writer = *(int *)which;
    herr_t result = writer == FROM_CALLBACK
                        ? H5Literate(file, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, write_in_callback, NULL)
                        : write_part(writer);
    return result < 0 ? which : NULL;
}

static int value_at(int column)
{
    return round_number * column % 1009 + round_number;
}

/* Returns the number of wrong values, or -1. */
static int run_round(void)
{
    pthread_t threads[WRITERS];
    int writers[WRITERS], failures = 0, lost = 0;
    for (int row = 0; row < ROWS; row++)
        for (int column = 0; column < WRITERS * PART; column++)
            values[row][column] = value_at(column);
    for (int i = 0; i < WRITERS; i++) {
        writers[i] = i;
        if (pthread_create(&threads[i], NULL, run_writer, &writers[i]) != 0)
            return -1;
    }
    for (int i = 0; i < WRITERS; i++) {
        void *failure;
        failures += pthread_join(threads[i], &failure) != 0 || failure;
    }
    if (failures || H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) < 0)
        return -1;
    for (int row = 0; row < ROWS; row++)
        for (int column = 0; column < WRITERS * PART; column++)
            lost += values[row][column] != value_at(column);
    return lost;
}

int main(int argc, char **argv)
{
    hbool_t is_thread_safe = 0;
    if (argc != 2 || h5warp_register() < 0 || H5is_library_threadsafe(&is_thread_safe) < 0)
        return 1;
    if (!is_thread_safe)
        return puts("not thread-safe") < 0;
    hsize_t columns = (hsize_t)WRITERS * PART;
    hid_t space = H5Screate_simple(2, (hsize_t[]){ROWS, columns}, NULL),
          creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, 2, (hsize_t[]){ROWS / 2, columns});
    h5warp_set_lossless(creation);
    file = H5Fcreate(argv[1], H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    dataset = H5Dcreate2(file, "data", H5T_NATIVE_INT, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    int lost = 0;
    for (round_number = 1; round_number <= ROUNDS; round_number++) {
        int wrong = run_round();
        if (wrong < 0)
            return 1;
        lost += wrong;
    }
    printf("%d lost\n", lost);
    return H5Dclose(dataset) < 0 || H5Fclose(file) < 0;
}
