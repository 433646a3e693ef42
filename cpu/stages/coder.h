#include "cpu/stages.h"

/* The encoder moves backwards, and the decoder forwards. */
typedef struct coder {
    _Alignas(32) uint32_t states[HW_LANES];
    uint8_t *out;
    const uint8_t *in;
} coder;
