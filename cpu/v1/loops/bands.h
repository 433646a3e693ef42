/* Walks through a band of interpolation. It cuts the band into runs of consecutive points, and leaves each
 * run to these, which the instruction set defines along with ROWS_AT_ONCE:
 *
 *      make_stencil(kind, reach, stencil)    sums each neighbour's offsets along the roles
 *      code_run(kind, job, stencils, run)    predicts the points, and finds or applies their residuals */
#include "cpu/v1/loops.h"

/* How far each neighbour lies along one role, away from any edge. An odd role counts slices, and a sideways
 * one counts even slices. */
HW_HOT void find_distances(int kind, int role, stencil *distances)
{
    hw_neighbours reach[3] = {{0}};
    if (role < kind)
        hw_odd_neighbours(reach[role], 2, 6, 2, -1);
    else
        hw_sideways_neighbours(reach[role], 2, 6, 1);
    memset(distances, 0, sizeof *distances);
    make_stencil(kind, reach, distances);
}

HW_HOT void find_distances_by_axis(int kind, const hw_band *band, stencil *by_axis)
{
    HW_UNROLL
    for (int role = 0; role < 3; role++)
        if (band->roles[role] < H5WARP_AXES)
            find_distances(kind, role, &by_axis[band->roles[role]]);
}

/* Along a row the padding stands in for the ends, so all points have the same offsets. */
HW_HOT void offsets_along_rows(const hw_band_job *job, stencil *distances)
{
    const int32_t back = (int32_t)job->grid->pitch[3];
    for (int k = 0; k < MAX_NEIGHBOURS && job->band->odd >> 3; k++) {
        int32_t distance = distances->offsets[k];
        distances->offsets[k] = distance ? ((distance + 1) >> 1) - back : 0;
    }
}

/* The offsets along a slower axis, for the band's points at `place` on it. */
HW_HOT void offsets_across(const hw_band_job *job, int axis, uint32_t place, const stencil *distances,
                           stencil *restrict found)
{
    const hw_grid *grid = job->grid;
    const uint32_t odd = (job->band->odd >> axis) & 1, halved = (grid->halved >> axis) & 1;
    const uint32_t own = (place << halved) + odd, origin = hw_slice_offset(grid, axis, own);
    const uint32_t mask = grid->masks[axis][0], pitch = grid->pitch[axis];
    const int32_t last = (int32_t)((grid->evens[axis] - 1) << halved);
#pragma GCC unroll 1 /* unrolled first, it would not be vectorised */
    for (int k = 0; k < MAX_NEIGHBOURS; k++) {
        uint32_t distance = (uint32_t)distances->offsets[k] << (halved & !odd);
        uint32_t slice = (uint32_t)hw_clamp((int32_t)(own + distance), 0, last);
        found->offsets[k] = distance ? (int32_t)((slice & mask) * pitch - origin) : 0;
    }
}

HW_HOT void add_stencils(const stencil *a, const stencil *b, stencil *restrict sum)
{
#pragma GCC unroll 4
    for (int k = 0; k < MAX_NEIGHBOURS; k++)
        sum->offsets[k] = a->offsets[k] + b->offsets[k];
}

/* Where rows are evenly spaced in memory, all but the few nearest each edge have the same offsets across the
 * rows, and every slice has the same. */
enum { EDGE_ROWS = 3 };

typedef struct row_offsets {
    stencil of_sort[2 * EDGE_ROWS + 1];
    uint32_t known; /* a bit for each sort of row */
} row_offsets;

HW_HOT const stencil *offsets_of_row(const hw_band_job *job, uint32_t row, const stencil *distances,
                                     row_offsets *kept)
{
    const uint32_t after = job->grid->evens[2] - 1 - row;
    const uint32_t sort = row < EDGE_ROWS ? row : after < EDGE_ROWS ? 2 * EDGE_ROWS - after : EDGE_ROWS;
    if (!((kept->known >> sort) & 1))
        offsets_across(job, 2, row, distances, &kept->of_sort[sort]);
    kept->known |= (uint32_t)(job->grid->masks[2][0] == UINT32_MAX) << sort;
    return &kept->of_sort[sort];
}

