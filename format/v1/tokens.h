/* The model behind the rANS streams. A residual is split into a "token", which gives its rough size and is
 * entropy coded, and raw bits. The token's table is picked by its "context", which measures how large the
 * nearby tokens were.
 *
 * A stream interleaves 32 rANS states, its lanes, which refill from one sequence of 16-bit words. A "step"
 * codes 32 consecutive residuals, one on each lane. Contexts look only at earlier steps, so a warp or a
 * few vector registers can take a whole step at once. */
#ifndef H5WARP_FORMAT_V1_TOKENS_H
#define H5WARP_FORMAT_V1_TOKENS_H

#include "format/thread_block.h"
#include "format/v1/plane.h"

enum {
    HW_TOKENS = 128,
    HW_CONTEXTS = 32,
    HW_MAX_TABLES = 24,
    HW_FLAG_TABLE = 0,
    HW_PROBABILITY_BITS = 12,
    HW_PROBABILITY_ONE = 1 << HW_PROBABILITY_BITS,
    HW_STATE_FLOOR = 1 << 16,
    HW_STATE_WORDS = 2 * HW_LANES,
    /* A group of residuals that are all zero is skipped. To say which, each supergroup starts with a step
     * in which lane i's token has one flag bit for each of the groups 4i to 4i + 3. */
    HW_FLAGS_PER_LANE = 4,
    HW_GROUPS_PER_SUPERGROUP = HW_FLAGS_PER_LANE * HW_LANES,
    HW_SUPERGROUP = HW_GROUPS_PER_SUPERGROUP * HW_GROUP,
};

/* A token under 16 is the residual itself. Any other gives its length and its three leading bits. */
HW_HOT uint32_t hw_raw_bit_count(uint32_t token)
{
    return token < 16 ? 0 : token / 4 - 2;
}

/* Raw bits pass through the state in two halves: the low 16, then the rest. */
HW_HOT uint32_t hw_raw_half_count(uint32_t token, int half)
{
    uint32_t count = hw_raw_bit_count(token), low = HW_MIN(count, 16U);
    return half ? count - low : low;
}

/* The least residual that has this token. */
HW_HOT uint32_t hw_token_base(uint32_t token)
{
    return token < 16 ? token : (4 | (token & 3)) << (token / 4 - 2);
}

/* What a token adds to its neighbours' contexts. The offset centres the range on the plane's residuals. */
HW_HOT uint8_t hw_token_size(uint8_t token, uint8_t offset)
{
    token = HW_MAX(token, offset);
    token -= offset;
    return HW_MIN(token, (uint8_t)63);
}

HW_HOT uint16_t hw_line(uint16_t x, uint16_t offset, int shift)
{
    return (uint16_t)((uint16_t)(x + offset) >> shift);
}

/* The context for the sum of three entries of the history. The history has an entry for each residual:
 * twice its token's size, plus that of the lane on each side, where an outer lane is its own neighbour.
 *
 * The context is about the square root of the sum, so that small sums are told apart finely. The least of
 * five straight lines gives that curve in 16-bit arithmetic. */
HW_HOT uint8_t hw_context(uint16_t sum)
{
    const uint16_t lines[5] = {hw_line(sum, 1, 1), hw_line(sum, 7, 2), hw_line(sum, 28, 3),
                               hw_line(sum, 116, 4), hw_line(sum, 432, 5)};
    uint16_t context = HW_CONTEXTS - 1;
    HW_UNROLL
    for (int i = 0; i < 5; i++)
        context = HW_MIN(context, lines[i]);
    return (uint8_t)context;
}

/* How far back to look for a neighbour. `done` counts the stream's residuals before this step. A lag that
 * would reach before the stream's start is replaced with lag 0. While even that one does, callers use the
 * last context instead. */
HW_HOT uint32_t hw_lag(const hw_section *section, int which, uint32_t done)
{
    return section->lags[which] <= done ? section->lags[which] : section->lags[0];
}

/* Chooses the lags for residuals of this shape: to the row before, and to the slice before if the history
 * is long enough. No lag is under a step, and lag 0 is the shortest. */
HW_INLINE hw_section hw_make_section(uint32_t start, const uint32_t *shape)
{
    uint32_t extents[H5WARP_AXES] = {1, 1, 1, 1}, axes = 0;
    for (int axis = H5WARP_AXES - 1; axis >= 0; axis--)
        if (shape[axis] > 1)
            extents[axes++] = shape[axis];
    uint32_t row = extents[0] * HW_DIVIDE_UP(HW_LANES, extents[0]), slice = extents[0] * extents[1];
    hw_section section = {start, {HW_LANES, HW_LANES + 16, HW_LANES + 32}};
    if (axes >= 3 && slice <= HW_HISTORY && slice >= row + extents[0]) {
        section.lags[0] = (uint16_t)row;
        section.lags[1] = (uint16_t)(slice - extents[0]);
        section.lags[2] = (uint16_t)slice;
    } else if (axes >= 2 && row < HW_HISTORY) {
        section.lags[0] = (uint16_t)HW_MAX(row - 1, (uint32_t)HW_LANES);
        section.lags[1] = (uint16_t)(row + (row > HW_LANES));
        section.lags[2] = (uint16_t)(row + (row + extents[0] <= HW_HISTORY ? extents[0] : 0));
    }
    return section;
}

/* By a thread block. Each large band is a section of its own, and the small ones together are section 0. */
HW_INLINE void hw_make_sections(hw_plane *plane)
{
    uint32_t own = 0, bands = plane->predictor == HW_INTERPOLATION ? plane->band_count : 0;
    while (own < HW_MIN(bands, HW_MAX_SECTIONS - 1U) && plane->bands[own].count >= HW_MIN_SECTION)
        own++;
    HW_EACH(i, own + 1) {
        const hw_band *band = &plane->bands[own - i];
        plane->sections[i] = hw_make_section(i ? HW_ROUND_UP(band->start, HW_GROUP) : 0,
                                             own - i < bands ? band->shape : plane->shape);
    }
    if (HW_FIRST_THREAD) {
        plane->section_count = (uint8_t)(own + 1);
        plane->sections[own + 1].start = UINT32_MAX;
    }
    HW_SYNC();
}

HW_HOT uint32_t hw_section_of(const hw_section *sections, uint32_t position)
{
    uint32_t section = 0;
    while (sections[section + 1].start <= position)
        section++;
    return section;
}

/* A table's entry for a token has its frequency in the high half. The low half is its "start": the sum of
 * the frequencies before it. */
HW_HOT uint32_t hw_entry_start(uint32_t entry)
{
    return entry & 0xffff;
}

HW_HOT uint32_t hw_entry_frequency(uint32_t entry)
{
    return entry >> 16;
}

#endif
