/* The outside of a stored chunk: header, body, checksum. */
#ifndef H5WARP_FORMAT_FRAME_H
#define H5WARP_FORMAT_FRAME_H

#include "format/bits.h"
#include "h5warp_codec.h"

#define HW_MAGIC 0x573589U /* the bytes 0x89 '5' 'W' */
/* The newest version. A chunk is written with the lowest that has all it uses, so that more readers open it.
 */
#define HW_FORMAT_VERSION 2
#define HW_VERSION_OFFSET 3
#define HW_METHOD_OFFSET 4
#define HW_CRC_SIZE 4
#define HW_MAX_HEADER 160
#define HW_MAX_FIELD_COUNT ((uint32_t)1 << 31)

typedef enum hw_method {
    HW_METHOD_STORED,      /* the raw bytes */
    HW_METHOD_CONSTANT,    /* one element */
    HW_METHOD_CODED,       /* where each unit ends, then the units */
    HW_METHOD_SPLIT,       /* the numeric fields as a chunk of their own, then the rest under zstd */
    HW_METHOD_FAST,        /* from version 2: the tiles of the fast level */
    HW_METHOD_TRANSFORMED, /* from version 2: see format/transform.h */
    HW_METHOD_COUNT
} hw_method;

HW_INLINE bool hw_version_has_method(uint32_t version, uint32_t method)
{
    return version >= 1 && version <= HW_FORMAT_VERSION &&
           method < (version == 1 ? HW_METHOD_FAST : HW_METHOD_COUNT);
}

HW_INLINE bool hw_field_valid(const h5warp_field *field)
{
    int width = field->width;
    bool known = field->kind == H5WARP_OPAQUE   ? width == 1
                 : field->kind == H5WARP_BFLOAT ? width == 2
                 : field->kind == H5WARP_FLOAT  ? width >= 2
                                                : field->kind <= H5WARP_SIGNED;
    return known && (width == 1 || width == 2 || width == 4 || width == 8) && field->big_endian <= 1 &&
           field->count >= 1 && field->count <= HW_MAX_FIELD_COUNT;
}

/* Positive and finite. It goes by the bits, since a host may flush subnormals or trap on NaN. */
HW_INLINE bool hw_bound_valid(double bound)
{
    return hw_bits_of_double(bound) - 1 < ((uint64_t)0x7ff << 52) - 1;
}

/* A number from 1 to 2^32 - 1. The commonest, 1, takes one bit. */
HW_INLINE uint32_t hw_frame_extent(hw_bits *bits, uint32_t extent)
{
    int length = (int)hw_bits_number(bits, (uint32_t)HW_MAX(hw_bit_length32(extent) - 1, 0), 0, 31);
    return (1U << length) | hw_bits_fixed(bits, extent, length);
}

/* Writes or reads the header, and returns its size. */
HW_INLINE uint32_t hw_frame_header(hw_bits *bits, h5warp_layout *layout, uint32_t *version, uint32_t *method)
{
    hw_bits_require(bits, hw_bits_fixed(bits, HW_MAGIC, 24) == HW_MAGIC);
    *version = hw_bits_fixed(bits, *version, 8);
    *method = hw_bits_fixed(bits, *method, 8);
    hw_bits_require(bits, hw_version_has_method(*version, *method));
    for (int axis = 0; axis < H5WARP_AXES; axis++)
        layout->shape[axis] = hw_frame_extent(bits, layout->shape[axis]);
    layout->field_count = 1 + hw_bits_number(bits, layout->field_count - 1, 0, H5WARP_MAX_FIELDS - 1);
    for (uint32_t i = 0; i < layout->field_count; i++) {
        h5warp_field *field = &layout->fields[i];
        field->kind = (uint8_t)hw_bits_fixed(bits, field->kind, 3);
        field->width = (uint8_t)(1 << hw_bits_fixed(bits, (uint32_t)hw_trailing_zeros(field->width), 2));
        field->big_endian = (uint8_t)hw_bits_fixed(bits, field->big_endian, 1);
        field->count = hw_frame_extent(bits, field->count);
        hw_bits_require(bits, hw_field_valid(field));
    }
    return hw_bits_align(bits, 2);
}

HW_INLINE size_t hw_stored_bound(size_t raw_size)
{
    return HW_ROUND_UP(raw_size + HW_MAX_HEADER + HW_CRC_SIZE, 16);
}

#endif
