#include "tools/repack/plan.h"

#include "base/threads.h"
#include "tools/cli/message.h"
#include "tools/cli/progress.h"
#include "tools/file/readers.h"
#include "tools/file/stored.h"
#include "tools/repack/chunking.h"
#include "tools/repack/coordinates.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* The index that chunks need takes this much, so a smaller dataset cannot gain. */
#define SMALLEST_CHUNKED_BYTES 2048

typedef struct planner {
    const hw_command_line *request;
    const hw_rule **named_bounds, **named_chunks;
    const hw_rule *default_bound;
    bool *coordinates;  /* NULL if there is no default bound */
    uint64_t ranks_met; /* a bit for each rank that some dataset has */
    bool default_bound_met;
} planner;

/* ---- The range of a dataset ---- */

typedef struct range_scan {
    const h5warp_field *number;
    hw_markers markers;
    hw_range range;
    const void *slab;
    size_t count;
    hw_range *parts;
} range_scan;

static void scan_part(void *context, size_t part)
{
    const range_scan *scan = context;
    size_t end = hw_least(scan->count, (part + 1) * HW_NUMBERS_PER_TASK);
    hw_range range = scan->range;
    for (size_t first = part * HW_NUMBERS_PER_TASK; first < end; first += HW_NUMBERS_PER_LOAD) {
        double values[HW_NUMBERS_PER_LOAD];
        size_t count = hw_least(HW_NUMBERS_PER_LOAD, end - first);
        hw_load_numbers(scan->number, scan->slab, first, count, values);
        hw_widen(&range, &scan->markers, values, count);
    }
    scan->parts[part] = range;
}

static void scan_slab(void *context, const hw_box *box, void *values)
{
    range_scan *scan = context;
    scan->slab = values;
    scan->count = hw_volume(&box->size) * scan->number->count;
    size_t parts = hw_divide_up(scan->count, HW_NUMBERS_PER_TASK);
    scan->parts = hw_allocate(parts, sizeof *scan->parts);
    hw_parallel(parts, scan_part, scan);
    for (size_t i = 0; i < parts; i++)
        hw_join_ranges(&scan->range, scan->parts[i]);
    free(scan->parts);
}

/* 0 for a dataset with fewer than two different values. */
static double fraction_of_range(const hw_dataset *dataset, const hw_storage_plan *plan, double fraction)
{
    range_scan scan = {
        .number = &dataset->number, .markers = hw_find_markers(dataset), .range = HW_EMPTY_RANGE};
    const hw_shape *shape = &dataset->array.shape;
    hw_region region = plan->written.whole ? hw_whole_region(shape, &dataset->array.grain) : plan->written;
    hw_progress_start("finding a range", plan->bytes);
    hw_read_slabs(dataset, &region, false, scan_slab, &scan);
    double width = scan.range.greatest - scan.range.least;
    if (!(width > 0))
        return 0;
    return isinf(width) ? fmin(DBL_MAX, fraction * scan.range.greatest - fraction * scan.range.least)
                        : fraction * width;
}

/* ---- Settings ---- */

static const hw_rule *bound_rule(planner *self, const hw_dataset *dataset, hw_storage_plan *plan)
{
    const hw_rule *rule = self->named_bounds[dataset->object->index];
    bool named = rule != NULL;
    rule = named ? rule : self->default_bound;
    if (!rule || rule->kind == HW_RULE_LOSSLESS)
        return NULL;
    const char *obstacle = dataset->layout == H5D_VIRTUAL   ? "virtual"
                           : !dataset->floating             ? "not floating-point"
                           : dataset->array.shape.rank == 0 ? "scalar"
                                                            : NULL;
    if (obstacle) {
        if (named && !strpbrk(rule->name, "*?["))
            hw_warn("%s is %s, so %s does not apply to it", dataset->object->path, obstacle,
                    hw_rule_option(rule));
        plan->note = obstacle;
        return NULL;
    }
    if (!named && self->coordinates[dataset->object->index]) {
        plan->note = "coordinate";
        return NULL;
    }
    self->default_bound_met |= !named;
    return rule;
}

