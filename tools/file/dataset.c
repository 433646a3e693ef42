/* Describes a dataset when it is opened, and moves boxes of its values through the batched calls. */
#include "tools/file/dataset.h"

#include "h5warp_dataset.h"
#include "hdf5/datatype.h"
#include "tools/cli/message.h"
#include "tools/cli/share.h"
#include "tools/file/references.h"

#include <stdlib.h>

/* What the codec may use beside the tool's two slabs. */
#define CODING_MEMORY (512 * HW_MIB)

static void describe_type(hw_dataset *dataset)
{
#define LINKED(name) .name = (name),
    static const hw_filter_hdf5 hdf5 = {H5WARP_HDF5_FUNCTIONS(LINKED) LINKED(H5Tget_precision)};
#undef LINKED
    size_t size = dataset->array.element_size = H5Tget_size(dataset->type);
    dataset->indirect = hw_is_indirect(dataset->type);
    h5warp_layout layout;
    if (dataset->indirect || hw_describe_chunk(&hdf5, dataset->type, 0, NULL, &layout, &dataset->floating))
        return;
    if (dataset->floating || (H5Tget_class(dataset->type) == H5T_INTEGER && layout.fields[0].width == size))
        dataset->number = layout.fields[0];
    dataset->integer = hw_is_plain_integer(&hdf5, dataset->type, &layout);
}

static bool changes_values(const hw_dataset *dataset, H5Z_filter_t id)
{
    /* ZFP, SZ, JPEG, BitGroom, Granular BitRound, SZ3 and SPERR. */
    static const H5Z_filter_t lossy[] = {32013, 32017, 32019, 32022, 32023, 32024, 32028};
    for (size_t i = 0; i < sizeof lossy / sizeof *lossy; i++)
        if (id == lossy[i])
            return true;
    return id == H5Z_FILTER_SCALEOFFSET && dataset->floating;
}

hw_filter_settings hw_read_filter_settings(hid_t creation)
{
    unsigned values[H5WARP_MAX_CD_VALUES];
    size_t count = H5WARP_MAX_CD_VALUES;
    hw_must(H5Pget_filter_by_id2(creation, H5WARP_FILTER_ID, NULL, &count, values, 0, NULL, NULL));
    hw_filter_settings settings;
    if (hw_read_settings(count, values, &settings) != H5WARP_OK)
        hw_die_doing(h5warp_last_error());
    return settings;
}

static void describe_filters(hw_dataset *dataset)
{
    dataset->filter_count = (int)hw_must(H5Pget_nfilters(dataset->creation));
    for (int i = 0; i < dataset->filter_count; i++) {
        hw_filter *filter = &dataset->filters[i];
        filter->id = (H5Z_filter_t)hw_must(H5Pget_filter2(dataset->creation, (unsigned)i, NULL, NULL, NULL,
                                                          sizeof filter->name, filter->name, NULL));
        filter->name[strcspn(filter->name, ";:")] = '\0'; /* many names go on with a web address */
        if (filter->id == H5WARP_FILTER_ID)
            snprintf(filter->name, sizeof filter->name, "h5warp");
        else if (!filter->name[0])
            snprintf(filter->name, sizeof filter->name, "%d", filter->id);
        if (filter->id == H5WARP_FILTER_ID)
            dataset->h5warp_filter = i;
        if (changes_values(dataset, filter->id))
            dataset->lossy_filter = i;
    }
    if (dataset->h5warp_filter < 0)
        return;
    hw_filter_settings settings = hw_read_filter_settings(dataset->creation);
    dataset->filter_setting = (hw_setting){settings.params.mode, settings.params.bound};
    dataset->inherits_bound = settings.origin == HW_ORIGIN_INHERITED;
    dataset->level = (h5warp_level)settings.codec.level;
}

static void describe_loss(hw_dataset *dataset)
{
    const char *other_filter =
        dataset->lossy_filter < 0 ? NULL : dataset->filters[dataset->lossy_filter].name;
    bool rounded = dataset->integer && (dataset->filter_setting.mode != H5WARP_LOSSLESS ||
                                        hw_must(H5Aexists(dataset->id, HW_LOSS_ATTRIBUTE)));
    if (dataset->floating || rounded || other_filter)
        dataset->loss = hw_find_loss(dataset->id, dataset->filter_setting, other_filter);
    if (dataset->floating || rounded)
        dataset->setting = hw_bound_of_loss(dataset->loss.text);
}

