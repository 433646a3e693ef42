/* `h5warp run`: checks the options, sets the environment up for the shim in run/, and becomes the program. */
#include "base/environment.h"
#include "h5warp.h"
#include "run/ledger.h"
#include "tools/cli/commands.h"
#include "tools/cli/locations.h"
#include "tools/cli/message.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* Programs and shells pick low descriptors for themselves, and bash takes 255. */
    FIRST_PRIVATE_DESCRIPTOR = 200,
    /* As a shell exits. */
    EXIT_NOT_EXECUTABLE = 126,
    EXIT_NOT_FOUND = 127
};

/* ---- Options ---- */

static void refuse_together(bool both, const char *one, const char *other, const char *why)
{
    if (both)
        hw_die_of_usage("%s cannot go with %s: %s", one, other, why);
}

static void check_options(const hw_command_line *line)
{
    const char *keeps = "--keep changes no dataset";
    for (const hw_rule *rule = line->bounds.items; rule < line->bounds.items + line->bounds.count; rule++) {
        bool is_bound = rule->kind == HW_RULE_ABS || rule->kind == HW_RULE_REL;
        if (rule->kind == HW_RULE_RANGE)
            hw_die_of_usage(
                "run has no --range, since a dataset's range is not known when it is created; use "
                "--abs or --rel");
        refuse_together(line->keep && rule->kind != HW_RULE_EXCLUDE, "--keep", hw_rule_option(rule), keeps);
        refuse_together(line->gzip && is_bound, "--gzip", hw_rule_option(rule),
                        "under run, gzip is lossless; h5warp repack can round values for it afterwards");
    }
    refuse_together(line->keep && line->replace, "--keep", "--replace", keeps);
    refuse_together(line->keep && line->level != H5WARP_LEVEL_DEFAULT, "--keep", "--level", keeps);
    refuse_together(line->keep && line->gzip, "--keep", "--gzip", keeps);
    refuse_together(line->gzip && line->replace, "--gzip", "--replace",
                    "the one writes gzip, and the other removes it");
    if (line->bounds.count > HW_MAX_RUN_RULES)
        hw_die_of_usage("run takes at most %d names; use globs", HW_MAX_RUN_RULES);
    if (*hw_get_environment()->problem)
        hw_die_of_usage("%s", hw_get_environment()->problem);
}

static hw_run_options options_of(const hw_command_line *line)
{
    hw_run_options options = {.flags = (line->keep ? HW_RUN_KEEP : 0) | (line->replace ? HW_RUN_REPLACE : 0) |
                                       (line->gzip ? HW_RUN_GZIP : 0) | (line->quiet ? HW_RUN_QUIET : 0),
                              .mode_offset = line->level == H5WARP_LEVEL_FAST ? H5WARP_CD_FAST : 0,
                              .process = (uint64_t)getpid(),
                              .rule_count = line->bounds.count,
                              .rules = hw_allocate(line->bounds.count, sizeof(hw_run_rule))};
    for (size_t i = 0; i < options.rule_count; i++) {
        const hw_rule *rule = &line->bounds.items[i];
        h5warp_mode mode = rule->kind == HW_RULE_ABS   ? H5WARP_ABSOLUTE
                           : rule->kind == HW_RULE_REL ? H5WARP_RELATIVE
                                                       : H5WARP_LOSSLESS;
        const char *name = rule->name ? hw_trimmed(rule->name, strlen(rule->name)) : "";
        if (rule->name && !*name)
            hw_die_of_usage("%s: the dataset's name is missing", hw_rule_option(rule));
        options.mode_offset |= rule->integers ? H5WARP_CD_INTEGERS : 0;
        options.rules[i] = (hw_run_rule){name, rule->kind == HW_RULE_EXCLUDE, mode, rule->bound};
    }
    return options;
}

/* ---- The environment ---- */

