/* Interpolates consecutive points of a band, in vectors. The grid's rows and the other buffers are padded
 * for a whole last vector. The including file defines these:
 *
 *      every_other(values)    the even-numbered values of two vectors
 *      IN_REGISTER            the constraint for a vector in inline assembly */

/* Several vectors are predicted at once, since each is a long chain of steps. In a long row they lie side by
 * side, and share the work on each neighbour's address. Otherwise each is in a row of its own. */
enum { VECTORS_AT_ONCE = 4, ROWS_AT_ONCE = VECTORS_AT_ONCE };

/* The two nearest neighbours come first, then those of each feature. */
HW_HOT void make_stencil(int kind, hw_neighbours reach[3], stencil *s)
{
    int32_t *offset = s->offsets;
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

/* One neighbour of each point in vector `v`. With `stacked`, that is in row `v`, which has its own stencil.
 */
HW_HOT lanes neighbours(const band_run *run, const stencil *s, bool stacked, size_t first, size_t v,
                        int which)
{
    if (stacked)
        return load(run->points + first + v * run->point_pitch + s[v].offsets[which]);
    return load(run->points + first + s->offsets[which] + v * WIDTH);
}

/* hw_interpolate, up to its rounding. */
HW_HOT void predict_vectors(int kind, size_t vectors, bool stacked, const float *weights, const stencil *s,
                            const band_run *run, size_t first, floats *sums)
{
    int which = 2;
    lanes nearest[VECTORS_AT_ONCE], features[VECTORS_AT_ONCE];
    HW_UNROLL
    for (size_t v = 0; v < vectors; v++) {
        lanes before = neighbours(run, s, stacked, first, v, 0),
              after = neighbours(run, s, stacked, first, v, 1);
        nearest[v] = after + before;
        sums[v] = 0.5F * to_floats(after - before);
    }
    HW_UNROLL
    for (int feature = 0; feature < hw_feature_count(kind); feature++) {
        int pairs = hw_feature_pairs(kind, feature);
        HW_UNROLL
        for (int i = 0; i < 2 * pairs; i++, which++) {
            HW_UNROLL
            for (size_t v = 0; v < vectors; v++)
                features[v] = (i ? features[v] : 0 - nearest[v] * (uint32_t)pairs) +
                              neighbours(run, s, stacked, first, v, which);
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

/* The keys from number `first` in a row of the run. */
HW_HOT lanes load_keys(const band_run *run, size_t row, size_t first)
{
    const int32_t *keys = run->keys + row * run->key_pitch + (first << run->key_shift);
    if (run->key_shift <= 1)
        return run->key_shift ? every_other(keys) : load(keys);
    lanes places = least(lane_numbers(), splat((uint32_t)(run->count - 1 - first)));
    return gather((const uint32_t *)keys, places << run->key_shift);
}

HW_HOT void code_vectors(int kind, size_t vectors, bool stacked, const hw_band_job *job, const stencil *s,
                         const band_run *run, size_t first)
{
    const lanes floor = splat((uint32_t)job->plane->floor), ceiling = splat((uint32_t)job->plane->ceiling);
    const uint32_t step = job->band->step, holes = job->plane->holes ? (uint32_t)HW_HOLE : 0;
    const bool flips_signs = job->plane->flips_signs;
    floats sums[VECTORS_AT_ONCE];
    predict_vectors(kind, vectors, stacked, job->band->weights, s, run, first, sums);
    HW_UNROLL
    for (size_t v = 0; v < vectors; v++) {
        const size_t row = stacked ? v : 0, i = stacked ? first : first + v * WIDTH;
        uint32_t *stored_residuals = run->residuals + row * run->count + i;
        lanes rounded = round_predictions(sums[v]), residuals;
        lanes prediction =
            least(greatest(neighbours(run, s, stacked, first, v, 0) + rounded, floor), ceiling);
        if (run->keys) {
            residuals = key_residuals(load_keys(run, row, i), holes, prediction, step);
            lanes stored = flips_signs ? flip_signs(residuals, sums[v], rounded) : residuals;
            store(stored_residuals, (stored << 1) ^ (lanes)((signed_lanes)stored >> 31));
        } else {
            residuals = (load(stored_residuals) >> 1) ^ (0 - load(stored_residuals) % 2);
            residuals = flips_signs ? flip_signs(residuals, sums[v], rounded) : residuals;
        }
        store(run->points + row * run->point_pitch + i,
              least(greatest(prediction + residuals * step, floor), ceiling));
    }
}

HW_HOT void code_run(int kind, const hw_band_job *job, const stencil *s, band_run run)
{
    enum { BLOCK = VECTORS_AT_ONCE * WIDTH };
    uint32_t residuals[ROWS_AT_ONCE * HW_PIECE], *wanted = run.residuals;
    const bool overruns = run.keys && run.count % WIDTH;
    if (overruns) /* a whole last vector would overwrite another thread's residuals */
        run.residuals = residuals;
    /* Backwards, so that what a row's last vector writes over the next row's residuals is replaced. */
    const size_t padded = HW_ROUND_UP(run.count, WIDTH);
    const size_t in_blocks = (run.rows == 1 ? padded : run.count) / BLOCK * BLOCK;
    for (size_t end = padded; end > in_blocks; end -= WIDTH)
        if (run.rows == 1)
            code_vectors(kind, 1, false, job, s, &run, end - WIDTH);
        else
            code_vectors(kind, ROWS_AT_ONCE, true, job, s, &run, end - WIDTH);
    for (size_t row = 0; row < run.rows && in_blocks; row++) {
        band_run own = run;
        own.points += row * run.point_pitch;
        own.residuals += row * run.count;
        own.keys = run.keys ? run.keys + row * run.key_pitch : NULL;
        for (size_t i = 0; i < in_blocks; i += BLOCK)
            code_vectors(kind, VECTORS_AT_ONCE, false, job, s + row, &own, i);
    }
    if (overruns)
        memcpy(wanted, residuals, run.rows * run.count * sizeof *wanted);
}
