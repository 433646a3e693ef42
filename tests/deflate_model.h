/* A deflate block written on the CPU from the code that the kernels share, and zlib's verdict on a stream. */
#ifndef H5WARP_TESTS_DEFLATE_MODEL_H
#define H5WARP_TESTS_DEFLATE_MODEL_H

#include "encoder/deflate/header.h"
#include "encoder/deflate/wrapper.h"

/* Whether zlib inflates all of the stream, and no more, to exactly these bytes. */
bool inflates_to(const uint8_t *stream, size_t stream_size, const uint8_t *expected, size_t size);

typedef struct model_block {
    uint32_t frequencies[HW_DEFLATE_SYMBOLS];
    hw_deflate_header_scratch scratch;
    hw_deflate_codes codes;
} model_block;

/* Writes valid tokens as a zlib stream of one block, and tells whether that inflates to what they stand for.
 */
bool tokens_survive(const uint16_t *tokens, size_t count, model_block *block);

#endif
