#include "cpu/predict.h"

enum { ROW_PADDING = 4, VECTOR = 8, BANDS_PER_STAGE = 3, STAGES_PER_LEVEL = 3 };

enum { PAGE_VALUES = 1024, SLICE_SKEW = 80 };

/* A band looks at most this many of its own slices ahead, into the stage before. */
enum { LOOKAHEAD = 2 };

typedef struct stage {
    const hw_stages *loops;
    hw_band_job bands[BANDS_PER_STAGE];
    int band_count;
    uint32_t pieces; /* of its largest band */
} stage;

typedef struct pyramid {
    const hw_cpu *cpu;
    const hw_plane *plane;
    hw_grid grids[HW_MAX_LEVELS];
    int level;
    stage stages[STAGES_PER_LEVEL];
    int stage_count;
    hw_sink *sink;
    void *context;
} pyramid;

static uint32_t count_pieces(const uint32_t *shape)
{
    return shape[0] * shape[1] * shape[2] * HW_DIVIDE_UP(shape[3], HW_PIECE);
}

static uint32_t pieces_per_task(const uint32_t *shape)
{
    return HW_TASK_VALUES / HW_MIN(shape[3], (uint32_t)HW_PIECE);
}

/* Each level is made from the one before, so two buffers serve in turn. */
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
            grid->evens[axis] = hw_grid_extent(grid->shape[axis], (int)(grid->halved >> axis & 1));
        }
        hw_halve(shift, grid->halved);
        grid->pitch[3] = HW_ROUND_UP(grid->evens[3], VECTOR) + (grid->halved >> 3 ? VECTOR : 2 * ROW_PADDING);
        grid->pitch[2] = grid->pitch[3] + HW_ROUND_UP(grid->shape[3] - grid->evens[3], VECTOR);
        grid->pitch[2] += grid->halved >> 3 ? VECTOR : 0;
        grid->pitch[1] = grid->pitch[2] * grid->shape[2];
        if (grid->pitch[1] >= PAGE_VALUES) /* neighbouring slices must not share the sets of the cache */
            grid->pitch[1] += (SLICE_SKEW - grid->pitch[1]) % PAGE_VALUES;
        grid->pitch[0] = grid->pitch[1] * grid->shape[1];
        sizes[level % 2] = HW_MAX(sizes[level % 2], (size_t)grid->pitch[0] * grid->shape[0] + VECTOR);
    }
    int32_t *memory = hw_reserve(p->cpu->workspace, HW_BUFFER_LEVELS, (sizes[0] + sizes[1]) * sizeof *memory);
    for (int level = 0; memory && level < plane->level_count; level++)
        p->grids[level].points = memory + (level % 2 ? sizes[0] : 0) + VECTOR;
    return memory != NULL;
}

static void code_pieces(void *context, uint32_t first, uint32_t end)
{
    const stage *s = context;
    /* The bands of a stage read the same rows, so they go through them together. */
    for (int i = 0; i < s->band_count; i++) {
        uint64_t pieces = count_pieces(s->bands[i].band->shape);
        s->loops->code_band(&s->bands[i], (uint32_t)(first * pieces / s->pieces),
                            (uint32_t)(end * pieces / s->pieces));
    }
}

/* Hands a finished level to the even points of the next, or the last to the sink. */
static void pass_on(void *context, uint32_t first, uint32_t end)
{
    const pyramid *p = context;
    const hw_grid *grid = &p->grids[p->level], *finer = p->level ? grid - 1 : NULL;
    const uint32_t *shape = grid->shape, pieces = HW_DIVIDE_UP(shape[3], HW_PIECE);
    uint32_t at[H5WARP_AXES], index = first / pieces * shape[3] + first % pieces * HW_PIECE, held = 0;
    int32_t keys[2 * HW_PIECE];
    hw_coordinates(shape, index, at);
    for (uint32_t piece = first; piece < end; piece++) {
        uint32_t count = HW_MIN(shape[3] - at[3], (uint32_t)HW_PIECE);
        int32_t *row = grid->points, *target = finer ? finer->points : NULL;
        for (int axis = 0; axis < 3; axis++)
            row += (size_t)at[axis] * grid->pitch[axis];
        for (int axis = 0; finer && axis < 3; axis++)
            target += (size_t)(at[axis] << (finer->halved >> axis & 1)) * finer->pitch[axis];
        p->cpu->stages->interleave(grid, row, at[3], count, finer ? target + at[3] : keys + held);
        if (finer) {
            hw_pad_row(target, shape[3], at[3], count);
        } else if ((held += count) >= HW_PIECE || piece + 1 == end) {
            p->sink(p->context, index, held, keys);
            index += held;
            held = 0;
        }
        hw_advance(shape, at, count);
    }
}

