/* Interpolation on the CPU, from the coarsest level to the finest. Encoding and decoding share this code,
 * since both must predict from the values that the decoder has. */
#include "cpu/v1/context.h"

/* Values in an AVX2 and an AVX-512 vector. A level halves up to three axes, which limits the other two. */
enum { VECTOR = 8, WIDE_VECTOR = 16, BANDS_PER_STAGE = 3, STAGES_PER_LEVEL = 3 };

/* Slices a whole number of pages apart would compete for the same sets of the cache. So their distance is
 * padded to five cache lines past a page. */
enum { PAGE_VALUES = 1024, SLICE_SKEW = 80 };

/* An odd slice is predicted from the bands of this many even slices after it, and the even points of one
 * more. */
enum { LOOKAHEAD = 2 };

typedef struct stage {
    hw_band_job bands[BANDS_PER_STAGE];
    int band_count;
    uint32_t pieces; /* of its largest band */
} stage;

typedef struct pyramid {
    const hw_cpu *cpu;
    const hw_plane *plane;
    hw_grid grids[HW_MAX_LEVELS];
    int32_t first; /* the one point that precedes all levels */
    int level;
    stage stages[STAGES_PER_LEVEL];
    int stage_count;
    const hw_sink *sink;
} pyramid;

/* Work is handed out in pieces: parts of rows, at most HW_PIECE long. */
static uint32_t count_pieces(const uint32_t *shape)
{
    return shape[0] * shape[1] * shape[2] * HW_DIVIDE_UP(shape[3], HW_PIECE);
}

static uint32_t pieces_per_task(const uint32_t *shape)
{
    return HW_TASK_VALUES / HW_MIN(shape[3], (uint32_t)HW_PIECE);
}

/* Sets each level's layout in memory. Each is made from the next coarser one alone, so two buffers serve
 * in turn. */
static bool lay_out_grids(pyramid *p)
{
    const hw_plane *plane = p->plane;
    uint8_t shift[H5WARP_AXES] = {0};
    size_t sizes[2] = {0, 0};
    for (int level = 0; level < plane->level_count; level++) {
        hw_grid *grid = &p->grids[level];
        grid->halved = plane->halved[level];
        for (int axis = 0; axis < H5WARP_AXES; axis++) {
            grid->shape[axis] = hw_grid_extent(plane->shape[axis], shift[axis]);
            grid->evens[axis] = hw_grid_extent(grid->shape[axis], (int)((grid->halved >> axis) & 1));
        }
        hw_halve(shift, grid->halved);
        memset(grid->masks, 0xff, sizeof grid->masks);
        /* Short rows would be mostly padding in wide vectors. */
        const hw_loops *loops = p->cpu->loops;
        grid->loops = grid->evens[3] <= VECTOR && loops->narrower ? loops->narrower() : loops;
        uint32_t vector = HW_MAX(grid->loops->width, (uint32_t)VECTOR);
        grid->pitch[3] = HW_ROUND_UP(grid->evens[3], vector) + vector;
        grid->pitch[2] = grid->pitch[3] + HW_ROUND_UP(grid->shape[3] - grid->evens[3], vector);
        grid->pitch[2] += grid->halved >> 3 ? vector : 0;
        grid->pitch[1] = grid->pitch[2] * grid->shape[2];
        if (grid->pitch[1] >= PAGE_VALUES)
            grid->pitch[1] += (SLICE_SKEW - grid->pitch[1]) % PAGE_VALUES;
        grid->pitch[0] = grid->pitch[1] * grid->shape[1];
        size_t size = HW_ROUND_UP((size_t)grid->pitch[0] * grid->shape[0], WIDE_VECTOR) + WIDE_VECTOR;
        sizes[level % 2] = HW_MAX(sizes[level % 2], size);
    }
    int32_t *memory = hw_reserve(p->cpu->workspace, HW_BUFFER_LEVELS, (sizes[0] + sizes[1]) * sizeof *memory);
    for (int level = 0; memory && level < plane->level_count; level++)
        p->grids[level].points = memory + (level % 2 ? sizes[0] : 0) + WIDE_VECTOR;
    return memory != NULL;
}

