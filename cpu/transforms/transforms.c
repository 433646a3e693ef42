/* The parameters and parts that each transform has, and the transforms that only rearrange values. */
#include "cpu/transforms/transforms.h"

#include <stdlib.h>

static hw_array part_like(const hw_array *array, h5warp_kind kind, int width)
{
    hw_array part = *array;
    part.field = (h5warp_field){.kind = (uint8_t)kind, .width = (uint8_t)width, .count = 1};
    return part;
}

static hw_array line_of(const hw_array *array, uint32_t count)
{
    hw_array part = part_like(array, array->field.kind, array->field.width);
    part.shape[0] = part.shape[1] = part.shape[2] = 1;
    part.shape[3] = part.count = count;
    return part;
}

static hw_array column_of(const hw_array *array, uint32_t period)
{
    hw_array part = line_of(array, array->count / period);
    if (period == array->shape[3])
        memcpy(part.shape + 1, array->shape, 3 * sizeof *part.shape);
    return part;
}

/* Part number `i`, without its memory. A reader needs only its width and count. */
static hw_array describe_part(const hw_array *array, const hw_transformed *t, uint32_t i)
{
    int width = array->field.width;
    switch (t->transform) {
    case HW_STEP:
        return part_like(array, H5WARP_UNSIGNED, width);
    case HW_GAIN:
        return part_like(array, H5WARP_SIGNED, i ? width : 4);
    case HW_MIX:
        return part_like(array, H5WARP_SIGNED, HW_MAX(width, 4));
    case HW_COLUMNS:
        return column_of(array, t->argument);
    case HW_SORTED:
        return part_like(array, H5WARP_SIGNED, width);
    case HW_RECENT:
        return i ? line_of(array, t->argument) : part_like(array, H5WARP_UNSIGNED, 1);
    default:
        return part_like(array, width == 2 ? H5WARP_BFLOAT : H5WARP_FLOAT, width);
    }
}

static bool suits(const hw_array *array, const hw_transformed *t)
{
    bool is_float = array->field.kind >= H5WARP_FLOAT;
    bool periodic = t->argument >= 1 && t->argument <= HW_MAX_PERIOD && array->count % t->argument == 0;
    switch (t->transform) {
    case HW_GAIN:
        return periodic && is_float && array->field.width >= 4;
    case HW_STEP:
    case HW_MIX:
        return periodic && !is_float;
    case HW_COLUMNS:
        return periodic;
    case HW_SORTED:
        return t->argument <= 1 && !is_float;
    case HW_RECENT:
        return t->argument >= 1 && t->argument <= array->count;
    default:
        return t->argument == 0 && !is_float && array->field.width >= 2;
    }
}

static uint32_t parameter_size(const hw_array *array, const hw_transformed *t)
{
    uint32_t weights = 0;
    for (uint32_t column = 0; t->transform == HW_MIX && column < t->argument; column++)
        weights += HW_MIN(column, (uint32_t)HW_MIX_TAPS);
    return t->transform == HW_STEP   ? 2 * t->argument * array->field.width
           : t->transform == HW_GAIN ? 8 * t->argument
                                     : 2 * weights;
}

static size_t room_for(hw_array part)
{
    return HW_ROUND_UP((size_t)part.count * part.field.width, 8);
}

h5warp_status hw_prepare_transform(const hw_array *array, hw_transformed *t)
{
    t->parts = NULL;
    if (!suits(array, t))
        return H5WARP_ERROR_DAMAGED;
    t->parameter_size = parameter_size(array, t);
    t->part_count = t->transform == HW_COLUMNS                             ? t->argument
                    : t->transform == HW_GAIN || t->transform == HW_RECENT ? 2
                                                                           : 1;
    size_t size = t->part_count * sizeof *t->parts + t->parameter_size;
    for (uint32_t i = 0; i < t->part_count; i++)
        size += room_for(describe_part(array, t, i));
    t->parts = malloc(size);
    if (!t->parts)
        return H5WARP_ERROR_MEMORY;
    uint8_t *next = (uint8_t *)(t->parts + t->part_count);
    for (uint32_t i = 0; i < t->part_count; i++) {
        t->parts[i] = describe_part(array, t, i);
        t->parts[i].raw = next;
        next += room_for(t->parts[i]);
    }
    t->parameters = next;
    return H5WARP_OK;
}

uint32_t hw_transform_argument(const hw_array *array, hw_transform transform, bool is_table)
{
    if (transform <= HW_COLUMNS)
        return is_table ? array->shape[3] : 1;
    return transform == HW_RECENT ? array->count : 0; /* applying these two corrects it */
}

static void move_columns(const hw_array *array, const hw_transformed *t, bool to_parts)
{
    for (uint32_t i = 0, row = 0; i < array->count; row++)
        for (uint32_t column = 0; column < t->part_count; column++, i++)
            if (to_parts)
                hw_set_array_word(&t->parts[column], row, hw_array_word(array, i));
            else
                hw_set_array_word(array, i, hw_array_word(&t->parts[column], row));
}

/* The entropy coder folds signed residuals onto 0, 1, 2 and so on, and so wastes half its range on steps of
 * one sign. Unfolding them first cancels that. The argument is 1 for a falling list. */
static void apply_sorted(const hw_array *array, hw_transformed *t)
{
    int64_t rises = 0;
    for (uint32_t i = 1; i < array->count; i++) {
        int64_t own = hw_array_integer(array, i), last = hw_array_integer(array, i - 1);
        rises += (own > last) - (own < last);
    }
    t->argument = rises < 0;
    uint64_t last = 0, mask = ~(uint64_t)0 >> (64 - hw_array_type(array).bits);
    for (uint32_t i = 0; i < array->count; i++) {
        uint64_t word = hw_array_word(array, i), step = (t->argument ? last - word : word - last) & mask;
        hw_set_array_word(t->parts, i, (step >> 1) ^ (0 - (step & 1)));
        last = word;
    }
}

static void undo_sorted(const hw_array *array, const hw_transformed *t)
{
    uint64_t word = 0;
    for (uint32_t i = 0; i < array->count; i++) {
        int64_t unfolded = hw_array_integer(t->parts, i);
        uint64_t step = ((uint64_t)unfolded << 1) ^ (0 - (uint64_t)(unfolded < 0));
        word += t->argument ? 0 - step : step;
        hw_set_array_word(array, i, word);
    }
}

bool hw_apply_transform(const hw_array *array, hw_transformed *t)
{
    switch (t->transform) {
    case HW_STEP:
        return hw_apply_step(array, t);
    case HW_GAIN:
        return hw_apply_gain(array, t);
    case HW_MIX:
        return hw_apply_mix(array, t);
    case HW_RECENT:
        return hw_apply_recent(array, t);
    case HW_SORTED:
        apply_sorted(array, t);
        return true;
    default: /* retyping is the case of one column */
        move_columns(array, t, true);
        return true;
    }
}

bool hw_undo_transform(const hw_array *array, const hw_transformed *t)
{
    switch (t->transform) {
    case HW_STEP:
        return hw_undo_step(array, t);
    case HW_GAIN:
        return hw_undo_gain(array, t);
    case HW_MIX:
        return hw_undo_mix(array, t);
    case HW_RECENT:
        return hw_undo_recent(array, t);
    case HW_SORTED:
        undo_sorted(array, t);
        return true;
    default:
        move_columns(array, t, false);
        return true;
    }
}
