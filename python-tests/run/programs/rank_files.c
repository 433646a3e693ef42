/* Each rank writes a file of its own, and then, independently, its part of a file that all share. */
#include <hdf5.h>
#include <mpi.h>
#include <stdio.h>

enum { ROWS = 256, COLUMNS = 256 };
static float values[ROWS][COLUMNS];

static int write_rows(const char *name, hid_t access, hsize_t first_row, hsize_t rows)
{
    hsize_t count[] = {ROWS, COLUMNS};
    hid_t file = H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    hid_t in_file = H5Screate_simple(2, (hsize_t[]){rows, COLUMNS}, NULL);
    hid_t dataset = H5Dcreate2(file, "d", H5T_NATIVE_FLOAT, in_file, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    return H5Sselect_hyperslab(in_file, H5S_SELECT_SET, (hsize_t[]){first_row, 0}, NULL, count, NULL) < 0 ||
           H5Dwrite(dataset, H5T_NATIVE_FLOAT, H5Screate_simple(2, count, NULL), in_file, H5P_DEFAULT,
                    values) < 0 ||
           H5Dclose(dataset) < 0 || H5Fclose(file) < 0;
}

int main(int argc, char **argv)
{
    int rank, ranks;
    char name[32];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int row = 0; row < ROWS; row++)
        values[row][row] = (float)rank + 1;
    snprintf(name, sizeof name, "rank%d.h5", rank);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    int failed = write_rows(name, H5P_DEFAULT, 0, ROWS) ||
                 H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL) < 0 ||
                 write_rows("shared.h5", access, (hsize_t)rank * ROWS, (hsize_t)ranks * ROWS) ||
                 H5Pclose(access) < 0;
    MPI_Finalize();
    return failed;
}
