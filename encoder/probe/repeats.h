/* Estimates what an LZ coder such as gzip or zstd would make of a chunk. It has three sources of gain that
 * the predictors lack: bytes that are independent of their neighbours in the value, short phrases that recur,
 * and long stretches that are copies. */
#ifndef H5WARP_ENCODER_PROBE_REPEATS_H
#define H5WARP_ENCODER_PROBE_REPEATS_H

#include "encoder/probe/sample.h"

enum {
    HW_MAX_PROBED_ELEMENT =
        256, /* bytes of an element whose planes are measured; the rest count as the mean */
    /* On bytes of under so many bits, chance matches and Huffman's whole bits make an LZ coder miss the
     * entropy, by one part in so many, up to so many parts of a bit. */
    HW_DENSE_PLANE_BITS = 7,
    HW_LZ_LOSS_PARTS = 4,
    HW_MAX_LZ_LOSS = 80,
    HW_RUN_BITS = 3,            /* what a run costs beyond its byte and its length */
    HW_MATCH_BITS = 2,          /* and a match, beyond choosing among the phrases seen */
    HW_RARE_REPEAT_PARTS = 32,  /* if fewer than one phrase in so many repeats, longer ones are not tried */
    HW_MIN_MATCH_GAIN = 2,      /* a factor; see hw_match_tells */
    HW_MIN_MATCH_BITS = 6,      /* or for wide values, a difference */
    HW_FAR_MATCH_BITS = 5,      /* a match that the sample does not show costs more than HW_MATCH_BITS */
    HW_MIN_REPEATED_VALUES = 3, /* fewer, and one more for each 64 samples, may be hashes that collide */
    HW_NEEDLES = 16,
    HW_FEW_NEEDLES_VALUES = 1 << 16, /* a smaller chunk gets half as many */
    HW_BYTE_NEEDLES = 30,            /* a landmark spans so many values of one byte that most hold a flaw */
    HW_LANDMARK_BYTES = 16,
    HW_TELLING_BITS = 96, /* a copy of this much information is no accident */
    HW_MAX_TELLING_VALUES = 512,
    HW_HELD_VALUES =
        16, /* a copy is followed this much further, in case each value is held for a few places */
    HW_CYCLE_VALUES = 48,      /* so many must follow a cycle */
    HW_CYCLE_CHANGES = 8,      /* and change so often */
    HW_BEST_CYCLE_RATIO = 256, /* what an LZ coder may make of a ramp of floats */
};

/* The cost of one byte of a plane. A sample cannot show the rare bytes, so each that it holds is charged by
 * how often it occurs among the others, and those that occur once by the estimate of Good and Turing. */
HW_INLINE int32_t hw_byte_cost(const hw_plane_tally *plane, int32_t samples)
{
    int32_t single = hw_probe_log((uint32_t)(samples * (plane->singles + 1))) -
                     hw_probe_log(2 * (uint32_t)plane->doubles + 1);
    single = HW_MIN(single, HW_MAX(8 * HW_PROBE_BIT, hw_probe_log((uint32_t)samples)));
    int32_t entropy = HW_MIN((plane->cost + plane->singles * single) / samples, 8 * HW_PROBE_BIT);
    int32_t loss = entropy < HW_DENSE_PLANE_BITS * HW_PROBE_BIT
                       ? HW_MIN(entropy / HW_LZ_LOSS_PARTS, (int32_t)HW_MAX_LZ_LOSS)
                       : 0;
    int32_t length = hw_probe_log((uint32_t)samples) - hw_probe_log((uint32_t)HW_MAX(plane->changes, 1));
    int32_t as_runs = plane->changes * (entropy + length + HW_RUN_BITS * HW_PROBE_BIT) / samples;
    return HW_MIN(entropy + loss, as_runs);
}

