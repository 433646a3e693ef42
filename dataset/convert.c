/* Requests whose numbers have another type in memory than in the file, such as doubles that are stored as
 * floats. HDF5 converts a slab of whole chunks at a time, and each slab is then a request of its own. */
#include "base/error.h"
#include "base/inline.h"
#include "dataset/transfer.h"

#include <stdlib.h>

/* Enough for several batches, so that a slab keeps all the workers busy. */
#define SLAB_BYTES ((size_t)64 << 20)

/* The slab takes this share of the limit on working memory at most. */
enum { SLAB_SHARE = 4 };

typedef struct conversion {
    const hw_request *request;
    const hw_io_plan *plan;
    hid_t file_type, file_space;
    hsize_t slab[HW_MAX_RANK]; /* a multiple of the chunk along each axis */
    uint8_t *buffer;
    size_t buffer_size;
    hsize_t start[HW_MAX_RANK], extent[HW_MAX_RANK]; /* the part of the box in the present slab */
} conversion;

static h5warp_status convert(const conversion *c, size_t elements, hid_t from, hid_t to)
{
    const hw_calls *h5 = c->request->h5;
    return h5->convert(from, to, elements, c->buffer, NULL, c->request->transfer_list) < 0
               ? hw_hdf5_failed(h5, "H5Tconvert")
               : H5WARP_OK;
}

/* Between the caller's array and the buffer, in the memory type. */
static h5warp_status copy_slab(const conversion *c)
{
    const hw_io_plan *plan = c->plan;
    uint64_t extent[HW_MAX_RANK], stride[HW_MAX_RANK];
    hw_view in_array = {plan->corner, plan->array_stride}, in_buffer = {c->buffer, stride};
    for (int axis = 0; axis < plan->box.rank; axis++) {
        extent[axis] = c->extent[axis];
        in_array.corner += (c->start[axis] - plan->box.start[axis]) * plan->array_stride[axis];
    }
    hw_dense_strides(plan->box.rank, c->extent, plan->array_element_size, stride);
    hw_box_copy copy;
    bool gathers = c->request->writing;
    hw_describe_copy(&copy, gathers ? in_buffer : in_array, gathers ? in_array : in_buffer, plan->box.rank,
                     extent, plan->array_element_size);
    return hw_copy_boxes(HW_ON_HOST, &copy, 1, 1, NULL);
}

/* Between the buffer and the file, in the file's type. */
static h5warp_status move_slab(const conversion *c)
{
    const hw_calls *h5 = c->request->h5;
    if (h5->H5Sselect_hyperslab(c->file_space, H5S_SELECT_SET, c->start, NULL, c->extent, NULL) < 0)
        return hw_hdf5_failed(h5, "H5Sselect_hyperslab");
    hw_request own = *c->request;
    own.memory_type = c->file_type;
    own.memory_space = h5->H5Screate_simple(c->plan->box.rank, c->extent, NULL);
    own.file_space = c->file_space;
    own.buffer = c->buffer;
    own.memory_limit -= HW_MIN(own.memory_limit, c->buffer_size);
    h5warp_status status = hw_transfer(&own);
    h5->H5Idec_ref(own.memory_space);
    return status;
}

static h5warp_status transfer_slab(const conversion *c)
{
    size_t elements = 1;
    for (int axis = 0; axis < c->plan->box.rank; axis++)
        elements *= c->extent[axis];
    bool writing = c->request->writing;
    hid_t memory_type = c->request->memory_type;
    h5warp_status status = writing ? copy_slab(c) : move_slab(c);
    if (status == H5WARP_OK)
        status =
            convert(c, elements, writing ? memory_type : c->file_type, writing ? c->file_type : memory_type);
    if (status == H5WARP_OK)
        status = writing ? move_slab(c) : copy_slab(c);
    return status;
}

/* Steps along `axis`, and for each step along the faster axes. */
static h5warp_status transfer_slabs(conversion *c, int axis)
{
    const hw_bounds *box = &c->plan->box;
    if (axis == box->rank)
        return transfer_slab(c);
    hsize_t end = box->start[axis] + box->extent[axis];
    h5warp_status status = H5WARP_OK;
    for (c->start[axis] = box->start[axis]; c->start[axis] < end && status == H5WARP_OK;
         c->start[axis] += c->extent[axis]) {
        c->extent[axis] = HW_MIN(c->slab[axis] - c->start[axis] % c->plan->chunk[axis], end - c->start[axis]);
        status = transfer_slabs(c, axis + 1);
    }
    return status;
}

/* Grows one chunk along the fastest axes first. HDF5 converts in place, so there is room for the wider type.
 */
static void choose_slab(conversion *c)
{
    const hw_io_plan *plan = c->plan;
    size_t most = HW_MIN(SLAB_BYTES, c->request->memory_limit / SLAB_SHARE);
    c->buffer_size =
        plan->chunk_bytes / plan->element_size * HW_MAX(plan->element_size, plan->array_element_size);
    for (int axis = plan->box.rank - 1; axis >= 0; axis--) {
        uint64_t chunks = HW_CLAMP(most / c->buffer_size, 1, plan->grid[axis]);
        c->slab[axis] = chunks * plan->chunk[axis];
        c->buffer_size *= chunks;
    }
}

h5warp_status hw_transfer_converting(const hw_request *request, const hw_io_plan *plan)
{
    const hw_calls *h5 = request->h5;
    conversion c = {request, plan, h5->H5Dget_type(request->dataset), h5->H5Dget_space(request->dataset),
                    .buffer = NULL};
    choose_slab(&c);
    c.buffer = malloc(c.buffer_size);
    h5warp_status status = c.buffer ? transfer_slabs(&c, 0) : hw_out_of_memory();
    free(c.buffer);
    h5->H5Idec_ref(c.file_space);
    h5->H5Idec_ref(c.file_type);
    return status;
}
