/* Builds the dictionary for the map of ranks: collects the distinct values in a hash set, and sorts them. */
#include "cpu/v1/encoder.h"

#include <stdlib.h>

typedef struct ranking {
    const hw_map *map;
    const void *words;
    int32_t *keys;
    uint32_t mask;
    uint64_t *set, *sorted; /* orders, less the lowest */
    uint16_t *ranks;        /* for each bucket of the set */
} ranking;

static int compare(const void *a, const void *b)
{
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

/* Fills the hash set, and leaves each value's bucket in the keys. Returns how many values are distinct,
 * but stops once that is over the limit. */
static uint32_t collect(const ranking *r, uint32_t count, uint32_t limit)
{
    const hw_map *map = r->map;
    uint32_t distinct = 0;
    for (uint32_t i = 0; i < count && distinct <= limit; i++) {
        uint64_t word = hw_word(r->words, map->type, i), key = hw_order(map->type, word) - map->lowest;
        if (map->hides && hw_map_hidden(map, word)) {
            r->keys[i] = HW_HOLE;
            continue;
        }
        uint32_t bucket = hw_set_find(r->set, r->mask, key);
        r->keys[i] = (int32_t)bucket;
        if (r->set[bucket] == HW_EMPTY_BUCKET)
            r->set[bucket] = r->sorted[distinct++] = key;
    }
    return distinct;
}

static void buckets_to_ranks(void *context, uint32_t first, uint32_t end)
{
    const ranking *r = context;
    for (uint32_t i = first; i < end; i++)
        r->keys[i] = r->keys[i] == HW_HOLE ? HW_HOLE : r->ranks[r->keys[i]];
}

bool hw_cpu_try_ranks(const hw_cpu *cpu, hw_map *map, uint32_t limit, const void *words,
                      int32_t *const *planes)
{
    size_t buckets = hw_rank_buckets(limit);
    uint64_t *set = hw_reserve(cpu->workspace, HW_BUFFER_RANKS,
                               (buckets + limit + 1) * sizeof *set + buckets * sizeof(uint16_t));
    if (!set)
        return false;
    memset(set, 0xff, buckets * sizeof *set);
    ranking r = {map,
                 words,
                 planes[HW_MAIN],
                 (uint32_t)buckets - 1,
                 set,
                 set + buckets,
                 (uint16_t *)(set + buckets + limit + 1)};
    uint32_t distinct = collect(&r, cpu->count, limit);
    if (distinct > limit)
        return true;
    qsort(r.sorted, distinct, sizeof *r.sorted, compare);
    for (uint32_t rank = 0; rank < distinct; rank++) {
        r.ranks[hw_set_find(set, r.mask, r.sorted[rank])] = (uint16_t)rank;
        hw_set_dictionary(map, rank, r.sorted[rank], planes[HW_LOW], planes[HW_HIGH]);
    }
    hw_for_ranges(cpu, cpu->count, HW_TASK_VALUES, buckets_to_ranks, &r);
    hw_map_use_ranks(map, distinct);
    return true;
}
