/* A large dataset is estimated in two steps. Many cheap probes give a guess at the bits that each region
 * takes. A few pieces, drawn where those bits are and from smooth regions to rough, are then really coded,
 * and the guess for the whole is scaled by the ratio of their true size to their guess. */
#include "tools/survey/trial.h"

#include "base/threads.h"
#include "tools/cli/message.h"
#include "tools/cli/share.h"
#include "tools/repack/properties.h"
#include "tools/survey/roughness.h"
#include "tools/survey/sampling.h"

#include <stdlib.h>

/* Chunks are cut into smaller pieces if there would be fewer draws than this. */
#define LEAST_PIECES 4

/* A byte is read once, but coded and decoded for every setting, so probing can afford more of them. Filtered
 * data needs more still, since each of its probes is a whole chunk. */
#define PROBED_PER_CODED_BYTE 2
#define PROBED_PER_CODED_BYTE_IF_FILTERED 8

/* Enough for a region of one percent to be met hundreds of times in a dataset, and tens in a piece. */
#define WINDOWS_IN_DATASET 16384.0
#define WINDOWS_IN_PIECES 16384
#define MOST_WINDOWS_IN_PIECE 4096

/* The guess may be wrong about a region, so this many pieces are drawn evenly for each that it guides. */
#define EVEN_DRAWS_PER_GUIDED 0.33

/* Errors vary less than sizes, so in a sample they are measured on a part. A prime keeps out of step with
 * rows. */
#define MEASURED_ONE_IN 7

/* The pieces in memory at one time. */
#define BATCH_BYTES (128 * HW_MIB)

typedef struct piece {
    hw_box box;
    hsize_t source; /* the number of the input's chunk in which it starts */
    double weight;
} piece;

typedef struct trial {
    const hw_dataset *dataset;
    const hw_storage_plan *plan;
    const hw_settings *settings;
    hw_validity validity;
    hw_shape shape; /* of a piece */
    piece *pieces;
    size_t piece_count;

    /* These are set only if the pieces are a sample. */
    hw_windows windows;
    double probed_elements;
    double guess[HW_MOST_SETTINGS]; /* bits in the whole dataset */

    hw_box held; /* the part of the input that was read last */
    void *held_values;
} trial;

void hw_add_outcome(hw_outcome *sum, const hw_outcome *outcome, double weight)
{
    sum->bytes += weight * outcome->bytes;
    sum->values += weight * outcome->values;
    sum->error += weight * outcome->error;
    sum->signed_error += weight * outcome->signed_error;
    sum->nonzero += weight * outcome->nonzero;
    sum->flattened += weight * outcome->flattened;
}

/* The filter settles its parameters when a dataset is created, so one is, in a file that is only in memory.
 */
hw_chunk_writer hw_make_trial_writer(const hw_dataset *dataset, const hw_storage_plan *plan)
{
    HW_SCOPED access = hw_must(H5Pcreate(H5P_FILE_ACCESS));
    hw_must(H5Pset_fapl_core(access, (size_t)64 << 10, false));
    HW_SCOPED file = hw_must(H5Fcreate("/dev/null/trial", H5F_ACC_TRUNC, H5P_DEFAULT, access));
    HW_SCOPED type = hw_must(H5Tcopy(dataset->type));
    HW_SCOPED space = hw_memory_space(&plan->chunk);
    HW_SCOPED asked = hw_dataset_creation(dataset, plan);
    HW_SCOPED copy = hw_must(H5Dcreate_anon(file, type, space, asked, H5P_DEFAULT));
    HW_SCOPED settled = hw_must(H5Dget_create_plist(copy));
    return (hw_chunk_writer){.source = dataset,
                             .plan = plan,
                             .copy = H5I_INVALID_HID,
                             .validity = hw_read_validity(dataset),
                             .filter = hw_read_filter_settings(settled)};
}

/* ---- Choosing the pieces ---- */

static void add_piece(trial *self, hw_box box, double weight)
{
    self->pieces = hw_grow(self->pieces, self->piece_count, sizeof *self->pieces);
    hsize_t source = hw_chunk_index(&self->dataset->array.shape, &self->dataset->chunk, box.start);
    self->pieces[self->piece_count++] = (piece){box, source, weight};
}

static void take_every_chunk(trial *self)
{
    const hw_shape *shape = &self->dataset->array.shape;
    hw_region cover = hw_cover(shape, &self->shape, &self->plan->written, 1);
    for (hsize_t n = 0; n < cover.count; n++)
        add_piece(self, hw_region_chunk(&cover, shape, n), 1);
    free(cover.indices);
}