static hw_setting asked_setting(planner *self, const hw_dataset *dataset, hw_storage_plan *plan)
{
    const hw_rule *rule = bound_rule(self, dataset, plan);
    if (!rule)
        return (hw_setting){H5WARP_LOSSLESS, 0};
    if (rule->kind != HW_RULE_RANGE)
        return (hw_setting){rule->kind == HW_RULE_ABS ? H5WARP_ABSOLUTE : H5WARP_RELATIVE, rule->bound};
    double bound = fraction_of_range(dataset, plan, rule->bound);
    if (bound == 0)
        plan->note = "no range";
    return (hw_setting){bound > 0 ? H5WARP_ABSOLUTE : H5WARP_LOSSLESS, bound};
}

/* Returns whether a dataset that is lossy already keeps its setting. */
static bool keeps_old_loss(const planner *self, const hw_dataset *dataset, hw_storage_plan *plan)
{
    hw_setting old = dataset->setting, asked = plan->setting;
    if (old.mode == H5WARP_LOSSLESS && dataset->lossy_filter < 0)
        return false;
    if (asked.mode == H5WARP_LOSSLESS || (asked.mode == old.mode && asked.bound == old.bound)) {
        plan->setting = old;
        plan->already_lossy = true;
        plan->note = "already lossy";
        return true;
    }
    if (!self->request->force)
        hw_die(
            "%s is already lossy (%s), and the error of %s would add to that; repack the original instead, "
            "leave it as it is with --lossless, or insist with --force",
            dataset->object->path,
            dataset->lossy_filter < 0 ? hw_setting_words(old).text
                                      : dataset->filters[dataset->lossy_filter].name,
            hw_setting_words(asked).text);
    plan->note = "adds to an earlier loss";
    return false;
}

/* ---- Chunks ---- */

static const hw_rule *chunk_rule(planner *self, const hw_dataset *dataset)
{
    int rank = dataset->array.shape.rank;
    const hw_rule *named = self->named_chunks[dataset->object->index];
    if (named && named->chunk.rank == rank)
        return named;
    if (named && !strpbrk(named->name, "*?["))
        hw_die_of_usage("--chunks %s: %s has %d axes, not %d",
                        hw_join(named->chunk.rank, named->chunk.extent, "x").text, dataset->object->path,
                        rank, named->chunk.rank);
    const hw_rules *rules = &self->request->chunks;
    for (size_t i = 0; i < rules->count; i++)
        if (!rules->items[i].name && rules->items[i].chunk.rank == rank)
            return &rules->items[i];
    return NULL;
}

static hw_shape asked_chunk(const hw_dataset *dataset, const hw_rule *rule)
{
    hw_shape chunk = rule->chunk;
    for (int axis = 0; axis < chunk.rank; axis++) {
        hsize_t limit = dataset->array.limit.extent[axis];
        chunk.extent[axis] = hw_least(chunk.extent[axis], limit ? limit : 1);
    }
    double bytes = hw_bytes(&chunk, dataset->array.element_size);
    if (bytes > (double)H5WARP_MAX_CHUNK_BYTES)
        hw_die_of_usage("--chunks: a chunk of %s would be %s, over the limit of 2 GiB; about 4 MiB is best",
                        dataset->object->path, hw_size_words(bytes).text);
    return chunk;
}

/* New chunks that would straddle written and unwritten ones are given up for the old. */
static hw_shape best_chunk(const hw_dataset *dataset, const hw_region *written)
{
    hw_shape chunk = hw_choose_chunk(&dataset->array);
    if (written->whole || written->count == 0)
        return chunk;
    const hw_shape *shape = &dataset->array.shape;
    hw_region cover = hw_cover(shape, &chunk, written, 1);
    bool exact = hw_region_elements(&cover, shape) == hw_region_elements(written, shape);
    free(cover.indices);
    bool old_fits = hw_bytes(&dataset->chunk, dataset->array.element_size) <= (double)H5WARP_MAX_CHUNK_BYTES;
    return exact || !old_fits ? chunk : dataset->chunk;
}

/* ---- The whole plan ---- */