static void describe_shape(hw_dataset *dataset)
{
    hw_array *array = &dataset->array;
    int rank =
        (int)hw_must(H5Sget_simple_extent_dims(dataset->space, array->shape.extent, array->limit.extent));
    array->shape.rank = array->limit.rank = rank;
    dataset->empty = hw_volume(&array->shape) == 0 || H5Sget_simple_extent_type(dataset->space) == H5S_NULL;
    dataset->chunk = array->shape;
    array->grain = hw_ones(rank);
    if (dataset->layout != H5D_CHUNKED)
        return;
    if (hw_must(H5Pget_chunk(dataset->creation, rank, dataset->chunk.extent)) != rank ||
        hw_volume(&dataset->chunk) == 0)
        hw_die_doing("its chunk shape is damaged");
    /* HDF5 reads any part of an unfiltered chunk directly, if it is too large to cache. */
    if (dataset->filter_count || hw_bytes(&dataset->chunk, array->element_size) <= HW_CHUNK_CACHE_BYTES)
        array->grain = dataset->chunk;
}

void hw_doing_read(const hw_dataset *dataset)
{
    hw_doing("read %s in %s", dataset->object->path, dataset->inventory->path);
}

hw_dataset hw_dataset_open(const hw_inventory *inventory, const hw_object *object)
{
    hw_dataset dataset = {.inventory = inventory, .object = object, .h5warp_filter = -1, .lossy_filter = -1};
    hw_doing_read(&dataset);
    dataset.id = hw_open_address(inventory->file, object->address);
    dataset.type = hw_must(H5Dget_type(dataset.id));
    dataset.space = hw_must(H5Dget_space(dataset.id));
    dataset.creation = hw_must(H5Dget_create_plist(dataset.id));
    dataset.layout = (H5D_layout_t)hw_must(H5Pget_layout(dataset.creation));
    hw_require_known_type(dataset.type);
    describe_type(&dataset);
    describe_filters(&dataset);
    describe_loss(&dataset);
    describe_shape(&dataset);
    if (dataset.indirect && dataset.layout == H5D_CHUNKED) {
        hw_close(&dataset.id);
        dataset.id = hw_open_with_large_cache(inventory->file, object->path,
                                              hw_bytes(&dataset.chunk, dataset.array.element_size));
    }
    return dataset;
}

void hw_dataset_close(hw_dataset *dataset)
{
    hw_close(&dataset->creation);
    hw_close(&dataset->space);
    hw_close(&dataset->type);
    hw_close(&dataset->id);
}

hw_words hw_type_words(const hw_dataset *dataset)
{
    static const char *const kinds[] = {[H5WARP_UNSIGNED] = "uint",
                                        [H5WARP_SIGNED] = "int",
                                        [H5WARP_FLOAT] = "float",
                                        [H5WARP_BFLOAT] = "bfloat"};
    static const char *const classes[] = {"integer",  "float",     "time", "string",   "bitfield", "opaque",
                                          "compound", "reference", "enum", "sequence", "array",    "complex"};
    const h5warp_field *number = &dataset->number;
    size_t type_class = (size_t)H5Tget_class(dataset->type);
    hw_words words = {"other"};
    if (number->kind != H5WARP_OPAQUE)
        snprintf(words.text, sizeof words.text, "%s%zu", number->count == 2 ? "complex" : kinds[number->kind],
                 8 * dataset->array.element_size);
    else if (type_class < sizeof classes / sizeof *classes)
        snprintf(words.text, sizeof words.text, "%s", classes[type_class]);
    return words;
}

void hw_require_filters(const hw_dataset *dataset)
{
    for (const hw_filter *filter = dataset->filters; filter < dataset->filters + dataset->filter_count;
         filter++)
        if (H5Zfilter_avail(filter->id) <= 0)
            hw_die("%s in %s needs filter %d (%s), which is missing; set HDF5_PLUGIN_PATH to the folder that "
                   "holds its plugin",
                   dataset->object->path, dataset->inventory->path, filter->id, filter->name);
}

