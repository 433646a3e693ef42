/* The encoder's inner loops, compiled as plain C. */
#include "cpu/v1/loops/scalar_encode_step.h"

#include "cpu/v1/loops/encoder_table.h"

const hw_encoder_loops *hw_scalar_encoder_loops(void)
{
    return &loops;
}
