/* The encoder's inner loops, compiled for AVX-512. */
#include "cpu/v1/loops/avx512.h"

#include "cpu/v1/loops/encoder_table.h"

const hw_encoder_loops *hw_wide_encoder_loops(void)
{
    return &loops;
}
