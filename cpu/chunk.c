#include "cpu/cpu.h"

#include "cpu/checksum.h"

size_t hw_cpu_store(const hw_plan *plan, hw_method method, const uint8_t *raw, uint8_t *stored)
{
    size_t size = method == HW_METHOD_CONSTANT ? plan->element_size : plan->raw_size;
    memcpy(stored, plan->header, plan->header_size);
    stored[HW_METHOD_OFFSET] = (uint8_t)method;
    memcpy(stored + plan->header_size, raw, size);
    return hw_seal(stored, plan->header_size + size);
}

h5warp_status hw_cpu_encode(const hw_plan *plan, const uint8_t *raw, uint8_t *stored, size_t *stored_size)
{
    *stored_size = hw_cpu_store(plan, HW_METHOD_STORED, raw, stored);
    return H5WARP_OK;
}

h5warp_status hw_cpu_decode(const hw_plan *plan, hw_method method, const uint8_t *body, size_t body_size,
                            uint8_t *raw)
{
    if (body_size != (method == HW_METHOD_CONSTANT ? plan->element_size : plan->raw_size))
        return H5WARP_ERROR_DAMAGED;
    memcpy(raw, body, body_size);
    for (size_t done = body_size; done < plan->raw_size; done *= 2)
        memcpy(raw + done, raw, HW_MIN(done, plan->raw_size - done));
    return H5WARP_OK;
}

const char *hw_cpu_vectors(void)
{
    return "scalar";
}
