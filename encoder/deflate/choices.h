/* The deflate encoder's estimates, and what it decides by them: whether to search a block for matches, which
 * matches pay, and whether a chunk is better left to the host. None of it bears on a stream's validity. */
#ifndef H5WARP_ENCODER_DEFLATE_CHOICES_H
#define H5WARP_ENCODER_DEFLATE_CHOICES_H

#include "encoder/deflate/tokens.h"

/* ---- The size of a block ---- */

/* What a header spends on each symbol that has a code. */
#define HW_DEFLATE_HEADER_BITS_PER_SYMBOL 2

/* About the bits that a Huffman code spends on one symbol. Its alphabet's frequencies add up to `total`, and
 * the greatest is `top`. That is the entropy, except that no code is shorter than a bit: a symbol that is
 * more than half of all takes one, and the others share the other half of the codes. */
HW_HOT uint32_t hw_deflate_estimate_bits(uint32_t frequency, uint32_t total, uint32_t top)
{
    if (!frequency)
        return 0;
    float shared = (float)(2 * top > total ? 2 * (total - top) : total);
    float bits = 2 * frequency > total ? 1 : log2f(shared / (float)frequency);
    return (uint32_t)(bits * (float)frequency) + HW_DEFLATE_HEADER_BITS_PER_SYMBOL;
}

/* Stored blocks inflate fastest, so a code must promise to save 1 byte in this many. */
#define HW_DEFLATE_LEAST_SAVING 256

HW_HOT bool hw_deflate_worth_coding(uint32_t estimated_bits, uint32_t size)
{
    return estimated_bits / 8 < size - size / HW_DEFLATE_LEAST_SAVING;
}

/* ---- Whether to search ----
 *
 * The search is the slowest step, and the low byte planes of measured or computed numbers have no matches. So
 * a probe samples the four-byte strings by their hash, which takes all copies of a string or none, and counts
 * the samples that have occurred before. */

enum {
    HW_DEFLATE_SAMPLE_BITS = 5, /* one string in 32 */
    /* Samples are remembered in a set of 2^17 bits, in which about 1 in 80 seems a repeat by chance. */
    HW_DEFLATE_SAMPLE_SET_BITS = 17,
    /* A search pays if one byte in this many repeats. */
    HW_DEFLATE_LEAST_REPEATS = 24,
    /* Too few samples, by one part in this many, mean that a few strings fill much of the block. */
    HW_DEFLATE_SAMPLE_SHORTFALL = 8
};

/* Odd, and with well-mixed bits, so that a product's top bits depend on all of the other factor. */
#define HW_DEFLATE_HASH_FACTOR 0x9e3779b1U

HW_HOT bool hw_deflate_is_sample(uint32_t hash)
{
    return hash >= ~0U << (32 - HW_DEFLATE_SAMPLE_BITS); /* not zero's hash, which would crowd one bit */
}

/* `run_bytes` lie in words that equal the word before, which sampling would see wholly or not at all. */
HW_HOT bool hw_deflate_worth_searching(uint32_t size, uint32_t samples, uint32_t repeats, uint32_t run_bytes)
{
    return (repeats << HW_DEFLATE_SAMPLE_BITS) + run_bytes > size / HW_DEFLATE_LEAST_REPEATS ||
           samples << HW_DEFLATE_SAMPLE_BITS < size - size / HW_DEFLATE_SAMPLE_SHORTFALL;
}

/* ---- Which matches pay ---- */

enum {
    HW_DEFLATE_COST_PER_BIT = 16,
    /* The usual bits in the two codes of a match, and of a run, whose distance is the commonest. */
    HW_DEFLATE_MATCH_BITS = 9,
    HW_DEFLATE_RUN_BITS = 7,
    /* Candidates are compared this far. One that matches throughout is taken, and only then measured. */
    HW_DEFLATE_COMPARED = 16,
    /* A short match is looked up by as many bytes as cost this much as literals: about its own cost. */
    HW_DEFLATE_SHORT_KEY_BITS = 19,
    HW_DEFLATE_MAX_SHORT_KEY = 8
};

/* The mean cost of a block's literals. Where they are cheap, short matches lose, and zlib takes too many. */
HW_HOT uint32_t hw_deflate_literal_cost(uint32_t estimated_bits, uint32_t size)
{
    return estimated_bits * HW_DEFLATE_COST_PER_BIT / size;
}

HW_HOT uint32_t hw_deflate_short_key_size(uint32_t literal_cost)
{
    uint32_t size = HW_DIVIDE_UP(HW_DEFLATE_SHORT_KEY_BITS * HW_DEFLATE_COST_PER_BIT, literal_cost);
    return HW_CLAMP(size, (uint32_t)HW_DEFLATE_MIN_MATCH, (uint32_t)HW_DEFLATE_MAX_SHORT_KEY);
}

/* What a match saves over literals. It is worth taking if that is positive. */
HW_HOT int32_t hw_deflate_match_gain(uint32_t length, uint32_t distance, uint32_t literal_cost)
{
    int32_t bits =
        distance == 1 ? HW_DEFLATE_RUN_BITS : HW_DEFLATE_MATCH_BITS + hw_bit_length32((distance - 1) / 4);
    int32_t gain = (int32_t)(length * literal_cost) - bits * HW_DEFLATE_COST_PER_BIT;
    if (length < HW_DEFLATE_MIN_MATCH)
        return 0;
    return length == HW_DEFLATE_COMPARED ? HW_MAX(gain, 1) : gain;
}

/* ---- Whether to leave a chunk to the host ----
 *
 * The kernels fall well short of zlib's level 4 in two ways, and each shows in what they have just coded. */

enum {
    /* Their hash tables forget most strings within this distance. If matches from further back still replace
     * literals worth a tenth of the stored size, many more were missed: the data draws on a dictionary. */
    HW_DEFLATE_FAR = 4096,
    HW_DEFLATE_BYTES_PER_FAR_BYTE = 10,
    /* A match counts up to this length only, since a longer one has many places at which to be found. */
    HW_DEFLATE_SELDOM_MISSED = 64,
    /* Each block has a header and padding. Where a chunk shrinks some hundreds of times, these come to more
     * than a sixth of it, and one long block does better. */
    HW_DEFLATE_BYTES_PER_FRAMING_BYTE = 6
};

/* `far_bytes` is what the far matches would have taken as literals. `framing` is the bytes in headers and
 * padding that a single block would have saved. */
HW_HOT bool hw_deflate_codes_badly(uint32_t stored_size, uint32_t far_bytes, uint32_t framing)
{
    return far_bytes > stored_size / HW_DEFLATE_BYTES_PER_FAR_BYTE ||
           framing > stored_size / HW_DEFLATE_BYTES_PER_FRAMING_BYTE;
}

#endif
