/* Writes a netCDF-4 variable with an error of at most 0.01. docs/netcdf.md has the commands. */
#include <netcdf.h>
#include <netcdf_filter.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { H5WARP_FILTER_ID = 41700, STEPS = 4, ROWS = 360, COLUMNS = 720 };

static float step_values[ROWS][COLUMNS];

static void check(int status)
{
    if (status != NC_NOERR) {
        fprintf(stderr, "%s\n", nc_strerror(status));
        exit(1);
    }
}

int main(int argc, char **argv)
{
    int file, dimensions[3], variable;
    check(nc_create(argc > 1 ? argv[1] : "example.nc", NC_NETCDF4, &file));
    check(nc_def_dim(file, "time", NC_UNLIMITED, &dimensions[0]));
    check(nc_def_dim(file, "lat", ROWS, &dimensions[1]));
    check(nc_def_dim(file, "lon", COLUMNS, &dimensions[2]));
    check(nc_def_var(file, "temp", NC_FLOAT, 3, dimensions, &variable));

    /* A chunk is one step, so that each is compressed once. */
    const size_t step_shape[] = {1, ROWS, COLUMNS};
    const unsigned setting[] = {1, 1, 2}; /* an absolute bound of 1 / 10^2 */
    check(nc_def_var_chunking(file, variable, NC_CHUNKED, step_shape));
    check(nc_def_var_filter(file, variable, H5WARP_FILTER_ID, 3, setting));

    for (size_t step = 0; step < STEPS; step++) {
        for (int row = 0; row < ROWS; row++)
            for (int column = 0; column < COLUMNS; column++)
                step_values[row][column] =
                    (float)(280 + 20 * sin(row * 0.02) * cos(column * 0.03 + (double)step));
        const size_t start[] = {step, 0, 0};
        check(nc_put_vara_float(file, variable, start, step_shape, &step_values[0][0]));
    }
    check(nc_close(file));
    return 0;
}
