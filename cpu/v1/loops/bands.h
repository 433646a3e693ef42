/* Walks through a band of interpolation. It cuts the band into runs of consecutive points, and leaves each
 * run to these, which the instruction set defines along with the type `stencil`:
 *
 *      make_stencil(kind, reach, stencil)    records where the neighbours lie
 *      code_run(kind, job, stencil, run)     predicts the points, and finds or applies their residuals */
#include "cpu/v1/loops.h"

HW_HOT void find_stencil_of_kind(int kind, const hw_band_job *job, const uint32_t *at, stencil *s)
{
    const hw_grid *grid = job->grid;
    hw_neighbours reach[3] = {{0}};
    HW_UNROLL
    for (int role = 0; role < 3; role++) {
        int axis = job->band->roles[role];
        if (role >= kind && (kind > 1 || axis == H5WARP_AXES))
            continue;
        /* Along a row the padding stands in for the ends, so any point has the offsets of one in the
         * middle: here, point 2 of 6. */
        if (axis == H5WARP_AXES - 1) {
            if (role < kind)
                hw_odd_neighbours(reach[role], 2, 6, 1, -(int32_t)grid->pitch[axis]);
            else
                hw_sideways_neighbours(reach[role], 2, 6, 1);
            continue;
        }
        int32_t place = (int32_t)at[axis], evens = (int32_t)grid->evens[axis];
        int32_t spread = 1 + (int32_t)((grid->halved >> axis) & 1), own = place * spread + (role < kind);
        /* In a ring buffer the offsets wrap, so they are first found in slices, and then converted. */
        bool ring = grid->masks[axis][0] != UINT32_MAX;
        int32_t pitch = ring ? 1 : (int32_t)grid->pitch[axis];
        if (role < kind)
            hw_odd_neighbours(reach[role], place, evens, 2 * pitch, -pitch);
        else
            hw_sideways_neighbours(reach[role], place, evens, spread * pitch);
        for (int k = 1; k < 7 && ring; k++)
            reach[role][k] = (int32_t)(hw_slice_offset(grid, axis, (uint32_t)(own + reach[role][k])) -
                                       hw_slice_offset(grid, axis, (uint32_t)own));
    }
    make_stencil(kind, reach, s);
}

static void find_stencil(const hw_band_job *job, const uint32_t *at, stencil *s)
{
    if (job->band->kind == 1)
        find_stencil_of_kind(1, job, at, s);
    else if (job->band->kind == 2)
        find_stencil_of_kind(2, job, at, s);
    else
        find_stencil_of_kind(3, job, at, s);
}

/* Inlined, it would copy the whole stencil to its own stack for each row. */
__attribute__((noinline)) static void code_any_run(const hw_band_job *job, stencil *s, const band_run *run)
{
    if (job->band->kind == 1)
        code_run(1, job, s, *run);
    else if (job->band->kind == 2)
        code_run(2, job, s, *run);
    else
        code_run(3, job, s, *run);
}

enum { ROWS_AHEAD = 4, PREFETCHED_BYTES = 2048 };

HW_HOT void prefetch_row(const void *row, size_t size)
{
    hw_prefetch(row, HW_MIN(size, (size_t)PREFETCHED_BYTES));
}

/* The rows of a band lie apart, which the processor's own prefetching follows badly. */
HW_HOT void prefetch_rows(const hw_band_job *job, const band_run *run, uint32_t index)
{
    const hw_band *band = job->band;
    size_t ahead = ROWS_AHEAD;
    prefetch_row(run->residuals + ahead * run->count, run->count * sizeof *run->residuals);
    if (run->keys && run->key_shift <= 1)
        prefetch_row(run->keys + (ahead * job->plane->shape[3] << band->shift[2]),
                     (run->count << run->key_shift) * sizeof *run->keys);
    /* Of the bands that share a row of words, only one prefetches it. */
    if (job->words && (band->odd >> 3) == (job->grid->halved >> 3))
        prefetch_row(job->words + (size_t)index * job->word_size,
                     (run->count << run->key_shift) * job->word_size);
}

static void code_band(const hw_band_job *job, uint32_t first_piece, uint32_t end_piece)
{
    const hw_band *band = job->band;
    const hw_grid *grid = job->grid;
    const uint32_t *shape = band->shape, pieces = HW_DIVIDE_UP(shape[3], HW_PIECE);
    uint32_t at[H5WARP_AXES], point = first_piece / pieces * shape[3] + first_piece % pieces * HW_PIECE;
    hw_coordinates(shape, point, at);
    const size_t row_pitch = grid->pitch[2] << ((grid->halved >> 2) & 1);
    /* Where rows are evenly spaced in memory, one row's stencil serves the next, except near an edge. */
    const bool evenly = pieces == 1 && grid->masks[2][0] == UINT32_MAX;
    const uint32_t reach = ((band->odd >> 2) & 1) ? (band->kind == 1 ? 3 : 2) : (band->kind == 1 ? 2 : 0);
    int32_t *row = NULL;
    uint32_t index = 0; /* in the plane */
    stencil s;
    for (uint32_t piece = first_piece; piece < end_piece; piece++) {
        bool follows = row && evenly && at[2];
        if (follows) {
            row += row_pitch;
            index += job->plane->shape[3] << band->shift[2];
        } else {
            row = hw_grid_row(grid, at, grid->halved, band->odd) + (band->odd >> 3) * grid->pitch[3];
            index = hw_band_index(job->plane, band, at);
        }
        if (!follows || at[2] < reach || at[2] + reach >= grid->evens[2])
            find_stencil(job, at, &s);
        band_run run = {row + at[3], job->residuals + band->start + point,
                        job->keys ? job->keys + index : NULL, band->shift[3],
                        HW_MIN(shape[3] - at[3], (uint32_t)HW_PIECE)};
        if (job->plane->count > HW_CACHED_VALUES)
            prefetch_rows(job, &run, index);
        code_any_run(job, &s, &run);
        if (!(band->odd >> 3))
            hw_pad_row(row, shape[3], at[3], (uint32_t)run.count);
        point += run.count;
        hw_advance(shape, at, (uint32_t)run.count);
    }
}

static void interleave(const hw_grid *grid, const int32_t *row, uint32_t first, uint32_t count,
                       int32_t *restrict out)
{
    if (!(grid->halved >> 3)) {
        memcpy(out, row + first, count * sizeof *out);
        return;
    }
    const int32_t *evens = row + first / 2, *bit_model = evens + grid->pitch[3];
    for (size_t i = 0; i < count / 2; i++) {
        out[2 * i] = evens[i];
        out[2 * i + 1] = bit_model[i];
    }
    if (count % 2)
        out[count - 1] = evens[count / 2];
}
