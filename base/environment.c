/* Reads the environment's variables as people type them: in any case, and with blanks around them. */
#include "base/environment.h"

#include "base/inline.h"
#include "base/os.h"
#include "base/threads.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

/* Longer than any valid value. A message quotes no more than this. */
enum { VALUE_SIZE = 40 };

static hw_environment environment;

/* Copies a variable without the blanks around it, safe to print. False if it is unset or empty. */
static bool read_variable(const char *name, char value[VALUE_SIZE])
{
    const char *text = hw_getenv(name);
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

void hw_describe_bad_variable(const char *name, const char *expected, char *problem, size_t size)
{
    char value[VALUE_SIZE] = "";
    read_variable(name, value);
    snprintf(problem, size, "%s is \"%s\"; set it to %s, or unset it", name, value, expected);
}

static int read_choice(const char *name, const char *const *choices, const char *expected)
{
    char value[VALUE_SIZE];
    if (!read_variable(name, value))
        return 0;
    for (int i = 0; choices[i]; i++)
        if (strcasecmp(value, choices[i]) == 0)
            return i;
    hw_describe_bad_variable(name, expected, environment.problem, sizeof environment.problem);
    return 0;
}

static int read_number(const char *name, int least, int fallback, const char *expected)
{
    char value[VALUE_SIZE], *end;
    if (!read_variable(name, value))
        return fallback;
    long long number = strtoll(value, &end, 10);
    if (!*end && number >= least && number <= INT_MAX)
        return (int)number;
    hw_describe_bad_variable(name, expected, environment.problem, sizeof environment.problem);
    return fallback;
}

/* The variables in which launchers give a process its rank on the node, and the number of ranks there. One
 * launcher may run under another, so the likelier inner ones come first. */
enum { LOCAL_RANK, LOCAL_SIZE };
static const char *const launcher_variables[][2] = {
    {"LOCAL_RANK", "LOCAL_WORLD_SIZE"},                           /* torchrun */
    {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"}, /* Open MPI */
    {"MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE"},   /* MVAPICH2 */
    {"MVP_COMM_WORLD_LOCAL_RANK", "MVP_COMM_WORLD_LOCAL_SIZE"},   /* MVAPICH 3 and later */
    {"MPI_LOCALRANKID", "MPI_LOCALNRANKS"},                       /* MPICH and Intel MPI */
    {"PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE"},                     /* HPE's PALS */
    {"SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE"},
};

/* The number that starts the first such variable that is set, or 0. Slurm writes counts like "4(x2)". */
static int launcher_number(int which)
{
    char value[VALUE_SIZE];
    for (size_t i = 0; i < sizeof launcher_variables / sizeof *launcher_variables; i++)
        if (read_variable(launcher_variables[i][which], value)) {
            long long number = strtoll(value, NULL, 10);
            return (int)HW_CLAMP(number, 0, INT_MAX);
        }
    return 0;
}

/* The ranks of a node share their launcher's cores and quota, whether or not it has bound each to a part. */
static int share_of_cores(void)
{
    int ranks = launcher_number(LOCAL_SIZE), own = hw_allowed_cores(), quota = hw_core_quota("");
    int launchers = ranks > 1 ? hw_parents_allowed_cores() : own;
    int share = HW_MIN(HW_MAX(own, launchers), quota) / HW_MAX(ranks, 1);
    return HW_CLAMP(share, 1, own);
}

/* In the order of h5warp_backend, from H5WARP_BACKEND_AUTO on. */
static const char *const backend_names[] = {"auto", "cpu", "gpu", NULL};

static void read_environment(void)
{
    static const char *const off_and_on[] = {"0", "1", "off", "on", "no", "yes", "false", "true", NULL};
    environment.backend = (h5warp_backend)(H5WARP_BACKEND_AUTO +
                                           read_choice("H5WARP_BACKEND", backend_names, "auto, cpu or gpu"));
    environment.log = read_choice("H5WARP_LOG", off_and_on, "1 or 0") % 2;
    environment.device = read_number("H5WARP_DEVICE", 0, -1, "a GPU's number, counting from 0");
    environment.local_rank = launcher_number(LOCAL_RANK);
    environment.cores = share_of_cores();
    int threads = read_number("H5WARP_THREADS", 1, environment.cores, "a whole number of 1 or more");
    environment.threads = HW_MIN(threads, HW_MAX_THREADS);
}

const hw_environment *hw_get_environment(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_environment);
    return &environment;
}

const char *hw_backend_name(h5warp_backend backend)
{
    return backend_names[backend - H5WARP_BACKEND_AUTO];
}