/* By a thread block: the cost of a value if the chunk's bytes are shuffled into planes. */
HW_INLINE int32_t hw_shuffled_cost(const hw_probed *chunk, const hw_plan *plan, hw_probe_scratch *scratch)
{
    const uint32_t size = plan->element_size, elements = (uint32_t)(plan->raw_size / size);
    if (elements < 4)
        return 8 * HW_PROBE_BIT * (int32_t)chunk->width;
    const uint32_t samples = HW_MIN(chunk->samples, elements - 2),
                   measured = HW_MIN(size, (uint32_t)HW_MAX_PROBED_ELEMENT);
    const int32_t all = hw_probe_log(samples - 1);
    hw_plane_tally *tallies = scratch->u.planes;
    int32_t total = 0;
    for (uint32_t first = 0; first < measured; first += HW_PLANES_AT_ONCE) {
        const uint32_t planes = HW_MIN(measured - first, (uint32_t)HW_PLANES_AT_ONCE);
        hw_clear_together(tallies, planes * sizeof *tallies);
        HW_EACH(i, samples) {
            const uint8_t *before = chunk->raw + (size_t)hw_sample(i, samples, elements - 2) * size + first,
                          *own = before + 2 * (size_t)size;
            for (uint32_t p = 0; p < planes; p++) {
                hw_atomic_add(&tallies[p].counts[own[p]], 1);
                hw_atomic_add(&tallies[p].changes, own[p] != before[p]);
            }
        }
        HW_SYNC();
        for (uint32_t p = 0; p < planes; p++) {
            int32_t singles = 0, doubles = 0, cost = 0;
            HW_EACH(byte, 256) {
                int32_t count = tallies[p].counts[byte];
                singles += count == 1;
                doubles += count == 2;
            }
            HW_EACH(byte, 256) { /* apart, so that the loop above is vectorised */
                int32_t count = tallies[p].counts[byte];
                if (count > 1)
                    cost += count * (all - hw_probe_log((uint32_t)count - 1));
            }
            hw_atomic_add(&tallies[p].singles, singles);
            hw_atomic_add(&tallies[p].doubles, doubles);
            hw_atomic_add(&tallies[p].cost, cost);
        }
        HW_SYNC();
        for (uint32_t p = 0; p < planes; p++)
            total += hw_byte_cost(&tallies[p], (int32_t)samples);
    }
    return total * (int32_t)chunk->width / (int32_t)measured;
}

/* The likeliest phrases of any data recur by chance. They save less than this, and the rest cost more. */
HW_HOT bool hw_match_tells(int32_t match, int32_t literal)
{
    return HW_MIN_MATCH_GAIN * match < literal || match + HW_MIN_MATCH_BITS * HW_PROBE_BIT < literal;
}

/* The cost of a value, given that most values that are single in the sample recur elsewhere in the chunk.
 * How many others there are follows from the few that the sample has twice, by the estimate of Chao. */
HW_INLINE int32_t hw_far_repeat_cost(const hw_probed *chunk, hw_repeats repeats, int32_t literal)
{
    if (repeats.values < HW_MIN_REPEATED_VALUES + (int32_t)chunk->samples / HW_MIN_PROBE_SAMPLES)
        return literal;
    const int64_t singles = HW_MAX((int32_t)chunk->samples - repeats.all - repeats.values, 1);
    const int64_t rare = singles * singles / 2 / repeats.values + singles,
                  uses = singles * (chunk->count / chunk->samples);
    const int64_t fresh = rare * uses / (rare + uses) + repeats.values;
    const int32_t match = hw_probe_log((uint32_t)fresh) + HW_FAR_MATCH_BITS * HW_PROBE_BIT;
    return hw_match_tells(match, literal) ? match + (int32_t)((literal - match) * fresh / chunk->count)
                                          : literal;
}

/* By a thread block: lowers a value's `cost` by the phrases of 1, 2, 4 and more values that recur in the
 * sample. `*repeats` gets those of single values. */
