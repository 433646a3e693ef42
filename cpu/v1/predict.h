/* Between a plane's keys and its residuals. False means out of memory. */
#ifndef H5WARP_CPU_V1_PREDICT_H
#define H5WARP_CPU_V1_PREDICT_H

#include "cpu/v1/context.h"

/* Values that interpolation may read past the keys, or past the residuals that it decodes. */
#define HW_OVERREAD 32

/* Encodes `keys`, or without them decodes. The sink, if there is one, gets the decoder's keys either way. */
bool hw_cpu_interpolate(const hw_cpu *cpu, const hw_plane *plane, const int32_t *keys, uint32_t *residuals,
                        const hw_sink *sink);

/* For differences and linear prediction. */
void hw_cpu_difference(const hw_cpu *cpu, const hw_plane *plane, const int32_t *keys, uint32_t *residuals);
void hw_cpu_restore(const hw_cpu *cpu, const hw_plane *plane, const uint32_t *residuals, int32_t *keys);

#endif
