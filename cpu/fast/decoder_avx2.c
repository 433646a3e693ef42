/* The decoder of one tile, compiled for AVX2. */
#define VECTOR_BYTES 32
#define DECODE_TILE hw_fast_decode_vector
#include "cpu/fast/decode_tile.h"
