/* Each MPI rank writes its rows of one dataset with an error of at most 0.01, and then checks the rows of
 * the next rank. docs/mpi.md has the commands. */
#include <h5warp.h>

#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

/* The ranks' shares do not end where chunks do, so neighbours share a chunk. */
enum { ROWS = 1000, COLUMNS = 2048, CHUNK_ROWS = 192 };

static const double bound = 0.01;

typedef struct share {
    hsize_t start[2], shape[2];
    hid_t memory_space, file_space;
} share;

static hid_t check(hid_t result)
{
    if (result < 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
    return result;
}

static float value_at(const share *rows, size_t index)
{
    size_t row = rows->start[0] + index / COLUMNS, column = index % COLUMNS;
    return (float)(280 + 20 * sin((double)row * 0.02) * cos((double)column * 0.03));
}

static share share_of(int rank, int ranks)
{
    hsize_t first = (hsize_t)ROWS * rank / ranks, end = (hsize_t)ROWS * (rank + 1) / ranks;
    share rows = {.start = {first, 0}, .shape = {end - first, COLUMNS}};
    rows.memory_space = check(H5Screate_simple(2, rows.shape, NULL));
    rows.file_space = check(H5Screate_simple(2, (hsize_t[]){ROWS, COLUMNS}, NULL));
    check(H5Sselect_hyperslab(rows.file_space, H5S_SELECT_SET, rows.start, NULL, rows.shape, NULL));
    return rows;
}

static void write_rows(hid_t file, hid_t collective, const share *rows, float *values)
{
    hid_t properties = check(H5Pcreate(H5P_DATASET_CREATE));
    check(H5Pset_chunk(properties, 2, (hsize_t[]){CHUNK_ROWS, COLUMNS}));
    check(h5warp_set_absolute(properties, bound));
    hid_t dataset = check(
        H5Dcreate2(file, "temp", H5T_IEEE_F32LE, rows->file_space, H5P_DEFAULT, properties, H5P_DEFAULT));
    for (size_t i = 0; i < rows->shape[0] * COLUMNS; i++)
        values[i] = value_at(rows, i);
    check(H5Dwrite(dataset, H5T_NATIVE_FLOAT, rows->memory_space, rows->file_space, collective, values));
    check(H5Dclose(dataset));
    check(H5Pclose(properties));
}

static double largest_error(hid_t file, hid_t collective, const share *rows, float *values)
{
    hid_t dataset = check(H5Dopen2(file, "temp", H5P_DEFAULT));
    check(H5Dread(dataset, H5T_NATIVE_FLOAT, rows->memory_space, rows->file_space, collective, values));
    check(H5Dclose(dataset));
    double largest = 0;
    for (size_t i = 0; i < rows->shape[0] * COLUMNS; i++)
        largest = fmax(largest, fabs((double)values[i] - value_at(rows, i)));
    return largest;
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const char *path = argc > 1 ? argv[1] : "example.h5";
    share own = share_of(rank, ranks), next = share_of((rank + 1) % ranks, ranks);
    float *values = malloc((size_t)(ROWS / ranks + 1) * COLUMNS * sizeof *values);
    if (!values)
        return MPI_Abort(MPI_COMM_WORLD, 1);

    /* HDF5 writes to a filtered dataset only collectively. */
    hid_t access = check(H5Pcreate(H5P_FILE_ACCESS)), collective = check(H5Pcreate(H5P_DATASET_XFER));
    check(H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL));
    check(H5Pset_dxpl_mpio(collective, H5FD_MPIO_COLLECTIVE));

    hid_t file = check(H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access));
    write_rows(file, collective, &own, values);
    check(H5Fclose(file));

    file = check(H5Fopen(path, H5F_ACC_RDONLY, access));
    double largest = largest_error(file, collective, &next, values);
    check(H5Fclose(file));

    MPI_Allreduce(MPI_IN_PLACE, &largest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%d ranks, largest error %.6f\n", ranks, largest);
    free(values);
    MPI_Finalize();
    return largest <= bound ? 0 : 1;
}
