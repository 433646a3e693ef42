/* Writes the demo's uncompressed file: waves on many scales, with a patch of NaN for land. */
#include <hdf5.h>

#include <math.h>
#include <stdio.h>

enum { LEVELS = 32, ROWS = 256, COLUMNS = 512, WAVES = 9 };

static float field[LEVELS][ROWS][COLUMNS];

static float temperature(int level, int row, int column)
{
    if (hypotf((float)row - 100, (float)column - 300) < 40 + (float)level)
        return NAN;
    float value = 290 - 0.5f * (float)level, amplitude = 8, frequency = 0.015f;
    for (int wave = 0; wave < WAVES; wave++) {
        float along = (float)column * cosf(2.4f * (float)wave) + (float)row * sinf(2.4f * (float)wave);
        value += amplitude * sinf(frequency * (along + (float)level) + 0.1f * value);
        amplitude *= 0.55f;
        frequency *= 1.5f;
    }
    return value;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: sample FILE\n");
        return 2;
    }
    for (int level = 0; level < LEVELS; level++)
        for (int row = 0; row < ROWS; row++)
            for (int column = 0; column < COLUMNS; column++)
                field[level][row][column] = temperature(level, row, column);

    hid_t file = H5Fcreate(argv[1], H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t space = H5Screate_simple(3, (hsize_t[]){LEVELS, ROWS, COLUMNS}, NULL);
    hid_t dataset =
        H5Dcreate2(file, "temperature", H5T_IEEE_F32LE, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    return H5Dwrite(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, field) < 0 ||
           H5Dclose(dataset) < 0 || H5Fclose(file) < 0;
}
