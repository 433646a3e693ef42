/* The decoder of one tile, compiled for any processor. */
#define VECTOR_BYTES 8
#define DECODE_TILE hw_fast_decode_scalar
#include "cpu/fast/decode_tile.h"
