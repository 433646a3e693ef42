/* The types that the shared loops hand to each instruction set's primitives. */
#include "cpu/v1/loops.h"

/* The state of one rANS stream. The encoder moves backwards from `out`, and the decoder forwards from
 * `in`. */
typedef struct coder {
    _Alignas(64) uint32_t states[HW_LANES];
    uint8_t *out;
    const uint8_t *in;
} coder;

/* The same part of some consecutive rows of a band. */
typedef struct band_run {
    int32_t *points;
    uint32_t *residuals;
    const int32_t *keys;           /* NULL to decode */
    int key_shift;                 /* log2 of the distance between them */
    size_t count;                  /* in each row */
    size_t rows;                   /* 1 or ROWS_AT_ONCE */
    size_t point_pitch, key_pitch; /* from one row to the next */
} band_run;

enum { MAX_NEIGHBOURS = 32 };

/* A number for each of a point's neighbours, in an order that the instruction set chooses. */
typedef struct stencil {
    _Alignas(64) int32_t offsets[MAX_NEIGHBOURS];
} stencil;
