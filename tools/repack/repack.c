/* The repack command: plans a copy, writes it, checks it, and only then gives it its name. */
#include "tools/repack/repack.h"

#include "tools/cli/commands.h"
#include "tools/cli/options.h"
#include "tools/cli/progress.h"
#include "tools/cli/table.h"
#include "tools/file/attribute_values.h"
#include "tools/file/history.h"
#include "tools/file/neighbours.h"
#include "tools/file/readers.h"
#include "tools/file/signature.h"
#include "tools/file/stored.h"
#include "tools/folder/listing.h"
#include "tools/repack/cautions.h"
#include "tools/repack/chunk_writer.h"
#include "tools/repack/output.h"
#include "tools/repack/structure.h"
#include "tools/verify/comparison.h"
#include "tools/verify/pairing.h"

#include <stdlib.h>
#include <sys/stat.h>

/* The values of one dataset on their way into the copy. */
typedef struct transfer {
    const hw_dataset *source;
    const hw_storage_plan *plan;
    hw_object_map *map;
    hw_chunk_writer writer;
    hw_sample *sample; /* if a loss is added */
} transfer;

static void write_slab(void *context, const hw_box *box, void *values)
{
    const transfer *self = context;
    hw_redirect(self->map, self->source->type, hw_volume(&box->size), values);
    if (self->sample)
        hw_add_to_sample(self->source, &self->writer.validity, values, hw_volume(&box->size), self->sample);
    hw_write_chunks(&self->writer, box, values);
}

static void recode_values(transfer *self)
{
    const hw_storage_plan *plan = self->plan;
    hw_region region = hw_cover(&self->source->array.shape, &plan->chunk, &plan->written, 1);
    if (plan->setting.mode != H5WARP_LOSSLESS && !plan->already_lossy)
        self->sample = hw_new_sample(plan->bytes / (double)self->source->array.element_size);
    hw_read_slabs(self->source, &region, !plan->written.whole, write_slab, self);
    if (self->sample)
        hw_warn_of_coarse_bound(self->source, plan->setting, self->sample);
    free(self->sample);
    free(region.indices);
}

static void copy_stored_chunks(const transfer *self)
{
    const hw_dataset *source = self->source;
    const hw_region *written = &self->plan->written;
    for (hsize_t n = 0; n < written->count; n++) {
        hw_box box = hw_region_chunk(written, &source->array.shape, n);
        hw_stored_chunk chunk;
        const char *damage = hw_read_stored(source, &box, &chunk);
        if (damage)
            hw_die("cannot read the chunk at (%s) of %s in %s: %s",
                   hw_join(box.size.rank, box.start, ", ").text, source->object->path,
                   source->inventory->path, damage);
        hw_must(H5Dwrite_chunk(self->writer.copy, H5P_DEFAULT, chunk.skipped, box.start, chunk.size,
                               chunk.bytes));
        free(chunk.bytes);
        hw_progress_add(hw_bytes(&box.size, source->array.element_size));
    }
}

static void add_row(hw_table *table, const hw_dataset *source, const hw_storage_plan *plan, double stored)
{
    hw_words bound = plan->already_lossy ? source->loss : hw_setting_words(plan->setting);
    bool chunked = plan->route != HW_ROUTE_PLAIN || source->layout == H5D_CHUNKED;
    hw_table_add(table,
                 (const char *[]){source->object->path, hw_size_words(plan->bytes).text,
                                  hw_size_words(stored).text, hw_ratio_words(plan->bytes, stored).text,
                                  chunked ? hw_join(plan->chunk.rank, plan->chunk.extent, "x").text : "-",
                                  bound.text, plan->note});
}

static void copy_dataset(hw_object_map *map, const hw_object *object, const hw_storage_plan *plan,
                         const char *output_path, hw_table *table)
{
    HW_SCOPED_DATASET source = hw_dataset_open(map->source, object);
    hw_doing("write %s to %s", object->path, output_path);
    HW_SCOPED copy = source.indirect
                         ? hw_open_with_large_cache(map->file, object->path,
                                                    hw_bytes(&plan->chunk, source.array.element_size))
                         : hw_open_address(map->file, map->addresses[object->index]);
    transfer self = {&source, plan, map, hw_make_chunk_writer(&source, plan, copy), NULL};
    if (plan->loss_record)
        hw_set_attribute_text(copy, HW_LOSS_ATTRIBUTE, plan->loss_record);
    if (plan->route == HW_ROUTE_KEEP_CHUNKS)
        copy_stored_chunks(&self);
    else if (plan->route != HW_ROUTE_KEEP_OBJECT && plan->written.count > 0)
        recode_values(&self);
    add_row(table, &source, plan, (double)H5Dget_storage_size(copy));
}

/* ---- Reading the copy back ---- */

/* HDF5 rebuilds variable-length values and references as it writes them, and has damaged nested ones without
 * reporting an error. Other values are copied as bytes, or coded under checks of their own. */
static bool needs_reading_back(const hw_dataset *dataset)
{
    return dataset->indirect && dataset->layout != H5D_VIRTUAL && H5Tis_variable_str(dataset->type) <= 0;
}

static _Noreturn void refuse_damaged_copy(const hw_inventory *input, const char *place, const char *what)
{
    hw_die("cannot copy %s in %s: read back, the copy is wrong (%s); try h5warp built against a later HDF5",
           place, input->path, what);
}

