#ifndef H5WARP_GPU_V1_TRIALS_CUH
#define H5WARP_GPU_V1_TRIALS_CUH

#include "gpu/v1/common.cuh"

/* The main plane's predictor is then still to be chosen; the others' are. */
void launch_main_trials(launcher &launch);
void launch_side_trials(launcher &launch);

#endif
