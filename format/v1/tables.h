/* A plane's probability tables. Contexts, of whatever section, whose tokens are of like size share a table.
 * A table is stored as the square roots of its counts, which spends precision where it matters. */
#ifndef H5WARP_FORMAT_V1_TABLES_H
#define H5WARP_FORMAT_V1_TABLES_H

#include "format/bits.h"
#include "format/team.h"
#include "format/v1/tokens.h"

#include <stdalign.h>

enum {
    HW_MAX_ROOT = 127,
    HW_GRADES = 64,
    HW_LEAST_CELL = 24,     /* tokens; a context with fewer follows its neighbour */
    HW_LEAST_SPREAD = 3000, /* tokens times squared grades apart that pay for a table */
    HW_LONGEST_STREAM = 1 << 18,
};

typedef struct hw_tables {
    uint32_t entries[HW_MAX_TABLES][HW_TOKENS];
    uint8_t roots[HW_MAX_TABLES][HW_TOKENS];
    uint8_t of_context[HW_MAX_SECTIONS][HW_CONTEXTS];
} hw_tables;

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
    int32_t cell_counts[HW_MAX_SECTIONS][HW_CONTEXTS], grade_counts[HW_GRADES];
    uint8_t cell_grades[HW_MAX_SECTIONS][HW_CONTEXTS], table_of_grade[HW_GRADES];
} hw_table_scratch;

/* Lane states cost 2.5% of 4000 bytes, and longer streams would keep a GPU waiting. For a chunk of about
 * 1 MiB that wait is still a third of the time, so it trades another 1% of size. */
HW_HOT uint32_t hw_stream_bytes(uint32_t count)
{
    return count > 1U << 17 && count <= 1U << 18 ? 2800 : 4000;
}

/* For a team, once the residuals exist: sets the sections, the token offset and the length of the streams. */
HW_INLINE void hw_plan_streams(hw_plane *plane, const uint32_t *residuals, int32_t sums[2])
{
    uint32_t samples = HW_CLAMP(plane->count / 128, HW_MIN(plane->count, 256U), 2048U);
    hw_team_clear(sums, 2 * sizeof *sums);
    HW_EACH(i, samples) {
        uint32_t residual = residuals[hw_sample(i, samples, plane->count)];
        hw_team_add(&sums[0], hw_log_cost((float)residual));
        hw_team_add(&sums[1], residual != 0);
    }
    HW_SYNC();
    if (HW_LEADER) {
        int32_t typical_token = 4 * sums[0] / HW_BIT / HW_MAX(sums[1], 1);
        plane->token_offset = (uint8_t)HW_CLAMP(typical_token - 28, 0, 64);
        int64_t bits = sums[0] + HW_MIN(2 * sums[1], (int32_t)samples) * HW_BIT;
        uint32_t streams =
            (uint32_t)(bits * plane->count / ((int64_t)samples * HW_BIT * 8 * hw_stream_bytes(plane->count)));
        streams = HW_MAX(streams, HW_DIVIDE_UP(plane->count, (uint32_t)HW_LONGEST_STREAM));
        uint32_t length = HW_ROUND_UP(HW_DIVIDE_UP(plane->count, streams), HW_GROUP);
        plane->stream_length = HW_MAX(length, (uint32_t)HW_LEAST_STREAM);
    }
    hw_make_sections(plane);
}

/* Grades are a constant factor apart in the residuals' size, which tokens from 16 up hold as a logarithm. */
HW_INLINE uint8_t hw_grade(float mean_token)
{
    if (mean_token >= 16)
        return (uint8_t)HW_MIN(34 + (int)(mean_token - 16) / 2, HW_GRADES - 1);
    return (uint8_t)(hw_log_cost(mean_token * 128) * 3 / HW_BIT);
}

/* Joins neighbouring grades unless a table of their own pays. The price rises until the tables are few
 * enough. */
