/* The two transforms that take a scale out of each column: a step from integers, such as time stamps in whole
 * minutes, and a gain from floats, such as a converter's counts in volts. */
#include "cpu/transforms/transforms.h"

#include "encoder/v1/sampling.h"

#include <stdlib.h>

/* A column's parameters are its offset and its step, each as wide as a value. */
bool hw_apply_step(const hw_array *array, hw_transformed *t)
{
    const hw_type type = hw_array_type(array);
    const int width = array->field.width;
    bool useful = false;
    for (uint32_t column = 0; column < t->argument; column++) {
        const uint64_t first = hw_order(type, hw_array_word(array, column));
        uint64_t least = first, step = 0;
        for (uint32_t i = column; i < array->count && step != 1; i += t->argument) {
            uint64_t order = hw_order(type, hw_array_word(array, i));
            step = hw_gcd(HW_MAX(order, first) - HW_MIN(order, first), step);
            least = HW_MIN(least, order);
        }
        step = HW_MAX(step, (uint64_t)1);
        /* With no step, an offset only has to keep negative values from wrapping round. */
        uint64_t offset = hw_unorder(type, step > 1 ? least : 0);
        uint8_t *parameters = t->parameters + 2 * (size_t)column * (size_t)width;
        hw_store(parameters, offset, width);
        hw_store(parameters + width, step, width);
        useful |= step > 1;
    }
    for (uint32_t column = 0; useful && column < t->argument; column++) {
        const uint8_t *parameters = t->parameters + 2 * (size_t)column * (size_t)width;
        uint64_t least = hw_order(type, hw_load(parameters, width)),
                 step = hw_load(parameters + width, width);
        for (uint32_t i = column; i < array->count; i += t->argument)
            hw_set_array_word(t->parts, i, (hw_order(type, hw_array_word(array, i)) - least) / step);
    }
    return useful;
}

bool hw_undo_step(const hw_array *array, const hw_transformed *t)
{
    const int width = array->field.width;
    for (uint32_t column = 0; column < t->argument; column++) {
        const uint8_t *parameters = t->parameters + 2 * (size_t)column * (size_t)width;
        uint64_t offset = hw_load(parameters, width), step = hw_load(parameters + width, width);
        for (uint32_t i = column; i < array->count; i += t->argument)
            hw_set_array_word(array, i, offset + step * hw_array_word(t->parts, i));
    }
    return true;
}

enum {
    GAIN_SAMPLES = 256,
    MIN_GAIN_ULPS = 16, /* of the largest value; a finer gain would fit any data */
    MAX_MISS_ULPS = 2,  /* what a few roundings may add to a multiple of the gain */
    SAMPLES_PER_MISS = 8,
    MAX_COUNT = 1 << 30,
};

static int32_t nearest_count(double value, double gain)
{
    double count = gain > 0 ? value / gain : 0;
    return fabs(count) < MAX_COUNT ? (int32_t)hw_round(count) : 0;
}

static uint64_t times_gain(hw_type type, int64_t count, double gain)
{
    return hw_from_double(type, (double)count * gain);
}

static int compare(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* The gain of sorted magnitudes, if they have one. The least gap is a first guess, whose error shrinks as it
 * is measured against ever more steps. */
static double guess_gain(hw_type type, const double *values, uint32_t count)
{
    double largest = values[count - 1], gain = largest, steps = 0;
    double finest = MIN_GAIN_ULPS * hw_ulp(type, hw_from_double(type, largest));
    for (uint32_t i = 1; i < count; i++)
        gain = values[i] - values[i - 1] > finest ? HW_MIN(gain, values[i] - values[i - 1]) : gain;
    for (uint32_t i = 1; i < count; i++) {
        steps += nearest_count(values[i] - values[i - 1], gain);
        gain = steps > 0 ? (values[i] - values[0]) / steps : gain;
    }
    int32_t whole = nearest_count(largest, gain);
    return whole ? largest / whole : 0;
}

/* How many values are within so many ulps of a multiple of the gain. */
static uint32_t count_hits(hw_type type, const double *values, uint32_t count, double gain, uint64_t ulps)
{
    uint32_t hits = 0;
    for (uint32_t i = 0; i < count; i++)
        hits +=
            hw_from_double(type, values[i]) - times_gain(type, nearest_count(values[i], gain), gain) + ulps <=
            2 * ulps;
    return hits;
}

/* 0 if the column has none. */
static double find_gain(const hw_array *array, uint32_t period, uint32_t column)
{
    const hw_type type = hw_array_type(array);
    const uint32_t rows = array->count / period, samples = HW_MIN(rows, (uint32_t)GAIN_SAMPLES);
    double values[GAIN_SAMPLES];
    uint32_t count = 0;
    for (uint32_t i = 0; i < samples; i++) {
        uint64_t magnitude =
            hw_magnitude(type, hw_array_word(array, hw_sample(i, samples, rows) * period + column));
        if (magnitude < hw_infinity(type))
            values[count++] = hw_to_double(type, magnitude);
    }
    if (!count)
        return 0;
    qsort(values, count, sizeof *values, compare);
    /* The guess has been rounded too, so one of its neighbours in the values' own type may be the real gain.
     */
    const double guess = guess_gain(type, values, count);
    double gain = guess;
    uint32_t most = count_hits(type, values, count, gain, 0);
    for (int ulps = -MAX_MISS_ULPS; ulps <= MAX_MISS_ULPS; ulps++) {
        double other = hw_to_double(type, hw_from_double(type, guess) + (uint64_t)(int64_t)ulps);
        uint32_t hits = other > 0 && other < INFINITY ? count_hits(type, values, count, other, 0) : 0;
        gain = hits > most ? other : gain;
        most = HW_MAX(most, hits);
    }
    return count_hits(type, values, count, gain, MAX_MISS_ULPS) >= count - count / SAMPLES_PER_MISS ? gain
                                                                                                    : 0;
}

/* The parts are each value's count, and what its word differs by from the count times the gain. */
bool hw_apply_gain(const hw_array *array, hw_transformed *t)
{
    const hw_type type = hw_array_type(array);
    uint32_t misses = 0;
    for (uint32_t column = 0; column < t->argument; column++) {
        double gain = find_gain(array, t->argument, column);
        misses += gain == 0;
        if (misses > t->argument / SAMPLES_PER_MISS)
            return false;
        hw_store(t->parameters + 8 * (size_t)column, hw_bits_of_double(gain), 8);
        for (uint32_t i = column; i < array->count; i += t->argument) {
            uint64_t word = hw_array_word(array, i);
            int64_t count = nearest_count(hw_to_double(type, word), gain);
            hw_set_array_word(&t->parts[0], i, (uint64_t)count);
            hw_set_array_word(&t->parts[1], i, word - times_gain(type, count, gain));
        }
    }
    return true;
}

bool hw_undo_gain(const hw_array *array, const hw_transformed *t)
{
    const hw_type type = hw_array_type(array);
    for (uint32_t column = 0; column < t->argument; column++) {
        uint64_t bits = hw_load(t->parameters + 8 * (size_t)column, 8);
        double gain = hw_double_of_bits(bits);
        if (bits && !hw_bound_valid(gain))
            return false;
        for (uint32_t i = column; i < array->count; i += t->argument)
            hw_set_array_word(array, i,
                              times_gain(type, hw_array_integer(&t->parts[0], i), gain) +
                                  hw_array_word(&t->parts[1], i));
    }
    return true;
}
