/* The encoding side of rANS: from a residual to its token, and from a token into a state.
 * format/v1/tokens.h describes the streams. */
#ifndef H5WARP_ENCODER_V1_RANS_H
#define H5WARP_ENCODER_V1_RANS_H

#include "format/v1/tokens.h"

/* Under 16, the residual itself. Otherwise its length and the two bits after its first. */
HW_HOT uint32_t hw_token(uint32_t residual)
{
    /* A float's exponent and first two mantissa bits are just those. Clearing the fourth bit keeps the
     * conversion from rounding up. */
    uint32_t large = (hw_bits_of_float((float)(int32_t)((residual & ~(residual >> 3)) >> 1)) >> 21) - 4 * 126;
    uint32_t small = 0 - (uint32_t)(residual < 16);
    /* A select without a branch, so that loops of this vectorise. */
    return (residual & small) | (large & ~small);
}

/* The most 16-bit words that a stream of `count` residuals can take: 12 + 29 bits each, their flags and
 * the states. */
HW_HOT uint32_t hw_stream_capacity(uint32_t count)
{
    return HW_ROUND_UP(count, HW_GROUP) / 8 * 21 + 4 * HW_LANES;
}

/* The same for all of a plane's streams, however it is cut. */
HW_HOT size_t hw_streams_capacity(uint32_t count)
{
    return hw_stream_capacity(count) + (size_t)(count / HW_MIN_STREAM) * hw_stream_capacity(0);
}

/* Whether a state would overflow if it took a token of this frequency. It must then first write out its
 * low 16 bits, which is called renormalizing. */
HW_HOT bool hw_state_full(uint32_t state, uint32_t frequency)
{
    return (state >> (32 - HW_PROBABILITY_BITS)) >= frequency;
}

/* The same for `count` raw bits. */
HW_HOT bool hw_state_full_for_bits(uint32_t state, uint32_t count)
{
    return (state >> 16 >> (16 - count)) != 0;
}

/* The rANS step. `quotient` is the state over the token's frequency, which each back end divides in its
 * own way. */
HW_HOT uint32_t hw_push_token(uint32_t state, uint32_t quotient, uint32_t entry)
{
    return state + quotient * (HW_PROBABILITY_ONE - hw_entry_frequency(entry)) + hw_entry_start(entry);
}

#endif