HW_INLINE uint32_t hw_group_grades(hw_table_scratch *scratch)
{
    int32_t total = 0;
    for (int grade = 0; grade < HW_GRADES; grade++)
        total += scratch->grade_counts[grade];
    if (!total)
        return 0;
    for (int32_t price = HW_LEAST_SPREAD + total / 256;; price *= 2) {
        uint32_t table = HW_FLAG_TABLE + 1;
        int32_t held = 0, sum = 0, left = total;
        for (int grade = 0; grade < HW_GRADES; grade++) {
            int32_t count = scratch->grade_counts[grade], coming = HW_MIN(left, 2 * count);
            float apart = (float)(grade * held - sum);
            if (apart * apart * (float)coming > (float)price * (float)held * (float)(held + coming)) {
                table++;
                held = sum = 0;
            }
            scratch->table_of_grade[grade] = (uint8_t)table;
            held += count;
            sum += grade * count;
            left -= count;
        }
        if (table < HW_MAX_TABLES)
            return table + 1;
    }
}

/* For a crew. */
HW_INLINE void hw_take_roots(const int32_t *counts, uint8_t *roots)
{
    uint32_t total = 0;
    HW_EACH_IN_CREW(k, token, HW_TOKENS)
        total += (uint32_t)counts[token];
    total = hw_crew_sum(total);
    float scale = HW_MIN(0.45F, 12000.0F / (float)HW_MAX(total, 1U));
    HW_EACH_IN_CREW(k, token, HW_TOKENS)
        roots[token] = // NOLINTNEXTLINE(bugprone-incorrect-roundings): the value is at least 1
            counts[token] ? (uint8_t)(HW_MAX(sqrtf((float)counts[token] * scale), 1.0F) + 0.5F)
                          : !total && !token;
}

/* For a crew. Shares follow the squares of the roots. Each used token has at least 1, and the first of the
 * commonest takes what is left. At least one root is not 0. */
HW_INLINE void hw_make_entries(const uint8_t *roots, uint32_t *entries)
{
    uint32_t used = 0, total = 0, ranking = 0, given = 0, shares[HW_TOKENS / HW_CREW];
    HW_EACH_IN_CREW(k, token, HW_TOKENS) {
        used += roots[token] != 0;
        total += (uint32_t)roots[token] * roots[token];
        ranking = HW_MAX(ranking, (roots[token] + 1U) * HW_TOKENS - 1 - token);
    }
    used = hw_crew_sum(used);
    total = hw_crew_sum(total);
    uint32_t commonest = HW_TOKENS - 1 - hw_crew_max(ranking) % HW_TOKENS;
    HW_EACH_IN_CREW(k, token, HW_TOKENS) {
        uint32_t square = (uint32_t)roots[token] * roots[token];
        given += shares[k] = square ? 1 + square * (HW_PROBABILITY_ONE - used) / total : 0;
    }
    uint32_t left = HW_PROBABILITY_ONE - hw_crew_sum(given), start = hw_crew_before(given);
    HW_EACH_IN_CREW(k, token, HW_TOKENS) {
        entries[token] =
            (shares[k] + (token == commonest ? left : 0)) << 16 | (start + (token > commonest ? left : 0));
        start += shares[k];
    }
}

