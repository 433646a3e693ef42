/* Chooses the shapes of a copy's chunks, and of the slabs in which it is made. */
#ifndef H5WARP_TOOLS_REPACK_CHUNKING_H
#define H5WARP_TOOLS_REPACK_CHUNKING_H

#include "tools/file/geometry.h"

/* Chunks that suit the codec, for an array that has none. */
hw_shape hw_new_chunk(const hw_array *array);

/* The chunks that an array has, since they show how it is read; but tiny ones are merged, and huge ones cut.
 */
hw_shape hw_adapt_chunk(const hw_array *array, const hw_shape *chunk);

/* A whole number of chunks, of about `bytes`. If there is room, it is no smaller than the array's grain, so
 * that no stored chunk is decoded twice. */
hw_shape hw_choose_slab(const hw_array *array, const hw_shape *chunk, size_t bytes);

#endif
