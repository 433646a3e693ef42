/* The decoder's inner loops, compiled as plain C. */
#include "cpu/v1/loops/scalar.h"

#include "cpu/v1/loops/decoder_table.h"

const hw_loops *hw_scalar_loops(void)
{
    return &loops;
}
