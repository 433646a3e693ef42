/* Spells and parses the launcher's options, and matches their names against a dataset's path.
 *
 * The text is a series of whole numbers and strings, each followed by a blank. A string is its length and
 * then its bytes, so it needs no quoting. A bound is its bits, so the program's locale cannot change it. */
#include "run/options.h"

#include "base/inline.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* netCDF stores a variable under this prefix if a dimension has its name, but it is not that coordinate. */
#define NETCDF_PREFIX "_nc4_non_coord_"

char *hw_spell_run_options(const hw_run_options *options)
{
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return NULL;
    fprintf(stream, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %zu %s %zu ", options->flags,
            options->mode_offset, options->process, options->ledger_descriptor, options->ledger_inode,
            strlen(options->library), options->library, options->rule_count);
    for (const hw_run_rule *rule = options->rules; rule < options->rules + options->rule_count; rule++)
        fprintf(stream, "%zu %s %d %d %" PRIu64 " ", strlen(rule->name), rule->name, rule->excludes,
                rule->mode, hw_bits_of_double(rule->bound));
    return fclose(stream) == 0 ? text : NULL;
}

/* Both move *next past what they read, or set it to NULL if that is not there. */
static uint64_t take_number(char **next)
{
    char *end = NULL;
    uint64_t number = *next ? strtoull(*next, &end, 10) : 0;
    *next = end && end != *next && *end == ' ' ? end + 1 : NULL;
    return number;
}

static const char *take_string(char **next)
{
    uint64_t length = take_number(next);
    char *string = *next;
    *next = string && strlen(string) > length ? string + length + 1 : NULL;
    if (*next)
        string[length] = '\0';
    return string;
}

bool hw_parse_run_options(const char *text, hw_run_options *options)
{
    char *copy = text ? strdup(text) : NULL, *next = copy;
    options->flags = take_number(&next);
    options->mode_offset = take_number(&next);
    options->process = take_number(&next);
    options->ledger_descriptor = take_number(&next);
    options->ledger_inode = take_number(&next);
    options->library = take_string(&next);
    options->rule_count = take_number(&next);
    bool counted = next && options->rule_count <= HW_MAX_RUN_RULES;
    options->rules = counted ? calloc(options->rule_count + 1, sizeof *options->rules) : NULL;
    for (size_t i = 0; options->rules && i < options->rule_count; i++) {
        hw_run_rule *rule = &options->rules[i];
        rule->name = take_string(&next);
        rule->excludes = take_number(&next);
        rule->mode = (h5warp_mode)take_number(&next);
        rule->bound = hw_double_of_bits(take_number(&next));
    }
    if (options->rules && next)
        return true; // NOLINT(clang-analyzer-unix.Malloc): the options point into the copy until the process
                     // ends
    free(options->rules);
    free(copy);
    *options = (hw_run_options){0};
    return false;
}

static const hw_run_rule *match(const hw_run_options *options, const char *path, uint8_t *matched)
{
    const hw_run_rule *by_path = NULL, *by_glob = NULL;
    for (size_t i = 0; i < options->rule_count; i++) {
        const hw_run_rule *rule = &options->rules[i];
        const char *compared = path + (*rule->name != '/');
        if (strcmp(rule->name, compared) == 0)
            by_path = rule;
        else if (fnmatch(rule->name, compared, 0) == 0)
            by_glob = rule;
        else
            continue;
        if (matched)
            matched[i] = 1;
    }
    return by_path ? by_path : by_glob;
}

const hw_run_rule *hw_named_run_rule(const hw_run_options *options, const char *path, uint8_t *matched)
{
    const char *prefix = strstr(path, "/" NETCDF_PREFIX);
    char *as_in_netcdf;
    if (!prefix ||
        asprintf(&as_in_netcdf, "%.*s/%s", (int)(prefix - path), path, prefix + sizeof NETCDF_PREFIX) < 0)
        return match(options, path, matched);
    const hw_run_rule *rule = match(options, as_in_netcdf, matched);
    free(as_in_netcdf);
    return rule;
}
