#include "dataset/chunk_io.h"

#include "base/error.h"
#include "hdf5/fletcher32.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t hw_stored_capacity(const hw_io_plan *plan)
{
    return h5warp_encode_bound(plan->chunk_bytes) + HW_FLETCHER32_BYTES;
}

h5warp_status hw_blame_chunk(h5warp_status status, const hw_io_plan *plan, const hw_piece *piece)
{
    char place[HW_MAX_RANK * sizeof ", 18446744073709551615"] = "";
    for (int axis = 0; axis < plan->box.rank; axis++) {
        size_t used = strlen(place);
        (void)snprintf(place + used, sizeof place - used, "%s%llu", axis ? ", " : "",
                       (unsigned long long)piece->origin[axis]);
    }
    return hw_fail(status, "the chunk at (%s): %s", place, h5warp_last_error());
}

/* Gives 0 for an unwritten chunk, and false if HDF5 cannot say. HDF5 reports an unwritten chunk as an error
 * with no deeper cause. The queries that tell the two apart outright walk the whole index each time. */
static bool get_stored_size(const hw_request *request, const hw_piece *piece, hsize_t *size)
{
    *size = 0;
    if (request->h5->H5Dget_chunk_storage_size(request->dataset, piece->origin, size) >= 0)
        return true;
    hw_hdf5_error cause;
    hw_get_hdf5_error(request->h5, &cause);
    return strcmp(cause.function, "H5D__get_chunk_storage_size") == 0;
}

static bool read_stored(const hw_request *request, const hw_piece *piece, void *bytes, size_t capacity,
                        uint32_t *mask)
{
    const hw_calls *h5 = request->h5;
    if (h5->read_chunk2)
        return h5->read_chunk2(request->dataset, H5P_DEFAULT, piece->origin, mask, bytes, &capacity) >= 0;
    return h5->read_chunk1(request->dataset, H5P_DEFAULT, piece->origin, mask, bytes) >= 0;
}

static h5warp_status load_plain(const hw_request *request, const hw_io_plan *plan, const hw_piece *piece,
                                hw_loaded *chunk)
{
    const hw_calls *h5 = request->h5;
    hsize_t zeros[HW_MAX_RANK] = {0}, extent[HW_MAX_RANK];
    for (int axis = 0; axis < plan->box.rank; axis++) {
        hsize_t rest = plan->box.dims[axis] - piece->origin[axis];
        extent[axis] = rest < plan->chunk[axis] ? rest : plan->chunk[axis];
    }
    chunk->content = HW_PLAIN;
    chunk->size = plan->chunk_bytes;
    for (size_t at = 0; at < chunk->size; at += plan->element_size)
        memcpy(chunk->bytes + at, plan->blank, plan->element_size);

    hid_t type = h5->H5Dget_type(request->dataset);
    hid_t in_file = h5->H5Dget_space(request->dataset);
    hid_t in_chunk = h5->H5Screate_simple(plan->box.rank, plan->chunk, NULL);
    bool done = h5->H5Sselect_hyperslab(in_file, H5S_SELECT_SET, piece->origin, NULL, extent, NULL) >= 0 &&
                h5->H5Sselect_hyperslab(in_chunk, H5S_SELECT_SET, zeros, NULL, extent, NULL) >= 0 &&
                h5->H5Dread(request->dataset, type, in_chunk, in_file, H5P_DEFAULT, chunk->bytes) >= 0;
    h5warp_status status = done ? H5WARP_OK : hw_blame_chunk(hw_hdf5_failed(h5, "H5Dread"), plan, piece);
    h5->H5Idec_ref(in_chunk);
    h5->H5Idec_ref(in_file);
    h5->H5Idec_ref(type);
    return status;
}

/* HDF5 may then use its single-chunk index, which has two faults that direct I/O must mind. */
static bool is_one_chunk(const hw_io_plan *plan)
{
    return memcmp(plan->box.dims, plan->chunk, (size_t)plan->box.rank * sizeof *plan->chunk) == 0;
}

h5warp_status hw_load_chunk(const hw_request *request, const hw_io_plan *plan, const hw_piece *piece,
                            hw_loaded *chunk)
{
    hsize_t size;
    uint32_t mask = 0;
    size_t capacity = hw_stored_capacity(plan);
    bool known = get_stored_size(request, piece, &size);
    /* A single chunk has no size until it first leaves HDF5's cache, and a direct read flushes it. */
    if (known && size == 0 && is_one_chunk(plan) &&
        read_stored(request, piece, chunk->bytes, capacity, &mask))
        known = get_stored_size(request, piece, &size);
    if (!known || size > capacity)
        return load_plain(request, plan, piece, chunk);

    chunk->content = size ? HW_CODED : HW_BLANK;
    chunk->size = size;
    if (size && !read_stored(request, piece, chunk->bytes, size, &mask))
        return hw_blame_chunk(hw_hdf5_failed(request->h5, "H5Dread_chunk"), plan, piece);
    return mask ? load_plain(request, plan, piece, chunk) : H5WARP_OK;
}

h5warp_status hw_store_chunk(const hw_request *request, const hw_io_plan *plan, const hw_piece *piece,
                             const void *bytes, size_t size)
{
    if (request->h5->H5Dwrite_chunk(request->dataset, H5P_DEFAULT, 0, piece->origin, size, bytes) < 0)
        return hw_blame_chunk(hw_hdf5_failed(request->h5, "H5Dwrite_chunk"), plan, piece);
    /* A new single chunk is remembered as having skipped every filter, until another place is looked up. */
    if (is_one_chunk(plan)) {
        hsize_t beyond[HW_MAX_RANK] = {0}, ignored;
        beyond[plan->box.rank - 1] = plan->chunk[plan->box.rank - 1];
        request->h5->H5Dget_chunk_storage_size(request->dataset, beyond, &ignored);
    }
    return H5WARP_OK;
}

bool hw_would_leave_stale_mask(const hw_request *request, const hw_io_plan *plan)
{
    hw_piece last;
    hsize_t size;
    uint32_t mask = 0;
    hw_get_piece(plan, plan->piece_count - 1, &last);
    if (!get_stored_size(request, &last, &size) || size > hw_stored_capacity(plan))
        return true;
    if (size == 0)
        return false;
    void *bytes = malloc(size);
    bool clear = bytes && read_stored(request, &last, bytes, size, &mask) && mask == 0;
    free(bytes);
    return !clear;
}
