/* Between a plane's residuals and its stored bytes. Residuals have room for a whole last group. */
#ifndef H5WARP_CPU_V1_ENTROPY_H
#define H5WARP_CPU_V1_ENTROPY_H

#include "cpu/v1/context.h"

/* A plane's bytes before they are put together. The streams lie in the workspace. */
typedef struct hw_coded_plane {
    uint32_t header_size, stream_count;
    uint8_t header[HW_MAX_PLANE_HEADER];
    uint8_t *streams[HW_MAX_STREAMS];
    uint32_t ends[HW_MAX_STREAMS];
} hw_coded_plane;

/* Sets *size, to UINT32_MAX if the plane cannot be stored. False means out of memory. */
bool hw_encode_residuals(const hw_cpu *cpu, hw_plane *plane, int slot, uint32_t *residuals,
                         hw_coded_plane *coded, uint32_t *size);
void hw_pack_plane(const hw_cpu *cpu, const hw_coded_plane *coded, uint8_t *out);

/* Completes the plane from its header too. */
h5warp_status hw_decode_residuals(const hw_cpu *cpu, hw_plane *plane, const uint8_t *in, uint32_t size,
                                  uint32_t *residuals);

#endif
