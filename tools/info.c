/* The info command: lists each dataset's type, storage and loss, as a table or as JSON. */
#include "tools/cli/commands.h"
#include "tools/cli/json.h"
#include "tools/cli/table.h"
#include "tools/file/stored.h"

#include <stdlib.h>

typedef struct summary {
    const hw_dataset *dataset;
    const char *mode; /* NULL unless the dataset has the h5warp filter or a recorded bound */
    double bound;     /* 0 unless the mode is lossy */
    double bytes, stored;
    hsize_t chunks_written;
} summary;

static const char *layout_name(const hw_dataset *dataset)
{
    static const char *const names[] = {[H5D_COMPACT] = "compact",
                                        [H5D_CONTIGUOUS] = "contiguous",
                                        [H5D_CHUNKED] = "chunked",
                                        [H5D_VIRTUAL] = "virtual"};
    return names[dataset->layout];
}

static summary summarize(const hw_dataset *dataset)
{
    static const char *const modes[] = {"lossless", "abs", "rel"};
    hw_region written = hw_find_written(dataset);
    hw_setting setting =
        dataset->filter_setting.mode == H5WARP_LOSSLESS ? dataset->setting : dataset->filter_setting;
    summary found = {.dataset = dataset,
                     .mode = dataset->h5warp_filter >= 0 || setting.bound > 0 ? modes[setting.mode] : NULL,
                     .bound = setting.bound,
                     .bytes = hw_written_bytes(dataset, &written),
                     .stored = dataset->inventory->netcdf3 ? hw_written_bytes(dataset, &written)
                                                           : (double)H5Dget_storage_size(dataset->id),
                     .chunks_written = written.count};
    free(written.indices);
    return found;
}

/* The dataset's loss, if the mode and the bound do not tell all of it; or else "". */
static const char *further_loss(const summary *found)
{
    const hw_dataset *dataset = found->dataset;
    hw_setting shown = {dataset->setting.mode, found->bound};
    return strcmp(dataset->loss.text, hw_setting_words(shown).text) == 0 ? "" : dataset->loss.text;
}

static void add_row(hw_table *table, const summary *found)
{
    const hw_dataset *dataset = found->dataset;
    const hw_shape *shape = &dataset->array.shape;
    char filters[H5Z_MAX_NFILTERS * (sizeof dataset->filters->name + 1)] = "-", *end = filters;
    for (int i = 0; i < dataset->filter_count; i++)
        end = stpcpy(stpcpy(end, i ? "+" : ""), dataset->filters[i].name);
    const char *loss = further_loss(found);
    const char *level = dataset->level != H5WARP_LEVEL_FAST ? ""
                        : dataset->inherits_bound || *loss  ? "level fast; "
                                                            : "level fast";
    char *note =
        hw_format("%s%s%s%s%s", level, dataset->inherits_bound ? "bound inherited, no loss added" : "",
                  dataset->inherits_bound && *loss ? "; " : "", *loss ? "whole loss: " : "", loss);
    hw_table_add(table, (const char *[]){dataset->object->path, hw_type_words(dataset).text,
                                         shape->rank      ? hw_join(shape->rank, shape->extent, "x").text
                                         : dataset->empty ? "null"
                                                          : "scalar",
                                         dataset->layout == H5D_CHUNKED
                                             ? hw_join(shape->rank, dataset->chunk.extent, "x").text
                                             : layout_name(dataset),
                                         filters, found->mode ? found->mode : "-",
                                         found->bound > 0 ? hw_exact_number(found->bound).text : "-",
                                         hw_size_words(found->bytes).text, hw_size_words(found->stored).text,
                                         hw_ratio_words(found->bytes, found->stored).text, note});
    free(note);
}

/* ---- JSON ---- */

static json_t *json_dataset(const summary *found)
{
    const hw_dataset *dataset = found->dataset;
    json_t *filters = json_array();
    for (int i = 0; i < dataset->filter_count; i++)
        hw_json_append(filters, json_pack("{si so}", "id", dataset->filters[i].id, "name",
                                          hw_json_text(dataset->filters[i].name)));
    bool chunked = dataset->layout == H5D_CHUNKED;
    // clang-format off
    return json_pack("{so ss so ss so so so ss? so ss* so* so* sI sI so}",
        "name", hw_json_text(dataset->object->path),
        "type", hw_type_words(dataset).text,
        "shape", hw_json_shape(&dataset->array.shape),
        "layout", layout_name(dataset),
        "chunks", chunked ? hw_json_shape(&dataset->chunk) : json_null(),
        "chunks_written", chunked ? json_integer((json_int_t)found->chunks_written) : json_null(),
        "filters", filters,
        "mode", found->mode,
        "bound", found->bound > 0 ? json_real(found->bound) : json_null(),
        "level", dataset->level == H5WARP_LEVEL_DEFAULT ? NULL : hw_level_name(dataset->level),
        "loss", *further_loss(found) ? hw_json_text(dataset->loss.text) : NULL,
        "inherited", dataset->inherits_bound ? json_true() : NULL,
        "raw_bytes", (json_int_t)found->bytes,
        "stored_bytes", (json_int_t)found->stored,
        "ratio", found->stored > 0 ? json_real(found->bytes / found->stored) : json_null());
    // clang-format on
}

int hw_info(const hw_command_line *request)
{
    hw_inventory inventory = hw_inventory_open(request->files[0]);
    json_t *datasets = request->json ? json_array() : NULL;
    hw_table table = {.alignment = "lllllllrrrl"};
    if (!request->json)
        hw_table_add(&table, (const char *[]){"dataset", "type", "shape", "chunks", "filters", "mode",
                                              "bound", "size", "stored", "ratio", ""});
    for (size_t i = 0; i < inventory.object_count; i++) {
        if (inventory.objects[i]->kind != H5O_TYPE_DATASET)
            continue;
        HW_SCOPED_DATASET dataset = hw_dataset_open(&inventory, inventory.objects[i]);
        summary found = summarize(&dataset);
        if (request->json)
            hw_json_append(datasets, json_dataset(&found));
        else
            add_row(&table, &found);
    }
    if (request->json)
        hw_json_print(json_pack("{so so}", "file", hw_json_text(inventory.path), "datasets", datasets));
    else
        hw_table_print(&table);
    hw_inventory_close(&inventory);
    return HW_EXIT_SUCCESS;
}
