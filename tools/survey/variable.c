/* Merges the profiles of like datasets, chooses the bounds to try on them, and advises one. */
#include "tools/survey/variable.h"

#include <float.h>
#include <stdlib.h>

/* Noise about zero spans 1.5 decades, and a field that decays exponentially 2. */
#define LEAST_DECADES_FOR_RELATIVE_BOUND 3.0

/* The loosest absolute bound tried is the largest power of ten under this share of the range. */
#define LOOSEST_SHARE_OF_RANGE 0.03
#define ABSOLUTE_BOUNDS 4

/* A cautious bound does not show in a plot, adds under a tenth to the variance of the noise, and leaves
 * nearly every value distinct from its neighbour and from zero. It also saves enough to be worth any loss. */
#define CAUTIOUS_SHARE_OF_RANGE 1e-3
#define CAUTIOUS_RELATIVE_BOUND 1e-3
#define CAUTIOUS_SHARE_OF_NOISE 0.5
#define CAUTIOUS_SHARE_FLATTENED 0.05
#define LEAST_SAVING 0.1

static h5warp_range hull(h5warp_range a, h5warp_range b)
{
    return (h5warp_range){fmin(a.least, b.least), fmax(a.greatest, b.greatest)};
}

static double width_of(h5warp_range range)
{
    return range.greatest > range.least ? fmin(range.greatest - range.least, DBL_MAX) : NAN;
}

void hw_add_profile(hw_variable *variable, const hw_profile *profile, const char *file)
{
    hw_profile *all = &variable->profile;
    if (variable->file_count++ == 0) {
        *all = *profile;
        variable->narrowest_range = width_of(profile->strays.rest);
        variable->stray_file = file;
        return;
    }
    if (profile->strays.count > 0 &&
        (all->strays.count == 0 || fabs(profile->strays.farthest) > fabs(all->strays.farthest))) {
        all->strays.farthest = profile->strays.farthest;
        variable->stray_file = file;
    }
    variable->shapes_differ |= !hw_same_shape(&all->shape, &profile->shape);
    variable->narrowest_range = fmin(variable->narrowest_range, width_of(profile->strays.rest));
    all->bytes += profile->bytes;
    all->stored += profile->stored;
    all->bytes_read += profile->bytes_read;
    all->strays.whole = hull(all->strays.whole, profile->strays.whole);
    all->strays.rest = hull(all->strays.rest, profile->strays.rest);
    all->strays.count += profile->strays.count;
    all->values += profile->values;
    all->missing += profile->missing;
    all->zeros += profile->zeros;
    all->noise = fmin(all->noise, profile->noise);
    all->small = fmin(all->small, profile->small);
    all->large = fmax(all->large, profile->large);
}

double hw_decades(const hw_variable *variable)
{
    return log10(variable->profile.large) - log10(variable->profile.small);
}

bool hw_wants_relative_bound(const hw_variable *variable)
{
    return variable->profile.boundable && hw_decades(variable) >= LEAST_DECADES_FOR_RELATIVE_BOUND;
}

/* Parsed, so that it is the very double that repack makes of the same text. */
static void add_power_of_ten(hw_settings *settings, h5warp_mode mode, int exponent)
{
    char text[16];
    snprintf(text, sizeof text, "1e%d", exponent);
    if (exponent >= DBL_MIN_10_EXP)
        settings->items[settings->count++] = (hw_setting){mode, strtod(text, NULL)};
}

void hw_choose_settings(hw_variable *variable)
{
    hw_settings *settings = &variable->settings;
    *settings = (hw_settings){.items = {{H5WARP_LOSSLESS, 0}}, .count = 1};
    double loosest = floor(log10(width_of(variable->profile.strays.rest)) + log10(LOOSEST_SHARE_OF_RANGE));
    if (!variable->profile.boundable || isnan(loosest))
        return;
    bool relative = hw_wants_relative_bound(variable);
    for (int step = ABSOLUTE_BOUNDS - 1 - relative; step >= 0; step--)
        add_power_of_ten(settings, H5WARP_ABSOLUTE, (int)loosest - step);
    for (int exponent = -4; relative && exponent <= -2; exponent++)
        add_power_of_ten(settings, H5WARP_RELATIVE, exponent);
}

