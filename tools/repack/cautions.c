/* repack's warnings about a stray value that sets the range, and about a bound of the size of the data. */
#include "tools/repack/cautions.h"

#include "tools/cli/message.h"

/* Strays that do not even double the range do no harm to a bound. */
#define HARMFUL_WIDENING 2.0

/* A bound is of the size of the data if the values that it can flatten hold this share of the signal, which
 * is the sum of all distances from the centre. For normal noise that takes a bound of 0.9 standard
 * deviations. Drizzle is most of the values in a rain field, but little of its signal. */
#define HARMFUL_SHARE_OF_SIGNAL (1.0 / 3)

/* A few large values can hold all the signal, so it is also too large if it can flatten nearly every value.
 */
#define HARMFUL_SHARE_OF_VALUES 0.99

/* Under this relative bound a value may be halved. */
#define HARMFUL_RELATIVE_BOUND 0.5

/* Fewer values than this show nothing of the rest. */
#define LEAST_SAMPLE 16

/* The share at each end that does not count towards the signal in full, lest strays drown the rest. */
#define TRIMMED_SHARE 0.001

void hw_warn_of_strays(const hw_dataset *dataset, const hw_strays *strays)
{
    double widening =
        (strays->whole.greatest - strays->whole.least) / (strays->rest.greatest - strays->rest.least);
    if (strays->count > 0 && widening >= HARMFUL_WIDENING)
        hw_warn("%s: the stray value %g sets the range, and makes the bound %.3g times as large as the "
                "other values (%g to %g) would; use --abs, or declare the value in missing_value",
                dataset->object->path, strays->farthest, widening, strays->rest.least, strays->rest.greatest);
}

/* Warns if an absolute bound can flatten the sorted sample to `centre`. Returns whether it did. */
static bool warn_if_flattened(const hw_dataset *dataset, double bound, const hw_sample *sample, double centre)
{
    size_t trimmed = (size_t)(TRIMMED_SHARE * (double)sample->count);
    double least = sample->values[trimmed], greatest = sample->values[sample->count - 1 - trimmed];
    double values = 0, signal = 0, flat_values = 0, flat_signal = 0;
    for (size_t i = 0; i < sample->count; i++) {
        double distance = fabs(fmin(fmax(sample->values[i], least), greatest) - centre);
        bool flat = fabs(sample->values[i] - centre) <= bound;
        values += sample->values[i] != centre;
        flat_values += sample->values[i] != centre && flat;
        signal += distance;
        flat_signal += flat ? distance : 0;
    }
    if (values < LEAST_SAMPLE ||
        (flat_signal <= HARMFUL_SHARE_OF_SIGNAL * signal && flat_values < HARMFUL_SHARE_OF_VALUES * values))
        return false;
    hw_warn("%s: the bound %g is of the size of the data itself: about %.0f%% of the %svalues lie within "
            "it of %g, and may be flattened; give a smaller one%s, or see h5warp survey",
            dataset->object->path, bound, 100 * flat_values / values, sample->zeros > 0 ? "nonzero " : "",
            centre, centre == 0 ? " or --rel" : "");
    return true;
}

void hw_warn_of_coarse_bound(const hw_dataset *dataset, hw_setting setting, hw_sample *sample)
{
    if (sample->count < LEAST_SAMPLE)
        return;
    double median = hw_quantile(sample->values, sample->count, 0.5);
    if (setting.mode == H5WARP_ABSOLUTE) {
        if (!warn_if_flattened(dataset, setting.bound, sample, 0))
            warn_if_flattened(dataset, setting.bound, sample, median);
    } else if (setting.bound >= HARMFUL_RELATIVE_BOUND) {
        hw_warn("%s: the relative bound %g is of the size of the data itself; one percent is 0.01 or 1%%",
                dataset->object->path, setting.bound);
    } else { /* which can only flatten data that lies far from zero, such as kelvins */
        warn_if_flattened(dataset, setting.bound * fabs(median), sample, median);
    }
}