/* Halves the chunk's longest axes until enough pieces fit in `bytes`. */
static hw_shape piece_shape(const hw_array *array, hw_shape shape, double bytes)
{
    while (hw_bytes(&shape, array->element_size) > fmax(2 * HW_SMALLEST_PIECE_BYTES, bytes / LEAST_PIECES) &&
           hw_volume(&shape) > 1) {
        int longest = 0;
        for (int axis = 0; axis < shape.rank; axis++) {
            shape.extent[axis] = hw_least(shape.extent[axis], array->shape.extent[axis]);
            longest = shape.extent[axis] > shape.extent[longest] ? axis : longest;
        }
        shape.extent[longest] = hw_divide_up(shape.extent[longest], 2);
    }
    return shape;
}

/* The piece that holds an element. Pieces tile each chunk, and the last along an axis may be cut short. */
static hw_box piece_around(const trial *self, hsize_t position)
{
    const hw_box whole = {.size = self->dataset->array.shape};
    hw_shape ones = hw_ones(whole.size.rank);
    hw_box point = hw_cell(&whole, &ones, position);
    hw_box chunk =
        hw_cell(&whole, &self->plan->chunk, hw_chunk_index(&whole.size, &self->plan->chunk, point.start));
    for (int axis = 0; axis < whole.size.rank; axis++)
        point.start[axis] -= chunk.start[axis];
    return hw_cell(&chunk, &self->shape, hw_chunk_index(&chunk.size, &self->shape, point.start));
}

/* Padding would add to the cost of a piece that is cut short within its chunk, so it moves back instead. */
static hw_box piece_at(const trial *self, hsize_t position)
{
    hw_box box = piece_around(self, position);
    for (int axis = 0; axis < box.size.rank; axis++) {
        hsize_t lacking = self->shape.extent[axis] - box.size.extent[axis];
        if (lacking <= box.start[axis] % self->plan->chunk.extent[axis]) {
            box.start[axis] -= lacking;
            box.size.extent[axis] += lacking;
        }
    }
    return box;
}

static void add_probe_windows(void *context, const hw_box *box, const void *values, double weight)
{
    trial *self = context;
    size_t most = (size_t)ceil(WINDOWS_IN_DATASET * (double)hw_volume(&box->size) / self->probed_elements);
    hw_add_windows(self->dataset, &self->validity, &self->plan->chunk, box, values, most, weight,
                   &self->windows);
}

/* In proportion to a window's chance of being drawn. */
static double importance(const trial *self, const hw_window *window)
{
    double share_of_bits = 0,
           share_of_values = window->weight * (double)self->dataset->array.element_size / self->plan->bytes;
    for (size_t s = 0; s < self->settings->count; s++)
        share_of_bits += hw_guess_bits(self->dataset, window, self->settings->items[s]) / self->guess[s];
    return share_of_bits / (double)self->settings->count + EVEN_DRAWS_PER_GUIDED * share_of_values;
}

static void guess_bits(trial *self, double bytes)
{
    double element_size = (double)self->dataset->array.element_size, weight = 0;
    self->probed_elements = fmin(bytes, self->plan->bytes) / element_size;
    hw_read_probes(self->dataset, &self->plan->written, bytes, add_probe_windows, self);
    for (size_t i = 0; i < self->windows.count; i++)
        weight += self->windows.items[i].weight;
    for (hw_window *window = self->windows.items; window < self->windows.items + self->windows.count;
         window++) {
        window->weight *= self->plan->bytes / element_size / weight;
        for (size_t s = 0; s < self->settings->count; s++)
            self->guess[s] += hw_guess_bits(self->dataset, window, self->settings->items[s]);
    }
}

static int compare_positions(const void *left, const void *right)
{
    const hw_window *a = left, *b = right;
    return (a->position > b->position) - (a->position < b->position);
}

static void draw_pieces(trial *self, double bytes)
{
    const hw_array *array = &self->dataset->array;
    guess_bits(self, bytes * (self->dataset->filter_count ? PROBED_PER_CODED_BYTE_IF_FILTERED
                                                          : PROBED_PER_CODED_BYTE));
    self->shape = piece_shape(array, self->shape, bytes);

    /* Each window moves to the start of its piece, so that sorting brings those of a piece together. */
    hw_window *windows = self->windows.items;
    hw_shape ones = hw_ones(array->shape.rank);
    for (size_t i = 0; i < self->windows.count; i++)
        windows[i].position =
            hw_chunk_index(&array->shape, &ones, piece_around(self, windows[i].position).start);
    qsort(windows, self->windows.count, sizeof *windows, compare_positions);
    double *sizes = hw_allocate(self->windows.count, sizeof *sizes);
    hsize_t *starts = hw_allocate(self->windows.count, sizeof *starts);
    size_t count = 0;
    for (size_t i = 0; i < self->windows.count; i++) {
        if (count == 0 || starts[count - 1] != windows[i].position)
            starts[count++] = windows[i].position;
        sizes[count - 1] += importance(self, &windows[i]);
    }

    size_t *hits =
        hw_draw_by_size(sizes, count, (size_t)ceil(bytes / hw_bytes(&self->shape, array->element_size)));
    for (size_t i = 0; i < count; i++)
        if (hits[i] > 0)
            add_piece(self, piece_at(self, starts[i]), (double)hits[i]);
    free(hits);
    free(starts);
    free(sizes);
}

