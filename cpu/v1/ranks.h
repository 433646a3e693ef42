#ifndef H5WARP_CPU_V1_RANKS_H
#define H5WARP_CPU_V1_RANKS_H

#include "cpu/v1/context.h"

/* If the unit has at most `limit` distinct visible values, turns its map into ranks, and fills the main plane
 * and the dictionary. False means out of memory. */
bool hw_cpu_try_ranks(const hw_cpu *cpu, hw_map *map, uint32_t limit, const void *words,
                      int32_t *const *planes);

#endif
