/* Builds a plane's frequency tables from its histogram of tokens.
 *
 * A table for every context of every section would cost more to store than it saves. So each such pair, a
 * "cell" of the histogram, gets a size class from its mean token, and neighbouring classes share a table. */
#ifndef H5WARP_ENCODER_V1_BUILD_TABLES_H
#define H5WARP_ENCODER_V1_BUILD_TABLES_H

#include "encoder/v1/sampling.h"
#include "format/v1/tables.h"

#include <stdalign.h>

enum { HW_SIZE_CLASSES = 64 };

/* How often each token occurs: in the steps that carry flags, and in each context of each section. */
typedef struct hw_histogram {
    alignas(16) uint32_t flags[1 << HW_FLAGS_PER_LANE];
    uint32_t cells[HW_MAX_SECTIONS][HW_CONTEXTS][HW_TOKENS];
} hw_histogram;

HW_HOT size_t hw_histogram_size(uint32_t sections)
{
    return offsetof(hw_histogram, cells) + sizeof(uint32_t) * sections * HW_CONTEXTS * HW_TOKENS;
}

typedef struct hw_table_scratch {
    int32_t counts[HW_MAX_TABLES][HW_TOKENS];
    int32_t cell_counts[HW_MAX_SECTIONS][HW_CONTEXTS], class_counts[HW_SIZE_CLASSES];
    uint8_t cell_classes[HW_MAX_SECTIONS][HW_CONTEXTS], table_of_class[HW_SIZE_CLASSES];
} hw_table_scratch;

/* Size classes are a constant factor apart in the residuals' size. Tokens from 16 up are already a
 * logarithm of that, and the smaller ones are not. */
HW_INLINE uint8_t hw_size_class(float mean_token)
{
    if (mean_token >= 16)
        return (uint8_t)HW_MIN(34 + (int)(mean_token - 16) / 2, HW_SIZE_CLASSES - 1);
    return (uint8_t)(hw_log_cost(mean_token * 128) * 3 / HW_BIT);
}

/* Goes up through the size classes, and starts a new table wherever a class is far enough from the mean of
 * the current table, and has enough tokens, to pay for it. The price doubles until the tables are few
 * enough. Returns their number, with that for the flags, or 0 if there are no tokens. */
HW_INLINE uint32_t hw_assign_tables(hw_table_scratch *scratch)
{
    int32_t total = 0;
    for (int size_class = 0; size_class < HW_SIZE_CLASSES; size_class++)
        total += scratch->class_counts[size_class];
    if (!total)
        return 0;
    for (int32_t price = HW_MIN_TABLE_GAIN + total / HW_TOKENS_PER_TABLE_GAIN;; price *= 2) {
        uint32_t table = HW_FLAG_TABLE + 1;
        int32_t held = 0, sum = 0, left = total;
        for (int size_class = 0; size_class < HW_SIZE_CLASSES; size_class++) {
            int32_t count = scratch->class_counts[size_class], coming = HW_MIN(left, 2 * count);
            float apart = (float)(size_class * held - sum);
            if (apart * apart * (float)coming > (float)price * (float)held * (float)(held + coming)) {
                table++;
                held = sum = 0;
            }
            scratch->table_of_class[size_class] = (uint8_t)table;
            held += count;
            sum += size_class * count;
            left -= count;
        }
        if (table < HW_MAX_TABLES)
            return table + 1;
    }
}

/* By a warp: what is stored of a table. A token that occurs gets at least 1. A table with no tokens at all
 * gets token 0, to be valid. */
HW_INLINE void hw_make_sqrt_counts(const int32_t *counts, uint8_t *sqrt_counts)
{
    uint32_t total = 0;
    HW_EACH_IN_WARP(k, token, HW_TOKENS)
        total += (uint32_t)counts[token];
    total = hw_warp_sum(total);
    float scale = HW_MIN(HW_COUNT_SCALE, HW_MAX_SCALED_TOTAL / (float)HW_MAX(total, 1U));
    HW_EACH_IN_WARP(k, token, HW_TOKENS)
        sqrt_counts[token] = // NOLINTNEXTLINE(bugprone-incorrect-roundings): the value is at least 1
            counts[token] ? (uint8_t)(HW_MAX(sqrtf((float)counts[token] * scale), 1.0F) + 0.5F)
                          : !total && !token;
}