/* ---- Coding the pieces ---- */

static int compare_sources(const void *left, const void *right)
{
    const piece *a = left, *b = right;
    return a->source != b->source ? (a->source > b->source) - (a->source < b->source)
                                  : memcmp(a->box.start, b->box.start, sizeof a->box.start);
}

static bool contains(const hw_box *outer, const hw_box *inner)
{
    for (int axis = 0; axis < inner->size.rank; axis++)
        if (inner->start[axis] < outer->start[axis] ||
            inner->start[axis] + inner->size.extent[axis] > outer->start[axis] + outer->size.extent[axis])
            return false;
    return true;
}

/* A filtered chunk is decoded whole, so it is held for the other pieces within it. */
static void hold_input_of(trial *self, const piece *wanted)
{
    const hw_dataset *dataset = self->dataset;
    if (self->held_values && contains(&self->held, &wanted->box))
        return;
    hw_box source = hw_cell(&(hw_box){.size = dataset->array.shape}, &dataset->chunk, wanted->source);
    self->held = dataset->filter_count > 0 && contains(&source, &wanted->box) ? source : wanted->box;
    free(self->held_values);
    self->held_values = hw_fetch_box(dataset, &self->held);
}

typedef struct piece_batch {
    const trial *trial;
    const piece *pieces;
    size_t size; /* of a piece, in bytes */
    uint8_t *raw;
    hw_storage_plan plans[HW_MOST_SETTINGS];
    hw_chunk_writer writers[HW_MOST_SETTINGS];
    hw_outcome *outcomes; /* by piece, and then by setting */
    char **failures;      /* likewise */
} piece_batch;

/* Measures the part of a piece that is not padding, row by row. */
static void measure_errors(const trial *self, const hw_shape *part, const void *raw, const void *decoded,
                           hw_outcome *outcome)
{
    const h5warp_field *number = &self->dataset->number;
    hw_shape ones = hw_ones(part->rank), row = ones;
    row.extent[part->rank - 1] = part->extent[part->rank - 1];
    if (hw_same_shape(part, &self->shape))
        row = *part;
    size_t length = hw_volume(&row) * number->count, rows = hw_volume(part) / hw_volume(&row);
    size_t skip = self->windows.count > 0 ? MEASURED_ONE_IN : 1, loads = 0;
    hw_outcome sum = *outcome;
    for (size_t n = 0; n < rows; n++) {
        size_t start = hw_chunk_index(&self->shape, &ones, hw_cell(&(hw_box){.size = *part}, &row, n).start);
        for (size_t done = 0; done < length; done += HW_NUMBERS_PER_LOAD) {
            if (loads++ % skip != 0)
                continue;
            double before[HW_NUMBERS_PER_LOAD], after[HW_NUMBERS_PER_LOAD];
            size_t count = hw_least(HW_NUMBERS_PER_LOAD, length - done);
            hw_load_numbers(number, raw, start * number->count + done, count, before);
            hw_load_numbers(number, decoded, start * number->count + done, count, after);
            for (size_t i = 0; i < count; i++) {
                if (!hw_is_data(&self->validity, before[i]))
                    continue;
                size_t last = i < number->count ? i : i - number->count;
                sum.values++;
                sum.error += fabs(after[i] - before[i]);
                sum.signed_error += after[i] - before[i];
                sum.nonzero += before[i] != 0;
                sum.flattened +=
                    (before[i] != 0) &
                    ((after[i] == 0) | ((after[i] == after[last]) & (before[i] != before[last])));
            }
        }
    }
    *outcome = (hw_outcome){0};
    hw_add_outcome(outcome, &sum, (double)skip);
    outcome->bytes = sum.bytes;
}

static void code_piece(void *context, size_t task)
{
    const piece_batch *self = context;
    size_t n = task / self->trial->settings->count, s = task % self->trial->settings->count;
    uint8_t *raw = self->raw + n * self->size, *decoded = hw_allocate(self->size, 1);
    hw_stored_chunk stored = {0};
    const hw_chunk_writer *writer = &self->writers[s];
    bool lossy = self->plans[s].setting.mode != H5WARP_LOSSLESS;
    bool checked = lossy && hw_endangers_a_marker(writer, raw, hw_volume(&self->trial->shape));
    const char *cause = hw_code_checked(writer, raw, self->size, &stored, checked ? decoded : NULL);
    if (!cause && lossy && !checked &&
        h5warp_decode(stored.bytes, stored.size, decoded, self->size) != H5WARP_OK)
        cause = h5warp_last_error();
    self->failures[task] = cause ? hw_format("%s", cause) : NULL;
    self->outcomes[task] = (hw_outcome){.bytes = (double)stored.size};
    if (!cause && lossy)
        measure_errors(self->trial, &self->pieces[n].box.size, raw, decoded, &self->outcomes[task]);
    free(stored.bytes);
    free(decoded);
}

