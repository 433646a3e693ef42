/* Stages between residuals and streams. They take a stream apart into steps, and leave each step to these,
 * which the including file defines:
 *
 *     look_up(of_context, contexts, tables)       32 table numbers
 *     blur(sizes, history)                        32 entries of the history
 *     find_entries(entries, tables, tokens, found)
 *     encode_step(coder, found, tokens, residuals)
 *     find_slots(coder, slots, tables, found)
 *     pop_tokens(coder, found, tokens, residuals)     the tokens go to both
 *     pop_raw_bits(coder, tokens, residuals)
 */
#include "cpu/v1/loops.h"

enum {
    GROUP_STEPS = HW_GROUP / HW_LANES,
    WINDOW = 4 * HW_HISTORY,
    STEP_REACH = 6 * HW_LANES + 32, /* the most bytes that a step reads, and a vector beyond */
};

/* The history slides through a window, so that a run of its entries is always contiguous. */
typedef struct history {
    _Alignas(32) uint8_t window[WINDOW];
    uint32_t next;
} history;

HW_HOT uint8_t *next_group_of(history *h)
{
    if (h->next == WINDOW) {
        memcpy(h->window, h->window + WINDOW - HW_HISTORY, HW_HISTORY);
        h->next = HW_HISTORY;
    }
    h->next += HW_GROUP;
    return h->window + h->next - HW_GROUP;
}

HW_HOT void remember(const uint8_t *restrict tokens, uint8_t offset, uint8_t *entries)
{
    _Alignas(32) uint8_t sizes[HW_LANES];
    for (int lane = 0; lane < HW_LANES; lane++)
        sizes[lane] = hw_token_size(tokens[lane], offset);
    make_history(sizes, entries);
}

HW_HOT void find_contexts(const hw_section *section, uint32_t done, const uint8_t *here,
                          uint8_t *restrict contexts)
{
    if (done < section->lags[0]) {
        memset(contexts, HW_CONTEXTS - 1, HW_LANES);
        return;
    }
    const uint8_t *a = here - section->lags[0], *b = here - hw_lag(section, 1, done),
                  *c = here - hw_lag(section, 2, done);
#if WIDTH == 16
    wide_contexts(a, b, c, contexts);
#else
    for (int lane = 0; lane < HW_LANES; lane++)
        contexts[lane] = hw_context((uint16_t)(a[lane] + b[lane] + c[lane]));
#endif
}

HW_HOT uint32_t steps_in_group(const hw_stream_job *job, uint32_t done)
{
    return HW_MIN((uint32_t)GROUP_STEPS, HW_DIVIDE_UP(job->count - done, HW_LANES));
}

HW_HOT bool is_skipped(const uint8_t flags[HW_LANES], uint32_t done)
{
    uint32_t group = done / HW_GROUP % HW_GROUPS_PER_SUPERGROUP;
    return flags[group / HW_FLAGS_PER_LANE] >> group % HW_FLAGS_PER_LANE & 1;
}

static const uint8_t flag_tables[HW_LANES] = {HW_FLAG_TABLE};
