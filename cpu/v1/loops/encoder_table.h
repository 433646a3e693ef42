/* The encoder's table of inner loops. Include an instruction set's primitives first. */
#if SHORTCUTS
#include "cpu/v1/loops/vector_trials.h"
#endif

#include "cpu/v1/loops/check.h"
#include "cpu/v1/loops/encode_streams.h"
#include "cpu/v1/loops/pack_tails.h"
#include "cpu/v1/loops/prediction.h"
#include "cpu/v1/loops/survey.h"

static const hw_encoder_loops loops = {
    .survey = survey,
    .map = map_words,
    .check = check_words,
    .pack_tails = pack_tails,
    .plan_levels = hw_plan_levels,
    .trial = run_trial,
    .difference = difference,
    .model = model,
    .build_tables = hw_build_tables,
    .encode_stream = encode_stream,
};
