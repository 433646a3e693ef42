/* A conversion function for HDF5 that converts the items of many arrays as one run. */
#include "tools/file/array_conversion.h"

#include "tools/cli/message.h"
#include "tools/file/references.h"

#include <stdlib.h>
#include <string.h>

static bool is_affected(hid_t from, hid_t to)
{
    HW_SCOPED from_item = hw_must(H5Tget_super(from));
    HW_SCOPED to_item = hw_must(H5Tget_super(to));
    return hw_is_indirect(from) && H5Tget_class(from_item) != H5T_REFERENCE &&
           H5Tget_size(from) / H5Tget_size(from_item) == H5Tget_size(to) / H5Tget_size(to_item);
}

/* The arrays are converted in place. A `stride` of 0 means that they are dense, before and after. */
static herr_t convert(hid_t from, hid_t to, H5T_cdata_t *state, size_t count, size_t stride,
                      size_t background_stride, void *arrays, void *background, hid_t transfer)
{
    (void)background_stride, (void)background, (void)transfer;
    if (state->command == H5T_CONV_INIT) {
        state->need_bkg = H5T_BKG_NO;
        return is_affected(from, to) ? 0 : -1;
    }
    if (state->command != H5T_CONV_CONV || count == 0)
        return 0;
    HW_SCOPED from_item = hw_must(H5Tget_super(from));
    HW_SCOPED to_item = hw_must(H5Tget_super(to));
    size_t from_size = H5Tget_size(from), to_size = H5Tget_size(to);
    size_t larger = from_size > to_size ? from_size : to_size;
    uint8_t *items = hw_allocate(count, larger), *zeros = hw_allocate(count, larger), *bytes = arrays;
    for (size_t i = 0; i < count; i++)
        memcpy(items + i * from_size, bytes + i * (stride ? stride : from_size), from_size);
    size_t item_count = count * (from_size / H5Tget_size(from_item));
    hw_must(H5Tconvert(from_item, to_item, item_count, items, zeros, H5P_DEFAULT));
    for (size_t i = 0; i < count; i++)
        memcpy(bytes + i * (stride ? stride : to_size), items + i * to_size, to_size);
    free(items);
    free(zeros);
    return 0;
}

void hw_register_array_conversion(void)
{
    /* Any array type stands for the whole class. */
    HW_SCOPED array = hw_must(H5Tarray_create2(H5T_NATIVE_INT, 1, &(hsize_t){1}));
    hw_must(H5Tregister(H5T_PERS_SOFT, "h5warp arrays", array, array, convert));
}
