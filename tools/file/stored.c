/* Finds which chunks of a dataset are written, and reads and checks their stored bytes. */
#include "tools/file/stored.h"

#include "tools/cli/message.h"
#include "tools/file/references.h"

#include <stdio.h>
#include <stdlib.h>

/* Versions of HDF5 answer for an unwritten chunk with an error, or with a size of 0. */
static hsize_t stored_size(const hw_dataset *dataset, const hsize_t *start)
{
    hsize_t size = 0;
    return H5Dget_chunk_storage_size(dataset->id, start, &size) < 0 ? 0 : size;
}

typedef struct search {
    const hw_dataset *dataset;
    hw_region found;
    hsize_t expected;
} search;

static bool add_if_written(search *self, const hsize_t *start)
{
    const hw_shape *shape = &self->dataset->array.shape;
    for (int axis = 0; axis < shape->rank; axis++)
        if (start[axis] >= shape->extent[axis])
            return false;
    if (self->found.count == self->expected || stored_size(self->dataset, start) == 0)
        return false;
    self->found.indices[self->found.count++] = hw_chunk_index(shape, &self->found.chunk, start);
    return true;
}

#if H5_VERSION_GE(1, 14, 0)
static int add_listed(const hsize_t *start, unsigned skipped, haddr_t address, hsize_t size, void *self)
{
    (void)skipped, (void)address, (void)size;
    add_if_written(self, start);
    return H5_ITER_CONT;
}

static void search_by_listing(search *self, const hw_region *all)
{
    (void)all;
    hw_must(H5Dchunk_iter(self->dataset->id, H5P_DEFAULT, add_listed, self));
}
#else
/* With one chunk in so many written, looking up every position is quick, and takes no memory for a listing.
 */
#define DENSE_PARTS 8

/* Before 1.14, H5Dget_chunk_info walks the index anew for each chunk. Only H5Ddebug, which `h5ls -a` uses,
 * lists them in one pass. It prints to stdout, and ends each chunk's line with its position: "[4, 0, 0]". */
static void search_by_listing(search *self, const hw_region *all)
{
    char *text = NULL;
    size_t size = 0;
    FILE *own = stdout,
         *listing = self->expected < all->count / DENSE_PARTS ? open_memstream(&text, &size) : NULL;
    if (!listing)
        return;
    stdout = listing;
    H5Ddebug(self->dataset->id);
    stdout = own;
    for (char *at = fclose(listing) ? NULL : text; at && (at = strchr(at, '['));) {
        hsize_t start[H5S_MAX_RANK];
        for (int axis = 0; axis < self->dataset->array.shape.rank; axis++)
            start[axis] = *at ? strtoull(at + 1, &at, 10) : 0;
        add_if_written(self, start);
    }
    free(text);
}
#endif

static void search_every_position(search *self, const hw_region *all)
{
    self->found.count = 0;
    for (hsize_t n = 0; n < all->count && self->found.count < self->expected; n++)
        add_if_written(self, hw_region_chunk(all, &self->dataset->array.shape, n).start);
}

static hw_region find_written_chunks(const hw_dataset *dataset, const hw_region *all)
{
    search self = {.dataset = dataset, .found = {.chunk = dataset->chunk}};
    hw_must(H5Dget_num_chunks(dataset->id, dataset->space, &self.expected));
    if (self.expected == all->count)
        return *all;
    self.found.indices = hw_allocate(self.expected, sizeof *self.found.indices);
    if (self.expected > 0) /* HDF5 1.10 crashes on listing a dataset that has no index yet */
        search_by_listing(&self, all);
    hw_tidy_region(&self.found);
    /* There may have been no listing. HDF5 also lists wrong positions if the unlimited axis is not the first.
     */
    if (self.found.count < self.expected)
        search_every_position(&self, all);
    if (self.found.count < self.expected)
        hw_die_doing("the index of its chunks is damaged");
    return self.found;
}

