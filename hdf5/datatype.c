#include "hdf5/datatype.h"

#include "base/error.h"
#include "hdf5/cd_values.h"

#include <stdlib.h>

/* H5T_COMPLEX, which headers before HDF5 2.0 lack. */
enum { CLASS_COMPLEX = 11 };

/* Gathers an element's runs, in the order of their bytes. */
typedef struct describer {
    const hw_filter_hdf5 *hdf5;
    h5warp_layout *layout;
    uint64_t bytes; /* described so far */
    bool gave_up;   /* on too many runs or a failed call; byte columns still describe any type */
} describer;

typedef struct member {
    size_t offset;
    unsigned index;
} member;

static void add_type(describer *self, hid_t type, uint64_t count);

static void add_run(describer *self, h5warp_kind kind, size_t width, bool big_endian, uint64_t count)
{
    if (count == 0)
        return;
    h5warp_layout *layout = self->layout;
    h5warp_field run = {(uint8_t)kind, (uint8_t)width, big_endian && width > 1, (uint32_t)count};
    h5warp_field *last = layout->field_count ? &layout->fields[layout->field_count - 1] : NULL;
    if (last && last->kind == run.kind && last->width == run.width && last->big_endian == run.big_endian)
        last->count += run.count;
    else if (layout->field_count < H5WARP_MAX_FIELDS)
        layout->fields[layout->field_count++] = run;
    else
        self->gave_up = true;
    self->bytes += width * count;
}

static void add_opaque(describer *self, uint64_t bytes)
{
    add_run(self, H5WARP_OPAQUE, 1, false, bytes);
}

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

/* A number of an odd size, such as a long double, is split into the widest integers that tile it. */
static void add_number(describer *self, hid_t type, h5warp_kind kind, uint64_t count)
{
    size_t size = self->hdf5->H5Tget_size(type), width = 8;
    while (size % width)
        width /= 2;
    add_run(self, width == size ? kind : H5WARP_UNSIGNED, width,
            self->hdf5->H5Tget_order(type) == H5T_ORDER_BE, size / width * count);
}

/* An enum, an array or a complex number is so many of its base type. */
static void add_derived(describer *self, hid_t type, uint64_t count)
{
    const hw_filter_hdf5 *hdf5 = self->hdf5;
    hid_t base = hdf5->H5Tget_super(type);
    size_t base_size = base < 0 ? 0 : hdf5->H5Tget_size(base);
    if (base_size)
        add_type(self, base, hdf5->H5Tget_size(type) / base_size * count);
    else
        self->gave_up = true;
    if (base >= 0)
        hdf5->H5Tclose(base);
}

static int by_offset(const void *left, const void *right)
{
    size_t a = ((const member *)left)->offset, b = ((const member *)right)->offset;
    return (a > b) - (a < b);
}

static void pad_to(describer *self, uint64_t position)
{
    if (position < self->bytes)
        self->gave_up = true;
    else
        add_opaque(self, position - self->bytes);
}

static void add_record(describer *self, hid_t type)
{
    const hw_filter_hdf5 *hdf5 = self->hdf5;
    int count = hdf5->H5Tget_nmembers(type);
    member *members = count > 0 ? malloc((size_t)count * sizeof *members) : NULL;
    if (!members) {
        self->gave_up = true;
        return;
    }
    for (unsigned i = 0; i < (unsigned)count; i++)
        members[i] = (member){hdf5->H5Tget_member_offset(type, i), i};
    qsort(members, (size_t)count, sizeof *members, by_offset);

    uint64_t start = self->bytes;
    for (int i = 0; i < count && !self->gave_up; i++) {
        hid_t member_type = hdf5->H5Tget_member_type(type, members[i].index);
        if (member_type < 0) {
            self->gave_up = true;
            break;
        }
        pad_to(self, start + members[i].offset);
        add_type(self, member_type, 1);
        hdf5->H5Tclose(member_type);
    }
    pad_to(self, start + hdf5->H5Tget_size(type));
    free(members);
}