/* Each stage in turn, on all the threads. */
static void code_level(pyramid *p)
{
    for (stage *s = p->stages; s < p->stages + p->stage_count; s++)
        hw_for_ranges(p->cpu, s->pieces,
                      HW_DIVIDE_UP(pieces_per_task(s->bands[0].band->shape), (uint32_t)s->band_count),
                      code_pieces, s);
    const uint32_t *shape = p->grids[p->level].shape;
    if (p->level || p->sink)
        hw_for_ranges(p->cpu, count_pieces(shape), pieces_per_task(shape), pass_on, p);
}

/* The pieces of an array that come before a slice across its slowest axis. */
static uint32_t pieces_before(const uint32_t *shape, int axis, int32_t slice)
{
    return (uint32_t)HW_CLAMP(slice, 0, (int32_t)shape[axis]) * (count_pieces(shape) / shape[axis]);
}

/* One thread takes all the stages through the level together, each a little behind the last, so that a slice
 * stays in the cache from its first stage to its last. */
static void sweep_level(pyramid *p, int axis)
{
    const hw_grid *grid = &p->grids[p->level];
    int32_t evens = (int32_t)grid->evens[axis], spread = 1 + (int32_t)(grid->halved >> axis & 1);
    int32_t stride = (int32_t)HW_DIVIDE_UP(2 * HW_TASK_VALUES, hw_axis_stride(grid->shape, axis));
    for (int32_t front = 0; front < evens + LOOKAHEAD * p->stage_count; front += stride) {
        int32_t slice = front;
        for (const stage *s = p->stages; s < p->stages + p->stage_count; s++) {
            slice -= s > p->stages ? LOOKAHEAD : 0;
            for (const hw_band_job *job = s->bands; job < s->bands + s->band_count; job++)
                s->loops->code_band(job, pieces_before(job->band->shape, axis, slice),
                                    pieces_before(job->band->shape, axis, slice + stride));
        }
        if (p->level || p->sink)
            pass_on(p, pieces_before(grid->shape, axis, spread * slice),
                    pieces_before(grid->shape, axis, spread * (slice + stride)));
    }
}

/* Takes the bands of one level, from `next` down, and returns the next level's first. */
static int gather_stages(pyramid *p, int next, const int32_t *keys, uint32_t *residuals)
{
    const hw_band *bands = p->plane->bands;
    p->level = bands[next].level;
    for (p->stage_count = 0; next >= 0 && bands[next].level == p->level;) {
        stage *s = &p->stages[p->stage_count++];
        *s = (stage){.loops = p->cpu->stages};
        for (int number = bands[next].stage; next >= 0 && bands[next].stage == number; next--) {
            s->bands[s->band_count++] =
                (hw_band_job){p->plane, &bands[next], &p->grids[p->level], keys, residuals};
            s->pieces = HW_MAX(s->pieces, count_pieces(bands[next].shape));
        }
    }
    return next;
}

bool hw_cpu_interpolate(const hw_cpu *cpu, const hw_plane *plane, const int32_t *keys, uint32_t *residuals,
                        hw_sink *sink, void *context)
{
    pyramid p = {.cpu = cpu, .plane = plane, .sink = sink, .context = context};
    if (keys)
        residuals[0] = hw_first_residual(plane, keys[0]);
    int32_t first = hw_first_value(plane, residuals[0]);
    if (!lay_out_grids(&p))
        return false;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): there is always at least one level
    p.grids[plane->level_count - 1].points[0] = first;
    hw_pad_row(p.grids[plane->level_count - 1].points, 1, 0, 1);
    for (int next = plane->band_count - 1; next >= 0;) {
        next = gather_stages(&p, next, keys, residuals);
        int slowest = 0;
        while (slowest < H5WARP_AXES - 1 && p.grids[p.level].shape[slowest] == 1)
            slowest++;
        if (slowest == H5WARP_AXES - 1 || hw_shares_work(cpu))
            code_level(&p);
        else
            sweep_level(&p, slowest);
    }
    return true;
}
