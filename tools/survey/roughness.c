/* Measures windows of a dataset's rows, and guesses their cost under a setting. */
#include "tools/survey/roughness.h"

#include "tools/cli/message.h"
#include "tools/file/spread.h"
#include "tools/survey/sampling.h"

#include <float.h>

/* In elements. It fits in the rows of most chunks. */
#define WINDOW_LENGTH 32

/* About what the codec spends on a value in a constant region. */
#define LEAST_BITS 0.01

/* And on a point of the outline of a mask. */
#define EDGE_BITS 4.0

/* An element that is no number is judged by this many of its bytes, at most. */
#define MOST_BYTES_OF_ELEMENT (HW_NUMBERS_PER_LOAD / WINDOW_LENGTH)

typedef struct window_source {
    const hw_validity *validity;
    const void *elements;
    h5warp_field number;
    size_t length; /* of a window, in elements */
    size_t lag;    /* the numbers that are taken from each */
} window_source;

/* Loads a window with NaN for all that is not data. Gives its second differences, or 0 where there is none.
 */
static void load_window(const window_source *source, size_t first, double *values, double *differences)
{
    size_t lag = source->lag, count = source->length * lag;
    if (lag == source->number.count)
        hw_load_numbers(&source->number, source->elements, first * lag, count, values);
    for (size_t i = 0; lag != source->number.count && i < source->length; i++)
        hw_load_numbers(&source->number, source->elements, (first + i) * source->number.count, lag,
                        values + i * lag);
    for (size_t i = 0; i < count; i++) {
        values[i] = hw_is_data(source->validity, values[i]) ? values[i] : NAN;
        double second =
            i < 2 * lag ? 0 : (values[i] - values[i - lag]) - (values[i - lag] - values[i - 2 * lag]);
        differences[i] = isfinite(second) && second != 0 && values[i] != values[i - lag] ? second : 0;
    }
}

/* The codec predicts along every axis, so a window costs only what its most similar neighbour leaves. */
static hw_window measure(const window_source *source, size_t first, const size_t *neighbours,
                         size_t neighbour_count)
{
    size_t lag = source->lag, count = source->length * lag;
    double values[HW_NUMBERS_PER_LOAD], own[HW_NUMBERS_PER_LOAD], residuals[HW_NUMBERS_PER_LOAD], least = 0;
    load_window(source, first, values, own);
    for (size_t i = 0; i < count; i++)
        least += residuals[i] = fabs(own[i]);
    for (size_t n = 0; n < neighbour_count && least > 0; n++) {
        double others[HW_NUMBERS_PER_LOAD], left[HW_NUMBERS_PER_LOAD], sum = 0;
        load_window(source, neighbours[n], others, left);
        for (size_t i = 0; i < count; i++)
            sum += left[i] = own[i] != 0 ? fabs(own[i] - left[i]) : 0;
        if (sum < least) {
            least = sum;
            memcpy(residuals, left, count * sizeof *left);
        }
    }
    double active = 0, edges = 0, difference = 0, magnitude = 0;
    for (size_t i = lag; i < count; i++) {
        edges += isnan(values[i]) != isnan(values[i - lag]);
        if (residuals[i] == 0)
            continue;
        active++;
        difference += ilogb(residuals[i]); /* sums of exponents give geometric means that are near enough */
        magnitude += ilogb(values[i] != 0 ? values[i] : residuals[i]);
    }
    return (hw_window){.active = active / (double)count,
                       .edges = edges / (double)count,
                       .difference = exp2(difference / fmax(active, 1)),
                       .magnitude = exp2(magnitude / fmax(active, 1))};
}

/* Lists where the windows beside the one at `first` start, and returns their number. `place` is the window's
 * position in the dataset. One on the near face of a chunk has nothing to be predicted from. */
static size_t find_neighbours(const hw_dataset *dataset, const hw_shape *chunk, const hw_shape *size,
                              const hsize_t *place, size_t first, size_t *neighbours)
{
    size_t count = 0, step = 1;
    for (int axis = size->rank - 1; axis >= 0; step *= size->extent[axis--]) {
        size_t neighbour = first / step % size->extent[axis] > 0 ? first - step : first + step;
        if (hw_probes_span(dataset, axis) && size->extent[axis] > 1 &&
            place[axis] % chunk->extent[axis] > 0 && neighbour + WINDOW_LENGTH <= hw_volume(size))
            neighbours[count++] = neighbour;
    }
    return count;
}

void hw_add_windows(const hw_dataset *dataset, const hw_validity *validity, const hw_shape *chunk,
                    const hw_box *box, const void *elements, size_t most, double weight, hw_windows *windows)
{
    hw_shape ones = hw_ones(box->size.rank);
    size_t volume = hw_volume(&box->size), row = box->size.extent[box->size.rank - 1];
    if (row < WINDOW_LENGTH)
        row = volume; /* short rows are taken end to end */
    size_t length = hw_least(row, WINDOW_LENGTH), count = hw_least(most, volume / length);
    h5warp_field bytes = {H5WARP_UNSIGNED, 1, 0, (uint32_t)dataset->array.element_size};
    h5warp_field number = dataset->number.kind == H5WARP_OPAQUE ? bytes : dataset->number;
    window_source source = {validity, elements, number, length,
                            hw_least(number.count, MOST_BYTES_OF_ELEMENT)};
    for (size_t n = 0; n < count; n++) {
        size_t first = (size_t)(((double)n + hw_jitter(windows->count)) * (double)volume / (double)count);
        size_t column = first % row, start = first - column + column * (row - length + 1) / row,
               neighbours[H5WARP_AXES];
        hw_box point = hw_cell(box, &ones, first);
        hw_window window =
            measure(&source, start, neighbours,
                    find_neighbours(dataset, chunk, &box->size, point.start, start, neighbours));
        window.position = hw_chunk_index(&dataset->array.shape, &ones, point.start);
        window.weight = weight * (double)volume / (double)count;
        windows->items = hw_grow(windows->items, windows->count, sizeof window);
        windows->items[windows->count++] = window;
    }
}

/* The width of the bins into which the setting puts values of this magnitude. */
static double bin_width(const hw_dataset *dataset, hw_setting setting, double magnitude)
{
    if (!dataset->floating)
        return 1;
    double precision = dataset->number.width == sizeof(double)  ? DBL_EPSILON
                       : dataset->number.width == sizeof(float) ? FLT_EPSILON
                                                                : 0x1p-10;
    double bound = setting.mode == H5WARP_RELATIVE ? setting.bound * magnitude : setting.bound;
    return fmax(fmax(2 * bound, precision * magnitude), DBL_MIN);
}

double hw_guess_bits(const hw_dataset *dataset, const hw_window *window, hw_setting setting)
{
    double bins = fmin(window->difference / bin_width(dataset, setting, window->magnitude), 1 / DBL_EPSILON);
    return window->weight * (LEAST_BITS + EDGE_BITS * window->edges + window->active * log2(1 + bins));
}
