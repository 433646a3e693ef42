/* Repacks a folder into a mirror of it. There is no journal to resume from: an output appears only when it is
 * complete, and its history says what it was made from, and how. */
#include "tools/cli/text.h"
#include "tools/file/history.h"
#include "tools/file/signature.h"
#include "tools/folder/workers.h"
#include "tools/repack/output.h"
#include "tools/repack/repack.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct folder_job {
    hw_command_line request;
    const char *input, *output;
} folder_job;

static size_t rule_count(const folder_job *job)
{
    return job->request.bounds.count + job->request.chunks.count;
}

static hw_rule *rule_at(const folder_job *job, size_t index)
{
    const hw_rules *bounds = &job->request.bounds;
    return index < bounds->count ? &bounds->items[index] : &job->request.chunks.items[index - bounds->count];
}

/* ---- The tree of folders ---- */

/* As `mkdir -p`, but makes nothing in the input, whether a link or `..` leads there. Returns why it failed,
 * or NULL. */
static const char *make_folder(const folder_job *job, const char *path, mode_t mode)
{
    char *copy = hw_format("%s", path);
    const char *parent = dirname(copy);
    const char *failure =
        hw_is_folder(parent) || strcmp(parent, path) == 0 ? NULL : make_folder(job, parent, ACCESSPERMS);
    free(copy);
    if (failure)
        return failure;
    if (hw_lies_within(path, job->input))
        return "it lies inside the input folder, which repack never changes; write elsewhere";
    if (hw_is_folder(path) || mkdir(path, mode) == 0)
        return NULL;
    return errno == EEXIST ? "something else has that name, and a folder needs a folder to go to"
                           : strerror(errno);
}

/* A private folder's mirror is private too. */
static const char *mirror_folder(const folder_job *job, const char *original, const char *mirror)
{
    struct stat status;
    if (stat(original, &status) < 0)
        return strerror(errno);
    return make_folder(job, mirror, (status.st_mode & ACCESSPERMS) | S_IRWXU);
}

static void refuse_overlap(const folder_job *job, const hw_listing *listing)
{
    if (hw_lies_within(job->output, job->input))
        hw_die_of_usage("%s is inside the input folder %s, which repack never changes; write elsewhere",
                        job->output, job->input);
    if (hw_lies_within(job->input, job->output))
        hw_die_of_usage("the input folder %s is inside %s, where outputs could replace it; write elsewhere",
                        job->input, job->output);
    for (const hw_entry *entry = listing->entries; entry < listing->entries + listing->count; entry++)
        if (entry->is_link && entry->kind == HW_ENTRY_DATA && hw_lies_within(entry->path, job->output))
            hw_die_of_usage("%s is a link to a file in %s, where outputs could replace it; write elsewhere",
                            entry->path, job->output);
}

/* Marks as bad each folder that cannot be mirrored. The files in it then fail by themselves. */
static void mirror_tree(const folder_job *job, hw_listing *listing)
{
    const char *failure = *job->output ? mirror_folder(job, job->input, job->output) : strerror(ENOENT);
    if (failure)
        hw_die("cannot create the folder %s: %s", job->output, failure);
    refuse_overlap(job, listing); /* where a path with `..` leads is known only once its folders exist */
    for (hw_entry *entry = listing->entries; entry < listing->entries + listing->count; entry++) {
        if (entry->kind != HW_ENTRY_FOLDER)
            continue;
        char *mirror = hw_path_in(job->output, entry->name);
        if ((failure = mirror_folder(job, entry->path, mirror))) {
            entry->kind = HW_ENTRY_BAD;
            entry->why = hw_format("cannot create the folder %s: %s", mirror, failure);
        }
        free(mirror);
    }
}

/* SIGKILL leaves a hidden file, whether it ended an earlier job or, as when memory runs out, one worker. */
static void remove_leftovers(const folder_job *job, const hw_listing *listing)
{
    hw_remove_leftovers_in(job->output);
    for (const hw_entry *entry = listing->entries; entry < listing->entries + listing->count; entry++) {
        if (entry->kind != HW_ENTRY_FOLDER)
            continue;
        char *mirror = hw_path_in(job->output, entry->name);
        hw_remove_leftovers_in(mirror);
        free(mirror);
    }
}

/* ---- One file, in a worker ---- */

/* The line in the history of an earlier output, to be freed; empty if the file is cut short, and so of no use
 * to anyone. Dies of any other file, which is not repack's to replace. */
static char *read_earlier_record(const hw_inventory *input, const char *path)
{
    hw_doing("read %s", path);
    bool is_hdf5 = hw_format_of(path) == HW_FORMAT_HDF5;
    HW_SCOPED file = is_hdf5 ? H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT) : H5I_INVALID_HID;
    if (hw_file_size(path) == 0 || (is_hdf5 && file < 0 && strstr(hw_hdf5_cause(), "truncated file")))
        return hw_format("%s", "");
    char *line = file < 0 ? NULL : hw_last_history_line(file);
    if (!line)
        hw_die("%s already exists, and has no record of being made by repack; --force replaces it", path);
    if (hw_extends_history(file, input->file))
        hw_die("it was itself made from %s, so IN and OUT may be swapped; --force replaces that", path);
    return line;
}

/* An input's time of status change, unlike that of modification, cannot be set back. */
static bool is_newer(const struct stat *output, const char *input_path)
{
    struct stat input;
    return stat(input_path, &input) == 0 &&
           (output->st_mtim.tv_sec != input.st_ctim.tv_sec ? output->st_mtim.tv_sec > input.st_ctim.tv_sec
                                                           : output->st_mtim.tv_nsec > input.st_ctim.tv_nsec);
}

