/* Interpolates consecutive points of a band, in vectors. The grid's rows and the other buffers are padded
 * for a whole last vector. The including file defines these:
 *
 *      every_other(values)    the even-numbered values of two vectors
 *      IN_REGISTER            the constraint for a vector in inline assembly */

/* Several vectors are predicted at once, so that each neighbour's address is worked out once for them all. */
enum { VECTORS_AT_ONCE = 4, MAX_NEIGHBOURS = 32 };

/* The offsets of the two nearest neighbours, then those of each feature's. */
typedef struct stencil {
    ptrdiff_t offsets[MAX_NEIGHBOURS];
} stencil;

HW_HOT void make_stencil(int kind, hw_neighbours reach[3], stencil *s)
{
    ptrdiff_t *offset = s->offsets;
    *offset++ = reach[0][1];
    *offset++ = reach[0][2];
    HW_UNROLL
    for (int feature = 0; feature < hw_feature_count(kind); feature++) {
        int a = hw_stencil(kind, feature, 0), b = hw_stencil(kind, feature, 1),
            c = hw_stencil(kind, feature, 2);
        HW_UNROLL
        for (int i = 0; i <= (a != 0); i++)
            HW_UNROLL
        for (int j = 0; j <= (b != 0); j++)
            HW_UNROLL
        for (int k = 0; k <= (c != 0); k++)
            *offset++ = reach[0][2 * a - i] + reach[1][2 * b - j] + reach[2][2 * c - k];
    }
}

/* hw_round_prediction. */
HW_HOT lanes round_predictions(floats sums)
{
    lanes signs = (lanes)sums & 0x80000000, magnitudes = (lanes)((floats)((lanes)sums ^ signs) + 0.5F);
    return truncated((floats)(least(magnitudes, splat((127 + 30) << 23)) | signs));
}

/* hw_interpolate, up to its rounding. */
HW_HOT void predict_vectors(int kind, size_t vectors, const float *weights, const stencil *s,
                            const int32_t *points, floats *sums)
{
    const ptrdiff_t *offset = s->offsets + 2;
    const int32_t *before = points + s->offsets[0], *after = points + s->offsets[1];
    lanes nearest[VECTORS_AT_ONCE], features[VECTORS_AT_ONCE];
    HW_UNROLL
    for (size_t v = 0; v < vectors; v++) {
        nearest[v] = load(after + v * WIDTH) + load(before + v * WIDTH);
        sums[v] = 0.5F * to_floats(load(after + v * WIDTH) - load(before + v * WIDTH));
    }
    HW_UNROLL
    for (int feature = 0; feature < hw_feature_count(kind); feature++) {
        int pairs = hw_feature_pairs(kind, feature);
        HW_UNROLL
        for (int i = 0; i < 2 * pairs; i++) {
            const int32_t *neighbours = points + *offset++;
            HW_UNROLL
            for (size_t v = 0; v < vectors; v++)
                features[v] =
                    (i ? features[v] : 0 - nearest[v] * (uint32_t)pairs) + load(neighbours + v * WIDTH);
        }
        HW_UNROLL
        for (size_t v = 0; v < vectors; v++) {
            sums[v] += weights[feature] * to_floats(features[v]);
            /* This empty statement keeps the vectors interleaved. Otherwise GCC finishes one before it
             * starts the next, and each addition waits for the last. */
            __asm__ volatile("" : IN_REGISTER(sums[v]));
        }
    }
}

/* hw_flip_sign. */
HW_HOT lanes flip_signs(lanes residuals, floats sums, lanes rounded)
{
    lanes flip = (lanes)(sums > to_floats(rounded));
    return (residuals ^ flip) - flip;
}

/* hw_key_residual. */
HW_HOT lanes key_residuals(lanes keys, uint32_t holes, lanes predictions, uint32_t step)
{
    const uint32_t bias = 15U << 27;
    lanes residuals = (keys & ~holes) - predictions;
    if (step != 1)
        residuals = step == 3 ? (residuals + bias + 1) / 3 - bias / 3 : (residuals + bias + 2) / 5 - bias / 5;
    return holes ? residuals & (lanes)(keys != holes) : residuals;
}

HW_HOT void code_vectors(int kind, size_t vectors, const hw_band_job *job, const stencil *s,
                         const band_run *run, size_t first)
{
    const lanes floor = splat((uint32_t)job->plane->floor), ceiling = splat((uint32_t)job->plane->ceiling);
    const uint32_t step = job->band->step, holes = job->plane->holes ? (uint32_t)HW_HOLE : 0;
    const bool flips_signs = job->plane->flips_signs;
    floats sums[VECTORS_AT_ONCE];
    predict_vectors(kind, vectors, job->band->weights, s, run->points + first, sums);
    HW_UNROLL
    for (size_t v = 0; v < vectors; v++) {
        size_t i = first + v * WIDTH;
        lanes rounded = round_predictions(sums[v]), residuals;
        lanes prediction = least(greatest(load(run->points + s->offsets[0] + i) + rounded, floor), ceiling);
        if (run->keys) {
            lanes keys = run->key_shift ? every_other(run->keys + 2 * i) : load(run->keys + i);
            residuals = key_residuals(keys, holes, prediction, step);
            lanes stored = flips_signs ? flip_signs(residuals, sums[v], rounded) : residuals;
            store(run->residuals + i, (stored << 1) ^ (lanes)((signed_lanes)stored >> 31));
        } else {
            residuals = (load(run->residuals + i) >> 1) ^ (0 - load(run->residuals + i) % 2);
            residuals = flips_signs ? flip_signs(residuals, sums[v], rounded) : residuals;
        }
        store(run->points + i, least(greatest(prediction + residuals * step, floor), ceiling));
    }
}

HW_HOT void code_run(int kind, const hw_band_job *job, const stencil *s, band_run run)
{
    int32_t keys[HW_PIECE];
    uint32_t residuals[HW_PIECE], *wanted = run.residuals;
    /* The keys of a coarse level are too far apart to load as vectors, so they are gathered first. */
    if (run.keys && run.key_shift > 1) {
        store(keys + (run.count - 1) / WIDTH * WIDTH, splat(0));
        for (size_t i = 0; i < run.count; i++)
            keys[i] = run.keys[i << run.key_shift];
        run.keys = keys;
        run.key_shift = 0;
    }
    if (run.keys && run.count % WIDTH) /* a whole last vector would overwrite another thread's residuals */
        run.residuals = residuals;
    size_t i = 0;
    for (; i + (VECTORS_AT_ONCE - 1) * WIDTH < run.count; i += VECTORS_AT_ONCE * WIDTH)
        code_vectors(kind, VECTORS_AT_ONCE, job, s, &run, i);
    for (; i < run.count; i += WIDTH)
        code_vectors(kind, 1, job, s, &run, i);
    if (run.residuals != wanted)
        memcpy(wanted, residuals, run.count * sizeof *wanted);
}
