/* The survey command. It goes through the files once to profile their datasets, and chooses each variable's
 * bounds from all its profiles. It then goes through them again to try those, and once more for pictures. */
#include "tools/cli/commands.h"
#include "tools/cli/message.h"
#include "tools/file/signature.h"
#include "tools/folder/workers.h"
#include "tools/survey/examine.h"
#include "tools/survey/report.h"
#include "tools/survey/sampling.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* A byte that is tried is coded and decoded under each setting, which costs about 8 times its conversion. So
 * the large variables share an amount that is a twentieth of the work of converting 4 GiB. A smaller job is
 * over in seconds anyway, and may try more. */
#define TRIED_BYTES (24.0 * HW_MIB)
#define TRIED_BYTES_IN_SMALL_JOB (128.0 * HW_MIB)
#define SMALL_JOB_BYTES (2048.0 * HW_MIB)

/* However many they are, each variable gets a few pieces, and a huge one a share of its size. */
#define LEAST_TRIED_OF_VARIABLE (4 * HW_SMALLEST_PIECE_BYTES)
#define TRIED_SHARE_OF_HUGE (1.0 / 256)

/* A variable that is too large to try in every file is tried in at least this many. */
#define LEAST_FILES_TRIED 12

/* A variable, and the list of its datasets. */
typedef struct family {
    hw_variable variable; /* first, so that a pointer to it is one to the family */
    hw_member **members;
    size_t member_count;
} family;

typedef enum survey_step { PROFILING, TRYING, DRAWING } survey_step;

typedef struct survey {
    hw_findings findings;
    hw_listing listing;      /* a file by itself is its one entry */
    hw_surveyed_file *files; /* by entry */
    void *by_name;           /* a search tree of the variables */
    survey_step step;
    hw_listing pending; /* a copy of the listing, in which only the files that the step needs count as data */
} survey;

/* ---- Profiles ---- */

/* Datasets of one name belong together if repack treats them alike. */
static int compare_variables(const void *left, const void *right)
{
    const hw_variable *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order
                 : (a->profile.coded + a->profile.boundable) - (b->profile.coded + b->profile.boundable);
}

/* Takes over `name`. */
static hw_variable *variable_for(survey *self, char *name, const hw_profile *profile)
{
    hw_variable key = {.name = name, .profile = *profile};
    hw_variable **found = tfind(&key, &self->by_name, compare_variables);
    if (found) {
        free(name);
        return *found;
    }
    family *added = hw_allocate(1, sizeof *added);
    added->variable = key;
    if (!tsearch(added, &self->by_name, compare_variables))
        hw_die("out of memory");
    hw_findings *findings = &self->findings;
    findings->variables = hw_grow(findings->variables, findings->variable_count, sizeof(hw_variable *));
    return findings->variables[findings->variable_count++] = &added->variable;
}

static void receive_profiles(survey *self, hw_surveyed_file *file, const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        hw_profile profile = {0};
        char *name = hw_receive_profile(json_array_get(list, i), &profile);
        hw_variable *variable = variable_for(self, name, &profile);
        hw_add_profile(variable, &profile, file->name);
        file->members = hw_grow(file->members, file->member_count, sizeof *file->members);
        file->members[file->member_count++] =
            (hw_member){.variable = variable,
                        .object = profile.object,
                        .bytes = profile.bytes,
                        .range = profile.strays.rest.greatest - profile.strays.rest.least};
    }
    for (hw_member *member = file->members; member < file->members + file->member_count; member++) {
        family *kin = (family *)member->variable;
        kin->members = hw_grow(kin->members, kin->member_count, sizeof(hw_member *));
        kin->members[kin->member_count++] = member;
    }
}

/* ---- Sharing out the trials ---- */

static void share_among_members(family *kin, double budget)
{
    double bytes = kin->variable.profile.bytes, count = (double)kin->member_count;
    size_t draws = (size_t)fmax(LEAST_FILES_TRIED, budget / fmin(bytes / count, LEAST_TRIED_OF_VARIABLE));
    double *sizes = hw_allocate(kin->member_count, sizeof *sizes);
    for (size_t i = 0; i < kin->member_count; i++)
        sizes[i] = kin->members[i]->bytes;
    size_t *hits = draws < kin->member_count ? hw_draw_by_size(sizes, kin->member_count, draws) : NULL;
    for (size_t i = 0; i < kin->member_count; i++) {
        hw_member *member = kin->members[i];
        double share = hits ? (double)hits[i] / (double)draws : member->bytes / bytes;
        member->weight = share * bytes / member->bytes;
        member->bytes_to_code = share > 0 ? fmax(share * budget, HW_SMALLEST_PIECE_BYTES) : 0;
    }
    free(hits);
    free(sizes);
}

