/* A step of the coder in vectors of WIDTH lanes. The including file defines the types `lanes`, `signed_lanes`
 * and `floats`, and these:
 *
 *     widen(bytes), narrow(all_lanes, bytes), gather(table, indices), has_raw_bits(tokens), any(mask)
 *     emit(coder, states, mask)      writes the low words of the chosen lanes
 *     refill(coder, states)          reads a word into each state that is under the floor
 */
enum { VECTORS = HW_LANES / WIDTH };

HW_HOT lanes load(const uint32_t *from)
{
    lanes value;
    memcpy(&value, from, sizeof value);
    return value;
}

HW_HOT void store(uint32_t *to, lanes value)
{
    memcpy(to, &value, sizeof value);
}

HW_HOT lanes raw_bit_counts(lanes tokens)
{
    return (tokens / 4 - 2) & (lanes)((signed_lanes)tokens > 15);
}

/* The part of the raw bits beyond the first 16. */
HW_HOT lanes upper_count(lanes count)
{
    return (count - 16) & (lanes)((signed_lanes)count > 16);
}

HW_HOT lanes shed(coder *c, lanes states, lanes full)
{
    emit(c, states, full);
    return states >> (full & 16);
}

HW_HOT lanes push_bits(coder *c, lanes states, lanes bits, lanes count)
{
    const lanes zero = {0};
    states = shed(c, states, (lanes)((signed_lanes)(states >> 16 >> (16 - count)) > 0));
    return states << count | (bits & (((zero + 1) << count) - 1));
}

/* The quotient is under 2^20, so that of floats is within 1 of it. The reciprocal need not wait for the
 * state. */
HW_HOT lanes divide(lanes states, lanes shares)
{
    floats halves = __builtin_convertvector((signed_lanes)(states >> 1), floats);
    floats estimate = halves * (2.0F / __builtin_convertvector((signed_lanes)shares, floats));
    signed_lanes quotient = __builtin_convertvector(estimate, signed_lanes);
    signed_lanes rest = (signed_lanes)(states - (lanes)quotient * shares);
    return (lanes)(quotient + (rest >> 31) - (rest >= (signed_lanes)shares));
}

HW_HOT void encode_step(coder *c, const uint32_t *entries, const uint8_t *tables, const uint8_t *tokens,
                        const uint32_t *residuals)
{
    lanes states[VECTORS], counts[VECTORS], upper = {0};
    HW_UNROLL
    for (size_t v = 0; v < VECTORS; v++)
        states[v] = load(c->states + v * WIDTH);
    if (has_raw_bits(tokens)) {
        HW_UNROLL
        for (size_t v = 0; v < VECTORS; v++) {
            counts[v] = raw_bit_counts(widen(tokens + v * WIDTH));
            upper |= (lanes)((signed_lanes)counts[v] > 16);
        }
        if (any(upper)) {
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
        size_t first = (size_t)v * WIDTH;
        lanes entry = gather(entries, widen(tables + first) * HW_TOKENS + widen(tokens + first));
        lanes shares = entry >> 16;
        lanes full = (lanes)((signed_lanes)(states[v] >> (32 - HW_PROBABILITY_BITS)) >= (signed_lanes)shares);
        lanes state = shed(c, states[v], full);
        store(c->states + first,
              state + divide(state, shares) * (HW_PROBABILITY_ONE - shares) + (entry & 0xffff));
    }
}

HW_HOT lanes pop_bits(coder *c, lanes *states, lanes count)
{
    const lanes zero = {0};
    lanes bits = *states & (((zero + 1) << count) - 1);
    *states = refill(c, *states >> count);
    return bits;
}

HW_HOT void decode_step(coder *c, const uint32_t *slots, const uint8_t *tables, uint8_t *tokens,
                        uint32_t *residuals)
{
    lanes states[VECTORS], values[VECTORS], counts[VECTORS], upper = {0};
    HW_UNROLL
    for (size_t v = 0; v < VECTORS; v++) {
        lanes state = load(c->states + v * WIDTH), rest = state >> HW_PROBABILITY_BITS;
        lanes slot =
            gather(slots, widen(tables + v * WIDTH) * HW_PROBABILITY_ONE + state % HW_PROBABILITY_ONE);
        values[v] = slot & 0xff;
        states[v] = (slot >> 8 & 0xfff) * rest + (rest + (slot >> 20));
    }
    HW_UNROLL
    for (size_t v = 0; v < VECTORS; v++)
        states[v] = refill(c, states[v]);
    narrow(values, tokens);
    if (has_raw_bits(tokens)) {
        HW_UNROLL
        for (size_t v = 0; v < VECTORS; v++) {
            lanes large = (lanes)((signed_lanes)values[v] > 15), count = raw_bit_counts(values[v]);
            counts[v] = upper_count(count);
            upper |= (lanes)((signed_lanes)count > 16);
            values[v] = ((values[v] & (~large | 3)) | (large & 4)) << count |
                        pop_bits(c, &states[v], count - counts[v]);
        }
        if (any(upper)) {
            HW_UNROLL
            for (size_t v = 0; v < VECTORS; v++)
                values[v] |= pop_bits(c, &states[v], counts[v]) << 16;
        }
    }
    HW_UNROLL
    for (size_t v = 0; v < VECTORS; v++) {
        store(c->states + v * WIDTH, states[v]);
        store(residuals + v * WIDTH, values[v]);
    }
}