/* By a thread block: gives each cell its size class, and counts the tokens in each class. */
HW_INLINE void hw_classify_cells(const hw_plane *plane, const hw_histogram *histogram,
                                 hw_table_scratch *scratch)
{
    uint32_t sizes[HW_TOKENS / HW_WARP_SIZE];
    HW_EACH_IN_WARP(k, token, HW_TOKENS)
        sizes[k] = hw_token_size((uint8_t)token, plane->token_offset);
    HW_EACH_BY_WARP(cell, plane->section_count * HW_CONTEXTS) {
        uint32_t section = cell / HW_CONTEXTS, context = cell % HW_CONTEXTS, count = 0, sum = 0;
        HW_EACH_IN_WARP(k, token, HW_TOKENS) {
            count += histogram->cells[section][context][token];
            sum += histogram->cells[section][context][token] * sizes[k];
        }
        count = hw_warp_sum(count);
        sum = hw_warp_sum(sum);
        if (HW_WARP_LANE == 0) {
            scratch->cell_counts[section][context] = (int32_t)count;
            scratch->cell_classes[section][context] = count ? hw_size_class((float)sum / (float)count) : 0;
        }
    }
    HW_SYNC();
    /* A context with few tokens takes the class of the one before, or at the start, of the first good one. */
    HW_EACH(section, plane->section_count) {
        const int32_t *counts = scratch->cell_counts[section];
        uint8_t *classes = scratch->cell_classes[section];
        int first = 0;
        while (first < HW_CONTEXTS - 1 && counts[first] < HW_MIN_CELL_TOKENS)
            first++;
        uint8_t size_class = classes[first];
        for (int context = 0; context < HW_CONTEXTS; context++) {
            classes[context] = size_class =
                counts[context] >= HW_MIN_CELL_TOKENS ? classes[context] : size_class;
            if (counts[context])
                hw_atomic_add(&scratch->class_counts[size_class], counts[context]);
        }
    }
    HW_SYNC();
}

/* By a thread block: assigns the cells to tables, sums their counts, and makes each table's frequencies. */
HW_INLINE void hw_build_tables(hw_plane *plane, const hw_histogram *histogram, hw_tables *tables,
                               hw_table_scratch *scratch)
{
    hw_clear_together(scratch, sizeof *scratch);
    hw_classify_cells(plane, histogram, scratch);
    if (HW_FIRST_THREAD)
        plane->table_count = (uint8_t)hw_assign_tables(scratch);
    HW_SYNC();
    HW_EACH_BY_WARP(cell, plane->section_count * HW_CONTEXTS) {
        uint32_t section = cell / HW_CONTEXTS, context = cell % HW_CONTEXTS;
        uint8_t table = scratch->table_of_class[scratch->cell_classes[section][context]];
        if (HW_WARP_LANE == 0)
            tables->of_context[section][context] = HW_CLAMP(table, 1, HW_MAX(plane->table_count, 2) - 1);
        if (scratch->cell_counts[section][context])
            HW_EACH_IN_WARP(k, token, HW_TOKENS)
                hw_atomic_add(&scratch->counts[table][token],
                              (int32_t)histogram->cells[section][context][token]);
    }
    HW_EACH(token, 1 << HW_FLAGS_PER_LANE)
        scratch->counts[HW_FLAG_TABLE][token] = (int32_t)histogram->flags[token];
    HW_SYNC();
    HW_EACH_BY_WARP(table, plane->table_count) {
        hw_make_sqrt_counts(scratch->counts[table], tables->sqrt_counts[table]);
        hw_make_entries(tables->sqrt_counts[table], tables->entries[table]);
    }
    HW_SYNC();
}

#endif
