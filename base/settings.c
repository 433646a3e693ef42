#include "base/settings.h"

#include "base/inline.h"
#include "base/threads.h"

#include <ctype.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

enum { VALUE_SIZE = 40 };

static hw_settings settings;

/* Copies a variable without the blanks around it, safe to print. False if it is unset or empty. */
static bool read_variable(const char *name, char value[VALUE_SIZE])
{
    const char *text = getenv(name);
    if (!text)
        return false;
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    length = HW_MIN(length, (size_t)VALUE_SIZE - 1);
    for (size_t i = 0; i < length; i++)
        value[i] = (char)(text[i] >= ' ' && text[i] <= '~' ? text[i] : '?');
    value[length] = '\0';
    return length > 0;
}

static void complain(const char *name, const char *value, const char *expected)
{
    snprintf(settings.problem, sizeof settings.problem, "%s is \"%s\"; set it to %s, or unset it", name,
             value, expected);
}

static int read_choice(const char *name, const char *const *choices, const char *expected)
{
    char value[VALUE_SIZE];
    if (!read_variable(name, value))
        return 0;
    for (int i = 0; choices[i]; i++)
        if (strcasecmp(value, choices[i]) == 0)
            return i;
    complain(name, value, expected);
    return 0;
}

static int read_number(const char *name, int least, int fallback, const char *expected)
{
    char value[VALUE_SIZE], *end;
    if (!read_variable(name, value))
        return fallback;
    long number = strtol(value, &end, 10);
    if (!*end && number >= least && number <= INT_MAX)
        return (int)number;
    complain(name, value, expected);
    return fallback;
}

/* The number that starts the first variable that is set. Slurm writes counts like "4(x2)". */
static int launcher_number(const char *const *names)
{
    char value[VALUE_SIZE];
    for (; *names; names++)
        if (read_variable(*names, value)) {
            long number = strtol(value, NULL, 10);
            return (int)HW_CLAMP(number, 0, INT_MAX);
        }
    return 0;
}

static int allowed_cores(pid_t process)
{
    cpu_set_t cores;
    if (sched_getaffinity(process, sizeof cores, &cores) == 0)
        return CPU_COUNT(&cores);
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return (int)HW_MAX(online, 1);
}

/* The ranks of a node share their launcher's cores, whether or not it has bound each to a part of them. */
static int default_threads(void)
{
    int ranks = launcher_number(
        (const char *[]){"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "SLURM_STEP_TASKS_PER_NODE", NULL});
    int own = allowed_cores(0);
    if (ranks <= 1)
        return own;
    int launcher = allowed_cores(getppid());
    int share = HW_MAX(own, launcher) / ranks;
    return HW_CLAMP(share, 1, own);
}

static const char *const backend_names[] = {"auto", "cpu", "gpu", NULL};

static void read_settings(void)
{
    static const char *const switches[] = {"0", "1", "off", "on", "no", "yes", "false", "true", NULL};
    settings.backend = (hw_backend)read_choice("H5WARP_BACKEND", backend_names, "auto, cpu or gpu");
    settings.log = read_choice("H5WARP_LOG", switches, "1 or 0") % 2;
    settings.device = read_number("H5WARP_DEVICE", 0, -1, "a GPU's number, counting from 0");
    settings.local_rank = launcher_number(
        (const char *[]){"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID", NULL});
    int threads = read_number("H5WARP_THREADS", 1, default_threads(), "a whole number of 1 or more");
    settings.threads = HW_MIN(threads, HW_MAX_THREADS);
    char tuning[VALUE_SIZE];
    if (!hw_parse_tuning(getenv("H5WARP_TUNING"), &settings.tuning) && read_variable("H5WARP_TUNING", tuning))
        complain("H5WARP_TUNING", tuning, "name=value pairs as the benchmark's tune suite prints them");
    hw_pool_set_size(settings.threads);
}

const hw_settings *hw_get_settings(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_settings);
    return &settings;
}

const char *hw_backend_name(hw_backend backend)
{
    return backend_names[backend];
}
