/* The verify command: compares a copy with its original, or checks one file for damage. */
#include "tools/cli/commands.h"
#include "tools/cli/progress.h"
#include "tools/cli/table.h"
#include "tools/file/attributes.h"
#include "tools/file/neighbours.h"
#include "tools/file/readers.h"
#include "tools/file/references.h"
#include "tools/file/stored.h"
#include "tools/verify/comparison.h"
#include "tools/verify/pairing.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

static bool is_dataset(const hw_object *object)
{
    return object && object->kind == H5O_TYPE_DATASET;
}

static void start_progress(const hw_inventory *inventory)
{
    double bytes = 0;
    for (size_t i = 0; isatty(STDERR_FILENO) && i < inventory->object_count; i++) {
        if (!is_dataset(inventory->objects[i]))
            continue;
        HW_SCOPED_DATASET dataset = hw_dataset_open(inventory, inventory->objects[i]);
        hw_region written = hw_find_written(&dataset);
        bytes += hw_written_bytes(&dataset, &written);
        free(written.indices);
    }
    hw_progress_start("verifying", bytes);
}

/* ---- Two files ---- */

static char *verdict_on(const hw_comparison *result, const hw_dataset *copy)
{
    if (result->unreadable)
        return hw_format("FAILED: unreadable: %s", result->unreadable);
    uint64_t count = result->errors.mismatches;
    if (count == 0)
        return hw_format("ok");
    const char *fault = copy->setting.mode == H5WARP_LOSSLESS ? "changed"
                        : result->errors.changed_meanings == count
                            ? "moved across a valid limit, or to or from a missing value"
                            : "outside the bound";
    return hw_format("FAILED: %" PRIu64 " %s %s, first at (%s)", count, count == 1 ? "value" : "values",
                     fault, hw_join(copy->array.shape.rank, result->first_mismatch, ", ").text);
}

static bool compare_values(hw_table *table, const hw_dataset *original, const hw_dataset *copy)
{
    hw_comparison result = hw_compare(original, copy);
    const hw_errors *errors = &result.errors;
    char largest[64] = "-", psnr[32] = "-";
    if (errors->measured > 0 && !result.unreadable) {
        if (copy->setting.mode == H5WARP_RELATIVE)
            snprintf(largest, sizeof largest, "%.6g (rel %.6g)", errors->largest, errors->largest_share);
        else
            snprintf(largest, sizeof largest, "%.6g", errors->largest);
        snprintf(psnr, sizeof psnr, "%.2f dB", hw_psnr(errors));
    }
    char *verdict = verdict_on(&result, copy);
    hw_table_add(table, (const char *[]){original->object->path, hw_setting_words(copy->setting).text,
                                         largest, psnr, verdict});
    free(verdict);
    bool matches = errors->mismatches == 0 && !result.unreadable;
    free(result.unreadable);
    return matches;
}

static void add_verdict(hw_table *table, const char *place, const char *verdict)
{
    hw_table_add(table, (const char *[]){place, "-", "-", "-", verdict});
}

static bool compare_dataset(hw_table *table, const hw_inventory *originals, const hw_object *object,
                            const hw_inventory *copies, const hw_object *counterpart)
{
    HW_SCOPED_DATASET original = hw_dataset_open(originals, object);
    HW_SCOPED_DATASET copy = hw_dataset_open(copies, counterpart);
    if (original.layout != H5D_VIRTUAL || copy.layout != H5D_VIRTUAL)
        return compare_values(table, &original, &copy);
    /* Its values belong to other datasets, which have their own bounds. */
    add_verdict(table, object->path, "virtual: verify its sources");
    return true;
}

static void print_conclusion(size_t datasets, size_t failures, size_t differences)
{
    putchar('\n');
    if (failures)
        printf("FAILED: %zu of %zu datasets do not match\n", failures, datasets);
    if (differences)
        printf("FAILED: %zu %s in attributes, links, types or shapes\n", differences,
               differences == 1 ? "difference" : "differences");
    if (!failures && !differences)
        puts("ok: every value is within its bound, and attributes, links and types are the same");
}

static int compare_files(const char *original_path, const char *copy_path)
{
    hw_start_readers(original_path);
    hw_inventory originals = hw_inventory_open(original_path), copies = hw_inventory_open(copy_path);
    hw_pairing pairing = hw_pair_files(&originals, &copies);
    hw_warn_of_lost_neighbours(&originals, copy_path);
    start_progress(&originals);
    hw_table table = {.alignment = "llrrl"};
    hw_table_add(&table, (const char *[]){"dataset", "bound", "largest error", "PSNR", "result"});
    size_t datasets = 0, failures = 0, differences = pairing.difference_count;
    for (size_t i = 0; i < originals.object_count; i++) {
        const hw_object *object = originals.objects[i], *counterpart = pairing.counterparts[i];
        if (!is_dataset(object))
            continue;
        datasets++;
        failures += !counterpart || !compare_dataset(&table, &originals, object, &copies, counterpart);
    }
    hw_stop_readers();
    for (size_t i = 0; i < differences; i++) {
        char *verdict = hw_format("FAILED: %s", pairing.differences[i].what);
        add_verdict(&table, pairing.differences[i].place, verdict);
        free(verdict);
    }
    hw_table_print(&table);
    print_conclusion(datasets, failures, differences);
    hw_free_pairing(&pairing);
    hw_inventory_close(&originals);
    hw_inventory_close(&copies);
    return failures || differences ? HW_EXIT_FAILURE : HW_EXIT_SUCCESS;
}

