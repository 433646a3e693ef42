/* Huffman codes of a limited length, in deflate's canonical form (RFC 1951, 3.2.2). */
#ifndef H5WARP_ENCODER_DEFLATE_HUFFMAN_H
#define H5WARP_ENCODER_DEFLATE_HUFFMAN_H

#include "format/thread_block.h"

enum { HW_HUFFMAN_MAX_BITS = 15, HW_HUFFMAN_MAX_SYMBOLS = 288, HW_HUFFMAN_SYMBOL_BITS = 9 };

/* A leaf is a symbol that occurs. Leaves are all different, and sort by frequency. */
HW_HOT uint32_t hw_huffman_leaf(uint32_t symbol, uint32_t frequency)
{
    return frequency << HW_HUFFMAN_SYMBOL_BITS | symbol;
}

HW_HOT uint32_t hw_huffman_leaf_symbol(uint32_t leaf)
{
    return leaf & ((1U << HW_HUFFMAN_SYMBOL_BITS) - 1);
}

/* Lists the leaves, and returns how many. A complete code needs two, so unused symbols may be added. */
HW_INLINE uint32_t hw_huffman_list(const uint32_t *frequencies, uint32_t symbols, uint32_t *leaves)
{
    uint32_t count = 0;
    for (uint32_t symbol = 0; symbol < symbols; symbol++)
        if (frequencies[symbol])
            leaves[count++] = hw_huffman_leaf(symbol, frequencies[symbol]);
    for (uint32_t symbol = 0; count < 2; symbol++)
        if (!frequencies[symbol])
            leaves[count++] = hw_huffman_leaf(symbol, 0);
    return count;
}

/* Where `leaf` belongs among the sorted leaves. Threads sort by taking a leaf each. */
HW_HOT uint32_t hw_huffman_rank(const uint32_t *leaves, uint32_t count, uint32_t leaf)
{
    uint32_t rank = 0;
    for (uint32_t i = 0; i < count; i++)
        rank += leaves[i] < leaf;
    return rank;
}

/* Joins the two lightest trees until one is left. Inner nodes are made in order of weight, so the lightest
 * tree is always the next leaf or the next node. A node's entry is its weight, and once joined its parent. */
HW_INLINE void hw_huffman_join(const uint32_t *sorted, uint32_t count, uint32_t *nodes)
{
    uint32_t leaf = 0, node = 0, leaf_weight = sorted[0] >> HW_HUFFMAN_SYMBOL_BITS, node_weight = UINT32_MAX;
    for (uint32_t made = 0; made + 1 < count; made++) {
        uint32_t weight = 0;
        for (int child = 0; child < 2; child++) {
            if (leaf_weight <= node_weight) {
                weight += leaf_weight;
                leaf_weight = ++leaf < count ? sorted[leaf] >> HW_HUFFMAN_SYMBOL_BITS : UINT32_MAX;
            } else {
                weight += node_weight;
                nodes[node] = made;
                node_weight = ++node < made ? nodes[node] : UINT32_MAX;
            }
        }
        nodes[made] = weight;
        if (node == made)
            node_weight = weight;
    }
}

/* Sets per_length[n] to the number of codes of n bits, for n up to `max_bits`. There are at least two sorted
 * leaves, and `nodes` is scratch for as many.
 *
 * From the root down, each inner node turns one code into two that are a bit longer. Where those would be
 * too long, it splits the longest code that has room instead. The code stays complete, as inflate demands. */
HW_INLINE void hw_huffman_count_lengths(const uint32_t *sorted, uint32_t count, uint32_t max_bits,
                                        uint32_t *nodes, uint32_t *per_length)
{
    hw_huffman_join(sorted, count, nodes);
    for (uint32_t bits = 0; bits <= max_bits; bits++)
        per_length[bits] = bits == 1 ? 2 : 0;
    nodes[count - 2] = 0; /* from here on, a node's entry becomes its depth */
    for (uint32_t node = count - 2; node-- > 0;) {
        uint32_t depth = nodes[node] = nodes[nodes[node]] + 1;
        if (depth >= max_bits)
            for (depth = max_bits - 1; !per_length[depth];)
                depth--;
        per_length[depth]--;
        per_length[depth + 1] += 2;
    }
}

/* The rarest leaves get the longest codes. */
HW_HOT uint32_t hw_huffman_length(const uint32_t *per_length, uint32_t max_bits, uint32_t rank)
{
    uint32_t bits = max_bits;
    for (; rank >= per_length[bits]; bits--)
        rank -= per_length[bits];
    return bits;
}

/* Codes of one length count up from here, in the order of their symbols. */
HW_HOT uint32_t hw_huffman_first_code(const uint32_t *per_length, uint32_t bits)
{
    uint32_t code = 0;
    for (uint32_t shorter = 1; shorter < bits; shorter++)
        code = (code + per_length[shorter]) << 1;
    return code;
}

/* Deflate fills bytes from their lowest bit, but sends a code's highest bit first. */
HW_HOT uint32_t hw_huffman_reverse(uint32_t code, uint32_t bits)
{
#ifdef __CUDA_ARCH__
    return __brev(code) >> (32 - bits);
#else
    uint32_t reversed = 0;
    for (uint32_t i = 0; i < bits; i++)
        reversed |= (code >> i & 1) << (bits - 1 - i);
    return reversed;
#endif
}

/* A symbol that has no code has no bits. */
typedef struct hw_huffman_code {
    uint16_t value, bits;
} hw_huffman_code;

typedef struct hw_huffman_scratch {
    uint32_t leaves[HW_HUFFMAN_MAX_SYMBOLS], sorted[HW_HUFFMAN_MAX_SYMBOLS];
    uint32_t count, per_length[HW_HUFFMAN_MAX_BITS + 1];
} hw_huffman_scratch;

/* By a whole thread block. 2 <= symbols <= 2^max_bits, and the frequencies add up to less than 2^23. */
HW_INLINE void hw_huffman_build(const uint32_t *frequencies, uint32_t symbols, uint32_t max_bits,
                                hw_huffman_scratch *scratch, hw_huffman_code *codes)
{
    HW_EACH(symbol, symbols)
        codes[symbol].value = codes[symbol].bits = 0;
    if (HW_FIRST_THREAD)
        scratch->count = hw_huffman_list(frequencies, symbols, scratch->leaves);
    HW_SYNC();
    const uint32_t count = scratch->count;
    HW_EACH(i, count)
        scratch->sorted[hw_huffman_rank(scratch->leaves, count, scratch->leaves[i])] = scratch->leaves[i];
    HW_SYNC();
    if (HW_FIRST_THREAD)
        hw_huffman_count_lengths(scratch->sorted, count, max_bits, scratch->leaves, scratch->per_length);
    HW_SYNC();
    HW_EACH(rank, count)
        codes[hw_huffman_leaf_symbol(scratch->sorted[rank])].bits =
            (uint16_t)hw_huffman_length(scratch->per_length, max_bits, rank);
    HW_SYNC();
    HW_EACH(i, max_bits) {
        uint32_t bits = i + 1, code = hw_huffman_first_code(scratch->per_length, bits);
        for (uint32_t symbol = 0; symbol < symbols; symbol++)
            if (codes[symbol].bits == bits)
                codes[symbol].value = (uint16_t)hw_huffman_reverse(code++, bits);
    }
    HW_SYNC();
}

#endif
