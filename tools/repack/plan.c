/* Chooses each dataset's route and chunks, from the command line and from what other software needs of it. */
#include "tools/repack/plan.h"

#include "tools/cli/message.h"
#include "tools/file/stored.h"
#include "tools/repack/bounds.h"
#include "tools/repack/chunking.h"

#include <stdlib.h>

/* A chunked dataset has at least one node of HDF5's version 1 B-tree, which takes this much. */
#define INDEX_BYTES 1576.0
#define INDEX_BYTES_PER_AXIS 520.0

/* Programs read the coordinates as they open a file, so those up to this size get no filter that needs a
 * plugin. */
#define SMALL_COORDINATE_BYTES (1.0 * HW_MIB)

/* Of those, the ones from this size on are worth compressing with gzip. */
#define DEFLATED_COORDINATE_BYTES (64.0 * 1024)

typedef struct planner {
    const hw_command_line *request;
    const hw_rule **named_bounds, **named_chunks; /* by the object's index, like `roles` */
    hw_role *roles;
    const hw_rule *default_bound;
    uint64_t ranks_met; /* a bit for each rank that some dataset has */
    bool default_bound_met;
} planner;

/* Too small to pay for an index of chunks, and unable to grow. */
static bool is_tiny(const hw_array *array)
{
    return hw_bytes(&array->shape, array->element_size) <
               INDEX_BYTES + INDEX_BYTES_PER_AXIS * array->shape.rank &&
           hw_same_shape(&array->shape, &array->limit);
}

/* ---- Settings ---- */

static void choose_setting(planner *self, const hw_dataset *dataset, hw_storage_plan *plan)
{
    size_t index = dataset->object->index;
    const hw_rule *rule = self->named_bounds[index] ? self->named_bounds[index] : self->default_bound;
    if (rule && hw_bound_applies(rule, dataset, self->roles[index], plan)) {
        self->default_bound_met |= !rule->name;
        if (is_tiny(&dataset->array) && !hw_names_one_dataset(rule))
            plan->note = "too small to gain";
        else
            hw_set_bound(rule, dataset, plan);
    }
    hw_heed_earlier_loss(dataset, self->request->force, plan);
}

/* A loss is recorded wherever the copy's filters would not tell the whole of it, or `always`. */
static char *loss_record(const hw_dataset *dataset, const hw_storage_plan *plan, bool always)
{
    if (plan->already_lossy) {
        bool drops_filter = dataset->filter_setting.mode != H5WARP_LOSSLESS
                                ? plan->route == HW_ROUTE_GZIP
                                : dataset->lossy_filter >= 0 && plan->route != HW_ROUTE_KEEP_OBJECT;
        bool has_filter = dataset->filter_setting.mode != H5WARP_LOSSLESS || dataset->lossy_filter >= 0;
        return drops_filter || (always && has_filter) ? hw_format("%s", dataset->loss.text) : NULL;
    }
    bool filter_tells_all = plan->route == HW_ROUTE_H5WARP && !*dataset->loss.text;
    if (plan->setting.mode == H5WARP_LOSSLESS || (filter_tells_all && !always))
        return NULL;
    return hw_format("%s", hw_add_loss(dataset->loss.text, plan->setting).text);
}

/* ---- Chunks ---- */

