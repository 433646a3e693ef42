/* Checks one file for damage: opens all its objects and attributes, and tests its chunks' checksums. */
#include "tools/cli/progress.h"
#include "tools/cli/table.h"
#include "tools/file/attributes.h"
#include "tools/file/references.h"
#include "tools/file/stored.h"
#include "tools/verify/reports.h"

#include <inttypes.h>
#include <stdlib.h>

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

static void print_damaged(const hw_dataset *dataset, const hw_box *box, const char *damage)
{
    char *line = hw_format("%s: chunk at (%s) is damaged: %s", dataset->object->path,
                           hw_join(box->size.rank, box->start, ", ").text, damage);
    hw_progress_clear();
    hw_print_text(stdout, line);
    putchar('\n');
    free(line);
}

static json_t *describe_damage(const hw_box *box, const char *damage)
{
    json_t *start = json_array();
    for (int axis = 0; axis < box->size.rank; axis++)
        hw_json_append(start, json_integer((json_int_t)box->start[axis]));
    return json_pack("{so so}", "start", start, "cause", hw_json_text(damage));
}

static tally check_chunks(const hw_dataset *dataset, json_t *damaged, bool name_damaged)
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
            hw_json_append(damaged, describe_damage(&box, damage));
        if (damage && name_damaged)
            print_damaged(dataset, &box, damage);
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

static json_t *conclusion(tally total)
{
    if (total.damaged)
        return json_sprintf("FAILED: %" PRIu64 " of %" PRIu64 " chunks are damaged", total.damaged,
                            total.checked);
    return json_string(total.checked ? "ok: every checksum holds"
                                     : "nothing was checked: no chunk has a checksum");
}

json_t *hw_check_checksums(const char *path, bool name_damaged)
{
    hw_inventory inventory = hw_inventory_open(path);
    hw_start_verifying(&inventory);
    json_t *datasets = json_array();
    tally total = {0};
    for (size_t i = 0; i < inventory.object_count; i++) {
        check_metadata(&inventory, inventory.objects[i]);
        if (inventory.objects[i]->kind != H5O_TYPE_DATASET)
            continue;
        HW_SCOPED_DATASET dataset = hw_dataset_open(&inventory, inventory.objects[i]);
        json_t *damaged = json_array();
        tally counts = check_chunks(&dataset, damaged, name_damaged);
        total.checked += counts.checked;
        total.damaged += counts.damaged;
        char *verdict = verdict_on_chunks(counts);
        // clang-format off
        hw_json_append(datasets, json_pack("{so sb ss sI sI so}",
            "name", hw_json_text(dataset.object->path),
            "ok", counts.damaged == 0,
            "result", verdict,
            "chunks_checked", (json_int_t)counts.checked,
            "chunks_unchecked", (json_int_t)counts.unchecked,
            "damaged", damaged));
        // clang-format on
        free(verdict);
    }
    hw_inventory_close(&inventory);
    return hw_json_must(json_pack("{so sb so so}", "file", hw_json_text(path), "ok", total.damaged == 0,
                                  "result", conclusion(total), "datasets", datasets));
}

void hw_print_checksums(const json_t *report)
{
    hw_table table = {.alignment = "lrl"};
    hw_table_add(&table, (const char *[]){"dataset", "chunks checked", "result"});
    const json_t *datasets = json_object_get(report, "datasets");
    for (size_t i = 0; i < json_array_size(datasets); i++) {
        const json_t *dataset = json_array_get(datasets, i);
        double checked = json_number_value(json_object_get(dataset, "chunks_checked"));
        hw_table_add(&table, (const char *[]){hw_json_text_at(dataset, "name"), hw_exact_number(checked).text,
                                              hw_json_text_at(dataset, "result")});
    }
    if (!json_is_true(json_object_get(report, "ok")))
        putchar('\n');
    hw_table_print(&table);
}