static hw_route choose_route(const planner *self, const hw_dataset *dataset, hw_storage_plan *plan,
                             bool shape_asked)
{
    const hw_array *array = &dataset->array;
    if (dataset->layout == H5D_VIRTUAL) {
        plan->note = "virtual";
        return HW_ROUTE_PLAIN;
    }
    if (array->shape.rank == 0)
        return HW_ROUTE_PLAIN;
    /* A filter would see only the pointers. Those of a dataset that was compressed still are. */
    if (dataset->indirect) {
        plan->note = "variable-length or references";
        return dataset->filter_count ? HW_ROUTE_GZIP : HW_ROUTE_PLAIN;
    }
    bool small = hw_bytes(&array->shape, array->element_size) < SMALLEST_CHUNKED_BYTES &&
                 hw_same_shape(&array->shape, &array->limit);
    if (small && dataset->layout != H5D_CHUNKED && plan->setting.mode == H5WARP_LOSSLESS && !shape_asked)
        return HW_ROUTE_PLAIN;
    if (self->request->gzip)
        return HW_ROUTE_GZIP;
    if (!keeps_old_loss(self, dataset, plan))
        return HW_ROUTE_H5WARP;
    if (shape_asked && !hw_same_shape(&plan->chunk, &dataset->chunk))
        return HW_ROUTE_H5WARP;
    return dataset->lossy_filter < 0 ? HW_ROUTE_KEEP_CHUNKS : HW_ROUTE_KEEP_OBJECT;
}

static hw_storage_plan plan_dataset(planner *self, const hw_dataset *dataset)
{
    hw_storage_plan plan = {.written = hw_find_written(dataset), .note = ""};
    plan.bytes = hw_written_bytes(dataset, &plan.written);
    if (plan.written.count > 0)
        hw_require_filters(dataset);
    plan.setting = asked_setting(self, dataset, &plan);

    int rank = dataset->array.shape.rank;
    const hw_rule *rule = chunk_rule(self, dataset);
    self->ranks_met |= (uint64_t)1 << rank;
    /* Larger chunks would take in unwritten ones, whose variable-length fill value HDF5 cannot read. */
    if (dataset->indirect && !plan.written.whole && plan.written.count > 0)
        rule = NULL;
    if (rule)
        plan.chunk = asked_chunk(dataset, rule);
    plan.route = choose_route(self, dataset, &plan, rule != NULL);

    bool chunked = dataset->layout == H5D_CHUNKED;
    if (rule && (plan.route != HW_ROUTE_PLAIN || chunked))
        return plan;
    if (plan.route == HW_ROUTE_H5WARP || (plan.route == HW_ROUTE_GZIP && !chunked))
        plan.chunk = best_chunk(dataset, &plan.written);
    else
        plan.chunk = chunked ? dataset->chunk : hw_ones(rank);
    return plan;
}

/* An option that changed nothing is most likely a mistake. */
static void check_defaults_met(const planner *self, const hw_inventory *inventory)
{
    const hw_rules *rules = &self->request->chunks;
    for (size_t i = 0; i < rules->count; i++) {
        const hw_shape *chunk = &rules->items[i].chunk;
        if (!(self->ranks_met >> chunk->rank & 1))
            hw_die_of_usage("--chunks %s: no dataset in %s has that many axes",
                            hw_join(chunk->rank, chunk->extent, "x").text, inventory->path);
    }
    if (self->default_bound && !self->default_bound_met)
        hw_warn("%s with no name applies to no dataset in %s; it is for floating-point data other than "
                "coordinates",
                hw_rule_option(self->default_bound), inventory->path);
}

hw_storage_plan *hw_make_plans(const hw_command_line *request, const hw_inventory *inventory)
{
    planner self = {.request = request,
                    .named_bounds = hw_match_rules(&request->bounds, inventory),
                    .named_chunks = hw_match_rules(&request->chunks, inventory)};
    for (size_t i = 0; i < request->bounds.count; i++)
        if (!request->bounds.items[i].name)
            self.default_bound = &request->bounds.items[i];
    if (self.default_bound)
        self.coordinates = hw_find_coordinates(inventory);

    hw_storage_plan *plans = hw_allocate(inventory->object_count, sizeof *plans);
    for (size_t i = 0; i < inventory->object_count; i++) {
        if (inventory->objects[i]->kind != H5O_TYPE_DATASET)
            continue;
        HW_SCOPED_DATASET dataset = hw_dataset_open(inventory, inventory->objects[i]);
        plans[i] = plan_dataset(&self, &dataset);
    }
    check_defaults_met(&self, inventory);
    free(self.named_bounds);
    free(self.named_chunks);
    free(self.coordinates);
    return plans;
}

void hw_free_plans(hw_storage_plan *plans, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(plans[i].written.indices);
    free(plans);
}
