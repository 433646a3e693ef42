/* The map of ranks replaces each value with its place in a sorted dictionary. This file judges from a
 * sample whether to try it, and has the hash set with which the back ends collect the distinct values. */
#ifndef H5WARP_ENCODER_V1_RANKS_H
#define H5WARP_ENCODER_V1_RANKS_H

#include "encoder/v1/map_candidates.h"

#define HW_EMPTY_BUCKET (~(uint64_t)0)

/* Puts `key` in a bucket if that is empty, and returns what the bucket held. */
HW_HOT uint64_t hw_claim_bucket(uint64_t *bucket, uint64_t key)
{
#ifdef HW_ON_GPU
    return atomicCAS((unsigned long long *)bucket, HW_EMPTY_BUCKET, key);
#else
    uint64_t held = *bucket;
    if (held == HW_EMPTY_BUCKET)
        *bucket = key;
    return held;
#endif
}

/* The bucket that holds `key`, or the empty one where it would go. */
HW_HOT uint32_t hw_set_find(const uint64_t *set, uint32_t mask, uint64_t key)
{
    uint32_t bucket = hw_hash(key) & mask;
    while (set[bucket] != key && set[bucket] != HW_EMPTY_BUCKET)
        bucket = (bucket + 1) & mask;
    return bucket;
}

/* By a thread block. Ranks pay where values repeat, but the indices next to theirs go unused. Returns the
 * most entries that a dictionary may have, or 0 not to try one. */
HW_INLINE uint32_t hw_consider_ranks(const hw_map *map, const void *words, uint32_t count, uint32_t samples,
                                     hw_map_scratch *scratch)
{
    hw_map_tally *tally = &scratch->tally;
    uint32_t mask = (2U << hw_bit_length32(samples - 1)) - 1,
             limit = HW_MIN(count / HW_MIN_VALUES_PER_RANK, (uint32_t)HW_MAX_RANKS);
    if (limit < HW_MIN_RANK_LIMIT || map->highest - map->lowest == HW_EMPTY_BUCKET)
        return 0;
    HW_EACH(bucket, mask + 1)
        scratch->set[bucket] = HW_EMPTY_BUCKET;
    HW_SYNC();
    HW_EACH(i, samples) {
        uint64_t word = hw_word(words, map->type, hw_sample(i, samples, count)), held;
        if (hw_map_hidden(map, word))
            continue;
        uint64_t key = map->kind == HW_MAP_SCALED ? hw_map_key(map, word)
                                                  : (hw_order(map->type, word) - map->lowest) >> map->zeros;
        uint32_t bucket = hw_hash(key) & mask;
        while ((held = hw_claim_bucket(&scratch->set[bucket], key)) != key && held != HW_EMPTY_BUCKET)
            bucket = (bucket + 1) & mask;
        hw_atomic_add(&tally->visible, 1);
        hw_atomic_add(&tally->distinct, held != key);
        if (held == key)
            tally->repeated[bucket] = 1;
    }
    HW_SYNC();
    HW_EACH(bucket, mask + 1) {
        if (!tally->repeated[bucket])
            continue;
        uint64_t key = scratch->set[bucket];
        hw_atomic_add(&tally->doubled, 1);
        /* Among so few samples a used neighbour is found about as often as a repeat, so look both ways. */
        for (int side = -1; side <= 1; side += 2)
            if (scratch->set[hw_set_find(scratch->set, mask, key + (uint64_t)side)] != HW_EMPTY_BUCKET)
                hw_atomic_add(&tally->adjacent, 1);
    }
    HW_SYNC();
    /* By the birthday problem, a dictionary of `limit` entries would give visible^2 / (2 * limit) repeats. */
    int32_t expected = HW_MIN(tally->visible * tally->visible / (HW_REPEAT_LENIENCE * 2 * (int32_t)limit),
                              tally->distinct / 2);
    bool repeats = tally->distinct >= 2 && tally->doubled > expected / 2 && tally->doubled >= expected;
    /* If every index were in use, a repeated key's neighbour would be in the sample this often, over
     * `distinct`. */
    int64_t dense = HW_MIN(4 * (int64_t)tally->doubled, (int64_t)tally->distinct) * tally->doubled;
    return repeats && HW_RANK_SPARSENESS * (int64_t)tally->adjacent * tally->distinct <= dense ? limit : 0;
}

/* The buckets in a hash set for that many ranks, which leaves it at most half full. Its keys are orders,
 * less the map's lowest. */
HW_HOT uint32_t hw_rank_buckets(uint32_t limit)
{
    return 2U << hw_bit_length32(limit - 1);
}

HW_HOT void hw_set_dictionary(const hw_map *map, uint32_t rank, uint64_t key, int32_t *low, int32_t *high)
{
    low[rank] = (int32_t)(key + map->lowest);
    if (map->type.bits == 64)
        high[rank] = (int32_t)((key + map->lowest) >> 32);
}

/* Turns the lossless map into ranks. It hides the same values as before. */
HW_INLINE void hw_map_use_ranks(hw_map *map, uint32_t distinct)
{
    map->kind = HW_MAP_RANKS;
    if (map->signs == HW_SIGNS_IN_SYMBOLS)
        map->bitmap_bit >>= 1; /* the symbols lose their sign bit, and a bitmap of signs goes with it */
    map->signs = HW_POSITIVE;
    map->step = 1;
    map->palette_size = map->hidden_count;
    map->least = 0;
    map->span = distinct - 1;
    hw_map_complete(map);
}

#endif
