/* Verifies each file of a folder, against its copy in another folder or by its checksums. */
#include "tools/cli/table.h"
#include "tools/folder/workers.h"
#include "tools/verify/reports.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct folder_pair {
    const char *originals, *copies;
} folder_pair;

static bool is_missing(const char *folder, const char *name)
{
    char *path = hw_path_in(folder, name);
    bool missing = stat(path, &(struct stat){0}) < 0 && (errno == ENOENT || errno == ENOTDIR);
    free(path);
    return missing;
}

static json_t *verify_file(void *context, const hw_entry *file)
{
    const folder_pair *folders = context;
    if (!folders->copies)
        return hw_check_checksums(file->path, false);
    /* Dying would be the same to the user, but the worker would have to start again. */
    if (is_missing(folders->copies, file->name))
        return json_pack("{sb ss}", "ok", false, "result", "FAILED: the copy is missing");
    char *copy_path = hw_path_in(folders->copies, file->name);
    json_t *report = hw_compare_files(file->path, copy_path, folders->originals);
    free(copy_path);
    return report;
}

static json_t *report_on(const hw_entry *entry, json_t *outcome)
{
    json_t *report = json_pack("{so}", "name", hw_json_text(entry->name));
    if (json_is_string(outcome)) {
        hw_json_set(report, "ok", json_false());
        hw_json_set(report, "result", json_sprintf("FAILED: %s", json_string_value(outcome)));
    } else if (json_object_update(report, outcome) < 0) {
        hw_die("out of memory");
    }
    return report;
}

static void add_skipped(json_t *skipped, const hw_entry *entry, const char *why)
{
    hw_json_append(skipped, json_pack("{so ss}", "name", hw_json_text(entry->name), "why", why));
}

static void list_copies_with_no_original(const folder_pair *folders, json_t *skipped)
{
    hw_listing copies = hw_list_folder(folders->copies);
    for (const hw_entry *entry = copies.entries; entry < copies.entries + copies.count; entry++)
        if (entry->kind == HW_ENTRY_DATA && is_missing(folders->originals, entry->name))
            add_skipped(skipped, entry, "a copy with no original");
    hw_free_listing(&copies);
}

json_t *hw_verify_folder(const char *folder, const char *copies)
{
    folder_pair folders = {folder, copies};
    json_t *files = json_array(), *skipped = json_array();
    hw_listing listing = hw_list_folder(folder);
    if (copies)
        list_copies_with_no_original(&folders, skipped);
    json_t *outcomes = hw_work_through(&listing, "verifying", verify_file, &folders);
    size_t failures = 0;
    for (size_t i = 0; i < listing.count; i++) {
        const hw_entry *entry = &listing.entries[i];
        if (entry->kind == HW_ENTRY_OTHER)
            add_skipped(skipped, entry, entry->why);
        if (entry->kind != HW_ENTRY_DATA && entry->kind != HW_ENTRY_BAD)
            continue;
        json_t *report = report_on(entry, json_array_get(outcomes, i));
        failures += !json_is_true(json_object_get(report, "ok"));
        hw_json_append(files, report);
    }
    json_decref(outcomes);
    hw_free_listing(&listing);
    size_t count = json_array_size(files);
    json_t *result = count == 0 ? json_string("FAILED: there is no HDF5 or netCDF file to verify")
                     : failures ? json_sprintf("FAILED: %zu of %zu files", failures, count)
                                : json_sprintf("ok: %zu %s", count, count == 1 ? "file" : "files");
    return hw_json_must(json_pack("{sb so so so}", "ok", count > 0 && failures == 0, "result", result,
                                  "files", files, "skipped", skipped));
}

/* ---- The table ---- */

/* A file that passes has a row for each lossy dataset, and one that fails a row for each fault. */
static void add_file(hw_table *table, const json_t *file, bool compared)
{
    const char *name = hw_json_text_at(file, "name");
    size_t before = table->cell_count;
    const json_t *datasets = json_object_get(file, "datasets"),
                 *differences = json_object_get(file, "differences");
    for (size_t i = 0; i < json_array_size(datasets); i++) {
        const json_t *dataset = json_array_get(datasets, i);
        if (json_is_number(json_object_get(dataset, "bound")) ||
            !json_is_true(json_object_get(dataset, "ok")))
            hw_add_dataset_row(table, name, dataset);
    }
    for (size_t i = 0; i < json_array_size(differences); i++)
        hw_add_difference_row(table, name, json_array_get(differences, i));
    bool exact = compared && json_is_true(json_object_get(file, "ok"));
    if (table->cell_count == before)
        hw_table_add(table, (const char *[]){name, "-", exact ? "lossless" : "-", "-", "-", "-",
                                             exact ? "ok" : hw_json_text_at(file, "result")});
}

void hw_print_folder_report(const json_t *report)
{
    hw_table table = {.alignment = "lllrrrl"};
    hw_table_add(&table, (const char *[]){"file", "dataset", "bound", "largest error", "mean error", "PSNR",
                                          "result"});
    const json_t *files = json_object_get(report, "files"), *skipped = json_object_get(report, "skipped");
    for (size_t i = 0; i < json_array_size(files); i++)
        add_file(&table, json_array_get(files, i), json_object_get(json_array_get(files, i), "compressed"));
    for (size_t i = 0; i < json_array_size(skipped); i++) {
        const json_t *entry = json_array_get(skipped, i);
        char *result = hw_format("skipped: %s", hw_json_text_at(entry, "why"));
        hw_table_add(&table,
                     (const char *[]){hw_json_text_at(entry, "name"), "-", "-", "-", "-", "-", result});
        free(result);
    }
    hw_table_print(&table);
}
