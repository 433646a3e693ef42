/* A unit's outline, a tile to a task. */
#ifndef H5WARP_CPU_V1_OUTLINE_H
#define H5WARP_CPU_V1_OUTLINE_H

#include "cpu/v1/context.h"

typedef struct hw_coded_outline {
    hw_outline outline;
    uint8_t *rooms;
    uint32_t sizes[HW_MAX_OUTLINE_TILES];
} hw_coded_outline;

/* Takes from the symbols what the outline says, and counts those that are still not 0. */
uint32_t hw_leave_to_outline(const hw_map *map, uint8_t *symbols, size_t count);

/* Sets the size of the unit's part. False when out of memory. */
bool hw_encode_outline(const hw_cpu *cpu, hw_unit *unit, const void *words, hw_coded_outline *coded);
void hw_pack_outline(const hw_coded_outline *coded, uint8_t *out);

/* Adds the outline to the symbols, which it makes if they are NULL. */
h5warp_status hw_decode_outline(const hw_cpu *cpu, const hw_unit *unit, const uint8_t *in, int32_t **symbols);

#endif
