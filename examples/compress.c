/* Writes a temperature field with an error of at most 0.01, and reads it back. docs/c.md has the commands. */
#include <h5warp.h>

#include <math.h>
#include <stdio.h>

enum { LEVELS = 32, ROWS = 180, COLUMNS = 360, VALUES = LEVELS * ROWS * COLUMNS };

static const double bound = 0.01;
static float original[VALUES], restored[VALUES];

static void make_field(float *value)
{
    for (int level = 0; level < LEVELS; level++)
        for (int row = 0; row < ROWS; row++)
            for (int column = 0; column < COLUMNS; column++)
                *value++ = (float)(250 - 1.5 * level + 40 * sin(row * 0.0175) +
                                   6 * sin(column * 0.07 + level * 0.2 + 2 * cos(row * 0.09)));
}

static herr_t write_field(const char *path)
{
    const hsize_t shape[] = {LEVELS, ROWS, COLUMNS}, chunk[] = {16, ROWS, COLUMNS};
    hid_t properties = H5Pcreate(H5P_DATASET_CREATE);
    if (H5Pset_chunk(properties, 3, chunk) < 0 || h5warp_set_absolute(properties, bound) < 0)
        return -1;

    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t space = H5Screate_simple(3, shape, NULL);
    hid_t dataset = H5Dcreate2(file, "temp", H5T_IEEE_F32LE, space, H5P_DEFAULT, properties, H5P_DEFAULT);
    if (dataset < 0 || H5Dwrite(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, original) < 0)
        return -1;
    H5Sclose(space);
    H5Pclose(properties);
    /* Chunks that HDF5 has cached are compressed as the dataset closes. */
    return H5Dclose(dataset) < 0 ? -1 : H5Fclose(file);
}

/* Reading takes no call to h5warp. */
static herr_t read_field(const char *path, hsize_t *stored_size)
{
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    hid_t dataset = H5Dopen2(file, "temp", H5P_DEFAULT);
    if (dataset < 0 || H5Dread(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, restored) < 0)
        return -1;
    *stored_size = H5Dget_storage_size(dataset);
    H5Dclose(dataset);
    return H5Fclose(file);
}

int main(int argc, char **argv)
{
    const char *path = argc > 1 ? argv[1] : "example.h5";
    hsize_t stored_size;
    make_field(original);
    if (write_field(path) < 0 || read_field(path, &stored_size) < 0)
        return 1;

    double largest = 0;
    for (int i = 0; i < VALUES; i++)
        largest = fmax(largest, fabs((double)restored[i] - original[i]));
    printf("ratio %.1f, largest error %.6f\n", (double)sizeof original / (double)stored_size, largest);
    return largest <= bound ? 0 : 1;
}
