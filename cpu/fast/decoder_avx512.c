/* The decoder of one tile, compiled for AVX-512. */
#define VECTOR_BYTES 64
#define DECODE_TILE hw_fast_decode_wide
#include "cpu/fast/decode_tile.h"
