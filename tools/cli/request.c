/* Parses the arguments of the options that take [NAME=]VALUE, and finds the datasets that they name. */
#include "tools/cli/request.h"

#include "tools/cli/message.h"
#include "tools/cli/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define BLANKS " \t\r\n"

const char *hw_rule_option(const hw_rule *rule)
{
    static const char *const options[] = {"--lossless", "--abs", "--rel", "--range", "--exclude", "--chunks"};
    return options[rule->kind];
}

bool hw_names_one_dataset(const hw_rule *rule)
{
    return rule->name && !strpbrk(rule->name, "*?[");
}

char *hw_trimmed(const char *text, size_t length)
{
    for (; length > 0 && strchr(BLANKS, *text); length--)
        text++;
    while (length > 0 && strchr(BLANKS, text[length - 1]))
        length--;
    return hw_format("%.*s", (int)length, text);
}

/* 0,001 can only be a decimal comma, but 1,000 may be one or a thousand. */
static void mend_decimal_comma(const char *option, char *number)
{
    char *comma = strchr(number, ',');
    if (!comma)
        return;
    if (number[0] != '0' && comma > number && strspn(comma + 1, DIGITS) == 3)
        hw_die_of_usage(
            "%s %s: the comma could mark decimals or thousands; write the number with a point, or "
            "without separators",
            option, number);
    *comma = '.';
}

/* Lowers the decimal exponent instead of dividing by 100, so that 0.1% and 0.001 give the same double. */
static double percentage(const char *number)
{
    size_t mantissa = strcspn(number, "eE");
    double exponent = number[mantissa] ? strtod(number + mantissa + 1, NULL) : 0;
    char *fraction = hw_format("%.*se%.0f", (int)mantissa, number, exponent - 2);
    double value = strtod(fraction, NULL);
    free(fraction);
    return value;
}

static double parse_bound(const hw_rule *rule, const char *text)
{
    const char *option = hw_rule_option(rule);
    size_t length = strlen(text);
    bool percent = length > 0 && text[length - 1] == '%';
    char *number = hw_trimmed(text, length - percent), *end;
    mend_decimal_comma(option, number);
    double bound = strtod(number, &end);
    if (end == number || *end || number[strspn(number, DIGITS ".eE+-")])
        hw_die_of_usage("%s: '%s' is not a number; write the bound like 0.001 or 1e-3, or NAME=0.001 for one "
                        "dataset",
                        option, text);
    if (percent && rule->kind == HW_RULE_ABS)
        hw_die_of_usage(
            "--abs %s: an absolute bound is in the data's own units; use --rel for a percentage of "
            "each value, or --range for a percentage of the range",
            text);
    if (percent)
        bound = percentage(number);
    free(number);
    if (bound <= 0 || isinf(bound))
        hw_die_of_usage("%s %s: the bound must be positive and finite; for no loss, give no bound, or "
                        "--lossless NAME",
                        option, text);
    if (bound >= 1 && rule->kind != HW_RULE_ABS)
        hw_die_of_usage("%s %s: the bound is a fraction, and must be less than 1; one percent is 0.01 or 1%%",
                        option, text);
    return bound;
}

static hw_shape parse_chunk(const char *text)
{
    hw_shape chunk = {0};
    const char *next = text + strspn(text, "([" BLANKS);
    while (isdigit((unsigned char)*next) && chunk.rank < H5S_MAX_RANK) {
        char *end;
        chunk.extent[chunk.rank++] = strtoull(next, &end, 10);
        next = end + strspn(end, BLANKS);
        next += *next && strchr("xX,", *next);
        next += strspn(next, BLANKS);
    }
    if (next[strspn(next, ")]")] || chunk.rank == 0 || hw_volume(&chunk) == 0)
        hw_die_of_usage(
            "--chunks: '%s' is not a shape; give a positive extent for each axis, like 64x128x128, or keep",
            text);
    return chunk;
}

/* Whether two rules give the same datasets different values. */
static bool clash(const hw_rule *a, const hw_rule *b)
{
    if (!a->name != !b->name)
        return false;
    if (a->name && strcmp(a->name + (*a->name == '/'), b->name + (*b->name == '/')) != 0)
        return false;
    if (a->kind == HW_RULE_CHUNKS)
        return (a->name || a->chunk.rank == b->chunk.rank) && !hw_same_shape(&a->chunk, &b->chunk);
    return a->kind != b->kind || a->bound != b->bound;
}

void hw_add_rule(hw_rules *rules, hw_rule_kind kind, const char *argument)
{
    hw_rule rule = {.kind = kind};
    bool has_value = kind != HW_RULE_LOSSLESS && kind != HW_RULE_EXCLUDE;
    /* A name may hold '=', and a value never does. */
    const char *equals = has_value ? strrchr(argument, '=') : argument + strlen(argument);
    if (equals == argument)
        hw_die_of_usage("%s %s: the dataset's name is missing", hw_rule_option(&rule), argument);
    if (equals)
        rule.name = hw_format("%.*s", (int)(equals - argument), argument);
    if (has_value) {
        const char *start = equals ? equals + 1 : argument;
        char *value = hw_trimmed(start, strlen(start));
        if (kind == HW_RULE_CHUNKS && strcasecmp(value, "keep") == 0)
            rule.keep_chunks = true;
        else if (kind == HW_RULE_CHUNKS)
            rule.chunk = parse_chunk(value);
        else
            rule.bound = parse_bound(&rule, value);
        free(value);
    }
    for (size_t i = 0; i < rules->count; i++)
        if (clash(&rules->items[i], &rule))
            hw_die_of_usage("%s %s contradicts the earlier %s for %s; give only one", hw_rule_option(&rule),
                            argument, hw_rule_option(&rules->items[i]),
                            rule.name ? rule.name : "all datasets");
    rules->items = hw_grow(rules->items, rules->count, sizeof rule);
    rules->items[rules->count++] = rule;
}

