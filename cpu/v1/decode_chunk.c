/* Decodes the body of a format 1 chunk on the CPU. */
#include "cpu/cpu.h"
#include "cpu/v1/decoder.h"

typedef struct chunk {
    const hw_plan *plan;
    const uint8_t *body;
    uint32_t body_size;
    uint8_t *raw;
} chunk;

static h5warp_status decode_unit(void *context, hw_cpu *cpu, const hw_place *place, uint32_t unit)
{
    const chunk *c = context;
    uint32_t start, size;
    if (!hw_find_piece(c->body, c->body_size, c->plan->units, unit, &start, &size) ||
        hw_unit_version(c->body + start) > c->plan->version)
        return H5WARP_ERROR_DAMAGED;
    return hw_decode_unit(cpu, place, c->body + start, size, c->raw);
}

h5warp_status hw_cpu_decode(const hw_plan *plan, hw_method method, const uint8_t *body, size_t body_size,
                            uint8_t *raw)
{
    if (method == HW_METHOD_CODED)
        return hw_for_units(plan, decode_unit, &(chunk){plan, body, (uint32_t)body_size, raw});
    if (body_size != (method == HW_METHOD_CONSTANT ? plan->element_size : plan->raw_size))
        return H5WARP_ERROR_DAMAGED;
    memcpy(raw, body, body_size);
    for (size_t done = body_size; done < plan->raw_size; done *= 2)
        memcpy(raw + done, raw, HW_MIN(done, plan->raw_size - done));
    return H5WARP_OK;
}
