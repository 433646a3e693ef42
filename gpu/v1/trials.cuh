/* Queues the kernels of trials.cu, for the files that predict. */
#ifndef H5WARP_GPU_V1_TRIALS_CUH
#define H5WARP_GPU_V1_TRIALS_CUH

#include "gpu/v1/common.cuh"

/* After this, the main plane's predictor has still to be chosen from the trials. */
void launch_main_trials(launcher &launch);
/* This also chooses the other planes' predictors, which are always differences. */
void launch_side_trials(launcher &launch);

#endif
