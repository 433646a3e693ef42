/* What the parts of the probe share: a view of the chunk, their scratch memory, and costs in whole numbers.
 */
#ifndef H5WARP_ENCODER_PROBE_SAMPLE_H
#define H5WARP_ENCODER_PROBE_SAMPLE_H

#include "encoder/v1/sampling.h"
#include "format/number.h"
#include "format/plan.h"

enum {
    /* The sample grows with the chunk, in powers of two. The cap keeps the scratch within shared memory. */
    HW_VALUES_PER_PROBE_SAMPLE = 128,
    HW_MIN_PROBE_SAMPLES = 64,
    HW_MIN_BYTE_SAMPLES = 512,
    HW_MIN_RECORD_SAMPLES = 512,
    HW_MAX_PROBE_SAMPLES = 2048,
    HW_PROBE_RUN = 128,      /* consecutive values, among which repeats that are near each other show */
    HW_WORDS_PER_HASH = 4,   /* in the set of hashes seen, so that few collide */
    HW_PLANES_AT_ONCE = 8,   /* byte planes that have a histogram at the same time */
    HW_MAX_LANDMARKS = 4096, /* see hw_repeated_share */
    HW_PROBE_BIT = 256,      /* costs count in this many parts of a bit */
};

/* The chunk as a line of values. A record's values are taken to be as wide as its widest field. */
typedef struct hw_probed {
    const uint8_t *raw;
    uint32_t width, count, samples;
    uint64_t compared; /* the bits of a word that must agree for it to count as a repeat */
} hw_probed;

typedef struct hw_plane_tally {
    int32_t counts[256];
    int32_t changes;                /* bytes that differ from the one two before */
    int32_t singles, doubles, cost; /* bytes seen once, and twice; the cost of all but the former */
} hw_plane_tally;

typedef struct hw_probe_scratch {
    int32_t sums[8];
    union {
        hw_plane_tally planes[HW_PLANES_AT_ONCE];
        struct {
            uint32_t hashes[2][HW_MAX_PROBE_SAMPLES];
            int32_t seen[2 * HW_MAX_PROBE_SAMPLES]; /* a bit for each hash, then one for its repeat */
        } phrases;
        int32_t landmarks[2 * HW_MAX_LANDMARKS];
    } u;
} hw_probe_scratch;

HW_HOT uint64_t hw_probed_word(const hw_probed *chunk, uint32_t i)
{
    const uint8_t *at = chunk->raw + (size_t)i * chunk->width;
    return chunk->width == 4   ? hw_load(at, 4)
           : chunk->width == 8 ? hw_load(at, 8)
           : chunk->width == 2 ? hw_load(at, 2)
                               : *at;
}

/* The position of sample `i`. The samples come in runs, one from each equal part of the chunk. */
HW_HOT uint32_t hw_probe_position(const hw_probed *chunk, uint32_t i)
{
    uint32_t run = HW_MIN(chunk->samples, (uint32_t)HW_PROBE_RUN),
             part = chunk->count / (chunk->samples / run);
    return i / run * part + (uint32_t)((uint64_t)hw_hash(i / run + 1) * (part - run) >> 32) + i % run;
}

/* log2(x) in HW_PROBE_BIT units, for x above 0. A parabola corrects the mantissa, to within 0.01 bit. */
HW_HOT int32_t hw_probe_log(uint32_t x)
{
    int whole = hw_bit_length32(x) - 1;
    uint32_t fraction = (x << (31 - whole) >> 15) & 0xffff;
    return whole * HW_PROBE_BIT +
           (int32_t)((fraction + (fraction * (0x10000 - fraction) >> 16) * 89 / 256) >> 8);
}

/* By a thread block: the sum of every thread's `own`. */
HW_INLINE int32_t hw_probe_sum(int32_t own, hw_probe_scratch *scratch)
{
    hw_clear_together(scratch->sums, sizeof *scratch->sums);
    own = (int32_t)hw_warp_sum((uint32_t)own);
    hw_atomic_add(scratch->sums, HW_WARP_LANE ? 0 : own);
    HW_SYNC();
    return scratch->sums[0];
}

/* Sets the hash's bit among so many words, and returns what it was. */
HW_HOT int32_t hw_mark(int32_t *bits, uint32_t words, uint32_t hash)
{
    int32_t bit = (int32_t)(1U << (hash & 31));
    return (hw_atomic_or(&bits[(hash >> 5) & (words - 1)], bit) & bit) != 0;
}

typedef struct hw_repeats {
    int32_t all;    /* hashes that repeat another */
    int32_t values; /* the different ones among those, if none were left out */
} hw_repeats;

/* By a thread block. `count` is a power of two. The hashes at the last `skipped` places of each run are left
 * out. */
HW_INLINE hw_repeats hw_count_repeats(const uint32_t *hashes, uint32_t count, uint32_t skipped,
                                      hw_probe_scratch *scratch)
{
    const uint32_t run = HW_MIN(count, (uint32_t)HW_PROBE_RUN), used = count / run * (run - skipped);
    const uint32_t words = HW_MIN(HW_WORDS_PER_HASH * count, (uint32_t)HW_MAX_PROBE_SAMPLES);
    int32_t *seen = scratch->u.phrases.seen, own = 0;
    hw_clear_together(seen, sizeof *seen * (skipped ? words : 2 * words));
    if (skipped) {
        HW_EACH_BY_WARP(number, count / run)
            for (uint32_t i = HW_WARP_LANE; i < run - skipped; i += HW_WARP_SIZE)
                own += hw_mark(seen, words, hashes[number * run + i]);
    } else {
        HW_EACH(i, count)
            if (hw_mark(seen, words, hashes[i]))
                own += hw_mark(seen + words, words, hashes[i]) ? 1 : 0x10001; /* both sums in one */
    }
    const int32_t sums = hw_probe_sum(own, scratch), all = sums & 0xffff, distinct = (int32_t)used - all;
    const int32_t by_chance = distinct * distinct / (2 * 32 * (int32_t)words);
    hw_repeats repeats = {HW_MAX(all - by_chance, 0), HW_MAX((sums >> 16) - by_chance, 0)};
    return repeats;
}

#endif
