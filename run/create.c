/* The launcher's policy for new datasets: which get chunks and a filter, which a bound, and which are left
 * alone because compressing them would be useless or unsafe. */
#include "run/create.h"

#include "hdf5/coordinate_names.h"
#include "run/cache.h"
#include "run/ledger.h"

#include <stdlib.h>

enum {
    /* A smaller dataset saves less than its chunk index and the time to encode it are worth. */
    LEAST_DATASET_BYTES = 64 << 10,
    /* One that can grow may yet be large, unless its chunks say that it is a short series. */
    LEAST_GROWING_CHUNK_BYTES = 4 << 10,
    /* A smaller chunk is mostly header and checksum. */
    LEAST_CHUNK_BYTES = 1 << 10,
    /* H5T_COMPLEX and H5F_ACC_SWMR_WRITE: older headers lack the one, and the other's macro calls HDF5. */
    COMPLEX_CLASS = 11,
    SWMR_WRITE_INTENT = 0x20,
    SWMR_SUPERBLOCK_VERSION = 3
};

typedef struct candidate {
    hw_hdf5 *h5;
    const hw_creation_call *call;
    char *path; /* NULL if it is not known yet */
    const hw_run_rule *rule;
    hid_t creation; /* our copy of the program's properties */
    hw_storage storage;
    bool is_chunked, may_grow;
    hid_t dataset;
} candidate;

/* ---- Whether to compress ---- */

/* Numbers, arrays of them, and complex numbers, which HDF5 before 2 stores as records of two floats. */
static bool is_numeric(const hw_hdf5 *h5, hid_t type)
{
    const hw_calls *calls = h5->calls;
    int type_class = calls->H5Tget_class(type);
    if (type_class != H5T_ARRAY && type_class != H5T_COMPOUND)
        return type_class == H5T_INTEGER || type_class == H5T_FLOAT || type_class == H5T_ENUM ||
               type_class == H5T_BITFIELD || type_class == COMPLEX_CLASS;
    if (type_class == H5T_COMPOUND &&
        (calls->H5Tget_nmembers(type) != 2 || h5->H5Tget_member_class(type, 0) != H5T_FLOAT))
        return false;
    hid_t part = type_class == H5T_ARRAY ? calls->H5Tget_super(type) : calls->H5Tget_member_type(type, 0);
    hid_t other = type_class == H5T_ARRAY ? H5I_INVALID_HID : calls->H5Tget_member_type(type, 1);
    bool numeric = type_class == H5T_ARRAY ? is_numeric(h5, part)
                                           : calls->H5Tequal(part, other) > 0 &&
                                                 calls->H5Tget_size(type) == 2 * calls->H5Tget_size(part);
    calls->H5Idec_ref(other);
    calls->H5Idec_ref(part);
    return numeric;
}

static double bytes_of(const hw_storage *storage, const hsize_t *extents)
{
    double bytes = (double)storage->element_size;
    for (int axis = 0; axis < storage->rank; axis++)
        bytes *= (double)extents[axis];
    return bytes;
}

static void read_shape(candidate *c)
{
    const hw_calls *calls = c->h5->calls;
    hw_storage *storage = &c->storage;
    storage->element_size = calls->H5Tget_size(c->call->type);
    storage->rank = calls->H5Sget_simple_extent_dims(c->call->space, storage->extent, storage->limit);
    c->is_chunked = calls->H5Pget_chunk(c->creation, H5S_MAX_RANK, storage->chunk) == storage->rank;
    for (int axis = 0; axis < storage->rank; axis++)
        c->may_grow |= storage->limit[axis] != storage->extent[axis];
}

static bool is_small(const candidate *c)
{
    const hw_storage *storage = &c->storage;
    double chunk_bytes = bytes_of(storage, storage->chunk);
    if (storage->rank < 1 || (c->is_chunked && chunk_bytes < LEAST_CHUNK_BYTES))
        return true;
    bool may_become_large = c->is_chunked && chunk_bytes >= LEAST_GROWING_CHUNK_BYTES &&
                            bytes_of(storage, storage->limit) >= LEAST_DATASET_BYTES;
    return bytes_of(storage, storage->extent) < LEAST_DATASET_BYTES && !may_become_large;
}

