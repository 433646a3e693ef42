/* Compares a file with its copy, and reports on each dataset and each other difference. */
#include "tools/cli/table.h"
#include "tools/file/neighbours.h"
#include "tools/file/readers.h"
#include "tools/verify/comparison.h"
#include "tools/verify/pairing.h"
#include "tools/verify/reports.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static char *verdict_on(const hw_comparison *result, const hw_dataset *original, const hw_dataset *copy)
{
    if (result->unreadable)
        return hw_format("FAILED: unreadable: %s", result->unreadable);
    uint64_t count = result->errors.mismatches;
    if (count == 0)
        return hw_format("ok");
    const char *fault = copy->setting.mode == H5WARP_LOSSLESS ? "changed"
                        : result->errors.changed_meanings == count
                            ? "moved across a valid limit, or to or from a missing value"
                            : "outside the bound";
    bool swapped = copy->setting.mode == H5WARP_LOSSLESS && original->setting.mode != H5WARP_LOSSLESS;
    return hw_format("FAILED: %" PRIu64 " %s %s, first at (%s)%s", count, count == 1 ? "value" : "values",
                     fault, hw_join(copy->array.shape.rank, result->first_mismatch, ", ").text,
                     swapped ? "; only the first file has a bound, and the original goes first" : "");
}

static json_t *compare_dataset(const hw_inventory *originals, const hw_object *object,
                               const hw_inventory *copies, const hw_object *counterpart)
{
    static const char *const modes[] = {
        [H5WARP_LOSSLESS] = "lossless", [H5WARP_ABSOLUTE] = "abs", [H5WARP_RELATIVE] = "rel"};
    HW_SCOPED_DATASET original = hw_dataset_open(originals, object);
    HW_SCOPED_DATASET copy = hw_dataset_open(copies, counterpart);
    /* Its values belong to other datasets, which have their own bounds. */
    bool virtual = original.layout == H5D_VIRTUAL && copy.layout == H5D_VIRTUAL;
    hw_comparison result = virtual ? (hw_comparison){0} : hw_compare(&original, &copy);
    const hw_errors *errors = &result.errors;
    bool measured = errors->measured > 0 && !result.unreadable;
    char *verdict = virtual ? hw_format("virtual: verify its sources")
                            : verdict_on(&result, &original, &copy);
    // clang-format off
    json_t *report = json_pack("{so sb so ss? so sI sI so so so so}",
        "name", hw_json_text(object->path),
        "ok", errors->mismatches == 0 && !result.unreadable,
        "result", hw_json_text(verdict),
        "mode", virtual ? NULL : modes[copy.setting.mode],
        "bound", hw_json_number(copy.setting.bound > 0 ? copy.setting.bound : NAN),
        "values", (json_int_t)(measured ? errors->measured : 0),
        "mismatches", (json_int_t)errors->mismatches,
        "largest_error", hw_json_number(measured ? errors->largest : NAN),
        "mean_error", hw_json_number(measured ? (double)(errors->sum / errors->measured) : NAN),
        "largest_relative_error", hw_json_number(measured ? errors->largest_share : NAN),
        "psnr", hw_json_number(measured ? hw_psnr(errors) : NAN));
    // clang-format on
    free(verdict);
    free(result.unreadable);
    return report;
}

static json_t *conclusion(size_t datasets, size_t failures, size_t differences)
{
    json_t *values = json_sprintf("FAILED: %zu of %zu datasets do not match", failures, datasets);
    if (failures && !differences)
        return values;
    json_t *words =
        differences
            ? json_sprintf("%s%sFAILED: %zu %s in attributes, links, types or shapes",
                           failures && values ? json_string_value(values) : "", failures ? "\n" : "",
                           differences, differences == 1 ? "difference" : "differences")
            : json_string(
                  "ok: every value is within its bound, and attributes, links and types are the same");
    json_decref(values);
    return words;
}

