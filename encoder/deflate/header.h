/* A block's Huffman codes, and the header that describes them to inflate (RFC 1951, 3.2.7). */
#ifndef H5WARP_ENCODER_DEFLATE_HEADER_H
#define H5WARP_ENCODER_DEFLATE_HEADER_H

#include "encoder/deflate/huffman.h"
#include "encoder/deflate/tokens.h"

enum {
    HW_DEFLATE_TYPE_BITS = 3, /* whether the block is the last, and how it is coded */
    HW_DEFLATE_DYNAMIC_TYPE = 2,

    /* The header lists the lengths of the codes in a third alphabet: lengths 0 to 15, and these runs. */
    HW_DEFLATE_REPEAT_LENGTH = 16,
    HW_DEFLATE_FEW_ZEROS = 17,
    HW_DEFLATE_MANY_ZEROS = 18,
    HW_DEFLATE_LIST_SYMBOLS = 19,
    HW_DEFLATE_LIST_MAX_BITS = 7,

    /* Three counts in 14 bits, 3 bits for each of the list's symbols, and at worst a code for each length. */
    HW_DEFLATE_HEADER_WORDS = HW_DIVIDE_UP(HW_DEFLATE_TYPE_BITS + 14 + 3 * HW_DEFLATE_LIST_SYMBOLS +
                                               HW_DEFLATE_LIST_MAX_BITS * HW_DEFLATE_SYMBOLS,
                                           32)
};

typedef struct hw_deflate_codes {
    hw_huffman_code of[HW_DEFLATE_SYMBOLS];
    uint32_t header[HW_DEFLATE_HEADER_WORDS], header_bits;
} hw_deflate_codes;

typedef struct hw_deflate_header_scratch {
    hw_huffman_scratch huffman;
    uint32_t literal_codes, distance_codes; /* how many of each alphabet's lengths are listed */
    uint32_t entries, frequencies[HW_DEFLATE_LIST_SYMBOLS];
    hw_huffman_code codes[HW_DEFLATE_LIST_SYMBOLS];
    uint8_t symbols[HW_DEFLATE_SYMBOLS], extras[HW_DEFLATE_SYMBOLS];
} hw_deflate_header_scratch;

HW_HOT void hw_deflate_add_entry(hw_deflate_header_scratch *list, uint32_t symbol, uint32_t extra)
{
    list->symbols[list->entries] = (uint8_t)symbol;
    list->extras[list->entries++] = (uint8_t)extra;
    list->frequencies[symbol]++;
}

/* Lists `run` codes of one length. The three kinds of run cover 3 to 6, 3 to 10 and 11 to 138 of them. */
HW_INLINE void hw_deflate_list_run(hw_deflate_header_scratch *list, uint32_t bits, uint32_t run)
{
    for (uint32_t left = run, taken; left; left -= taken) {
        if (left < 3 || (bits && left == run)) {
            taken = 1;
            hw_deflate_add_entry(list, bits, 0);
        } else if (!bits && left >= 11) {
            taken = HW_MIN(left, 138U);
            hw_deflate_add_entry(list, HW_DEFLATE_MANY_ZEROS, taken - 11);
        } else {
            taken = bits ? HW_MIN(left, 6U) : left;
            hw_deflate_add_entry(list, bits ? HW_DEFLATE_REPEAT_LENGTH : HW_DEFLATE_FEW_ZEROS, taken - 3);
        }
    }
}

/* Lists an alphabet's lengths up to its last code, and returns how many those are. */
HW_INLINE uint32_t hw_deflate_list_lengths(hw_deflate_header_scratch *list, const hw_huffman_code *codes,
                                           uint32_t count)
{
    while (!codes[count - 1].bits)
        count--;
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        while (end < count && codes[end].bits == codes[first].bits)
            end++;
        hw_deflate_list_run(list, codes[first].bits, end - first);
    }
    return count;
}

typedef struct hw_deflate_bit_writer {
    uint32_t *words, bits, pending; /* `pending` is the word that is not yet full */
} hw_deflate_bit_writer;

/* bits < 32. */
HW_HOT void hw_deflate_put(hw_deflate_bit_writer *writer, uint32_t value, uint32_t bits)
{
    uint32_t used = writer->bits % 32;
    writer->pending |= value << used;
    writer->words[writer->bits / 32] = writer->pending;
    if (used + bits >= 32)
        writer->words[writer->bits / 32 + 1] = writer->pending = value >> (32 - used);
    writer->bits += bits;
}

