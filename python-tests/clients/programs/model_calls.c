/* The calls that dataset_model.py makes, as a shared library that is built for each release of HDF5. A file
 * holds one dataset of 32-bit integers. Each function returns a negative number on failure. */
#include <h5warp_dataset.h>

hid_t open_file(const char *path, int create, int latest_format, size_t cache_bytes)
{
    if (h5warp_register() < 0)
        return -1;
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_cache(access, 0, 101, cache_bytes, 0.75);
    if (latest_format)
        H5Pset_libver_bounds(access, H5F_LIBVER_LATEST, H5F_LIBVER_LATEST);
    hid_t file =
        create ? H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access) : H5Fopen(path, H5F_ACC_RDWR, access);
    H5Pclose(access);
    return file;
}

/* `filters` has a letter for each filter, in order. Returns the kind of chunk index. */
int create_dataset(hid_t file, int rank, const hsize_t *dims, const hsize_t *max_dims, const hsize_t *chunk,
                   const char *filters, const int *fill, int fill_time, int allocation_time)
{
    hid_t space = H5Screate_simple(rank, dims, max_dims), creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, rank, chunk);
    for (; *filters; filters++) {
        if (*filters == 's')
            H5Pset_shuffle(creation);
        else if (*filters == 'f')
            H5Pset_fletcher32(creation);
        else if (*filters == 'g')
            H5Pset_deflate(creation, 2);
        else
            h5warp_set_lossless(creation);
    }
    if (fill)
        H5Pset_fill_value(creation, H5T_NATIVE_INT32, fill);
    H5Pset_fill_time(creation, (H5D_fill_time_t)fill_time);
    H5Pset_alloc_time(creation, (H5D_alloc_time_t)allocation_time);
    hid_t dataset = H5Dcreate2(file, "data", H5T_STD_I32LE, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    H5D_chunk_index_t index = H5D_CHUNK_IDX_NTYPES;
    int failed = H5Dget_chunk_index_type(dataset, &index) < 0 || H5Dclose(dataset) < 0;
    H5Pclose(creation);
    H5Sclose(space);
    return failed ? -1 : (int)index;
}

hid_t open_dataset(hid_t file)
{
    return H5Dopen2(file, "data", H5P_DEFAULT);
}

int close_object(hid_t object)
{
    return H5Idec_ref(object);
}

int flush(hid_t dataset)
{
    return H5Dflush(dataset);
}

int resize(hid_t dataset, const hsize_t *dims)
{
    return H5Dset_extent(dataset, dims);
}

/* Returns the number of chunks that h5warp took directly. */
int transfer(hid_t dataset, int writing, int batched, int big_endian, const hsize_t *start,
             const hsize_t *extent, void *values, size_t memory_limit)
{
    hid_t type = big_endian ? H5T_STD_I32BE : H5T_STD_I32LE, in_file = H5Dget_space(dataset);
    hid_t in_memory = H5Screate_simple(H5Sget_simple_extent_ndims(in_file), extent, NULL);
    H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, extent, NULL);
    h5warp_report report = {0};
    h5warp_options options = {.size = sizeof options, .memory_limit = memory_limit, .report = &report};
    int failed;
    if (batched && writing)
        failed = h5warp_write(dataset, type, in_memory, in_file, H5P_DEFAULT, values, &options) != H5WARP_OK;
    else if (batched)
        failed = h5warp_read(dataset, type, in_memory, in_file, H5P_DEFAULT, values, &options) != H5WARP_OK;
    else if (writing)
        failed = H5Dwrite(dataset, type, in_memory, in_file, H5P_DEFAULT, values) < 0;
    else
        failed = H5Dread(dataset, type, in_memory, in_file, H5P_DEFAULT, values) < 0;
    H5Sclose(in_memory);
    H5Sclose(in_file);
    return failed ? -1 : (int)report.chunks;
}
