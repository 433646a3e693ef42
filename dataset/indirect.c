/* Requests that go through H5Dwrite and H5Dread. HDF5 cannot reach GPU memory, so an array there passes
 * through the host, a slab at a time. */
#include "base/error.h"
#include "dataset/transfer.h"

#include <stdlib.h>

typedef struct staging {
    const hw_request *request;
    hid_t memory_space, file_space; /* never H5S_ALL */
    hw_bounds bounds;               /* of the selection in memory */
    size_t element_size;
    uint64_t stride[HW_MAX_RANK];
} staging;

static h5warp_status call_hdf5(const hw_request *request, hid_t memory_space, hid_t file_space, void *buffer)
{
    const hw_calls *h5 = request->h5;
    hid_t dataset = request->dataset, type = request->memory_type, list = request->transfer_list;
    herr_t result = request->writing ? h5->H5Dwrite(dataset, type, memory_space, file_space, list, buffer)
                                     : h5->H5Dread(dataset, type, memory_space, file_space, list, buffer);
    return result < 0 ? hw_hdf5_failed(h5, request->writing ? "H5Dwrite" : "H5Dread") : H5WARP_OK;
}

/* Makes one HDF5 call on a host copy of a box of the array. A read makes that copy too, because HDF5 leaves
 * the elements that are not selected as they are, and the whole box is copied back. */
static h5warp_status stage(const staging *s, const hsize_t *start, const hsize_t *extent, hid_t memory_space,
                           hid_t file_space)
{
    const hw_request *request = s->request;
    size_t offset = hw_offset_of(s->bounds.rank, start, s->stride), size = s->element_size;
    for (int axis = 0; axis < s->bounds.rank; axis++)
        size += (extent[axis] - 1) * s->stride[axis];
    uint8_t *copy = malloc(size), *original = request->buffer + offset;
    if (!copy)
        return hw_fail(H5WARP_ERROR_MEMORY, "out of memory for a host copy of %zu bytes of the array", size);

    /* HDF5 wants the address of the array's first element, and touches only the selected ones. */
    void *array = (void *)((uintptr_t)copy - offset); // NOLINT(performance-no-int-to-ptr)
    h5warp_status status = hw_device_copy(request->device, copy, original, size, request->stream);
    if (status == H5WARP_OK)
        status = call_hdf5(request, memory_space, file_space, array);
    if (status == H5WARP_OK && !request->writing)
        status = hw_device_copy(request->device, original, copy, size, request->stream);
    free(copy);
    return status;
}

static h5warp_status stage_slab(const staging *s, const hsize_t *start, const hsize_t *extent)
{
    const hw_calls *h5 = s->request->h5;
    hid_t slab = h5->H5Screate_simple(s->bounds.rank, s->bounds.dims, NULL), in_memory = -1, in_file = -1;
    if (h5->H5Sselect_hyperslab(slab, H5S_SELECT_SET, start, NULL, extent, NULL) >= 0)
        in_memory = h5->project_intersection(s->memory_space, s->memory_space, slab);
    if (in_memory >= 0)
        in_file = h5->project_intersection(s->memory_space, s->file_space, slab);
    h5warp_status status = in_file < 0 ? hw_hdf5_failed(h5, "H5Sselect_project_intersection")
                                       : stage(s, start, extent, in_memory, in_file);
    h5->H5Idec_ref(in_file);
    h5->H5Idec_ref(in_memory);
    h5->H5Idec_ref(slab);
    return status;
}

/* Cuts the box into slabs along `axis`. If even a slab of thickness 1 is over the limit, it is cut along the
 * next axis too. */
static h5warp_status stage_slabs(const staging *s, int axis, hsize_t *start, hsize_t *extent)
{
    uint64_t steps = s->request->memory_limit / s->stride[axis];
    uint64_t end = s->bounds.start[axis] + s->bounds.extent[axis];
    bool cuts_further = steps == 0 && axis + 1 < s->bounds.rank;
    /* A power of two is the likeliest to keep the dataset's chunks whole. */
    steps = steps ? (uint64_t)1 << (63 - __builtin_clzll(steps)) : 1;

    h5warp_status status = H5WARP_OK;
    for (start[axis] = s->bounds.start[axis]; start[axis] < end && status == H5WARP_OK;
         start[axis] += steps) {
        extent[axis] = end - start[axis] < steps ? end - start[axis] : steps;
        status = cuts_further ? stage_slabs(s, axis + 1, start, extent) : stage_slab(s, start, extent);
    }
    return status;
}

static h5warp_status stage_all(staging *s)
{
    const hw_request *request = s->request;
    const hw_calls *h5 = request->h5;
    s->element_size = h5->H5Tget_size(request->memory_type);
    hssize_t selected = h5->H5Sget_select_npoints(s->file_space);
    if (s->element_size == 0 || !hw_get_bounds(h5, s->memory_space, &s->bounds) ||
        selected != (hssize_t)s->bounds.selected) {
        /* Nothing is selected, or HDF5 will say what is wrong before it looks for a buffer. */
        return call_hdf5(request, s->memory_space, s->file_space, NULL);
    }

    hw_bounds slab = s->bounds;
    hw_dense_strides(slab.rank, slab.dims, s->element_size, s->stride);
    /* MPI ranks must all make the same number of calls, and HDF5 cannot cut selections before 1.10.7. */
    if (slab.rank == 0 || slab.extent[0] * s->stride[0] <= request->memory_limit ||
        hw_is_mpi_file(h5, request->dataset) || !h5->project_intersection)
        return stage(s, slab.start, slab.extent, s->memory_space, s->file_space);
    return stage_slabs(s, 0, slab.start, slab.extent);
}

h5warp_status hw_transfer_through_hdf5(const hw_request *request)
{
    const hw_calls *h5 = request->h5;
    if (request->device == HW_ON_HOST)
        return call_hdf5(request, request->memory_space, request->file_space, request->buffer);

    hid_t whole = h5->H5Dget_space(request->dataset);
    staging s = {.request = request,
                 .file_space = request->file_space == H5S_ALL ? whole : request->file_space};
    hsize_t selected = (hsize_t)h5->H5Sget_select_npoints(s.file_space);
    hid_t dense = h5->H5Screate_simple(1, &selected, NULL);
    s.memory_space = request->memory_space == H5S_ALL ? s.file_space : request->memory_space;
    if (request->memory_space == HW_DENSE_SPACE)
        s.memory_space = dense;
    h5warp_status status = stage_all(&s);
    h5->H5Idec_ref(dense);
    h5->H5Idec_ref(whole);
    return status;
}
