/* A survey's findings as tables for a terminal, and as JSON. */
#include "tools/survey/report.h"

#include "tools/cli/json.h"
#include "tools/cli/table.h"
#include "tools/survey/wording.h"

#include <stdlib.h>

/* ---- Tables ---- */

static void print_line(const char *lead, const char *text)
{
    fputs(lead, stdout);
    hw_print_text(stdout, text);
    putchar('\n');
}

static void print_remarks(const hw_findings *findings, const hw_variable *variable, bool with_name)
{
    char *remarks[] = {hw_stray_remark(findings, variable), hw_decades_remark(variable)};
    for (size_t i = 0; i < sizeof remarks / sizeof *remarks; i++) {
        if (remarks[i] && with_name)
            hw_print_text(stdout, variable->name);
        if (remarks[i])
            print_line(with_name ? ": " : "  ! ", remarks[i]);
        free(remarks[i]);
    }
}

static void print_bounds(const hw_findings *findings, const hw_variable *variable)
{
    const hw_profile *profile = &variable->profile;
    hw_print_text(stdout, variable->name);
    printf(": %s, %s, now stored in %s\n", hw_kind_words(variable).text, hw_size_words(profile->bytes).text,
           hw_size_words(profile->stored).text);
    print_line("  ", hw_values_words(variable).text);
    print_remarks(findings, variable, false);
    hw_advice advice = hw_advise(variable);
    char *mark = hw_format("<- cautious: %s", advice.reason);
    hw_table table = {.alignment = "llrrrrrl"};
    hw_table_add(&table,
                 (const char *[]){"", "bound", "size", "ratio", "mean error", "bias", "flattened", ""});
    for (size_t s = 0; s < variable->settings.count; s++) {
        hw_estimate estimate = hw_estimate_of(variable, s);
        hw_table_add(&table, (const char *[]){"", hw_option_words(estimate.setting).text,
                                              hw_estimated_size_words(estimate.bytes).text,
                                              hw_ratio_words(profile->bytes, estimate.bytes).text,
                                              hw_figure_words(estimate.mean_error, 2).text,
                                              hw_figure_words(estimate.bias, 1).text,
                                              hw_share_words(estimate.flattened).text,
                                              s == advice.setting ? mark : ""});
    }
    hw_table_print(&table);
    free(mark);
    putchar('\n');
}

static void print_exact_variables(const hw_findings *findings)
{
    hw_table table = {.alignment = "llrrlrl"};
    for (size_t i = 0; i < findings->variable_count; i++) {
        const hw_variable *variable = findings->variables[i];
        if (variable->settings.count > 1)
            continue;
        if (table.cell_count == 0)
            hw_table_add(&table,
                         (const char *[]){"kept exact", "", "size", "lossless", "range", "noise", "why"});
        hw_table_add(&table, (const char *[]){variable->name, hw_kind_words(variable).text,
                                              hw_size_words(variable->profile.bytes).text,
                                              hw_estimated_size_words(hw_estimate_of(variable, 0).bytes).text,
                                              hw_range_words(variable).text,
                                              hw_figure_words(variable->profile.noise, 2).text,
                                              hw_advise(variable).reason});
    }
    if (table.cell_count == 0)
        return;
    hw_table_print(&table);
    for (size_t i = 0; i < findings->variable_count; i++)
        if (findings->variables[i]->settings.count == 1)
            print_remarks(findings, findings->variables[i], true);
    putchar('\n');
}

void hw_print_survey(const hw_findings *findings)
{
    for (size_t i = 0; i < findings->variable_count; i++)
        if (findings->variables[i]->settings.count > 1)
            print_bounds(findings, findings->variables[i]);
    print_exact_variables(findings);
    if (findings->is_folder)
        printf("Files: %zu surveyed, %zu failed, %zu skipped as neither HDF5 nor netCDF.\n",
               findings->file_count, findings->failure_count, findings->skipped_count);
    hw_totals totals = hw_add_up(findings);
    printf("The values now take %s. They would take about %s without loss, and %s with the cautious bounds.\n"
           "--print-rules gives those as a file for repack --rules.\n",
           hw_size_words(totals.stored).text, hw_size_words(totals.lossless).text,
           hw_size_words(totals.cautious).text);
}