/* ---- One file ---- */

typedef struct tally {
    uint64_t checked, damaged, unchecked;
} tally;

static bool has_checksum(const hw_dataset *dataset, uint32_t skipped)
{
    for (int i = 0; i < dataset->filter_count; i++) {
        H5Z_filter_t id = dataset->filters[i].id;
        if (!(skipped >> i & 1) &&
            (id == H5WARP_FILTER_ID || id == H5Z_FILTER_DEFLATE || id == H5Z_FILTER_FLETCHER32))
            return true;
    }
    return false;
}

static void name_damaged(const hw_dataset *dataset, const hw_box *box, const char *damage)
{
    char *line = hw_format("%s: chunk at (%s) is damaged: %s", dataset->object->path,
                           hw_join(box->size.rank, box->start, ", ").text, damage);
    hw_progress_clear();
    hw_print_text(stdout, line);
    putchar('\n');
    free(line);
}

static tally check_chunks(const hw_dataset *dataset)
{
    tally counts = {0};
    hw_region written = hw_find_written(dataset);
    /* A filter with no checksum still finds some damage, by failing to decode. */
    if (dataset->filter_count == 0) {
        counts.unchecked = written.count;
        hw_progress_add(hw_written_bytes(dataset, &written));
    } else if (written.count > 0) {
        hw_require_filters(dataset);
    }
    for (hsize_t n = counts.unchecked; n < written.count; n++) {
        hw_box box = hw_region_chunk(&written, &dataset->array.shape, n);
        hw_stored_chunk chunk;
        const char *damage = hw_read_stored(dataset, &box, &chunk);
        if (damage)
            name_damaged(dataset, &box, damage);
        counts.damaged += damage != NULL;
        ++*(damage || has_checksum(dataset, chunk.skipped) ? &counts.checked : &counts.unchecked);
        free(chunk.bytes);
        hw_progress_add(hw_bytes(&box.size, dataset->array.element_size));
    }
    free(written.indices);
    return counts;
}

static char *verdict_on_chunks(tally counts)
{
    if (counts.damaged)
        return hw_format("FAILED: %" PRIu64 " damaged", counts.damaged);
    if (counts.checked && counts.unchecked)
        return hw_format("ok, but %" PRIu64 " more are stored raw, with no checksum", counts.unchecked);
    return hw_format("%s", counts.checked ? "ok" : counts.unchecked ? "no checksums" : "nothing stored");
}

static herr_t read_attribute(hid_t object, const char *name, const H5A_info_t *info, void *unused)
{
    (void)info, (void)unused;
    hw_attribute attribute = hw_read_attribute(object, name);
    hw_free_attribute(&attribute);
    return 0;
}

/* Dies if the object or one of its attributes cannot be opened. */
static void check_metadata(const hw_inventory *inventory, const hw_object *object)
{
    hw_doing("read %s in %s", object->path, inventory->path);
    HW_SCOPED id = hw_open_address(inventory->file, object->address);
    if (object->kind == H5O_TYPE_NAMED_DATATYPE)
        hw_require_known_type(id);
    hw_doing("read the attributes of %s in %s", object->path, inventory->path);
    hw_must(H5Aiterate2(id, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, read_attribute, NULL));
}

static int check_file(const char *path)
{
    hw_inventory inventory = hw_inventory_open(path);
    start_progress(&inventory);
    hw_table table = {.alignment = "lrl"};
    hw_table_add(&table, (const char *[]){"dataset", "chunks checked", "result"});
    tally total = {0};
    for (size_t i = 0; i < inventory.object_count; i++) {
        check_metadata(&inventory, inventory.objects[i]);
        if (!is_dataset(inventory.objects[i]))
            continue;
        HW_SCOPED_DATASET dataset = hw_dataset_open(&inventory, inventory.objects[i]);
        tally counts = check_chunks(&dataset);
        total.checked += counts.checked;
        total.damaged += counts.damaged;
        char *verdict = verdict_on_chunks(counts);
        hw_table_add(&table, (const char *[]){dataset.object->path,
                                              hw_exact_number((double)counts.checked).text, verdict});
        free(verdict);
    }
    if (total.damaged)
        putchar('\n');
    hw_table_print(&table);
    if (total.damaged)
        printf("\nFAILED: %" PRIu64 " of %" PRIu64 " chunks are damaged\n", total.damaged, total.checked);
    else
        puts(total.checked ? "\nok: every checksum holds" : "\nnothing was checked: no chunk has a checksum");
    hw_inventory_close(&inventory);
    return total.damaged ? HW_EXIT_FAILURE : HW_EXIT_SUCCESS;
}

int hw_verify(const hw_command_line *request)
{
    return request->file_count == 1 ? check_file(request->files[0])
                                    : compare_files(request->files[0], request->files[1]);
}
