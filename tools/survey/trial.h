/* Codes a dataset, or pieces that stand for it, as repack would, and measures the size and the error. */
#ifndef H5WARP_TOOLS_SURVEY_TRIAL_H
#define H5WARP_TOOLS_SURVEY_TRIAL_H

#include "tools/repack/chunk_writer.h"

#define HW_MOST_SETTINGS 7

/* A smaller piece of a chunk would code markedly worse than the chunk. */
#define HW_SMALLEST_PIECE_BYTES (1.0 * HW_MIB)

typedef struct hw_settings {
    hw_setting items[HW_MOST_SETTINGS];
    size_t count;
} hw_settings;

/* Sums over a dataset. Only data counts, and not markers or invalid values. */
typedef struct hw_outcome {
    double bytes;
    double values, error, signed_error;
    double nonzero, flattened; /* a flattened value became 0, or equal to the one before it */
} hw_outcome;

void hw_add_outcome(hw_outcome *sum, const hw_outcome *outcome, double weight);

/* Sets an outcome for each setting. It codes about `bytes` of the dataset, or all if it has no more. */
void hw_try_settings(const hw_dataset *dataset, const hw_storage_plan *plan, const hw_settings *settings,
                     double bytes, hw_outcome *outcomes);

/* A writer, for hw_code_checked() alone, with the filter that repack would set up under this plan. */
hw_chunk_writer hw_make_trial_writer(const hw_dataset *dataset, const hw_storage_plan *plan);

#endif
