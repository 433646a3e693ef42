/* Finds the HDF5 functions of the dataset calls, takes HDF5's lock, and reads its error stack. */
#include "hdf5/calls.h"

#include "base/error.h"

#include <stdatomic.h>
#include <stdlib.h>

/* ---- Finding the functions ---- */

#define REQUIRED(name) {#name, offsetof(hw_calls, name), false},

static const hw_symbol symbols[] = {
    {"H5Dread_chunk", offsetof(hw_calls, read_chunk1), true},
    {"H5Dread_chunk2", offsetof(hw_calls, read_chunk2), true},
    {"H5Sselect_project_intersection", offsetof(hw_calls, project_intersection), true},
    {"H5Fget_mpi_atomicity", offsetof(hw_calls, get_mpi_atomicity), true},
    {"H5Pget_alloc_time", offsetof(hw_calls, get_alloc_time), true},
    {"H5Tconvert", offsetof(hw_calls, convert), true},
    {"H5Eauto_is_v2", offsetof(hw_calls, auto_is_v2), true},
    {"H5Eget_auto1", offsetof(hw_calls, get_auto1), true},
    {"H5Eset_auto1", offsetof(hw_calls, set_auto1), true},
    H5WARP_HDF5_FUNCTIONS(REQUIRED) H5WARP_HDF5_DATASET_FUNCTIONS(REQUIRED)};

/* A lookup costs more than a small read, so each place that a program calls from keeps its table. */
typedef struct call_site {
    const void *address;
    hw_calls calls;
    const struct call_site *next;
} call_site;

static const call_site *_Atomic call_sites;

h5warp_status hw_bind_calls(const void *address, const hw_calls **h5)
{
    for (const call_site *known = call_sites; known; known = known->next) {
        if (known->address == address) {
            *h5 = &known->calls;
            return H5WARP_OK;
        }
    }
    hw_calls calls;
    h5warp_status status = hw_bind(address, symbols, sizeof symbols / sizeof *symbols, &calls);
    if (status != H5WARP_OK)
        return status;
    if (!calls.read_chunk1 && !calls.read_chunk2)
        return hw_fail(H5WARP_ERROR_HDF5,
                       "this HDF5 cannot read chunks directly; that takes 1.10.3 or later");
    call_site *site = malloc(sizeof *site);
    if (!site)
        return hw_fail(H5WARP_ERROR_MEMORY, "out of memory");
    *site = (call_site){address, calls, call_sites};
    while (!atomic_compare_exchange_weak(&call_sites, &site->next, site))
        continue;
    *h5 = &site->calls;
    return H5WARP_OK;
}

/* ---- Many calls as one ---- */

/* The program's error handler, in whichever of HDF5's two forms it was set. */
typedef struct error_handler {
    herr_t (*version1)(void *);
    H5E_auto2_t version2;
    void *data;
} error_handler;

static error_handler suspend_handler(const hw_calls *h5)
{
    error_handler handler = {0};
    unsigned is_version2 = 1;
    if (h5->auto_is_v2 && h5->get_auto1 && h5->set_auto1)
        h5->auto_is_v2(H5E_DEFAULT, &is_version2);
    if (!is_version2 && h5->get_auto1(&handler.version1, &handler.data) >= 0 && handler.version1)
        h5->set_auto1(NULL, NULL);
    if (is_version2 && h5->H5Eget_auto2(H5E_DEFAULT, &handler.version2, &handler.data) >= 0 &&
        handler.version2)
        h5->H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    return handler;
}

static void restore_handler(const hw_calls *h5, const error_handler *handler)
{
    if (handler->version1)
        h5->set_auto1(handler->version1, handler->data);
    if (handler->version2)
        h5->H5Eset_auto2(H5E_DEFAULT, handler->version2, handler->data);
}

typedef struct locked_call {
    h5warp_status (*body)(void *context);
    void *context;
    bool done;
    h5warp_status status;
} locked_call;

static herr_t run_body(unsigned depth, const H5E_error2_t *entry, void *context)
{
    (void)depth;
    (void)entry;
    locked_call *call = context;
    call->status = call->body(call->context);
    call->done = true;
    return H5_ITER_STOP;
}

/* HDF5 holds its global lock, which is recursive, while it runs a callback. So the body runs as one. That
 * works where H5TSmutex_acquire does not: 1.10 lacks it, and it cannot wait for the lock. H5Ewalk2 is the
 * one function with a callback that every static program lists, and a failed call gives it an entry to
 * walk. */
h5warp_status hw_run_as_one_call(const hw_calls *h5, h5warp_status (*body)(void *context), void *context)
{
    locked_call call = {.body = body, .context = context};
    error_handler handler = suspend_handler(h5);
    h5->H5Tget_size(H5I_INVALID_HID);
    h5->H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, run_body, &call);
    /* HDF5 records no errors inside some callbacks of its own, where this thread has the lock already. */
    if (!call.done)
        call.status = body(context);
    restore_handler(h5, &handler);
    return call.status;
}

/* Asking for the file's driver would copy its communicator, which hangs unless every rank asks. This
 * query is local, and fails on any file but an MPI one. */
bool hw_is_mpi_file(const hw_calls *h5, hid_t object)
{
    if (!h5->get_mpi_atomicity)
        return false;
    hbool_t atomic;
    hid_t file = h5->H5Iget_file_id(object);
    bool is_mpi = h5->get_mpi_atomicity(file, &atomic) >= 0;
    h5->H5Idec_ref(file);
    return is_mpi;
}

/* ---- The error stack ---- */

typedef struct error_stack {
    unsigned entries;
    H5E_error2_t root, outermost;
} error_stack;

static herr_t note_entry(unsigned depth, const H5E_error2_t *entry, void *context)
{
    error_stack *stack = context;
    if (depth == 0)
        stack->root = *entry;
    stack->outermost = *entry;
    stack->entries++;
    return H5_ITER_CONT;
}

/* The texts in the result last until the next HDF5 call. */
static error_stack read_error_stack(const hw_calls *h5)
{
    error_stack stack = {0};
    h5->H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note_entry, &stack);
    return stack;
}

h5warp_status hw_hdf5_failed(const hw_calls *h5, const char *function)
{
    const char *cause = read_error_stack(h5).root.desc;
    return hw_fail(H5WARP_ERROR_HDF5, "%s failed: %s", function, cause ? cause : "HDF5 gave no cause");
}

bool hw_failed_in_own_layer(const hw_calls *h5)
{
    error_stack stack = read_error_stack(h5);
    return stack.entries > 1 && stack.root.maj_num == stack.outermost.maj_num &&
           stack.root.min_num == stack.outermost.min_num;
}
