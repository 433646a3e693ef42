/* Reads, and adds to, the text that describes a dataset's loss. */
#include "tools/file/loss.h"

#include "tools/file/attribute_values.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The attributes that quantizing leaves: netCDF's three, NCO's, netCDF4-python's and CF's. */
#define QUANTIZED_ATTRIBUTES                                                                                 \
    "@(?(_)Quantize*NumberOfSignificant*|number_of_significant_@(digits|bits)|least_significant_digit|"      \
    "quantization_ns[bd])"

static const char *const mode_prefixes[] = {[H5WARP_ABSOLUTE] = "abs ", [H5WARP_RELATIVE] = "rel "};

hw_words hw_setting_words(hw_setting setting)
{
    hw_words words = {"lossless"};
    if (setting.mode != H5WARP_LOSSLESS)
        snprintf(words.text, sizeof words.text, "%s%.32s", mode_prefixes[setting.mode],
                 hw_exact_number(setting.bound).text);
    return words;
}

/* Sets `rest` to what follows the bound. */
static hw_setting parse_bound(const char *loss, const char **rest)
{
    *rest = loss;
    for (h5warp_mode mode = H5WARP_ABSOLUTE; mode <= H5WARP_RELATIVE; mode++) {
        size_t length = strlen(mode_prefixes[mode]);
        char *end = NULL;
        double bound = strncmp(loss, mode_prefixes[mode], length) == 0 ? strtod(loss + length, &end) : 0;
        if (bound > 0 && isfinite(bound)) {
            *rest = end;
            return (hw_setting){mode, bound};
        }
    }
    return (hw_setting){H5WARP_LOSSLESS, 0};
}

hw_setting hw_bound_of_loss(const char *loss)
{
    return parse_bound(loss, &loss);
}

/* For positive numbers. The result is never under the exact sum. */
static double add_rounding_up(double a, double b)
{
    double sum = a + b;
    return sum - fmax(a, b) < fmin(a, b) ? nextafter(sum, INFINITY) : sum;
}

hw_words hw_add_loss(const char *loss, hw_setting added)
{
    const char *rest, *joint = *loss ? " after " : "";
    hw_setting earlier = parse_bound(loss, &rest);
    if (earlier.mode == added.mode) {
        /* The second relative error is a fraction of a value that already has the first. */
        double product = added.mode == H5WARP_RELATIVE ? nextafter(earlier.bound * added.bound, INFINITY) : 0;
        added.bound = add_rounding_up(add_rounding_up(earlier.bound, added.bound), product);
        loss = rest;
        joint = "";
    }
    hw_words words;
    snprintf(words.text, sizeof words.text, "%.40s%s%.700s", hw_setting_words(added).text, joint, loss);
    return words;
}

hw_words hw_find_loss(hid_t dataset, hw_setting h5warp_filter, const char *other_filter)
{
    char *record = hw_attribute_text(dataset, HW_LOSS_ATTRIBUTE);
    const char *known = record ? record : other_filter;
    if (!known)
        known = hw_has_attribute_like(dataset, QUANTIZED_ATTRIBUTES) ? "quantized" : "";
    hw_words loss;
    snprintf(loss.text, sizeof loss.text, "%s", known);
    free(record);
    /* repack's record includes the filter's loss, but another program may have added the filter since. */
    hw_setting recorded = hw_bound_of_loss(loss.text);
    bool included = recorded.mode == h5warp_filter.mode && recorded.bound >= h5warp_filter.bound;
    return h5warp_filter.mode == H5WARP_LOSSLESS || included ? loss : hw_add_loss(loss.text, h5warp_filter);
}
