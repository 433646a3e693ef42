/* Looks in a chunk of plain numbers for signs that a transform would pay: a table's columns, a common step,
 * steps of one sign, or labels. */
#ifndef H5WARP_ENCODER_PROBE_STRUCTURE_H
#define H5WARP_ENCODER_PROBE_STRUCTURE_H

#include "encoder/probe/sample.h"
#include "format/transform.h"

enum {
    /* A last axis is taken for channels or columns if it has at most so many, and the one before it is so
     * many times longer. A wide table of floats needs only the third factor, as it must also show repeats. */
    HW_FEW_CHANNELS = 16,
    HW_MAX_CHANNELS = 64,
    HW_ROWS_PER_CHANNEL = 16,
    HW_ROWS_PER_FLOAT_CHANNEL = 2,
    HW_MIN_TABLE_ROWS = 128,
    HW_TRIED_LINES = 4,
    HW_COLUMN_REPEAT_PARTS = 16, /* one sample in so many must repeat in a column of quantised floats */
    /* So many differences that share a factor by chance are rarer than one in a million. Values that span
     * under so many steps are few enough for the map of ranks. */
    HW_STEP_SAMPLES = 16,
    HW_MIN_STEPS_SPANNED = 16,
    HW_STEPS_PER_REVERSAL = 8, /* a sorted list may turn back this often */
    HW_MIN_LABEL_EDGES = 3,
};

/* A value's order, for a chunk of one plain number. */
HW_HOT uint64_t hw_probed_order(const hw_probed *chunk, const h5warp_field *field, uint32_t i)
{
    uint64_t word = hw_probed_word(chunk, i);
    return hw_order(hw_type_of(field->kind, field->width),
                    field->big_endian ? hw_swap_bytes(word, field->width) : word);
}

/* Whether the integers seem to be an offset plus multiples of a step. The ordered map already drops a power
 * of two. */
HW_INLINE bool hw_has_common_step(const hw_probed *chunk, const h5warp_field *field)
{
    uint64_t last = hw_probed_order(chunk, field, 0), step = 0, widest = 0;
    for (uint32_t i = 0; i < HW_STEP_SAMPLES && (!step || step & (step - 1)); i++) {
        uint32_t at = hw_sample(i, HW_STEP_SAMPLES, chunk->count - 1);
        uint64_t order = hw_probed_order(chunk, field, at), gap = HW_MAX(order, last) - HW_MIN(order, last);
        step = hw_gcd(step, gap);
        widest = HW_MAX(widest, gap);
        last = order;
    }
    return step & (step - 1) && widest / HW_MIN_STEPS_SPANNED >= step;
}

/* By a thread block: the hints that come from the steps between neighbouring integers. */
HW_INLINE uint32_t hw_step_hints(const hw_probed *chunk, const h5warp_layout *layout,
                                 hw_probe_scratch *scratch)
{
    /* An edge is a jump between two flat stretches. A stride repeats the step before it. */
    enum { UP, DOWN, EDGE, STRIDE, KINDS };
    const uint32_t run = HW_MIN(chunk->samples, (uint32_t)HW_PROBE_RUN);
    int32_t *sums = scratch->sums;
    hw_clear_together(sums, KINDS * sizeof *sums);
    HW_EACH_BY_WARP(number, chunk->samples / run) {
        int32_t own[KINDS] = {0, 0, 0, 0};
        /* Each lane takes a stretch of the run, and keeps the last few steps as it goes. */
        const uint32_t share = run / HW_WARP_SIZE, start = hw_probe_position(chunk, number * run);
        const uint32_t first = start + HW_MAX(HW_WARP_LANE * share, 3U) - 3,
                       end = start + (HW_WARP_LANE + 1) * share;
        uint64_t last = 0, before = 0, step = 0;
        for (uint32_t at = first; at < end; at++) {
            uint64_t order = hw_probed_order(chunk, layout->fields, at), after = order - last;
            if (at >= first + 3 && step) {
                own[UP] += (int64_t)step > 0;
                own[DOWN] += (int64_t)step < 0;
                own[EDGE] += !before && !after && step + 1 > 2;
                own[STRIDE] += step == before;
            }
            last = order;
            before = step;
            step = after;
        }
        for (int kind = 0; kind < KINDS; kind++)
            hw_atomic_add(&sums[kind], own[kind]);
    }
    HW_SYNC();
    const int32_t steps = sums[UP] + sums[DOWN];
    bool sorted = layout->shape[3] == chunk->count && 4 * steps > (int32_t)chunk->samples &&
                  HW_STEPS_PER_REVERSAL * HW_MIN(sums[UP], sums[DOWN]) < steps && 2 * sums[STRIDE] < steps;
    bool labels = sums[EDGE] >= HW_MIN_LABEL_EDGES && 3 * sums[EDGE] > 2 * steps;
    return (uint32_t)sorted << HW_SORTED | (uint32_t)labels << HW_RECENT;
}