static void mark_spared_name(survey *self, const hw_variable *spared)
{
    hw_variable key = {.name = spared->name, .profile = {.coded = true, .boundable = true}};
    hw_variable **namesake = tfind(&key, &self->by_name, compare_variables);
    if (namesake)
        (*namesake)->name_is_spared = true;
}

/* The picture is of the dataset with the widest range, as the one with most to show. */
static void choose_pictured(family *kin)
{
    hw_member *widest = kin->members[0];
    for (size_t i = 1; i < kin->member_count; i++)
        widest = kin->members[i]->range > widest->range ? kin->members[i] : widest;
    widest->pictured = kin->variable.settings.count > 1;
}

static double budget_of_each(const hw_findings *findings)
{
    double total = 0, large = 0;
    for (size_t i = 0; i < findings->variable_count; i++) {
        const hw_profile *profile = &findings->variables[i]->profile;
        total += profile->bytes;
        large += profile->coded && profile->bytes > 2 * LEAST_TRIED_OF_VARIABLE;
    }
    double shared = total <= SMALL_JOB_BYTES ? TRIED_BYTES_IN_SMALL_JOB : TRIED_BYTES;
    return fmin(fmax(shared / fmax(large, 1), LEAST_TRIED_OF_VARIABLE), TRIED_BYTES);
}

static void plan_trials(survey *self)
{
    const hw_findings *findings = &self->findings;
    double budget = budget_of_each(findings);
    for (size_t i = 0; i < findings->variable_count; i++) {
        hw_variable *variable = findings->variables[i];
        hw_choose_settings(variable);
        choose_pictured((family *)variable);
        if (variable->profile.spared)
            mark_spared_name(self, variable);
        if (variable->profile.coded)
            share_among_members((family *)variable,
                                fmax(budget, TRIED_SHARE_OF_HUGE * variable->profile.bytes));
    }
}

/* ---- Going through the files ---- */

static bool has_work(const hw_surveyed_file *file, survey_step step)
{
    bool found = false;
    for (size_t i = 0; i < file->member_count; i++)
        found |= step == TRYING ? file->members[i].bytes_to_code > 0 : file->members[i].pictured;
    return found;
}

static json_t *work_on_file(void *context, const hw_entry *entry)
{
    const survey *self = context;
    const hw_surveyed_file *file = &self->files[entry - self->pending.entries];
    return self->step == PROFILING ? hw_profile_file(file)
           : self->step == TRYING  ? hw_try_file(file)
                                   : hw_draw_file(file);
}

static void add_failure(survey *self, hw_entry *entry, const char *message)
{
    hw_findings *findings = &self->findings;
    findings->failures = hw_grow(findings->failures, findings->failure_count, sizeof *findings->failures);
    findings->failures[findings->failure_count++] = (hw_failure){entry->name, hw_format("%s", message)};
    findings->file_count -= entry->kind == HW_ENTRY_DATA;
    entry->kind = HW_ENTRY_BAD;
}

static void run_step(survey *self, survey_step step)
{
    static const char *const verbs[] = {"reading", "trying bounds", "drawing"};
    size_t count = self->listing.count;
    hw_entry *pending = hw_allocate(count, sizeof *pending);
    for (size_t i = 0; i < count; i++) {
        pending[i] = self->listing.entries[i];
        if (step != PROFILING && (pending[i].kind != HW_ENTRY_DATA || !has_work(&self->files[i], step)))
            pending[i].kind = HW_ENTRY_OTHER;
    }
    self->step = step;
    self->pending = (hw_listing){pending, count};
    json_t *results = self->findings.is_folder
                          ? hw_work_through(&self->pending, verbs[step], work_on_file, self)
                          : hw_json_must(json_pack("[o]", work_on_file(self, pending)));
    for (size_t i = 0; i < count; i++) {
        const json_t *result = json_array_get(results, i);
        if (json_is_string(result))
            add_failure(self, &self->listing.entries[i], json_string_value(result));
        else if (json_is_array(result) && step == PROFILING)
            receive_profiles(self, &self->files[i], result);
        else if (json_is_array(result))
            (step == TRYING ? hw_receive_outcomes : hw_receive_pictures)(&self->files[i], result);
    }
    json_decref(results);
    free(pending);
}

