/* The reference stages, one lane at a time, and the choice among the sets. */
#include "cpu/stages/coder.h"

HW_HOT void look_up(const uint8_t *of_context, const uint8_t *contexts, uint8_t *tables)
{
    for (int lane = 0; lane < HW_LANES; lane++)
        tables[lane] = of_context[contexts[lane]];
}

HW_HOT void blur(const uint8_t *sizes, uint8_t *entries)
{
    for (int lane = 0; lane < HW_LANES; lane++)
        entries[lane] =
            (uint8_t)(sizes[HW_MAX(lane - 1, 0)] + 2 * sizes[lane] + sizes[HW_MIN(lane + 1, HW_LANES - 1)]);
}

HW_HOT void shed(coder *c, uint32_t *state, bool full)
{
    if (full) {
        hw_store(c->out -= 2, *state, 2);
        *state >>= 16;
    }
}

HW_HOT void refill(coder *c, uint32_t *state)
{
    if (*state < HW_STATE_FLOOR) {
        *state = *state << 16 | (uint32_t)hw_load(c->in, 2);
        c->in += 2;
    }
}

static void encode_step(coder *c, const uint32_t *entries, const uint8_t *tables, const uint8_t *tokens,
                        const uint32_t *residuals)
{
    for (int half = 1; half >= 0; half--)
        for (int lane = HW_LANES - 1; lane >= 0; lane--) {
            uint32_t count = hw_raw_half_count(tokens[lane], half), *state = &c->states[lane];
            shed(c, state, hw_state_full_for_bits(*state, count));
            *state = *state << count | (residuals[lane] >> 16 * half & ((1U << count) - 1));
        }
    for (int lane = HW_LANES - 1; lane >= 0; lane--) {
        uint32_t entry = entries[tables[lane] * HW_TOKENS + tokens[lane]], *state = &c->states[lane];
        shed(c, state, hw_state_full(*state, hw_entry_share(entry)));
        *state = hw_push_token(*state, *state / hw_entry_share(entry), entry);
    }
}

static void decode_step(coder *c, const uint32_t *slots, const uint8_t *tables, uint8_t *tokens,
                        uint32_t *residuals)
{
    for (int lane = 0; lane < HW_LANES; lane++) {
        uint32_t *state = &c->states[lane];
        uint32_t slot = slots[tables[lane] * HW_PROBABILITY_ONE + *state % HW_PROBABILITY_ONE];
        tokens[lane] = (uint8_t)slot;
        residuals[lane] = hw_token_base(tokens[lane]);
        *state = ((slot >> 8 & 0xfff) + 1) * (*state >> HW_PROBABILITY_BITS) + (slot >> 20);
        refill(c, state);
    }
    for (int half = 0; half < 2; half++)
        for (int lane = 0; lane < HW_LANES; lane++) {
            uint32_t count = hw_raw_half_count(tokens[lane], half), *state = &c->states[lane];
            residuals[lane] |= (*state & ((1U << count) - 1)) << 16 * half;
            *state >>= count;
            refill(c, state);
        }
}

#define STAGES hw_scalar_stages
#define STAGES_NAME "scalar"
#define SHORTCUTS false
#include "cpu/stages/table.h"

const hw_stages *hw_best_stages(void)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt"))
        return hw_vector_stages();
#elif defined(__aarch64__)
    return hw_vector_stages(); /* every 64-bit Arm processor has NEON */
#endif
    return &hw_scalar_stages;
}
