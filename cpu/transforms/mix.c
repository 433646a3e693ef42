/* Predicts each channel of integers from the ones before it in the same row, such as green from red, or an
 * ECG's derived leads from its measured ones. The codec's own predictors then work on what is left, so the
 * weights are fitted to the changes from row to row. */
#include "cpu/transforms/transforms.h"

#include "encoder/v1/sampling.h"

enum {
    ONE = 1 << HW_MIX_PRECISION,
    SAMPLES = 512,
    MIN_GAIN =
        HW_BIT / 4, /* a column's weights must save this much a value, or they may be fitted to noise */
};

/* Weight k is for the column that is k + 1 before. */
typedef struct weights {
    uint32_t taps;
    int16_t of[HW_MIX_TAPS];
} weights;

HW_HOT uint64_t predict(const hw_array *array, const weights *w, uint32_t i)
{
    uint64_t sum = ONE / 2;
    for (uint32_t k = 0; k < w->taps; k++)
        sum += (uint64_t)(int64_t)w->of[k] * (uint64_t)hw_array_integer(array, i - 1 - k);
    return (uint64_t)((int64_t)sum >> HW_MIX_PRECISION);
}

HW_HOT uint64_t residual(const hw_array *array, const weights *w, uint32_t i)
{
    return (uint64_t)hw_array_integer(array, i) - predict(array, w, i);
}

/* Values of one column, none in the first row. */
typedef struct column_sample {
    const hw_array *array;
    uint32_t period, count, at[SAMPLES];
} column_sample;

static int32_t cost_of(const column_sample *s, const weights *w)
{
    int32_t cost = 0;
    for (uint32_t i = 0; i < s->count; i++) {
        uint64_t change = residual(s->array, w, s->at[i]) - residual(s->array, w, s->at[i] - s->period);
        cost += hw_log_cost(fabsf((float)(int64_t)change));
    }
    return cost;
}

/* Least squares, by Gauss-Jordan elimination. A column that adds nothing to the nearer ones gets no weight.
 */
static void fit(const column_sample *s, uint32_t taps, double *solution)
{
    double matrix[HW_MIX_TAPS][HW_MIX_TAPS + 1] = {{0}}, changes[HW_MIX_TAPS + 1];
    for (uint32_t i = 0; i < s->count; i++) {
        for (uint32_t k = 0; k <= taps; k++) {
            uint32_t at = s->at[i] - (k < taps ? k + 1 : 0);
            changes[k] = (double)(int64_t)((uint64_t)hw_array_integer(s->array, at) -
                                           (uint64_t)hw_array_integer(s->array, at - s->period));
        }
        for (uint32_t row = 0; row < taps; row++)
            for (uint32_t k = 0; k <= taps; k++)
                matrix[row][k] += changes[row] * changes[k];
    }
    for (uint32_t row = 0; row < taps; row++)
        matrix[row][row] += 1 + matrix[row][row] * 0x1p-30; /* keeps every pivot above zero */
    for (uint32_t pivot = 0; pivot < taps; pivot++)
        for (uint32_t row = 0; row < taps; row++) {
            double factor = row == pivot ? 0 : matrix[row][pivot] / matrix[pivot][pivot];
            for (uint32_t k = pivot; k <= taps; k++)
                matrix[row][k] -= factor * matrix[pivot][k];
        }
    for (uint32_t row = 0; row < taps; row++)
        solution[row] = matrix[row][taps] / matrix[row][row];
}

/* The fit in multiples of `unit`. */
static weights rounded(const double *solution, uint32_t taps, int unit)
{
    weights w = {.taps = taps};
    for (uint32_t k = 0; k < taps; k++)
        if (fabs(solution[k]) < INT16_MAX / ONE)
            w.of[k] = (int16_t)(hw_round(solution[k] * ONE / unit) * unit);
    return w;
}

/* Besides the fit it tries whole weights, which add no rounding noise, and which outliers cannot spoil. */
static weights choose_weights(const hw_array *array, uint32_t period, uint32_t column)
{
    const uint32_t rows = array->count / period, taps = HW_MIN(column, (uint32_t)HW_MIX_TAPS);
    column_sample s = {array, period, taps ? HW_MIN(rows - 1, (uint32_t)SAMPLES) : 0, {0}};
    for (uint32_t i = 0; i < s.count; i++)
        s.at[i] = (1 + hw_sample(i, s.count, rows - 1)) * period + column;
    double solution[HW_MIX_TAPS];
    fit(&s, taps, solution);
    const weights candidates[] = {{taps, {ONE}}, rounded(solution, taps, ONE), rounded(solution, taps, 1)};
    weights best = {.taps = taps};
    int32_t least = cost_of(&s, &best) - MIN_GAIN * (int32_t)s.count;
    for (size_t i = 0; i < sizeof candidates / sizeof *candidates; i++) {
        int32_t cost = cost_of(&s, &candidates[i]);
        best = cost < least ? candidates[i] : best;
        least = HW_MIN(least, cost);
    }
    return best;
}

/* Leaves out the zeros at the end, which would only take time. */
static void trim(weights *w)
{
    while (w->taps && !w->of[w->taps - 1])
        w->taps--;
}

bool hw_apply_mix(const hw_array *array, hw_transformed *t)
{
    uint8_t *parameters = t->parameters;
    bool useful = false;
    for (uint32_t column = 0; column < t->argument; column++) {
        weights w = choose_weights(array, t->argument, column);
        for (uint32_t k = 0; k < w.taps; k++, parameters += 2)
            hw_store(parameters, (uint16_t)w.of[k], 2);
        trim(&w);
        useful |= w.taps != 0;
        for (uint32_t i = column; i < array->count; i += t->argument)
            hw_set_array_word(t->parts, i, residual(array, &w, i));
    }
    return useful;
}

bool hw_undo_mix(const hw_array *array, const hw_transformed *t)
{
    const uint8_t *parameters = t->parameters;
    for (uint32_t column = 0; column < t->argument; column++) {
        weights w = {.taps = HW_MIN(column, (uint32_t)HW_MIX_TAPS)};
        for (uint32_t k = 0; k < w.taps; k++, parameters += 2)
            w.of[k] = (int16_t)hw_load(parameters, 2);
        trim(&w);
        for (uint32_t i = column; i < array->count; i += t->argument)
            hw_set_array_word(array, i, hw_array_word(t->parts, i) + predict(array, &w, i));
    }
    return true;
}