/* ---- The command ---- */

static void list_files(survey *self)
{
    hw_findings *findings = &self->findings;
    hw_listing *listing = &self->listing;
    if (findings->is_folder) {
        *listing = hw_list_folder(findings->path);
    } else {
        *listing = (hw_listing){hw_allocate(1, sizeof(hw_entry)), 1};
        *listing->entries = (hw_entry){
            .kind = HW_ENTRY_DATA, .path = hw_format("%s", findings->path), .name = findings->path};
    }
    double bytes = 0;
    for (const hw_entry *entry = listing->entries; entry < listing->entries + listing->count; entry++) {
        bytes += entry->kind == HW_ENTRY_DATA ? entry->bytes : 0;
        findings->file_count += entry->kind == HW_ENTRY_DATA;
        findings->skipped_count += entry->kind == HW_ENTRY_OTHER;
    }
    self->files = hw_allocate(listing->count, sizeof *self->files);
    for (size_t i = 0; i < listing->count; i++)
        self->files[i] = (hw_surveyed_file){
            .path = listing->entries[i].path, .name = listing->entries[i].name, .folder_bytes = bytes};
}

/* A slip such as `--html a.nc b.nc` must not cost a file, nor a bad path the whole survey. */
static void check_page_path(const char *path)
{
    struct stat status;
    hw_doing("write %s", path);
    if (stat(path, &status) == 0) {
        hw_file_format format = S_ISREG(status.st_mode) ? hw_format_of(path) : HW_FORMAT_OTHER;
        if (format == HW_FORMAT_HDF5 || format == HW_FORMAT_NETCDF3 || S_ISDIR(status.st_mode))
            hw_die_of_usage("--html %s: that is a %s; give a name for the page, such as survey.html", path,
                            S_ISDIR(status.st_mode) ? "folder" : "data file");
        return;
    }
    const char *slash = strrchr(path, '/');
    char *folder = hw_format("%.*s.", slash ? (int)(slash + 1 - path) : 0, path);
    if (access(folder, W_OK) != 0)
        hw_die_doing(strerror(errno));
    free(folder);
}

static void save_page(const char *path, const hw_findings *findings)
{
    hw_doing("write %s", path);
    FILE *page = fopen(path, "we");
    if (page)
        hw_write_page(page, findings);
    if (!page || ferror(page) || fclose(page) != 0)
        hw_die_doing(strerror(errno));
}

static void free_family(void *node)
{
    family *kin = node;
    free(kin->variable.name);
    free(kin->variable.picture.values);
    free(kin->variable.picture.errors);
    free(kin->members);
    free(kin);
}

static void free_survey(survey *self)
{
    tdestroy(self->by_name, free_family);
    for (size_t i = 0; i < self->listing.count; i++)
        free(self->files[i].members);
    for (size_t i = 0; i < self->findings.failure_count; i++)
        free(self->findings.failures[i].message);
    hw_free_listing(&self->listing);
    free(self->files);
    free(self->findings.variables);
    free(self->findings.failures);
}

int hw_survey(const hw_command_line *request)
{
    if (request->json && request->print_rules)
        hw_die_of_usage("--json and --print-rules both print to standard output; give one of them");
    if (request->html)
        check_page_path(request->html);
    /* A sample is coded in less time than CUDA takes to start. */
    setenv("H5WARP_BACKEND", "cpu", true);
    survey self = {.findings = {.path = request->files[0], .is_folder = hw_is_folder(request->files[0])}};
    hw_findings *findings = &self.findings;
    list_files(&self);
    run_step(&self, PROFILING);
    if (findings->file_count == 0)
        hw_die("%s holds no HDF5 or netCDF file that can be read", findings->path);
    plan_trials(&self);
    run_step(&self, TRYING);
    if (request->html)
        run_step(&self, DRAWING);

    if (request->json)
        hw_print_survey_json(findings);
    else if (request->print_rules)
        hw_write_rules(stdout, findings);
    else
        hw_print_survey(findings);
    if (request->html)
        save_page(request->html, findings);
    int status = findings->failure_count > 0 ? HW_EXIT_FAILURE : HW_EXIT_SUCCESS;
    free_survey(&self);
    return status;
}