/* The ledger has no name, so nothing is left behind however the program ends. */
static void create_ledger(hw_run_options *options)
{
    struct stat file;
    int created = memfd_create("h5warp run", MFD_CLOEXEC);
    int kept = created < 0 ? -1 : fcntl(created, F_DUPFD, FIRST_PRIVATE_DESCRIPTOR);
    if (kept < 0 && created >= 0) /* the limit on descriptors is lower than that */
        kept = fcntl(created, F_DUPFD, STDERR_FILENO + 1);
    if (kept < 0 || ftruncate(kept, sizeof(hw_ledger)) < 0 || fstat(kept, &file) < 0)
        hw_die("cannot create shared memory: %s", strerror(errno));
    options->ledger_descriptor = (uint64_t)kept;
    options->ledger_inode = file.st_ino;
}

static void set_variable(const char *name, const char *value)
{
    if (!value || setenv(name, value, true) < 0)
        hw_die("out of memory");
}

/* What the user has set stays in front. */
static void append_to_variable(const char *name, const char *item)
{
    const char *old = getenv(name);
    if (old && strstr(old, item))
        return;
    char *value = old && *old ? hw_format("%s:%s", old, item) : hw_format("%s", item);
    set_variable(name, value);
    free(value);
}

static void preload(char *shim)
{
    if (strchr(shim, ':'))
        hw_die("cannot preload %s, because its path has a colon; install h5warp elsewhere", shim);
    /* LD_PRELOAD also splits at blanks, but LD_LIBRARY_PATH does not. The shim is alone in its folder. */
    bool has_blank = strchr(shim, ' ');
    append_to_variable("LD_PRELOAD", has_blank ? strrchr(shim, '/') + 1 : shim);
    if (has_blank)
        append_to_variable("LD_LIBRARY_PATH", dirname(shim));
    /* A program built with AddressSanitizer would refuse to start behind any other library. */
    append_to_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
}

/* ---- The program ---- */

/* Opens the file that execvp would run, or returns -1. */
static int open_program(const char *name)
{
    if (strchr(name, '/'))
        return open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    char *folders = hw_format("%s", getenv("PATH") ? getenv("PATH") : ""), *rest = folders;
    int file = -1;
    for (const char *folder; file < 0 && (folder = strsep(&rest, ":"));) {
        char *path = hw_format("%s/%s", *folder ? folder : ".", name);
        file = access(path, X_OK) == 0 ? open_program(path) : -1;
        free(path);
    }
    free(folders);
    return file;
}

/* A program that names no dynamic linker never loads the shim, which could so not say that it saw nothing. */
static bool is_wholly_static(const char *name)
{
    ElfW(Ehdr) header;
    ElfW(Phdr) segment;
    int file = open_program(name);
    if (file < 0)
        return false;
    bool is_static = read(file, &header, sizeof header) == sizeof header &&
                     memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_phentsize == sizeof segment;
    for (size_t i = 0; is_static && i < header.e_phnum; i++)
        is_static = pread(file, &segment, sizeof segment, (off_t)(header.e_phoff + i * sizeof segment)) ==
                        sizeof segment &&
                    segment.p_type != PT_INTERP;
    close(file);
    return is_static;
}

int hw_launch_program(const hw_command_line *line)
{
    check_options(line);
    hw_run_options options = options_of(line);
    char *shim = hw_own_shim(), *library = hw_own_plugin();
    if (!shim || !library)
        hw_die("cannot find the library that run preloads, or the plugin, beside this program; install "
               "h5warp again");
    options.library = library;
    create_ledger(&options);
    set_variable(HW_RUN_VARIABLE, hw_spell_run_options(&options));
    preload(shim);
    if (!line->quiet && is_wholly_static(line->files[0]))
        hw_warn(
            "%s is linked statically, so no HDF5 call of its own will be seen; link it with the shared HDF5 "
            "library instead (h5cc -shlib)",
            line->files[0]);
    execvp(line->files[0], line->files);
    hw_die_with(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE, "cannot run %s: %s", line->files[0],
                strerror(errno));
}
