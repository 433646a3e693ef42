/* The table of options, and its three uses: the command line, rules files, and the record of a conversion. */
#include "tools/cli/options.h"

#include "tools/cli/message.h"
#include "tools/cli/rules_file.h"
#include "tools/cli/text.h"

#include <getopt.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* An option is a rule, has a function that takes its value, or else sets a flag. */
typedef struct option_row {
    const char *name;
    const char *commands; /* those that take it */
    char letter;
    bool is_rule;
    hw_rule_kind kind;
    void (*take)(hw_command_line *line, const char *value);
    size_t flag;
} option_row;

static void take_rules_file(hw_command_line *line, const char *path);

static void take_page_path(hw_command_line *line, const char *path)
{
    line->html = path;
}

#define RULE(rule_kind) .is_rule = true, .kind = (rule_kind)
#define FLAG(member) .flag = offsetof(hw_command_line, member)

/* One that changes the bytes which repack writes also belongs in hw_spell_options(), or a folder's files
 * would count as up to date after it has changed. */
static const option_row options[] = {
    {"abs", "repack run args", RULE(HW_RULE_ABS)},
    {"rel", "repack run args", RULE(HW_RULE_REL)},
    {"range", "repack run args", RULE(HW_RULE_RANGE)},
    {"integers", "repack run args", FLAG(integers)},
    {"level", "repack run args", .take = hw_set_level},
    {"lossless", "repack run", RULE(HW_RULE_LOSSLESS)},
    {"exclude", "run", RULE(HW_RULE_EXCLUDE)},
    {"chunks", "repack", RULE(HW_RULE_CHUNKS)},
    {"gzip", "repack run", FLAG(gzip)},
    {"rules", "repack run", .take = take_rules_file},
    {"record", "repack", FLAG(record)},
    {"force", "repack", 'f', FLAG(force)},
    {"keep", "run", FLAG(keep)},
    {"replace", "run", FLAG(replace)},
    {"quiet", "run", 'q', FLAG(quiet)},
    {"json", "info survey verify", FLAG(json)},
    {"print-rules", "survey", FLAG(print_rules)},
    {"html", "survey", .take = take_page_path},
};

/* getopt gives a short option as its character, so the codes of long options start above those. */
enum { OPTION_COUNT = sizeof options / sizeof *options, FIRST_LONG_CODE = 256 };

static bool is_for(const option_row *option, const char *command)
{
    return strstr(option->commands, command) != NULL;
}

static bool has_value(const option_row *option)
{
    return option->is_rule || option->take;
}

static void apply(const option_row *option, hw_command_line *line, const char *value)
{
    if (option->is_rule)
        hw_add_rule(option->kind == HW_RULE_CHUNKS ? &line->chunks : &line->bounds, option->kind, value);
    else if (option->take)
        option->take(line, value);
    else
        *(bool *)((char *)line + option->flag) = true;
}

/* `name` has no dashes, and may be an option's letter. */
static const option_row *find_option(const char *command, const char *name)
{
    for (const option_row *option = options; option < options + OPTION_COUNT; option++)
        if (is_for(option, command) &&
            (strcasecmp(name, option->name) == 0 || (*name && *name == option->letter && !name[1])))
            return option;
    return NULL;
}

/* ---- Rules files ---- */

static void take_line(void *context, const char *name, const char *value)
{
    hw_command_line *line = context;
    const option_row *option = find_option(line->command, name);
    if (!option)
        hw_die_of_usage("%s has no option --%s; see h5warp %s --help", line->command, name, line->command);
    if (has_value(option) != (value != NULL))
        hw_die_of_usage("--%s %s; see h5warp %s --help", option->name,
                        value ? "takes no value" : "needs a value", line->command);
    apply(option, line, value);
}

static void take_rules_file(hw_command_line *line, const char *path)
{
    size_t bounds = line->bounds.count, chunks = line->chunks.count;
    hw_read_rules_file(path, take_line, line);
    line->record = true;
    while (bounds < line->bounds.count)
        line->bounds.items[bounds++].optional = true;
    while (chunks < line->chunks.count)
        line->chunks.items[chunks++].optional = true;
}

/* ---- The command line ---- */

/* Text that is copied from a page or a mail often has a long dash in place of two hyphens. */
static void refuse_wrong_dashes(const char *command, const char *word)
{
    static const char *const dashes[] = {"-", "\u2013", "\u2014"};
    for (size_t i = 0; word && i < sizeof dashes / sizeof *dashes; i++) {
        size_t length = strlen(dashes[i]);
        const option_row *option =
            strncmp(word, dashes[i], length) ? NULL : find_option(command, word + length);
        if (option && word[length + 1])
            hw_die_of_usage("%s has no option %s; write --%s, with two hyphens", command, word, option->name);
    }
}

