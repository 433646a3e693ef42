/* Reduces selections to boxes, and tells whether a file is shared through MPI. */
#include "dataset/selection.h"

bool hw_get_bounds(const hw_calls *h5, hid_t space, hw_bounds *bounds)
{
    hsize_t last[HW_MAX_RANK];
    hssize_t selected = h5->H5Sget_select_npoints(space);
    if (selected <= 0 || h5->H5Sselect_valid(space) <= 0)
        return false;
    bounds->rank = h5->H5Sget_simple_extent_dims(space, bounds->dims, bounds->max_dims);
    if (bounds->rank < 0 || h5->H5Sget_select_bounds(space, bounds->start, last) < 0)
        return false;

    uint64_t volume = 1;
    bool overflows = false;
    for (int axis = 0; axis < bounds->rank; axis++) {
        bounds->extent[axis] = last[axis] - bounds->start[axis] + 1;
        overflows |= __builtin_mul_overflow(volume, bounds->extent[axis], &volume);
    }
    bounds->selected = (uint64_t)selected;
    bounds->is_box =
        !overflows && volume == bounds->selected && h5->H5Sget_select_type(space) != H5S_SEL_POINTS;
    return true;
}

void hw_dense_strides(int rank, const hsize_t *dims, size_t element_size, uint64_t *stride)
{
    for (int axis = rank - 1; axis >= 0; axis--)
        stride[axis] = axis == rank - 1 ? element_size : stride[axis + 1] * dims[axis + 1];
}

uint64_t hw_offset_of(int rank, const hsize_t *position, const uint64_t *stride)
{
    uint64_t offset = 0;
    for (int axis = 0; axis < rank; axis++)
        offset += position[axis] * stride[axis];
    return offset;
}
