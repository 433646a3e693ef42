/* The two predictors that look only backwards, at exact values. One takes differences along the axes,
 * which prefix sums undo. The other is linear prediction along the flattened plane, for signals. Both
 * start afresh in every segment of HW_SEGMENT values, so that segments can be decoded side by side. */
#ifndef H5WARP_FORMAT_V1_DIFFERENCES_H
#define H5WARP_FORMAT_V1_DIFFERENCES_H

#include "format/v1/plane.h"

/* The order of difference that applies at a coordinate. A segment's first value has nothing before it, and
 * its second has only one value. */
HW_HOT uint32_t hw_order_at(uint32_t order, uint32_t coordinate)
{
    return HW_MIN(order, coordinate % HW_SEGMENT);
}

/* The weight of the value `back` steps behind, in a difference of this order. */
HW_HOT int32_t hw_difference_weight(uint32_t order, uint32_t back)
{
    return back == 1 ? -(int32_t)order : 1;
}

/* Differences wrap at the plane's width, so noise costs no more bits than it has. */
HW_HOT uint32_t hw_difference_residual(uint32_t difference, int32_t center, int bits)
{
    return hw_zigzag((int32_t)((difference - (uint32_t)center) << (32 - bits)) >> (32 - bits));
}

/* The difference along all four axes at once, at one point. */
HW_HOT uint32_t hw_difference_at(const uint32_t *shape, const uint8_t *orders, const int32_t *values,
                                 uint32_t index)
{
    uint32_t at[H5WARP_AXES], order[H5WARP_AXES], sum = 0;
    hw_coordinates(shape, index, at);
    HW_UNROLL
    for (int axis = 0; axis < H5WARP_AXES; axis++)
        order[axis] = hw_order_at(orders[axis], at[axis]);
    for (uint32_t a = 0; a <= order[0]; a++)
        for (uint32_t b = 0; b <= order[1]; b++)
            for (uint32_t c = 0; c <= order[2]; c++) {
                const int32_t *row = values + index - (size_t)((a * shape[1] + b) * shape[2] + c) * shape[3];
                int32_t weight = hw_difference_weight(order[0], a) * hw_difference_weight(order[1], b) *
                                 hw_difference_weight(order[2], c);
                for (uint32_t d = 0; d <= order[3]; d++)
                    sum += (uint32_t)(weight * hw_difference_weight(order[3], d)) * (uint32_t) * (row - d);
            }
    return sum;
}

/* Predicts the step to the value at `position` in its segment, from the steps before it, the latest first.
 * Until there are enough for the weights, it repeats the last step. */
HW_HOT int32_t hw_linear_step(const float *weights, const float *steps, uint32_t position)
{
    if (position <= HW_LINEAR_WEIGHTS)
        return position >= 2 ? hw_round_prediction(steps[0]) : 0;
    float sum = 0;
    HW_UNROLL
    for (int k = HW_LINEAR_WEIGHTS - 1; k >= 0; k--)
        sum += weights[k] * steps[k];
    return hw_round_prediction(sum);
}

HW_HOT int32_t hw_linear_residual(const float *weights, const int32_t *values, uint32_t index)
{
    uint32_t position = index % HW_SEGMENT;
    float steps[HW_LINEAR_WEIGHTS];
    HW_UNROLL
    for (uint32_t k = 0; k < HW_LINEAR_WEIGHTS; k++)
        steps[k] = k + 2 <= position
                       ? (float)(int32_t)((uint32_t)values[index - k - 1] - (uint32_t)values[index - k - 2])
                       : 0;
    uint32_t previous = position ? (uint32_t)values[index - 1] : 0;
    return (int32_t)((uint32_t)values[index] - previous - (uint32_t)hw_linear_step(weights, steps, position));
}

/* Decodes one segment. */
HW_HOT void hw_linear_restore(const float *weights, const uint32_t *residuals, int32_t *values,
                              uint32_t count)
{
    float steps[HW_LINEAR_WEIGHTS] = {0};
    uint32_t value = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t step = (uint32_t)hw_linear_step(weights, steps, i) + (uint32_t)hw_unzigzag(residuals[i]);
        values[i] = (int32_t)(value += step);
        HW_UNROLL
        for (int k = HW_LINEAR_WEIGHTS - 1; k > 0; k--)
            steps[k] = steps[k - 1];
        steps[0] = (float)(int32_t)step;
    }
}

#endif
