/* One pass of the deflate kernels over some chunks: their scratch memory, and the steps that fill it. */
#ifndef H5WARP_GPU_DEFLATE_PASS_H
#define H5WARP_GPU_DEFLATE_PASS_H

#include "encoder/deflate/header.h"
#include "encoder/deflate/wrapper.h"
#include "gpu/runtime/launch.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Zeros after a chunk's input, so that a match may be measured to its full length before it is cut short. */
#define HW_DEFLATE_INPUT_PADDING 320

/* What the steps learn of a deflate block. */
typedef struct hw_deflate_block {
    /* From the survey. The parse replaces the frequencies and the estimate if its tokens do better. */
    uint32_t frequencies[HW_DEFLATE_SYMBOLS], estimated_bits;
    hw_adler32_share adler;
    bool worth_searching;
    /* From the parse. With no tokens, the block's bytes are all literals. */
    uint32_t tokens, far_bytes;
    /* From building the codes. With no bits, the block is stored. */
    hw_deflate_codes codes;
    uint32_t bits, size, framing;
    /* From the join: where the block goes in the stream. */
    uint32_t offset;
} hw_deflate_block;

typedef struct hw_deflate_pass {
    hw_deflate_plan plan;
    hw_device_chunk *chunks;
    uint32_t count;
    bool keeps_all; /* even the chunks that the host would code better */
    uint8_t *inputs;
    uint16_t *tokens;
    hw_deflate_block *blocks;
    size_t input_spacing, token_spacing; /* from one chunk's input to the next, and one block's tokens */
    cudaStream_t stream;
} hw_deflate_pass;

/* Encoding, in this order. */
cudaError_t hw_launch_deflate_shuffle(const hw_deflate_pass *pass);
cudaError_t hw_launch_deflate_survey(const hw_deflate_pass *pass);
cudaError_t hw_launch_deflate_parse(const hw_deflate_pass *pass);
cudaError_t hw_launch_deflate_join(const hw_deflate_pass *pass);
cudaError_t hw_launch_deflate_emit(const hw_deflate_pass *pass);

/* From chunks whose `stored` holds what inflate gave. It uses no scratch. */
cudaError_t hw_launch_deflate_unshuffle(const hw_deflate_pass *pass);

#ifdef __cplusplus
}
#endif

#endif
