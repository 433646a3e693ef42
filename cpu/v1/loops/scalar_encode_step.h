/* One step of the rANS encoder in plain C. The vector versions must write the same bytes. */
#include "cpu/v1/loops/scalar.h"
#include "encoder/v1/rans.h"

HW_HOT void renormalize(coder *c, uint32_t *state, bool full)
{
    if (full) {
        hw_store(c->out -= 2, *state, 2);
        *state >>= 16;
    }
}

static inline void find_entries(const uint32_t *entries, const uint8_t *tables, const uint8_t *tokens,
                                uint32_t *found)
{
    for (int lane = 0; lane < HW_LANES; lane++)
        found[lane] = entries[tables[lane] * HW_TOKENS + tokens[lane]];
}

static inline void encode_step(coder *c, const uint32_t *entries, const uint8_t *tokens,
                               const uint32_t *residuals)
{
    for (int half = 1; half >= 0; half--)
        for (int lane = HW_LANES - 1; lane >= 0; lane--) {
            uint32_t count = hw_raw_half_count(tokens[lane], half), *state = &c->states[lane];
            renormalize(c, state, hw_state_full_for_bits(*state, count));
            *state = (*state << count) | ((residuals[lane] >> 16 * half) & ((1U << count) - 1));
        }
    for (int lane = HW_LANES - 1; lane >= 0; lane--) {
        uint32_t entry = entries[lane], *state = &c->states[lane];
        renormalize(c, state, hw_state_full(*state, hw_entry_frequency(entry)));
        *state = hw_push_token(*state, *state / hw_entry_frequency(entry), entry);
    }
}
