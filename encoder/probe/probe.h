/* The probe judges from a sample whether a chunk would be smaller under a transform or an LZ coder than as
 * coded units. Both back ends run it on every chunk, and the host then tries what it suggests: see
 * codec/transform.c. It uses whole numbers only, and so the back ends agree. */
#ifndef H5WARP_ENCODER_PROBE_PROBE_H
#define H5WARP_ENCODER_PROBE_PROBE_H

#include "encoder/probe/hints.h"
#include "encoder/probe/repeats.h"
#include "encoder/probe/structure.h"

enum {
    HW_LOW_HALF_COST = 28 * HW_PROBE_BIT, /* about that of the low half of a double, where it is noise */
    HW_MAX_PHRASE_GAIN = 4, /* phrases that recur make a copy less telling, but by no more than this factor */
};

/* Doubles that are opposites, or equal but for rounding, as in a computed wave, still match in most planes.
 * These are the bits to compare: all but the low byte, and the high half without the sign. */
#define HW_NEARLY_ALL_BITS 0xffffffffffffff00U
#define HW_HIGH_HALF_BITS 0x7fffffff00000000U

HW_HOT hw_probed hw_view_of_bits(hw_probed chunk, uint64_t bits, bool big_endian)
{
    chunk.compared = big_endian ? hw_swap_bytes(bits, 8) : bits;
    return chunk;
}

/* By a thread block. `scratch` is shared. Every thread gets the result. */
HW_INLINE hw_hints hw_probe(const hw_plan *plan, const uint8_t *raw, hw_probe_scratch *scratch)
{
    hw_probed chunk = {raw, plan->widest, (uint32_t)(plan->raw_size / plan->widest), 0, ~(uint64_t)0};
    hw_hints hints = {0, HW_LZ_OVERHEAD, false};
    if (chunk.count < HW_MIN_PROBE_SAMPLES) /* trying is as cheap as probing */
        return hints;
    chunk.samples = HW_CLAMP(1U << hw_bit_length32(chunk.count / HW_VALUES_PER_PROBE_SAMPLE / 2),
                             (uint32_t)HW_MIN_PROBE_SAMPLES, (uint32_t)HW_MAX_PROBE_SAMPLES);
    /* A record repeats only as a whole, so the sample needs more of them. */
    if (plan->params.layout.field_count > 1 && chunk.count >= HW_MIN_RECORD_SAMPLES)
        chunk.samples = HW_MAX(chunk.samples, (uint32_t)HW_MIN_RECORD_SAMPLES);
    if (chunk.width == 1 && chunk.count >= HW_MIN_BYTE_SAMPLES)
        chunk.samples = HW_MAX(chunk.samples, (uint32_t)HW_MIN_BYTE_SAMPLES);
    const h5warp_field *field = plan->params.layout.fields;
    const bool record = plan->params.layout.field_count > 1, floats = !record && field->kind >= H5WARP_FLOAT,
               doubles = floats && field->width == 8;
    const int32_t literal = hw_shuffled_cost(&chunk, plan, scratch);
    hw_repeats repeats = {0, 0};
    hw_probed view = doubles ? hw_view_of_bits(chunk, HW_NEARLY_ALL_BITS, field->big_endian) : chunk;
    int32_t cost = hw_phrase_cost(&view, literal, &repeats, scratch);
    int32_t copied = hw_repeated_share(&view, HW_MAX(cost, literal / HW_MAX_PHRASE_GAIN), scratch);
    if (doubles && copied < 16 && cost > HW_LOW_HALF_COST) {
        view = hw_view_of_bits(chunk, HW_HIGH_HALF_BITS, field->big_endian);
        int32_t halves = hw_repeated_share(&view, cost - HW_LOW_HALF_COST, scratch);
        copied = HW_MAX(copied, halves);
    }
    cost = HW_MIN(cost, hw_far_repeat_cost(&chunk, repeats, literal));
    /* One match covers several fields of a record, whose phrases the sample cuts at every value. Constant
     * fields alone say little of that, unless they are most of it. */
    const int32_t half = (int32_t)chunk.samples / 2;
    if (record)
        cost -= cost * (repeats.all > half ? half : HW_MIN(2 * repeats.values, half)) / (2 * half);
    uint32_t size =
        (uint32_t)((uint64_t)chunk.count * (uint32_t)(cost * (16 - copied)) / 16 / 8 / HW_PROBE_BIT);
    if (floats && hw_low_byte_cycles(&chunk, field->big_endian, scratch))
        size = HW_MIN(size, (uint32_t)(plan->raw_size / HW_BEST_CYCLE_RATIO));
    hints.lz_size += size;
    hints.nearly_constant = cost * HW_COARSE_COST_PARTS < HW_PROBE_BIT;
    if (hw_is_plain_array(plan))
        hints.transforms = hw_structure_hints(&chunk, &plan->params.layout, scratch);
    return hints;
}

#endif
