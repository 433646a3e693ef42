/* Checks a request against each condition for direct chunk I/O: the call, the filters, the types and the
 * selections. */
#include "dataset/plan.h"

#include "dataset/types.h"

#include <stdlib.h>

/* ---- The call ---- */

static bool allows_direct_io(const hw_request *request)
{
    const hw_calls *h5 = request->h5;
    hid_t list = request->transfer_list;
    if (list != H5P_DEFAULT &&
        (h5->H5Pget_edc_check(list) != H5Z_ENABLE_EDC || h5->H5Pget_data_transform(list, NULL, 0) > 0))
        return false;
    if (hw_is_mpi_file(h5, request->dataset))
        return false;
    if (!request->writing)
        return true;
    unsigned intent = 0;
    hid_t file = h5->H5Iget_file_id(request->dataset);
    h5->H5Fget_intent(file, &intent);
    h5->H5Idec_ref(file);
    return intent & HW_READ_WRITE;
}

/* ---- The dataset's storage ---- */

static bool plan_chunks(const hw_calls *h5, hid_t creation, hw_io_plan *plan)
{
    const hw_bounds *box = &plan->box;
    unsigned options = 0;
    if (h5->H5Pget_chunk(creation, HW_MAX_RANK, plan->chunk) != box->rank ||
        h5->H5Pget_chunk_opts(creation, &options) < 0 || options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS)
        return false;
    hw_dense_strides(box->rank, plan->chunk, plan->element_size, plan->chunk_stride);
    plan->chunk_bytes = plan->chunk_stride[0] * plan->chunk[0];
    plan->piece_count = 1;
    plan->is_single_chunk = true;
    for (int axis = 0; axis < box->rank; axis++) {
        uint64_t last = box->start[axis] + box->extent[axis] - 1;
        plan->grid[axis] = last / plan->chunk[axis] - box->start[axis] / plan->chunk[axis] + 1;
        plan->piece_count *= plan->grid[axis];
        plan->is_single_chunk &= box->max_dims[axis] == plan->chunk[axis];
    }
    return true;
}

/* A blank is the element that HDF5 starts a new chunk from: the fill value, or zeros if there is none or its
 * fill time is "never". */
static bool plan_blanks(const hw_request *request, hid_t creation, hid_t file_type, hw_io_plan *plan)
{
    const hw_calls *h5 = request->h5;
    H5D_fill_time_t time;
    H5D_fill_value_t value;
    if (h5->H5Pget_fill_time(creation, &time) < 0 || h5->H5Pfill_value_defined(creation, &value) < 0)
        return false;
    plan->reads_blanks = time != H5D_FILL_TIME_NEVER && value != H5D_FILL_VALUE_UNDEFINED;
    /* A fill value that is never to be written is written all the same by early allocation and by shrinking.
     */
    plan->padding_varies = time == H5D_FILL_TIME_NEVER && value == H5D_FILL_VALUE_USER_DEFINED;
    /* Two cases are left to HDF5 while the dataset is empty. With late allocation, the first write puts that
     * fill value in every chunk. And with no fill value at all, a read may be an error. */
    H5D_alloc_time_t allocation = H5D_ALLOC_TIME_LATE;
    if (plan->padding_varies && h5->get_alloc_time)
        h5->get_alloc_time(creation, &allocation);
    plan->needs_storage = request->writing ? plan->padding_varies && allocation == H5D_ALLOC_TIME_LATE
                                           : value == H5D_FILL_VALUE_UNDEFINED;
    plan->blank = calloc(1, plan->element_size);
    return plan->blank &&
           (!plan->reads_blanks || h5->H5Pget_fill_value(creation, file_type, plan->blank) >= 0);
}

/* ---- Types ---- */

static bool is_number(const hw_calls *h5, hid_t type)
{
    H5T_class_t type_class = h5->H5Tget_class(type);
    return type_class == H5T_INTEGER || type_class == H5T_FLOAT;
}

static bool plan_types(const hw_request *request, hid_t file_type, hw_io_plan *plan)
{
    const hw_calls *h5 = request->h5;
    plan->element_size = h5->H5Tget_size(file_type);
    plan->array_element_size = h5->H5Tget_size(request->memory_type);
    plan->swap_width = hw_swap_width(h5, request->memory_type, file_type);
    plan->converts = plan->swap_width == 0;
    return !plan->converts || (h5->convert && request->device == HW_ON_HOST && is_number(h5, file_type) &&
                               is_number(h5, request->memory_type));
}

/* ---- Selections ---- */

