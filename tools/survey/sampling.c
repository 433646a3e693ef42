/* Systematic sampling, of items by their sizes and of boxes within a dataset. */
#include "tools/survey/sampling.h"

#include "tools/cli/message.h"
#include "tools/cli/share.h"
#include "tools/file/readers.h"
#include "tools/file/spread.h"
#include "tools/file/stored.h"
#include "tools/repack/chunking.h"

#include <stdlib.h>

/* A probe of unfiltered data is a few neighbouring runs in the file, each long enough to be worth a call. */
#define RUN_BYTES ((size_t)32 << 10)

/* Probes are drawn from up to this many candidates, for each of which HDF5 looks up a chunk. */
#define MOST_CANDIDATES 4096

/* However large the chunks are, fewer could not show that a dataset is uneven. */
#define LEAST_PROBES 4

/* The share of its raw size that is added to a chunk's stored size, so that empty regions get probes too. */
#define LEAST_STORED_SHARE 0.01

typedef struct item {
    double size;
    size_t index;
} item;

static int compare_items(const void *left, const void *right)
{
    const item *a = left, *b = right;
    return a->size != b->size ? (a->size > b->size) - (a->size < b->size)
                              : (a->index > b->index) - (a->index < b->index);
}

size_t *hw_draw_by_size(const double *sizes, size_t count, size_t draws)
{
    item *items = hw_allocate(count, sizeof *items);
    double total = 0, passed = 0;
    for (size_t i = 0; i < count; i++) {
        items[i] = (item){sizes[i], i};
        total += sizes[i];
    }
    qsort(items, count, sizeof *items, compare_items);
    size_t *hits = hw_allocate(count, sizeof *hits);
    for (size_t i = 0, drawn = 0; i < count; i++)
        for (passed += items[i].size; drawn < draws && ((double)drawn + 0.5) / (double)draws * total < passed;
             drawn++)
            hits[items[i].index]++;
    free(items);
    return hits;
}

void *hw_fetch_box(const hw_dataset *dataset, const hw_box *box)
{
    hw_require_share(hw_volume(&box->size) * dataset->array.element_size, HW_SLAB_CAPACITY);
    void *values = hw_allocate(hw_volume(&box->size), dataset->array.element_size);
    const char *cause = hw_read_slab(dataset, box, values);
    if (cause) {
        hw_doing_read(dataset);
        hw_die_doing(cause);
    }
    return values;
}

/* ---- Probes ---- */

typedef struct probing {
    const hw_dataset *dataset;
    const hw_region *written;
    hw_shape shape; /* of a probe: a whole chunk if it has to be decoded whole, or else runs within one */
    size_t candidates;
    hw_probe_user *use;
    void *context;
} probing;

static void use_whole_slab(void *context, const hw_box *box, void *values)
{
    const probing *self = context;
    self->use(self->context, box, values, 1);
}

/* Candidates are spread evenly over the written chunks. Sets how many like it the candidate's chunk holds. */
static hw_box candidate(const probing *self, size_t n, double *per_chunk)
{
    double place = ((double)n + hw_jitter(n)) * ((double)self->written->count / (double)self->candidates);
    hw_box chunk = hw_region_chunk(self->written, &self->dataset->array.shape,
                                   hw_least((hsize_t)place, self->written->count - 1));
    hw_shape grid = hw_count_cells(&chunk.size, &self->shape);
    *per_chunk = (double)hw_volume(&grid);
    return hw_cell(&chunk, &self->shape, (hsize_t)((place - floor(place)) * *per_chunk));
}

/* What a chunk takes under its present filters tells, without reading it, how much it has to show. */
static double stored_bytes(const hw_dataset *dataset, const hw_box *chunk)
{
    hsize_t size = 0;
    hw_must(H5Dget_chunk_storage_size(dataset->id, chunk->start, &size));
    return (double)size + LEAST_STORED_SHARE * hw_bytes(&chunk->size, dataset->array.element_size);
}

bool hw_probes_span(const hw_dataset *dataset, int axis)
{
    int rank = dataset->chunk.rank;
    return axis < rank - 1 && axis >= rank - H5WARP_AXES && dataset->chunk.extent[axis] > 1;
}

static hw_shape neighbouring_runs(const hw_dataset *dataset)
{
    hw_array chunk = {.shape = dataset->chunk,
                      .grain = hw_ones(dataset->chunk.rank),
                      .element_size = dataset->array.element_size};
    hw_shape shape = hw_choose_slab(&chunk, &chunk.grain, RUN_BYTES);
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.extent[axis] == 1 && hw_probes_span(dataset, axis))
            shape.extent[axis] = 2;
    return shape;
}

void hw_read_probes(const hw_dataset *dataset, const hw_region *written, double bytes, hw_probe_user *use,
                    void *context)
{
    const hw_array *array = &dataset->array;
    probing self = {dataset, written, dataset->chunk, 0, use, context};
    if (bytes >= hw_written_bytes(dataset, written)) {
        hw_region region = written->whole ? hw_whole_region(&array->shape, &array->grain) : *written;
        hw_read_slabs(dataset, &region, false, use_whole_slab, &self);
        return;
    }
    bool filtered = dataset->filter_count > 0;
    if (!filtered)
        self.shape = neighbouring_runs(dataset);
    size_t draws =
        (size_t)fmin(fmax(bytes / hw_bytes(&self.shape, array->element_size), LEAST_PROBES), MOST_CANDIDATES);
    self.candidates = filtered ? hw_least(written->count, MOST_CANDIDATES) : draws;
    double *sizes = hw_allocate(self.candidates, sizeof *sizes), per_chunk;
    for (size_t n = 0; n < self.candidates; n++) {
        hw_box box = candidate(&self, n, &per_chunk);
        sizes[n] = filtered ? stored_bytes(dataset, &box) : 1;
    }
    size_t *hits = hw_draw_by_size(sizes, self.candidates, draws);
    for (size_t n = 0; n < self.candidates; n++) {
        if (hits[n] == 0)
            continue;
        hw_box box = candidate(&self, n, &per_chunk);
        void *values = hw_fetch_box(dataset, &box);
        use(context, &box, values, (double)hits[n] * per_chunk / sizes[n]);
        free(values);
    }
    free(hits);
    free(sizes);
}
