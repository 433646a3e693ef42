#include "cpu/predict.h"

enum { ROW_PADDING = 4, VECTOR = 8, BANDS_PER_STAGE = 3 };

typedef struct pyramid {
    const hw_cpu *cpu;
    const hw_plane *plane;
    hw_grid grids[HW_MAX_LEVELS];
    int level;
    hw_band_job bands[BANDS_PER_STAGE];
    int band_count;
    uint32_t pieces; /* of the stage's largest band */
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
    const pyramid *p = context;
    /* The bands of a stage read the same rows, so they go through them together. */
    for (int i = 0; i < p->band_count; i++) {
        uint64_t pieces = count_pieces(p->bands[i].band->shape);
        p->cpu->stages->code_band(&p->bands[i], (uint32_t)(first * pieces / p->pieces),
                                  (uint32_t)(end * pieces / p->pieces));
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
        const hw_band *band = &plane->bands[next];
        p.level = band->level;
        p.pieces = 0;
        for (p.band_count = 0; next >= 0 && plane->bands[next].stage == band->stage; next--) {
            p.bands[p.band_count++] =
                (hw_band_job){plane, &plane->bands[next], &p.grids[p.level], keys, residuals};
            p.pieces = HW_MAX(p.pieces, count_pieces(plane->bands[next].shape));
        }
        hw_for_ranges(cpu, p.pieces, HW_DIVIDE_UP(pieces_per_task(band->shape), (uint32_t)p.band_count),
                      code_pieces, &p);
        const uint32_t *shape = p.grids[p.level].shape;
        if (next < 0 ? sink != NULL : plane->bands[next].level != p.level)
            hw_for_ranges(cpu, count_pieces(shape), pieces_per_task(shape), pass_on, &p);
    }
    return true;
}
