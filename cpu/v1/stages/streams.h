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
#include "cpu/v1/stages.h"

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
    blur(sizes, entries);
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

HW_HOT bool group_is_zero(const uint8_t *tokens)
{
    uint8_t any = 0;
    for (int i = 0; i < HW_GROUP; i++)
        any |= tokens[i];
    return !any;
}

/* Groups past the end of the stream count as not skipped. */
static void find_flags(const hw_stream_job *job, uint32_t block, uint8_t flags[HW_LANES])
{
    memset(flags, 0, HW_LANES);
    for (uint32_t group = 0; group < HW_BLOCK_GROUPS && block + group * HW_GROUP < job->count; group++)
        if (group_is_zero(job->tokens + job->first + block + (size_t)group * HW_GROUP))
            flags[group / HW_FLAGS_PER_LANE] |= (uint8_t)(1 << group % HW_FLAGS_PER_LANE);
}

HW_HOT bool is_skipped(const uint8_t flags[HW_LANES], uint32_t done)
{
    uint32_t group = done / HW_GROUP % HW_BLOCK_GROUPS;
    return flags[group / HW_FLAGS_PER_LANE] >> group % HW_FLAGS_PER_LANE & 1;
}

/* Consecutive tokens go to different copies, since adding to one count waits for the last addition. Only the
 * tokens that have been seen are cleared and merged. */
typedef struct tally {
    uint32_t counts[2][HW_TOKENS * HW_CONTEXTS], flags[1 << HW_FLAGS_PER_LANE];
    uint32_t tokens, section;
    hw_histogram *histogram;
    bool shared;
} tally;

HW_HOT void merge_count(const tally *t, uint32_t *total, uint32_t count)
{
    if (!t->shared)
        *total += count;
    else if (count)
        __atomic_fetch_add(total, count, __ATOMIC_RELAXED);
}

static void merge_section(tally *t)
{
    for (uint32_t context = 0; context < HW_CONTEXTS; context++)
        for (uint32_t token = 0, cell = context; token < t->tokens; token++, cell += HW_CONTEXTS)
            merge_count(t, &t->histogram->cells[t->section][context][token],
                        t->counts[0][cell] + t->counts[1][cell]);
    t->tokens = 0;
}

static void model_group(const hw_stream_job *job, uint32_t done, uint8_t *here, tally *t)
{
    const uint32_t *restrict residuals = job->residuals + job->first + done;
    uint8_t *restrict tokens = job->tokens + job->first + done, *contexts = job->contexts + job->first + done;
    uint8_t highest = 0;
    for (int i = 0; i < HW_GROUP; i++)
        tokens[i] = (uint8_t)hw_token(residuals[i]);
    for (int i = 0; i < HW_GROUP; i++)
        highest = HW_MAX(highest, tokens[i]);
    if (!highest) {
        memset(here, 0, HW_GROUP);
        return;
    }
    for (; t->tokens <= highest; t->tokens++)
        for (int copy = 0; copy < 2; copy++)
            memset(t->counts[copy] + (size_t)t->tokens * HW_CONTEXTS, 0, HW_CONTEXTS * sizeof(uint32_t));
    const hw_section section = job->plane->sections[t->section];
    const uint8_t offset = job->plane->token_offset;
    size_t count = (size_t)steps_in_group(job, done) * HW_LANES;
    for (uint32_t i = 0; i < count; i += HW_LANES)
        remember(tokens + i, offset, here + i);
    for (uint32_t i = 0; i < count; i += HW_LANES)
        find_contexts(&section, done + i, here + i, contexts + i);
    uint16_t cells[HW_GROUP];
    for (size_t i = 0; i < count; i++)
        cells[i] = (uint16_t)(tokens[i] * HW_CONTEXTS + contexts[i]);
    for (size_t i = 0; i < count; i += 8) {
        uint64_t eight[2];
        memcpy(eight, cells + i, sizeof eight);
        HW_UNROLL
        for (int k = 0; k < 8; k++)
            t->counts[k % 2][(uint16_t)(eight[k / 4] >> k % 4 * 16)]++;
    }
}

static void model_stream(const hw_stream_job *job, tally *t)
{
    history past;
    past.next = 0;
    for (uint32_t done = 0; done < job->count; done += HW_GROUP) {
        if (job->first + done >= job->plane->sections[t->section + 1].start) {
            merge_section(t);
            t->section++;
        }
        model_group(job, done, next_group_of(&past), t);
    }
    for (uint32_t block = 0; block < job->count; block += HW_BLOCK) {
        uint8_t flags[HW_LANES];
        find_flags(job, block, flags);
        for (int lane = 0; lane < HW_LANES; lane++)
            t->flags[flags[lane]]++;
    }
}

