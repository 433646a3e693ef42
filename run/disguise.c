/* Translates chunks between the filters that a dataset has and those that the program believes in. HDF5
 * itself does the work, on one-chunk datasets in a file in memory, so the bytes are just what it would have
 * stored. */
#include "run/disguise.h"

#include "run/ledger.h"

#include <stdio.h>
#include <stdlib.h>

/* H5F_ACC_TRUNC, whose macro calls into HDF5. */
#define TRUNCATE 2U

/* The mask of a chunk that is stored as it is. The launcher sets at most two filters. */
#define SKIPPED_ALL 3U

typedef struct translation {
    const hw_hdf5 *h5;
    hid_t dataset;
    const hsize_t *offset;
    hw_storage storage;
    bool size_only, found;
    hw_stored_bytes given, result;
} translation;

hid_t hw_believed_creation(const hw_hdf5 *h5, hid_t dataset, const hw_storage *storage)
{
    hid_t creation = h5->calls->H5Dget_create_plist(dataset);
    if (creation >= 0 && storage->disguised)
        hw_set_gzip_filters(h5, creation, &storage->believed, storage->element_size);
    return creation;
}

/* False if there is no such chunk, or it cannot be read. */
static bool read_chunk(const hw_hdf5 *h5, hid_t dataset, const hsize_t *offset, bool size_only,
                       hw_stored_bytes *chunk)
{
    const hw_calls *calls = h5->calls;
    hsize_t size = 0;
    /* A dataset's only chunk has no size until it first leaves HDF5's cache. The second call flushes it. */
    if (calls->H5Dget_chunk_storage_size(dataset, offset, &size) >= 0 && size == 0 &&
        h5->H5Dget_storage_size(dataset))
        calls->H5Dget_chunk_storage_size(dataset, offset, &size);
    *chunk = (hw_stored_bytes){size && !size_only ? malloc(size) : NULL, size, 0};
    if (!chunk->bytes)
        return size && size_only;
    return (calls->read_chunk2
                ? calls->read_chunk2(dataset, H5P_DEFAULT, offset, &chunk->mask, chunk->bytes, &chunk->size)
                : calls->read_chunk1(dataset, H5P_DEFAULT, offset, &chunk->mask, chunk->bytes)) >= 0;
}

/* ---- The file in memory ---- */

static hid_t create_scratch_file(const hw_hdf5 *h5, size_t increment)
{
    static atomic_uint serial; /* HDF5 takes two such files of one name for the same */
    char name[sizeof "h5warp run 4294967295"];
    snprintf(name, sizeof name, "h5warp run %u", serial++);
    hid_t access = h5->H5Pcreate(hw_hdf5_variable(h5, "H5P_CLS_FILE_ACCESS_ID_g"));
    hid_t file = h5->H5Pset_fapl_core(access, increment, false) < 0
                     ? H5I_INVALID_HID
                     : h5->H5Fcreate(name, TRUNCATE, H5P_DEFAULT, access);
    h5->calls->H5Idec_ref(access);
    return file;
}

static hid_t create_scratch_dataset(const translation *t, hid_t file, hid_t type, bool believed)
{
    const hw_hdf5 *h5 = t->h5;
    hid_t creation = believed ? hw_believed_creation(h5, t->dataset, &t->storage)
                              : h5->calls->H5Dget_create_plist(t->dataset);
    /* Room for a second chunk keeps HDF5 from its single-chunk index, which has faults in direct I/O. */
    hsize_t limit[H5S_MAX_RANK];
    memcpy(limit, t->storage.chunk, sizeof limit);
    limit[0] *= 2;
    hid_t space = h5->calls->H5Screate_simple(t->storage.rank, t->storage.chunk, limit);
    h5->H5Pset_alloc_time(creation, H5D_ALLOC_TIME_INCR);
    hid_t dataset = h5->H5Dcreate2(file, believed ? "believed" : "actual", type, space, H5P_DEFAULT, creation,
                                   H5P_DEFAULT);
    h5->calls->H5Idec_ref(space);
    h5->calls->H5Idec_ref(creation);
    return dataset;
}

