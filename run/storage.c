/* Reads and sets a dataset's filters, and marks those that the launcher has chosen. */
#include "run/storage.h"

#include "base/inline.h"
#include "hdf5/stand_in.h"
#include "run/ledger.h"

#include <stdlib.h>

/* The note in h5warp's cd_values: a bit that is always set, the gzip level, and two bits for each filter. The
 * identifiers of gzip, shuffle and Fletcher32 are 1, 2 and 3. */
enum { NOTE_LEVEL_SHIFT = 1, NOTE_LEVEL_MASK = 15, NOTE_IDS_SHIFT = 5, NOTE_ID_BITS = 2, NOTE_ID_MASK = 3 };

enum {
    MOST_GZIP_FILTERS = sizeof((hw_gzip_filters){0}.ids) / sizeof(H5Z_filter_t),
    GZIP_LEVEL = 4,       /* the default of h5py and of netCDF4 */
    SLOT_FIELD_COUNT = 4, /* its low byte */
};

typedef struct filter {
    H5Z_filter_t id;
    unsigned flags, values[H5WARP_MAX_CD_VALUES];
} filter;

static filter filter_at(const hw_hdf5 *h5, hid_t creation, int index)
{
    filter f = {0};
    size_t count = H5WARP_MAX_CD_VALUES;
    f.id = h5->calls->H5Pget_filter2(creation, (unsigned)index, &f.flags, &count, f.values, 0, NULL, NULL);
    return f;
}

/* ---- Setting filters ---- */

bool hw_get_gzip_filters(const hw_hdf5 *h5, hid_t creation, hw_gzip_filters *filters)
{
    *filters = (hw_gzip_filters){.count = h5->calls->H5Pget_nfilters(creation)};
    if (filters->count < 0 || filters->count > MOST_GZIP_FILTERS)
        return false;
    bool has_gzip = false;
    for (int i = 0; i < filters->count; i++) {
        filter f = filter_at(h5, creation, i);
        if (f.id < H5Z_FILTER_DEFLATE || f.id > H5Z_FILTER_FLETCHER32)
            return false;
        filters->ids[i] = f.id;
        if (f.id == H5Z_FILTER_DEFLATE) {
            has_gzip = true;
            filters->level = f.values[0];
        }
    }
    return filters->count == 0 || (has_gzip && filters->level <= NOTE_LEVEL_MASK);
}

static bool remove_filters(const hw_hdf5 *h5, hid_t creation)
{
    return h5->H5Premove_filter(creation, H5Z_FILTER_ALL) >= 0;
}

/* With the flags and values that HDF5's own H5Pset_deflate, H5Pset_shuffle and H5Pset_fletcher32 lead to. */
bool hw_set_gzip_filters(const hw_hdf5 *h5, hid_t creation, const hw_gzip_filters *filters,
                         size_t element_size)
{
    bool done = remove_filters(h5, creation);
    for (int i = 0; i < filters->count && done; i++) {
        bool is_checksum = filters->ids[i] == H5Z_FILTER_FLETCHER32;
        unsigned value = filters->ids[i] == H5Z_FILTER_DEFLATE ? filters->level : (unsigned)element_size;
        done =
            h5->H5Pset_filter(creation, filters->ids[i], is_checksum ? H5Z_FLAG_MANDATORY : H5Z_FLAG_OPTIONAL,
                              !is_checksum, &value) >= 0;
    }
    return done;
}

/* The filter is optional, because HDF5 loads no plugin in order to write. A later program that appends with
 * only HDF5_PLUGIN_PATH would fail on a mandatory one. */
