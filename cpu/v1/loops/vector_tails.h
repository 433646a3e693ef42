/* Packs and unpacks the tails of words of up to 32 bits, in whole vectors. The including file defines
 * these:
 *
 *      running_sums(values)      each lane plus all those before it
 *      keep(values, mask, to)    stores the chosen lanes side by side, and counts them; it may write a whole
 * vector */

/* A prefix sum of the widths gives each tail's place. The tails within one output word share no bit, so
 * the word is their sum. A second prefix sum, of the shifted tails, is recorded wherever a tail reaches
 * the next word, and the differences between those totals are the words. */
static inline void pack_vectors(const uint32_t *words, const uint32_t *widths, size_t count, uint32_t zeros,
                                uint32_t *restrict packed, const uint8_t *out)
{
    uint32_t totals[1 + HW_TAIL_RUN + WIDTH];
    size_t filled = 0;
    lanes ends = {0}, sums = {0};
    totals[0] = 0;
    for (size_t i = 0; i < count; i += WIDTH) {
        hw_prefetch(words + i + HW_TAIL_RUN, 1);
        hw_prefetch(out + 2 * i, 1); /* about where `packed` will be copied */
        lanes width = load(widths + i), tails = low_bits(load(words + i) >> zeros, width);
        ends = running_sums(width) + last_lane(ends);
        lanes shift = (ends - width) % 32, spilled = tails >> 1 >> (31 - shift);
        sums = running_sums((tails << shift) | spilled) + last_lane(sums);
        filled += keep(sums - spilled, (lanes)((signed_lanes)(shift + width) > 31), totals + 1 + filled);
    }
    totals[++filled] = sums[WIDTH - 1];
    for (size_t i = 0; i < filled; i++)
        packed[i] = totals[i + 1] - totals[i];
}

/* No tail has 32 bits, so all the tails of a vector start within one vector of packed words. Two
 * permutations fetch the word in which each starts, and the next. */
static inline void unpack_vectors(const uint32_t *packed, const uint32_t *widths, size_t count,
                                  uint32_t zeros, uint32_t *words)
{
    uint32_t at = 0;
    for (size_t i = 0; i < count; i += WIDTH) {
        lanes width = load(widths + i), ends = running_sums(width);
        lanes starts = ends - width + at % 32, shift = starts % 32;
        lanes low = permute(load(packed + at / 32), starts / 32);
        lanes high = permute(load(packed + at / 32 + 1), starts / 32);
        store(words + i,
              load(words + i) | (low_bits((low >> shift) | (high << 1 << (31 - shift)), width) << zeros));
        at += ends[WIDTH - 1];
    }
}
