/* Puts a survey's figures into words. */
#include "tools/survey/wording.h"

#include "tools/cli/message.h"

#include <libgen.h>
#include <stdarg.h>
#include <stdlib.h>

/* Enough to show 9999 and 101325 whole. */
#define RANGE_DIGITS 6

static __attribute__((format(printf, 2, 3))) void append_words(hw_words *words, const char *format, ...)
{
    size_t used = strlen(words->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words->text + used, sizeof words->text - used, format, arguments);
    va_end(arguments);
}

hw_words hw_figure_words(double value, int digits)
{
    hw_words words = {"-"};
    if (!isfinite(value))
        return words;
    /* Rounded first, so that two digits of 1234 are 1200 and not 1.2e+03. */
    snprintf(words.text, sizeof words.text, "%.*g", digits, value);
    snprintf(words.text, sizeof words.text, "%g", strtod(words.text, NULL) + 0.0);
    return words;
}

hw_words hw_share_words(double share)
{
    hw_words words = {""};
    if (isnan(share))
        append_words(&words, "-");
    else if (share == 0 || share == 1)
        append_words(&words, "%.0f%%", 100 * share);
    else if (share < 0.001 || share > 0.999)
        append_words(&words, "%s", share < 0.5 ? "<0.1%" : ">99.9%");
    else
        append_words(&words, "%.1f%%", 100 * share);
    return words;
}

hw_words hw_estimated_size_words(double bytes)
{
    return isnan(bytes) ? (hw_words){"-"} : hw_size_words(bytes);
}

char *hw_title_of(const char *path)
{
    char *copy = hw_format("%s", path), *title = hw_format("%s", basename(copy));
    free(copy);
    return title;
}

hw_words hw_option_words(hw_setting setting)
{
    hw_words words = {""};
    append_words(&words, "%s%s", setting.mode == H5WARP_LOSSLESS ? "" : "--", hw_setting_words(setting).text);
    return words;
}

hw_words hw_kind_words(const hw_variable *variable)
{
    const hw_shape *shape = &variable->profile.shape;
    hw_words words = {""};
    append_words(&words, "%s, %s", variable->profile.type,
                 variable->shapes_differ ? "various shapes"
                 : shape->rank           ? hw_join(shape->rank, shape->extent, "x").text
                                         : "scalar");
    if (variable->file_count > 1)
        append_words(&words, ", in %zu files", variable->file_count);
    return words;
}

static hw_words span_words(h5warp_range range)
{
    hw_words words = hw_figure_words(range.least, RANGE_DIGITS);
    if (range.least < range.greatest)
        append_words(&words, " to %s", hw_figure_words(range.greatest, RANGE_DIGITS).text);
    return words;
}

hw_words hw_range_words(const hw_variable *variable)
{
    const hw_profile *profile = &variable->profile;
    hw_words words = span_words(profile->strays.whole);
    if (isfinite(profile->strays.whole.least) && *profile->units && strcmp(profile->units, "1") != 0)
        append_words(&words, " %s", profile->units);
    return words;
}

hw_words hw_values_words(const hw_variable *variable)
{
    const hw_profile *profile = &variable->profile;
    hw_words words = {""};
    append_words(&words, "range %s", hw_range_words(variable).text);
    if (isfinite(profile->noise))
        append_words(&words, ", noise about %s", hw_figure_words(profile->noise, 2).text);
    if (profile->missing > 0)
        append_words(&words, ", %s missing", hw_share_words(profile->missing / profile->values).text);
    if (profile->zeros > 0)
        append_words(&words, ", %s zeros", hw_share_words(profile->zeros / profile->values).text);
    if (profile->bytes_read < profile->bytes)
        append_words(&words, " (from a sample of %s)",
                     hw_share_words(profile->bytes_read / profile->bytes).text);
    return words;
}

char *hw_stray_remark(const hw_findings *findings, const hw_variable *variable)
{
    const hw_profile *profile = &variable->profile;
    const hw_strays *strays = &profile->strays;
    if (strays->count == 0)
        return NULL;
    return hw_format("%s%s%s looks like an undeclared sentinel: %s%.0f %s far from the rest, %s. If it means "
                     "\"missing\", declare it in missing_value.",
                     hw_figure_words(strays->farthest, RANGE_DIGITS).text, findings->is_folder ? " in " : "",
                     findings->is_folder ? variable->stray_file : "",
                     profile->bytes_read < profile->bytes ? "at least " : "", strays->count,
                     strays->count == 1 ? "value lies" : "values lie", span_words(strays->rest).text);
}

char *hw_decades_remark(const hw_variable *variable)
{
    if (!hw_wants_relative_bound(variable))
        return NULL;
    return hw_format(
        "It spans %.0f decades, from about %s to %s, so it wants --rel: an absolute bound wipes out "
        "the small values.",
        hw_decades(variable), hw_figure_words(variable->profile.small, 1).text,
        hw_figure_words(variable->profile.large, 1).text);
}
