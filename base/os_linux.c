/* The rest of base/os.h for Linux with glibc, beside os_posix.c. */
#include "base/os.h"

#include "base/inline.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* ---- Threads and processes ---- */

bool hw_is_main_thread(void)
{
    return syscall(SYS_gettid) == getpid();
}

/* What glibc offers C++ for the destructors of thread_local objects. C has no other way to run so early. */
// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)
extern int __cxa_thread_atexit_impl(void (*function)(void *), void *argument, void *library);
extern void *__dso_handle;
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)

void hw_at_thread_exit(void (*handler)(void *unused))
{
    __cxa_thread_atexit_impl(handler, NULL, &__dso_handle);
}

/* ---- The processor ---- */

static int allowed_cores(pid_t process)
{
    cpu_set_t cores;
    if (sched_getaffinity(process, sizeof cores, &cores) == 0)
        return CPU_COUNT(&cores);
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return (int)HW_MAX(online, 1);
}

int hw_allowed_cores(void)
{
    return allowed_cores(0);
}

int hw_parents_allowed_cores(void)
{
    return allowed_cores(getppid());
}

/* Reads the first two numbers of a file. They are 0 if it is missing, or holds a word such as "max". */
static void read_numbers(const char *folder, const char *name, long long numbers[2])
{
    char path[PATH_MAX], text[64] = "", *rest;
    FILE *file = snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX ? fopen(path, "re") : NULL;
    if (file && !fgets(text, sizeof text, file))
        text[0] = '\0';
    if (file)
        fclose(file);
    numbers[0] = strtoll(text, &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
}

/* A quota is so many microseconds of CPU time in each period. Version 1 of cgroups has a file for each. */
static int quota_of_group(const char *folder)
{
    long long quota[2], period[2];
    read_numbers(folder, "cpu.max", quota);
    period[0] = quota[1];
    if (quota[0] <= 0) {
        read_numbers(folder, "cpu.cfs_quota_us", quota);
        read_numbers(folder, "cpu.cfs_period_us", period);
    }
    return quota[0] > 0 && period[0] > 0 ? (int)HW_MIN((quota[0] - 1) / period[0] + 1, INT_MAX) : INT_MAX;
}

/* Every group above ours limits it too. A container may see its own group as the top one, under a path that
 * does not exist there, so a missing folder is no reason to stop. */
static int least_quota_above(const char *root, const char *controllers, const char *group)
{
    char folder[PATH_MAX];
    int least = INT_MAX,
        length = snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s", root, controllers, group);
    if (length >= PATH_MAX)
        return least;
    for (const char *top = folder + length - strlen(group);; *strrchr(top, '/') = '\0') {
        int quota = quota_of_group(folder);
        least = HW_MIN(least, quota);
        if (!strchr(top, '/'))
            return least;
    }
}

/* Each line of /proc/self/cgroup is "number:controllers:group", with no controllers in version 2. */
int hw_core_quota(const char *root)
{
    char line[PATH_MAX];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *file = fopen(line, "re");
    int least = INT_MAX;
    while (file && fgets(line, sizeof line, file)) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
        if (group && (!*controllers || strstr(controllers, "cpu"))) {
            int quota = least_quota_above(root, controllers, group);
            least = HW_MIN(least, quota);
        }
    }
    if (file)
        fclose(file);
    return least;
}

bool hw_has_crc32c_instruction(void)
{
#if defined(__x86_64__)
    return __builtin_cpu_supports("sse4.2");
#elif defined(__aarch64__)
    return getauxval(AT_HWCAP) & HWCAP_CRC32;
#else
    return false;
#endif
}

/* ---- Memory ---- */

void hw_prefer_huge_pages(void *memory, size_t size)
{
    size_t skipped = -(uintptr_t)memory % HW_HUGE_PAGE_BYTES;
    if (size >= skipped + HW_HUGE_PAGE_BYTES)
        madvise((char *)memory + skipped, (size - skipped) / HW_PAGE_BYTES * HW_PAGE_BYTES, MADV_HUGEPAGE);
}

void *hw_map_for_pinning(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    hw_prefer_huge_pages(memory, size);
    if (madvise(memory, size, MADV_DONTFORK) == 0)
        return memory;
    hw_unmap(memory, size);
    return NULL;
}

void hw_unmap(void *memory, size_t size)
{
    munmap(memory, size);
}

/* The kernel reads the byte as the CPU would, and answers with an error in place of a fault. */
bool hw_cpu_cannot_read(const void *pointer)
{
    /* This compares the word with 0, and then wakes and moves no waiters. So it only reads, and the kernel
     * answers with an error in place of a fault. */
    uint32_t unused = 0;
    uintptr_t word = (uintptr_t)pointer / sizeof unused * sizeof unused;
    return syscall(SYS_futex, word, (long)FUTEX_CMP_REQUEUE_PRIVATE, 0L, 0L, &unused, 0L) < 0 &&
           errno == EFAULT;
}

/* ---- Shared libraries ---- */

static int note_loads(struct dl_phdr_info *first, size_t size, void *loads)
{
    (void)size;
    *(uint64_t *)loads = first->dlpi_adds;
    return 1;
}

uint64_t hw_count_library_loads(void)
{
    uint64_t loads = 0;
    dl_iterate_phdr(note_loads, &loads);
    return loads;
}

static const struct link_map *object_at(const void *address)
{
    Dl_info info;
    void *object = NULL;
    return dladdr1(address, &info, &object, RTLD_DL_LINKMAP) ? object : NULL;
}

void *hw_library_at(const void *address)
{
    const struct link_map *object = object_at(address);
    /* The program itself has no name. */
    return object ? hw_loaded_library(object->l_name[0] ? object->l_name : NULL) : NULL;
}

bool hw_in_same_library(const void *address, const void *other)
{
    return object_at(address) == object_at(other);
}
