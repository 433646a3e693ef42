/* Encodes a chunk in format 1 on the CPU: codes its units, and joins them between the header and the
 * checksum. */
#include "base/buffer.h"
#include "cpu/checksum.h"
#include "cpu/cpu.h"
#include "cpu/instruction_set.h"
#include "cpu/v1/encoder.h"

typedef struct chunk {
    const hw_plan *plan;
    const uint8_t *raw;
    uint8_t *bytes;  /* the staging buffer; a lone unit is written straight to its final place instead */
    uint32_t *sizes; /* of each encoded unit */
} chunk;

static h5warp_status encode_unit(void *context, hw_cpu *cpu, const hw_place *place, uint32_t unit)
{
    const chunk *c = context;
    cpu->encoder_loops =
        HW_FOR_INSTRUCTION_SET(hw_scalar_encoder_loops(), hw_vector_encoder_loops(), hw_wide_encoder_loops());
    return hw_encode_unit(cpu, place, c->plan, c->raw, c->bytes + hw_staging_offset(c->plan, unit),
                          &c->sizes[unit]);
}

size_t hw_cpu_store(const hw_plan *plan, hw_method method, const uint8_t *raw, uint8_t *stored)
{
    size_t size = method == HW_METHOD_CONSTANT ? plan->element_size : plan->raw_size;
    hw_write_header(plan, 1, method, stored);
    memcpy(stored + plan->header_size, raw, size);
    return hw_seal(stored, plan->header_size + size);
}

static size_t frame_units(const chunk *c, uint8_t *stored)
{
    const hw_plan *plan = c->plan;
    uint64_t total = 0;
    uint32_t version = 1;
    bool constant = true;
    for (uint32_t unit = 0; unit < plan->units; unit++) {
        total += c->sizes[unit];
        version = HW_MAX(version, hw_unit_version(c->bytes + hw_staging_offset(plan, unit)));
        constant = constant && hw_unit_repeats(plan, c->bytes, unit, c->sizes[unit]);
    }
    hw_method method = hw_choose_method(plan, constant, total);
    if (method != HW_METHOD_CODED)
        return hw_cpu_store(plan, method, c->raw, stored);
    hw_write_header(plan, version, method, stored);
    uint8_t *directory = stored + plan->header_size, *units = directory + hw_directory_size(plan);
    for (uint32_t unit = 0, end = 0; unit < plan->units && plan->units > 1; unit++) {
        memcpy(units + end, c->bytes + hw_staging_offset(plan, unit), c->sizes[unit]);
        end += c->sizes[unit];
        if (unit + 1 < plan->units)
            hw_store(directory + 4 * (size_t)unit, end, 4);
    }
    return hw_seal(stored, (size_t)(units - stored) + total);
}

h5warp_status hw_cpu_encode(const hw_plan *plan, const uint8_t *raw, uint8_t *stored, size_t *stored_size)
{
    uint32_t only_size;
    chunk c = {.plan = plan, .raw = raw, .bytes = stored + plan->header_size, .sizes = &only_size};
    void *staging = NULL;
    if (plan->units > 1) {
        staging = hw_take_buffer(plan->units * sizeof *c.sizes + hw_staging_offset(plan, plan->units));
        if (!staging)
            return H5WARP_ERROR_MEMORY;
        c.sizes = staging;
        c.bytes = (uint8_t *)(c.sizes + plan->units);
    }
    h5warp_status status = hw_for_units(plan, encode_unit, &c);
    if (!status)
        *stored_size = frame_units(&c, stored);
    hw_return_buffer(staging);
    return status;
}
