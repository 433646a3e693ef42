/* Sends each read and write to the batched path or to HDF5. Programs make millions of small calls, so ruling
 * those out takes no lock and almost no HDF5 call. */
#include "run/transfer.h"

#include "base/inline.h"
#include "run/cache.h"
#include "run/ledger.h"

/* Below this, planning a batch costs more than it saves. */
#define LEAST_BATCHED_BYTES ((double)(64 << 10))

/* For a batch and the chunk caches together. The rest of a GiB is for the libraries themselves. */
#define MEMORY_LIMIT ((size_t)960 << 20)

/* ---- What is remembered of a dataset ---- */

typedef struct route {
    hw_compressor compressor; /* none, for a dataset that is left to HDF5 */
    size_t element_size;
} route;

/* A route is remembered in one word, so that threads need no lock. From the top, that holds the hid_t's
 * type byte, the low bits of its serial number, the element size and the compressor. */
enum { COMPRESSOR_BITS = 2, SIZE_BITS = 22, IDENTIFIER_SHIFT = COMPRESSOR_BITS + SIZE_BITS, TYPE_SHIFT = 56 };

/* The arguments and the result of check_left_alone(). */
typedef struct left_alone_query {
    const hw_hdf5 *h5;
    hid_t dataset;
    bool left_alone;
} left_alone_query;

static h5warp_status check_left_alone(void *context)
{
    left_alone_query *self = context;
    self->left_alone =
        hw_is_mpi_file(self->h5->calls, self->dataset) || hw_is_excluded(self->h5, self->dataset);
    return H5WARP_OK;
}

/* `routes` is a direct-mapped cache. An element size of 0 marks an empty entry. */
static route route_of(hw_hdf5 *h5, hid_t dataset)
{
    _Atomic uint64_t *entry = &h5->routes[(uint64_t)dataset % HW_REMEMBERED_DATASETS];
    uint64_t key = ((uint64_t)dataset & ~hw_low_mask(TYPE_SHIFT)) |
                   ((uint64_t)dataset << IDENTIFIER_SHIFT & hw_low_mask(TYPE_SHIFT));
    uint64_t word = atomic_load_explicit(entry, memory_order_relaxed);
    route known = {(hw_compressor)(word & hw_low_mask(COMPRESSOR_BITS)),
                   word >> COMPRESSOR_BITS & hw_low_mask(SIZE_BITS)};
    if (word >> IDENTIFIER_SHIFT == key >> IDENTIFIER_SHIFT && known.element_size)
        return known;

    hw_storage storage;
    left_alone_query query = {h5, dataset, false};
    hw_inspect_storage(h5, dataset, &storage);
    if (storage.compressor)
        hw_run_as_one_call(h5->calls, check_left_alone, &query);
    route fresh = {query.left_alone ? HW_NO_COMPRESSOR : storage.compressor, storage.element_size};
    /* An element too large for the word is looked up anew each time. */
    if (fresh.element_size >> SIZE_BITS == 0)
        atomic_store_explicit(entry, key | fresh.element_size << COMPRESSOR_BITS | fresh.compressor,
                              memory_order_relaxed);
    return fresh;
}

bool hw_may_batch(hw_hdf5 *h5, hid_t dataset)
{
    return route_of(h5, dataset).compressor != HW_NO_COMPRESSOR;
}

void hw_forget_routes(hw_hdf5 *h5)
{
    for (size_t i = 0; i < HW_REMEMBERED_DATASETS; i++)
        atomic_store_explicit(&h5->routes[i], 0, memory_order_relaxed);
}

/* ---- Choosing ---- */

/* 0 for a bad dataspace. That raises no error here, so that HDF5 reports it just once, in the real call. */
static uint64_t selected_elements(const hw_hdf5 *h5, const hw_transfer_call *call)
{
    const hw_calls *calls = h5->calls;
    hid_t space = call->file_space == H5S_ALL ? calls->H5Dget_space(call->dataset) : call->file_space;
    hssize_t count = h5->H5Iget_type(space) == H5I_DATASPACE ? calls->H5Sget_select_npoints(space) : 0;
    if (call->file_space == H5S_ALL && space >= 0)
        calls->H5Idec_ref(space);
    return (uint64_t)HW_MAX(count, 0);
}

/* The arguments and the result of choose(). */
typedef struct choice {
    const hw_hdf5 *h5;
    const hw_transfer_call *call;
    double bytes; /* that the call selects */
    bool batches;
} choice;

/* The batched path codes every chunk that a call touches, and bypasses the cache. That pays if the call uses
 * most of those chunks, or if the cache could not keep them for the next call anyway. */
