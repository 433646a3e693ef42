/* The primitives in plain C, one lane at a time. They are the reference for the vector versions. */
#include "cpu/v1/loops/coder.h"

/* With no shortcuts, every value is surveyed, mapped and checked by the functions that define the format.
 * The tests compare the other instruction sets, which take them, with this one. */
#define SHORTCUTS false
#define WIDTH 1

HW_HOT void look_up(const uint8_t *of_context, const uint8_t *contexts, uint8_t *tables)
{
    for (int lane = 0; lane < HW_LANES; lane++)
        tables[lane] = of_context[contexts[lane]];
}

HW_HOT void make_history(const uint8_t *sizes, uint8_t *entries)
{
    for (int lane = 0; lane < HW_LANES; lane++)
        entries[lane] =
            (uint8_t)(sizes[HW_MAX(lane - 1, 0)] + 2 * sizes[lane] + sizes[HW_MIN(lane + 1, HW_LANES - 1)]);
}

HW_HOT void refill(coder *c, uint32_t *state)
{
    if (*state < HW_STATE_FLOOR) {
        *state = (*state << 16) | (uint32_t)hw_load(c->in, 2);
        c->in += 2;
    }
}

static inline void find_slots(const coder *c, const uint32_t *slots, const uint8_t *tables, uint32_t *found)
{
    for (int lane = 0; lane < HW_LANES; lane++)
        found[lane] = slots[tables[lane] * HW_PROBABILITY_ONE + c->states[lane] % HW_PROBABILITY_ONE];
}

static inline void pop_tokens(coder *c, const uint32_t *slots, uint8_t *tokens, uint32_t *residuals)
{
    for (int lane = 0; lane < HW_LANES; lane++) {
        uint32_t *state = &c->states[lane], slot = slots[lane];
        residuals[lane] = tokens[lane] = (uint8_t)slot;
        *state = (((slot >> 8) & 0xfff) + 1) * (*state >> HW_PROBABILITY_BITS) + (slot >> 20);
        refill(c, state);
    }
}

static inline void pop_raw_bits(coder *c, const uint8_t *tokens, uint32_t *residuals)
{
    for (int lane = 0; lane < HW_LANES; lane++)
        residuals[lane] = hw_token_base(tokens[lane]);
    for (int half = 0; half < 2; half++)
        for (int lane = 0; lane < HW_LANES; lane++) {
            uint32_t count = hw_raw_half_count(tokens[lane], half), *state = &c->states[lane];
            residuals[lane] |= (*state & ((1U << count) - 1)) << 16 * half;
            *state >>= count;
            refill(c, state);
        }
}

enum { ROWS_AT_ONCE = 1 };

HW_HOT void make_stencil(int kind, hw_neighbours reach[3], stencil *s)
{
    (void)kind;
    memcpy(s->offsets, reach, 3 * sizeof *reach);
}

HW_HOT void code_run(int kind, const hw_band_job *job, const stencil *s, band_run run)
{
    const int32_t floor = job->plane->floor, ceiling = job->plane->ceiling, step = job->band->step;
    const int32_t holes = job->plane->holes ? HW_HOLE : 0;
    const bool flips_signs = job->plane->flips_signs;
    hw_prediction predictions[HW_PIECE];
    hw_neighbours reach[3];
    memcpy(reach, s->offsets, sizeof reach);
    for (size_t i = 0; i < run.count; i++) {
        int32_t unused = 0;
        predictions[i] = hw_interpolate(kind, job->band->weights, run.points + i, reach, &unused);
        predictions[i].value = hw_clamp(predictions[i].value, floor, ceiling);
    }
    for (size_t i = 0; i < run.count && run.keys; i++)
        run.residuals[i] = hw_zigzag(
            hw_flip_sign(hw_key_residual(run.keys[i << run.key_shift], holes, predictions[i].value, step),
                         flips_signs, predictions[i]));
    for (size_t i = 0; i < run.count; i++)
        run.points[i] = hw_restore(predictions[i].value,
                                   hw_flip_sign(hw_unzigzag(run.residuals[i]), flips_signs, predictions[i]),
                                   step, floor, ceiling);
}
