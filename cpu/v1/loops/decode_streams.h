/* From rANS streams to residuals. Several streams are decoded in turns, so that one's table lookups
 * overlap another's arithmetic. */
#include "cpu/v1/loops/streams.h"

static void spread_table(const uint32_t *entries, uint32_t *restrict slots)
{
    for (uint32_t token = 0; token < HW_TOKENS; token++) {
        uint32_t frequency = hw_entry_frequency(entries[token]),
                 *own = slots + hw_entry_start(entries[token]);
        for (uint32_t i = 0; i < frequency; i++)
            own[i] = (i << 20) | ((frequency - 1) << 8) | token;
    }
}

typedef struct reader {
    coder c;
    _Alignas(64) uint32_t found[HW_LANES];
    uint8_t tables[HW_LANES], tokens[HW_LANES];
    const uint8_t *end;
    bool padded;
    uint8_t last[2 * STEP_REACH], flags[HW_LANES];
    /* The current group. */
    hw_section section;
    const uint8_t *of_context;
    uint32_t *residuals, count;
    uint8_t *here;
    history past;
} reader;

/* Lets a step read without checking bounds: near its end, the stream's last bytes move to a padded copy.
 * False if the stream has been overrun. */
HW_HOT bool ensure_readable(reader *r)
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

/* An intact stream ends with every word used, and the states that the encoder began with. */
static bool close_stream(const reader *r)
{
    uint32_t wrong = 0;
    for (int lane = 0; lane < HW_LANES; lane++)
        wrong |= r->c.states[lane] ^ HW_STATE_FLOOR;
    return !wrong && r->c.in == r->end;
}

/* Reads the flags if they are due, and sets up the next group. Its count is 0 if it is skipped, or the
 * stream has ended. */
HW_HOT bool begin_group(reader *r, const hw_stream_job *job, const uint32_t *slots, uint32_t done)
{
    r->count = 0;
    if (done >= job->count)
        return true;
    if (done % HW_SUPERGROUP == 0) {
        uint32_t unused[HW_LANES];
        if (!ensure_readable(r))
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

/* One step of each stream. Each part of a step depends on the part before, so the streams take turns at
 * each part, to give the processor independent work. */
HW_HOT bool decode_steps(reader *const *readers, uint32_t count, const uint32_t *slots, uint8_t offset,
                         uint32_t done, uint32_t i)
{
    for (uint32_t k = 0; k < count; k++) {
        reader *r = readers[k];
        _Alignas(32) uint8_t contexts[HW_LANES];
        if (!ensure_readable(r))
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
    reader readers[HW_STREAMS_AT_ONCE], *active[HW_STREAMS_AT_ONCE];
    for (uint32_t i = 0; i < count; i++)
        if (!open_stream(&readers[i], &jobs[i]))
            return false;
    for (uint32_t done = 0; done < jobs->count; done += HW_GROUP) {
        uint32_t active_count = 0;
        for (uint32_t i = 0; i < count; i++) {
            if (!begin_group(&readers[i], &jobs[i], slots, done))
                return false;
            if (readers[i].count)
                active[active_count++] = &readers[i];
        }
        for (uint32_t i = 0; i < HW_GROUP && active_count; i += HW_LANES) {
            active_count -= active[active_count - 1]->count == i;
            if (!decode_steps(active, active_count, slots, jobs->plane->token_offset, done, i))
                return false;
        }
    }
    bool intact = true;
    for (uint32_t i = 0; i < count; i++)
        intact &= close_stream(&readers[i]);
    return intact;
}
