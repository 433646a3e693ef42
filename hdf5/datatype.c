/* Walks an HDF5 datatype into an h5warp_type, from which the codec makes a layout. */
#include "hdf5/datatype.h"

#include "base/error.h"
#include "codec/element.h"

#include <stdlib.h>

/* H5T_COMPLEX, which headers before HDF5 2.0 lack. */
enum { CLASS_COMPLEX = 11 };

/* H5WARP_FLOAT or H5WARP_BFLOAT, or H5WARP_UNSIGNED for any other format of floating-point number. */
static h5warp_kind float_kind(const hw_filter_hdf5 *hdf5, hid_t type)
{
    static const struct {
        size_t size, exponent_bits;
        h5warp_kind kind;
    } formats[] = {{2, 5, H5WARP_FLOAT}, {4, 8, H5WARP_FLOAT}, {8, 11, H5WARP_FLOAT}, {2, 8, H5WARP_BFLOAT}};
    size_t size = hdf5->H5Tget_size(type), sign_at, exponent_at, exponent_bits, mantissa_at, mantissa_bits;
    H5T_order_t order = hdf5->H5Tget_order(type);
    if ((order != H5T_ORDER_LE && order != H5T_ORDER_BE) || hdf5->H5Tget_norm(type) != H5T_NORM_IMPLIED ||
        hdf5->H5Tget_fields(type, &sign_at, &exponent_at, &exponent_bits, &mantissa_at, &mantissa_bits) < 0)
        return H5WARP_UNSIGNED;
    if (mantissa_at != 0 || exponent_at != mantissa_bits || sign_at != exponent_at + exponent_bits ||
        sign_at != 8 * size - 1)
        return H5WARP_UNSIGNED;
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
        if (size == formats[i].size && exponent_bits == formats[i].exponent_bits &&
            hdf5->H5Tget_ebias(type) == ((size_t)1 << (exponent_bits - 1)) - 1)
            return formats[i].kind;
    return H5WARP_UNSIGNED;
}

static int by_offset(const void *left, const void *right)
{
    size_t a = ((const h5warp_type *)left)->offset, b = ((const h5warp_type *)right)->offset;
    return (a > b) - (a < b);
}

static void free_members(const hw_filter_hdf5 *hdf5, const h5warp_type *type)
{
    for (size_t i = 0; i < type->member_count; i++) {
        free_members(hdf5, &type->members[i]);
        hdf5->H5free_memory((void *)type->members[i].name);
    }
    free((void *)type->members);
}

/* `result` starts with a count of 1, and needs free_members() even after a failure. */
static bool walk(const hw_filter_hdf5 *hdf5, hid_t type, h5warp_type *result);

/* An enum, an array or a complex number is so many of its base type. */
static bool walk_derived(const hw_filter_hdf5 *hdf5, hid_t type, h5warp_type *result)
{
    hid_t base = hdf5->H5Tget_super(type);
    if (base < 0)
        return false;
    size_t base_size = hdf5->H5Tget_size(base);
    result->count *= base_size ? result->size / base_size : 0;
    bool walked = base_size && walk(hdf5, base, result);
    hdf5->H5Tclose(base);
    return walked;
}

static bool walk_record(const hw_filter_hdf5 *hdf5, hid_t type, h5warp_type *result)
{
    int count = hdf5->H5Tget_nmembers(type);
    h5warp_type *members = count > 0 ? malloc((size_t)count * sizeof *members) : NULL;
    result->members = members;
    if (!members)
        return count == 0;
    for (unsigned i = 0; i < (unsigned)count; i++) {
        members[result->member_count++] = (h5warp_type){.count = 1,
                                                        .name = hdf5->H5Tget_member_name(type, i),
                                                        .offset = hdf5->H5Tget_member_offset(type, i)};
        hid_t member = hdf5->H5Tget_member_type(type, i);
        if (member < 0)
            return false;
        bool walked = walk(hdf5, member, &members[i]);
        hdf5->H5Tclose(member);
        if (!walked)
            return false;
    }
    qsort(members, (size_t)count, sizeof *members, by_offset);
    return true;
}

