/* Fits a predictor's weights to a sample, by least squares. Each sample is first scaled to 13-bit
 * integers. That makes the sums exact, whatever their order, and stops the few roughest places from
 * deciding the fit. */
#ifndef H5WARP_ENCODER_V1_FIT_H
#define H5WARP_ENCODER_V1_FIT_H

#include "encoder/v1/sampling.h"
#include "format/number.h"
#include "format/v1/plane.h"

enum {
    HW_FIT_ROUND = 256, /* samples held at once */
    HW_FIT_RUN = 64,    /* products that a 32-bit sum holds */
    HW_FIT_COLUMNS = HW_LINEAR_WEIGHTS + 2,
    HW_FIT_PAIRS = HW_FIT_COLUMNS * (HW_FIT_COLUMNS + 1) / 2,

};

/* The greatest scaled magnitude: HW_FIT_RUN squares of this just fit in 31 bits. */
#define HW_FIT_PEAK 5790.0F

typedef struct hw_fit {
    int64_t sums[HW_FIT_PAIRS];
    double matrix[HW_LINEAR_WEIGHTS][HW_LINEAR_WEIGHTS + 1];
    float samples[HW_FIT_COLUMNS - 1][HW_FIT_ROUND]; /* the features, then the target */
    float usable[HW_FIT_ROUND];                      /* 1 or 0 */
    /* The features, the target, then the scale itself. Padded against bank conflicts. */
    int16_t columns[HW_FIT_COLUMNS][HW_FIT_ROUND + 2];
} hw_fit;

/* Where the sum of the products of two columns is kept. Only row >= column is. */
HW_HOT uint32_t hw_fit_pair(uint32_t row, uint32_t column)
{
    return row * (row + 1) / 2 + column;
}

/* By a thread block: scales a round of samples of `count` features. Each thread takes the entries that it
 * filled, so no wait is needed first. This is a loop of its own so that it vectorises. */
HW_HOT void hw_fit_scale(hw_fit *fit, int count, uint32_t samples)
{
    HW_EACH(entry, samples) {
        int32_t largest = 0; /* magnitudes sort as their bits do */
        HW_UNROLL
        for (int i = 0; i <= count; i++) {
            int32_t magnitude = (int32_t)hw_bits_of_float(fabsf(fit->samples[i][entry]));
            largest = HW_MAX(largest, magnitude);
        }
        float scale = HW_FIT_PEAK * fit->usable[entry] / (hw_float_of_bits((uint32_t)largest) + HW_FIT_FLOOR);
        HW_UNROLL
        for (int i = 0; i <= count; i++) {
            float sample = fit->samples[i][entry];
            fit->columns[i][entry] = (int16_t)(int32_t)(sample * scale + copysignf(0.5F, sample));
        }
        fit->columns[count + 1][entry] = (int16_t)(int32_t)(scale * 128);
    }
    HW_SYNC();
}

/* By a thread block: adds a round's products to the sums. `samples` is a multiple of HW_FIT_RUN. */
HW_INLINE void hw_fit_accumulate(hw_fit *fit, uint32_t count, uint32_t samples)
{
    /* Of the scale's own row, only its square is needed. */
    const uint32_t pairs = hw_fit_pair(count + 1, 1), parts = HW_SPLIT(samples / HW_FIT_RUN);
    HW_EACH(task, pairs * parts) {
        /* The inverse of hw_fit_pair. */
        uint32_t pair = task % pairs, row = (uint32_t)(sqrtf((float)(2 * pair + 1)) - 0.5F);
        uint32_t column = row > count ? row : pair - hw_fit_pair(row, 0);
        const int16_t *a = fit->columns[row], *b = fit->columns[column];
        int64_t total = 0;
        for (size_t first = (size_t)(task / pairs) * HW_FIT_RUN; first < samples;
             first += (size_t)parts * HW_FIT_RUN) {
            int32_t sum = 0;
            for (size_t i = first; i < first + HW_FIT_RUN; i++)
                sum += a[i] * b[i];
            total += sum;
        }
        hw_atomic_add64(&fit->sums[hw_fit_pair(row, column)], total);
    }
    HW_SYNC();
}

/* What noise of variance 1 in every value would add to a sum of squares. The scales were stored times 128. */
HW_INLINE double hw_fit_unit_noise(const hw_fit *fit, uint32_t count)
{
    return (double)fit->sums[hw_fit_pair(count + 1, count + 1)] / 16384;
}

/* By a thread block: sets up the normal equations. */
HW_INLINE void hw_fit_equations(hw_fit *fit, uint32_t count)
{
    HW_EACH(cell, count * (count + 1)) {
        uint32_t row = cell / (count + 1), column = cell % (count + 1);
        int64_t sum = fit->sums[hw_fit_pair(HW_MAX(row, column), HW_MIN(row, column))];
        fit->matrix[row][column] = (double)sum + (row == column ? HW_FIT_RIDGE : 0);
    }
    HW_SYNC();
}

HW_INLINE float hw_round_weight(double weight, int precision)
{
    double unit = (double)(1 << precision), limit = HW_WEIGHT_LIMIT;
    weight = weight < limit ? weight : limit;
    return (float)(int32_t)hw_round(HW_MAX(weight, -limit) * unit) / (float)unit;
}

/* By a thread block: Gaussian elimination. Each weight is rounded to its stored precision before the next
 * is found, so that the later ones make up for the rounding. */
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
    for (int row = (int)count - 1; row >= 0 && HW_FIRST_THREAD; row--) {
        double rest = fit->matrix[row][count];
        for (uint32_t column = (uint32_t)row + 1; column < count; column++)
            rest -= fit->matrix[row][column] * weights[column];
        weights[row] = hw_round_weight(rest / HW_MAX(fit->matrix[row][row], 1.0), precision);
    }
    HW_SYNC();
}

#endif
