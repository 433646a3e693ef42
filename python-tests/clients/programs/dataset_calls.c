/* Writes 0, 1, 2, ... with h5warp_write, each MPI rank its share if HDF5 is parallel. The first rank alone
 * then reads it all, and prints the chunks that it wrote and read directly. */
#include <h5warp_dataset.h>

#include <stdio.h>

enum { COUNT = 8000, CHUNK = 1000 };

static int values[COUNT];

static int write_and_read(const char *path, hid_t access, hid_t transfer, int rank, int ranks)
{
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    hid_t space = H5Screate_simple(1, (hsize_t[]){COUNT}, NULL), creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, 1, (hsize_t[]){CHUNK});
    h5warp_set_lossless(creation);
    hid_t dataset = H5Dcreate2(file, "data", H5T_NATIVE_INT, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    hsize_t share = COUNT / ranks, start = rank * share;
    H5Sselect_hyperslab(space, H5S_SELECT_SET, &start, NULL, &share, NULL);
    for (int i = 0; i < COUNT; i++)
        values[i] = i;

    h5warp_report written, read;
    h5warp_options options = {.size = sizeof options, .report = &written};
    if (h5warp_write(dataset, H5T_NATIVE_INT, H5S_ALL, space, transfer, values, &options) != H5WARP_OK)
        return -1;
    H5Fflush(file, H5F_SCOPE_GLOBAL);
    if (rank == 0) {
        memset(values, 0, sizeof values);
        options.report = &read;
        if (h5warp_read(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values, &options) !=
            H5WARP_OK)
            return -1;
        printf("wrote %d, read %d, last %d\n", (int)written.chunks, (int)read.chunks, values[COUNT - 1]);
    }
    return H5Dclose(dataset) < 0 ? -1 : H5Fclose(file);
}

int main(int argc, char **argv)
{
    int rank = 0, ranks = 1;
#ifdef H5_HAVE_PARALLEL
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
#endif
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), transfer = H5Pcreate(H5P_DATASET_XFER);
#ifdef H5_HAVE_PARALLEL
    if (ranks > 1) {
        H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
        H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE);
    }
#endif
    if (argc != 2 || h5warp_register() < 0 || write_and_read(argv[1], access, transfer, rank, ranks) < 0) {
        (void)fprintf(stderr, "failed: %s\n", h5warp_last_error());
        return 1;
    }
    H5Pclose(transfer);
    H5Pclose(access);
#ifdef H5_HAVE_PARALLEL
    MPI_Finalize();
#endif
    return 0;
}
