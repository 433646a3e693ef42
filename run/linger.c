/* This serves only h5py, whose ways of closing a file are known: it counts the file's objects, or drops the
 * file's last reference. So the shim need not define H5Fclose, which programs often reach by a tail call. */
#include "run/linger.h"

#include "base/os.h"
#include "run/cache.h"
#include "run/storage.h"
#include "run/transfer.h"

typedef struct task {
    hw_hdf5 *h5;
    hid_t dataset;
    const void *caller;
} task;

static bool forget(hw_hdf5 *h5, hw_lingering *entry)
{
    hid_t kept = entry->kept;
    *entry = (hw_lingering){0};
    h5->lingering_count -= kept > 0;
    return kept <= 0 || h5->calls->H5Idec_ref(kept) >= 0;
}

static h5warp_status close_all(void *context)
{
    hw_hdf5 *h5 = context;
    bool stored = true;
    for (int i = 0; i < HW_LINGERING_DATASETS; i++)
        stored &= forget(h5, &h5->lingering[i]);
    return stored ? H5WARP_OK : H5WARP_ERROR_HDF5;
}

static bool succeeded(const hw_hdf5 *h5, h5warp_status status)
{
    if (status)
        hw_raise_write_error(h5, "a dataset's last chunks could not be stored; the disk may be full");
    return !status;
}

bool hw_close_lingering(hw_hdf5 *h5)
{
    return !h5->lingering_count || succeeded(h5, hw_run_as_one_call(h5->calls, close_all, h5));
}

static bool is_h5py(const void *caller)
{
    void *library = hw_library_at(caller);
    return library && hw_find_symbol(library, "PyInit_defs");
}

/* A dataset is noted when it is first closed, and kept from the second time on. */
static h5warp_status note_closing(void *context)
{
    const task *self = context;
    hw_hdf5 *h5 = self->h5;
    hw_lingering closing = {.file = h5->calls->H5Iget_file_id(self->dataset)};
    /* If the program has no identifier of the file, the dataset is all that holds that open. */
    if (h5->calls->H5Idec_ref(closing.file) <= 0 ||
        h5->H5Rcreate(&closing.address, self->dataset, ".", H5R_OBJECT, H5I_INVALID_HID) < 0)
        return H5WARP_OK;
    for (hw_lingering *entry = h5->lingering; entry < h5->lingering + HW_LINGERING_DATASETS; entry++) {
        if (entry->file != closing.file || entry->address != closing.address)
            continue;
        if (!entry->kept && hw_caches_have_room(h5) && !hw_may_use_swmr(h5, self->dataset, true) &&
            is_h5py(self->caller)) {
            entry->kept = h5->H5Oopen(self->dataset, ".", H5P_DEFAULT);
            h5->lingering_count += entry->kept > 0;
            hw_hand_over_cache(h5, self->dataset, entry->kept);
        }
        return H5WARP_OK;
    }
    hw_lingering *oldest = &h5->lingering[h5->lingering_turn++ % HW_LINGERING_DATASETS];
    bool stored = forget(h5, oldest);
    *oldest = closing;
    return stored ? H5WARP_OK : H5WARP_ERROR_HDF5;
}

bool hw_before_letting_go(hw_hdf5 *h5, hid_t identifier, const void *caller)
{
    if (h5->lingering_count && h5->H5Iget_type(identifier) == H5I_FILE)
        return h5->H5Iget_ref(identifier) != 1 || hw_close_lingering(h5);
    if (!h5->H5Rcreate || !hw_has_moved_chunks(h5, identifier) || h5->H5Iis_valid(identifier) <= 0)
        return true;
    return succeeded(h5, hw_run_as_one_call(h5->calls, note_closing, &(task){h5, identifier, caller}));
}
