/* The encoder of one tile, compiled for NEON. */
#define VECTOR_BYTES 16
#define ENCODE_TILE hw_fast_encode_vector
#include "cpu/fast/encode_tile.h"
