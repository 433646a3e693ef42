/* The rest of base/os.h for macOS, beside os_posix.c. */
#include "base/os.h"

#include "base/inline.h"

#include <dlfcn.h>
#include <limits.h>
#include <mach-o/dyld.h>
#include <unistd.h>

/* ---- Threads and processes ---- */

bool hw_is_main_thread(void)
{
    return false;
}

void hw_at_thread_exit(void (*handler)(void *unused))
{
    (void)handler;
}

/* ---- The processor. macOS neither binds a process to cores nor gives it a quota. ---- */

int hw_allowed_cores(void)
{
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return (int)HW_MAX(online, 1);
}

int hw_parents_allowed_cores(void)
{
    return hw_allowed_cores();
}

int hw_core_quota(const char *root)
{
    (void)root;
    return INT_MAX;
}

#if defined(__x86_64__)
/* Zig's runtime does not do this by itself, and __builtin_cpu_supports would then find no vectors. */
__attribute__((constructor)) static void examine_processor(void)
{
    __builtin_cpu_init();
}
#endif

bool hw_has_crc32c_instruction(void)
{
    return true; /* as on every Mac that runs macOS 11 */
}

/* ---- Memory. A program cannot ask for huge pages, and there is no CUDA memory. ---- */

void hw_prefer_huge_pages(void *memory, size_t size)
{
    (void)memory;
    (void)size;
}

bool hw_cpu_cannot_read(const void *pointer)
{
    (void)pointer;
    return false;
}

/* ---- Shared libraries ---- */

static Dl_info image_at(const void *address)
{
    Dl_info image;
    return dladdr(address, &image) ? image : (Dl_info){0};
}

void *hw_library_at(const void *address)
{
    Dl_info image = image_at(address);
    if (!image.dli_fbase)
        return NULL;
    bool is_program = image.dli_fbase == _dyld_get_image_header(0);
    return hw_loaded_library(is_program ? NULL : image.dli_fname);
}

bool hw_in_same_library(const void *address, const void *other)
{
    return image_at(address).dli_fbase == image_at(other).dli_fbase;
}

/* The library owns threads, so it must outlive HDF5's closing of its plugins. This handle is never closed. */
__attribute__((constructor)) static void stay_loaded(void)
{
    hw_library_at((const void *)stay_loaded);
}
