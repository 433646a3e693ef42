/* A chunk-sized block that is kept from chunk to chunk. If each chunk took and freed one beside HDF5's own,
 * malloc would hand both back to the system each time, and every page of the next chunk would fault. */
#ifndef H5WARP_BASE_BLOCK_H
#define H5WARP_BASE_BLOCK_H

#include <stddef.h>

typedef struct hw_block {
    size_t capacity;
    _Alignas(max_align_t) unsigned char bytes[];
} hw_block;

typedef struct hw_block_keeper {
    size_t most; /* a larger block is freed */
    _Atomic(hw_block *) kept;
} hw_block_keeper;

/* NULL when out of memory. */
hw_block *hw_take_block(hw_block_keeper *keeper, size_t capacity);

/* `block` may be NULL. */
void hw_return_block(hw_block_keeper *keeper, hw_block *block);

#endif