HW_INLINE void hw_deflate_write_header(const hw_deflate_header_scratch *list, bool last,
                                       hw_deflate_codes *codes)
{
    static const uint8_t order[HW_DEFLATE_LIST_SYMBOLS] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                                           11, 4,  12, 3, 13, 2, 14, 1, 15};
    uint32_t list_codes = HW_DEFLATE_LIST_SYMBOLS; /* some length from 1 to 15 occurs, so over 4 remain */
    while (!list->codes[order[list_codes - 1]].bits)
        list_codes--;
    hw_deflate_bit_writer writer = {codes->header, 0, 0};
    hw_deflate_put(&writer, HW_DEFLATE_DYNAMIC_TYPE << 1 | last, HW_DEFLATE_TYPE_BITS);
    hw_deflate_put(&writer, list->literal_codes - HW_DEFLATE_FIRST_LENGTH, 5);
    hw_deflate_put(&writer, list->distance_codes - 1, 5);
    hw_deflate_put(&writer, list_codes - 4, 4);
    for (uint32_t i = 0; i < list_codes; i++)
        hw_deflate_put(&writer, list->codes[order[i]].bits, 3);
    for (uint32_t i = 0; i < list->entries; i++) {
        uint32_t symbol = list->symbols[i];
        uint32_t extra_bits = symbol < HW_DEFLATE_REPEAT_LENGTH    ? 0
                              : symbol == HW_DEFLATE_REPEAT_LENGTH ? 2
                              : symbol == HW_DEFLATE_FEW_ZEROS     ? 3
                                                                   : 7;
        hw_huffman_code code = list->codes[symbol];
        hw_deflate_put(&writer, code.value | (uint32_t)list->extras[i] << code.bits, code.bits + extra_bits);
    }
    codes->header_bits = writer.bits;
}

/* By a whole thread block. The frequencies are of all HW_DEFLATE_SYMBOLS, and count the end of the block. */
HW_INLINE void hw_deflate_build_codes(const uint32_t *frequencies, bool last,
                                      hw_deflate_header_scratch *scratch, hw_deflate_codes *codes)
{
    hw_huffman_code *distances = codes->of + HW_DEFLATE_FIRST_DISTANCE;
    HW_EACH(symbol, HW_DEFLATE_LIST_SYMBOLS)
        scratch->frequencies[symbol] = 0;
    hw_huffman_build(frequencies, HW_DEFLATE_FIRST_DISTANCE, HW_HUFFMAN_MAX_BITS, &scratch->huffman,
                     codes->of);
    hw_huffman_build(frequencies + HW_DEFLATE_FIRST_DISTANCE, HW_DEFLATE_DISTANCES, HW_HUFFMAN_MAX_BITS,
                     &scratch->huffman, distances);
    if (HW_FIRST_THREAD) {
        scratch->entries = 0;
        scratch->literal_codes = hw_deflate_list_lengths(scratch, codes->of, HW_DEFLATE_FIRST_DISTANCE);
        scratch->distance_codes = hw_deflate_list_lengths(scratch, distances, HW_DEFLATE_DISTANCES);
    }
    hw_huffman_build(scratch->frequencies, HW_DEFLATE_LIST_SYMBOLS, HW_DEFLATE_LIST_MAX_BITS,
                     &scratch->huffman, scratch->codes);
    if (HW_FIRST_THREAD)
        hw_deflate_write_header(scratch, last, codes);
    HW_SYNC();
}

/* The bytes of a coded block of `bits` bits. Any but the last must end on a byte boundary. If it does not, an
 * empty stored block follows, which inflate pads to one: three zero bits, the padding, and 00 00 ff ff. */
HW_HOT bool hw_deflate_needs_padding(uint32_t bits, bool last)
{
    return !last && bits % 8;
}

HW_HOT uint32_t hw_deflate_coded_size(uint32_t bits, bool last)
{
    return hw_deflate_needs_padding(bits, last) ? HW_DIVIDE_UP(bits + HW_DEFLATE_TYPE_BITS, 8) + 4
                                                : HW_DIVIDE_UP(bits, 8);
}

HW_HOT void hw_deflate_write_stored_header(uint8_t *to, uint32_t size, bool last)
{
    to[0] = last;
    hw_store(to + 1, ~size << 16 | size, 4);
}

#endif