/* By a thread block: how many values repeat within a few lines of a table. A line moves down, and by `slant`
 * columns for each row. */
HW_INLINE int32_t hw_repeats_in_lines(const hw_probed *chunk, uint32_t columns, uint32_t slant,
                                      hw_probe_scratch *scratch)
{
    const uint32_t rows = chunk->count / columns, lines = HW_TRIED_LINES;
    uint32_t *hashes = scratch->u.phrases.hashes[0];
    HW_SYNC();
    HW_EACH(i, lines * HW_MIN_TABLE_ROWS) {
        const uint32_t line = i % lines, row = i / lines + line * (rows - HW_MIN_TABLE_ROWS) / lines;
        const uint32_t column = ((2 * line + 1) * columns / (2 * lines) + slant * row) % columns;
        uint64_t word = hw_probed_word(chunk, row * columns + column);
        /* A value that follows its like, as in a mask, says nothing of a scale. */
        bool flat = row && word == hw_probed_word(chunk, (row - 1) * columns + column);
        hashes[i] = hw_hash((flat ? hw_hash(i + 1) : word) + hw_hash(line + 1));
    }
    return hw_count_repeats(hashes, lines * HW_MIN_TABLE_ROWS, 0, scratch).all;
}

/* By a thread block: whether floats repeat within a column, as measured ones do, and so have a scale or a set
 * of values of their own there. In a rounded field they repeat along a diagonal as well. */
HW_INLINE bool hw_columns_repeat(const hw_probed *chunk, uint32_t columns, hw_probe_scratch *scratch)
{
    const int32_t down = hw_repeats_in_lines(chunk, columns, 0, scratch);
    return down * HW_COLUMN_REPEAT_PARTS >= HW_TRIED_LINES * HW_MIN_TABLE_ROWS &&
           (columns <= HW_FEW_CHANNELS || 2 * hw_repeats_in_lines(chunk, columns, 1, scratch) < down);
}

/* By a thread block: a bit for each transform that is worth a try. */
HW_INLINE uint32_t hw_structure_hints(const hw_probed *chunk, const h5warp_layout *layout,
                                      hw_probe_scratch *scratch)
{
    const uint32_t columns = layout->shape[3], rows = layout->shape[2];
    const bool flat = rows * columns == chunk->count;
    bool table = columns >= 2 && chunk->count / columns >= HW_MIN_TABLE_ROWS;
    if (layout->fields->kind >= H5WARP_FLOAT) {
        table = table && flat && columns <= HW_MAX_PERIOD && rows >= HW_ROWS_PER_FLOAT_CHANNEL * columns &&
                chunk->width >= 4 && hw_columns_repeat(chunk, columns, scratch);
        return (uint32_t)table << HW_GAIN | (uint32_t)(table && columns <= HW_MAX_CHANNELS) << HW_COLUMNS;
    }
    table = table && columns <= (flat ? HW_MAX_CHANNELS : HW_FEW_CHANNELS) &&
            rows >= HW_ROWS_PER_CHANNEL * columns;
    bool stepped = hw_probe_sum(HW_FIRST_THREAD && hw_has_common_step(chunk, layout->fields), scratch);
    return hw_step_hints(chunk, layout, scratch) | (uint32_t)(stepped || table) << HW_STEP |
           (uint32_t)table << HW_MIX | (uint32_t)table << HW_COLUMNS;
}

#endif