/* Decodes t->given with one set of filters, and encodes it with the other into t->result. */
static bool translate(translation *t, bool to_believed)
{
    static const hsize_t origin[H5S_MAX_RANK];
    const hw_calls *calls = t->h5->calls;
    hid_t file = create_scratch_file(t->h5, t->storage.chunk_bytes),
          shared_type = calls->H5Dget_type(t->dataset);
    hid_t type = calls->H5Tcopy(shared_type);
    hid_t from = create_scratch_dataset(t, file, type, !to_believed),
          to = create_scratch_dataset(t, file, type, to_believed);
    void *values = malloc(t->storage.chunk_bytes);
    bool stored =
        calls->H5Dwrite_chunk(from, H5P_DEFAULT, t->given.mask, origin, t->given.size, t->given.bytes) >= 0;
    /* HDF5 heeds the mask of a chunk that was written directly only once the dataset is opened again. */
    calls->H5Idec_ref(from);
    from = t->h5->H5Dopen2(file, to_believed ? "actual" : "believed", H5P_DEFAULT);
    bool done = stored && values && calls->H5Dread(from, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0 &&
                calls->H5Dwrite(to, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0 &&
                read_chunk(t->h5, to, origin, false, &t->result);
    free(values);
    const hid_t opened[] = {to, from, type, shared_type, file};
    for (size_t i = 0; i < sizeof opened / sizeof *opened; i++)
        calls->H5Idec_ref(opened[i]);
    return done;
}

static herr_t fail(const char *action)
{
    fprintf(stderr, "h5warp run: cannot %s a chunk directly: it does not decode, or memory ran out\n",
            action);
    return -1;
}

/* ---- Writing ---- */

static h5warp_status translate_for_writing(void *context)
{
    return translate(context, false) ? H5WARP_OK : H5WARP_ERROR_HDF5;
}

/* HDF5 remembers a dataset's only chunk as having skipped every filter, until another place is looked up. */
static h5warp_status look_elsewhere(void *context)
{
    const translation *t = context;
    hsize_t ignored;
    t->h5->calls->H5Dget_chunk_storage_size(t->dataset, t->storage.chunk, &ignored);
    return H5WARP_OK;
}

bool hw_write_believed_chunk(const hw_hdf5 *h5, hid_t dataset, hid_t transfer_list, const hsize_t *offset,
                             const hw_stored_bytes *chunk, herr_t *result)
{
    translation t = {.h5 = h5, .dataset = dataset, .given = *chunk};
    hw_inspect_storage(h5, dataset, &t.storage);
    if (!t.storage.disguised || !offset || !chunk->bytes || !chunk->size)
        return false;
    /* Without filters, HDF5 takes bytes of any length as a chunk. They are no array, so they stay as they
     * are. */
    if (t.storage.believed.count == 0 && chunk->size != t.storage.chunk_bytes) {
        *result =
            h5->calls->H5Dwrite_chunk(dataset, transfer_list, SKIPPED_ALL, offset, chunk->size, chunk->bytes);
        return true;
    }
    if (hw_run_as_one_call(h5->calls, translate_for_writing, &t) == H5WARP_OK)
        *result = h5->calls->H5Dwrite_chunk(dataset, transfer_list, t.result.mask, offset, t.result.size,
                                            t.result.bytes);
    else
        *result = fail("write");
    free(t.result.bytes);
    hw_ledger *ledger = hw_get_ledger();
    *(t.storage.compressor == HW_BY_H5WARP ? &ledger->written : &ledger->passed) += t.storage.chunk_bytes;
    if (*result >= 0 &&
        memcmp(t.storage.limit, t.storage.chunk, (size_t)t.storage.rank * sizeof(hsize_t)) == 0)
        hw_run_as_one_call(h5->calls, look_elsewhere, &t);
    return true;
}

/* ---- Reading ---- */

static h5warp_status read_and_translate(void *context)
{
    translation *t = context;
    bool unfiltered = t->storage.believed.count == 0;
    t->found = read_chunk(t->h5, t->dataset, t->offset, false, &t->given);
    if (t->found && unfiltered && t->given.mask == SKIPPED_ALL) {
        t->result = (hw_stored_bytes){t->given.bytes, t->given.size, 0};
        return H5WARP_OK;
    }
    t->result.size = t->storage.chunk_bytes;
    bool done = !t->found || (unfiltered && t->size_only) || translate(t, true);
    free(t->given.bytes);
    return done ? H5WARP_OK : H5WARP_ERROR_HDF5;
}

bool hw_read_believed_chunk(const hw_hdf5 *h5, hid_t dataset, const hsize_t *offset, bool size_only,
                            hw_stored_bytes *chunk, herr_t *result)
{
    translation t = {.h5 = h5, .dataset = dataset, .offset = offset, .size_only = size_only};
    hw_inspect_storage(h5, dataset, &t.storage);
    if (!t.storage.disguised || !offset)
        return false;
    *result = hw_run_as_one_call(h5->calls, read_and_translate, &t) == H5WARP_OK ? 0 : fail("read");
    *chunk = t.result;
    return t.found;
}

bool hw_note_address_asked(const hw_hdf5 *h5, hid_t dataset)
{
    hw_storage storage;
    hw_inspect_storage(h5, dataset, &storage);
    char *path = storage.disguised ? hw_path_of(h5, dataset, NULL) : NULL;
    if (storage.disguised)
        hw_note(HW_ADDRESS_ASKED, path);
    free(path);
    return storage.disguised;
}
