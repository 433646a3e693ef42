/* Finds the least and greatest of an array's floating-point values, leaving out those that are not data. */
#include "base/error.h"
#include "base/threads.h"
#include "format/number.h"

#include <float.h>

enum {
    LEAST_TASK_VALUES = 1 << 16, /* enough work to be worth waking a thread for */
    MOST_TASKS = HW_MAX_THREADS  /* so that their results fit on the stack */
};

typedef struct scan {
    h5warp_field field;
    const uint8_t *values;
    size_t count, task_values;
    const double *markers;
    size_t marker_count;
    h5warp_range valid; /* finite */
    h5warp_range found[MOST_TASKS];
} scan;

/* A marker of 1e20 in an array of floats stands for the float nearest to 1e20. */
static double nearest_in_type(hw_type type, double value)
{
    if (!isfinite(value))
        return value;
    uint64_t word = hw_from_double(type, value);
    return hw_magnitude(type, word) == hw_infinity(type) ? copysign(INFINITY, value)
                                                         : hw_to_double(type, word);
}

static bool is_marker(const scan *self, hw_type type, double value)
{
    for (size_t i = 0; i < self->marker_count; i++)
        if (value == nearest_in_type(type, self->markers[i]))
            return true;
    return false;
}

/* Inlined for each type, so that loading a value is an instruction or two. */
HW_HOT void scan_values(scan *self, size_t task, int kind, int width)
{
    hw_type type = hw_type_of(kind, width);
    h5warp_range range = self->found[task];
    double last_marker = NAN; /* markers come in long runs */
    size_t first = task * self->task_values, end = HW_MIN(self->count, first + self->task_values);
    for (size_t i = first; i < end; i++) {
        uint64_t word = 0;
        memcpy(&word, self->values + i * width, width);
        if (self->field.big_endian)
            word = hw_swap_bytes(word, width);
        if (hw_magnitude(type, word) >= hw_infinity(type))
            continue;
        double value = hw_to_double(type, word);
        if ((value >= range.least && value <= range.greatest) || value == last_marker ||
            value < self->valid.least || value > self->valid.greatest)
            continue;
        if (is_marker(self, type, value))
            last_marker = value;
        else
            range = (h5warp_range){HW_MIN(range.least, value), HW_MAX(range.greatest, value)};
    }
    self->found[task] = range;
}

static void scan_task(void *context, size_t task)
{
    scan *self = context;
    if (self->field.kind == H5WARP_BFLOAT)
        scan_values(self, task, H5WARP_BFLOAT, 2);
    else if (self->field.width == 2)
        scan_values(self, task, H5WARP_FLOAT, 2);
    else if (self->field.width == 4)
        scan_values(self, task, H5WARP_FLOAT, 4);
    else
        scan_values(self, task, H5WARP_FLOAT, 8);
}

static bool is_floating(const h5warp_field *field)
{
    if (field->kind == H5WARP_BFLOAT)
        return field->width == 2;
    return field->kind == H5WARP_FLOAT && (field->width == 2 || field->width == 4 || field->width == 8);
}

h5warp_status h5warp_widen_range(const h5warp_field *field, const void *elements, size_t count,
                                 const double *markers, size_t marker_count, const h5warp_range *valid,
                                 h5warp_range *range)
{
    if (!field || !range || (count && !elements) || (marker_count && !markers))
        return hw_fail(H5WARP_ERROR_ARGUMENT, "h5warp_widen_range was given a null pointer");
    if (!is_floating(field))
        return hw_fail(H5WARP_ERROR_ARGUMENT,
                       "h5warp_widen_range takes floating-point values of 2, 4 or 8 bytes, or bfloat16");
    hw_type type = hw_type_of(field->kind, field->width);
    scan self = {*field,  elements,     count * field->count, 0,
                 markers, marker_count, {-DBL_MAX, DBL_MAX},  {{0, 0}}};
    if (valid) { /* fmax and fmin pass over a NaN */
        self.valid.least = fmax(-DBL_MAX, nearest_in_type(type, valid->least));
        self.valid.greatest = fmin(DBL_MAX, nearest_in_type(type, valid->greatest));
    }
    self.task_values = HW_MAX(LEAST_TASK_VALUES, HW_DIVIDE_UP(self.count, MOST_TASKS));
    size_t tasks = HW_DIVIDE_UP(self.count, self.task_values);
    for (size_t i = 0; i < tasks; i++)
        self.found[i] = *range;
    hw_parallel(tasks, scan_task, &self);
    for (size_t i = 0; i < tasks; i++) {
        range->least = HW_MIN(range->least, self.found[i].least);
        range->greatest = HW_MAX(range->greatest, self.found[i].greatest);
    }
    return H5WARP_OK;
}
