#ifndef H5WARP_GPU_KERNELS_TRIALS_CUH
#define H5WARP_GPU_KERNELS_TRIALS_CUH

#include "gpu/kernels/common.cuh"

/* The main plane's predictor is then still to be chosen; the others' are. */
void launch_main_trials(launcher &launch);
void launch_side_trials(launcher &launch);

#endif