/* A piece was drawn in proportion to its importance, so it stands for the inverse of that. Adds its guess, at
 * that weight, to `guessed`. */
static double weigh_piece(const trial *self, const piece *drawn, double *guessed)
{
    size_t width = self->dataset->array.element_size;
    uint8_t *dense = hw_allocate(hw_volume(&drawn->box.size), width);
    hw_gather_chunk(&self->held, self->held_values, width, NULL, &drawn->box, &drawn->box.size, dense);
    hw_windows windows = {0};
    size_t most = hw_least(hw_divide_up(WINDOWS_IN_PIECES, self->piece_count), MOST_WINDOWS_IN_PIECE);
    hw_add_windows(self->dataset, &self->validity, &self->plan->chunk, &drawn->box, dense, most, 1, &windows);
    double share = 0;
    for (size_t i = 0; i < windows.count; i++)
        share += importance(self, &windows.items[i]);
    for (size_t i = 0; i < windows.count; i++)
        for (size_t s = 0; s < self->settings->count; s++)
            guessed[s] += drawn->weight / share *
                          hw_guess_bits(self->dataset, &windows.items[i], self->settings->items[s]);
    free(windows.items);
    free(dense);
    return drawn->weight / share;
}

static void code_pieces(trial *self, hw_outcome *outcomes, double *guessed)
{
    size_t width = self->dataset->array.element_size, settings = self->settings->count;
    piece_batch batch = {.trial = self, .size = hw_volume(&self->shape) * width};
    size_t most = hw_least(hw_divide_up(hw_share_of(BATCH_BYTES), batch.size), self->piece_count);
    batch.raw = hw_allocate(most, batch.size);
    batch.outcomes = hw_allocate(most * settings, sizeof *batch.outcomes);
    batch.failures = hw_allocate(most * settings, sizeof *batch.failures);
    for (size_t s = 0; s < settings; s++) {
        batch.plans[s] = *self->plan;
        batch.plans[s].chunk = self->shape;
        batch.plans[s].setting = self->settings->items[s];
        batch.writers[s] = hw_make_trial_writer(self->dataset, &batch.plans[s]);
    }
    void *fill = hw_fill_element(self->dataset);
    for (size_t first = 0; first < self->piece_count; first += most) {
        size_t count = hw_least(most, self->piece_count - first);
        piece *pieces = self->pieces + first;
        for (size_t n = 0; n < count; n++) {
            hold_input_of(self, &pieces[n]);
            hw_gather_chunk(&self->held, self->held_values, width, fill, &pieces[n].box, &self->shape,
                            batch.raw + n * batch.size);
            if (self->windows.count > 0)
                pieces[n].weight = weigh_piece(self, &pieces[n], guessed);
        }
        batch.pieces = pieces;
        hw_parallel(count * settings, code_piece, &batch);
        for (size_t task = 0; task < count * settings; task++) {
            if (batch.failures[task])
                hw_die_doing(batch.failures[task]);
            hw_add_outcome(&outcomes[task % settings], &batch.outcomes[task], pieces[task / settings].weight);
        }
    }
    free(fill);
    free(batch.raw);
    free(batch.outcomes);
    free(batch.failures);
}

void hw_try_settings(const hw_dataset *dataset, const hw_storage_plan *plan, const hw_settings *settings,
                     double bytes, hw_outcome *outcomes)
{
    trial self = {.dataset = dataset,
                  .plan = plan,
                  .settings = settings,
                  .validity = hw_read_validity(dataset),
                  .shape = plan->chunk};
    /* Probes and a sample of half the chunks would cost about as much as all of them. */
    if (plan->bytes <= 2 * bytes)
        take_every_chunk(&self);
    else
        draw_pieces(&self, bytes);
    if (!self.pieces)
        hw_die_doing("it has no values to try");
    qsort(self.pieces, self.piece_count, sizeof *self.pieces, compare_sources);
    hw_outcome sums[HW_MOST_SETTINGS] = {0};
    double guessed[HW_MOST_SETTINGS] = {0};
    code_pieces(&self, sums, guessed);
    for (size_t s = 0; s < settings->count; s++) {
        outcomes[s] = (hw_outcome){0};
        hw_add_outcome(&outcomes[s], &sums[s], self.windows.count > 0 ? self.guess[s] / guessed[s] : 1);
    }
    free(self.pieces);
    free(self.windows.items);
    free(self.held_values);
}