/* A contiguous dataset that may grow is an error, and chunks must not make it valid. */
static bool has_special_storage(const candidate *c)
{
    const hw_hdf5 *h5 = c->h5;
    unsigned chunk_options = 0;
    if (c->is_chunked)
        h5->calls->H5Pget_chunk_opts(c->creation, &chunk_options);
    bool plain = c->is_chunked ? chunk_options == 0 &&
                                     bytes_of(&c->storage, c->storage.chunk) <= (double)H5WARP_MAX_CHUNK_BYTES
                               : h5->H5Pget_layout(c->creation) == H5D_CONTIGUOUS && !c->may_grow;
    return !plain || h5->H5Pget_external_count(c->creation) != 0 || !hw_is_native(h5, c->call->location);
}

/* Under SWMR every flush stores a new copy of the growing chunk, and the old ones are never reused. A file in
 * the latest format can start SWMR at any time. */
static bool may_use_swmr(const candidate *c)
{
    const hw_calls *calls = c->h5->calls;
    unsigned intent = 0;
    H5F_info2_t info = {0};
    hid_t file = calls->H5Iget_file_id(c->call->location);
    calls->H5Fget_intent(file, &intent);
    if (c->may_grow)
        c->h5->H5Fget_info2(file, &info);
    calls->H5Idec_ref(file);
    return intent & SWMR_WRITE_INTENT || info.super.version >= SWMR_SUPERBLOCK_VERSION;
}

/* HW_COMPRESSED, or the reason to leave the dataset alone. */
static hw_outcome judge(candidate *c)
{
    const hw_hdf5 *h5 = c->h5;
    H5D_alloc_time_t allocation = H5D_ALLOC_TIME_DEFAULT;
    h5->H5Pget_alloc_time(c->creation, &allocation);
    if (c->rule && c->rule->excludes)
        return HW_LEFT_EXCLUDED;
    if (!hw_get_gzip_filters(h5, c->creation, &c->storage.believed) ||
        (c->storage.believed.count > 0 && !(hw_run.flags & HW_RUN_REPLACE && c->is_chunked)))
        return HW_LEFT_FILTERED;
    if (is_small(c))
        return HW_LEFT_SMALL;
    if (!is_numeric(h5, c->call->type))
        return HW_LEFT_TYPE;
    if (has_special_storage(c))
        return HW_LEFT_STORAGE;
    /* HDF5 takes filters in an MPI file only with collective writes, and the program may write otherwise. */
    if (hw_is_mpi_file(h5->calls, c->call->location))
        return HW_LEFT_MPI;
    /* Programs ask for early allocation in order to reach the bytes in the file themselves. */
    if (allocation == H5D_ALLOC_TIME_EARLY)
        return HW_LEFT_EARLY;
    return may_use_swmr(c) ? HW_LEFT_SWMR : HW_COMPRESSED;
}

/* ---- Which bound ---- */

static bool is_integer(const candidate *c)
{
    return c->h5->calls->H5Tget_class(c->call->type) == H5T_INTEGER;
}

/* Sets c->rule to the bound with no name if that applies. Otherwise it tells why not, or HW_COMPRESSED. */
static hw_outcome choose_bound(candidate *c)
{
    if (!c->path && hw_run.rule_count > 0)
        return HW_SPARED_UNNAMED;
    const hw_run_rule *unnamed = NULL;
    for (size_t i = 0; i < hw_run.rule_count; i++)
        unnamed = *hw_run.rules[i].name ? unnamed : &hw_run.rules[i];
    if (c->rule || !unnamed)
        return HW_COMPRESSED;
    if (c->storage.rank == 1)
        return HW_SPARED_ONE_AXIS;
    /* PyTables keeps a table's sorted indexes in a group whose name starts so. */
    if (hw_is_coordinate_name(c->path) || strstr(c->path, "/_i_") ||
        (hw_run.mode_offset & H5WARP_CD_INTEGERS && is_integer(c) && hw_is_label_name(c->path)))
        return HW_SPARED_COORDINATE;
    c->rule = unnamed;
    return HW_COMPRESSED;
}

/* The filter decides which types a bound applies to, so this asks the dataset. */
static bool came_out_lossy(const candidate *c)
{
    const hw_calls *calls = c->h5->calls;
    unsigned values[H5WARP_MAX_CD_VALUES];
    size_t count = H5WARP_MAX_CD_VALUES;
    h5warp_mode mode = H5WARP_LOSSLESS;
    double bound;
    hid_t creation = calls->H5Dget_create_plist(c->dataset);
    if (calls->H5Pget_filter2(creation, 0, NULL, &count, values, 0, NULL, NULL) == H5WARP_FILTER_ID)
        hw_get_library()->h5warp_parse_cd_values(count, values, &mode, &bound);
    calls->H5Idec_ref(creation);
    return mode != H5WARP_LOSSLESS;
}

