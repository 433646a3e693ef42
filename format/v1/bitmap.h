/* A unit's bitmap has one bit for each value: whether it is masked, or whether it is negative.
 * docs/format-bitmaps.md specifies it.
 *
 * Such bits come in patches, so nearly all their information is at the edges. rANS lanes cannot see their
 * neighbours in the same step, and would spend three times what is needed there. So the bitmap is cut into
 * tiles, and one thread takes each through an adaptive binary arithmetic coder. A row of a tile is a
 * 64-bit word, and only the bits near an edge are coded one by one. */
#ifndef H5WARP_FORMAT_V1_BITMAP_H
#define H5WARP_FORMAT_V1_BITMAP_H

#include "format/v1/plane.h"

enum {
    HW_BITMAP_WIDTH = 64,
    HW_MIN_TILE_ROWS = 128, /* over all its slices; each scale doubles it */
    HW_TILE_SCALES = 4,
    HW_MAX_TILE_ROWS = HW_MIN_TILE_ROWS << (HW_TILE_SCALES - 1),
    HW_BITMAP_HEIGHT = 16,
    HW_BITMAP_SCORES = 15,
};

/* Axes 0 and 1 count as one axis of slices. Axis 1 runs faster in it, or if `transposed`, axis 0. */
typedef struct hw_bitmap {
    uint32_t shape[H5WARP_AXES];
    uint32_t slices, height, depth; /* the last two are a whole tile's */
    uint32_t across, down, tiles;
    bool transposed;
} hw_bitmap;

typedef struct hw_bitmap_tile {
    uint32_t x, y, z, width, height, depth;
} hw_bitmap_tile;

HW_INLINE hw_bitmap hw_bitmap_of(const uint32_t *shape, bool transposed, uint32_t scale)
{
    const uint32_t rows = (uint32_t)HW_MIN_TILE_ROWS << scale;
    hw_bitmap bitmap = {
        {shape[0], shape[1], shape[2], shape[3]}, shape[0] * shape[1], 0, 0, 0, 0, 0, transposed};
    bitmap.height = HW_MIN(shape[2], HW_MAX((uint32_t)HW_BITMAP_HEIGHT, rows / bitmap.slices));
    bitmap.depth = HW_MIN(bitmap.slices, rows / bitmap.height);
    bitmap.across = HW_DIVIDE_UP(shape[3], HW_BITMAP_WIDTH);
    bitmap.down = HW_DIVIDE_UP(shape[2], bitmap.height);
    bitmap.tiles = bitmap.across * bitmap.down * HW_DIVIDE_UP(bitmap.slices, bitmap.depth);
    return bitmap;
}

HW_INLINE hw_bitmap_tile hw_bitmap_tile_at(const hw_bitmap *bitmap, uint32_t number)
{
    uint32_t x = number % bitmap->across * HW_BITMAP_WIDTH, rest = number / bitmap->across;
    uint32_t y = rest % bitmap->down * bitmap->height, z = rest / bitmap->down * bitmap->depth;
    hw_bitmap_tile tile = {x,
                           y,
                           z,
                           HW_MIN(bitmap->shape[3] - x, (uint32_t)HW_BITMAP_WIDTH),
                           HW_MIN(bitmap->shape[2] - y, bitmap->height),
                           HW_MIN(bitmap->slices - z, bitmap->depth)};
    return tile;
}

/* The position in the unit at which a tile's row starts. */
HW_HOT uint32_t hw_bitmap_row_start(const hw_bitmap *bitmap, const hw_bitmap_tile *tile, uint32_t row)
{
    const uint32_t *shape = bitmap->shape;
    uint32_t slice = tile->z + row / tile->height;
    if (bitmap->transposed)
        slice = slice % shape[0] * shape[1] + slice / shape[0];
    return (slice * shape[2] + tile->y + row % tile->height) * shape[3] + tile->x;
}

/* ---- The binary coder ---- */

/* What the coder has learnt in one context: the probability of a 1 in 65536ths, and from how many bits. */
typedef struct hw_bit_model {
    uint16_t probability, seen;
} hw_bit_model;

/* The contexts for the three kinds of decision. `differs`: whether a row differs from that of the slice
 * before. `strays`: whether it has changes away from any known edge. `turns`: whether a bit differs from
 * the one on its left. */
typedef struct hw_bitmap_model {
    hw_bit_model differs[8], strays[2], turns[2][HW_BITMAP_SCORES];
} hw_bitmap_model;

typedef struct hw_bit_coder {
    uint8_t *bytes;
    uint32_t size, used;
    uint32_t low, high, code;
} hw_bit_coder;

