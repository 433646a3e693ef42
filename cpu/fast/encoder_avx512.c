/* The encoder of one tile, compiled for AVX-512. */
#define VECTOR_BYTES 64
#define ENCODE_TILE hw_fast_encode_wide
#include "cpu/fast/encode_tile.h"
