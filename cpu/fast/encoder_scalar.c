/* The encoder of one tile, compiled for any processor. */
#define VECTOR_BYTES 8
#define ENCODE_TILE hw_fast_encode_scalar
#include "cpu/fast/encode_tile.h"
