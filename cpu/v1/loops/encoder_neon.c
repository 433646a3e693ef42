/* The encoder's inner loops, compiled for NEON. */
#include "cpu/v1/loops/neon.h"

#include "cpu/v1/loops/encoder_table.h"

const hw_encoder_loops *hw_vector_encoder_loops(void)
{
    prepare_shuffles();
    return &loops;
}
