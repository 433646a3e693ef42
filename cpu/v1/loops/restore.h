/* Undoes differences and linear prediction: from residuals to keys. */
#include "cpu/v1/loops.h"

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
