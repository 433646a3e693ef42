/* The transforms: between an array, and its parameters and parts. They need the default
 * floating-point environment. */
#ifndef H5WARP_CPU_TRANSFORMS_TRANSFORMS_H
#define H5WARP_CPU_TRANSFORMS_TRANSFORMS_H

#include "format/number.h"
#include "format/transform.h"

/* An array of one plain number. */
typedef struct hw_array {
    h5warp_field field;
    uint32_t shape[H5WARP_AXES], count;
    uint8_t *raw;
} hw_array;

/* An array in its transformed state. */
typedef struct hw_transformed {
    hw_transform transform;
    uint32_t argument; /* for most, the "period": value i lies in column i mod period */
    uint32_t parameter_size, part_count;
    uint8_t *parameters;
    hw_array *parts; /* this starts the one allocation that holds everything */
} hw_transformed;

/* Completes and allocates `t`, given its transform and argument. H5WARP_ERROR_DAMAGED means that they do not
 * suit the array. Afterwards, free `t->parts` in any case. */
h5warp_status hw_prepare_transform(const hw_array *array, hw_transformed *t);

/* The argument that the encoder gives a transform. */
uint32_t hw_transform_argument(const hw_array *array, hw_transform transform, bool is_table);

/* Fills a prepared `t`. False if the transform turns out to be of no use. */
bool hw_apply_transform(const hw_array *array, hw_transformed *t);

/* False if the parts are damaged. */
bool hw_undo_transform(const hw_array *array, const hw_transformed *t);

/* The same two for each transform. */
bool hw_apply_step(const hw_array *array, hw_transformed *t);
bool hw_undo_step(const hw_array *array, const hw_transformed *t);
bool hw_apply_gain(const hw_array *array, hw_transformed *t);
bool hw_undo_gain(const hw_array *array, const hw_transformed *t);
bool hw_apply_mix(const hw_array *array, hw_transformed *t);
bool hw_undo_mix(const hw_array *array, const hw_transformed *t);
bool hw_apply_recent(const hw_array *array, hw_transformed *t);
bool hw_undo_recent(const hw_array *array, const hw_transformed *t);

/* HW_RUNS, which has no parts. The first returns the size, or 0 if it would pass `room`. The second returns
 * false on damage. */
uint32_t hw_encode_runs(const hw_plan *plan, const uint8_t *raw, uint8_t *out, uint32_t room);
bool hw_decode_runs(const hw_plan *plan, const uint8_t *in, size_t in_size, uint8_t *raw);

static inline hw_type hw_array_type(const hw_array *array)
{
    return hw_type_of(array->field.kind, array->field.width);
}

HW_HOT uint64_t hw_array_word(const hw_array *array, uint32_t i)
{
    int width = array->field.width;
    const uint8_t *at = array->raw + (size_t)i * (size_t)width;
    uint64_t word = width == 4   ? hw_load(at, 4)
                    : width == 8 ? hw_load(at, 8)
                    : width == 2 ? hw_load(at, 2)
                                 : *at;
    return array->field.big_endian ? hw_swap_bytes(word, width) : word;
}

/* The same, extended by its sign if the type has one. */
HW_HOT int64_t hw_array_integer(const hw_array *array, uint32_t i)
{
    uint64_t sign = array->field.kind == H5WARP_UNSIGNED ? 0 : hw_sign_bit(hw_array_type(array));
    return (int64_t)((hw_array_word(array, i) ^ sign) - sign);
}

/* It keeps only the bits that the type has. */
HW_HOT void hw_set_array_word(const hw_array *array, uint32_t i, uint64_t word)
{
    int width = array->field.width;
    uint8_t *at = array->raw + (size_t)i * (size_t)width;
    word = array->field.big_endian ? hw_swap_bytes(word, width) : word;
    if (width == 4)
        hw_store(at, word, 4);
    else if (width == 8)
        hw_store(at, word, 8);
    else if (width == 2)
        hw_store(at, word, 2);
    else
        *at = (uint8_t)word;
}

#endif
