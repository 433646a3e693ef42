/* What the launcher tells the shim. It travels in one environment variable, so it reaches every descendant of
 * the program, on other nodes too. */
#ifndef H5WARP_RUN_OPTIONS_H
#define H5WARP_RUN_OPTIONS_H

#include "h5warp_codec.h"

#include <stdbool.h>

#define HW_RUN_VARIABLE "H5WARP_RUN"

/* The ledger has a flag for each. */
#define HW_MAX_RUN_RULES 1024

enum { HW_RUN_KEEP = 1, HW_RUN_REPLACE = 2, HW_RUN_GZIP = 4, HW_RUN_QUIET = 8 };

typedef struct hw_run_rule {
    const char *name; /* a path or a glob; empty for the bound with no name */
    bool excludes;
    h5warp_mode mode;
    double bound;
} hw_run_rule;

typedef struct hw_run_options {
    uint64_t flags;
    uint64_t mode_offset; /* what the level and the like add to the first of the cd_values */
    /* The process that was launched, and its descriptor of the ledger. The inode tells that descriptor from
     * another that has come to bear the same number. */
    uint64_t process, ledger_descriptor, ledger_inode;
    const char *library; /* the path of libh5warp */
    size_t rule_count;
    hw_run_rule *rules;
} hw_run_options;

/* The variable's value, to be freed. NULL when out of memory. */
char *hw_spell_run_options(const hw_run_options *options);

/* The reverse. False if the text is not such a value, or when out of memory. The result is never freed. */
bool hw_parse_run_options(const char *text, hw_run_options *options);

/* The rule that names the dataset at an absolute path, or NULL. A path beats a glob, and a later glob an
 * earlier one. If `matched` is not NULL, it gets a 1 for every rule that matches, winning or not. */
const hw_run_rule *hw_named_run_rule(const hw_run_options *options, const char *path, uint8_t *matched);

#endif
