/* The decoder of one tile, compiled for NEON. */
#define VECTOR_BYTES 16
#define DECODE_TILE hw_fast_decode_vector
#include "cpu/fast/decode_tile.h"
