/* base/os.h for 64-bit Windows, with MinGW-w64. */
#include "base/os.h"

#include "base/inline.h"

#include <limits.h>
#include <malloc.h>
#include <stdint.h>
#include <windows.h>
#include <xmmintrin.h>

enum {
    NANOSECONDS_PER_SECOND = 1000000000,
    NANOSECONDS_PER_MILLISECOND = 1000000,
    /* Far longer than any setting. */
    MAX_VARIABLE_BYTES = 1024,
    /* Round to nearest, keep subnormals, and mask every trap. */
    DEFAULT_MXCSR = 0x1f80,
    /* More DLLs than lie between any program and its HDF5. */
    MAX_SEARCHED_MODULES = 256
};

/* ---- Threads and processes. Windows has no fork, and sends no signal to a library's threads. ---- */

bool hw_start_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
    pthread_t detached;
    bool started = pthread_create(thread ? thread : &detached, NULL, run, argument) == 0;
    if (started && !thread)
        pthread_detach(detached);
    return started;
}

BOOLEAN NTAPI RtlDllShutdownInProgress(void); /* documented, but in no header */

bool hw_other_threads_were_ended(void)
{
    return RtlDllShutdownInProgress();
}

bool hw_at_fork(void (*before)(void), void (*in_child)(void))
{
    (void)before;
    (void)in_child;
    return true;
}

bool hw_is_main_thread(void)
{
    return false;
}

void hw_at_thread_exit(void (*handler)(void *unused))
{
    (void)handler;
}

int64_t hw_nanoseconds(void)
{
    LARGE_INTEGER ticks, per_second;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&per_second);
    return ticks.QuadPart / per_second.QuadPart * NANOSECONDS_PER_SECOND +
           ticks.QuadPart % per_second.QuadPart * NANOSECONDS_PER_SECOND / per_second.QuadPart;
}

void hw_sleep(int64_t nanoseconds)
{
    Sleep((DWORD)((nanoseconds + NANOSECONDS_PER_MILLISECOND - 1) / NANOSECONDS_PER_MILLISECOND));
}

void hw_yield(void)
{
    SwitchToThread();
}

/* getenv reads its C runtime's copy, and misses what a program such as Python has set through another. */
const char *hw_getenv(const char *name)
{
    static _Thread_local char value[MAX_VARIABLE_BYTES];
    DWORD length = GetEnvironmentVariableA(name, value, sizeof value);
    if (length >= sizeof value)
        return "(too long)";
    return length ? value : NULL;
}

/* ---- The processor ---- */

