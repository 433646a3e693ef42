/* Stages between keys and residuals. */
#include "cpu/stages.h"

static void run_trial(hw_plane *plane, uint32_t trial, const int32_t *keys, hw_trials *trials)
{
    hw_trial_scratch scratch;
    hw_run_trial(plane, trial, keys, trials, &scratch);
}

/* Rows have room for a count that is rounded up to whole vectors. */
HW_HOT void predict_run(int kind, const float *shared_weights, const int32_t *points, hw_reach reach[3],
                        size_t count, int32_t *restrict predictions)
{
    float weights[HW_BAND_WEIGHTS];
    memcpy(weights, shared_weights, sizeof weights);
    count = (count + 7) & ~(size_t)7;
    for (size_t i = 0; i < count; i++) {
        int32_t unused = 0;
        predictions[i] = hw_interpolate(kind, weights, points + i, reach, &unused);
    }
}

HW_HOT void quantise_run(const hw_plane *plane, int step, const int32_t *restrict keys,
                         const int32_t *restrict predictions, size_t count, int32_t *restrict points,
                         uint32_t *restrict residuals)
{
    int32_t floor = plane->floor, ceiling = plane->ceiling, holes = plane->holes ? HW_HOLE : 0;
    for (size_t i = 0; i < count; i++) {
        int32_t prediction = hw_clamp(predictions[i], floor, ceiling);
        int32_t residual = hw_key_residual(keys[i], holes, prediction, step);
        residuals[i] = hw_zigzag(residual);
        points[i] = hw_restore(prediction, residual, step, floor, ceiling);
    }
}

HW_HOT void restore_run(const hw_plane *plane, int step, const int32_t *restrict predictions, size_t count,
                        int32_t *restrict points, const uint32_t *restrict residuals)
{
    int32_t floor = plane->floor, ceiling = plane->ceiling;
    for (size_t i = 0; i < count; i++)
        points[i] = hw_restore(hw_clamp(predictions[i], floor, ceiling), hw_unzigzag(residuals[i]), step,
                               floor, ceiling);
}

HW_HOT void reach_in_grid(int kind, const hw_band *band, const hw_grid *grid, const uint32_t *at,
                          hw_reach reach[3])
{
    HW_UNROLL
    for (int role = 0; role < 3; role++) {
        int axis = band->roles[role];
        if (role >= kind && (kind > 1 || axis == H5WARP_AXES)) {
            hw_reach_sideways(reach[role], 0, 1, 0);
            continue;
        }
        /* Along a row the padding stands in for the ends, so any point is like one in the middle. */
        bool along = axis == H5WARP_AXES - 1;
        int32_t place = along ? 2 : (int32_t)at[axis], evens = along ? 6 : (int32_t)grid->evens[axis];
        int32_t pitch = along ? 1 : (int32_t)(grid->pitch[axis] << (grid->halved >> axis & 1));
        if (role < kind)
            hw_reach_odd(reach[role], place, evens, pitch, -(int32_t)grid->pitch[axis]);
        else
            hw_reach_sideways(reach[role], place, evens, pitch);
    }
}

/* The rows of a band lie apart, which the processor's own prefetching follows badly. */
enum { ROWS_AHEAD = 2, LINE_VALUES = 16, PREFETCHED_VALUES = 256 };

HW_HOT void prefetch_run(const void *run, size_t ahead, size_t count)
{
    for (size_t i = 0; i <= HW_MIN(count, (size_t)PREFETCHED_VALUES); i += LINE_VALUES)
        __builtin_prefetch((const int32_t *)run + ahead + i); /* past the end, it does nothing */
}

static void encode_run(const hw_band_job *job, const uint32_t *at, const int32_t *predictions, size_t count,
                       int32_t *points, uint32_t *residuals)
{
    const hw_band *band = job->band;
    const int32_t *keys = job->keys + hw_band_index(job->plane, band, at);
    int32_t gathered[HW_PIECE];
    if (band->shift[3] <= 1)
        prefetch_run(keys, (size_t)ROWS_AHEAD * job->plane->shape[3] << band->shift[2],
                     count << band->shift[3]);
    if (band->shift[3] == 1)
        for (size_t i = 0; i < count; i++)
            gathered[i] = keys[2 * i];
    else if (band->shift[3])
        for (size_t i = 0; i < count; i++)
            gathered[i] = keys[i << band->shift[3]];
    keys = band->shift[3] ? gathered : keys;
    if (band->step == 1)
        quantise_run(job->plane, 1, keys, predictions, count, points, residuals);
    else if (band->step == 3)
        quantise_run(job->plane, 3, keys, predictions, count, points, residuals);
    else
        quantise_run(job->plane, HW_BIN, keys, predictions, count, points, residuals);
}

