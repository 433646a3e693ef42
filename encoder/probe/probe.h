/* The probe judges from a sample whether a chunk would be smaller under a transform or an LZ coder than as
 * coded units. Both back ends run it on every chunk, and the host then tries what it suggests: see
 * codec/transform.c. It uses whole numbers only, and so the back ends agree. */
#ifndef H5WARP_ENCODER_PROBE_PROBE_H
#define H5WARP_ENCODER_PROBE_PROBE_H

#include "encoder/probe/hints.h"
#include "encoder/probe/repeats.h"
#include "encoder/probe/structure.h"

/* By a thread block. `scratch` is shared. Every thread gets the result. */
HW_INLINE hw_hints hw_probe(const hw_plan *plan, const uint8_t *raw, hw_probe_scratch *scratch)
{
    hw_probed chunk = {raw, plan->widest, (uint32_t)(plan->raw_size / plan->widest), 0};
    hw_hints hints = {0, HW_LZ_OVERHEAD, false};
    if (chunk.count < HW_MIN_PROBE_SAMPLES) /* trying is as cheap as probing */
        return hints;
    chunk.samples = HW_CLAMP(1U << hw_bit_length32(chunk.count / HW_VALUES_PER_PROBE_SAMPLE / 2),
                             (uint32_t)HW_MIN_PROBE_SAMPLES, (uint32_t)HW_MAX_PROBE_SAMPLES);
    /* A record repeats only as a whole, so the sample needs more of them. */
    if (plan->params.layout.field_count > 1 && chunk.count >= HW_MIN_RECORD_SAMPLES)
        chunk.samples = HW_MAX(chunk.samples, (uint32_t)HW_MIN_RECORD_SAMPLES);
    int32_t repeats = 0, cost = hw_shuffled_cost(&chunk, plan, scratch);
    cost = hw_phrase_cost(&chunk, cost, &repeats, scratch);
    if (plan->params.layout.field_count > 1 && 2 * repeats > (int32_t)chunk.samples)
        cost /= 2; /* one match covers a record, whose phrases the sample cuts at every value */
    int32_t fresh = 16 - hw_repeated_share(&chunk, cost, scratch);
    hints.lz_size += (uint32_t)((uint64_t)chunk.count * (uint32_t)(cost * fresh) / 16 / 8 / HW_PROBE_BIT);
    hints.nearly_constant = cost * HW_COARSE_COST_PARTS < HW_PROBE_BIT;
    if (hw_takes_transforms(plan))
        hints.transforms = hw_structure_hints(&chunk, &plan->params.layout, repeats, scratch);
    return hints;
}

#endif