json_t *hw_compare_files(const char *original_path, const char *copy_path, const char *mirrored)
{
    hw_start_readers(original_path);
    hw_inventory originals = hw_inventory_open(original_path), copies = hw_inventory_open(copy_path);
    hw_pairing pairing = hw_pair_files(&originals, &copies);
    hw_warn_of_lost_neighbours(&originals, copy_path, mirrored);
    hw_start_verifying(&originals);
    json_t *datasets = json_array(), *differences = json_array();
    size_t count = 0, failures = 0;
    for (size_t i = 0; i < originals.object_count; i++) {
        const hw_object *object = originals.objects[i], *counterpart = pairing.counterparts[i];
        if (object->kind != H5O_TYPE_DATASET)
            continue;
        json_t *dataset = counterpart ? compare_dataset(&originals, object, &copies, counterpart) : NULL;
        count++;
        failures += !json_is_true(json_object_get(dataset, "ok"));
        if (counterpart)
            hw_json_append(datasets, dataset);
    }
    hw_stop_readers();
    for (size_t i = 0; i < pairing.difference_count; i++)
        hw_json_append(differences, json_pack("{so ss}", "place", hw_json_text(pairing.differences[i].place),
                                              "what", pairing.differences[i].what));
    // clang-format off
    json_t *report = json_pack("{so so sb so so so}",
        "original", hw_json_text(original_path),
        "compressed", hw_json_text(copy_path),
        "ok", failures == 0 && pairing.difference_count == 0,
        "result", conclusion(count, failures, pairing.difference_count),
        "datasets", datasets,
        "differences", differences);
    // clang-format on
    hw_free_pairing(&pairing);
    hw_inventory_close(&originals);
    hw_inventory_close(&copies);
    return hw_json_must(report);
}

/* ---- The table ---- */

/* Where values were measured, null stands for infinity. */
static double figure(const json_t *dataset, const char *key)
{
    const json_t *number = json_object_get(dataset, key);
    return json_is_null(number) ? INFINITY : json_number_value(number);
}

void hw_add_dataset_row(hw_table *table, const char *file, const json_t *dataset)
{
    const char *mode = hw_json_text_at(dataset, "mode");
    char bound[64] = "-", largest[64] = "-", mean[32] = "-", psnr[32] = "-";
    bool lossy = json_is_number(json_object_get(dataset, "bound"));
    if (*mode)
        snprintf(bound, sizeof bound, "%.8s%s%.32s", mode, lossy ? " " : "",
                 lossy ? hw_exact_number(figure(dataset, "bound")).text : "");
    if (json_integer_value(json_object_get(dataset, "values")) > 0) {
        if (strcmp(mode, "rel") == 0)
            snprintf(largest, sizeof largest, "%.6g (rel %.6g)", figure(dataset, "largest_error"),
                     figure(dataset, "largest_relative_error"));
        else
            snprintf(largest, sizeof largest, "%.6g", figure(dataset, "largest_error"));
        snprintf(mean, sizeof mean, "%.6g", figure(dataset, "mean_error"));
        /* A constant field has no peak to measure an error against. */
        bool no_peak = json_is_null(json_object_get(dataset, "psnr")) && figure(dataset, "largest_error") > 0;
        snprintf(psnr, sizeof psnr, "%.2f dB", no_peak ? -INFINITY : figure(dataset, "psnr"));
    }
    const char *row[] = {file, hw_json_text_at(dataset, "name"),  bound, largest, mean,
                         psnr, hw_json_text_at(dataset, "result")};
    hw_table_add(table, file ? row : row + 1);
}

void hw_add_difference_row(hw_table *table, const char *file, const json_t *difference)
{
    char *verdict = hw_format("FAILED: %s", hw_json_text_at(difference, "what"));
    const char *row[] = {file, hw_json_text_at(difference, "place"), "-", "-", "-", "-", verdict};
    hw_table_add(table, file ? row : row + 1);
    free(verdict);
}

void hw_print_comparison(const json_t *report)
{
    hw_table table = {.alignment = "llrrrl"};
    hw_table_add(&table,
                 (const char *[]){"dataset", "bound", "largest error", "mean error", "PSNR", "result"});
    const json_t *datasets = json_object_get(report, "datasets");
    const json_t *differences = json_object_get(report, "differences");
    for (size_t i = 0; i < json_array_size(datasets); i++)
        hw_add_dataset_row(&table, NULL, json_array_get(datasets, i));
    for (size_t i = 0; i < json_array_size(differences); i++)
        hw_add_difference_row(&table, NULL, json_array_get(differences, i));
    hw_table_print(&table);
}
