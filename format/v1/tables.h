/* A plane's rANS frequency tables, and how they are stored. Each context of each section names one of the
 * tables. A table is stored as the scaled square roots of its tokens' counts. A count's sampling noise
 * grows as its square root, so that gives every count about the precision that it deserves. */
#ifndef H5WARP_FORMAT_V1_TABLES_H
#define H5WARP_FORMAT_V1_TABLES_H

#include "format/bits.h"
#include "format/thread_block.h"
#include "format/v1/tokens.h"

enum {
    HW_MAX_SQRT_COUNT = 127,
};

typedef struct hw_tables {
    uint32_t entries[HW_MAX_TABLES][HW_TOKENS];
    uint8_t sqrt_counts[HW_MAX_TABLES][HW_TOKENS];
    uint8_t of_context[HW_MAX_SECTIONS][HW_CONTEXTS];
} hw_tables;

/* By a warp: turns the stored square roots into frequencies that sum to HW_PROBABILITY_ONE, and their
 * running sums. Each token in use gets at least 1, and what rounding leaves over goes to the commonest, or
 * in a tie the first of those. At least one token is in use. */
HW_INLINE void hw_make_entries(const uint8_t *sqrt_counts, uint32_t *entries)
{
    uint32_t used = 0, total = 0, ranking = 0, given = 0, frequencies[HW_TOKENS / HW_WARP_SIZE];
    HW_EACH_IN_WARP(k, token, HW_TOKENS) {
        used += sqrt_counts[token] != 0;
        total += (uint32_t)sqrt_counts[token] * sqrt_counts[token];
        /* The count above, the token reversed below: the maximum finds both at once. */
        ranking = HW_MAX(ranking, (sqrt_counts[token] + 1U) * HW_TOKENS - 1 - token);
    }
    used = hw_warp_sum(used);
    total = hw_warp_sum(total);
    uint32_t commonest = HW_TOKENS - 1 - hw_warp_max(ranking) % HW_TOKENS;
    HW_EACH_IN_WARP(k, token, HW_TOKENS) {
        uint32_t square = (uint32_t)sqrt_counts[token] * sqrt_counts[token];
        given += frequencies[k] = square ? 1 + square * (HW_PROBABILITY_ONE - used) / total : 0;
    }
    uint32_t left = HW_PROBABILITY_ONE - hw_warp_sum(given), start = hw_warp_exclusive_sum(given);
    HW_EACH_IN_WARP(k, token, HW_TOKENS) {
        entries[token] = ((frequencies[k] + (token == commonest ? left : 0)) << 16) |
                         (start + (token > commonest ? left : 0));
        start += frequencies[k];
    }
}

/* Writes or reads a table, from the first token in use to the last. Each number is coded as a step from
 * the one before, in a code that adapts to the size of the recent steps. */
HW_INLINE void hw_table_record(hw_bits *bits, uint8_t *sqrt_counts)
{
    uint32_t first = 0, last = HW_TOKENS - 1;
    while (bits->out && !sqrt_counts[first])
        first++;
    while (bits->out && !sqrt_counts[last])
        last--;
    first = hw_bits_number(bits, first, 0, HW_TOKENS - 1);
    last = first + hw_bits_number(bits, last - first, 3, HW_TOKENS - 1 - first);
    if (!bits->out)
        memset(sqrt_counts, 0, HW_TOKENS);
    int32_t sqrt_count = 1 + (int32_t)hw_bits_number(bits, sqrt_counts[first] - 1U, 4, HW_MAX_SQRT_COUNT - 1),
            change = sqrt_count / 2;
    sqrt_counts[first] = (uint8_t)sqrt_count;
    for (uint32_t token = first + 1; token <= last; token++) {
        int order = hw_bit_length32((uint32_t)change / 2);
        int32_t step = hw_bits_signed(bits, sqrt_counts[token] - sqrt_count, order, HW_MAX_SQRT_COUNT);
        hw_bits_require(bits, sqrt_count + step >= 0 && sqrt_count + step <= HW_MAX_SQRT_COUNT);
        sqrt_count = bits->failed ? 0 : sqrt_count + step;
        sqrt_counts[token] = (uint8_t)sqrt_count;
        change = (change + 2 * HW_MAX(step, -step)) / 3;
    }
}

/* Writes or reads a section's table for each context. */
HW_INLINE void hw_section_record(hw_bits *bits, uint8_t *of_context, int32_t table_count)
{
    int32_t table = 1;
    for (int context = 0; context < HW_CONTEXTS; context++) {
        table -= hw_bits_signed(bits, table - of_context[context], 0, HW_MAX_TABLES);
        hw_bits_require(bits, table > HW_FLAG_TABLE && table < table_count);
        table = bits->failed ? 1 : table;
        of_context[context] = (uint8_t)table;
    }
}

#endif