/* A rule with a name comes first, then a shape with as many axes as the dataset, and then `keep`. */
static const hw_rule *chunk_rule(const planner *self, const hw_dataset *dataset)
{
    int rank = dataset->array.shape.rank;
    const hw_rule *named = self->named_chunks[dataset->object->index], *keep = NULL;
    if (named && (named->keep_chunks || named->chunk.rank == rank))
        return named;
    if (named && hw_names_one_dataset(named))
        hw_die_of_usage("--chunks %s: %s has %d axes, not %d",
                        hw_join(named->chunk.rank, named->chunk.extent, "x").text, dataset->object->path,
                        rank, named->chunk.rank);
    const hw_rules *rules = &self->request->chunks;
    for (const hw_rule *rule = rules->items; rule < rules->items + rules->count; rule++) {
        if (!rule->name && rule->keep_chunks)
            keep = rule;
        else if (!rule->name && rule->chunk.rank == rank)
            return rule;
    }
    return keep;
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

static bool codec_takes_old_chunk(const hw_dataset *dataset)
{
    return hw_bytes(&dataset->chunk, dataset->array.element_size) <= (double)H5WARP_MAX_CHUNK_BYTES;
}

/* Unwritten chunks must stay unwritten, so the old shape stays if a new chunk would hold some of each kind.
 */
static hw_shape adapted_chunk(const hw_dataset *dataset, const hw_region *written)
{
    hw_shape chunk = hw_adapt_chunk(&dataset->array, &dataset->chunk);
    if (written->whole || written->count == 0 || hw_same_shape(&chunk, &dataset->chunk))
        return chunk;
    const hw_shape *shape = &dataset->array.shape;
    hw_region cover = hw_cover(shape, &chunk, written, 1);
    bool exact = hw_region_elements(&cover, shape) == hw_region_elements(written, shape);
    free(cover.indices);
    return exact || !codec_takes_old_chunk(dataset) ? chunk : dataset->chunk;
}

/* For a dataset that no rule gives a shape. */
static hw_shape choose_chunk(const hw_dataset *dataset, const hw_storage_plan *plan, bool keep)
{
    bool coded = plan->route == HW_ROUTE_H5WARP || plan->route == HW_ROUTE_GZIP;
    if (dataset->layout != H5D_CHUNKED)
        return coded ? hw_new_chunk(&dataset->array) : hw_ones(dataset->array.shape.rank);
    if (coded && !keep && !dataset->indirect)
        return adapted_chunk(dataset, &plan->written);
    if (plan->route == HW_ROUTE_H5WARP && !codec_takes_old_chunk(dataset))
        hw_die("the chunks of %s cannot be kept, since they are over the limit of 2 GiB; give it others with "
               "--chunks NAME=SHAPE",
               dataset->object->path);
    return dataset->chunk;
}

/* ---- Routes ---- */

/* Keeps a dataset as it is stored, unless that takes a filter which some HDF5 may lack. */
static hw_route route_without_plugin(const hw_dataset *dataset, bool rechunked)
{
    for (int i = 0; i < dataset->filter_count; i++) {
        H5Z_filter_t id = dataset->filters[i].id;
        if (id != H5Z_FILTER_DEFLATE && id != H5Z_FILTER_SHUFFLE && id != H5Z_FILTER_FLETCHER32)
            return HW_ROUTE_GZIP;
    }
    return rechunked ? HW_ROUTE_GZIP : dataset->filter_count ? HW_ROUTE_KEEP_CHUNKS : HW_ROUTE_PLAIN;
}

/* `rechunked` says that a rule asks for chunks which the dataset does not have. */
static hw_route choose_route(const planner *self, const hw_dataset *dataset, hw_storage_plan *plan,
                             bool rechunked)
{
    hw_role role = self->roles[dataset->object->index];
    hw_route coded = self->request->gzip ? HW_ROUTE_GZIP : HW_ROUTE_H5WARP;
    if (dataset->layout == H5D_VIRTUAL) {
        plan->note = "virtual";
        return HW_ROUTE_PLAIN;
    }
    if (dataset->array.shape.rank == 0)
        return HW_ROUTE_PLAIN;
    /* A filter sees only the pointers to such values. If the input compressed those, gzip still does. */
    if (dataset->indirect) {
        plan->note = "variable-length or references";
        return dataset->filter_count ? HW_ROUTE_GZIP : HW_ROUTE_PLAIN;
    }
    if (plan->setting.mode != H5WARP_LOSSLESS)
        return coded;
    if (dataset->lossy_filter >= 0 || dataset->filter_setting.mode != H5WARP_LOSSLESS) {
        if (self->request->gzip || rechunked || (dataset->lossy_filter < 0 && plan->level != dataset->level))
            return coded;
        return dataset->lossy_filter >= 0 ? HW_ROUTE_KEEP_OBJECT : HW_ROUTE_KEEP_CHUNKS;
    }
    if (role == HW_ROLE_PYTABLES_INDEX) {
        plan->note = "part of a PyTables index";
        return route_without_plugin(dataset, false);
    }
    if (role == HW_ROLE_COORDINATE && plan->bytes <= SMALL_COORDINATE_BYTES) {
        plan->note = plan->already_lossy ? plan->note : "coordinate";
        bool worth_gzip = dataset->filter_count == 0 && plan->bytes >= DEFLATED_COORDINATE_BYTES;
        return worth_gzip ? HW_ROUTE_GZIP : route_without_plugin(dataset, rechunked);
    }
    return is_tiny(&dataset->array) && !rechunked ? route_without_plugin(dataset, false) : coded;
}

/* ---- The whole plan ---- */

static hw_storage_plan plan_dataset(planner *self, const hw_dataset *dataset)
{
    hw_storage_plan plan = {.written = hw_find_written(dataset), .note = ""};
    plan.bytes = hw_written_bytes(dataset, &plan.written);
    if (plan.written.count > 0)
        hw_require_filters(dataset);
    self->ranks_met |= (uint64_t)1 << dataset->array.shape.rank;
    choose_setting(self, dataset, &plan);
    plan.level = plan.already_lossy && !self->request->level_given ? dataset->level : self->request->level;

    /* PyTables checks the chunks of an index against its attributes. And larger chunks of variable-length
     * values would take in unwritten ones, whose fill value HDF5 cannot read. */
    hw_role role = self->roles[dataset->object->index];
    bool fixed = role == HW_ROLE_PYTABLES_INDEX ||
                 (dataset->indirect && !plan.written.whole && plan.written.count > 0);
    const hw_rule *rule = chunk_rule(self, dataset);
    bool shape_asked = rule && !rule->keep_chunks && !fixed, chunked = dataset->layout == H5D_CHUNKED;
    if (shape_asked)
        plan.chunk = asked_chunk(dataset, rule);
    plan.route = choose_route(self, dataset, &plan,
                              shape_asked && !(chunked && hw_same_shape(&plan.chunk, &dataset->chunk)));
    /* A query reads a PyTables table chunk by chunk. */
    if (!shape_asked || (plan.route == HW_ROUTE_PLAIN && !chunked))
        plan.chunk = choose_chunk(dataset, &plan, rule || fixed || role == HW_ROLE_PYTABLES_TABLE);

    if (plan.already_lossy && plan.route != HW_ROUTE_GZIP)
        plan.setting = dataset->filter_setting;
    plan.loss_record = loss_record(dataset, &plan, hw_keeps_record(self->request, dataset->inventory));
    return plan;
}

/* An option that changed nothing is most likely a mistake. */
static void mark_defaults_met(const planner *self, const hw_inventory *inventory)
{
    const hw_rules *chunks = &self->request->chunks, *bounds = &self->request->bounds;
    for (hw_rule *rule = chunks->items; rule < chunks->items + chunks->count; rule++) {
        bool rank_met = rule->keep_chunks || (self->ranks_met >> rule->chunk.rank & 1);
        if (!rank_met && !rule->optional)
            hw_die_of_usage("--chunks %s: no dataset in %s has that many axes",
                            hw_join(rule->chunk.rank, rule->chunk.extent, "x").text, inventory->path);
        if (!rule->name)
            rule->met = rank_met;
    }
    for (hw_rule *rule = bounds->items; rule < bounds->items + bounds->count; rule++)
        if (!rule->name)
            rule->met = self->default_bound_met;
}

bool hw_keeps_record(const hw_command_line *request, const hw_inventory *inventory)
{
    return request->record || inventory->netcdf3;
}

hw_storage_plan *hw_make_plans(const hw_command_line *request, const hw_inventory *inventory)
{
    planner self = {.request = request,
                    .named_bounds = hw_match_rules(&request->bounds, inventory),
                    .named_chunks = hw_match_rules(&request->chunks, inventory)};
    for (size_t i = 0; i < request->bounds.count; i++)
        if (!request->bounds.items[i].name)
            self.default_bound = &request->bounds.items[i];
    self.roles = hw_find_roles(inventory);

    hw_storage_plan *plans = hw_allocate(inventory->object_count, sizeof *plans);
    for (size_t i = 0; i < inventory->object_count; i++) {
        if (inventory->objects[i]->kind != H5O_TYPE_DATASET)
            continue;
        HW_SCOPED_DATASET dataset = hw_dataset_open(inventory, inventory->objects[i]);
        plans[i] = plan_dataset(&self, &dataset);
    }
    mark_defaults_met(&self, inventory);
    free(self.named_bounds);
    free(self.named_chunks);
    free(self.roles);
    return plans;
}

void hw_free_plans(hw_storage_plan *plans, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        free(plans[i].written.indices);
        free(plans[i].loss_record);
    }
    free(plans);
}
