/* Compares the type in memory with the type in the file, member by member. */
#include "dataset/types.h"

/* H5T_COMPLEX, which came with HDF5 2. */
#define COMPLEX_CLASS ((H5T_class_t)11)

/* The number of types that `type` is built from: a record's members, or the one base of an array. */
static int count_parts(const hw_calls *h5, hid_t type, H5T_class_t type_class)
{
    if (type_class == H5T_COMPOUND)
        return h5->H5Tget_nmembers(type);
    return type_class == H5T_ARRAY || type_class == COMPLEX_CLASS;
}

static hid_t open_part(const hw_calls *h5, hid_t type, H5T_class_t type_class, int index)
{
    return type_class == H5T_COMPOUND ? h5->H5Tget_member_type(type, (unsigned)index)
                                      : h5->H5Tget_super(type);
}

/* Variable-length data and references are pointers in memory, and something else in the file. */
static bool holds_pointers(const hw_calls *h5, hid_t type)
{
    H5T_class_t type_class = h5->H5Tget_class(type);
    bool found = type_class == H5T_VLEN || type_class == H5T_REFERENCE ||
                 (type_class == H5T_STRING && h5->H5Tis_variable_str(type) != 0);
    for (int i = count_parts(h5, type, type_class) - 1; i >= 0 && !found; i--) {
        hid_t part = open_part(h5, type, type_class, i);
        found = holds_pointers(h5, part);
        h5->H5Idec_ref(part);
    }
    return found;
}

/* The width of the numbers in `type`, if they all have one width and `order`, and leave no gaps. Else 0. */
static size_t common_width(const hw_calls *h5, hid_t type, H5T_order_t order)
{
    H5T_class_t type_class = h5->H5Tget_class(type);
    size_t size = h5->H5Tget_size(type), width = 0, covered = 0;
    if (type_class == H5T_INTEGER || type_class == H5T_FLOAT)
        return h5->H5Tget_order(type) == order ? size : 0;
    for (int i = 0, parts = count_parts(h5, type, type_class); i < parts; i++) {
        hid_t part = open_part(h5, type, type_class, i);
        size_t part_width = common_width(h5, part, order);
        covered += h5->H5Tget_size(part);
        h5->H5Idec_ref(part);
        if (i > 0 && part_width != width)
            return 0;
        width = part_width;
    }
    return type_class == H5T_COMPOUND && covered != size ? 0 : width;
}

size_t hw_swap_width(const hw_calls *h5, hid_t memory_type, hid_t file_type)
{
    if (h5->H5Tequal(memory_type, file_type) > 0)
        return holds_pointers(h5, file_type) ? 0 : 1;

    H5T_order_t order = h5->H5Tget_order(file_type);
    size_t width = order == H5T_ORDER_LE || order == H5T_ORDER_BE ? common_width(h5, file_type, order) : 0;
    if (width != 2 && width != 4 && width != 8)
        return 0;
    hid_t reversed = h5->H5Tcopy(file_type);
    bool matches = h5->H5Tset_order(reversed, order == H5T_ORDER_LE ? H5T_ORDER_BE : H5T_ORDER_LE) >= 0 &&
                   h5->H5Tequal(reversed, memory_type) > 0;
    h5->H5Idec_ref(reversed);
    return matches ? width : 0;
}
