/* Reads a dataset and its copy slab by slab, and measures the errors on all threads. */
#include "tools/verify/comparison.h"

#include "base/threads.h"
#include "tools/cli/message.h"
#include "tools/file/readers.h"
#include "tools/file/references.h"
#include "tools/file/stored.h"
#include "tools/file/validity.h"

#include <math.h>
#include <stdlib.h>

/* What one task finds in its part of a slab. */
typedef struct part {
    hw_errors errors;
    size_t first_mismatch; /* an element of the slab */
} part;

typedef struct comparer {
    const hw_dataset *original, *copy;
    hw_validity validity;
    uint64_t integer_fill; /* the bits of HDF5's fill value */
    hw_comparison result;
    uint8_t *copy_values;
    size_t capacity; /* of copy_values */
    bool sparse;

    const uint8_t *values; /* the original's slab */
    size_t numbers;
    part *parts;
} comparer;

static void count_mismatch(part *self, size_t element)
{
    if (self->errors.mismatches++ == 0)
        self->first_mismatch = element;
}

/* `distances` is NULL, or has the exact errors. */
static void measure(hw_errors *total, const hw_validity *validity, const double *original,
                    const double *changed, const double *distances, size_t count)
{
    hw_errors errors = *total; /* a copy stays in registers */
    for (size_t i = 0; i < count; i++) {
        bool is_data = hw_is_data(validity, original[i]);
        if (is_data && original[i] < errors.range.least)
            errors.range.least = original[i];
        if (is_data && original[i] > errors.range.greatest)
            errors.range.greatest = original[i];
        if (distances ? distances[i] == 0 : original[i] == changed[i]) {
            errors.measured += is_data;
        } else if (isfinite(original[i])) {
            double error = distances           ? distances[i]
                           : isnan(changed[i]) ? INFINITY
                                               : fabs(changed[i] - original[i]);
            errors.measured++;
            errors.sum += error;
            errors.squares += (long double)error * error;
            errors.largest = error > errors.largest ? error : errors.largest;
            if (error > errors.largest_share * fabs(original[i]))
                errors.largest_share = error / fabs(original[i]);
        }
    }
    *total = errors;
}

static bool same_bits(const comparer *self, size_t first, size_t count)
{
    size_t width = self->original->number.width;
    return memcmp(self->values + first * width, self->copy_values + first * width, count * width) == 0;
}

/* NaN, infinities and all values of a lossless dataset must be the same bit for bit. */
static bool is_acceptable(const comparer *self, size_t index, double original, double changed,
                          hw_errors *errors)
{
    hw_setting setting = self->copy->setting;
    if (setting.mode == H5WARP_LOSSLESS || !isfinite(original) || !isfinite(changed))
        return same_bits(self, index, 1);
    bool kept = hw_keeps_meaning(&self->validity, original, changed);
    if (self->original->integer) {
        const h5warp_field *number = &self->original->number;
        uint64_t before = hw_load_word(number, self->values, index);
        uint64_t after = hw_load_word(number, self->copy_values, index), fill = self->integer_fill;
        if (!hw_integer_is_within(number, setting.mode, setting.bound, before, after))
            return false;
        kept &= !fill || (before == fill) == (after == fill);
    } else if (!hw_error_is_within(setting.mode, setting.bound, original, changed)) {
        return false;
    }
    errors->changed_meanings += !kept;
    return kept;
}

static void compare_numbers(void *context, size_t task)
{
    const comparer *self = context;
    const h5warp_field *number = &self->original->number;
    part found = {.errors.range = HW_EMPTY_RANGE};
    size_t end = hw_least(self->numbers, (task + 1) * HW_NUMBERS_PER_TASK);
    for (size_t first = task * HW_NUMBERS_PER_TASK; first < end; first += HW_NUMBERS_PER_LOAD) {
        double original[HW_NUMBERS_PER_LOAD], changed[HW_NUMBERS_PER_LOAD], distances[HW_NUMBERS_PER_LOAD];
        size_t count = hw_least(HW_NUMBERS_PER_LOAD, end - first);
        bool identical = same_bits(self, first, count);
        hw_load_numbers(number, self->values, first, count, original);
        if (!identical)
            hw_load_numbers(number, self->copy_values, first, count, changed);
        bool too_wide = !identical && self->original->integer && number->width == sizeof(uint64_t);
        for (size_t i = 0; i < count && too_wide; i++)
            distances[i] = (double)hw_integer_distance(number, hw_load_word(number, self->values, first + i),
                                                       hw_load_word(number, self->copy_values, first + i));
        measure(&found.errors, &self->validity, original, identical ? original : changed,
                too_wide ? distances : NULL, count);
        for (size_t i = 0; i < count && !identical; i++)
            if (!is_acceptable(self, first + i, original[i], changed[i], &found.errors))
                count_mismatch(&found, (first + i) / number->count);
    }
    self->parts[task] = found;
}

static part compare_others(const comparer *self, size_t count)
{
    const hw_dataset *original = self->original;
    part found = {.errors.range = HW_EMPTY_RANGE};
    found.errors.mismatches =
        hw_count_changed(original->type, count, original->inventory, self->values, self->copy->inventory,
                         self->copy_values, &found.first_mismatch);
    return found;
}

