/* The hidden file that becomes the output, and its removal if the tool ends early. */
#include "tools/repack/output.h"

#include "tools/cli/message.h"
#include "tools/cli/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

static struct {
    char *path, *hidden_path;
    const char *input_path;
    struct stat input_at_start;
    bool replace;
    bool silent; /* another process tells the user how this one ended */
    int descriptor;
    volatile sig_atomic_t unfinished; /* the hidden file exists */
} output;

static long must(long result)
{
    if (result < 0)
        hw_die_doing(strerror(errno));
    return result;
}

static void remove_on_error(const char *message)
{
    (void)message;
    unlink(output.hidden_path);
}

static void remove_on_signal(int number)
{
    bool crashed = number == SIGABRT || number == SIGBUS || number == SIGFPE || number == SIGSEGV;
    const char *message = crashed ? "\nh5warp: crashed, perhaps on damaged input; no output was written\n"
                                  : "\nh5warp: interrupted; no output was written\n";
    if (output.unfinished) {
        unlink(output.hidden_path);
        if (!output.silent)
            (void)!write(STDERR_FILENO, message, strlen(message));
    }
    signal(number, SIG_DFL);
    raise(number);
}

/* No signal may arrive between a change to the hidden file and the note of it in `unfinished`. Returns the
 * mask to restore. */
static sigset_t block_signals(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    return before;
}

static void guard_hidden_file(void)
{
    /* What a user or a batch system sends, and a crash of HDF5 on damaged input. */
    static const int endings[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM,
                                  SIGXCPU, SIGPIPE, SIGABRT, SIGBUS,  SIGFPE,  SIGSEGV};
    output.unfinished = true;
    output.silent = hw_messages_are_diverted();
    hw_before_dying(remove_on_error);
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++)
        if (signal(endings[i], remove_on_signal) == SIG_IGN)
            signal(endings[i], SIG_IGN); /* as under nohup */
    /* A limit on file size then fails the write, which names the cause. */
    signal(SIGXFSZ, SIG_IGN);
}

static void remove_matching(const char *folder, const char *pattern)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (fnmatch(pattern, entry->d_name, FNM_EXTMATCH) == 0)
            unlinkat(dirfd(listing), entry->d_name, 0);
    closedir(listing);
}

/* The path, to be freed, of a hidden file for `path`. It holds a hash of the name, which may be too long to
 * fit itself. */
static char *hidden_path_for(const char *path, const char *ending)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    return hw_format("%s%.*s.h5warp-%016" PRIx64 "-%s", slash ? "" : "./", (int)(name - path), path,
                     hw_hash(HW_EMPTY_HASH, name, strlen(name)), ending);
}

void hw_remove_leftovers_of(const char *path)
{
    char *link_target = realpath(path, NULL);
    char *folder = hidden_path_for(link_target ? link_target : path, "*"), *slash = strrchr(folder, '/');
    *slash = '\0';
    remove_matching(*folder ? folder : "/", slash + 1);
    free(folder);
    free(link_target);
}

void hw_remove_leftovers_in(const char *folder)
{
    remove_matching(folder, ".h5warp-+([0-9a-f])-??????");
}

static _Noreturn void refuse_to_replace(void)
{
    hw_die("%s already exists; --force replaces it", output.path);
}

static void check_name_is_free(void)
{
    struct stat existing;
    if (stat(output.path, &existing) == 0) {
        if (existing.st_dev == output.input_at_start.st_dev &&
            existing.st_ino == output.input_at_start.st_ino)
            hw_die_of_usage("%s is the same file as the input; write to a new name, and rename it once you "
                            "have verified it",
                            output.path);
        if (!S_ISREG(existing.st_mode))
            hw_die("%s is %s; give the name of the file to write", output.path,
                   S_ISDIR(existing.st_mode) ? "a folder" : "not a regular file");
    } else if (errno != ENOENT) {
        must(-1);
    }
    if (!output.replace && lstat(output.path, &existing) == 0)
        refuse_to_replace();
}

