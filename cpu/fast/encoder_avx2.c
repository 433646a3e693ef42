/* The encoder of one tile, compiled for AVX2. */
#define VECTOR_BYTES 32
#define ENCODE_TILE hw_fast_encode_vector
#include "cpu/fast/encode_tile.h"
