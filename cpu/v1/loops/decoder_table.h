/* The decoder's table of inner loops. Include an instruction set's primitives first. */
#include "cpu/v1/loops/bands.h"
#include "cpu/v1/loops/decode_streams.h"
#include "cpu/v1/loops/restore.h"
#include "cpu/v1/loops/unmap.h"
#include "cpu/v1/loops/unpack_tails.h"

static const hw_loops loops = {
    .width = WIDTH,
#if WIDTH > 8
    .narrower = hw_vector_loops,
#endif
    .unmap = unmap_keys,
    .unpack_tails = unpack_tails,
    .code_band = code_band,
    .interleave = interleave,
    .restore_row = restore_row,
    .restore_across = restore_across,
    .spread_table = spread_table,
    .decode_streams = decode_streams,
};
