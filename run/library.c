/* Finds the copy of HDF5 behind a call, and loads libh5warp. */
#include "run/library.h"

#include "base/log.h"
#include "base/os.h"
#include "run/ledger.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

/* A function that the shim does not define, so that finding it means finding HDF5. */
#define LANDMARK "H5open"

enum { CALL_SITE_BUCKETS = 256 };

/* ---- Which copy ---- */

static const struct link_map *object_at(const void *address)
{
    Dl_info info;
    void *object = NULL;
    return address && dladdr1(address, &info, &object, RTLD_DL_LINKMAP) ? object : NULL;
}

static bool loaded_before(const void *address, const void *other)
{
    const struct link_map *object = object_at(address), *wanted = object_at(other);
    while (object && object != wanted)
        object = object->l_next;
    return object != NULL;
}

/* As the dynamic linker would have bound the caller: to a copy in the global scope if one was there by then,
 * and otherwise, as in Python's extension modules, to one that the caller's library needs. */
static const void *landmark_for(const void *caller)
{
    const struct link_map *object = object_at(caller);
    void *library = object && object->l_name[0] ? hw_library_at(caller) : NULL;
    const void *own = library ? hw_find_symbol(library, LANDMARK) : NULL,
               *global = dlsym(RTLD_NEXT, LANDMARK);
    return own && !loaded_before(global, caller) ? own : global;
}

/* After a tail call, the caller that we see may know nothing of HDF5. NULL unless just one copy is loaded. */
static const void *only_landmark(void)
{
    const void *only = NULL;
    for (const struct link_map *object = object_at(&hw_run); object; object = object->l_next) {
        void *library = hw_loaded_library(object->l_name);
        const void *found = library ? hw_find_symbol(library, LANDMARK) : NULL;
        if (library)
            hw_close_library(library);
        if (found && only && found != only)
            return NULL;
        only = found ? found : only;
    }
    return only;
}

static hw_hdf5 *copy_at(const void *landmark)
{
#define REQUIRED(name) {#name, offsetof(hw_hdf5, name), false},
#define OPTIONAL(result, name, parameters) {#name, offsetof(hw_hdf5, name), true},
    static const hw_symbol symbols[] = {HW_RUN_FUNCTIONS(REQUIRED) HW_RUN_OPTIONAL_FUNCTIONS(OPTIONAL)};
    static hw_hdf5 *_Atomic copies;
    for (hw_hdf5 *known = copies; known; known = known->next)
        if (known->address == landmark)
            return known;
    hw_hdf5 *h5 = calloc(1, sizeof *h5);
    if (!h5 || hw_bind_calls(landmark, &h5->calls) ||
        hw_bind(landmark, symbols, sizeof symbols / sizeof *symbols, h5)) {
        fprintf(stderr, "h5warp run: %s\n", h5 ? h5warp_last_error() : "out of memory");
        free(h5);
        return NULL;
    }
    h5->address = landmark;
    h5->next = copies;
    while (!atomic_compare_exchange_weak(&copies, &h5->next, h5))
        continue;
    if (hw_run.library)
        hw_get_ledger()->hdf5_seen = true;
    return h5;
}

typedef struct call_site {
    const void *caller;
    hw_hdf5 *h5;
    const struct call_site *next;
} call_site;

hw_hdf5 *hw_hdf5_of(const void *caller)
{
    static const call_site *_Atomic buckets[CALL_SITE_BUCKETS];
    const call_site *_Atomic *bucket = &buckets[(uintptr_t)caller % CALL_SITE_BUCKETS];
    for (const call_site *known = *bucket; known; known = known->next)
        if (known->caller == caller)
            return known->h5;

    const void *landmark = landmark_for(caller);
    if (!landmark) { /* this is not remembered, since a second copy may yet be loaded */
        landmark = only_landmark();
        if (!landmark)
            fputs("h5warp run: cannot tell which copy of HDF5 a call is meant for\n", stderr);
        return landmark ? copy_at(landmark) : NULL;
    }
    hw_hdf5 *h5 = copy_at(landmark);
    call_site *site = h5 ? malloc(sizeof *site) : NULL;
    if (site) {
        *site = (call_site){caller, h5, *bucket};
        while (!atomic_compare_exchange_weak(bucket, &site->next, site))
            continue;
    }
    return h5;
}

/* If the program itself uses a variable, the linker moves it there, and the library's own is never set. */
hid_t hw_hdf5_variable(const hw_hdf5 *h5, const char *name)
{
    void *library = hw_library_at(h5->address);
    const hid_t *variable = library ? hw_find_symbol(library, name) : NULL;
    if (!variable || *variable <= 0)
        variable = hw_find_symbol(NULL, name);
    return variable ? *variable : H5I_INVALID_HID;
}

/* ---- libh5warp ---- */

static hw_library library;
static bool library_loaded;

static void load_library(void)
{
#define SYMBOL(name)                                                                                         \
    {                                                                                                        \
#name, offsetof(hw_library, name), false                                                             \
    }
    static const hw_symbol symbols[] = {SYMBOL(h5warp_choose_chunk), SYMBOL(h5warp_filter_class),
                                        SYMBOL(h5warp_last_error),   SYMBOL(h5warp_parse_cd_values),
                                        SYMBOL(h5warp_read),         SYMBOL(h5warp_write)};
    /* A copy of this release that is loaded already serves, so that the process has one thread pool. */
    void *handle = hw_loaded_library(HW_LIBRARY_NAME);
    const char *(*version)(void) = NULL;
    if (handle)
        *(void **)&version = hw_find_symbol(handle, "h5warp_version");
    if (!version || strcmp(version(), H5WARP_VERSION) != 0)
        handle = hw_load_library(hw_run.library);
    __typeof__(h5warp_count_encoded_in) *count_in;
    *(void **)&count_in = handle ? hw_find_symbol(handle, "h5warp_count_encoded_in") : NULL;
    library_loaded = count_in && hw_bind((void *)count_in, symbols, sizeof symbols / sizeof *symbols,
                                         &library) == H5WARP_OK;
    if (library_loaded)
        count_in(hw_get_ledger()->encoded);
    else
        fputs("h5warp run: warning: cannot load the h5warp library, so the program runs unchanged\n", stderr);
}

const hw_library *hw_get_library(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!hw_run.library)
        return NULL;
    pthread_once(&once, load_library);
    return library_loaded ? &library : NULL;
}

void hw_register_filter(const hw_hdf5 *h5)
{
    if (hw_get_library())
        h5->calls->H5Zregister(library.h5warp_filter_class());
}
