/* The shim's life in a process: it reads the options, finds the ledger, and has the summary printed at exit.
 *
 * The launcher replaces itself with the program, so that signals and the exit status need no forwarding. That
 * leaves no process of ours to print afterwards, and the program's own exit has to. */
#include "run/ledger.h"

#include "base/os.h"
#include "run/summary.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

hw_run_options hw_run;

static hw_ledger private_ledger;
static hw_ledger *ledger = &private_ledger;
static atomic_int reporter; /* the process that is to print, or 0 */

/* A program may close or redirect stderr before it ends, so the launched process keeps a copy. */
static int kept_stderr = -1;
static struct stat stderr_identity;

/* ---- Finding the ledger ---- */

static bool map_ledger(const char *path)
{
    struct stat file;
    if (stat(path, &file) < 0 || file.st_ino != hw_run.ledger_inode || file.st_size != sizeof *ledger)
        return false;
    int descriptor = open(path, O_RDWR | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    void *shared = mmap(NULL, sizeof *ledger, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    close(descriptor);
    if (shared != MAP_FAILED)
        ledger = shared;
    return shared != MAP_FAILED;
}

/* Programs close their children's descriptors, so a child goes to the launched process's. That fails on
 * another node, or once that process has ended, and the child then reports for itself. */
static void find_ledger(void)
{
    char path[sizeof "/proc/18446744073709551615/fd/18446744073709551615"];
    snprintf(path, sizeof path, "/proc/%" PRIu64 "/fd/%" PRIu64, hw_run.process, hw_run.ledger_descriptor);
    bool shared = map_ledger(path);
    if ((!shared || (uint64_t)getpid() == hw_run.process) && fstat(STDERR_FILENO, &stderr_identity) == 0)
        reporter = getpid();
}

hw_ledger *hw_get_ledger(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_ledger);
    return ledger;
}

/* ---- Notes ---- */

void hw_note(hw_outcome outcome, const char *path)
{
    hw_name_list *list = &hw_get_ledger()->lists[outcome];
    list->count++;
    if (!path)
        return;
    /* The end of a long path says the most. Programs that write many files repeat their names. */
    size_t length = strlen(path);
    char name[HW_LISTED_NAME_SIZE];
    if (length < sizeof name)
        memcpy(name, path, length + 1);
    else
        snprintf(name, sizeof name, "...%s", path + length - (sizeof name - sizeof "..."));
    for (int i = 0; i < HW_LISTED_NAMES; i++)
        if (strcmp(list->names[i], name) == 0)
            return;
    uint64_t place = list->names_taken++;
    if (place < HW_LISTED_NAMES)
        memcpy(list->names[place], name, strlen(name));
}

void hw_note_lossy(const hw_run_rule *rule, const char *path)
{
    int list = 0;
    for (; list < HW_LOSSY_OTHERS - HW_LOSSY; list++) {
        uint64_t owner = 0;
        if (atomic_compare_exchange_strong(&hw_get_ledger()->bound_rules[list], &owner,
                                           rule - hw_run.rules + 1))
            break;
        const hw_run_rule *other = &hw_run.rules[owner - 1];
        if (other->mode == rule->mode && other->bound == rule->bound)
            break;
    }
    hw_note((hw_outcome)(HW_LOSSY + list), path);
}

/* ---- Start and exit ---- */

static bool is_first_stderr(int descriptor)
{
    struct stat now;
    return fstat(descriptor, &now) == 0 && now.st_dev == stderr_identity.st_dev &&
           now.st_ino == stderr_identity.st_ino;
}

/* A daemon that held the copy would keep a pipe open for whoever waits to read its end. */
static void drop_kept_stderr(void)
{
    if (is_first_stderr(kept_stderr))
        close(kept_stderr);
    kept_stderr = -1;
}

/* A destructor runs after HDF5's exit handler, which stores the last chunks. */
__attribute__((destructor)) static void report(void)
{
    int process = getpid();
    if (!atomic_compare_exchange_strong(&reporter, &process, 0) || hw_run.flags & HW_RUN_QUIET)
        return;
    if (is_first_stderr(kept_stderr))
        hw_print_summary(kept_stderr, ledger);
    else if (is_first_stderr(STDERR_FILENO))
        hw_print_summary(STDERR_FILENO, ledger);
}

static void (*next_exit)(int);

/* Shells end this way, and run no destructor. */
// NOLINTNEXTLINE(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)
H5WARP_API void _exit(int status)
{
    report();
    if (next_exit)
        next_exit(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

__attribute__((constructor)) static void start(void)
{
    *(void **)&next_exit = dlsym(RTLD_NEXT, "_exit");
    if (!hw_parse_run_options(getenv(HW_RUN_VARIABLE), &hw_run) || (uint64_t)getpid() != hw_run.process)
        return;
    hw_get_ledger();
    if (!(hw_run.flags & HW_RUN_QUIET) && hw_at_fork(NULL, drop_kept_stderr))
        kept_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, (int)hw_run.ledger_descriptor);
}

/* The h5warp tool calls this when a launched script starts it. It must see and write files as they are. */
H5WARP_API void h5warp_run_stand_aside(void)
{
    hw_run.library = NULL;
    reporter = 0;
}
