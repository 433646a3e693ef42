/* The HDF5 calls that open files, and that create, open, read and write datasets.
 *
 * Every HDF5 call clears the error stack. So a real call that fails is always the last that a hook makes.
 * HDF5's own files carry out an _async call at once, and the shim touches no others. */
#include "run/hooks.h"

#include "run/cache.h"
#include "run/create.h"
#include "run/transfer.h"

#define ORIGIN const char *source, const char *function, unsigned line
#define PASS_ORIGIN source, function, line

/* ---- Files ---- */

static hid_t file_opened(hw_hdf5 *h5, hid_t file)
{
    if (file >= 0) {
        hw_register_filter(h5);
        hw_forget_routes(h5);
    }
    return file;
}

HOOK(hid_t, H5Fcreate, (const char *name, unsigned flags, hid_t creation, hid_t access))
{
    FIND_HDF5(H5Fcreate);
    return file_opened(h5, h5->H5Fcreate(name, flags, creation, access));
}

HOOK(hid_t, H5Fopen, (const char *name, unsigned flags, hid_t access))
{
    FIND_HDF5(H5Fopen);
    return file_opened(h5, h5->H5Fopen(name, flags, access));
}

HOOK(hid_t, H5Fcreate_async,
     (ORIGIN, const char *name, unsigned flags, hid_t creation, hid_t access, hid_t events))
{
    FIND_HDF5(H5Fcreate_async);
    return file_opened(h5, (h5->H5Fcreate_async)(PASS_ORIGIN, name, flags, creation, access, events));
}

HOOK(hid_t, H5Fopen_async, (ORIGIN, const char *name, unsigned flags, hid_t access, hid_t events))
{
    FIND_HDF5(H5Fopen_async);
    return file_opened(h5, (h5->H5Fopen_async)(PASS_ORIGIN, name, flags, access, events));
}

/* ---- Creating datasets ---- */

static hid_t create_named(hw_hdf5 *h5, const hw_creation_call *call)
{
    return call->name ? hw_create_compressed(h5, call) : H5I_INVALID_HID;
}

HOOK(hid_t, H5Dcreate1, (hid_t location, const char *name, hid_t type, hid_t space, hid_t creation))
{
    FIND_HDF5(H5Dcreate1);
    hid_t dataset = create_named(
        h5, &(hw_creation_call){location, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT});
    return dataset >= 0 ? dataset : h5->H5Dcreate1(location, name, type, space, creation);
}

HOOK(hid_t, H5Dcreate2,
     (hid_t location, const char *name, hid_t type, hid_t space, hid_t links, hid_t creation, hid_t access))
{
    FIND_HDF5(H5Dcreate2);
    hid_t dataset =
        create_named(h5, &(hw_creation_call){location, name, type, space, links, creation, access});
    return dataset >= 0 ? dataset : h5->H5Dcreate2(location, name, type, space, links, creation, access);
}

HOOK(hid_t, H5Dcreate_anon, (hid_t location, hid_t type, hid_t space, hid_t creation, hid_t access))
{
    FIND_HDF5(H5Dcreate_anon);
    hid_t dataset = hw_create_compressed(
        h5, &(hw_creation_call){location, NULL, type, space, H5P_DEFAULT, creation, access});
    return dataset >= 0 ? dataset : h5->H5Dcreate_anon(location, type, space, creation, access);
}

HOOK(hid_t, H5Dcreate_async,
     (ORIGIN, hid_t location, const char *name, hid_t type, hid_t space, hid_t links, hid_t creation,
      hid_t access, hid_t events))
{
    FIND_HDF5(H5Dcreate_async);
    hid_t dataset =
        create_named(h5, &(hw_creation_call){location, name, type, space, links, creation, access});
    return dataset >= 0 ? dataset
                        : (h5->H5Dcreate_async)(PASS_ORIGIN, location, name, type, space, links, creation,
                                                access, events);
}

/* ---- Opening datasets ---- */

HOOK(hid_t, H5Dopen1, (hid_t location, const char *name))
{
    FIND_HDF5(H5Dopen1);
    return hw_reopen_with_cache(h5, h5->H5Dopen1(location, name), location, name, H5P_DEFAULT);
}

HOOK(hid_t, H5Dopen2, (hid_t location, const char *name, hid_t access))
{
    FIND_HDF5(H5Dopen2);
    return hw_reopen_with_cache(h5, h5->H5Dopen2(location, name, access), location, name, access);
}

HOOK(hid_t, H5Dopen_async, (ORIGIN, hid_t location, const char *name, hid_t access, hid_t events))
{
    FIND_HDF5(H5Dopen_async);
    return hw_reopen_with_cache(h5, (h5->H5Dopen_async)(PASS_ORIGIN, location, name, access, events),
                                location, name, access);
}

/* Properties for links cannot carry a cache, and without them the name might lead elsewhere. */
HOOK(hid_t, H5Oopen, (hid_t location, const char *name, hid_t link_access))
{
    FIND_HDF5(H5Oopen);
    hid_t object = h5->H5Oopen(location, name, link_access);
    return link_access == H5P_DEFAULT ? hw_reopen_with_cache(h5, object, location, name, H5P_DEFAULT)
                                      : object;
}

