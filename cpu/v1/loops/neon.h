/* The vector primitives in NEON. The headers that use them, here at the end, say what each one does. */
#include "cpu/v1/loops/coder.h"

#include <arm_neon.h>

#define SHORTCUTS true
#define WIDTH 4
#define IN_REGISTER "+w"
typedef uint32x4_t lanes;
typedef int32x4_t signed_lanes;
typedef float32x4_t floats;

#include "cpu/v1/loops/shuffles.h"

HW_HOT void look_up(const uint8_t *of_context, const uint8_t *contexts, uint8_t *tables)
{
    uint8x16x2_t table = {{vld1q_u8(of_context), vld1q_u8(of_context + 16)}};
    vst1q_u8(tables, vqtbl2q_u8(table, vld1q_u8(contexts)));
    vst1q_u8(tables + 16, vqtbl2q_u8(table, vld1q_u8(contexts + 16)));
}

HW_HOT void make_history(const uint8_t *sizes, uint8_t *entries)
{
    uint8x16_t low = vld1q_u8(sizes), high = vld1q_u8(sizes + 16);
    vst1q_u8(entries, vextq_u8(vdupq_laneq_u8(low, 0), low, 15) + low + low + vextq_u8(low, high, 1));
    vst1q_u8(entries + 16,
             vextq_u8(low, high, 15) + high + high + vextq_u8(high, vdupq_laneq_u8(high, 15), 1));
}

HW_HOT lanes widen(const uint8_t *bytes)
{
    uint32_t four;
    memcpy(&four, bytes, sizeof four);
    return vmovl_u16(vget_low_u16(vmovl_u8(vreinterpret_u8_u32(vdup_n_u32(four)))));
}

HW_HOT void narrow(const lanes *all, uint8_t *bytes)
{
    for (size_t i = 0; i < HW_LANES / WIDTH; i += 2)
        vst1_u8(bytes + i * WIDTH, vmovn_u16(vcombine_u16(vmovn_u32(all[i]), vmovn_u32(all[i + 1]))));
}

HW_HOT lanes gather(const uint32_t *table, lanes indices)
{
    return (lanes){table[indices[0]], table[indices[1]], table[indices[2]], table[indices[3]]};
}

HW_HOT lanes gather_fours(const uint32_t *table, lanes indices)
{
    return gather(table, indices);
}

HW_HOT lanes permute(lanes values, lanes indices)
{
    return (lanes)vqtbl1q_u8((uint8x16_t)values, (uint8x16_t)(indices * 0x04040404 + 0x03020100));
}

HW_HOT lanes running_sums(lanes values)
{
    values += vextq_u32(vdupq_n_u32(0), values, 3);
    return values + vextq_u32(vdupq_n_u32(0), values, 2);
}

HW_HOT lanes every_other(const int32_t *values)
{
    return (lanes)vuzp1q_s32(vld1q_s32(values), vld1q_s32(values + WIDTH));
}

HW_HOT lanes least(lanes a, lanes b)
{
    return (lanes)vminq_s32((signed_lanes)a, (signed_lanes)b);
}

HW_HOT lanes greatest(lanes a, lanes b)
{
    return (lanes)vmaxq_s32((signed_lanes)a, (signed_lanes)b);
}

HW_HOT bool any_above(const uint8_t *tokens, uint8_t limit)
{
    return vmaxvq_u8(vmaxq_u8(vld1q_u8(tokens), vld1q_u8(tokens + 16))) > limit;
}

HW_HOT uint32_t chosen(lanes mask)
{
    return vaddvq_u32(mask & (lanes){1, 2, 4, 8});
}

HW_HOT size_t keep(lanes values, lanes mask, uint32_t *to)
{
    vst1q_u32(to, permute(values, widen(chosen_lanes[chosen(mask)])));
    return vaddvq_u32(mask & 1);
}

HW_HOT void emit(coder *c, lanes states, lanes mask)
{
    vst1_u8(c->out - 8,
            vtbl1_u8(vreinterpret_u8_u16(vmovn_u32(states)), vld1_u8(compact_words[chosen(mask)])));
    c->out -= vaddvq_u32(mask & 2);
}

HW_HOT lanes refill(const uint8_t **in, lanes states)
{
    lanes mask = vceqzq_u32(states >> 16);
    uint8x16_t words = vqtbl1q_u8(vld1q_u8(*in), vld1q_u8(expand_words[chosen(mask)]));
    *in += vaddvq_u32(mask & 2);
    return (states << (mask & 16)) | vreinterpretq_u32_u8(words);
}

#include "cpu/v1/loops/vectors.h"

#include "cpu/v1/loops/vector_runs.h"
#include "cpu/v1/loops/vector_steps.h"
#include "cpu/v1/loops/vector_tails.h"