static void add_part(hw_comparison *result, const hw_box *box, const part *found)
{
    hw_errors *total = &result->errors;
    if (total->mismatches == 0 && found->errors.mismatches > 0) {
        hw_shape element = hw_ones(box->size.rank);
        memcpy(result->first_mismatch, hw_cell(box, &element, found->first_mismatch).start,
               sizeof result->first_mismatch);
    }
    total->mismatches += found->errors.mismatches;
    total->changed_meanings += found->errors.changed_meanings;
    total->measured += found->errors.measured;
    total->largest = fmax(total->largest, found->errors.largest);
    total->largest_share = fmax(total->largest_share, found->errors.largest_share);
    total->sum += found->errors.sum;
    total->squares += found->errors.squares;
    total->range.least = fmin(total->range.least, found->errors.range.least);
    total->range.greatest = fmax(total->range.greatest, found->errors.range.greatest);
}

static bool read_copy(comparer *self, const hw_box *box)
{
    size_t size = hw_volume(&box->size) * self->copy->array.element_size;
    if (size > self->capacity) {
        free(self->copy_values);
        self->copy_values = hw_allocate(self->capacity = size, 1);
    } else if (self->sparse || self->copy->indirect) {
        memset(self->copy_values, 0, size);
    }
    const char *cause = hw_read_slab(self->copy, box, self->copy_values);
    if (cause)
        self->result.unreadable = hw_format("%s", cause);
    return !cause;
}

static void compare_slab(void *context, const hw_box *box, void *values)
{
    comparer *self = context;
    if (self->result.unreadable || !read_copy(self, box))
        return;
    size_t count = hw_volume(&box->size);
    self->values = values;
    if (self->original->number.kind == H5WARP_OPAQUE) {
        part found = compare_others(self, count);
        add_part(&self->result, box, &found);
        if (self->copy->indirect)
            hw_reclaim(self->copy->type, count, self->copy_values);
        return;
    }
    self->numbers = count * self->original->number.count;
    size_t tasks = hw_divide_up(self->numbers, HW_NUMBERS_PER_TASK);
    self->parts = hw_allocate(tasks, sizeof *self->parts);
    hw_parallel(tasks, compare_numbers, self);
    for (size_t i = 0; i < tasks; i++)
        add_part(&self->result, box, &self->parts[i]);
    free(self->parts);
}

/* What is unwritten in both is all one value, so the first such element stands for the rest. */
static void compare_unwritten(comparer *self, const hw_region *written)
{
    const hw_shape *shape = &self->original->array.shape;
    hw_region all = hw_whole_region(shape, &written->chunk);
    if (written->count == all.count)
        return;
    hsize_t gap = 0;
    while (gap < written->count && written->indices[gap] == gap)
        gap++;
    hw_box box = hw_region_chunk(&all, shape, gap);
    /* HDF5 cannot read an unwritten chunk of variable-length fill values from a file that is open to read. */
    if (self->original->indirect) {
        part found = {
            .errors = {.mismatches = !hw_same_fill(self->original, self->copy), .range = HW_EMPTY_RANGE}};
        add_part(&self->result, &box, &found);
        return;
    }
    hw_region corner = {.chunk = hw_ones(shape->rank), .count = 1};
    hsize_t index = hw_chunk_index(shape, &corner.chunk, box.start);
    corner.indices = &index;
    hw_errors before = self->result.errors;
    hw_read_slabs(self->original, &corner, true, compare_slab, self);
    if (self->result.errors.mismatches == before.mismatches)
        self->result.errors = before;
}

static hw_region find_readable(const hw_dataset *dataset)
{
    hw_doing_read(dataset);
    hw_region written = hw_find_written(dataset);
    if (written.count > 0)
        hw_require_filters(dataset);
    return written;
}

hw_comparison hw_compare(const hw_dataset *original, const hw_dataset *copy)
{
    comparer self = {.original = original, .copy = copy, .result.errors.range = HW_EMPTY_RANGE};
    if (original->empty)
        return self.result;
    hw_doing_read(original);
    self.validity = hw_read_validity(original);
    uint8_t fill[sizeof(uint64_t)];
    if (original->integer && hw_has_own_fill(original)) {
        hw_must(H5Pget_fill_value(original->creation, original->type, fill));
        self.integer_fill = hw_load_word(&original->number, fill, 0);
    }
    hw_region written[2] = {find_readable(original), find_readable(copy)};
    self.sparse = !written[0].whole || !written[1].whole;
    const hw_shape *grain = copy->layout == H5D_CHUNKED              ? &copy->chunk
                            : !written[0].whole && !written[1].whole ? &original->chunk
                                                                     : &original->array.grain;
    hw_region either = hw_cover(&original->array.shape, grain, written, 2);
    hw_read_slabs(original, &either, self.sparse, compare_slab, &self);
    compare_unwritten(&self, &either);
    free(either.indices);
    free(written[0].indices);
    free(written[1].indices);
    free(self.copy_values);
    return self.result;
}

double hw_psnr(const hw_errors *errors)
{
    if (errors->squares == 0)
        return INFINITY;
    long double peak = (long double)errors->range.greatest - errors->range.least;
    return (double)(20 * log10l(peak) - 10 * log10l(errors->squares / errors->measured));
}