/* ---- Reading and writing ---- */

static herr_t transfer(hw_hdf5 *h5, const hw_transfer_call *call)
{
    herr_t result;
    if (hw_try_batched(h5, call, &result))
        return result;
    if (call->writing)
        return h5->calls->H5Dwrite(call->dataset, call->memory_type, call->memory_space, call->file_space,
                                   call->transfer_list, call->buffer);
    return h5->calls->H5Dread(call->dataset, call->memory_type, call->memory_space, call->file_space,
                              call->transfer_list, call->buffer);
}

HOOK(herr_t, H5Dread, (hid_t dataset, hid_t type, hid_t in_memory, hid_t in_file, hid_t list, void *buffer))
{
    FIND_HDF5(calls);
    return transfer(h5, &(hw_transfer_call){false, dataset, type, in_memory, in_file, list, buffer});
}

HOOK(herr_t, H5Dwrite,
     (hid_t dataset, hid_t type, hid_t in_memory, hid_t in_file, hid_t list, const void *buffer))
{
    FIND_HDF5(calls);
    return transfer(h5, &(hw_transfer_call){true, dataset, type, in_memory, in_file, list, (void *)buffer});
}

HOOK(herr_t, H5Dread_async,
     (ORIGIN, hid_t dataset, hid_t type, hid_t in_memory, hid_t in_file, hid_t list, void *buffer,
      hid_t events))
{
    FIND_HDF5(H5Dread_async);
    herr_t result;
    if (hw_try_batched(h5, &(hw_transfer_call){false, dataset, type, in_memory, in_file, list, buffer},
                       &result))
        return result;
    return (h5->H5Dread_async)(PASS_ORIGIN, dataset, type, in_memory, in_file, list, buffer, events);
}

HOOK(herr_t, H5Dwrite_async,
     (ORIGIN, hid_t dataset, hid_t type, hid_t in_memory, hid_t in_file, hid_t list, const void *buffer,
      hid_t events))
{
    FIND_HDF5(H5Dwrite_async);
    herr_t result;
    if (hw_try_batched(h5, &(hw_transfer_call){true, dataset, type, in_memory, in_file, list, (void *)buffer},
                       &result))
        return result;
    return (h5->H5Dwrite_async)(PASS_ORIGIN, dataset, type, in_memory, in_file, list, buffer, events);
}

/* ---- Several datasets in one call ---- */

#define SEVERAL size_t count, hid_t *datasets, hid_t *types, hid_t *in_memory, hid_t *in_file, hid_t list
#define PASS_SEVERAL count, datasets, types, in_memory, in_file, list

/* If any of the datasets is compressed, takes them one by one and returns true. */
static bool transfer_each(hw_hdf5 *h5, bool writing, SEVERAL, void *const *buffers, herr_t *result)
{
    bool any = false;
    for (size_t i = 0; i < count && !any && datasets && types && in_memory && in_file && buffers; i++)
        any = hw_may_batch(h5, datasets[i]);
    *result = 0;
    for (size_t i = 0; i < count && any && *result >= 0; i++)
        *result = transfer(h5, &(hw_transfer_call){writing, datasets[i], types[i], in_memory[i], in_file[i],
                                                   list, buffers[i]});
    return any;
}

HOOK(herr_t, H5Dread_multi, (SEVERAL, void **buffers))
{
    FIND_HDF5(H5Dread_multi);
    herr_t result;
    return transfer_each(h5, false, PASS_SEVERAL, buffers, &result)
               ? result
               : h5->H5Dread_multi(PASS_SEVERAL, buffers);
}

HOOK(herr_t, H5Dwrite_multi, (SEVERAL, const void **buffers))
{
    FIND_HDF5(H5Dwrite_multi);
    herr_t result;
    return transfer_each(h5, true, PASS_SEVERAL, (void **)buffers, &result)
               ? result
               : h5->H5Dwrite_multi(PASS_SEVERAL, buffers);
}

HOOK(herr_t, H5Dread_multi_async, (ORIGIN, SEVERAL, void **buffers, hid_t events))
{
    FIND_HDF5(H5Dread_multi_async);
    herr_t result;
    return transfer_each(h5, false, PASS_SEVERAL, buffers, &result)
               ? result
               : (h5->H5Dread_multi_async)(PASS_ORIGIN, PASS_SEVERAL, buffers, events);
}

HOOK(herr_t, H5Dwrite_multi_async, (ORIGIN, SEVERAL, const void **buffers, hid_t events))
{
    FIND_HDF5(H5Dwrite_multi_async);
    herr_t result;
    return transfer_each(h5, true, PASS_SEVERAL, (void **)buffers, &result)
               ? result
               : (h5->H5Dwrite_multi_async)(PASS_ORIGIN, PASS_SEVERAL, buffers, events);
}
