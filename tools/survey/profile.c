/* Reads a dataset's probes once, and sums up its values. */
#include "tools/survey/profile.h"

#include "tools/cli/message.h"
#include "tools/file/attribute_values.h"
#include "tools/repack/bounds.h"
#include "tools/survey/sampling.h"

#include <stdlib.h>

/* Noise is judged by third differences, which cancel a smooth field and leave white noise sqrt(20) times as
 * large. Their median ignores edges and strays, and is 0.6745 standard deviations of normal noise. */
#define STENCIL 4
#define MEDIAN_DIFFERENCE_OF_UNIT_NOISE (0.6745 * 4.472)
#define DIFFERENCES_PER_AXIS 2048 /* which fix the median to 3% */
#define LEAST_DIFFERENCES 16

/* A shorter axis holds components or categories more often than a series. */
#define SHORTEST_SERIES 8

/* The span in decades leaves out the values that happen to lie near a change of sign, and the very peaks. */
#define SMALL_QUANTILE 0.1
#define LARGE_QUANTILE 0.999

typedef struct differences {
    double values[2 * DIFFERENCES_PER_AXIS]; /* since the amount that will be read is known only roughly */
    size_t count;
} differences;

typedef struct profiler {
    const hw_dataset *dataset;
    hw_validity validity;
    double expected, read; /* elements */
    double weighted_values, weighted_missing, weighted_zeros;
    hw_extremes extremes;
    hw_sample *sample;
    differences *by_axis;
} profiler;

/* NaN where a value is missing, and where all are equal, as in a region of zeros that says nothing of noise.
 */
static double third_difference(const profiler *self, const void *elements, size_t first, size_t step)
{
    const h5warp_field *number = &self->dataset->number;
    double v[STENCIL];
    for (size_t i = 0; i < STENCIL; i++) {
        hw_load_numbers(number, elements, (first + i * step) * number->count, 1, &v[i]);
        if (!hw_is_data(&self->validity, v[i]))
            return NAN;
    }
    return v[0] == v[1] && v[1] == v[2] && v[2] == v[3] ? NAN : fabs(v[3] - v[0] - 3 * (v[2] - v[1]));
}

static void add_differences(profiler *self, const hw_shape *size, const void *elements)
{
    size_t volume = hw_volume(size), step = 1;
    size_t draws = hw_least(volume, (size_t)ceil(DIFFERENCES_PER_AXIS * (double)volume / self->expected));
    for (int axis = size->rank - 1; axis >= 0; step *= size->extent[axis--]) {
        differences *found = &self->by_axis[axis];
        for (size_t n = 0; n < draws && size->extent[axis] >= SHORTEST_SERIES; n++) {
            size_t first =
                (size_t)(((double)n + hw_jitter(n + found->count)) * (double)volume / (double)draws);
            if (first / step % size->extent[axis] + STENCIL > size->extent[axis])
                continue;
            double difference = third_difference(self, elements, first, step);
            if (isfinite(difference) && found->count < sizeof found->values / sizeof *found->values)
                found->values[found->count++] = difference;
        }
    }
}

static void add_probe(void *context, const hw_box *box, const void *values, double weight)
{
    profiler *self = context;
    hw_sample *sample = self->sample;
    size_t count = hw_volume(&box->size);
    double total = sample->total, missing = sample->missing, zeros = sample->zeros;
    hw_add_extremes(self->dataset, &self->validity, values, count, &self->extremes);
    hw_add_to_sample(self->dataset, &self->validity, values, count, sample);
    add_differences(self, &box->size, values);
    self->read += (double)count;
    self->weighted_values += weight * (sample->total - total);
    self->weighted_missing += weight * (sample->missing - missing);
    self->weighted_zeros += weight * (sample->zeros - zeros);
}

/* Real detail adds to the differences too, so the smoothest axis is the best guide. */
static double find_noise(const profiler *self)
{
    double least = NAN;
    for (int axis = 0; axis < self->dataset->array.shape.rank; axis++)
        if (self->by_axis[axis].count >= LEAST_DIFFERENCES)
            least = fmin(least, hw_quantile(self->by_axis[axis].values, self->by_axis[axis].count, 0.5));
    return least / MEDIAN_DIFFERENCE_OF_UNIT_NOISE;
}

