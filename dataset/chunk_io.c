/* Direct chunk I/O, with workarounds for three faults that HDF5 1.10 to 2 have in it:
 *
 * 1. An open dataset remembers the chunk that it last looked up. After H5Dwrite_chunk it remembers the new
 *    chunk with the old one's filter mask, and would misread it. (The mask has a bit set for each filter that
 *    the chunk skipped.)
 * 2. A chunk that is rewritten at the same size keeps its old filter mask, in the file.
 * 3. In the single-chunk index, the chunk seems unwritten until it first leaves the chunk cache. */
#include "dataset/chunk_io.h"

#include "base/error.h"
#include "base/fletcher32.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t hw_stored_capacity(const hw_io_plan *plan)
{
    return plan->filters.coding->stored_bound + HW_FLETCHER32_BYTES;
}

h5warp_status hw_blame_chunk(h5warp_status status, const hw_io_plan *plan, const hw_piece *piece)
{
    /* Room for the greatest 64-bit number on each axis. */
    char place[HW_MAX_RANK * sizeof ", 18446744073709551615"] = "";
    for (int axis = 0; axis < plan->box.rank; axis++) {
        size_t used = strlen(place);
        (void)snprintf(place + used, sizeof place - used, "%s%llu", axis ? ", " : "",
                       (unsigned long long)piece->origin[axis]);
    }
    return hw_fail(status, "the chunk at (%s): %s", place, h5warp_last_error());
}

/* Sets `size` to 0 for an unwritten chunk, and returns false if HDF5 cannot say. HDF5 reports an unwritten
 * chunk as an error, but one in which no lower layer failed. H5Dget_chunk_info_by_coord would say so
 * outright, but it walks the whole index each time. */
static bool get_stored_size(const hw_request *request, const hw_piece *piece, hsize_t *size)
{
    *size = 0;
    return request->h5->H5Dget_chunk_storage_size(request->dataset, piece->origin, size) >= 0 ||
           hw_failed_in_own_layer(request->h5);
}

static bool read_stored(const hw_request *request, const hw_piece *piece, void *bytes, size_t capacity,
                        uint32_t *mask)
{
    const hw_calls *h5 = request->h5;
    /* HDF5 2 has H5Dread_chunk2, which is told the capacity. The older call trusts the buffer to be large
     * enough. */
    if (h5->read_chunk2)
        return h5->read_chunk2(request->dataset, H5P_DEFAULT, piece->origin, mask, bytes, &capacity) >= 0;
    return h5->read_chunk1(request->dataset, H5P_DEFAULT, piece->origin, mask, bytes) >= 0;
}

/* Has HDF5's own filters decode the chunk. Any part beyond the dataset's edge is left blank. */
static h5warp_status load_through_hdf5(const hw_request *request, const hw_io_plan *plan,
                                       const hw_piece *piece, hw_loaded *chunk)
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

/* For a chunk that skipped a filter, or is longer than the coding would make it. HDF5 is not left to decode
 * gzip, since it would inflate a damaged chunk to any size. */
static h5warp_status load_unusual(const hw_request *request, const hw_io_plan *plan, const hw_piece *piece,
                                  size_t size, hw_loaded *chunk)
{
    if (!plan->filters.gzip)
        return load_through_hdf5(request, plan, piece, chunk);
    uint32_t mask = 0;
    uint8_t *stored = malloc(size);
    if (!stored)
        return hw_blame_chunk(hw_out_of_memory(), plan, piece);
    h5warp_status status = read_stored(request, piece, stored, size, &mask)
                               ? hw_decode_masked_gzip(&plan->filters, mask, stored, size, chunk->bytes)
                               : hw_hdf5_failed(request->h5, "H5Dread_chunk");
    free(stored);
    chunk->content = HW_PLAIN;
    chunk->size = plan->chunk_bytes;
    return status == H5WARP_OK ? status : hw_blame_chunk(status, plan, piece);
}

/* Against fault 3: a direct read flushes the chunk from the cache. Its size cannot be asked beforehand, so it
 * gets twice the usual capacity, which is more than any zlib makes of it. False when out of memory. */
static bool flush_single_chunk(const hw_request *request, const hw_io_plan *plan, const hw_piece *piece)
{
    uint32_t mask;
    size_t capacity = 2 * hw_stored_capacity(plan);
    void *bytes = malloc(capacity);
    if (!bytes)
        return false;
    read_stored(request, piece, bytes, capacity, &mask);
    free(bytes);
    return true;
}