static h5warp_status choose(void *context)
{
    choice *self = context;
    const hw_transfer_call *call = self->call;
    hw_storage storage;
    hsize_t first[H5S_MAX_RANK] = {0}, last[H5S_MAX_RANK] = {0};
    hw_inspect_storage(self->h5, call->dataset, &storage);
    self->batches = storage.compressor && call->file_space == H5S_ALL;
    if (!storage.compressor || self->batches ||
        self->h5->calls->H5Sget_select_bounds(call->file_space, first, last) < 0)
        return H5WARP_OK;
    double chunks = 1, touched_bytes = (double)storage.element_size;
    for (int axis = 0; axis < storage.rank; axis++) {
        hsize_t size = storage.chunk[axis], begin = first[axis] / size, end = last[axis] / size + 1;
        /* A chunk counts up to the axis's maximum extent, not its present one, since a later call may fill
         * the rest. */
        hsize_t stop = HW_MAX(HW_MIN(end * size, storage.limit[axis]), last[axis] + 1);
        chunks *= (double)(end - begin);
        touched_bytes *= (double)(stop - begin * size);
    }
    if (self->bytes >= touched_bytes)
        self->batches = true;
    else if (chunks > 1)
        self->batches =
            2 * self->bytes > touched_bytes ||
            chunks * (double)storage.chunk_bytes > (double)hw_cache_bytes(self->h5, call->dataset);
    return H5WARP_OK;
}

/* ---- Carrying out ---- */

static void push_write_error(const hw_hdf5 *h5, const char *text)
{
    h5->calls->H5Epush2(H5E_DEFAULT, "h5warp run", "H5Dwrite", 0, hw_hdf5_variable(h5, "H5E_ERR_CLS_g"),
                        hw_hdf5_variable(h5, "H5E_DATASET_g"), hw_hdf5_variable(h5, "H5E_WRITEERROR_g"), "%s",
                        text);
}

/* Leaves the cause under a summary on HDF5's stack, and calls the program's handler, as a failed H5Dwrite
 * does. */
static void raise_write_error(const hw_hdf5 *h5, const char *cause)
{
    H5E_auto2_t handler = NULL;
    void *handler_data = NULL;
    h5->calls->H5Eget_auto2(H5E_DEFAULT, &handler, &handler_data);
    push_write_error(h5, cause);
    push_write_error(h5, "can't write data");
    if (handler)
        handler(H5E_DEFAULT, handler_data);
}

/* False if the call failed and HDF5 is to repeat it, so that the program sees HDF5's own error. A failure
 * to store a chunk is the exception: HDF5's cache would hide that one until the dataset is closed. */
static bool run_batched(const hw_hdf5 *h5, const hw_transfer_call *call, h5warp_report *report,
                        herr_t *result)
{
    const hw_library *library = hw_get_library();
    h5warp_options options = H5WARP_OPTIONS_INIT;
    options.hdf5 = h5->address;
    options.memory_limit = MEMORY_LIMIT - hw_raised_bytes();
    options.report = report;
    h5warp_status status =
        call->writing ? library->h5warp_write(call->dataset, call->memory_type, call->memory_space,
                                              call->file_space, call->transfer_list, call->buffer, &options)
                      : library->h5warp_read(call->dataset, call->memory_type, call->memory_space,
                                             call->file_space, call->transfer_list, call->buffer, &options);
    h5->H5Iget_type(call->dataset); /* any call clears the errors that the batched path met on its way */
    *result = status == H5WARP_OK ? 0 : -1;
    bool could_not_store =
        status == H5WARP_ERROR_HDF5 && strstr(library->h5warp_last_error(), "H5Dwrite_chunk");
    if (could_not_store)
        raise_write_error(h5, library->h5warp_last_error());
    return status == H5WARP_OK || could_not_store;
}

bool hw_try_batched(hw_hdf5 *h5, const hw_transfer_call *call, herr_t *result)
{
    route way = route_of(h5, call->dataset);
    /* A write that is left to HDF5 goes on, only to be counted in the ledger. */
    if (!way.element_size || (!way.compressor && !call->writing))
        return false;
    uint64_t bytes = selected_elements(h5, call) * way.element_size;
    choice chosen = {h5, call, (double)bytes, false};
    if (way.compressor && chosen.bytes >= LEAST_BATCHED_BYTES)
        hw_run_as_one_call(h5->calls, choose, &chosen);
    h5warp_report report = {0};
    bool done = chosen.batches && run_batched(h5, call, &report, result);
    hw_ledger *ledger = hw_get_ledger();
    if (!call->writing)
        ledger->batch_read += report.chunks ? bytes : 0;
    else if (way.compressor == HW_BY_H5WARP || report.chunks)
        ledger->written += bytes;
    else
        ledger->passed += bytes;
    return done;
}