static void find_magnitudes(hw_sample *sample, hw_profile *profile)
{
    size_t count = 0;
    for (size_t i = 0; i < sample->count; i++)
        if (sample->values[i] >= profile->strays.rest.least &&
            sample->values[i] <= profile->strays.rest.greatest)
            sample->values[count++] = fabs(sample->values[i]);
    profile->small = hw_quantile(sample->values, count, SMALL_QUANTILE);
    profile->large = count ? sample->values[(size_t)(LARGE_QUANTILE * (double)(count - 1))] : NAN;
}

static void describe_values(const hw_dataset *dataset, const hw_region *written, double bytes,
                            hw_profile *profile)
{
    double element_size = (double)dataset->array.element_size;
    profiler self = {.dataset = dataset,
                     .validity = hw_read_validity(dataset),
                     .expected = fmin(bytes, profile->bytes) / element_size,
                     .by_axis = hw_allocate((size_t)dataset->array.shape.rank, sizeof *self.by_axis)};
    self.sample = hw_new_sample(self.expected);
    hw_read_probes(dataset, written, bytes, add_probe, &self);
    profile->bytes_read = fmin(profile->bytes, self.read * element_size);
    profile->strays = hw_find_strays(&self.extremes);
    profile->values = profile->bytes / element_size;
    profile->missing = profile->values * self.weighted_missing / self.weighted_values;
    profile->zeros = profile->values * self.weighted_zeros / self.weighted_values;
    profile->noise = find_noise(&self);
    find_magnitudes(self.sample, profile);
    free(self.sample);
    free(self.by_axis);
}

/* Why repack would give it no bound that has no name; or NULL. */
static const char *reason_for_no_bound(const hw_dataset *dataset, const hw_storage_plan *plan, hw_role role)
{
    if (*plan->note)
        return plan->note;
    if (plan->bytes == 0)
        return "empty";
    const char *obstacle = hw_find_obstacle(dataset, role);
    if (obstacle || role != HW_ROLE_DATA)
        return obstacle ? obstacle : role == HW_ROLE_FLAGS ? "flags" : "coordinate";
    return plan->route == HW_ROUTE_H5WARP ? NULL : "too small to gain";
}

hw_profile hw_profile_dataset(const hw_dataset *dataset, const hw_storage_plan *plan, hw_role role,
                              double bytes)
{
    const char *reason = reason_for_no_bound(dataset, plan, role);
    hw_profile profile = {.object = dataset->object->index,
                          .shape = dataset->array.shape,
                          .coded = plan->route == HW_ROUTE_H5WARP && plan->bytes > 0,
                          .boundable = !reason,
                          .spared = dataset->floating && (plan->already_lossy || role != HW_ROLE_DATA),
                          .bytes = plan->bytes,
                          .stored = dataset->inventory->netcdf3 ? plan->bytes
                                                                : (double)H5Dget_storage_size(dataset->id),
                          .strays = {.whole = HW_EMPTY_RANGE, .rest = HW_EMPTY_RANGE},
                          .noise = NAN,
                          .small = NAN,
                          .large = NAN};
    char *units = hw_attribute_text(dataset->id, "units");
    /* A packed dataset's units are those of its unpacked values. */
    if (units && strlen(units) < sizeof profile.units &&
        hw_attribute_number(dataset->id, "scale_factor", 1) == 1 &&
        hw_attribute_number(dataset->id, "add_offset", 0) == 0)
        snprintf(profile.units, sizeof profile.units, "%s", units);
    free(units);
    snprintf(profile.type, sizeof profile.type, "%.15s", hw_type_words(dataset).text);
    snprintf(profile.note, sizeof profile.note, "%s", reason ? reason : "");
    if (dataset->number.kind != H5WARP_OPAQUE && plan->bytes > 0)
        describe_values(dataset, &plan->written, bytes, &profile);
    return profile;
}
