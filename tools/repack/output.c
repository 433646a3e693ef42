#include "tools/repack/output.h"

#include "tools/cli/message.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static struct {
    char *path, *hidden_path;
    const char *input_path;
    struct stat input_at_start;
    bool replace;
    int descriptor;
    pid_t janitor;
    int janitor_pipe;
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
    static const char message[] = "\nh5warp: interrupted; no output was written\n";
    unlink(output.hidden_path);
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    signal(number, SIG_DFL);
    raise(number);
}

/* No handler runs on SIGKILL, so a second process waits for this one to end, and tidies up. */
static void start_janitor(void)
{
    int ends[2];
    must(pipe2(ends, O_CLOEXEC));
    output.janitor = (pid_t)must(fork());
    if (output.janitor == 0) {
        char byte;
        close(ends[1]);
        if (read(ends[0], &byte, 1) == 0)
            unlink(output.hidden_path);
        _exit(0);
    }
    setpgid(output.janitor, 0); /* out of reach of a kill aimed at the whole job */
    close(ends[0]);
    output.janitor_pipe = ends[1];
}

static void guard_hidden_file(void)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGTERM};
    hw_before_dying(remove_on_error);
    start_janitor();
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++)
        if (signal(endings[i], remove_on_signal) == SIG_IGN)
            signal(endings[i], SIG_IGN); /* as under nohup */
    /* A limit on file size then fails the write, which names the cause. */
    signal(SIGXFSZ, SIG_IGN);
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
        hw_die("%s already exists; --force replaces it", output.path);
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

    char *folder = hw_format("%s", output.path);
    output.hidden_path = hw_format("%s/.h5warp-XXXXXX", dirname(folder));
    free(folder);
    output.descriptor = (int)must(mkostemp(output.hidden_path, O_CLOEXEC));
    guard_hidden_file();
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

void hw_output_finish(size_t user_block)
{
    hw_doing("write %s", output.path);
    copy_user_block(user_block);
    check_input_unchanged();

    /* A private input gives a private output. Some file systems have no modes, so this may fail. */
    mode_t mask = umask(0);
    umask(mask);
    fchmod(output.descriptor, (output.input_at_start.st_mode | S_IWUSR) & DEFFILEMODE & ~mask);

    /* The user may delete the input next, so the data must be on the disk by then. */
    must(fsync(output.descriptor));
    must(close(output.descriptor));
    check_name_is_free();
    must(rename(output.hidden_path, output.path));
    sync_folder();

    hw_before_dying(NULL);
    kill(output.janitor, SIGKILL);
    waitpid(output.janitor, NULL, 0);
    close(output.janitor_pipe);
}
