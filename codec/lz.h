/* A whole chunk as runs, or under Deflate or zstd with its bytes as they are or shuffled into planes. */
#ifndef H5WARP_CODEC_LZ_H
#define H5WARP_CODEC_LZ_H

#include "format/transform.h"

/* Each way that makes the chunk smaller than `limit` replaces the stored chunk. The search has two steps, so
 * that the caller can learn from zstd whether slower trials, its own included, are worth their time. */
typedef struct hw_lz_search {
    const hw_plan *plan;
    const uint8_t *raw;
    uint8_t *stored;
    size_t *stored_size;
    size_t limit; /* the caller may lower it between the steps */
    uint8_t *shuffled, *packed;
    size_t capacity;   /* of `packed` */
    size_t by_zstd[2]; /* the sizes of the chunk as it is and shuffled, or SIZE_MAX if far too large */
} hw_lz_search;

/* Tries zstd, given the fields up to `limit`. Afterwards, call hw_free_lz() in any case. */
h5warp_status hw_start_lz(hw_lz_search *search);

/* False only if no way can come near the limit. With `doubtful`, zstd itself must have come near. */
bool hw_lz_is_within_reach(const hw_lz_search *search, bool doubtful);

/* Tries the slower ways. Unless `thorough`, it does so only if the result will be small. */
h5warp_status hw_finish_lz(hw_lz_search *search, bool thorough);

void hw_free_lz(hw_lz_search *search);

/* A quick trial on the chunk's first bytes: whether, shuffled, they come near their share of `stored_size`.
 */
bool hw_shuffling_may_win(const hw_plan *plan, const uint8_t *raw, size_t stored_size);

/* For the transforms that have no parts. */
h5warp_status hw_lz_decode(const hw_plan *plan, hw_transform transform, const uint8_t *in, size_t size,
                           uint8_t *raw);

#endif
