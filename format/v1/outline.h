/* An outline is one bit for each value of a unit: whether it is masked, or whether it is negative. Such bits
 * come in patches, and the rANS lanes, which cannot see each other, would spend three times what is needed on
 * their edges. So they are cut into tiles, and one thread takes each through an adaptive binary coder. A row
 * of a tile is a word, and only the bits near an edge are coded one by one. */
#ifndef H5WARP_FORMAT_V1_OUTLINE_H
#define H5WARP_FORMAT_V1_OUTLINE_H

#include "format/v1/plane.h"

enum {
    HW_OUTLINE_WIDTH = 64,
    HW_LEAST_TILE_ROWS = 128, /* over all its slices; each scale doubles it */
    HW_TILE_SCALES = 4,
    HW_OUTLINE_ROWS = HW_LEAST_TILE_ROWS << (HW_TILE_SCALES - 1),
    HW_OUTLINE_HEIGHT = 16,
    HW_OUTLINE_SCORES = 15,
};

/* Axes 0 and 1 count as one axis of slices. Axis 1 runs faster in it, or if `turned`, axis 0. */
typedef struct hw_outline {
    uint32_t shape[H5WARP_AXES];
    uint32_t slices, height, depth; /* the last two are a whole tile's */
    uint32_t across, down, tiles;
    bool turned;
} hw_outline;

typedef struct hw_outline_tile {
    uint32_t x, y, z, width, height, depth;
} hw_outline_tile;

HW_INLINE hw_outline hw_outline_of(const uint32_t *shape, bool turned, uint32_t scale)
{
    const uint32_t rows = (uint32_t)HW_LEAST_TILE_ROWS << scale;
    hw_outline outline = {
        {shape[0], shape[1], shape[2], shape[3]}, shape[0] * shape[1], 0, 0, 0, 0, 0, turned};
    outline.height = HW_MIN(shape[2], HW_MAX((uint32_t)HW_OUTLINE_HEIGHT, rows / outline.slices));
    outline.depth = HW_MIN(outline.slices, rows / outline.height);
    outline.across = HW_DIVIDE_UP(shape[3], HW_OUTLINE_WIDTH);
    outline.down = HW_DIVIDE_UP(shape[2], outline.height);
    outline.tiles = outline.across * outline.down * HW_DIVIDE_UP(outline.slices, outline.depth);
    return outline;
}

HW_INLINE hw_outline_tile hw_outline_tile_at(const hw_outline *outline, uint32_t number)
{
    uint32_t x = number % outline->across * HW_OUTLINE_WIDTH, rest = number / outline->across;
    uint32_t y = rest % outline->down * outline->height, z = rest / outline->down * outline->depth;
    hw_outline_tile tile = {x,
                            y,
                            z,
                            HW_MIN(outline->shape[3] - x, (uint32_t)HW_OUTLINE_WIDTH),
                            HW_MIN(outline->shape[2] - y, outline->height),
                            HW_MIN(outline->slices - z, outline->depth)};
    return tile;
}

/* The position in the unit at which a tile's row starts. */
HW_HOT uint32_t hw_outline_row_start(const hw_outline *outline, const hw_outline_tile *tile, uint32_t row)
{
    const uint32_t *shape = outline->shape;
    uint32_t slice = tile->z + row / tile->height;
    if (outline->turned)
        slice = slice % shape[0] * shape[1] + slice / shape[0];
    return (slice * shape[2] + tile->y + row % tile->height) * shape[3] + tile->x;
}

/* ---- The binary coder ---- */

/* The chance of a 1 in 65536ths, and how many bits it has learnt from. */
typedef struct hw_odds {
    uint16_t chance, seen;
} hw_odds;

typedef struct hw_outline_model {
    hw_odds differs[8], strays[2], turns[2][HW_OUTLINE_SCORES];
} hw_outline_model;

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
        coder->code = coder->code << 8 | (inside ? coder->bytes[coder->used] : 0);
    else if (inside)
        coder->bytes[coder->used] = (uint8_t)byte;
    coder->used++;
}

/* Writes `bit` or reads it, and returns it either way. */
HW_HOT uint32_t hw_code_bit(hw_bit_coder *coder, bool encoding, hw_odds *place, uint32_t bit)
{
    hw_odds odds = *place;
    uint32_t ones = (uint32_t)((uint64_t)(coder->high - coder->low) * odds.chance >> 16);
    uint32_t split = coder->high - ones - 1;
    if (!encoding)
        bit = coder->code > split;
    coder->low = bit ? split + 1 : coder->low;
    coder->high = bit ? coder->high : split;
    odds.seen += odds.seen < 64;
    int shift = hw_bit_length32(odds.seen) - 1;
    odds.chance = (uint16_t)(bit ? odds.chance + ((0xffff - odds.chance) >> shift)
                                 : odds.chance - (odds.chance >> shift));
    *place = odds;
    while ((coder->low ^ coder->high) >> 24 == 0) {
        hw_pass_byte(coder, encoding, coder->low >> 24);
        coder->low <<= 8;
        coder->high = coder->high << 8 | 0xff;
    }
    return bit;
}

HW_INLINE void hw_begin_outline_model(hw_outline_model *model)
{
    const hw_odds flag = {1 << 14, 1};
    for (int i = 0; i < 8; i++)
        model->differs[i] = model->strays[i % 2] = flag;
    for (int score = 0; score < HW_OUTLINE_SCORES; score++) {
        const hw_odds turn = {(uint16_t)((1U << (16 + score)) / ((1U << score) + 512)), 8};
        model->turns[0][score] = model->turns[1][score] = turn;
    }
}