/* Past the end, the decoder reads zeros, and the encoder only counts. */
HW_HOT void hw_pass_byte(hw_bit_coder *coder, bool encoding, uint32_t byte)
{
    bool inside = coder->used < coder->size;
    if (!encoding)
        coder->code = (coder->code << 8) | (inside ? coder->bytes[coder->used] : 0);
    else if (inside)
        coder->bytes[coder->used] = (uint8_t)byte;
    coder->used++;
}

/* Writes `bit` or reads it, and returns it either way. */
HW_HOT uint32_t hw_code_bit(hw_bit_coder *coder, bool encoding, hw_bit_model *place, uint32_t bit)
{
    hw_bit_model bit_model = *place;
    uint32_t ones = (uint32_t)((uint64_t)(coder->high - coder->low) * bit_model.probability >> 16);
    uint32_t split = coder->high - ones - 1;
    if (!encoding)
        bit = coder->code > split;
    coder->low = bit ? split + 1 : coder->low;
    coder->high = bit ? coder->high : split;
    /* The probability moves fast at first, and more slowly as the context sees more bits. */
    bit_model.seen += bit_model.seen < 64;
    int shift = hw_bit_length32(bit_model.seen) - 1;
    bit_model.probability =
        (uint16_t)(bit ? bit_model.probability + ((0xffff - bit_model.probability) >> shift)
                       : bit_model.probability - (bit_model.probability >> shift));
    *place = bit_model;
    /* Once both ends of the interval share their top byte, that byte is settled. */
    while (((coder->low ^ coder->high) >> 24) == 0) {
        hw_pass_byte(coder, encoding, coder->low >> 24);
        coder->low <<= 8;
        coder->high = (coder->high << 8) | 0xff;
    }
    return bit;
}

HW_INLINE void hw_begin_bitmap_model(hw_bitmap_model *model)
{
    const hw_bit_model flag = {1 << 14, 1};
    for (int i = 0; i < 8; i++)
        model->differs[i] = model->strays[i % 2] = flag;
    for (int score = 0; score < HW_BITMAP_SCORES; score++) {
        const hw_bit_model turn = {(uint16_t)((1U << (16 + score)) / ((1U << score) + 512)), 8};
        model->turns[0][score] = model->turns[1][score] = turn;
    }
}

/* ---- Rows ---- */

/* The known rows around the current one. "Above" is earlier in the same slice, "behind" is in the slice
 * before, and "far" is two away. Past its width, a row repeats its last bit. */
typedef struct hw_bitmap_rows {
    uint64_t above, far_above, behind, far_behind, behind_below;
} hw_bitmap_rows;

/* Puts at each place the bit of the next place along. */
HW_HOT uint64_t hw_next_bits(uint64_t row)
{
    return (uint64_t)((int64_t)row >> 1);
}

/* Adds three words bit by bit. Returns the sums, and sets the carries. */
HW_HOT uint64_t hw_add_bitwise(uint64_t a, uint64_t b, uint64_t c, uint64_t *carries)
{
    *carries = (a & b) | (c & (a ^ b));
    return a ^ b ^ c;
}

/* Counts the neighbours' votes for a 1, from 0 to 13, at all 64 places at once. digits[k] holds bit k of
 * each count. The far rows vote against their own bits, since an edge tends to keep moving. */
HW_HOT void hw_count_votes(const hw_bitmap_rows *near, uint64_t digits[4])
{
    uint64_t next = hw_next_bits(near->above), twos[3], fours[3];
    uint64_t ones = hw_add_bitwise(near->above, next, hw_next_bits(next), &twos[0]);
    digits[0] = hw_add_bitwise(ones, hw_next_bits(near->behind), near->behind_below, &twos[1]);
    twos[2] = hw_add_bitwise(near->above, ~near->far_above, near->behind, &fours[0]);
    twos[0] = hw_add_bitwise(twos[0], twos[1], twos[2], &fours[1]);
    digits[1] = hw_add_bitwise(twos[0], ~near->far_behind, 0, &fours[2]);
    digits[2] = hw_add_bitwise(fours[0], fours[1], fours[2], &digits[3]);
}

/* Codes the places `to_code` of one half of a row, and returns that half with their bits. It goes by halves,
 * and by masks rather than positions, because a GPU is slow at shifting 64 bits. */
