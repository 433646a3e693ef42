/* Each value goes to a multiple of a power of two. The fine step is the largest that always meets the bound.
 * The coarse step is twice that, and saves one more bit for the values that lie near enough to a multiple of
 * it. So the whole bound is used, although it is seldom a power of two. Integers go to the codec's bins. */
#include "tools/repack/rounding.h"

#include "base/inline.h"
#include "base/threads.h"
#include "format/integer_bins.h"

#define DOUBLE_EXPONENT_BITS 0x7FF0000000000000

typedef struct rounder {
    const h5warp_field *number;
    const hw_validity *validity;
    hw_setting setting;
    double fine_step;   /* under a relative bound, that of the values from 1 to 2 */
    h5warp_range range; /* of the data */
    void *numbers;
    size_t count;
} rounder;

/* Ties go to the even multiple. Adding zero turns -0 into 0, whose sign bit would be noise. */
static double nearest_multiple(double value, double step)
{
    return rint(value / step) * step + 0.0;
}

/* False for a result that overflowed. */
static bool meets_bound(const rounder *self, double value, double rounded)
{
    return isfinite(rounded) && hw_error_is_within(self->setting.mode, self->setting.bound, value, rounded);
}

static double round_to_step(const rounder *self, double value)
{
    double step = self->fine_step;
    if (self->setting.mode == H5WARP_RELATIVE)
        step *= hw_double_of_bits(hw_bits_of_double(value) & DOUBLE_EXPONENT_BITS);
    double coarse = nearest_multiple(value, 2 * step);
    if (meets_bound(self, value, coarse))
        return coarse;
    /* A relative bound grows with the value, so a second rounding might take `fine` on to a coarse multiple.
     */
    double fine = nearest_multiple(value, step);
    bool stable = !meets_bound(self, fine, nearest_multiple(fine, 2 * step));
    return stable && meets_bound(self, value, fine) ? fine : value;
}

static double round_value(const rounder *self, double value)
{
    if (!isfinite(value) || value == 0 || value == self->range.least || value == self->range.greatest)
        return value;
    double rounded = round_to_step(self, value);
    /* Data stops at the ends of its range, which are nearer, and so stays within the valid limits. */
    if (value > self->range.least && value < self->range.greatest)
        rounded = HW_CLAMP(rounded, self->range.least, self->range.greatest);
    else if (hw_nearest_number(self->number, rounded) != rounded)
        return value; /* it overflows the type */
    return hw_keeps_meaning(self->validity, value, rounded) ? rounded : value;
}

static void round_task(void *context, size_t task)
{
    const rounder *self = context;
    size_t end = HW_MIN(self->count, (task + 1) * HW_NUMBERS_PER_TASK);
    for (size_t first = task * HW_NUMBERS_PER_TASK; first < end; first += HW_NUMBERS_PER_LOAD) {
        double values[HW_NUMBERS_PER_LOAD];
        size_t count = HW_MIN(HW_NUMBERS_PER_LOAD, end - first);
        hw_load_numbers(self->number, self->numbers, first, count, values);
        for (size_t i = 0; i < count; i++) {
            double rounded = round_value(self, values[i]);
            if (islessgreater(rounded, values[i]))
                hw_store_number(self->number, self->numbers, first + i, rounded);
        }
    }
}

static bool holds_data(const rounder *self, size_t index, double *value)
{
    hw_load_numbers(self->number, self->numbers, index, 1, value);
    return hw_is_data(self->validity, *value);
}

/* Data stays between its own extremes, and so within the valid limits. */
static void round_integers(const rounder *self)
{
    hw_type type = hw_type_of(self->number->kind, self->number->width);
    hw_bins bins;
    hw_set_bins(&bins, type, self->setting.mode == H5WARP_RELATIVE, self->setting.bound);
    uint64_t lowest = UINT64_MAX, highest = 0;
    double value, rounded;
    for (size_t i = 0; i < self->count; i++) {
        uint64_t order = hw_order(type, hw_load_word(self->number, self->numbers, i));
        if ((order < lowest || order > highest) && holds_data(self, i, &value)) {
            lowest = HW_MIN(lowest, order);
            highest = HW_MAX(highest, order);
        }
    }
    for (size_t i = 0; i < self->count; i++) {
        uint64_t word = hw_load_word(self->number, self->numbers, i), order = hw_order(type, word);
        if (order <= lowest || order >= highest || !holds_data(self, i, &value))
            continue;
        hw_store_word(self->number, self->numbers, i, hw_toward_centre(&bins, type, word, lowest, highest));
        if (!holds_data(self, i, &rounded) && (rounded != 0 || self->validity->zero_is_declared))
            hw_store_word(self->number, self->numbers, i, word);
    }
}

void hw_round_values(const hw_dataset *dataset, const hw_validity *validity, hw_setting setting,
                     void *elements, size_t count)
{
    rounder self = {.number = &dataset->number,
                    .validity = validity,
                    .setting = setting,
                    .fine_step = ldexp(2, ilogb(setting.bound)), /* the error is at most half a step */
                    .range = HW_EMPTY_RANGE,
                    .numbers = elements,
                    .count = count * dataset->number.count};
    if (dataset->integer) {
        round_integers(&self);
        return;
    }
    hw_widen_to_data(dataset, validity, elements, count, &self.range);
    hw_parallel(HW_DIVIDE_UP(self.count, HW_NUMBERS_PER_TASK), round_task, &self);
}