static void code_pieces(void *context, uint32_t first, uint32_t end)
{
    const stage *s = context;
    /* The bands of a stage read the same rows, so they go through them together. */
    for (int i = 0; i < s->band_count; i++) {
        uint64_t pieces = count_pieces(s->bands[i].band->shape);
        s->bands[i].grid->loops->code_band(&s->bands[i], (uint32_t)(first * pieces / s->pieces),
                                           (uint32_t)(end * pieces / s->pieces));
    }
}

/* Fills a level's even points from the next coarser level. */
static void take_evens(void *context, uint32_t first, uint32_t end)
{
    const pyramid *p = context;
    const hw_grid *grid = &p->grids[p->level], *coarser = grid + 1;
    const uint32_t *shape = grid->evens, pieces = HW_DIVIDE_UP(shape[3], HW_PIECE);
    uint32_t at[H5WARP_AXES];
    hw_coordinates(shape, first / pieces * shape[3] + first % pieces * HW_PIECE, at);
    for (uint32_t piece = first; piece < end; piece++) {
        uint32_t count = HW_MIN(shape[3] - at[3], (uint32_t)HW_PIECE);
        int32_t *row = hw_grid_row(grid, at, grid->halved, 0);
        if (p->level + 1 < p->plane->level_count)
            coarser->loops->interleave(coarser, hw_grid_row(coarser, at, 0, 0), at[3], count, row + at[3]);
        else
            *row = p->first;
        hw_pad_row(row, shape[3], at[3], count);
        hw_advance(shape, at, count);
    }
}

/* Hands the finest level's keys to the sink in their natural order, if possible in whole runs of tails. */
static void pass_on(void *context, uint32_t first, uint32_t end)
{
    const pyramid *p = context;
    const hw_grid *grid = p->grids;
    const uint32_t *shape = grid->shape, pieces = HW_DIVIDE_UP(shape[3], HW_PIECE);
    uint32_t at[H5WARP_AXES], index = first / pieces * shape[3] + first % pieces * HW_PIECE, held = 0;
    _Alignas(64) int32_t keys[HW_TAIL_RUN + HW_PIECE];
    hw_coordinates(shape, index, at);
    for (uint32_t piece = first; piece < end; piece++) {
        uint32_t count = HW_MIN(shape[3] - at[3], (uint32_t)HW_PIECE);
        grid->loops->interleave(grid, hw_grid_row(grid, at, 0, 0), at[3], count, keys + held);
        if ((held += count) >= HW_TAIL_RUN || piece + 1 == end) {
            p->sink->take(p->sink->context, index, held, keys);
            index += held;
            held = 0;
        }
        hw_advance(shape, at, count);
    }
}

/* Codes a level with all the threads: each stage in turn, over the whole level. */
static void code_level(pyramid *p)
{
    const hw_grid *grid = &p->grids[p->level];
    hw_for_ranges(p->cpu, count_pieces(grid->evens), pieces_per_task(grid->evens), take_evens, p);
    for (stage *s = p->stages; s < p->stages + p->stage_count; s++)
        hw_for_ranges(p->cpu, s->pieces,
                      HW_DIVIDE_UP(pieces_per_task(s->bands[0].band->shape), (uint32_t)s->band_count),
                      code_pieces, s);
    if (!p->level && p->sink)
        hw_for_ranges(p->cpu, count_pieces(grid->shape), pieces_per_task(grid->shape), pass_on, p);
}

/* The pieces of an array that come before a slice across its slowest axis. */
static uint32_t pieces_before(const uint32_t *shape, int axis, int32_t slice)
{
    return (uint32_t)HW_CLAMP(slice, 0, (int32_t)shape[axis]) * (count_pieces(shape) / shape[axis]);
}

