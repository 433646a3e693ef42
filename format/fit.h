/* Least-squares weights from a sample. Each sample is scaled to 14 bits, which keeps the sums exact and stops
 * the few roughest places from deciding the fit. */
#ifndef H5WARP_FORMAT_FIT_H
#define H5WARP_FORMAT_FIT_H

#include "format/plane.h"
#include "format/team.h"

enum {
    HW_FIT_ROUND = 256, /* samples held at once */
    HW_FIT_COLUMNS = HW_LINEAR_WEIGHTS + 2,
    HW_FIT_PAIRS = HW_FIT_COLUMNS * (HW_FIT_COLUMNS + 1) / 2,
    HW_WEIGHT_LIMIT = 32,
};

/* Samples with features well under this count for little: they cost few bits however they are predicted. */
#define HW_FIT_FLOOR 256.0F

typedef struct hw_fit {
    int64_t sums[HW_FIT_PAIRS];
    double matrix[HW_LINEAR_WEIGHTS][HW_LINEAR_WEIGHTS + 1];
    /* The features, the target, then the scale itself. Padded against bank conflicts. */
    int16_t columns[HW_FIT_COLUMNS][HW_FIT_ROUND + 2];
} hw_fit;

HW_HOT uint32_t hw_fit_pair(uint32_t row, uint32_t column)
{
    return row * (row + 1) / 2 + column;
}

/* Enters `count` features and then the target. */
HW_HOT void hw_fit_enter(hw_fit *fit, uint32_t slot, const float *sample, int count, bool usable)
{
    float largest = 0;
    HW_UNROLL
    for (int i = 0; i <= count; i++)
        largest = HW_MAX(largest, fabsf(sample[i]));
    float scale = usable ? 16384.0F / (largest + HW_FIT_FLOOR) : 0;
    HW_UNROLL
    for (int i = 0; i <= count; i++)
        fit->columns[i][slot] = (int16_t)(sample[i] * scale + copysignf(0.5F, sample[i]));
    fit->columns[count + 1][slot] = (int16_t)(scale * 64);
}

/* For a team: adds a round of samples to the sums. */
HW_HOT void hw_fit_accumulate(hw_fit *fit, uint32_t count)
{
    HW_SYNC();
    HW_EACH(pair, hw_fit_pair(count + 2, 0)) {
        uint32_t row = 0;
        while (hw_fit_pair(row + 1, 0) <= pair)
            row++;
        const int16_t *a = fit->columns[row], *b = fit->columns[pair - hw_fit_pair(row, 0)];
        int64_t sum = 0;
        if (row <= count || a == b)
            for (int i = 0; i < HW_FIT_ROUND; i += 2)
                sum += a[i] * b[i] + a[i + 1] * b[i + 1];
        fit->sums[pair] += sum;
    }
    HW_SYNC();
}

/* The scaled variance that one unit of noise in every value would add. */
HW_INLINE double hw_fit_unit_noise(const hw_fit *fit, uint32_t count)
{
    return (double)fit->sums[hw_fit_pair(count + 1, count + 1)] / 4096;
}

/* For a team: sets up the normal equations. The slight ridge keeps them regular. */
HW_INLINE void hw_fit_equations(hw_fit *fit, uint32_t count)
{
    HW_EACH(cell, count * (count + 1)) {
        uint32_t row = cell / (count + 1), column = cell % (count + 1);
        int64_t sum = fit->sums[hw_fit_pair(HW_MAX(row, column), HW_MIN(row, column))];
        fit->matrix[row][column] = (double)sum + (row == column ? 16 : 0);
    }
    HW_SYNC();
}

/* For a team. Each weight is rounded before the next is found, so that the others make up for it. */
HW_INLINE void hw_fit_solve(hw_fit *fit, uint32_t count, int precision, float *weights)
{
    for (uint32_t pivot = 0; pivot + 1 < count; pivot++) {
        HW_EACH(below, count - pivot - 1) {
            double *row = fit->matrix[pivot + 1 + below];
            double factor = row[pivot] / HW_MAX(fit->matrix[pivot][pivot], 1.0);
            for (uint32_t column = pivot + 1; column <= count; column++)
                row[column] -= factor * fit->matrix[pivot][column];
        }
        HW_SYNC();
    }
    double unit = (double)(1 << precision), limit = HW_WEIGHT_LIMIT;
    for (int row = (int)count - 1; row >= 0 && HW_LEADER; row--) {
        double rest = fit->matrix[row][count];
        for (uint32_t column = (uint32_t)row + 1; column < count; column++)
            rest -= fit->matrix[row][column] * weights[column];
        double weight = rest / HW_MAX(fit->matrix[row][row], 1.0);
        weight = weight < limit ? weight : limit;
        weights[row] = (float)(int32_t)rint(HW_MAX(weight, -limit) * unit) / (float)unit;
    }
    HW_SYNC();
}

#endif