/* ---- Rows ---- */

/* The rows around the one in hand. Past its width, a row repeats its last bit. */
typedef struct hw_outline_rows {
    uint64_t above, far_above, behind, far_behind, behind_below;
} hw_outline_rows;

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

/* The neighbours' votes for a 1 at each place, from 0 to 13, in four binary digits. The far rows vote against
 * their own bits, since an edge tends to keep moving. */
HW_HOT void hw_count_votes(const hw_outline_rows *near, uint64_t digits[4])
{
    uint64_t next = hw_next_bits(near->above), twos[3], fours[3];
    uint64_t ones = hw_add_bitwise(near->above, next, hw_next_bits(next), &twos[0]);
    digits[0] = hw_add_bitwise(ones, hw_next_bits(near->behind), near->behind_below, &twos[1]);
    twos[2] = hw_add_bitwise(near->above, ~near->far_above, near->behind, &fours[0]);
    twos[0] = hw_add_bitwise(twos[0], twos[1], twos[2], &fours[1]);
    digits[1] = hw_add_bitwise(twos[0], ~near->far_behind, 0, &fours[2]);
    digits[2] = hw_add_bitwise(fours[0], fours[1], fours[2], &digits[3]);
}

typedef struct hw_busy_place {
    int x;
    uint32_t votes, behind;
} hw_busy_place;

HW_HOT hw_busy_place hw_first_busy(uint64_t busy, const uint64_t digits[4], uint64_t behind)
{
    int x = hw_bit_length((busy & (0 - busy)) | 1) - 1;
    hw_busy_place place = {x, 0, (uint32_t)(behind >> x) & 1};
    HW_UNROLL
    for (int digit = 0; digit < 4; digit++)
        place.votes |= ((uint32_t)(digits[digit] >> x) & 1) << digit;
    return place;
}

/* A row that differs from the one behind it. */
HW_HOT uint64_t hw_code_outline_row(hw_bit_coder *coder, bool encoding, hw_outline_model *model,
                                    const hw_outline_rows *near, uint64_t inside, uint64_t given)
{
    uint64_t above = near->above, edges = above ^ hw_next_bits(above), digits[4];
    uint64_t busy = ((above ^ near->behind) | (above ^ near->behind_below) | edges | edges << 1) & inside;
    if (hw_code_bit(coder, encoding, &model->strays[busy != 0], ((given ^ above) & inside & ~busy) != 0))
        busy = inside;
    hw_count_votes(near, digits);
    uint64_t row = above;
    for (hw_busy_place next = hw_first_busy(busy, digits, near->behind); busy;) {
        /* The next place is found while this one is coded. */
        const hw_busy_place place = next;
        next = hw_first_busy(busy &= busy - 1, digits, near->behind);
        const int x = place.x;
        uint32_t left = (uint32_t)(row >> HW_MAX(x - 1, 0)) & 1,
                 far_left = (uint32_t)(row >> HW_MAX(x - 2, 0)) & 1;
        hw_odds *odds =
            &model->turns[place.behind ^ left][(left ? 13 - place.votes : place.votes) + (left == far_left)];
        uint32_t bit = left ^ hw_code_bit(coder, encoding, odds, left ^ ((uint32_t)(given >> x) & 1));
        row ^= ((row >> x ^ bit) & 1) << x;
    }
    return row;
}

HW_HOT uint64_t hw_extend_row(uint64_t row, uint32_t width)
{
    return (uint64_t)((int64_t)(row << (HW_OUTLINE_WIDTH - width)) >> (HW_OUTLINE_WIDTH - width));
}

/* Writes a tile's rows or reads them. Any bytes decode to something. The encoder gets back the size, which is
 * even, and over `size` if they did not fit. */
HW_HOT uint32_t hw_code_outline_tile(bool encoding, const hw_outline_tile *tile, uint64_t *rows,
                                     uint8_t *bytes, uint32_t size, hw_outline_model *model)
{
    hw_bit_coder coder = {bytes, size, 0, 0, UINT32_MAX, 0};
    for (int i = 0; i < 4 && !encoding; i++)
        hw_pass_byte(&coder, false, 0);
    hw_begin_outline_model(model);
    const int height = (int)tile->height;
    const uint64_t inside = hw_low_mask((int)tile->width);
    uint32_t differed = 1;
    for (uint32_t z = 0; z < tile->depth; z++)
        for (int y = 0; y < height; y++, rows++) {
            hw_outline_rows near;
            near.above = y ? rows[-1] : z ? rows[-height] : 0;
            near.far_above = y > 1 ? rows[-2] : near.above;
            near.behind = z ? rows[-height] : near.above;
            near.far_behind = z > 1 ? rows[-2 * height] : near.behind;
            near.behind_below = z && y + 1 < height ? rows[1 - height] : near.behind;
            uint64_t given = encoding ? hw_extend_row(*rows, tile->width) : 0;
            uint32_t moving = z && y && near.above != rows[-1 - height], plain = near.behind + 1 <= 1;
            differed = hw_code_bit(&coder, encoding, &model->differs[differed + 2 * plain + 4 * moving],
                                   given != near.behind);
            *rows = differed
                        ? hw_extend_row(hw_code_outline_row(&coder, encoding, model, &near, inside, given),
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