static uint32_t mask_for(int32_t slices)
{
    return (uint32_t)hw_low_mask(hw_bit_length32((uint32_t)slices - 1));
}

/* Codes a level with one thread. It moves along the slowest axis, and takes a few slices through all the
 * stages while they are in the cache. Even slices are coded at the `front`, and odd ones, which depend on
 * them, at the `back`. The finest level is passed on as it is made, so it needs only a ring of slices. */
static void sweep_level(pyramid *p, int axis)
{
    hw_grid *grid = &p->grids[p->level];
    int32_t evens = (int32_t)grid->evens[axis], spread = 1 + (int32_t)((grid->halved >> axis) & 1);
    int32_t stride = (int32_t)HW_DIVIDE_UP(2 * HW_TASK_VALUES, hw_axis_stride(grid->shape, axis));
    if (!p->level && p->plane->count > HW_CACHED_VALUES) {
        grid->masks[axis][0] = mask_for(spread * (stride + 2 * LOOKAHEAD + 1));
        grid->masks[axis][1] = spread == 2 ? mask_for(2 * stride) : grid->masks[axis][0];
    }
    for (int32_t front = 0; front < evens + LOOKAHEAD; front += stride) {
        int32_t back = front - LOOKAHEAD;
        take_evens(p, pieces_before(grid->evens, axis, front ? front + 1 : 0),
                   pieces_before(grid->evens, axis, front + stride + 1));
        for (const stage *s = p->stages; s < p->stages + p->stage_count; s++)
            for (const hw_band_job *job = s->bands; job < s->bands + s->band_count; job++) {
                int32_t slice = (job->band->odd >> axis) & 1 ? back : front;
                grid->loops->code_band(job, pieces_before(job->band->shape, axis, slice),
                                       pieces_before(job->band->shape, axis, slice + stride));
            }
        if (!p->level && p->sink)
            pass_on(p, pieces_before(grid->shape, axis, spread * back),
                    pieces_before(grid->shape, axis, spread * (back + stride)));
    }
}

/* Sorts one level's bands, from number `next` down, into stages. Returns the first band of the next finer
 * level. */
static int gather_stages(pyramid *p, int next, const int32_t *keys, uint32_t *residuals)
{
    const hw_band *bands = p->plane->bands;
    p->level = bands[next].level;
    hw_band_job job = {p->plane, NULL, &p->grids[p->level], keys, residuals, NULL, 0};
    if (!p->level && p->sink) {
        job.words = p->sink->words;
        job.word_size = p->sink->type.bits == 64 ? 8 : 4;
    }
    for (p->stage_count = 0; next >= 0 && bands[next].level == p->level;) {
        stage *s = &p->stages[p->stage_count++];
        *s = (stage){0};
        for (int number = bands[next].stage; next >= 0 && bands[next].stage == number; next--) {
            job.band = &bands[next];
            s->bands[s->band_count++] = job;
            s->pieces = HW_MAX(s->pieces, count_pieces(bands[next].shape));
        }
    }
    return next;
}

bool hw_cpu_interpolate(const hw_cpu *cpu, const hw_plane *plane, const int32_t *keys, uint32_t *residuals,
                        const hw_sink *sink)
{
    pyramid p = {.cpu = cpu, .plane = plane, .sink = sink};
    if (keys)
        residuals[0] = hw_first_residual(plane, keys[0]);
    p.first = hw_first_value(plane, residuals[0]);
    if (!lay_out_grids(&p))
        return false;
    for (int next = plane->band_count - 1; next >= 0;) {
        next = gather_stages(&p, next, keys, residuals);
        int slowest = 0;
        while (slowest < H5WARP_AXES - 1 && p.grids[p.level].shape[slowest] == 1)
            slowest++;
        if (slowest == H5WARP_AXES - 1 || hw_uses_threads(cpu))
            code_level(&p);
        else
            sweep_level(&p, slowest);
    }
    return true;
}
