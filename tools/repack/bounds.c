/* Turns a rule into a dataset's setting, in view of its type, its role, its attributes and any earlier loss.
 */
#include "tools/repack/bounds.h"

#include "format/integer_bins.h"
#include "hdf5/coordinate_names.h"
#include "tools/cli/message.h"
#include "tools/cli/progress.h"
#include "tools/file/attribute_values.h"
#include "tools/file/readers.h"
#include "tools/repack/cautions.h"

#include <float.h>

/* ---- Whether a bound applies ---- */

static const char *find_obstacle(const hw_dataset *dataset, hw_role role, bool integers)
{
    if (dataset->layout == H5D_VIRTUAL)
        return "virtual";
    if (role == HW_ROLE_PYTABLES_INDEX)
        return "part of a PyTables index";
    if (!dataset->floating && H5Tget_class(dataset->type) == H5T_COMPOUND)
        return "made of records";
    if (!dataset->floating && !(integers && dataset->integer))
        return integers ? "not floating-point or integer" : "not floating-point";
    if (dataset->integer &&
        (role == HW_ROLE_FLAGS || hw_has_attribute_like(dataset->id, "flag_@(values|meanings)")))
        return "made of flags";
    if (dataset->integer && hw_must(H5Aexists(dataset->id, "_Unsigned"))) /* -1 and 0 may then be far apart */
        return "marked _Unsigned";
    if (dataset->array.shape.rank == 0)
        return "scalar";
    if (hw_must(H5Aexists(dataset->id, "flag_masks")))
        return "made of flag bits";
    hw_validity validity = hw_read_validity(dataset);
    if (validity.has_blurred)
        return "declared with a missing value or a limit beyond 2^53";
    return validity.too_many_markers ? "declared with too many missing values or flags" : NULL;
}

const char *hw_find_obstacle(const hw_dataset *dataset, hw_role role)
{
    return find_obstacle(dataset, role, false);
}

/* Readers unpack a value as stored * scale_factor + add_offset, and users think in unpacked units. */
static void warn_if_packed(const hw_rule *rule, const hw_dataset *dataset, bool applies)
{
    double scale = hw_attribute_number(dataset->id, "scale_factor", 1);
    double offset = hw_attribute_number(dataset->id, "add_offset", 0);
    const char *path = dataset->object->path, *option = hw_rule_option(rule);
    if (scale == 1 && offset == 0)
        return;
    if (!applies)
        hw_warn("%s is packed as integers, with a scale_factor of %g; %s does not apply to it, and it stays "
                "exact",
                path, scale, option);
    else if (rule->kind == HW_RULE_ABS)
        hw_warn("%s has a scale_factor of %g, and --abs bounds the stored values; unpacked, the error may be "
                "up to %g",
                path, scale, fabs(scale) * rule->bound);
    else
        hw_warn("%s has a scale_factor of %g and an add_offset of %g; %s bounds the stored values, not the "
                "unpacked ones",
                path, scale, offset, option);
}

bool hw_bound_applies(const hw_rule *rule, const hw_dataset *dataset, hw_role role, hw_storage_plan *plan)
{
    if (rule->kind == HW_RULE_LOSSLESS)
        return false;
    bool labels =
        role == HW_ROLE_DATA && rule->integers && dataset->integer && hw_is_label_name(dataset->object->path);
    bool spared = !rule->name && (role != HW_ROLE_DATA || labels);
    const char *obstacle = find_obstacle(dataset, role, rule->integers);
    if (obstacle && hw_names_one_dataset(rule))
        hw_warn("%s is %s, so %s does not apply to it", dataset->object->path, obstacle,
                hw_rule_option(rule));
    if (!spared && (!obstacle || !dataset->floating) && dataset->number.kind != H5WARP_OPAQUE)
        warn_if_packed(rule, dataset, !obstacle);
    if (obstacle || spared)
        plan->note = obstacle ? obstacle : labels ? "labels" : role == HW_ROLE_FLAGS ? "flags" : "coordinate";
    return !obstacle && !spared;
}

/* ---- The setting ---- */

typedef struct range_scan {
    const hw_dataset *dataset;
    hw_validity validity;
    hw_extremes extremes;
} range_scan;

static void scan_slab(void *context, const hw_box *box, void *values)
{
    range_scan *scan = context;
    hw_add_extremes(scan->dataset, &scan->validity, values, hw_volume(&box->size), &scan->extremes);
}

/* 0 for a dataset with fewer than two different values. */
static double fraction_of_range(const hw_dataset *dataset, const hw_storage_plan *plan, double fraction)
{
    range_scan scan = {.dataset = dataset, .validity = hw_read_validity(dataset)};
    const hw_shape *shape = &dataset->array.shape;
    hw_region region = plan->written.whole ? hw_whole_region(shape, &dataset->array.grain) : plan->written;
    hw_progress_start("finding a range", plan->bytes);
    hw_read_slabs(dataset, &region, false, scan_slab, &scan);
    hw_strays strays = hw_find_strays(&scan.extremes);
    hw_warn_of_strays(dataset, &strays);
    double width = strays.whole.greatest - strays.whole.least;
    if (!(width > 0))
        return 0;
    return isinf(width) ? fmin(DBL_MAX, fraction * strays.whole.greatest - fraction * strays.whole.least)
                        : fraction * width;
}

void hw_set_bound(const hw_rule *rule, const hw_dataset *dataset, hw_storage_plan *plan)
{
    double bound = rule->kind == HW_RULE_RANGE ? fraction_of_range(dataset, plan, rule->bound) : rule->bound;
    bool relative = rule->kind == HW_RULE_REL;
    hw_type type = hw_type_of(dataset->number.kind, dataset->number.width);
    if (!(bound > 0))
        plan->note = "no range";
    else if (dataset->integer && !hw_set_bins(&(hw_bins){0}, type, relative, bound))
        plan->note = "bound too tight for integers";
    else
        plan->setting = (hw_setting){relative ? H5WARP_RELATIVE : H5WARP_ABSOLUTE, bound};
}

/* ---- Earlier loss ---- */

static bool same_setting(hw_setting a, hw_setting b)
{
    return a.mode == b.mode && a.bound == b.bound;
}

void hw_heed_earlier_loss(const hw_dataset *dataset, bool force, hw_storage_plan *plan)
{
    if (!*dataset->loss.text)
        return;
    hw_setting asked = plan->setting;
    if (asked.mode == H5WARP_LOSSLESS || same_setting(asked, dataset->setting) ||
        same_setting(asked, dataset->filter_setting)) {
        plan->setting = (hw_setting){H5WARP_LOSSLESS, 0};
        plan->already_lossy = true;
        plan->note = "already lossy";
    } else if (force) {
        plan->note = "adds to an earlier loss";
    } else {
        hw_die(
            "%s is already lossy (%s), and the error of %s would add to that; repack the original instead, "
            "leave it as it is with --lossless, or insist with --force",
            dataset->object->path, dataset->loss.text, hw_setting_words(asked).text);
    }
}
