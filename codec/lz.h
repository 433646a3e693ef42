/* A whole chunk as runs, or under Deflate or zstd with its bytes as they are or shuffled into planes. */
#ifndef H5WARP_CODEC_LZ_H
#define H5WARP_CODEC_LZ_H

#include "format/transform.h"

/* Replaces the stored chunk if one of these ways makes it smaller than `limit`. */
h5warp_status hw_try_lz(const hw_plan *plan, const uint8_t *raw, size_t limit, uint8_t *stored,
                        size_t *stored_size);

enum { HW_LZ_SAMPLE_BYTES = 1 << 16 };

/* A quick trial on at most so many of the chunk's first bytes: whether they come out near their share of
 * `stored_size`, or under it. */
bool hw_lz_comes_close(const hw_plan *plan, const uint8_t *raw, size_t stored_size, bool shuffled);

/* A trial on the whole chunk, in a fraction of the time of a search: false only if no way can come near. */
bool hw_lz_is_within_reach(const hw_plan *plan, const uint8_t *raw, size_t stored_size);

/* For the transforms that have no parts. */
h5warp_status hw_lz_decode(const hw_plan *plan, hw_transform transform, const uint8_t *in, size_t size,
                           uint8_t *raw);

#endif
