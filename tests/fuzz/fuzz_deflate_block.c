/* Any valid tokens, however skewed their frequencies, get codes and a header that zlib accepts. */
#include "tests/deflate_model.h"

#include <stdlib.h>

/* Each record of the input is a token, a distance in case that is a length, and how often to repeat them. */
enum { RECORD_SIZE = 5, MOST_TOKENS = HW_DEFLATE_MAX_BLOCK, MOST_BYTES = 4 * HW_DEFLATE_WINDOW };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static uint16_t tokens[MOST_TOKENS];
    static model_block block;
    uint32_t count = 0, bytes = 0;
    for (; size >= RECORD_SIZE; data += RECORD_SIZE, size -= RECORD_SIZE) {
        uint32_t repeats = (data[4] % 16U + 1) << data[4] / 16 >> 4; /* of every magnitude */
        for (repeats++; repeats && count + 2 <= MOST_TOKENS && bytes < MOST_BYTES; repeats--) {
            if (data[1] % 2 || !bytes) {
                tokens[count++] = data[0];
                bytes++;
                continue;
            }
            uint32_t length = data[0] + HW_DEFLATE_MIN_MATCH,
                     reach = HW_MIN(bytes, (uint32_t)HW_DEFLATE_WINDOW);
            tokens[count++] = hw_deflate_length_token(length);
            tokens[count++] = hw_deflate_distance_token((uint32_t)hw_load(data + 2, 2) % reach + 1);
            bytes += length;
        }
    }
    if (!tokens_survive(tokens, count, &block))
        abort();
    return 0;
}