bool hw_set_disguised_h5warp(const hw_hdf5 *h5, hid_t creation, h5warp_mode mode, double bound,
                             bool is_integer, const hw_gzip_filters *believed)
{
    unsigned note = 1 | believed->level << NOTE_LEVEL_SHIFT;
    for (int i = 0; i < believed->count; i++)
        note |= (unsigned)believed->ids[i] << (NOTE_IDS_SHIFT + i * NOTE_ID_BITS);
    unsigned code = mode == H5WARP_ABSOLUTE   ? H5WARP_CD_ABSOLUTE_DOUBLE
                    : mode == H5WARP_RELATIVE ? H5WARP_CD_RELATIVE_DOUBLE
                                              : H5WARP_CD_LOSSLESS;
    /* Datasets that have no use for this option go without it, so that release 1.0 can read them. */
    unsigned unused = mode == H5WARP_LOSSLESS || !is_integer ? H5WARP_CD_INTEGERS : 0;
    uint64_t bits = hw_bits_of_double(bound);
    unsigned values[] = {code + ((unsigned)hw_run.mode_offset & ~unused), (unsigned)bits,
                         (unsigned)(bits >> 32), (unsigned)HW_STAND_IN_TAG << HW_STAND_IN_BITS | note};
    return remove_filters(h5, creation) && h5->H5Pset_filter(creation, H5WARP_FILTER_ID, H5Z_FLAG_OPTIONAL,
                                                             sizeof values / sizeof *values, values) >= 0;
}

/* Gzip's values have no room for a note. The mark is a mandatory shuffle, which H5Pset_shuffle never makes.
 */
bool hw_set_disguised_gzip(const hw_hdf5 *h5, hid_t creation)
{
    return h5->H5Pset_filter(creation, H5Z_FILTER_SHUFFLE, H5Z_FLAG_MANDATORY, 0, NULL) >= 0 &&
           h5->H5Pset_filter(creation, H5Z_FILTER_DEFLATE, H5Z_FLAG_OPTIONAL, 1, &(unsigned){GZIP_LEVEL}) >=
               0;
}

/* ---- Inspecting a dataset ---- */

static void read_note(const filter *h5warp, hw_storage *storage)
{
    bool one_field = (uint8_t)h5warp->values[SLOT_FIELD_COUNT] == 1;
    unsigned note = one_field ? h5warp->values[HW_STAND_IN_STORED_SLOT] >> HW_STAND_IN_BITS : 0;
    hw_gzip_filters *believed = &storage->believed;
    storage->disguised = note != 0;
    believed->level = note >> NOTE_LEVEL_SHIFT & NOTE_LEVEL_MASK;
    for (note >>= NOTE_IDS_SHIFT; note & NOTE_ID_MASK && believed->count < MOST_GZIP_FILTERS;
         note >>= NOTE_ID_BITS)
        believed->ids[believed->count++] = (H5Z_filter_t)(note & NOTE_ID_MASK);
}

static void read_filters(const hw_hdf5 *h5, hid_t creation, hw_storage *storage)
{
    int count = h5->calls->H5Pget_nfilters(creation);
    filter before = {0};
    for (int i = 0; i < count && storage->compressor != HW_BY_H5WARP; i++) {
        filter f = filter_at(h5, creation, i);
        if (f.id == H5WARP_FILTER_ID) {
            storage->compressor = HW_BY_H5WARP;
            if (count == 1)
                read_note(&f, storage);
        } else if (f.id == H5Z_FILTER_DEFLATE) {
            storage->compressor = HW_BY_GZIP;
            storage->disguised = count == 2 && before.id == H5Z_FILTER_SHUFFLE &&
                                 before.flags == H5Z_FLAG_MANDATORY && f.flags == H5Z_FLAG_OPTIONAL &&
                                 f.values[0] == GZIP_LEVEL;
        }
        before = f;
    }
}

hw_compressor hw_compressor_in(const hw_hdf5 *h5, hid_t creation)
{
    hw_storage storage = {.compressor = HW_NO_COMPRESSOR};
    read_filters(h5, creation, &storage);
    return storage.compressor;
}