/* ---- JSON ---- */

static json_t *json_byte_count(double bytes)
{
    return isnan(bytes) ? json_null() : json_integer((json_int_t)round(bytes));
}

static json_t *json_range(h5warp_range range)
{
    return range.least <= range.greatest ? json_pack("[ff]", range.least, range.greatest) : json_null();
}

static json_t *json_estimate(const hw_variable *variable, size_t setting)
{
    static const char *const modes[] = {"lossless", "abs", "rel"};
    hw_estimate estimate = hw_estimate_of(variable, setting);
    // clang-format off
    return json_pack("{ss so so so so so sb}",
        "mode", modes[estimate.setting.mode],
        "bound", setting > 0 ? json_real(estimate.setting.bound) : json_null(),
        "bytes", json_byte_count(estimate.bytes),
        "mean_error", hw_json_number(estimate.mean_error),
        "bias", hw_json_number(estimate.bias),
        "flattened", hw_json_number(estimate.flattened),
        "cautious", setting == hw_advise(variable).setting);
    // clang-format on
}

static json_t *json_strays(const hw_variable *variable)
{
    const hw_strays *strays = &variable->profile.strays;
    if (strays->count == 0)
        return json_null();
    return json_pack("{sf sI so so}", "value", strays->farthest, "count", (json_int_t)strays->count, "file",
                     hw_json_text(variable->stray_file), "range_without", json_range(strays->rest));
}

static json_t *json_variable(const hw_variable *variable)
{
    const hw_profile *profile = &variable->profile;
    json_t *estimates = json_array();
    for (size_t s = 0; s < variable->settings.count; s++)
        hw_json_append(estimates, json_estimate(variable, s));
    // clang-format off
    return json_pack("{so ss so so sI so so so so so so so so so sb so so}",
        "name", hw_json_text(variable->name),
        "type", profile->type,
        "shape", variable->shapes_differ ? json_null() : hw_json_shape(&profile->shape),
        "units", *profile->units ? hw_json_text(profile->units) : json_null(),
        "files", (json_int_t)variable->file_count,
        "raw_bytes", json_byte_count(profile->bytes),
        "stored_bytes", json_byte_count(profile->stored),
        "read_bytes", json_byte_count(profile->bytes_read),
        "range", json_range(profile->strays.whole),
        "noise", hw_json_number(profile->noise),
        "missing", hw_json_number(profile->missing / profile->values),
        "zeros", hw_json_number(profile->zeros / profile->values),
        "strays", json_strays(variable),
        "decades", hw_json_number(hw_decades(variable)),
        "wants_rel", hw_wants_relative_bound(variable),
        "estimates", estimates,
        "reason", hw_json_text(hw_advise(variable).reason));
    // clang-format on
}

void hw_print_survey_json(const hw_findings *findings)
{
    json_t *datasets = json_array(), *failures = json_array();
    for (size_t i = 0; i < findings->variable_count; i++)
        hw_json_append(datasets, json_variable(findings->variables[i]));
    for (size_t i = 0; i < findings->failure_count; i++)
        hw_json_append(failures, json_pack("{so so}", "file", hw_json_text(findings->failures[i].name),
                                           "error", hw_json_text(findings->failures[i].message)));
    hw_totals totals = hw_add_up(findings);
    // clang-format off
    hw_json_print(json_pack("{so sI sI so so so so so so}",
        "path", hw_json_text(findings->path),
        "files", (json_int_t)findings->file_count,
        "skipped", (json_int_t)findings->skipped_count,
        "failures", failures,
        "raw_bytes", json_byte_count(totals.bytes),
        "stored_bytes", json_byte_count(totals.stored),
        "lossless_bytes", json_byte_count(totals.lossless),
        "cautious_bytes", json_byte_count(totals.cautious),
        "datasets", datasets));
    // clang-format on
}