static bool plan_file_box(const hw_request *request, hw_bounds *box)
{
    const hw_calls *h5 = request->h5;
    hw_bounds whole;
    hid_t space = h5->H5Dget_space(request->dataset);
    bool valid = hw_get_bounds(h5, space, &whole);
    h5->H5Idec_ref(space);
    if (!valid || whole.rank == 0)
        return false;
    if (request->file_space == H5S_ALL) {
        *box = whole;
        return true;
    }
    if (!hw_get_bounds(h5, request->file_space, box) || !box->is_box || box->rank != whole.rank)
        return false;
    for (int axis = 0; axis < box->rank; axis++)
        if (box->dims[axis] != whole.dims[axis])
            return false;
    /* The caller may have made the dataspace, with any limits. */
    memcpy(box->max_dims, whole.max_dims, sizeof box->max_dims);
    return true;
}

/* Whether a box is contiguous in its array. */
static bool is_one_run(const hw_bounds *box)
{
    int axis = 0;
    while (axis < box->rank && box->extent[axis] == 1)
        axis++;
    for (axis++; axis < box->rank; axis++)
        if (box->extent[axis] != box->dims[axis])
            return false;
    return true;
}

/* Gives each axis of the box in the file the stride of its axis in memory. False unless the two boxes, which
 * hold equally many elements, have the same shape apart from axes of length 1. */
static bool pair_axes(const hw_bounds *memory, const uint64_t *memory_stride, hw_io_plan *plan)
{
    int other = 0;
    for (int axis = 0; axis < plan->box.rank; axis++) {
        if (plan->box.extent[axis] == 1)
            continue;
        while (memory->extent[other] == 1)
            other++;
        if (memory->extent[other] != plan->box.extent[axis])
            return false;
        plan->array_stride[axis] = memory_stride[other++];
    }
    return true;
}

static bool plan_array(const hw_request *request, hw_io_plan *plan)
{
    plan->corner = request->buffer;
    hw_dense_strides(plan->box.rank, plan->box.extent, plan->array_element_size, plan->array_stride);
    if (request->memory_space == HW_DENSE_SPACE)
        return true;

    hw_bounds memory = plan->box;
    if (request->memory_space != H5S_ALL && !hw_get_bounds(request->h5, request->memory_space, &memory))
        return false;
    if (!memory.is_box || memory.selected != plan->box.selected)
        return false;
    uint64_t stride[HW_MAX_RANK] = {0};
    hw_dense_strides(memory.rank, memory.dims, plan->array_element_size, stride);
    plan->corner += hw_offset_of(memory.rank, memory.start, stride);
    return is_one_run(&memory) || pair_axes(&memory, stride, plan);
}

/* ---- The whole ---- */

bool hw_plan_io(const hw_request *request, hw_io_plan *plan)
{
    const hw_calls *h5 = request->h5;
    *plan = (hw_io_plan){0};
    if (!request->buffer || !plan_file_box(request, &plan->box) || !allows_direct_io(request))
        return false;
    hid_t creation = h5->H5Dget_create_plist(request->dataset);
    hid_t file_type = h5->H5Dget_type(request->dataset);
    bool planned = h5->H5Pget_nfilters(creation) > 0 && plan_types(request, file_type, plan) &&
                   plan_chunks(h5, creation, plan) &&
                   hw_read_filters(request, creation, plan->chunk_bytes, &plan->filters) &&
                   plan_array(request, plan) && plan_blanks(request, creation, file_type, plan);
    h5->H5Idec_ref(file_type);
    h5->H5Idec_ref(creation);
    /* A conversion would change the parts of the buffer that a read is to leave as they are. */
    return planned && (!plan->converts || request->writing || plan->reads_blanks);
}

void hw_free_io_plan(hw_io_plan *plan)
{
    free(plan->filters.coding);
    free(plan->blank);
}

void hw_get_piece(const hw_io_plan *plan, uint64_t index, hw_piece *piece)
{
    const hw_bounds *box = &plan->box;
    piece->chunk_offset = piece->array_offset = 0;
    piece->fills_chunk = piece->replaces_chunk = true;
    for (int axis = box->rank - 1; axis >= 0; axis--) {
        uint64_t size = plan->chunk[axis], box_end = box->start[axis] + box->extent[axis];
        uint64_t origin = (box->start[axis] / size + index % plan->grid[axis]) * size;
        uint64_t begin = origin > box->start[axis] ? origin : box->start[axis];
        uint64_t end = box_end - origin > size ? origin + size : box_end;
        index /= plan->grid[axis];

        piece->origin[axis] = origin;
        piece->extent[axis] = end - begin;
        piece->chunk_offset += (begin - origin) * plan->chunk_stride[axis];
        piece->array_offset += (begin - box->start[axis]) * plan->array_stride[axis];
        piece->fills_chunk &= end - begin == size;
        bool ends_in_blanks = end == box->dims[axis] && !plan->padding_varies;
        piece->replaces_chunk &= begin == origin && (end - begin == size || ends_in_blanks);
    }
}
