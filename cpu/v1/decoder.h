/* The steps of decoding a unit on the CPU. */
#ifndef H5WARP_CPU_V1_DECODER_H
#define H5WARP_CPU_V1_DECODER_H

#include "cpu/v1/context.h"

h5warp_status hw_decode_unit(const hw_cpu *cpu, const hw_place *place, const uint8_t *in, uint32_t size,
                             uint8_t *raw);

/* Reads a plane's header into `plane`, and decodes its streams. `residuals` has space for a whole last group.
 */
h5warp_status hw_decode_residuals(const hw_cpu *cpu, hw_plane *plane, const uint8_t *in, uint32_t size,
                                  uint32_t *residuals);

/* Undoes differences or linear prediction. */
void hw_cpu_restore(const hw_cpu *cpu, const hw_plane *plane, const uint32_t *residuals, int32_t *keys);

/* Adds the bitmap to the symbols, which it makes if they are NULL. */
h5warp_status hw_decode_bitmap(const hw_cpu *cpu, const hw_unit *unit, const uint8_t *in, int32_t **symbols);

#endif