HW_INLINE void hw_grade_cells(const hw_plane *plane, const hw_histogram *histogram, hw_table_scratch *scratch)
{
    uint32_t sizes[HW_TOKENS / HW_CREW];
    HW_EACH_IN_CREW(k, token, HW_TOKENS)
        sizes[k] = hw_token_size((uint8_t)token, plane->token_offset);
    HW_EACH_BY_CREW(cell, plane->section_count * HW_CONTEXTS) {
        uint32_t section = cell / HW_CONTEXTS, context = cell % HW_CONTEXTS, count = 0, sum = 0;
        HW_EACH_IN_CREW(k, token, HW_TOKENS) {
            count += histogram->cells[section][context][token];
            sum += histogram->cells[section][context][token] * sizes[k];
        }
        count = hw_crew_sum(count);
        sum = hw_crew_sum(sum);
        if (HW_CREW_RANK == 0) {
            scratch->cell_counts[section][context] = (int32_t)count;
            scratch->cell_grades[section][context] = count ? hw_grade((float)sum / (float)count) : 0;
        }
    }
    HW_SYNC();
    HW_EACH(section, plane->section_count) {
        const int32_t *counts = scratch->cell_counts[section];
        uint8_t *grades = scratch->cell_grades[section];
        int first = 0;
        while (first < HW_CONTEXTS - 1 && counts[first] < HW_LEAST_CELL)
            first++;
        uint8_t grade = grades[first];
        for (int context = 0; context < HW_CONTEXTS; context++) {
            grades[context] = grade = counts[context] >= HW_LEAST_CELL ? grades[context] : grade;
            if (counts[context])
                hw_team_add(&scratch->grade_counts[grade], counts[context]);
        }
    }
    HW_SYNC();
}

/* For a team. */
HW_INLINE void hw_build_tables(hw_plane *plane, const hw_histogram *histogram, hw_tables *tables,
                               hw_table_scratch *scratch)
{
    hw_team_clear(scratch, sizeof *scratch);
    hw_grade_cells(plane, histogram, scratch);
    if (HW_LEADER)
        plane->table_count = (uint8_t)hw_group_grades(scratch);
    HW_SYNC();
    HW_EACH_BY_CREW(cell, plane->section_count * HW_CONTEXTS) {
        uint32_t section = cell / HW_CONTEXTS, context = cell % HW_CONTEXTS;
        uint8_t table = scratch->table_of_grade[scratch->cell_grades[section][context]];
        if (HW_CREW_RANK == 0)
            tables->of_context[section][context] = HW_CLAMP(table, 1, HW_MAX(plane->table_count, 2) - 1);
        if (scratch->cell_counts[section][context])
            HW_EACH_IN_CREW(k, token, HW_TOKENS)
                hw_team_add(&scratch->counts[table][token],
                            (int32_t)histogram->cells[section][context][token]);
    }
    HW_EACH(token, 1 << HW_FLAGS_PER_LANE)
        scratch->counts[HW_FLAG_TABLE][token] = (int32_t)histogram->flags[token];
    HW_SYNC();
    HW_EACH_BY_CREW(table, plane->table_count) {
        hw_take_roots(scratch->counts[table], tables->roots[table]);
        hw_make_entries(tables->roots[table], tables->entries[table]);
    }
    HW_SYNC();
}

/* Writes or reads a table's roots, from the first that is used to the last. */
HW_INLINE void hw_table_record(hw_bits *bits, uint8_t *roots)
{
    uint32_t first = 0, last = HW_TOKENS - 1;
    while (bits->out && !roots[first])
        first++;
    while (bits->out && !roots[last])
        last--;
    first = hw_bits_number(bits, first, 0, HW_TOKENS - 1);
    last = first + hw_bits_number(bits, last - first, 3, HW_TOKENS - 1 - first);
    if (!bits->out)
        memset(roots, 0, HW_TOKENS);
    int32_t root = 1 + (int32_t)hw_bits_number(bits, roots[first] - 1U, 4, HW_MAX_ROOT - 1),
            change = root / 2;
    roots[first] = (uint8_t)root;
    for (uint32_t token = first + 1; token <= last; token++) {
        int order = hw_bit_length32((uint32_t)change / 2);
        int32_t step = hw_bits_signed(bits, roots[token] - root, order, HW_MAX_ROOT);
        hw_bits_require(bits, root + step >= 0 && root + step <= HW_MAX_ROOT);
        root = bits->failed ? 0 : root + step;
        roots[token] = (uint8_t)root;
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
