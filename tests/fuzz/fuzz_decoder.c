/* Any bytes, with the checksum made right, decode or are refused, and alike in every instruction set. */
#include "cpu/cpu.h"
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
    use_cpu(false, 1);
    uint8_t *raw = memset(allocate(raw_size), 0, raw_size), *own = allocate(raw_size);
    h5warp_status status = h5warp_decode(stored.data, size, raw, raw_size);
    bool explained = status == H5WARP_ERROR_DAMAGED || status == H5WARP_ERROR_TOO_NEW ||
                     (status == H5WARP_ERROR_MISMATCH && raw_size == LARGEST_CHUNK);
    if (status && !explained)
        abort();
    for (int set = 1; hw_cpu_use_set(set); set++)
        if (h5warp_decode(stored.data, size, memset(own, set, raw_size), raw_size) != status ||
            (!status && memcmp(raw, own, raw_size) != 0))
            abort();
    free(raw);
    free(own);
    free(stored.data);
    return 0;
}
