/* The types that the shared loops hand to each instruction set's primitives. */
#include "cpu/v1/loops.h"

/* The state of one rANS stream. The encoder moves backwards from `out`, and the decoder forwards from
 * `in`. */
typedef struct coder {
    _Alignas(64) uint32_t states[HW_LANES];
    uint8_t *out;
    const uint8_t *in;
} coder;

/* Part of a band's row. */
typedef struct band_run {
    int32_t *points;
    uint32_t *residuals;
    const int32_t *keys; /* NULL to decode */
    int key_shift;       /* log2 of the distance between them */
    size_t count;
} band_run;
