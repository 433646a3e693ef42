/* Stands in for CUB's header of this name. The emulator's BlockRadixSort is in cub/cub.cuh. */
#include "cub/cub.cuh"