const char *hw_output_begin(const char *path, const char *input_path, bool replace)
{
    output.input_path = input_path;
    output.replace = replace;
    hw_doing("open %s", input_path);
    must(stat(input_path, &output.input_at_start));

    hw_doing("create %s", path);
    if (path[0] == '\0' || path[strlen(path) - 1] == '/')
        hw_die_of_usage("'%s' is not the name of a file; give the name of the file to write", path);
    output.path = hw_format("%s", path);
    check_name_is_free();
    char *link_target = realpath(path, NULL);
    if (link_target) {
        free(output.path);
        output.path = link_target;
    }

    output.hidden_path = hidden_path_for(output.path, "XXXXXX");
    const sigset_t mask = block_signals();
    output.descriptor = (int)must(mkostemp(output.hidden_path, O_CLOEXEC));
    guard_hidden_file();
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return output.hidden_path;
}

static void copy_user_block(size_t size)
{
    int input = (int)must(open(output.input_path, O_RDONLY | O_CLOEXEC));
    while (size > 0) {
        long copied = must(sendfile(output.descriptor, input, NULL, size));
        if (copied == 0)
            hw_die_doing("the input ends inside its user block");
        size -= (size_t)copied;
    }
    close(input);
}

static void check_input_unchanged(void)
{
    const struct stat *before = &output.input_at_start;
    struct stat now;
    if (stat(output.input_path, &now) < 0 || now.st_ino != before->st_ino || now.st_size != before->st_size ||
        now.st_mtim.tv_sec != before->st_mtim.tv_sec || now.st_mtim.tv_nsec != before->st_mtim.tv_nsec)
        hw_die("%s changed while it was being read; wait until its writer has finished", output.input_path);
}

/* Puts the file's new name on the disk. Not every folder can be opened or synced. */
static void sync_folder(void)
{
    char *path = hw_format("%s", output.path);
    int folder = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    free(path);
    if (folder < 0)
        return;
    fsync(folder);
    close(folder);
}

/* Without --force, a file that has appeared under the name must survive, so the test and the naming are one
 * system call. NFS has only link() for that, FAT only renameat2(), and some FUSE file systems neither. */
static void give_name(void)
{
    check_name_is_free();
    if (!output.replace) {
        if (renameat2(AT_FDCWD, output.hidden_path, AT_FDCWD, output.path, RENAME_NOREPLACE) == 0)
            return;
        if (errno != EEXIST && link(output.hidden_path, output.path) == 0) {
            unlink(output.hidden_path);
            return;
        }
        if (errno == EEXIST)
            refuse_to_replace();
    }
    must(rename(output.hidden_path, output.path));
}

/* Only root can give a file away, and some file systems have no modes, so any of these calls may fail. */
static void copy_permissions(void)
{
    const struct stat *input = &output.input_at_start;
    mode_t mode = input->st_mode & ACCESSPERMS;
    bool same_group = fchown(output.descriptor, input->st_uid, input->st_gid) == 0 ||
                      fchown(output.descriptor, (uid_t)-1, input->st_gid) == 0;
    if (!same_group) /* the members of another group get only what everyone has */
        mode &= ~S_IRWXG | (mode & S_IRWXO) << 3;
    fchmod(output.descriptor, mode);
}

void hw_output_finish(size_t user_block)
{
    hw_doing("write %s", output.path);
    copy_user_block(user_block);
    check_input_unchanged();
    copy_permissions();

    /* The user may delete the input next, so the data must be on the disk by then. */
    must(fsync(output.descriptor));
    must(close(output.descriptor));
    const sigset_t mask = block_signals();
    give_name();
    output.unfinished = false;
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    hw_before_dying(NULL);
    sync_folder();
    free(output.path);
    free(output.hidden_path);
}
