/* The HDF5 calls that show how a dataset is stored: its properties, its chunks and their places. */
#include "run/disguise.h"
#include "run/hooks.h"

#include <stdlib.h>

HOOK(hid_t, H5Dget_create_plist, (hid_t dataset))
{
    FIND_HDF5(calls);
    hw_storage storage;
    hw_inspect_storage(h5, dataset, &storage);
    return hw_believed_creation(h5, dataset, &storage);
}

/* ---- Direct chunk I/O ---- */

HOOK(herr_t, H5Dwrite_chunk,
     (hid_t dataset, hid_t list, uint32_t mask, const hsize_t *offset, size_t size, const void *bytes))
{
    FIND_HDF5(calls);
    herr_t result;
    if (hw_write_believed_chunk(h5, dataset, list, offset, &(hw_stored_bytes){(void *)bytes, size, mask},
                                &result))
        return result;
    return h5->calls->H5Dwrite_chunk(dataset, list, mask, offset, size, bytes);
}

/* As H5Dread_chunk2, which fills the buffer only if it has room, and tells the size in any case. */
static bool read_believed(const hw_hdf5 *h5, hid_t dataset, const hsize_t *offset, uint32_t *mask,
                          void *buffer, size_t *size, herr_t *result)
{
    hw_stored_bytes chunk;
    if (!mask || !size || !hw_read_believed_chunk(h5, dataset, offset, !buffer, &chunk, result))
        return false;
    if (*result >= 0) {
        if (buffer && *size >= chunk.size)
            memcpy(buffer, chunk.bytes, chunk.size);
        *size = chunk.size;
        *mask = chunk.mask;
    }
    free(chunk.bytes);
    return true;
}

HOOK(herr_t, H5Dread_chunk, (hid_t dataset, hid_t list, const hsize_t *offset, uint32_t *mask, void *buffer))
{
    FIND_HDF5(calls->read_chunk1);
    herr_t result;
    if (buffer && read_believed(h5, dataset, offset, mask, buffer, &(size_t){SIZE_MAX}, &result))
        return result;
    return h5->calls->read_chunk1(dataset, list, offset, mask, buffer);
}

HOOK(herr_t, H5Dread_chunk1, (hid_t dataset, hid_t list, const hsize_t *offset, uint32_t *mask, void *buffer))
{
    FIND_HDF5(H5Dread_chunk1);
    herr_t result;
    if (buffer && read_believed(h5, dataset, offset, mask, buffer, &(size_t){SIZE_MAX}, &result))
        return result;
    return h5->H5Dread_chunk1(dataset, list, offset, mask, buffer);
}

HOOK(herr_t, H5Dread_chunk2,
     (hid_t dataset, hid_t list, const hsize_t *offset, uint32_t *mask, void *buffer, size_t *size))
{
    FIND_HDF5(calls->read_chunk2);
    herr_t result;
    if (read_believed(h5, dataset, offset, mask, buffer, size, &result))
        return result;
    return h5->calls->read_chunk2(dataset, list, offset, mask, buffer, size);
}

/* ---- Chunks' sizes and places ---- */

/* Corrects the answer of a call that gave `result`. Programs size their buffers for H5Dread_chunk by it. */
static herr_t correct(const hw_hdf5 *h5, herr_t result, hid_t dataset, const hsize_t *offset, unsigned *mask,
                      hsize_t *size)
{
    hw_stored_bytes chunk;
    if (result < 0 || !hw_read_believed_chunk(h5, dataset, offset, true, &chunk, &result))
        return result;
    if (mask)
        *mask = chunk.mask;
    if (size)
        *size = chunk.size;
    free(chunk.bytes);
    return result;
}

HOOK(herr_t, H5Dget_chunk_storage_size, (hid_t dataset, const hsize_t *offset, hsize_t *size))
{
    FIND_HDF5(calls);
    return correct(h5, h5->calls->H5Dget_chunk_storage_size(dataset, offset, size), dataset, offset, NULL,
                   size);
}

HOOK(herr_t, H5Dget_chunk_info_by_coord,
     (hid_t dataset, const hsize_t *offset, unsigned *mask, haddr_t *address, hsize_t *size))
{
    FIND_HDF5(H5Dget_chunk_info_by_coord);
    return correct(h5, h5->H5Dget_chunk_info_by_coord(dataset, offset, mask, address, size), dataset, offset,
                   mask, size);
}

HOOK(herr_t, H5Dget_chunk_info,
     (hid_t dataset, hid_t space, hsize_t index, hsize_t *offset, unsigned *mask, haddr_t *address,
      hsize_t *size))
{
    FIND_HDF5(H5Dget_chunk_info);
    hsize_t own_offset[H5S_MAX_RANK] = {0};
    offset = offset ? offset : own_offset;
    if (address && index == 0)
        hw_note_address_asked(h5, dataset);
    return correct(h5, h5->H5Dget_chunk_info(dataset, space, index, offset, mask, address, size), dataset,
                   offset, mask, size);
}

typedef struct iteration {
    const hw_hdf5 *h5;
    hid_t dataset;
    hw_chunk_visitor *visit;
    void *context;
} iteration;

static int visit_corrected(const hsize_t *offset, unsigned mask, haddr_t address, hsize_t size, void *context)
{
    const iteration *self = context;
    if (correct(self->h5, 0, self->dataset, offset, &mask, &size) < 0)
        return H5_ITER_ERROR;
    return self->visit(offset, mask, address, size, self->context);
}

HOOK(herr_t, H5Dchunk_iter, (hid_t dataset, hid_t list, hw_chunk_visitor *visit, void *context))
{
    FIND_HDF5(H5Dchunk_iter);
    if (!visit || !hw_note_address_asked(h5, dataset))
        return h5->H5Dchunk_iter(dataset, list, visit, context);
    return h5->H5Dchunk_iter(dataset, list, visit_corrected, &(iteration){h5, dataset, visit, context});
}

HOOK(haddr_t, H5Dget_offset, (hid_t dataset))
{
    FIND_HDF5(H5Dget_offset);
    hw_note_address_asked(h5, dataset);
    return h5->H5Dget_offset(dataset);
}
