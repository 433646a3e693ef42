/* Gives a damaged chunk a valid checksum, and checks that the back ends judge it alike. */
#include "tests/damage.h"

#include "codec/layout.h"
#include "cpu/checksum.h"

#include <stdlib.h>

void reseal(bytes stored)
{
    hw_plan plan;
    hw_method method;
    if (!hw_read_plan(stored.data, stored.size, &plan, &method) && method == HW_METHOD_SPLIT) {
        size_t start = plan.header_size + 4, size = hw_load(stored.data + plan.header_size, 4);
        if (size >= HW_CRC_SIZE && start + size <= stored.size)
            hw_seal(stored.data + start, size - HW_CRC_SIZE);
    }
    /* The parts of a transform are found by their magic numbers, the innermost first. */
    bool transformed =
        stored.size > HW_METHOD_OFFSET && stored.data[HW_METHOD_OFFSET] == HW_METHOD_TRANSFORMED;
    for (size_t start = transformed ? stored.size - HW_CRC_SIZE : 0; start > HW_METHOD_OFFSET; start--) {
        size_t size = hw_load(stored.data + start - 4, 4);
        if (hw_load(stored.data + start, 3) == HW_MAGIC && size >= HW_CRC_SIZE && size <= stored.size - start)
            hw_seal(stored.data + start, size - HW_CRC_SIZE);
    }
    if (stored.size >= HW_CRC_SIZE)
        hw_seal(stored.data, stored.size - HW_CRC_SIZE);
}

bool gpu_judges_alike(const sample *s, const hw_plan *plan, bytes stored)
{
    static const route by = {"device memory", 0, 0, POOLED, NULL};
    uint8_t *expected = allocate(plan->raw_size), *got = allocate(plan->raw_size);
    h5warp_status status = cpu_decode(stored, expected, plan->raw_size);
    h5warp_chunk chunk = {got, stored.data, stored.size, H5WARP_OK};
    const char *fault = gpu_code(&by, plan, false, &chunk, 1);
    bool alike = true;
    if (fault)
        alike = complain(s, "the GPU failed: %s", fault);
    else if (chunk.status == H5WARP_OK && status == H5WARP_OK)
        alike = same_bytes(s, "the GPU's values", expected, plan->raw_size, got, plan->raw_size);
    else if (chunk.status == H5WARP_OK || (status == H5WARP_OK && chunk.status != H5WARP_ERROR_MISMATCH))
        alike = complain(s, "the CPU's status is %d, and the GPU's is %d", (int)status, (int)chunk.status);
    free(expected);
    free(got);
    return alike;
}