static bool read_shape(const hw_calls *calls, hid_t dataset, hid_t creation, hw_storage *storage)
{
    hid_t space = calls->H5Dget_space(dataset);
    storage->rank = calls->H5Sget_simple_extent_dims(space, storage->extent, storage->limit);
    calls->H5Idec_ref(space);
    if (storage->rank < 1 || calls->H5Pget_chunk(creation, H5S_MAX_RANK, storage->chunk) != storage->rank)
        return false;
    storage->chunk_bytes = storage->element_size;
    for (int axis = 0; axis < storage->rank; axis++)
        storage->chunk_bytes *= storage->chunk[axis];
    return storage->chunk_bytes > 0;
}

typedef struct inspection {
    const hw_hdf5 *h5;
    hid_t dataset;
    hw_storage *storage;
} inspection;

static h5warp_status inspect(void *context)
{
    const inspection *self = context;
    const hw_calls *calls = self->h5->calls;
    hw_storage *storage = self->storage;
    hid_t creation = calls->H5Dget_create_plist(self->dataset), type = calls->H5Dget_type(self->dataset);
    storage->element_size = calls->H5Tget_size(type);
    read_filters(self->h5, creation, storage);
    if (storage->compressor && !read_shape(calls, self->dataset, creation, storage))
        *storage = (hw_storage){.element_size = storage->element_size};
    if (storage->compressor == HW_BY_H5WARP)
        hw_register_filter(self->h5);
    calls->H5Idec_ref(type);
    calls->H5Idec_ref(creation);
    return H5WARP_OK;
}

void hw_inspect_storage(const hw_hdf5 *h5, hid_t dataset, hw_storage *storage)
{
    *storage = (hw_storage){.compressor = HW_NO_COMPRESSOR};
    if (hw_get_library() && h5->H5Iget_type(dataset) == H5I_DATASET && hw_is_native(h5, dataset))
        hw_run_as_one_call(h5->calls, inspect, &(inspection){h5, dataset, storage});
}

bool hw_is_native(const hw_hdf5 *h5, hid_t object)
{
    hbool_t native = true;
    return !h5->H5VLobject_is_native || (h5->H5VLobject_is_native(object, &native) >= 0 && native);
}

/* ---- Paths ---- */

/* Drops the parts that HDF5 ignores: empty ones, and ".". */
static void tidy_path(char *path)
{
    char *end = path;
    for (const char *part = path; *(part += strspn(part, "/"));) {
        size_t length = strcspn(part, "/");
        if (length > 1 || *part != '.') {
            *end++ = '/';
            end = (char *)memmove(end, part, length) + length;
        }
        part += length;
    }
    *end = '\0';
}

char *hw_path_of(const hw_hdf5 *h5, hid_t location, const char *name)
{
    bool absolute = name && *name == '/';
    ssize_t length = absolute ? 0 : h5->H5Iget_name(location, NULL, 0);
    char *path =
        absolute || length > 0 ? calloc((size_t)length + (name ? strlen(name) : 0) + sizeof "//", 1) : NULL;
    if (!path)
        return NULL;
    path[0] = '/';
    if (length > 0)
        h5->H5Iget_name(location, path + 1, (size_t)length + 1);
    if (name)
        stpcpy(stpcpy(path + strlen(path), "/"), name);
    tidy_path(path);
    if (*path)
        return path;
    free(path);
    return NULL;
}

bool hw_is_excluded(const hw_hdf5 *h5, hid_t dataset)
{
    bool any = false; /* HDF5 may have to search the file for a name, so it is asked only if need be */
    for (size_t i = 0; i < hw_run.rule_count; i++)
        any |= hw_run.rules[i].excludes;
    char *path = any ? hw_path_of(h5, dataset, NULL) : NULL;
    const hw_run_rule *rule = path ? hw_named_run_rule(&hw_run, path, hw_get_ledger()->matched) : NULL;
    free(path);
    return rule && rule->excludes;
}