static bool walk(const hw_filter_hdf5 *hdf5, hid_t type, h5warp_type *result)
{
    result->size = hdf5->H5Tget_size(type);
    switch ((int)hdf5->H5Tget_class(type)) {
    case H5T_INTEGER:
        result->kind = hdf5->H5Tget_sign(type) == H5T_SGN_2 ? H5WARP_SIGNED : H5WARP_UNSIGNED;
        break;
    case H5T_BITFIELD:
    case H5T_TIME:
        result->kind = H5WARP_UNSIGNED;
        break;
    case H5T_FLOAT:
        result->kind = float_kind(hdf5, type);
        break;
    case H5T_ENUM:
    case H5T_ARRAY:
    case CLASS_COMPLEX:
        return walk_derived(hdf5, type, result);
    case H5T_COMPOUND:
        return walk_record(hdf5, type, result);
    default:
        result->kind = H5WARP_OPAQUE;
        return result->size > 0;
    }
    result->big_endian = hdf5->H5Tget_order(type) == H5T_ORDER_BE;
    return result->size > 0;
}

static h5warp_status describe_element(const hw_filter_hdf5 *hdf5, hid_t type, h5warp_layout *layout,
                                      bool *floating)
{
    h5warp_type element = {.count = 1};
    bool walked = walk(hdf5, type, &element);
    *floating = walked && hw_describe_element(&element, layout);
    free_members(hdf5, &element);
    return walked ? H5WARP_OK : hw_fail(H5WARP_ERROR_HDF5, "cannot read the parts of the dataset's type");
}

/* Axes of extent 1 are left out, so a chunk within the limit has at most 31. */
typedef struct axes {
    int rank;
    uint64_t extents[H5S_MAX_RANK];
} axes;

static void add_axes(axes *shape, int rank, const hsize_t *extents)
{
    for (int i = 0; i < rank; i++)
        if (extents[i] > 1 && shape->rank < H5S_MAX_RANK)
            shape->extents[shape->rank++] = extents[i];
}

/* An array type's axes are the fastest ones of the chunk. Its values take no bound. */
static h5warp_status describe_array(const hw_filter_hdf5 *hdf5, hid_t type, axes *shape,
                                    h5warp_layout *layout, bool *floating)
{
    hid_t base = hdf5->H5Tget_class(type) == H5T_ARRAY ? hdf5->H5Tget_super(type) : H5I_INVALID_HID;
    if (base < 0)
        return describe_element(hdf5, type, layout, floating);
    hsize_t extents[H5S_MAX_RANK];
    add_axes(shape, hdf5->H5Tget_array_dims2(type, extents), extents);
    h5warp_status status = describe_array(hdf5, base, shape, layout, floating);
    hdf5->H5Tclose(base);
    *floating = false;
    return status;
}

h5warp_status hw_describe_chunk(const hw_filter_hdf5 *hdf5, hid_t type, int rank, const hsize_t *extents,
                                h5warp_layout *layout, bool *floating)
{
    size_t size = hdf5->H5Tget_size(type);
    if (size == 0)
        return hw_fail(H5WARP_ERROR_HDF5, "cannot read the size of the dataset's type");
    double bytes = (double)size;
    for (int i = 0; i < rank; i++)
        bytes *= (double)extents[i];
    if (bytes > (double)H5WARP_MAX_CHUNK_BYTES)
        return hw_fail(
            H5WARP_ERROR_ARGUMENT,
            "a chunk of %.0f bytes is over the limit of 2 GiB. Use smaller chunks; about 4 MiB is best",
            bytes);

    axes shape = {.rank = 0};
    *layout = (h5warp_layout){.field_count = 0};
    add_axes(&shape, rank, extents);
    h5warp_status status = describe_array(hdf5, type, &shape, layout, floating);
    return status == H5WARP_OK ? h5warp_set_shape(layout, shape.rank, shape.extents) : status;
}

bool hw_is_plain_integer(const hw_filter_hdf5 *hdf5, hid_t type, const h5warp_layout *layout)
{
    return hdf5->H5Tget_class(type) == H5T_INTEGER && hw_layout_is_integer(layout) &&
           hdf5->H5Tget_precision && hdf5->H5Tget_precision(type) == 8 * (size_t)layout->fields[0].width;
}

bool hw_may_hold_floats(const hw_filter_hdf5 *hdf5, hid_t type, const h5warp_layout *layout)
{
    int type_class = hdf5->H5Tget_class(type);
    bool found = type_class == H5T_FLOAT || type_class == CLASS_COMPLEX || type_class == H5T_OPAQUE;
    for (uint32_t i = 0; i < layout->field_count; i++)
        found |= layout->fields[i].kind == H5WARP_FLOAT || layout->fields[i].kind == H5WARP_BFLOAT;
    return found;
}