/* Marks the rules whose names are met. */
static bool is_up_to_date(const folder_job *job, const char *input_path, const char *output_path,
                          const struct stat *output)
{
    hw_inventory input = hw_inventory_open(input_path);
    char *recorded = read_earlier_record(&input, output_path);
    free(hw_match_rules(&job->request.bounds, &input));
    free(hw_match_rules(&job->request.chunks, &input));
    hw_inventory_close(&input);
    char *wanted = hw_history_line_for(&job->request, input_path);
    bool current = strcmp(recorded, wanted) == 0 && is_newer(output, input_path);
    free(wanted);
    free(recorded);
    return current;
}

static json_t *convert(void *context, const hw_entry *file)
{
    const folder_job *job = context;
    char *output_path = hw_path_in(job->output, file->name);
    if (hw_lies_within(output_path, job->input))
        hw_die("%s leads into the input folder, which repack never changes", output_path);
    struct stat output;
    bool earlier = !job->request.force && stat(output_path, &output) == 0 && S_ISREG(output.st_mode);
    bool current = earlier && is_up_to_date(job, file->path, output_path, &output);
    if (!current) {
        hw_table table = {.alignment = HW_DATASET_COLUMNS};
        hw_repack_file(&job->request, file->path, output_path, earlier || job->request.force, job->input,
                       &table);
        hw_table_free(&table);
    }
    /* Only planning shows whether a rule with no name is met, so it passes for that in a file that is done.
     */
    json_t *met = json_array();
    for (size_t i = 0; i < rule_count(job); i++)
        if (rule_at(job, i)->met || (current && !rule_at(job, i)->name))
            hw_json_append(met, json_integer((json_int_t)i));
    json_t *result =
        json_pack("{sb sf so}", "current", current, "bytes", hw_file_size(output_path), "met", met);
    free(output_path);
    return result;
}

/* ---- The closing table ---- */

typedef struct totals {
    size_t converted, current, failed, skipped, larger;
    double before, after;
    const char *why_larger;
} totals;

static void add_success(hw_table *table, totals *sum, const hw_entry *file, const json_t *outcome)
{
    bool current = json_is_true(json_object_get(outcome, "current"));
    double after = json_number_value(json_object_get(outcome, "bytes"));
    bool larger = after > file->bytes;
    ++*(current ? &sum->current : &sum->converted);
    sum->before += file->bytes;
    sum->after += after;
    sum->larger += larger;
    if (larger && !*sum->why_larger)
        sum->why_larger = hw_why_larger(file->path);
    char *result = hw_format("%s%s", current ? "up to date" : "converted", larger ? ", but larger" : "");
    hw_table_add(table,
                 (const char *[]){file->name, hw_size_words(file->bytes).text, hw_size_words(after).text,
                                  hw_ratio_words(file->bytes, after).text, result});
    free(result);
}

static totals print_table(const hw_listing *listing, const json_t *outcomes)
{
    totals sum = {.why_larger = ""};
    hw_table table = {.alignment = "lrrrl"};
    hw_table_add(&table, (const char *[]){"file", "before", "after", "ratio", "result"});
    for (size_t i = 0; i < listing->count; i++) {
        const hw_entry *entry = &listing->entries[i];
        const json_t *outcome = json_array_get(outcomes, i);
        bool failed = json_is_string(outcome);
        if (json_is_object(outcome)) {
            add_success(&table, &sum, entry, outcome);
        } else if (entry->kind != HW_ENTRY_FOLDER) {
            ++*(failed ? &sum.failed : &sum.skipped);
            char *result = failed ? hw_format("FAILED: %s", json_string_value(outcome))
                                  : hw_format("skipped: %s", entry->why);
            hw_table_add(&table, (const char *[]){entry->name, "-", "-", "-", result});
            free(result);
        }
    }
    hw_table_print(&table);
    printf("\n%zu converted, %zu up to date, %zu skipped, %zu failed: %s -> %s, ratio %s\n", sum.converted,
           sum.current, sum.skipped, sum.failed, hw_size_words(sum.before).text,
           hw_size_words(sum.after).text, hw_ratio_words(sum.before, sum.after).text);
    return sum;
}

static void mark_rules_met(const folder_job *job, const json_t *outcomes)
{
    for (size_t i = 0; i < json_array_size(outcomes); i++) {
        const json_t *met = json_object_get(json_array_get(outcomes, i), "met");
        for (size_t n = 0; n < json_array_size(met); n++)
            rule_at(job, (size_t)json_integer_value(json_array_get(met, n)))->met = true;
    }
}

int hw_repack_folder(const hw_command_line *request)
{
    folder_job job = {*request, request->files[0], request->files[1]};
    job.request.record = true;
    for (size_t i = 0; i < rule_count(&job); i++)
        rule_at(&job, i)->optional = true;
    hw_listing listing = hw_list_folder(job.input);
    refuse_overlap(&job, &listing);
    mirror_tree(&job, &listing);
    remove_leftovers(&job, &listing);
    json_t *outcomes = hw_work_through(&listing, "repacking", convert, &job);
    remove_leftovers(&job, &listing);
    totals sum = print_table(&listing, outcomes);
    mark_rules_met(&job, outcomes);
    if (sum.converted + sum.current > 0)
        hw_warn_of_unmet_rules(&job.request, job.input);
    else if (sum.failed == 0)
        hw_warn("there is no HDF5 or netCDF file in %s", job.input);
    if (sum.larger > 0)
        hw_warn("%zu of the outputs %s larger than the input%s", sum.larger, sum.larger == 1 ? "is" : "are",
                sum.why_larger);
    json_decref(outcomes);
    hw_free_listing(&listing);
    return sum.failed ? HW_EXIT_FAILURE : HW_EXIT_SUCCESS;
}