/* The mask is empty for a process that spans several groups of 64 processors. */
int hw_allowed_cores(void)
{
    DWORD_PTR allowed = 0, all;
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
    int cores = allowed ? __builtin_popcountll(allowed) : (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
    return HW_MAX(cores, 1);
}

/* Windows keeps no sure record of a parent, so this takes it to have every core. */
int hw_parents_allowed_cores(void)
{
    return (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

int hw_core_quota(const char *root)
{
    (void)root;
    return INT_MAX;
}

bool hw_has_crc32c_instruction(void)
{
    return __builtin_cpu_supports("sse4.2");
}

/* MinGW's fesetenv resets only the x87 unit, though arithmetic runs on the vector unit. */
hw_float_mode hw_use_default_float_mode(void)
{
    hw_float_mode before = {.vector = _mm_getcsr()};
    fegetenv(&before.standard);
    fesetenv(FE_DFL_ENV);
    _mm_setcsr(DEFAULT_MXCSR);
    return before;
}

void hw_restore_float_mode(const hw_float_mode *mode)
{
    fesetenv(&mode->standard);
    _mm_setcsr(mode->vector);
}

/* ---- Shared libraries ---- */

static HMODULE module_at(const void *address, DWORD flags)
{
    HMODULE module;
    return GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | flags, address, &module) ? module
                                                                                                : NULL;
}

/* The library owns threads, so it must outlive HDF5's closing of its plugins. */
__attribute__((constructor)) static void stay_loaded(void)
{
    module_at((const void *)stay_loaded, GET_MODULE_HANDLE_EX_FLAG_PIN);
}

void *hw_load_library(const char *name)
{
    return LoadLibraryA(name);
}

void *hw_loaded_library(const char *name)
{
    HMODULE module;
    return GetModuleHandleExA(0, name, &module) ? module : NULL;
}

void *hw_library_at(const void *address)
{
    return module_at(address, 0);
}

void hw_close_library(void *library)
{
    FreeLibrary(library);
}

bool hw_in_same_library(const void *address, const void *other)
{
    return module_at(address, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT) ==
           module_at(other, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT);
}

typedef struct module_list {
    HMODULE modules[MAX_SEARCHED_MODULES];
    int count;
} module_list;

static void add_once(module_list *list, HMODULE module)
{
    for (int i = 0; i < list->count; i++)
        if (list->modules[i] == module)
            return;
    if (module && list->count < MAX_SEARCHED_MODULES)
        list->modules[list->count++] = module;
}

/* Adds the DLLs that a module imports. Several in a process may be named hdf5.dll, so each is told by where
 * the first function imported from it lies. A module's handle is the address of its headers. */
static void add_imports(module_list *list, HMODULE module)
{
    const char *base = (const char *)module;
    const IMAGE_NT_HEADERS *headers = (const void *)(base + ((const IMAGE_DOS_HEADER *)base)->e_lfanew);
    DWORD table = headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;
    for (const IMAGE_IMPORT_DESCRIPTOR *dll = (const void *)(base + table); table && dll->Name; dll++) {
        const void *first = *(const void *const *)(base + dll->FirstThunk);
        if (first)
            add_once(list, module_at(first, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT));
    }
}

/* GetProcAddress looks in one module. This goes on through `depth` levels of imports, the nearest first. */
static void *find_export(HMODULE module, const char *name, int depth)
{
    module_list list = {{module}, module != NULL};
    for (int i = 0, level_end = 1; i < list.count; i++) {
        if (i == level_end) {
            level_end = list.count;
            depth--;
        }
        FARPROC found = GetProcAddress(list.modules[i], name);
        if (found)
            return (void *)found;
        if (depth > 0)
            add_imports(&list, list.modules[i]);
    }
    return NULL;
}

void *hw_find_symbol(void *library, const char *name)
{
    return find_export(library ? library : GetModuleHandleA(NULL), name, INT_MAX);
}

/* ---- Memory ---- */

void *hw_aligned_alloc(size_t alignment, size_t size)
{
    return _aligned_malloc(HW_MAX(size, (size_t)1), alignment);
}

void hw_aligned_free(void *memory)
{
    _aligned_free(memory);
}

/* NULL if the code has its C runtime linked in. Microsoft's then uses the process's heap. */
static void *runtime_function(const void *code, const char *name)
{
    return find_export(module_at(code, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT), name, 1);
}

void *hw_malloc_for(const void *code, size_t size)
{
    void *(*theirs)(size_t) = runtime_function(code, "malloc");
    return theirs ? theirs(size) : HeapAlloc(GetProcessHeap(), 0, size);
}

void hw_free_for(const void *code, void *memory)
{
    void (*theirs)(void *) = runtime_function(code, "free");
    if (theirs)
        theirs(memory);
    else
        HeapFree(GetProcessHeap(), 0, memory);
}

/* Windows gives huge pages only to privileged programs. */
void hw_prefer_huge_pages(void *memory, size_t size)
{
    (void)memory;
    (void)size;
}

bool hw_cpu_cannot_read(const void *pointer)
{
    MEMORY_BASIC_INFORMATION page;
    return !VirtualQuery(pointer, &page, sizeof page) || page.State != MEM_COMMIT ||
           page.Protect & PAGE_NOACCESS;
}
