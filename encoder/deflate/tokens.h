/* Deflate's two alphabets (RFC 1951, 3.2.5), and the 16-bit tokens that hold a parsed block.
 *
 * A literal is one token. A match is two, its length and then its distance. So a block never has more tokens
 * than bytes, and each token is turned into bits without a look at its neighbours. */
#ifndef H5WARP_ENCODER_DEFLATE_TOKENS_H
#define H5WARP_ENCODER_DEFLATE_TOKENS_H

#include "base/inline.h"

enum {
    HW_DEFLATE_MIN_MATCH = 3,
    HW_DEFLATE_MAX_MATCH = 258,
    HW_DEFLATE_WINDOW = 32768,

    /* Symbols are numbered through both alphabets: literals, the end of a block, lengths, distances. */
    HW_DEFLATE_LITERALS = 256,
    HW_DEFLATE_END_OF_BLOCK = 256,
    HW_DEFLATE_FIRST_LENGTH = 257,
    HW_DEFLATE_FIRST_DISTANCE = 286,
    HW_DEFLATE_DISTANCES = 30,
    HW_DEFLATE_SYMBOLS = HW_DEFLATE_FIRST_DISTANCE + HW_DEFLATE_DISTANCES,

    HW_DEFLATE_LENGTH_TOKEN = 0x100,
    HW_DEFLATE_DISTANCE_TOKEN = 0x8000
};

HW_HOT uint16_t hw_deflate_length_token(uint32_t length)
{
    return (uint16_t)(HW_DEFLATE_LENGTH_TOKEN | (length - HW_DEFLATE_MIN_MATCH));
}

HW_HOT uint16_t hw_deflate_distance_token(uint32_t distance)
{
    return (uint16_t)(HW_DEFLATE_DISTANCE_TOKEN | (distance - 1));
}

/* A token is written as the Huffman code of `symbol`, and then `extra` in `extra_bits` bits. */
typedef struct hw_deflate_symbol {
    uint32_t symbol, extra, extra_bits;
} hw_deflate_symbol;

/* Lengths and distances are both cut like floating-point numbers: a symbol gives the exponent and the first
 * `mantissa_bits` bits after the leading one. */
HW_HOT hw_deflate_symbol hw_deflate_split(uint32_t value, uint32_t first_symbol, int mantissa_bits)
{
    uint32_t extra_bits = (uint32_t)hw_bit_length32(value >> (mantissa_bits + 1));
    hw_deflate_symbol split = {first_symbol + (extra_bits << mantissa_bits) + (value >> extra_bits),
                               value & ((1U << extra_bits) - 1), extra_bits};
    return split;
}

HW_HOT hw_deflate_symbol hw_deflate_symbol_of(uint32_t token)
{
    hw_deflate_symbol plain = {token, 0, 0};
    if (token < HW_DEFLATE_LENGTH_TOKEN)
        return plain;
    if (token >= HW_DEFLATE_DISTANCE_TOKEN)
        return hw_deflate_split(token - HW_DEFLATE_DISTANCE_TOKEN, HW_DEFLATE_FIRST_DISTANCE, 1);
    if (token != hw_deflate_length_token(HW_DEFLATE_MAX_MATCH))
        return hw_deflate_split(token - HW_DEFLATE_LENGTH_TOKEN, HW_DEFLATE_FIRST_LENGTH, 2);
    plain.symbol = HW_DEFLATE_FIRST_DISTANCE - 1; /* the longest match has a symbol to itself */
    return plain;
}

HW_HOT uint32_t hw_deflate_extra_bits(uint32_t symbol)
{
    if (symbol >= HW_DEFLATE_FIRST_DISTANCE)
        return HW_MAX((symbol - HW_DEFLATE_FIRST_DISTANCE) / 2, 1U) - 1;
    if (symbol < HW_DEFLATE_FIRST_LENGTH || symbol == HW_DEFLATE_FIRST_DISTANCE - 1)
        return 0;
    return HW_MAX((symbol - HW_DEFLATE_FIRST_LENGTH) / 4, 1U) - 1;
}

#endif