HW_INLINE int32_t hw_phrase_cost(const hw_probed *chunk, int32_t cost, hw_repeats *repeats,
                                 hw_probe_scratch *scratch)
{
    const uint32_t samples = chunk->samples, run = HW_MIN(samples, (uint32_t)HW_PROBE_RUN);
    uint32_t *hashes = scratch->u.phrases.hashes[0], *longer = scratch->u.phrases.hashes[1];
    HW_SYNC();
    HW_EACH_BY_WARP(number, samples / run)
        for (uint32_t i = HW_WARP_LANE, start = hw_probe_position(chunk, number * run); i < run;
             i += HW_WARP_SIZE)
            hashes[number * run + i] = hw_hash((hw_probed_word(chunk, start + i) & chunk->compared) + 1);
    const int32_t literal = cost;
    int32_t matched = cost; /* what a value in a recurring phrase costs so far */
    for (uint32_t length = 1; length <= run / 2; length *= 2) {
        int32_t phrases = (int32_t)(samples / run * (run - length + 1));
        const hw_repeats found = hw_count_repeats(hashes, samples, length - 1, scratch);
        const int32_t repeated = found.all;
        if (length == 1)
            *repeats = found;
        /* A sample that is all one value has only met a mask. */
        if (repeated * HW_RARE_REPEAT_PARTS < phrases || repeated + 1 == phrases)
            break;
        int32_t match =
            (hw_probe_log((uint32_t)(phrases - repeated)) + HW_MATCH_BITS * HW_PROBE_BIT) / (int32_t)length;
        /* One of two runs may lie in a mask, which then seems to cover half the chunk. */
        bool one_flat_run = samples == 2 * run && length > 2 && 5 * repeated < 3 * phrases;
        if (hw_match_tells(match, literal) && match < matched && !one_flat_run) {
            cost -= HW_MIN((matched - match) * repeated / phrases, cost);
            matched = match;
        }
        HW_EACH(i, samples)
            longer[i] = hw_hash((uint64_t)hashes[i] << 32 | hashes[(i + length) & (samples - 1)]);
        uint32_t *spare = hashes;
        hashes = longer;
        longer = spare;
    }
    return cost;
}

HW_HOT uint32_t hw_landmark_hash(const hw_probed *chunk, uint32_t i)
{
    const uint8_t *at = chunk->raw + (size_t)i * chunk->width;
    return hw_hash((hw_load(at, 8) & chunk->compared) +
                   (hw_load(at + 8, 8) & chunk->compared) * 0x2545f4914f6cdd1dU);
}

/* Whether at least `length` values are the same at two places, and change more than twice. Fewer changes are
 * the edges of a mask or a lone event, which recur in any data. */
HW_INLINE bool hw_is_copy(const hw_probed *chunk, uint32_t from, uint32_t to, uint32_t length)
{
    /* In data of few values most landmarks match by chance. A look at the last bytes rejects them at once. */
    const uint8_t *end = chunk->raw + (size_t)length * chunk->width - 8;
    if ((hw_load(end + (size_t)from * chunk->width, 8) ^ hw_load(end + (size_t)to * chunk->width, 8)) &
        chunk->compared)
        return false;
    const uint32_t most = HW_MIN(length + HW_HELD_VALUES, chunk->count - to);
    uint64_t last = hw_probed_word(chunk, to) & chunk->compared;
    uint32_t changes = 0;
    for (uint32_t i = 0; i < most && (i < length || changes <= 2); i++) {
        uint64_t word = hw_probed_word(chunk, to + i) & chunk->compared;
        if (word != (hw_probed_word(chunk, from + i) & chunk->compared) ||
            (i * chunk->width == HW_LANDMARK_BYTES && !changes))
            return false;
        changes += word != last;
        last = word;
    }
    return changes > 2;
}

/* By a thread block: how many sixteenths of the chunk are copies of earlier parts, however far back.
 *
 * It notes a "landmark" at every so many values. Then it takes a few "needles", each a run as long as the gap
 * between landmarks. If a needle is a copy, then a landmark lies in its original, and one of its places finds
 * that. So the work grows only with the square root of the chunk's size. */