HW_HOT void code_band_of_kind(int kind, const hw_band_job *job, uint32_t first_piece, uint32_t end_piece)
{
    const hw_band *band = job->band;
    const hw_grid *grid = job->grid;
    const uint32_t *shape = band->shape, pieces = HW_DIVIDE_UP(shape[3], HW_PIECE);
    uint32_t at[H5WARP_AXES], point = first_piece / pieces * shape[3] + first_piece % pieces * HW_PIECE;
    hw_coordinates(shape, point, at);
    size_t row_pitch = grid->pitch[2] << (grid->halved >> 2 & 1);
    _Alignas(32) int32_t predictions[HW_PIECE];
    for (uint32_t piece = first_piece; piece < end_piece; piece++) {
        uint32_t count = HW_MIN(shape[3] - at[3], (uint32_t)HW_PIECE),
                 *residuals = job->residuals + band->start + point;
        int32_t *row = grid->points;
        for (int axis = 0; axis < H5WARP_AXES; axis++)
            row +=
                (size_t)((axis < 3 ? at[axis] << (grid->halved >> axis & 1) : 0) + (band->odd >> axis & 1)) *
                grid->pitch[axis];
        prefetch_run(row + at[3], ROWS_AHEAD * row_pitch, count);
        prefetch_run(residuals, ROWS_AHEAD * count, count);
        hw_reach reach[3];
        reach_in_grid(kind, band, grid, at, reach);
        predict_run(kind, band->weights, row + at[3], reach, count, predictions);
        if (job->keys)
            encode_run(job, at, predictions, count, row + at[3], residuals);
        else
            restore_run(job->plane, band->step, predictions, count, row + at[3], residuals);
        if (!(band->odd >> 3))
            hw_pad_row(row, shape[3], at[3], count);
        point += count;
        hw_advance(shape, at, count);
    }
}

static void code_band(const hw_band_job *job, uint32_t first_piece, uint32_t end_piece)
{
    if (job->band->kind == 1)
        code_band_of_kind(1, job, first_piece, end_piece);
    else if (job->band->kind == 2)
        code_band_of_kind(2, job, first_piece, end_piece);
    else
        code_band_of_kind(3, job, first_piece, end_piece);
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

static void predict_linearly(const float *shared_weights, const int32_t *keys, uint32_t index, size_t count,
                             uint32_t *restrict out)
{
    const uint32_t *values = (const uint32_t *)keys + index;
    float weights[HW_LINEAR_WEIGHTS], steps[HW_SEGMENT];
    memcpy(weights, shared_weights, sizeof weights);
    for (uint32_t i = 0; i < count && i <= HW_LINEAR_WEIGHTS; i++)
        out[i] = hw_zigzag(hw_linear_residual(weights, keys, index + i));
    for (size_t i = 1; i < count; i++)
        steps[i] = (float)(int32_t)(values[i] - values[i - 1]);
    for (size_t i = HW_LINEAR_WEIGHTS + 1; i < count; i++) {
        float latest[HW_LINEAR_WEIGHTS];
        HW_UNROLL
        for (size_t k = 0; k < HW_LINEAR_WEIGHTS; k++)
            latest[k] = steps[i - 1 - k];
        uint32_t step = (uint32_t)hw_linear_step(weights, latest, HW_SEGMENT);
        out[i] = hw_zigzag((int32_t)(values[i] - values[i - 1] - step));
    }
}

static void difference(const hw_plane *plane, const int32_t *keys, uint32_t index, uint32_t count,
                       uint32_t *restrict out)
{
    if (plane->predictor == HW_LINEAR) {
        predict_linearly(plane->linear_weights, keys, index, count, out);
        return;
    }
    const uint32_t *shape = plane->shape, *values = (const uint32_t *)keys + index;
    uint32_t at[H5WARP_AXES], order[3], across[HW_SEGMENT];
    hw_coordinates(shape, index, at);
    for (int axis = 0; axis < 3; axis++)
        order[axis] = hw_order_at(plane->orders[axis], at[axis]);
    for (uint32_t a = 0; a <= order[0]; a++)
        for (uint32_t b = 0; b <= order[1]; b++)
            for (uint32_t c = !a && !b; c <= order[2]; c++) {
                const uint32_t *row =
                    (const uint32_t *)keys + index - (size_t)((a * shape[1] + b) * shape[2] + c) * shape[3];
                uint32_t weight =
                    (uint32_t)(hw_difference_weight(order[0], a) * hw_difference_weight(order[1], b) *
                               hw_difference_weight(order[2], c));
                if (values != across)
                    values = memcpy(across, values, count * sizeof *across);
                for (size_t i = 0; i < count; i++)
                    across[i] += weight * row[i];
            }
    int32_t center = plane->center, bits = plane->bits;
    uint32_t last = plane->orders[3], before = last == 2;
    for (size_t i = 0; i < HW_MIN(count, 2U); i++)
        out[i] = hw_difference_residual(values[i] - (i && last ? values[0] : 0), center, bits);
    for (size_t i = 2; i < count; i++)
        out[i] =
            hw_difference_residual(values[i] - last * values[i - 1] + before * values[i - 2], center, bits);
}

static void restore_row(const hw_plane *plane, const uint32_t *restrict residuals, uint32_t count,
                        int32_t *restrict out)
{
    if (plane->predictor == HW_LINEAR) {
        hw_linear_restore(plane->linear_weights, residuals, out, count);
        return;
    }
    uint32_t *values = (uint32_t *)out, center = (uint32_t)plane->center;
    for (size_t i = 0; i < count; i++)
        values[i] = (uint32_t)hw_unzigzag(residuals[i]) + center;
    if (plane->orders[3] == 1)
        for (uint32_t i = 1, sum = values[0]; i < count; i++)
            values[i] = sum += values[i];
    if (plane->orders[3] == 2)
        for (uint32_t i = 1, sum = values[0], slope = 0; i < count; i++)
            values[i] = sum += slope += values[i];
}

static void restore_across(int32_t *values, size_t stride, uint32_t lines, uint32_t columns, uint32_t order)
{
    for (uint32_t line = 1; line < lines; line++) {
        uint32_t *restrict row = (uint32_t *)values + line * stride;
        const uint32_t *before = row - stride;
        if (hw_order_at(order, line) == 1)
            for (size_t i = 0; i < columns; i++)
                row[i] += before[i];
        else
            for (size_t i = 0; i < columns; i++)
                row[i] += 2 * before[i] - (before - stride)[i];
    }
}
