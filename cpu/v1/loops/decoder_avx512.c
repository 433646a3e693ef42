/* The decoder's inner loops, compiled for AVX-512. */
#include "cpu/v1/loops/avx512.h"

#include "cpu/v1/loops/decoder_table.h"

const hw_loops *hw_wide_loops(void)
{
    return &loops;
}
