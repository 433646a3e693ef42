/* The decoder's inner loops, compiled for AVX2. */
#include "cpu/v1/loops/avx2.h"

#include "cpu/v1/loops/decoder_table.h"

const hw_loops *hw_vector_loops(void)
{
    prepare_shuffles();
    return &loops;
}