HW_INLINE int32_t hw_repeated_share(const hw_probed *chunk, int32_t cost, hw_probe_scratch *scratch)
{
    const uint32_t needles =
        chunk->width == 1 ? HW_BYTE_NEEDLES : HW_NEEDLES >> (chunk->count < HW_FEW_NEEDLES_VALUES);
    uint32_t length =
        HW_MIN((uint32_t)(HW_TELLING_BITS * HW_PROBE_BIT / HW_MAX(cost, 1)), (uint32_t)HW_MAX_TELLING_VALUES);
    length = HW_MAX(length, HW_LANDMARK_BYTES / chunk->width);
    if (chunk->count < 2 * length + 4 * needles)
        return 0;
    const uint32_t places = chunk->count - length;
    const uint32_t gap =
        HW_MAX(1U << (hw_bit_length32(places / needles) / 2), HW_DIVIDE_UP(places, HW_MAX_LANDMARKS));
    const uint32_t landmarks = HW_DIVIDE_UP(places, gap), mask = (2U << hw_bit_length32(landmarks - 1)) - 1;
    /* A bucket keeps its earliest landmark: the number counted from the end, then the hash's top bits. */
    const int tag_bits = 18;
    int32_t *buckets = scratch->u.landmarks, *found = scratch->sums;
    hw_clear_together(buckets, (mask + 1) * sizeof *buckets);
    hw_clear_together(found, sizeof *found);
    HW_EACH(i, landmarks) {
        uint32_t hash = hw_landmark_hash(chunk, i * gap);
        hw_atomic_max(&buckets[hash & mask],
                      (int32_t)((landmarks - i) << tag_bits | hash >> (32 - tag_bits)));
    }
    HW_SYNC();
    HW_EACH_BY_WARP(needle, needles)
        for (uint32_t start = hw_sample(needle, needles, places - gap), at = start + HW_WARP_LANE;
             at < start + gap; at += HW_WARP_SIZE) {
            uint32_t hash = hw_landmark_hash(chunk, at), entry = (uint32_t)buckets[hash & mask];
            uint32_t from = (landmarks - (entry >> tag_bits)) * gap;
            if (entry << (32 - tag_bits) == hash >> (32 - tag_bits) << (32 - tag_bits) && from < at &&
                hw_is_copy(chunk, from, at, length)) {
                hw_atomic_or(found, 1 << needle);
                break;
            }
        }
    HW_SYNC();
    int32_t copies = 0;
    for (uint32_t needle = 0; needle < needles; needle++)
        copies += (*found >> needle) & 1;
    /* Some landmarks lose their bucket, and so few needles are a rough guide, so this errs on the high side.
     */
    return copies ? HW_MIN((copies + copies / 2 + 2) * 16 / (int32_t)needles, 16) : 0;
}

/* By a thread block: whether the lowest byte that varies runs through a cycle, as in the multiples of 0.1.
 * Shuffled, every plane of such a ramp is regular, though no value repeats. */
HW_INLINE bool hw_low_byte_cycles(const hw_probed *chunk, bool big_endian, hw_probe_scratch *scratch)
{
    const uint32_t width = chunk->width, periods = HW_MIN(chunk->samples / 2, chunk->count / 8);
    if (chunk->count < 4 * HW_CYCLE_VALUES)
        return false;
    const uint32_t start = chunk->count - periods - HW_CYCLE_VALUES - 2;
    const uint64_t first = hw_probed_word(chunk, start);
    uint64_t varying =
        (first ^ hw_probed_word(chunk, start + 1)) | (first ^ hw_probed_word(chunk, start + 2));
    if (!varying)
        return false;
    const int byte = (big_endian ? hw_bit_length(varying) - 1 : hw_trailing_zeros(varying)) / 8;
    const uint8_t *plane = chunk->raw + (size_t)start * width + byte;
    int32_t found = 0;
    HW_EACH(shorter, periods) {
        const uint8_t *later = plane + (size_t)(shorter + 2) * width;
        uint32_t i = 0, changes = 0;
        for (size_t at = 0; i < HW_CYCLE_VALUES && plane[at] == later[at]; i++, at += width)
            changes += plane[at] != plane[at + width];
        found |= i == HW_CYCLE_VALUES && changes >= HW_CYCLE_CHANGES;
    }
    return hw_probe_sum(found, scratch) > 0;
}

#endif