hw_region hw_find_written(const hw_dataset *dataset)
{
    hw_region none = {.chunk = dataset->chunk};
    if (dataset->empty || dataset->layout == H5D_VIRTUAL)
        return none;
    hw_region all = hw_whole_region(&dataset->array.shape, &dataset->chunk);
    if (dataset->inventory->netcdf3)
        return hw_netcdf3_has_values(dataset->inventory->netcdf3, dataset->object->address) ? all : none;
    if (dataset->layout == H5D_CHUNKED)
        return find_written_chunks(dataset, &all);
    H5D_space_status_t status;
    hw_must(H5Dget_space_status(dataset->id, &status));
    bool external = hw_must(H5Pget_external_count(dataset->creation)) > 0;
    return external || status != H5D_SPACE_STATUS_NOT_ALLOCATED ? all : none;
}

double hw_written_bytes(const hw_dataset *dataset, const hw_region *written)
{
    return hw_region_elements(written, &dataset->array.shape) * (double)dataset->array.element_size;
}

static bool read_bytes(const hw_dataset *dataset, const hsize_t *start, hw_stored_chunk *chunk)
{
    *chunk = (hw_stored_chunk){.size = stored_size(dataset, start)};
    chunk->bytes = hw_allocate(chunk->size, 1);
    if (chunk->size == 0)
        return false;
#if H5_VERSION_GE(2, 0, 0)
    return H5Dread_chunk2(dataset->id, H5P_DEFAULT, start, &chunk->skipped, chunk->bytes, &chunk->size) >= 0;
#else
    return H5Dread_chunk(dataset->id, H5P_DEFAULT, start, &chunk->skipped, chunk->bytes) >= 0;
#endif
}

/* Whether a stored chunk is just what h5warp wrote, with no later filter around it. */
static bool is_bare_chunk(const hw_dataset *dataset)
{
    unsigned raw_edges = 0;
    hw_must(H5Pget_chunk_opts(dataset->creation, &raw_edges));
    return dataset->h5warp_filter == dataset->filter_count - 1 && !raw_edges &&
           !hw_has_filter(dataset, H5Z_FILTER_FLETCHER32);
}

const char *hw_read_stored(const hw_dataset *dataset, const hw_box *box, hw_stored_chunk *chunk)
{
    if (!read_bytes(dataset, box->start, chunk))
        return hw_hdf5_cause();
    if (dataset->h5warp_filter >= 0 && chunk->skipped == 0 && is_bare_chunk(dataset)) {
        h5warp_layout layout;
        const char *damage = hw_fault_of(dataset, h5warp_inspect(chunk->bytes, chunk->size, &layout));
        if (damage || h5warp_raw_size(&layout) == hw_volume(&dataset->chunk) * dataset->array.element_size)
            return damage;
    }
    /* Reading one element runs the whole chunk through its filters, and each tests its own checksum. */
    hw_box corner = *box;
    corner.size = hw_ones(box->size.rank);
    void *element = hw_allocate(1, dataset->array.element_size);
    const char *damage = hw_read_box(dataset, &corner, element);
    if (dataset->indirect)
        hw_reclaim(dataset->type, 1, element);
    free(element);
    return damage;
}

void *hw_read_fill(const hw_dataset *dataset)
{
    void *fill = hw_allocate(1, dataset->array.element_size);
    H5D_fill_value_t state;
    hw_must(H5Pfill_value_defined(dataset->creation, &state));
    if (state == H5D_FILL_VALUE_USER_DEFINED)
        hw_must(H5Pget_fill_value(dataset->creation, dataset->type, fill));
    return fill;
}

bool hw_same_fill(const hw_dataset *a, const hw_dataset *b)
{
    void *fill_a = hw_read_fill(a), *fill_b = hw_read_fill(b);
    bool same = hw_count_changed(a->type, 1, a->inventory, fill_a, b->inventory, fill_b, NULL) == 0;
    if (a->indirect) {
        hw_reclaim(a->type, 1, fill_a);
        hw_reclaim(b->type, 1, fill_b);
    }
    free(fill_a);
    free(fill_b);
    return same;
}