hw_estimate hw_estimate_of(const hw_variable *variable, size_t setting)
{
    const hw_profile *profile = &variable->profile;
    const hw_outcome *outcome = &variable->outcomes[setting];
    hw_estimate estimate = {.setting = variable->settings.items[setting], .bytes = profile->stored};
    if (profile->coded)
        estimate.bytes =
            variable->bytes_tried > 0 ? outcome->bytes * profile->bytes / variable->bytes_tried : NAN;
    if (setting > 0) {
        estimate.mean_error = outcome->error / outcome->values;
        estimate.bias = outcome->signed_error / outcome->values;
        estimate.flattened = outcome->flattened / outcome->nonzero;
    }
    return estimate;
}

bool hw_rule_can_name(const hw_variable *variable)
{
    char *printable = hw_printable(variable->name);
    bool same = strcmp(printable, variable->name) == 0;
    free(printable);
    return same;
}

static bool is_cautious(const hw_variable *variable, const hw_estimate *estimate)
{
    if (!(estimate->flattened <= CAUTIOUS_SHARE_FLATTENED))
        return false;
    if (hw_wants_relative_bound(variable))
        return estimate->setting.mode == H5WARP_RELATIVE &&
               estimate->setting.bound <= CAUTIOUS_RELATIVE_BOUND;
    return estimate->setting.bound <= CAUTIOUS_SHARE_OF_RANGE * variable->narrowest_range;
}

hw_advice hw_advise(const hw_variable *variable)
{
    const hw_profile *profile = &variable->profile;
    if (!profile->boundable)
        return (hw_advice){0, profile->note};
    if (variable->settings.count == 1)
        return (hw_advice){0, "no range"};
    if (!hw_rule_can_name(variable))
        return (hw_advice){0, "only a glob can name it in a rule"};
    if (variable->name_is_spared)
        return (hw_advice){0, "in some files it is a coordinate, flags or already lossy"};
    if (profile->strays.count > 0 && profile->strays.farthest != 0) /* every bound keeps zeros */
        return (hw_advice){0, "look into its stray values first"};
    hw_advice advice = {0, "no bound that was tried is small enough"};
    for (size_t s = 1; s < variable->settings.count; s++) {
        hw_estimate estimate = hw_estimate_of(variable, s);
        if (!is_cautious(variable, &estimate))
            continue;
        if (estimate.setting.mode == H5WARP_RELATIVE)
            advice = (hw_advice){s, "it spans many decades"};
        else if (estimate.setting.bound <= CAUTIOUS_SHARE_OF_NOISE * profile->noise)
            advice = (hw_advice){s, "under its noise"};
        else if (advice.setting == 0)
            advice = (hw_advice){s, "it shows little noise, so this is the tightest bound tried"};
    }
    if (advice.setting > 0 && hw_estimate_of(variable, advice.setting).bytes >
                                  (1 - LEAST_SAVING) * hw_estimate_of(variable, 0).bytes)
        return (hw_advice){0, "a cautious bound would save little"};
    return advice;
}

hw_totals hw_add_up(const hw_findings *findings)
{
    hw_totals totals = {0};
    for (size_t i = 0; i < findings->variable_count; i++) {
        const hw_variable *variable = findings->variables[i];
        if (isnan(hw_estimate_of(variable, 0).bytes))
            continue;
        totals.bytes += variable->profile.bytes;
        totals.stored += variable->profile.stored;
        totals.lossless += hw_estimate_of(variable, 0).bytes;
        totals.cautious += hw_estimate_of(variable, hw_advise(variable).setting).bytes;
    }
    return totals;
}