static void model(const hw_stream_job *streams, hw_histogram *histogram)
{
    tally t;
    memset(t.flags, 0, sizeof t.flags);
    t.tokens = 0;
    t.section = hw_section_of(streams->plane->sections, streams->first);
    t.histogram = histogram;
    t.shared = streams->count < streams->plane->count;
    hw_stream_job job = *streams;
    for (uint32_t end = job.first + job.count; job.first < end; job.first += job.count) {
        job.count = HW_MIN(job.plane->stream_length, end - job.first);
        model_stream(&job, &t);
    }
    merge_section(&t);
    for (int token = 0; token < 1 << HW_FLAGS_PER_LANE; token++)
        merge_count(&t, &histogram->flags[token], t.flags[token]);
}

static const uint8_t flag_tables[HW_LANES] = {HW_FLAG_TABLE};

/* Each step waits for the last, so its entries are found a step early. */
HW_HOT void encode_group(coder *c, const hw_stream_job *job, uint32_t done)
{
    const size_t first = job->first + done, count = (size_t)steps_in_group(job, done) * HW_LANES;
    const uint8_t *of_context =
        job->tables->of_context[hw_section_of(job->plane->sections, job->first + done)];
    const uint8_t *tokens = job->tokens + first, *contexts = job->contexts + first;
    const uint32_t *entries = (const uint32_t *)job->tables->entries, *residuals = job->residuals + first;
    _Alignas(64) uint32_t found[HW_GROUP];
    _Alignas(32) uint8_t tables[HW_LANES];
    for (ptrdiff_t i = (ptrdiff_t)count; i >= 0; i -= HW_LANES) {
        if (i) {
            look_up(of_context, contexts + i - HW_LANES, tables);
            find_entries(entries, tables, tokens + i - HW_LANES, found + i - HW_LANES);
        }
        if (i < (ptrdiff_t)count)
            encode_step(c, found + i, tokens + i, residuals + i);
    }
}

static uint8_t *encode_stream(const hw_stream_job *job, uint8_t *end)
{
    static const uint32_t no_raw_bits[HW_LANES];
    _Alignas(32) uint8_t flags[HW_LANES];
    coder c;
    c.out = end;
    for (int lane = 0; lane < HW_LANES; lane++)
        c.states[lane] = HW_STATE_FLOOR;
    for (uint32_t blocks = HW_DIVIDE_UP(job->count, HW_BLOCK); blocks--;) {
        uint32_t block = blocks * HW_BLOCK;
        find_flags(job, block, flags);
        for (uint32_t done = HW_MIN(block + HW_BLOCK, HW_ROUND_UP(job->count, HW_GROUP)); done > block;) {
            done -= HW_GROUP;
            if (!is_skipped(flags, done))
                encode_group(&c, job, done);
        }
        uint32_t found[HW_LANES];
        find_entries((const uint32_t *)job->tables->entries, flag_tables, flags, found);
        encode_step(&c, found, flags, no_raw_bits);
    }
    return memcpy(c.out - sizeof c.states, c.states, sizeof c.states);
}

static void spread_table(const uint32_t *entries, uint32_t *restrict slots)
{
    for (uint32_t token = 0; token < HW_TOKENS; token++) {
        uint32_t share = hw_entry_share(entries[token]), *own = slots + hw_entry_start(entries[token]);
        for (uint32_t i = 0; i < share; i++)
            own[i] = i << 20 | (share - 1) << 8 | token;
    }
}

typedef struct reader {
    coder c;
    _Alignas(64) uint32_t found[HW_LANES];
    uint8_t tables[HW_LANES], tokens[HW_LANES];
    const uint8_t *end;
    bool padded;
    uint8_t last[2 * STEP_REACH], flags[HW_LANES];
    /* The group in hand. */
    hw_section section;
    const uint8_t *of_context;
    uint32_t *residuals, count;
    uint8_t *here;
    history past;
} reader;

