/* The decoder's inner loops, compiled for NEON. */
#include "cpu/v1/loops/neon.h"

#include "cpu/v1/loops/decoder_table.h"

const hw_loops *hw_vector_loops(void)
{
    prepare_shuffles();
    return &loops;
}