/* Inlined, it would copy the whole stencil to its own stack for each row. */
__attribute__((noinline)) static void code_any_run(const hw_band_job *job, const stencil *s,
                                                   const band_run *run)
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
HW_HOT void prefetch_rows(const hw_band_job *job, const band_run *run, size_t row, size_t index)
{
    const hw_band *band = job->band;
    size_t ahead = row + ROWS_AHEAD;
    prefetch_row(run->residuals + ahead * run->count, run->count * sizeof *run->residuals);
    if (run->keys && run->key_shift <= 1)
        prefetch_row(run->keys + ahead * run->key_pitch, (run->count << run->key_shift) * sizeof *run->keys);
    /* Of the bands that share a row of words, only one prefetches it. */
    if (job->words && (band->odd >> 3) == (job->grid->halved >> 3))
        prefetch_row(job->words + (index + row * run->key_pitch) * job->word_size,
                     (run->count << run->key_shift) * job->word_size);
}

static void code_band(const hw_band_job *job, uint32_t first_piece, uint32_t end_piece)
{
    const hw_band *band = job->band;
    const hw_grid *grid = job->grid;
    const uint32_t *shape = band->shape, pieces = HW_DIVIDE_UP(shape[3], HW_PIECE);
    uint32_t at[H5WARP_AXES], point = first_piece / pieces * shape[3] + first_piece % pieces * HW_PIECE;
    hw_coordinates(shape, point, at);
    stencil distances[H5WARP_AXES] = {0}, across, of_block, of_slice, of_rows[ROWS_AT_ONCE];
    row_offsets kept;
    kept.known = 0;
    if (band->kind == 1)
        find_distances_by_axis(1, band, distances);
    else if (band->kind == 2)
        find_distances_by_axis(2, band, distances);
    else
        find_distances_by_axis(3, band, distances);
    offsets_along_rows(job, &distances[3]);
    const bool evenly = pieces == 1 && grid->masks[2][0] == UINT32_MAX;
    band_run run = {.key_shift = band->shift[3],
                    .point_pitch = grid->pitch[2] << ((grid->halved >> 2) & 1),
                    .key_pitch = job->plane->shape[3] << band->shift[2]};
    int32_t *row = NULL;
    size_t index = 0; /* in the plane */
    for (uint32_t piece = first_piece; piece < end_piece; piece += run.rows) {
        if (!row || !(at[1] | at[2] | at[3])) {
            offsets_across(job, 0, at[0], &distances[0], &across);
            add_stencils(&distances[3], &across, &of_block);
        }
        if (!row || !(at[2] | at[3])) {
            offsets_across(job, 1, at[1], &distances[1], &across);
            add_stencils(&of_block, &across, &of_slice);
        }
        if (row && evenly && at[2]) {
            row += run.rows * run.point_pitch;
            index += run.rows * run.key_pitch;
        } else {
            row = hw_grid_row(grid, at, grid->halved, band->odd) + (band->odd >> 3) * grid->pitch[3];
            index = hw_band_index(job->plane, band, at);
        }
        run.points = row + at[3];
        run.residuals = job->residuals + band->start + point;
        run.keys = job->keys ? job->keys + index : NULL;
        run.count = HW_MIN(shape[3] - at[3], (uint32_t)HW_PIECE);
        run.rows = evenly && HW_MIN(shape[2] - at[2], end_piece - piece) >= ROWS_AT_ONCE ? ROWS_AT_ONCE : 1;
        for (uint32_t i = 0; i < run.rows; i++) {
            add_stencils(&of_slice, offsets_of_row(job, at[2] + i, &distances[2], &kept), &of_rows[i]);
            if (job->plane->count > HW_CACHED_VALUES)
                prefetch_rows(job, &run, i, index);
        }
        code_any_run(job, of_rows, &run);
        for (size_t i = 0; i < run.rows && !(band->odd >> 3); i++)
            hw_pad_row(row + i * run.point_pitch, shape[3], at[3], (uint32_t)run.count);
        point += run.rows * run.count;
        at[2] += run.rows - 1;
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
    const int32_t *evens = row + first / 2, *odds = evens + grid->pitch[3];
    for (size_t i = 0; i < count / 2; i++) {
        out[2 * i] = evens[i];
        out[2 * i + 1] = odds[i];
    }
    if (count % 2)
        out[count - 1] = evens[count / 2];
}
