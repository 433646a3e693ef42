/* Any bytes, with the checksum made right, decode or are refused, and alike in scalar and vector code. */
#include "tests/damage.h"

#include <stdlib.h>

enum { LARGEST_CHUNK = 1 << 19 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    bytes stored = {memcpy(allocate(size), data, size), size};
    reseal(stored);
    h5warp_layout layout;
    size_t raw_size = h5warp_inspect(stored.data, size, &layout) ? 1 : h5warp_raw_size(&layout);
    raw_size = HW_MIN(raw_size, (size_t)LARGEST_CHUNK);
    uint8_t *raw[2];
    h5warp_status status[2];
    for (int vectors = 0; vectors < 2; vectors++) {
        use_cpu(vectors, 1);
        raw[vectors] = memset(allocate(raw_size), vectors, raw_size);
        status[vectors] = h5warp_decode(stored.data, size, raw[vectors], raw_size);
    }
    bool explained = status[0] == H5WARP_ERROR_DAMAGED || status[0] == H5WARP_ERROR_TOO_NEW ||
                     (status[0] == H5WARP_ERROR_MISMATCH && raw_size == LARGEST_CHUNK);
    if (status[0] != status[1] || (status[0] ? !explained : memcmp(raw[0], raw[1], raw_size) != 0))
        abort();
    free(raw[0]);
    free(raw[1]);
    free(stored.data);
    return 0;
}