/* getopt leaves a bad short option in optopt, and may still be within its word. A bad long one is the last
 * word that it has read. */
static _Noreturn void refuse_option(const char *command, char **words)
{
    bool is_short = optopt > 0 && optopt < FIRST_LONG_CODE;
    if (is_short)
        refuse_wrong_dashes(command, words[optind]);
    hw_die_of_usage("%s has no option %s; see h5warp %s --help", command,
                    is_short ? (char[]){'-', (char)optopt, '\0'} : words[optind - 1], command);
}

bool hw_parse_command_line(int count, char **words, hw_command_line *line)
{
    const char *command = line->command = words[0];
    const int help_code = FIRST_LONG_CODE + OPTION_COUNT;
    struct option long_options[OPTION_COUNT + 2] = {{"help", no_argument, NULL, help_code}};
    char letters[sizeof "+:h" + OPTION_COUNT] = "+:h";
    for (int i = 0, taken = 1; i < OPTION_COUNT; i++) {
        if (!is_for(&options[i], command))
            continue;
        long_options[taken++] =
            (struct option){options[i].name, has_value(&options[i]) ? required_argument : no_argument, NULL,
                            FIRST_LONG_CODE + i};
        letters[strlen(letters)] = options[i].letter;
    }
    /* The plus sign stops at the name of the program to run, so that its options stay its own. */
    const char *short_options = letters + (strcmp(command, "run") != 0);
    for (int code; (code = getopt_long(count, words, short_options, long_options, NULL)) != -1;) {
        if (code == 'h' || code == help_code)
            return false;
        if (code == ':')
            hw_die_of_usage("%s needs a value; see h5warp %s --help", words[optind - 1], command);
        if (code == '?')
            refuse_option(command, words);
        /* getopt takes any next word for a value, so that a forgotten name would swallow an option. */
        if (optarg && optarg == words[optind - 1] && strncmp(optarg, "--", 2) == 0)
            hw_die_of_usage("%s needs a value before %s; see h5warp %s --help", words[optind - 2], optarg,
                            command);
        apply(code >= FIRST_LONG_CODE ? &options[code - FIRST_LONG_CODE]
                                      : find_option(command, (char[]){(char)code, '\0'}),
              line, optarg);
    }
    for (int i = optind; i < count && (i == optind || strcmp(command, "run") != 0); i++)
        if (*words[i] != '-')
            refuse_wrong_dashes(command, words[i]);
    if (line->integers)
        hw_extend_to_integers(&line->bounds);
    if (line->gzip && line->level != H5WARP_LEVEL_DEFAULT)
        hw_die_of_usage("--gzip cannot go with --level: the level is h5warp's, and gzip takes none");
    line->files = words + optind;
    line->file_count = count - optind;
    return true;
}

void hw_free_command_line(hw_command_line *line)
{
    hw_free_rules(&line->bounds);
    hw_free_rules(&line->chunks);
}

/* ---- Spelling ---- */

static void spell_rules(FILE *text, const hw_rules *rules)
{
    for (const hw_rule *rule = rules->items; rule < rules->items + rules->count; rule++) {
        if (rule->name && !rule->met)
            continue;
        hw_words value = rule->keep_chunks              ? (hw_words){"keep"}
                         : rule->kind == HW_RULE_CHUNKS ? hw_join(rule->chunk.rank, rule->chunk.extent, "x")
                         : rule->bound > 0              ? hw_exact_number(rule->bound)
                                                        : (hw_words){""};
        char *name = rule->name ? hw_shell_word(rule->name) : NULL;
        fprintf(text, " %s %s%s%s", hw_rule_option(rule), name ? name : "", name && *value.text ? "=" : "",
                value.text);
        free(name);
    }
}

char *hw_spell_options(const hw_command_line *line)
{
    char *spelled = NULL;
    size_t length;
    FILE *text = open_memstream(&spelled, &length);
    if (!text)
        hw_die_doing("out of memory");
    if (line->gzip)
        fputs(" --gzip", text);
    if (line->integers)
        fputs(" --integers", text);
    if (line->level_given)
        fprintf(text, " --level %s", hw_level_name(line->level));
    spell_rules(text, &line->bounds);
    spell_rules(text, &line->chunks);
    if (fclose(text) != 0)
        hw_die_doing("out of memory");
    return spelled;
}
