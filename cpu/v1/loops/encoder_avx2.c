/* The encoder's inner loops, compiled for AVX2. */
#include "cpu/v1/loops/avx2.h"

#include "cpu/v1/loops/encoder_table.h"

const hw_encoder_loops *hw_vector_encoder_loops(void)
{
    prepare_shuffles();
    return &loops;
}
