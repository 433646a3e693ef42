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

typedef struct hw_edge_bit {
    int x;
    uint32_t votes, behind;
} hw_edge_bit;

/* The first of the places that are still to be coded, with its votes. */
HW_HOT hw_edge_bit hw_first_edge_bit(uint64_t at_edge, const uint64_t digits[4], uint64_t behind)
{
    int x = hw_bit_length((at_edge & (0 - at_edge)) | 1) - 1;
    hw_edge_bit place = {x, 0, (uint32_t)(behind >> x) & 1};
    HW_UNROLL
    for (int digit = 0; digit < 4; digit++)
        place.votes |= ((uint32_t)(digits[digit] >> x) & 1) << digit;
    return place;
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
    uint64_t row = above;
    for (hw_edge_bit next = hw_first_edge_bit(at_edge, digits, near->behind); at_edge;) {
        /* The next place is found while this one is coded. */
        const hw_edge_bit place = next;
        next = hw_first_edge_bit(at_edge &= at_edge - 1, digits, near->behind);
        const int x = place.x;
        uint32_t left = (uint32_t)(row >> HW_MAX(x - 1, 0)) & 1,
                 far_left = (uint32_t)(row >> HW_MAX(x - 2, 0)) & 1;
        hw_bit_model *bit_model =
            &model->turns[place.behind ^ left][(left ? 13 - place.votes : place.votes) + (left == far_left)];
        uint32_t bit = left ^ hw_code_bit(coder, encoding, bit_model, left ^ ((uint32_t)(given >> x) & 1));
        row ^= (((row >> x) ^ bit) & 1) << x;
    }
    return row;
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
    for (uint32_t z = 0; z < tile->depth; z++)
        for (int y = 0; y < height; y++, rows++) {
            hw_bitmap_rows near;
            near.above = y ? rows[-1] : z ? rows[-height] : 0;
            near.far_above = y > 1 ? rows[-2] : near.above;
            near.behind = z ? rows[-height] : near.above;
            near.far_behind = z > 1 ? rows[-2 * height] : near.behind;
            near.behind_below = z && y + 1 < height ? rows[1 - height] : near.behind;
            // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): the encoder has set all height * depth rows
            uint64_t given = encoding ? hw_extend_row(*rows, tile->width) : 0;
            /* Whether the row above changed between slices, and whether the row behind is all 0 or all 1. */
            uint32_t moving = z && y && near.above != rows[-1 - height], plain = near.behind + 1 <= 1;
            differed = hw_code_bit(&coder, encoding, &model->differs[differed + 2 * plain + 4 * moving],
                                   given != near.behind);
            *rows = differed
                        ? hw_extend_row(hw_code_bitmap_row(&coder, encoding, model, &near, inside, given),
                                        tile->width)
                        : near.behind;
        }
    /* The first bytes of `low` and `high` differ, so this byte and zeros after it lie between them. */
    hw_pass_byte(&coder, encoding, coder.high >> 24);
    if (coder.used % 2)
        hw_pass_byte(&coder, encoding, 0);
    return coder.used;
}

#endif