/* ---- Creating ---- */

static bool choose_chunk(candidate *c)
{
    hw_storage *storage = &c->storage;
    uint64_t extent[H5S_MAX_RANK], chunk[H5S_MAX_RANK];
    for (int axis = 0; axis < storage->rank; axis++)
        extent[axis] = storage->extent[axis];
    if (hw_get_library()->h5warp_choose_chunk(storage->rank, extent, NULL, storage->element_size,
                                              H5WARP_ACCESS_PLANES, 0, chunk) != H5WARP_OK)
        return false;
    for (int axis = 0; axis < storage->rank; axis++)
        storage->chunk[axis] = chunk[axis];
    /* Contiguous storage is allocated at the first write. For chunks that would mean encoding them all. */
    return c->h5->H5Pset_chunk(c->creation, storage->rank, storage->chunk) >= 0 &&
           c->h5->H5Pset_alloc_time(c->creation, H5D_ALLOC_TIME_INCR) >= 0;
}

static bool set_filters(const candidate *c)
{
    if (hw_run.flags & HW_RUN_GZIP)
        return hw_set_disguised_gzip(c->h5, c->creation);
    hw_register_filter(c->h5);
    return hw_set_disguised_h5warp(c->h5, c->creation, c->rule ? c->rule->mode : H5WARP_LOSSLESS,
                                   c->rule ? c->rule->bound : 0, is_integer(c), &c->storage.believed);
}

/* With the chunk cache that small writes need. */
static void create(candidate *c)
{
    const hw_creation_call *call = c->call;
    hw_hdf5 *h5 = c->h5;
    c->storage.chunk_bytes = (size_t)bytes_of(&c->storage, c->storage.chunk);
    hw_raised_cache cache = hw_raise_cache(h5, &c->storage, call->access, H5I_INVALID_HID);
    hid_t access = cache.bytes ? cache.access : call->access;
    c->dataset = call->name
                     ? h5->H5Dcreate2(call->location, call->name, call->type, call->space,
                                      call->link_creation, c->creation, access)
                     : h5->H5Dcreate_anon(call->location, call->type, call->space, c->creation, access);
    hw_finish_raising_cache(h5, &cache, c->dataset);
}

static void compress(candidate *c)
{
    hw_outcome spared = choose_bound(c);
    if ((c->is_chunked || choose_chunk(c)) && set_filters(c))
        create(c);
    if (c->dataset < 0)
        return;
    hw_note(HW_COMPRESSED, NULL);
    if (spared != HW_COMPRESSED)
        hw_note(spared, c->path);
    else if (c->rule && came_out_lossy(c))
        hw_note_lossy(c->rule, c->path);
    else if (c->rule && c->rule->mode != H5WARP_LOSSLESS)
        hw_note(HW_SPARED_TYPE, c->path);
}

static h5warp_status try_to_create(void *context)
{
    candidate *c = context;
    const hw_creation_call *call = c->call;
    hw_hdf5 *h5 = c->h5;
    c->creation = call->creation == H5P_DEFAULT
                      ? h5->H5Pcreate(hw_hdf5_variable(h5, "H5P_CLS_DATASET_CREATE_ID_g"))
                      : h5->H5Pcopy(call->creation);
    c->path = call->name ? hw_path_of(h5, call->location, call->name) : NULL;
    c->rule = c->path ? hw_named_run_rule(&hw_run, c->path, hw_get_ledger()->matched) : NULL;
    read_shape(c);
    hw_outcome outcome = judge(c);
    bool keeps = hw_run.flags & HW_RUN_KEEP;
    if (outcome == HW_COMPRESSED && !keeps)
        compress(c);
    /* The program's own gzip keeps its properties, but its small writes need a cache too. */
    else if (outcome == HW_LEFT_FILTERED && c->is_chunked && hw_compressor_in(h5, c->creation) &&
             !hw_is_mpi_file(h5->calls, call->location))
        create(c);
    if (!keeps && (outcome != HW_COMPRESSED || c->dataset < 0))
        hw_note(outcome == HW_COMPRESSED ? HW_LEFT_REFUSED : outcome, c->path);
    free(c->path);
    h5->calls->H5Idec_ref(c->creation);
    return H5WARP_OK;
}

hid_t hw_create_compressed(hw_hdf5 *h5, const hw_creation_call *call)
{
    candidate c = {.h5 = h5, .call = call, .dataset = H5I_INVALID_HID};
    if (hw_get_library())
        hw_run_as_one_call(h5->calls, try_to_create, &c);
    return c.dataset;
}
