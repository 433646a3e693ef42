/* One step of rANS, in both directions, in vectors of WIDTH lanes. The including file defines these:
 *
 *      widen(bytes)                  WIDTH bytes, one to each lane
 *      narrow(all_lanes, bytes)      the reverse, for all 32 lanes
 *      gather(table, indices)        lane i gets table[indices[i]]
 *      any_above(tokens, limit)      whether any of the 32 is over the limit
 *      emit(coder, states, mask)     writes the low 16 bits of the chosen lanes
 *      refill(&in, states)           reads a word into each state that is under HW_STATE_FLOOR */
enum { VECTORS = HW_LANES / WIDTH };

/* The greatest tokens with no raw bits, and with at most 16. */
enum { LAST_WITHOUT_BITS = 15, LAST_WITH_ONE_HALF = 75 };

HW_HOT lanes raw_bit_counts(lanes tokens)
{
    return (tokens / 4 - 2) & (lanes)((signed_lanes)tokens > 15);
}

/* The part of the raw bits beyond the first 16. */
HW_HOT lanes upper_count(lanes count)
{
    return (count - 16) & (lanes)((signed_lanes)count > 16);
}

HW_HOT lanes renormalize(coder *c, lanes states, lanes full)
{
    emit(c, states, full);
    return states >> (full & 16);
}

HW_HOT lanes push_bits(coder *c, lanes states, lanes bits, lanes count)
{
    states = renormalize(c, states, (lanes)((signed_lanes)(states >> 16 >> (16 - count)) > 0));
    return (states << count) | low_bits(bits, count);
}

/* hw_push_token. Vectors have no integer division, so it divides in floats, and then corrects by the
 * remainder: the quotient is under 2^20, so the estimate is within 1. The reciprocal does not depend on
 * the state, and is ready early. */
HW_HOT lanes push_token(lanes states, lanes entries)
{
    lanes frequencies = entries >> 16, others = HW_PROBABILITY_ONE - frequencies;
    lanes quotients = truncated(to_floats(states >> 1) * (2.0F / to_floats(frequencies)));
    signed_lanes rests = (signed_lanes)(states - quotients * frequencies);
    lanes pushed = quotients * HW_PROBABILITY_ONE + (entries & 0xffff) + (lanes)rests;
    return pushed - (others & (lanes)(rests >> 31)) + (others & (lanes)(rests >= (signed_lanes)frequencies));
}

HW_HOT void find_entries(const uint32_t *entries, const uint8_t *tables, const uint8_t *tokens,
                         uint32_t *found)
{
    HW_UNROLL
    for (size_t i = 0; i < HW_LANES; i += WIDTH)
        store(found + i, gather(entries, widen(tables + i) * HW_TOKENS + widen(tokens + i)));
}

HW_HOT void encode_step(coder *c, const uint32_t *entries, const uint8_t *tokens, const uint32_t *residuals)
{
    lanes states[VECTORS], counts[VECTORS];
    HW_UNROLL
    for (size_t v = 0; v < VECTORS; v++)
        states[v] = load(c->states + v * WIDTH);
    if (any_above(tokens, LAST_WITHOUT_BITS)) {
        HW_UNROLL
        for (size_t v = 0; v < VECTORS; v++)
            counts[v] = raw_bit_counts(widen(tokens + v * WIDTH));
        if (any_above(tokens, LAST_WITH_ONE_HALF)) {
            HW_UNROLL
            for (int v = VECTORS - 1; v >= 0; v--) {
                states[v] = push_bits(c, states[v], load(residuals + (size_t)v * WIDTH) >> 16,
                                      upper_count(counts[v]));
                counts[v] -= upper_count(counts[v]);
            }
        }
        HW_UNROLL
        for (int v = VECTORS - 1; v >= 0; v--)
            states[v] = push_bits(c, states[v], load(residuals + (size_t)v * WIDTH), counts[v]);
    }
    HW_UNROLL
    for (int v = VECTORS - 1; v >= 0; v--) {
        lanes entry = load(entries + (size_t)v * WIDTH);
        lanes full =
            (lanes)((signed_lanes)(states[v] >> (32 - HW_PROBABILITY_BITS)) >= (signed_lanes)(entry >> 16));
        store(c->states + (size_t)v * WIDTH, push_token(renormalize(c, states[v], full), entry));
    }
}

HW_HOT void find_slots(const coder *c, const uint32_t *slots, const uint8_t *tables, uint32_t *found)
{
    HW_UNROLL
    for (size_t i = 0; i < HW_LANES; i += WIDTH)
        store(found + i, gather(slots, widen(tables + i) * HW_PROBABILITY_ONE +
                                           load(c->states + i) % HW_PROBABILITY_ONE));
}

HW_HOT void pop_tokens(coder *c, const uint32_t *slots, uint8_t *tokens, uint32_t *residuals)
{
    const uint8_t *in = c->in;
    lanes values[VECTORS];
    HW_UNROLL
    for (size_t v = 0; v < VECTORS; v++) {
        lanes slot = load(slots + v * WIDTH), rest = load(c->states + v * WIDTH) >> HW_PROBABILITY_BITS;
        store(c->states + v * WIDTH, refill(&in, ((slot >> 8) & 0xfff) * rest + (rest + (slot >> 20))));
        values[v] = slot & 0xff;
        store(residuals + v * WIDTH, values[v]);
    }
    narrow(values, tokens);
    c->in = in;
}

HW_HOT lanes pop_bits(const uint8_t **in, uint32_t *states, lanes count)
{
    lanes state = load(states);
    store(states, refill(in, state >> count));
    return low_bits(state, count);
}

/* The first half of each residual's raw bits. Unless they are `long_ones`, that is all of them. */
HW_HOT void pop_low_bits(const uint8_t **in, coder *c, bool long_ones, const uint8_t *tokens,
                         uint32_t *residuals, lanes *counts)
{
    HW_UNROLL
    for (size_t v = 0; v < VECTORS; v++) {
        lanes token = widen(tokens + v * WIDTH), has_bits = (lanes)((signed_lanes)token > 15);
        lanes count = counts[v] = raw_bit_counts(token);
        lanes bits = pop_bits(in, c->states + v * WIDTH, long_ones ? least(count, splat(16)) : count);
        store(residuals + v * WIDTH, (((token & ~(has_bits & ~3U)) | (has_bits & 4)) << count) | bits);
    }
}

HW_HOT void pop_raw_bits(coder *c, const uint8_t *tokens, uint32_t *residuals)
{
    if (!any_above(tokens, LAST_WITHOUT_BITS))
        return;
    const uint8_t *in = c->in;
    lanes counts[VECTORS];
    if (!any_above(tokens, LAST_WITH_ONE_HALF)) {
        pop_low_bits(&in, c, false, tokens, residuals, counts);
    } else {
        pop_low_bits(&in, c, true, tokens, residuals, counts);
        HW_UNROLL
        for (size_t v = 0; v < VECTORS; v++)
            store(residuals + v * WIDTH,
                  load(residuals + v * WIDTH) |
                      (pop_bits(&in, c->states + v * WIDTH, upper_count(counts[v])) << 16));
    }
    c->in = in;
}
