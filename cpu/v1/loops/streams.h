/* What encoding and decoding streams have in common: the history of tokens, and the contexts that come
 * from it. Both cut a stream into steps of 32 lanes, and leave each step to these, which the instruction
 * set defines:
 *
 *      look_up(of_context, contexts, tables)           each lane's table
 *      make_history(sizes, entries)                    each lane's entry in the history
 *      find_entries(entries, tables, tokens, found)    encoder: each token's frequency and start
 *      encode_step(coder, found, tokens, residuals)    encoder: pushes raw bits, then tokens
 *      find_slots(coder, slots, tables, found)         decoder: each state's entry in its hw_slot_table
 *      pop_tokens(coder, found, tokens, residuals)     decoder: writes the tokens to both arrays
 *      pop_raw_bits(coder, tokens, residuals)          decoder: completes the residuals */
#include "cpu/v1/loops.h"

enum {
    GROUP_STEPS = HW_GROUP / HW_LANES,
    WINDOW = 4 * HW_HISTORY,
    STEP_REACH = 6 * HW_LANES + 32, /* the most bytes that a step reads, and a vector beyond */
};

/* The history moves along a window, and is copied back to its start when it reaches the end. Unlike in a
 * ring buffer, no read wraps. */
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

/* Adds a step's tokens to the history. */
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
    return (flags[group / HW_FLAGS_PER_LANE] >> group % HW_FLAGS_PER_LANE) & 1;
}

static const uint8_t flag_tables[HW_LANES] = {HW_FLAG_TABLE};
