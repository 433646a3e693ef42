/* From residuals to rANS streams, in two passes: one finds and counts the tokens and their contexts, and
 * once the tables are built the other encodes them, last to first. */
#include "cpu/v1/encoder.h"
#include "cpu/v1/loops/streams.h"

HW_HOT bool group_is_zero(const uint8_t *tokens)
{
    uint8_t any = 0;
    for (int i = 0; i < HW_GROUP; i++)
        any |= tokens[i];
    return !any;
}

/* The flags that open a supergroup. Groups past the end of the stream count as not skipped. */
static void find_flags(const hw_stream_job *job, uint32_t supergroup, uint8_t flags[HW_LANES])
{
    memset(flags, 0, HW_LANES);
    for (uint32_t group = 0; group < HW_GROUPS_PER_SUPERGROUP && supergroup + group * HW_GROUP < job->count;
         group++)
        if (group_is_zero(job->tokens + job->first + supergroup + (size_t)group * HW_GROUP))
            flags[group / HW_FLAGS_PER_LANE] |= (uint8_t)(1 << group % HW_FLAGS_PER_LANE);
}

/* One thread's counts for the current section. There are two copies, which tokens use in turn, since an
 * increment must wait for the last one to the same place. Only the first `tokens` rows, those that have
 * been reached, are cleared and merged. */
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
    for (uint32_t supergroup = 0; supergroup < job->count; supergroup += HW_SUPERGROUP) {
        uint8_t flags[HW_LANES];
        find_flags(job, supergroup, flags);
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
    for (int token = 0; token < (1 << HW_FLAGS_PER_LANE); token++)
        merge_count(&t, &histogram->flags[token], t.flags[token]);
}

/* Each step must wait for the states of the last, but its table entries need not, so they are found a step
 * early. */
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

/* rANS is last in, first out, so everything is encoded in the reverse of the decoder's order. */
static uint8_t *encode_stream(const hw_stream_job *job, uint8_t *end)
{
    static const uint32_t no_raw_bits[HW_LANES];
    _Alignas(32) uint8_t flags[HW_LANES];
    coder c;
    c.out = end;
    for (int lane = 0; lane < HW_LANES; lane++)
        c.states[lane] = HW_STATE_FLOOR;
    for (uint32_t supergroups = HW_DIVIDE_UP(job->count, HW_SUPERGROUP); supergroups--;) {
        uint32_t supergroup = supergroups * HW_SUPERGROUP;
        find_flags(job, supergroup, flags);
        for (uint32_t done = HW_MIN(supergroup + HW_SUPERGROUP, HW_ROUND_UP(job->count, HW_GROUP));
             done > supergroup;) {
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
