/* The fast level on the CPU. The drivers share out a chunk's tiles, and the code for one tile is compiled
 * once for each instruction set. */
#ifndef H5WARP_CPU_FAST_FAST_H
#define H5WARP_CPU_FAST_FAST_H

#include "format/fast/map.h"

/* Loops take whole strips, and buffers are padded to match. A strip is a few of the widest vectors. */
enum { HW_FAST_STRIP = 256 };

/* A group is read and written as if it had every plane, which may be so many bytes past its end. */
enum { HW_FAST_OVERRUN = 64 };

/* Bytes that keep a group's own planes, and clear what follows them. */
HW_HOT const uint8_t *mask_of(size_t width)
{
#define ONES 255, 255, 255, 255, 255, 255, 255, 255
    _Alignas(64) static const uint8_t ones_then_zeros[2 * HW_FAST_OVERRUN] = {ONES, ONES, ONES, ONES,
                                                                              ONES, ONES, ONES, ONES};
#undef ONES
    return ones_then_zeros + HW_FAST_OVERRUN - width;
}

/* A thread's working memory. */
typedef struct hw_fast_scratch {
    /* A strip of space comes before the words, so that keys can replace them as they are read. */
    _Alignas(64) uint64_t words[HW_FAST_STRIP + HW_FAST_KEY_BYTES / 8];
    _Alignas(64) uint8_t widths[HW_FAST_MOST_VALUES / HW_FAST_GROUP];
    uint8_t list[HW_FAST_MOST_LIST_BYTES];
    uint8_t bytes[HW_FAST_MOST_TILE_BYTES + HW_FAST_OVERRUN];
} hw_fast_scratch;

typedef struct hw_fast_chunk {
    const hw_plan *plan;
    hw_fast_plan fast;
    hw_lattice lattice;
    uint8_t *raw;
} hw_fast_chunk;

/* Returns the tile's bytes, which lie in the scratch. */
typedef const uint8_t *hw_fast_tile_encoder(const hw_fast_chunk *chunk, const hw_place *place,
                                            hw_fast_scratch *scratch, uint32_t *size);
hw_fast_tile_encoder hw_fast_encode_scalar, hw_fast_encode_vector, hw_fast_encode_wide;

/* It may read HW_FAST_OVERRUN bytes past the tile. False for damage. */
typedef bool hw_fast_tile_decoder(const hw_fast_chunk *chunk, const hw_place *place, hw_fast_scratch *scratch,
                                  const uint8_t *in, uint32_t size);
hw_fast_tile_decoder hw_fast_decode_scalar, hw_fast_decode_vector, hw_fast_decode_wide;

/* Codes the tiles from `first` to before `end`. */
typedef h5warp_status hw_fast_task(void *context, hw_fast_scratch *scratch, uint32_t first, uint32_t end);

/* How many tiles make a task: all of them, unless the chunk is large enough to be worth waking the pool. */
uint32_t hw_fast_tiles_per_task(const hw_fast_chunk *chunk);

/* Makes the chunk's lattice, and runs its tasks. */
h5warp_status hw_fast_run_tasks(hw_fast_chunk *chunk, uint32_t tiles_per_task, hw_fast_task *task,
                                void *context);

#endif
