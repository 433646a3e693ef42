/* One unit on the CPU. */
#ifndef H5WARP_CPU_V1_UNIT_H
#define H5WARP_CPU_V1_UNIT_H

#include "cpu/v1/context.h"

/* `out` has room for hw_raw_unit_size() bytes. */
h5warp_status hw_encode_unit(const hw_cpu *cpu, const hw_place *place, const h5warp_params *params,
                             const uint8_t *raw, uint8_t *out, uint32_t *size);

h5warp_status hw_decode_unit(const hw_cpu *cpu, const hw_place *place, const uint8_t *in, uint32_t size,
                             uint8_t *raw);

#endif
