/* What the command line asks for, dataset by dataset. */
#ifndef H5WARP_TOOLS_CLI_REQUEST_H
#define H5WARP_TOOLS_CLI_REQUEST_H

#include "h5warp_codec.h"
#include "tools/file/geometry.h"
#include "tools/file/inventory.h"

typedef enum hw_rule_kind {
    HW_RULE_LOSSLESS,
    HW_RULE_ABS,
    HW_RULE_REL,
    HW_RULE_RANGE,
    HW_RULE_EXCLUDE,
    HW_RULE_CHUNKS
} hw_rule_kind;

typedef struct hw_rule {
    hw_rule_kind kind;
    char *name; /* a path or a glob; NULL for the default */
    double bound;
    bool integers; /* the bound applies to integer datasets too */
    hw_shape chunk;
    bool keep_chunks; /* `--chunks keep`, which gives no shape */
    bool optional;    /* it is for many files, so one may have nothing that it applies to */
    bool met;         /* it has applied to some dataset */
} hw_rule;

typedef struct hw_rules {
    hw_rule *items;
    size_t count;
} hw_rules;

typedef struct hw_command_line {
    const char *command;
    hw_rules bounds, chunks;
    bool integers; /* --integers, which each of the bounds repeats */
    bool force, gzip, json, keep, print_rules, quiet, record, replace;
    h5warp_level level;
    bool level_given;
    const char *html;
    char **files;
    int file_count;
} hw_command_line;

/* A copy, to be freed, of the first `length` bytes without the blanks around them. */
char *hw_trimmed(const char *text, size_t length);

/* Parses an option's argument, or dies of bad usage. */
void hw_add_rule(hw_rules *rules, hw_rule_kind kind, const char *argument);
void hw_free_rules(hw_rules *rules);

/* For --integers, once all the rules are known. Dies of bad usage if none is a bound. */
void hw_extend_to_integers(hw_rules *rules);

static inline const char *hw_level_name(h5warp_level level)
{
    return level == H5WARP_LEVEL_FAST ? "fast" : "default";
}

/* Parses the argument of --level, or dies of bad usage. */
void hw_set_level(hw_command_line *line, const char *argument);

const char *hw_rule_option(const hw_rule *rule);

/* Whether the rule has a name that is not a glob. */
bool hw_names_one_dataset(const hw_rule *rule);

/* The rule that names each object, by its index; to be freed. A path beats a glob, and a later glob an
 * earlier one. Marks the rules that are met, and dies of a name that is neither that nor optional. */
const hw_rule **hw_match_rules(const hw_rules *rules, const hw_inventory *inventory);

/* Warns of each rule that has not been met in `place`, a file or a folder. */
void hw_warn_of_unmet_rules(const hw_command_line *line, const char *place);

#endif