void hw_extend_to_integers(hw_rules *rules)
{
    bool bounded = false;
    for (hw_rule *rule = rules->items; rule < rules->items + rules->count; rule++) {
        rule->integers = rule->bound > 0;
        bounded |= rule->integers;
    }
    if (!bounded)
        hw_die_of_usage(
            "--integers lets a bound apply to integers, and none is given; add one, such as --abs 2");
}

void hw_set_level(hw_command_line *line, const char *argument)
{
    char *name = hw_trimmed(argument, strlen(argument));
    h5warp_level level = strcasecmp(name, "fast") == 0 ? H5WARP_LEVEL_FAST : H5WARP_LEVEL_DEFAULT;
    if (strcasecmp(name, hw_level_name(level)) != 0)
        hw_die_of_usage("--level: '%s' is not a level; give default or fast", argument);
    free(name);
    if (line->level_given && line->level != level)
        hw_die_of_usage("--level %s contradicts the earlier --level; give only one", argument);
    line->level = level;
    line->level_given = true;
}

void hw_free_rules(hw_rules *rules)
{
    for (size_t i = 0; i < rules->count; i++)
        free(rules->items[i].name);
    free(rules->items);
}

/* ---- Finding the datasets that a rule names ---- */

static bool leads_to_dataset(const hw_file_link *link)
{
    return link->target && link->target->kind == H5O_TYPE_DATASET;
}

/* Tries the name as typed first, since a name may really begin or end with a blank. */
static const hw_object *object_named(const hw_inventory *inventory, const char *name)
{
    const hw_object *object = hw_variable_named(inventory, name);
    char *bare = hw_trimmed(name, strlen(name));
    if (!object && *bare)
        object = hw_variable_named(inventory, bare);
    free(bare);
    return object;
}

static _Noreturn void refuse_name(const hw_rule *rule, const hw_inventory *inventory, const hw_object *object)
{
    const char *option = hw_rule_option(rule), *slash = strrchr(rule->name, '/');
    if (object && object->kind == H5O_TYPE_GROUP)
        hw_die_of_usage("%s: %s is a group; for the datasets in it, give the name '%s/*'", option, rule->name,
                        object->index ? object->path : "");
    for (const hw_file_link *link = inventory->links; link < inventory->links + inventory->link_count; link++)
        if (leads_to_dataset(link) && fnmatch(slash ? slash + 1 : rule->name, link->name, FNM_CASEFOLD) == 0)
            hw_die_of_usage("%s: no dataset in %s matches '%s'; did you mean %s?", option, inventory->path,
                            rule->name, link->path);
    hw_die_of_usage("%s: no dataset in %s matches '%s'; h5warp info lists them", option, inventory->path,
                    rule->name);
}

static bool glob_matches(const char *glob, const char *path)
{
    return fnmatch(glob, path, 0) == 0 || fnmatch(glob, path + 1, 0) == 0;
}

static bool match_glob(const hw_rule *rule, const hw_inventory *inventory, const hw_rule **matches)
{
    char *bare = hw_trimmed(rule->name, strlen(rule->name));
    bool matched = false, has_blanks = strcmp(bare, rule->name) != 0;
    for (const hw_file_link *link = inventory->links; link < inventory->links + inventory->link_count; link++)
        if (leads_to_dataset(link) &&
            (glob_matches(rule->name, link->path) || (has_blanks && glob_matches(bare, link->path)))) {
            matches[link->target->index] = rule;
            matched = true;
        }
    free(bare);
    return matched;
}

const hw_rule **hw_match_rules(const hw_rules *rules, const hw_inventory *inventory)
{
    const hw_rule **by_glob = hw_allocate(inventory->object_count, sizeof(hw_rule *));
    const hw_rule **matches = hw_allocate(inventory->object_count, sizeof(hw_rule *));
    for (size_t i = 0; i < rules->count; i++) {
        hw_rule *rule = &rules->items[i];
        if (!rule->name)
            continue;
        const hw_object *object = object_named(inventory, rule->name);
        bool is_path = object && object->kind == H5O_TYPE_DATASET;
        if (is_path)
            matches[object->index] = rule;
        rule->met = is_path || match_glob(rule, inventory, by_glob);
        if (!rule->met && !rule->optional)
            refuse_name(rule, inventory, object);
    }
    for (size_t i = 0; i < inventory->object_count; i++)
        if (!matches[i])
            matches[i] = by_glob[i];
    free(by_glob);
    return matches;
}

static void warn_of_unmet(const hw_rules *rules, const char *place)
{
    for (const hw_rule *rule = rules->items; rule < rules->items + rules->count; rule++) {
        if (rule->met || (rule->keep_chunks && !rule->name))
            continue;
        if (rule->name)
            hw_warn("%s: no dataset in %s matches '%s'", hw_rule_option(rule), place, rule->name);
        else if (rule->kind == HW_RULE_CHUNKS)
            hw_warn("--chunks %s: no dataset in %s has that many axes",
                    hw_join(rule->chunk.rank, rule->chunk.extent, "x").text, place);
        else
            hw_warn("%s with no name applies to no dataset in %s; it is for floating-point data other than "
                    "coordinates and flags, and with --integers for integers too",
                    hw_rule_option(rule), place);
    }
}

void hw_warn_of_unmet_rules(const hw_command_line *line, const char *place)
{
    warn_of_unmet(&line->bounds, place);
    warn_of_unmet(&line->chunks, place);
}