static void check_values(const hw_inventory *input, const hw_object *object, const hw_inventory *output,
                         const hw_object *counterpart)
{
    HW_SCOPED_DATASET original = hw_dataset_open(input, object);
    if (!needs_reading_back(&original))
        return;
    HW_SCOPED_DATASET copy = hw_dataset_open(output, counterpart);
    hw_comparison result = hw_compare(&original, &copy);
    if (result.unreadable || result.errors.mismatches > 0)
        refuse_damaged_copy(input, object->path, result.unreadable ? result.unreadable : "the values differ");
}

static void check_copy(const hw_inventory *input, const char *hidden_path, const char *output_path)
{
    hw_inventory output = hw_inventory_open(hidden_path);
    output.path = output_path;
    hw_pairing pairing = hw_pair_files(input, &output);
    if (pairing.difference_count > 0)
        refuse_damaged_copy(input, pairing.differences[0].place, pairing.differences[0].what);
    for (size_t i = 0; i < input->object_count; i++)
        if (input->objects[i]->kind == H5O_TYPE_DATASET)
            check_values(input, input->objects[i], &output, pairing.counterparts[i]);
    hw_free_pairing(&pairing);
    hw_inventory_close(&output);
}

/* ---- The whole file ---- */

static size_t user_block_size(hid_t file)
{
    HW_SCOPED creation = hw_must(H5Fget_create_plist(file));
    hsize_t size = 0;
    hw_must(H5Pget_userblock(creation, &size));
    return size;
}

double hw_file_size(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? (double)status.st_size : 0;
}

const char *hw_why_larger(const char *input_path)
{
    return hw_format_of(input_path) == HW_FORMAT_NETCDF3
               ? "; netCDF-4 takes up to a few KiB to describe each variable, which outweighs small ones"
               : "";
}

char *hw_history_line_for(const hw_command_line *request, const char *input_path)
{
    char *options = hw_spell_options(request), *line = hw_history_line(options, input_path);
    free(options);
    return line;
}

static void print_summary(hw_table *table, const char *input_path, const char *output_path)
{
    double before = hw_file_size(input_path), after = hw_file_size(output_path);
    hw_table_print(table);
    putchar('\n');
    hw_print_text(stdout, input_path);
    printf(" (%s) -> ", hw_size_words(before).text);
    hw_print_text(stdout, output_path);
    printf(" (%s), ratio %s\n", hw_size_words(after).text, hw_ratio_words(before, after).text);
    if (after > before)
        hw_warn("%s is larger than %s, so converting it saved no space%s", output_path, input_path,
                hw_why_larger(input_path));
}

static void copy_datasets(hw_object_map *map, const hw_storage_plan *plans, size_t count,
                          const char *output_path, hw_table *table)
{
    double bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += plans[i].route == HW_ROUTE_KEEP_OBJECT ? 0 : plans[i].bytes;
    hw_progress_start("repacking", bytes);
    hw_table_add(table, (const char *[]){"dataset", "size", "stored", "ratio", "chunks", "bound", ""});
    for (size_t i = 0; i < count; i++)
        if (map->source->objects[i]->kind == H5O_TYPE_DATASET)
            copy_dataset(map, map->source->objects[i], &plans[i], output_path, table);
}

/* Writes the whole copy to `hidden_path` and closes it. Adds a row for each dataset to `table`. */
static void write_copy(const hw_command_line *request, hw_inventory *input, const char *hidden_path,
                       const char *output_path, hw_table *table)
{
    size_t planned = input->object_count; /* copying may add types that have no name */
    hw_storage_plan *plans = hw_make_plans(request, input);
    char *history_line = hw_keeps_record(request, input) ? hw_history_line_for(request, input->path) : NULL;
    hw_object_map map = hw_copy_structure(input, plans, history_line, hidden_path, output_path);
    free(history_line);
    copy_datasets(&map, plans, planned, output_path, table);
    if (map.dangling > 0)
        hw_warn("%zu references in %s lead to objects that no longer exist; they are null in %s",
                map.dangling, input->path, output_path);
    hw_doing("write %s", output_path);
    /* With an object still open, closing the file would quietly leave it unfinished. */
    if (hw_must(H5Fget_obj_count(map.file, H5F_OBJ_ALL)) != 1)
        hw_die_doing("an object in it is still open");
    hw_must(H5Fclose(map.file));
    free(map.addresses);
    hw_free_plans(plans, planned);
}

void hw_repack_file(const hw_command_line *request, const char *input_path, const char *output_path,
                    bool replace, const char *mirrored, hw_table *table)
{
    hw_start_readers(input_path);
    const char *hidden_path = hw_output_begin(output_path, input_path, replace);
    hw_inventory input = hw_inventory_open(input_path);
    if (input.netcdf3)
        hw_warn_of_repairs(input.netcdf3);
    hw_refuse_to_replace_neighbour(&input, output_path);
    write_copy(request, &input, hidden_path, output_path, table);
    hw_stop_readers();
    check_copy(&input, hidden_path, output_path);
    hw_warn_of_lost_neighbours(&input, output_path, mirrored);
    hw_output_finish(user_block_size(input.file));
    hw_inventory_close(&input);
}

int hw_repack(const hw_command_line *request)
{
    const char *input_path = request->files[0], *output_path = request->files[1];
    if (hw_is_folder(input_path))
        return hw_repack_folder(request);
    hw_table table = {.alignment = HW_DATASET_COLUMNS};
    hw_remove_leftovers_of(output_path);
    hw_repack_file(request, input_path, output_path, request->force, NULL, &table);
    hw_warn_of_unmet_rules(request, input_path);
    print_summary(&table, input_path, output_path);
    return HW_EXIT_SUCCESS;
}
