/* What the stages hand to the code of each instruction set. */
#include "cpu/v1/loops.h"

/* The encoder moves backwards, and the decoder forwards. */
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