bool hw_has_filter(const hw_dataset *dataset, H5Z_filter_t id)
{
    for (int i = 0; i < dataset->filter_count; i++)
        if (dataset->filters[i].id == id)
            return true;
    return false;
}

bool hw_has_own_fill(const hw_dataset *dataset)
{
    H5D_fill_value_t state;
    hw_must(H5Pfill_value_defined(dataset->creation, &state));
    return state == H5D_FILL_VALUE_USER_DEFINED;
}

void *hw_fill_element(const hw_dataset *dataset)
{
    void *fill = hw_allocate(1, dataset->array.element_size);
    H5D_fill_time_t time;
    hw_must(H5Pget_fill_time(dataset->creation, &time));
    if (time != H5D_FILL_TIME_NEVER && hw_has_own_fill(dataset))
        hw_must(H5Pget_fill_value(dataset->creation, dataset->type, fill));
    return fill;
}

hid_t hw_select(hid_t space, const hw_box *box)
{
    hid_t selection = hw_must(H5Scopy(space));
    if (box->size.rank > 0)
        hw_must(H5Sselect_hyperslab(selection, H5S_SELECT_SET, box->start, NULL, box->size.extent, NULL));
    return selection;
}

hid_t hw_memory_space(const hw_shape *size)
{
    return hw_must(H5Screate_simple(size->rank, size->extent, NULL));
}

/* The GPU is left to a process that has the machine to itself, since each user of it pays for CUDA's start in
 * time and in memory. */
static h5warp_options coding_options(void)
{
    static const h5warp_settings on_cpu = {.size = sizeof on_cpu, .backend = H5WARP_BACKEND_CPU};
    return (h5warp_options){.size = sizeof(h5warp_options),
                            .memory_limit = hw_share_of(CODING_MEMORY),
                            .hdf5 = (void *)H5open,
                            .settings = hw_runs_beside_others() ? &on_cpu : NULL};
}

const char *hw_fault_of(const hw_dataset *dataset, h5warp_status status)
{
    if (status == H5WARP_OK)
        return NULL;
    if (status == H5WARP_ERROR_DAMAGED || status == H5WARP_ERROR_MISMATCH || status == H5WARP_ERROR_HDF5)
        return h5warp_last_error();
    hw_doing_read(dataset);
    hw_die_doing(h5warp_last_error());
}

const char *hw_read_part(const hw_dataset *dataset, const hw_box *part, const hw_box *box, void *values)
{
    const hw_netcdf3 *netcdf3 = dataset->inventory->netcdf3;
    hobj_ref_t address = dataset->object->address;
    if (netcdf3 && hw_netcdf3_has_values(netcdf3, address))
        return hw_netcdf3_read(netcdf3, address, part, box, dataset->array.element_size, values);
    hw_box within = *part;
    for (int axis = 0; axis < box->size.rank; axis++)
        within.start[axis] -= box->start[axis];
    HW_SCOPED in_file = hw_select(dataset->space, part);
    HW_SCOPED memory = hw_memory_space(&box->size);
    HW_SCOPED in_memory = hw_select(memory, &within);
    h5warp_options options = coding_options();
    return hw_fault_of(
        dataset, h5warp_read(dataset->id, dataset->type, in_memory, in_file, H5P_DEFAULT, values, &options));
}

const char *hw_read_box(const hw_dataset *dataset, const hw_box *box, void *values)
{
    return hw_read_part(dataset, box, box, values);
}

void hw_write_box(const hw_dataset *like, hid_t dataset, const hw_box *box, const void *values)
{
    HW_SCOPED in_file = hw_select(like->space, box);
    HW_SCOPED in_memory = hw_memory_space(&box->size);
    h5warp_options options = coding_options();
    if (h5warp_write(dataset, like->type, in_memory, in_file, H5P_DEFAULT, values, &options) != H5WARP_OK)
        hw_die_doing(h5warp_last_error());
}