h5warp_status hw_load_chunk(const hw_request *request, const hw_io_plan *plan, const hw_piece *piece,
                            hw_loaded *chunk)
{
    hsize_t size;
    uint32_t mask = 0;
    bool known = get_stored_size(request, piece, &size);
    if (known && size == 0 && plan->is_single_chunk)
        known = flush_single_chunk(request, plan, piece) && get_stored_size(request, piece, &size);
    if (!known)
        return load_through_hdf5(request, plan, piece, chunk);
    if (size > hw_stored_capacity(plan))
        return load_unusual(request, plan, piece, size, chunk);

    chunk->content = size ? HW_CODED : HW_BLANK;
    chunk->size = size;
    if (size && !read_stored(request, piece, chunk->bytes, size, &mask))
        return hw_blame_chunk(hw_hdf5_failed(request->h5, "H5Dread_chunk"), plan, piece);
    return mask ? load_unusual(request, plan, piece, size, chunk) : H5WARP_OK;
}

/* Whether the chunk, which is stored in `size` bytes, is known to have passed through every filter. HDF5
 * gives the mask quickly only together with the bytes. */
static bool has_clear_mask(const hw_request *request, const hw_piece *piece, size_t size)
{
    uint32_t mask = 0;
    void *bytes = malloc(size);
    bool clear = bytes && read_stored(request, piece, bytes, size, &mask) && mask == 0;
    free(bytes);
    return clear;
}

static bool write_stored(const hw_request *request, const hw_piece *piece, const void *bytes, size_t size)
{
    return request->h5->H5Dwrite_chunk(request->dataset, H5P_DEFAULT, 0, piece->origin, size, bytes) >= 0;
}

h5warp_status hw_store_chunk(const hw_request *request, const hw_io_plan *plan, const hw_piece *piece,
                             const void *bytes, size_t size)
{
    /* Against fault 2: a chunk that would keep a wrong mask is first stored one byte short. */
    hsize_t old_size = 0;
    bool would_keep_mask =
        !plan->is_empty &&
        request->h5->H5Dget_chunk_storage_size(request->dataset, piece->origin, &old_size) >= 0 &&
        old_size == size && !has_clear_mask(request, piece, size);
    if ((would_keep_mask && !write_stored(request, piece, bytes, size - 1)) ||
        !write_stored(request, piece, bytes, size))
        return hw_blame_chunk(hw_hdf5_failed(request->h5, "H5Dwrite_chunk"), plan, piece);
    return H5WARP_OK;
}

/* Against fault 1, this makes HDF5 look up some other chunk. That must not be in the chunk cache, and storing
 * a chunk evicts it. So the first two pieces serve: once both are stored, at least one was not the last.
 * After a failure the second may be unstored and still in the cache, from which a direct read evicts it. */
void hw_finish_storing(const hw_request *request, const hw_io_plan *plan, bool failed)
{
    hsize_t size;
    hw_piece piece = {0};
    if (plan->is_single_chunk) {
        /* That index ignores the position, so one beyond the dataset will do. */
        piece.origin[plan->box.rank - 1] = plan->chunk[plan->box.rank - 1];
        request->h5->H5Dget_chunk_storage_size(request->dataset, piece.origin, &size);
    }
    for (uint64_t index = 0; index < 2 && plan->piece_count > 1; index++) {
        hw_get_piece(plan, index, &piece);
        if (get_stored_size(request, &piece, &size) && size && failed)
            has_clear_mask(request, &piece, size);
    }
}

bool hw_direct_io_is_safe(const hw_request *request, hw_io_plan *plan)
{
    if (!request->writing && !plan->needs_storage)
        return true;
    hw_piece first;
    hsize_t size = 0;
    hw_get_piece(plan, 0, &first);
    /* Only a dataset with no index yet answers with a size of 0, and not with an error. */
    plan->is_empty =
        request->h5->H5Dget_chunk_storage_size(request->dataset, first.origin, &size) >= 0 && size == 0;
    if (plan->is_empty && plan->needs_storage)
        return false;
    /* After a write to one chunk of many, hw_finish_storing() has no other chunk to look up. */
    bool leaves_old_mask = request->writing && plan->piece_count == 1 && !plan->is_single_chunk;
    return !leaves_old_mask || size == 0 || has_clear_mask(request, &first, size);
}