/* Makes it safe to read a step's worth, by moving the last bytes to a padded copy. False if none are left. */
HW_HOT bool make_room(reader *r)
{
    ptrdiff_t left = r->end - r->c.in;
    if (left >= STEP_REACH || r->padded)
        return left >= 0;
    memset(r->last, 0, sizeof r->last);
    r->c.in = memcpy(r->last, r->c.in, (size_t)left);
    r->end = r->last + left;
    r->padded = true;
    return true;
}

static bool open_stream(reader *r, const hw_stream_job *job)
{
    if (job->size < sizeof r->c.states)
        return false;
    memcpy(r->c.states, job->bytes, sizeof r->c.states);
    r->c.in = job->bytes + sizeof r->c.states;
    r->end = job->bytes + job->size;
    r->padded = false;
    r->past.next = 0;
    bool valid = true;
    for (int lane = 0; lane < HW_LANES; lane++)
        valid &= r->c.states[lane] >= HW_STATE_FLOOR;
    return valid;
}

static bool close_stream(const reader *r)
{
    uint32_t wrong = 0;
    for (int lane = 0; lane < HW_LANES; lane++)
        wrong |= r->c.states[lane] ^ HW_STATE_FLOOR;
    return !wrong && r->c.in == r->end;
}

/* Leaves a count of 0 if there is nothing to decode. */
HW_HOT bool begin_group(reader *r, const hw_stream_job *job, const uint32_t *slots, uint32_t done)
{
    r->count = 0;
    if (done >= job->count)
        return true;
    if (done % HW_BLOCK == 0) {
        uint32_t unused[HW_LANES];
        if (!make_room(r))
            return false;
        find_slots(&r->c, slots, flag_tables, r->found);
        pop_tokens(&r->c, r->found, r->flags, unused);
        pop_raw_bits(&r->c, r->flags, unused);
    }
    r->residuals = job->residuals + job->first + done;
    r->here = next_group_of(&r->past);
    if (is_skipped(r->flags, done)) {
        memset(r->residuals, 0, HW_GROUP * sizeof *r->residuals);
        memset(r->here, 0, HW_GROUP);
        return true;
    }
    uint32_t number = hw_section_of(job->plane->sections, job->first + done);
    r->section = job->plane->sections[number];
    r->of_context = job->tables->of_context[number];
    r->count = steps_in_group(job, done) * HW_LANES;
    return true;
}

/* Each part of a step waits for the part before, so the streams take turns at each. */
HW_HOT bool decode_steps(reader *const *readers, uint32_t count, const uint32_t *slots, uint8_t offset,
                         uint32_t done, uint32_t i)
{
    for (uint32_t k = 0; k < count; k++) {
        reader *r = readers[k];
        _Alignas(32) uint8_t contexts[HW_LANES];
        if (!make_room(r))
            return false;
        find_contexts(&r->section, done + i, r->here + i, contexts);
        look_up(r->of_context, contexts, r->tables);
    }
    for (uint32_t k = 0; k < count; k++)
        find_slots(&readers[k]->c, slots, readers[k]->tables, readers[k]->found);
    for (uint32_t k = 0; k < count; k++) {
        reader *r = readers[k];
        pop_tokens(&r->c, r->found, r->tokens, r->residuals + i);
        remember(r->tokens, offset, r->here + i);
    }
    for (uint32_t k = 0; k < count; k++)
        pop_raw_bits(&readers[k]->c, readers[k]->tokens, readers[k]->residuals + i);
    return true;
}

/* Only the last of the streams may be shorter than the others. */
static bool decode_streams(const hw_stream_job *jobs, uint32_t count, const uint32_t *slots)
{
    reader readers[HW_STREAMS_AT_ONCE], *busy[HW_STREAMS_AT_ONCE];
    for (uint32_t i = 0; i < count; i++)
        if (!open_stream(&readers[i], &jobs[i]))
            return false;
    for (uint32_t done = 0; done < jobs->count; done += HW_GROUP) {
        uint32_t busy_count = 0;
        for (uint32_t i = 0; i < count; i++) {
            if (!begin_group(&readers[i], &jobs[i], slots, done))
                return false;
            if (readers[i].count)
                busy[busy_count++] = &readers[i];
        }
        for (uint32_t i = 0; i < HW_GROUP && busy_count; i += HW_LANES) {
            busy_count -= busy[busy_count - 1]->count == i;
            if (!decode_steps(busy, busy_count, slots, jobs->plane->token_offset, done, i))
                return false;
        }
    }
    bool intact = true;
    for (uint32_t i = 0; i < count; i++)
        intact &= close_stream(&readers[i]);
    return intact;
}
