/* Diffuses heat on the GPU, and appends snapshots to a file straight from device memory. It then reads the
 * last one back to the device, as a restart would. docs/dataset.md has the commands. */
#include <h5warp_dataset.h>

#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>

/* The grid has a cold wall one cell thick, which is not stored. */
enum { EDGE = 256, WALLED = EDGE + 2, SNAPSHOTS = 4, STEPS_BETWEEN = 50 };

static const double bound = 1e-3;
static const size_t grid_bytes = sizeof(float) * WALLED * WALLED * WALLED;
static const dim3 rows(EDGE, EDGE); /* a block for each row, and a thread for each cell */

static void require(bool holds, const char *cause)
{
    if (!holds) {
        fprintf(stderr, "heat: %s\n", cause);
        exit(1);
    }
}

static void check(cudaError_t error)
{
    require(error == cudaSuccess, cudaGetErrorString(error));
}

static void check(h5warp_status status)
{
    require(status == H5WARP_OK, h5warp_last_error());
}

/* ---- The simulation ---- */

static __device__ int own_cell()
{
    return ((blockIdx.y + 1) * WALLED + blockIdx.x + 1) * WALLED + threadIdx.x + 1;
}

static __global__ void warm_up(float *grid)
{
    float x = threadIdx.x, y = blockIdx.x, z = blockIdx.y;
    grid[own_cell()] =
        sinf(0.11f * x + 2 * cosf(0.05f * z)) * cosf(0.07f * y + sinf(0.04f * x)) > 0.3f ? 100 : 20;
}

static __global__ void diffuse(const float *old, float *grid)
{
    const int i = own_cell(), row = WALLED, plane = WALLED * WALLED;
    float around = old[i - 1] + old[i + 1] + old[i - row] + old[i + row] + old[i - plane] + old[i + plane];
    grid[i] = old[i] + 0.125f * (around - 6 * old[i]);
}

static __global__ void count_beyond(const float *first, const float *second, double limit, int *count)
{
    if (!(fabs((double)first[own_cell()] - second[own_cell()]) <= limit))
        atomicAdd(count, 1);
}

/* ---- The file ---- */

static hid_t create_dataset(hid_t file)
{
    const hsize_t shape[] = {SNAPSHOTS, EDGE, EDGE, EDGE}, chunk[] = {1, 64, 128, 128};
    hid_t space = H5Screate_simple(4, shape, NULL), properties = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(properties, 4, chunk);
    h5warp_set_absolute(properties, bound);
    hid_t dataset =
        H5Dcreate2(file, "temperature", H5T_IEEE_F32LE, space, H5P_DEFAULT, properties, H5P_DEFAULT);
    require(dataset >= 0, "cannot create the dataset");
    H5Pclose(properties);
    H5Sclose(space);
    return dataset;
}

static hid_t select_inside_wall()
{
    const hsize_t shape[] = {WALLED, WALLED, WALLED}, start[] = {1, 1, 1}, count[] = {EDGE, EDGE, EDGE};
    hid_t space = H5Screate_simple(3, shape, NULL);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL);
    return space;
}

static void select_snapshot(hid_t space, hsize_t snapshot)
{
    const hsize_t start[] = {snapshot, 0, 0, 0}, count[] = {1, EDGE, EDGE, EDGE};
    H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL);
}

int main(int argc, char **argv)
{
    int devices = 0, *beyond;
    require(cudaGetDeviceCount(&devices) == cudaSuccess && devices > 0, "there is no usable GPU");
    cudaStream_t stream;
    float *grid, *spare;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    check(cudaMalloc(&grid, grid_bytes));
    check(cudaMalloc(&spare, grid_bytes));
    check(cudaMalloc(&beyond, sizeof *beyond));
    check(cudaMemsetAsync(grid, 0, grid_bytes, stream));
    check(cudaMemsetAsync(spare, 0, grid_bytes, stream));
    check(cudaMemsetAsync(beyond, 0, sizeof *beyond, stream));

    require(h5warp_register() >= 0, "cannot register the filter");
    hid_t file = H5Fcreate(argc > 1 ? argv[1] : "heat.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t dataset = create_dataset(file), in_file = H5Dget_space(dataset), in_grid = select_inside_wall();
    h5warp_options options = H5WARP_OPTIONS_INIT;
    options.stream = stream;

    warm_up<<<rows, EDGE, 0, stream>>>(grid);
    for (int snapshot = 0; snapshot < SNAPSHOTS; snapshot++) {
        for (int step = 0; step < STEPS_BETWEEN; step += 2) {
            diffuse<<<rows, EDGE, 0, stream>>>(grid, spare);
            diffuse<<<rows, EDGE, 0, stream>>>(spare, grid);
        }
        check(cudaGetLastError());
        /* The write follows the kernels on the stream, so there is no need to wait for them here. */
        select_snapshot(in_file, snapshot);
        check(h5warp_write(dataset, H5T_NATIVE_FLOAT, in_grid, in_file, H5P_DEFAULT, grid, &options));
    }

    int errors;
    check(h5warp_read(dataset, H5T_NATIVE_FLOAT, in_grid, in_file, H5P_DEFAULT, spare, &options));
    count_beyond<<<rows, EDGE, 0, stream>>>(grid, spare, bound, beyond);
    check(cudaGetLastError());
    check(cudaMemcpyAsync(&errors, beyond, sizeof errors, cudaMemcpyDeviceToHost, stream));
    check(cudaStreamSynchronize(stream));
    double raw_bytes = (double)sizeof(float) * SNAPSHOTS * EDGE * EDGE * EDGE;
    printf("ratio %.1f, %d values beyond the bound\n", raw_bytes / H5Dget_storage_size(dataset), errors);

    H5Sclose(in_grid);
    H5Sclose(in_file);
    require(H5Dclose(dataset) >= 0 && H5Fclose(file) >= 0, "cannot close the file");
    return errors > 0;
}
