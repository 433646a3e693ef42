/* Builds a plane's frequency tables from its histogram of tokens.
 *
 * A table for every context of every section would cost more to store than it saves. So each such pair, a
 * "cell" of the histogram, gets a size class from its mean token, and neighbouring classes share a table. */
#ifndef H5WARP_ENCODER_V1_BUILD_TABLES_H
#define H5WARP_ENCODER_V1_BUILD_TABLES_H

#include "encoder/v1/sampling.h"
#include "format/v1/tables.h"

#include <stdalign.h>

enum { HW_GRADES = 64 };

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
    for (int32_t price = HW_LEAST_SPREAD + total / HW_TOKENS_PER_SPREAD;; price *= 2) {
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
    float scale = HW_MIN(HW_COUNT_SCALE, HW_MAX_SCALED_TOTAL / (float)HW_MAX(total, 1U));
    HW_EACH_IN_CREW(k, token, HW_TOKENS)
        roots[token] = // NOLINTNEXTLINE(bugprone-incorrect-roundings): the value is at least 1
            counts[token] ? (uint8_t)(HW_MAX(sqrtf((float)counts[token] * scale), 1.0F) + 0.5F)
                          : !total && !token;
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

#endif