static void add_records(describer *self, hid_t type, uint64_t count)
{
    h5warp_layout one = {.field_count = 0};
    describer record = {.hdf5 = self->hdf5, .layout = &one};
    add_record(&record, type);
    self->gave_up |= record.gave_up;
    /* Records of one run merge into one. Others use up the runs within a few turns. */
    uint64_t merged = one.field_count == 1 ? count : 1;
    for (uint64_t done = 0; done < count && !self->gave_up; done += merged)
        for (const h5warp_field *run = one.fields; run < one.fields + one.field_count; run++)
            add_run(self, (h5warp_kind)run->kind, run->width, run->big_endian, run->count * merged);
}

static void add_type(describer *self, hid_t type, uint64_t count)
{
    const hw_filter_hdf5 *hdf5 = self->hdf5;
    switch ((int)hdf5->H5Tget_class(type)) {
    case H5T_INTEGER:
        add_number(self, type, hdf5->H5Tget_sign(type) == H5T_SGN_2 ? H5WARP_SIGNED : H5WARP_UNSIGNED, count);
        break;
    case H5T_BITFIELD:
    case H5T_TIME:
        add_number(self, type, H5WARP_UNSIGNED, count);
        break;
    case H5T_FLOAT:
        add_number(self, type, float_kind(hdf5, type), count);
        break;
    case H5T_ENUM:
    case H5T_ARRAY:
    case CLASS_COMPLEX:
        add_derived(self, type, count);
        break;
    case H5T_COMPOUND:
        add_records(self, type, count);
        break;
    default:
        add_opaque(self, hdf5->H5Tget_size(type) * count);
    }
}

static void describe_element(const hw_filter_hdf5 *hdf5, hid_t type, size_t size, h5warp_layout *layout)
{
    describer self = {.hdf5 = hdf5, .layout = layout};
    add_type(&self, type, 1);
    if (self.gave_up || self.bytes != size || !hw_fields_fit(layout)) {
        memset(layout->fields, 0, sizeof layout->fields);
        layout->field_count = 1;
        layout->fields[0] = (h5warp_field){H5WARP_UNSIGNED, 1, 0, (uint32_t)size};
    }
}

static bool has_complex_names(const hw_filter_hdf5 *hdf5, hid_t type)
{
    static const char *const pairs[][2] = {{"r", "i"}, {"re", "im"}, {"real", "imag"}};
    if (hdf5->H5Tget_nmembers(type) != 2)
        return false;
    char *first = hdf5->H5Tget_member_name(type, 0), *second = hdf5->H5Tget_member_name(type, 1);
    bool found = false;
    for (size_t i = 0; first && second && i < sizeof pairs / sizeof *pairs; i++)
        for (int real = 0; real < 2; real++)
            found |= strcmp(first, pairs[i][real]) == 0 && strcmp(second, pairs[i][!real]) == 0;
    hdf5->H5free_memory(first);
    hdf5->H5free_memory(second);
    return found;
}

static bool is_floating(const hw_filter_hdf5 *hdf5, hid_t type, const h5warp_layout *layout)
{
    const h5warp_field *field = &layout->fields[0];
    if (layout->field_count != 1 || (field->kind != H5WARP_FLOAT && field->kind != H5WARP_BFLOAT))
        return false;
    int type_class = hdf5->H5Tget_class(type);
    return type_class == H5T_FLOAT || type_class == CLASS_COMPLEX ||
           (type_class == H5T_COMPOUND && field->count == 2 && has_complex_names(hdf5, type));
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

/* An array type's axes are the fastest ones of the chunk. */
static void describe_array(const hw_filter_hdf5 *hdf5, hid_t type, size_t size, axes *shape,
                           h5warp_layout *layout)
{
    hid_t base = hdf5->H5Tget_class(type) == H5T_ARRAY ? hdf5->H5Tget_super(type) : H5I_INVALID_HID;
    if (base < 0) {
        describe_element(hdf5, type, size, layout);
        return;
    }
    hsize_t extents[H5S_MAX_RANK];
    int rank = hdf5->H5Tget_array_dims2(type, extents);
    for (int i = 0; i < rank; i++)
        size /= extents[i] ? extents[i] : 1;
    add_axes(shape, rank, extents);
    describe_array(hdf5, base, size, shape, layout);
    hdf5->H5Tclose(base);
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
    describe_array(hdf5, type, size, &shape, layout);
    *floating = is_floating(hdf5, type, layout);
    return h5warp_set_shape(layout, shape.rank, shape.extents);
}
