/* The rest of the stages, and the table of them all, named by STAGES_NAME. Without SHORTCUTS,
 * every value is surveyed, mapped and checked by the functions that define the format. */
#include "cpu/v1/stages/bands.h"
#include "cpu/v1/stages/prediction.h"
#include "cpu/v1/stages/streams.h"
#include "cpu/v1/stages/survey.h"
#include "cpu/v1/stages/tails.h"
#include "cpu/v1/stages/values.h"

static const hw_stages stages = {
    .name = STAGES_NAME,
    .width = WIDTH,
#if WIDTH > 8
    .narrower = hw_vector_stages,
#endif
    .survey = survey,
    .map = map_words,
    .check = check_words,
    .unmap = unmap_keys,
    .pack_tails = pack_tails,
    .unpack_tails = unpack_tails,
    .trial = run_trial,
    .code_band = code_band,
    .interleave = interleave,
    .difference = difference,
    .restore_row = restore_row,
    .restore_across = restore_across,
    .model = model,
    .build_tables = hw_build_tables,
    .encode_stream = encode_stream,
    .spread_table = spread_table,
    .decode_streams = decode_streams,
};
