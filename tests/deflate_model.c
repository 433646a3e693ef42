/* A deflate block written on the CPU from the code that the kernels share, and zlib's verdict on a stream. */
#include "tests/deflate_model.h"

#include "tests/samples.h"

#include <stdlib.h>
#include <zlib.h>

bool inflates_to(const uint8_t *stream, size_t stream_size, const uint8_t *expected, size_t size)
{
    uint8_t *inflated = allocate(size + 1);
    uLong found = size + 1, used = stream_size;
    bool same = uncompress2(inflated, &found, stream, &used) == Z_OK && found == size &&
                used == stream_size && memcmp(inflated, expected, size) == 0;
    free(inflated);
    return same;
}

/* Returns how many bytes the tokens stand for. */
static uint32_t expand(const uint16_t *tokens, size_t count, uint8_t *bytes)
{
    uint32_t size = 0;
    for (size_t i = 0; i < count; i++) {
        if (tokens[i] < HW_DEFLATE_LENGTH_TOKEN) {
            bytes[size++] = (uint8_t)tokens[i];
            continue;
        }
        uint32_t end = size + tokens[i] - HW_DEFLATE_LENGTH_TOKEN + HW_DEFLATE_MIN_MATCH;
        for (uint32_t distance = tokens[++i] - HW_DEFLATE_DISTANCE_TOKEN + 1; size < end; size++)
            bytes[size] = bytes[size - distance];
    }
    return size;
}

bool tokens_survive(const uint16_t *tokens, size_t count, model_block *block)
{
    memset(block, 0, sizeof *block);
    block->frequencies[HW_DEFLATE_END_OF_BLOCK] = 1;
    for (size_t i = 0; i < count; i++)
        block->frequencies[hw_deflate_symbol_of(tokens[i]).symbol]++;
    hw_deflate_build_codes(block->frequencies, true, &block->scratch, &block->codes);

    size_t room = (HW_DEFLATE_HEADER_WORDS + count + 1) * sizeof(uint32_t);
    uint32_t header_bits = block->codes.header_bits;
    hw_deflate_bit_writer writer = {memcpy(allocate(room), block->codes.header, sizeof block->codes.header),
                                    header_bits, block->codes.header[header_bits / 32]};
    for (size_t i = 0; i < count; i++) {
        hw_deflate_symbol split = hw_deflate_symbol_of(tokens[i]);
        hw_deflate_put(&writer, block->codes.of[split.symbol].value, block->codes.of[split.symbol].bits);
        hw_deflate_put(&writer, split.extra, hw_deflate_extra_bits(split.symbol));
    }
    hw_huffman_code end = block->codes.of[HW_DEFLATE_END_OF_BLOCK];
    hw_deflate_put(&writer, end.value, end.bits);

    uint8_t *bytes = allocate(count * HW_DEFLATE_MAX_MATCH / 2 + 1);
    uint32_t size = expand(tokens, count, bytes), coded_size = hw_deflate_coded_size(writer.bits, true);
    hw_adler32_share adler = {0, 0};
    for (uint32_t i = 0; i < size; i++)
        adler = hw_adler32_add(adler, hw_adler32_share_of(bytes[i], bytes[i], size - 1 - i));
    uint32_t stream_size = HW_ZLIB_HEADER_SIZE + coded_size + HW_ZLIB_TRAILER_SIZE;
    uint8_t *stream = allocate(stream_size);
    memcpy(stream + HW_ZLIB_HEADER_SIZE, writer.words, coded_size);
    hw_zlib_wrap(stream, stream_size, adler, size);
    bool survive = inflates_to(stream, stream_size, bytes, size);
    free(stream);
    free(bytes);
    free(writer.words);
    return survive;
}
