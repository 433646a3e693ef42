/* Stages between residuals and streams. They take a stream apart into steps, and leave each step to these,
 * which the including file defines:
 *
 *     look_up(of_context, contexts, tables)       32 table numbers
 *     blur(sizes, history)                        32 entries of the history
 *     encode_step(coder, entries, tables, tokens, residuals)
 *     decode_step(coder, slots, tables, tokens, residuals)
 */
#include "cpu/stages.h"

enum {
    GROUP_STEPS = HW_GROUP / HW_LANES,
    WINDOW = 4 * HW_HISTORY,
    STEP_REACH = 6 * HW_LANES + 16, /* the most bytes that a step reads, and a vector beyond */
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
    for (int lane = 0; lane < HW_LANES; lane++)
        contexts[lane] = hw_context((uint16_t)(a[lane] + b[lane] + c[lane]));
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
    uint8_t greatest = 0;
    for (int i = 0; i < HW_GROUP; i++)
        tokens[i] = (uint8_t)hw_token(residuals[i]);
    for (int i = 0; i < HW_GROUP; i++)
        greatest = HW_MAX(greatest, tokens[i]);
    if (!greatest) {
        memset(here, 0, HW_GROUP);
        return;
    }
    for (; t->tokens <= greatest; t->tokens++)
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
    for (size_t i = 0; i < count; i += 4) {
        t->counts[0][cells[i]]++;
        t->counts[1][cells[i + 1]]++;
        t->counts[0][cells[i + 2]]++;
        t->counts[1][cells[i + 3]]++;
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

static uint8_t *encode_stream(const hw_stream_job *job, uint8_t *end)
{
    static const uint32_t no_raw_bits[HW_LANES];
    const uint32_t *entries = (const uint32_t *)job->tables->entries;
    _Alignas(32) uint8_t flags[HW_LANES], tables[HW_LANES];
    coder c;
    c.out = end;
    for (int lane = 0; lane < HW_LANES; lane++)
        c.states[lane] = HW_STATE_FLOOR;
    for (uint32_t blocks = HW_DIVIDE_UP(job->count, HW_BLOCK); blocks--;) {
        uint32_t block = blocks * HW_BLOCK;
        find_flags(job, block, flags);
        for (uint32_t done = HW_MIN(block + HW_BLOCK, HW_ROUND_UP(job->count, HW_GROUP)); done > block;) {
            done -= HW_GROUP;
            if (is_skipped(flags, done))
                continue;
            const uint8_t *of_context =
                job->tables->of_context[hw_section_of(job->plane->sections, job->first + done)];
            for (uint32_t step = steps_in_group(job, done); step--;) {
                uint32_t at = job->first + done + step * HW_LANES;
                look_up(of_context, job->contexts + at, tables);
                encode_step(&c, entries, tables, job->tokens + at, job->residuals + at);
            }
        }
        encode_step(&c, entries, flag_tables, flags, no_raw_bits);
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

typedef struct input {
    const uint8_t *end;
    bool padded;
    uint8_t last[2 * STEP_REACH];
} input;

/* Makes it safe to read a step's worth, by moving the last bytes to a padded copy. False if none are left. */
HW_HOT bool make_room(coder *c, input *in)
{
    ptrdiff_t left = in->end - c->in;
    if (left >= STEP_REACH || in->padded)
        return left >= 0;
    memset(in->last, 0, sizeof in->last);
    c->in = memcpy(in->last, c->in, (size_t)left);
    in->end = in->last + left;
    in->padded = true;
    return true;
}

static bool decode_stream(const hw_stream_job *job, const uint32_t *slots, const uint8_t *bytes,
                          uint32_t size)
{
    _Alignas(32) uint8_t flags[HW_LANES] = {0}, contexts[HW_LANES], tables[HW_LANES], tokens[HW_LANES];
    _Alignas(32) uint32_t unused[HW_LANES];
    coder c;
    if (size < sizeof c.states)
        return false;
    memcpy(c.states, bytes, sizeof c.states);
    for (int lane = 0; lane < HW_LANES; lane++)
        if (c.states[lane] < HW_STATE_FLOOR)
            return false;
    c.in = bytes + sizeof c.states;
    input in;
    in.end = bytes + size;
    in.padded = false;
    history past;
    past.next = 0;
    const uint8_t offset = job->plane->token_offset;
    for (uint32_t done = 0; done < job->count; done += HW_GROUP) {
        if (done % HW_BLOCK == 0) {
            if (!make_room(&c, &in))
                return false;
            decode_step(&c, slots, flag_tables, flags, unused);
        }
        uint32_t *residuals = job->residuals + job->first + done;
        uint8_t *here = next_group_of(&past);
        if (is_skipped(flags, done)) {
            memset(residuals, 0, HW_GROUP * sizeof *residuals);
            memset(here, 0, HW_GROUP);
            continue;
        }
        uint32_t number = hw_section_of(job->plane->sections, job->first + done);
        const hw_section section = job->plane->sections[number];
        for (uint32_t i = 0, count = steps_in_group(job, done) * HW_LANES; i < count; i += HW_LANES) {
            if (!make_room(&c, &in))
                return false;
            find_contexts(&section, done + i, here + i, contexts);
            look_up(job->tables->of_context[number], contexts, tables);
            decode_step(&c, slots, tables, tokens, residuals + i);
            remember(tokens, offset, here + i);
        }
    }
    uint32_t wrong = 0;
    for (int lane = 0; lane < HW_LANES; lane++)
        wrong |= c.states[lane] ^ HW_STATE_FLOOR;
    return !wrong && c.in == in.end;
}
