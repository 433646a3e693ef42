/* Chooses the shapes of chunks and slabs. */
#ifndef H5WARP_TOOLS_REPACK_CHUNKING_H
#define H5WARP_TOOLS_REPACK_CHUNKING_H

#include "tools/file/geometry.h"

/* Chunks that suit the codec, and that the array can be rewritten in without reading much of it twice. */
hw_shape hw_choose_chunk(const hw_array *array);

/* A whole number of chunks, of about `bytes`, that spans the array's grain if there is room. */
hw_shape hw_choose_slab(const hw_array *array, const hw_shape *chunk, size_t bytes);

#endif