HW_HOT uint32_t hw_code_half_row(hw_bit_coder *coder, bool encoding, hw_bitmap_model *model, int shift,
                                 uint64_t row, uint32_t to_code, const uint64_t digits[4], uint32_t behind,
                                 uint32_t given)
{
    uint32_t bits = (uint32_t)(row >> shift);
    while (to_code) {
        const uint32_t place = to_code & (0 - to_code);
        to_code ^= place;
        uint32_t votes = 0;
        HW_UNROLL
        for (int digit = 0; digit < 4; digit++)
            votes |= (uint32_t)(digits[digit] >> shift) & place ? 1U << digit : 0;
        /* The first bit of a row stands in for those before it. */
        const uint32_t lefts = bits << 1 | (shift ? (uint32_t)row >> 31 : bits & 1);
        const uint32_t far_lefts = lefts << 1 | ((shift ? (uint32_t)row >> 30 : bits) & 1);
        const uint32_t score = (lefts & place ? 13 - votes : votes) + !((lefts ^ far_lefts) & place);
        const uint32_t turns =
            hw_code_bit(coder, encoding, &model->turns[((behind ^ lefts) & place) != 0][score],
                        ((given ^ lefts) & place) != 0);
        /* An encoder knows the bit, and need not wait for the coder. */
        bits ^= (bits ^ (encoding ? given : turns ? ~lefts : lefts)) & place;
    }
    return bits;
}

/* Writes or reads a row that differs from the one behind it. It is a copy of the row above, except at the
 * places where the neighbours disagree, which are coded. If it differs anywhere else too, every place is
 * coded. */
HW_HOT uint64_t hw_code_bitmap_row(hw_bit_coder *coder, bool encoding, hw_bitmap_model *model,
                                   const hw_bitmap_rows *near, uint64_t inside, uint64_t given)
{
    uint64_t above = near->above, edges = above ^ hw_next_bits(above), digits[4];
    uint64_t at_edge =
        ((above ^ near->behind) | (above ^ near->behind_below) | edges | (edges << 1)) & inside;
    if (hw_code_bit(coder, encoding, &model->strays[at_edge != 0],
                    ((given ^ above) & inside & ~at_edge) != 0))
        at_edge = inside;
    hw_count_votes(near, digits);
    const uint32_t low = hw_code_half_row(coder, encoding, model, 0, above, (uint32_t)at_edge, digits,
                                          (uint32_t)near->behind, (uint32_t)given);
    const uint64_t high =
        hw_code_half_row(coder, encoding, model, 32, above >> 32 << 32 | low, (uint32_t)(at_edge >> 32),
                         digits, (uint32_t)(near->behind >> 32), (uint32_t)(given >> 32));
    return high << 32 | low;
}

HW_HOT uint64_t hw_extend_row(uint64_t row, uint32_t width)
{
    return (uint64_t)((int64_t)(row << (HW_BITMAP_WIDTH - width)) >> (HW_BITMAP_WIDTH - width));
}

/* Writes a tile's rows or reads them. Any bytes decode to something. The encoder gets back the size, which is
 * even, and over `size` if they did not fit. */
HW_HOT uint32_t hw_code_bitmap_tile(bool encoding, const hw_bitmap_tile *tile, uint64_t *rows, uint8_t *bytes,
                                    uint32_t size, hw_bitmap_model *model)
{
    hw_bit_coder coder = {bytes, size, 0, 0, UINT32_MAX, 0};
    for (int i = 0; i < 4 && !encoding; i++)
        hw_pass_byte(&coder, false, 0);
    hw_begin_bitmap_model(model);
    const int height = (int)tile->height;
    const uint64_t inside = hw_low_mask((int)tile->width);
    uint32_t differed = 1;
    for (uint32_t z = 0; z < tile->depth; z++) {
        /* Most rows equal the one behind, so only what it takes to say that is fetched for every row. */
        // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): a slice has at least one row
        uint64_t above = z ? rows[-height] : 0, behind = above;
        uint32_t moving = 0; /* whether the row above changed between slices */
        for (int y = 0; y < height; y++, rows++) {
            const uint64_t behind_below = z && y + 1 < height ? rows[1 - height] : behind;
            // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): the encoder has set all height * depth rows
            const uint64_t given = encoding ? hw_extend_row(*rows, tile->width) : 0;
            const uint32_t plain = behind + 1 <= 1; /* all 0 or all 1 */
            uint64_t row = behind;
            differed = hw_code_bit(&coder, encoding, &model->differs[differed + 2 * plain + 4 * moving],
                                   given != behind);
            if (differed) {
                const hw_bitmap_rows near = {above, y > 1 ? rows[-2] : above, behind,
                                             z > 1 ? rows[-2 * height] : behind, behind_below};
                row = hw_extend_row(hw_code_bitmap_row(&coder, encoding, model, &near, inside, given),
                                    tile->width);
            }
            moving = z && row != behind;
            *rows = above = row;
            behind = z ? behind_below : row;
        }
    }
    /* The first bytes of `low` and `high` differ, so this byte and zeros after it lie between them. */
    hw_pass_byte(&coder, encoding, coder.high >> 24);
    if (coder.used % 2)
        hw_pass_byte(&coder, encoding, 0);
    return coder.used;
}

#endif
