#include "base/block.h"

#include <stdatomic.h>
#include <stdlib.h>

hw_block *hw_take_block(hw_block_keeper *keeper, size_t capacity)
{
    hw_block *block = atomic_exchange(&keeper->kept, NULL);
    if (block && block->capacity >= capacity)
        return block;
    free(block);
    block = malloc(sizeof *block + capacity);
    if (block)
        block->capacity = capacity;
    return block;
}

void hw_return_block(hw_block_keeper *keeper, hw_block *block)
{
    if (block)
        free(block->capacity > keeper->most ? block : atomic_exchange(&keeper->kept, block));
}
