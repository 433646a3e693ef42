/* The encoder's loops for the trials, and for the residuals of differences and linear prediction. */
#include "cpu/v1/encoder.h"

static void run_trial(hw_plane *plane, uint32_t trial, const int32_t *keys, hw_trials *trials)
{
    hw_trial_scratch scratch;
    hw_run_trial(plane, trial, keys, trials, &scratch);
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
    /* First the differences along the slower axes, as a weighted sum of earlier rows; then along the row. */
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
