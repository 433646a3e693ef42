/* Encodes a unit's bitmap, with a task for each tile. */
#include "cpu/v1/encoder.h"

uint32_t hw_remove_bitmap_bits(const hw_map *map, uint8_t *symbols, size_t count)
{
    const uint8_t bitmap_bit = map->bitmap_bit;
    const bool signs = map->signs == HW_SIGNS_IN_SYMBOLS;
    uint32_t left = 0;
    for (size_t i = 0; i < count; i++)
        left += (symbols[i] = hw_symbol_without_bitmap(bitmap_bit, signs, symbols[i])) != 0;
    return left;
}

typedef struct encoder {
    const hw_map *map;
    const void *words;
    hw_coded_bitmap *coded;
} encoder;

static uint64_t mark_row(const hw_map *map, const void *words, size_t width)
{
    uint8_t marks[HW_BITMAP_WIDTH] = {0};
    const hw_marking marking = hw_marking_of(map, map->bitmap_bit);
    if (map->type.bits == 64)
        for (size_t x = 0; x < width; x++)
            marks[x] = (((const uint64_t *)words)[x] & marking.mask) == marking.match;
    else
        for (size_t x = 0; x < width; x++)
            marks[x] = (((const uint32_t *)words)[x] & (uint32_t)marking.mask) == (uint32_t)marking.match;
    uint64_t row = 0, eight;
    for (int x = 0; x < HW_BITMAP_WIDTH; x += 8) {
        memcpy(&eight, marks + x, sizeof eight);
        row |= eight * 0x0102040810204080U >> 56 << x; /* gathers the low bit of each byte */
    }
    return row;
}

static void encode_tiles(void *context, uint32_t number, uint32_t end)
{
    const encoder *e = context;
    const hw_bitmap *bitmap = &e->coded->bitmap;
    const uint32_t capacity = hw_bitmap_tile_capacity(bitmap);
    uint64_t rows[HW_MAX_TILE_ROWS];
    hw_bitmap_model model;
    for (; number < end; number++) {
        hw_bitmap_tile tile = hw_bitmap_tile_at(bitmap, number);
        for (uint32_t row = 0; row < tile.height * tile.depth; row++)
            rows[row] =
                mark_row(e->map, hw_words_at(e->words, e->map->type, hw_bitmap_row_start(bitmap, &tile, row)),
                         tile.width);
        e->coded->sizes[number] = hw_code_bitmap_tile(
            true, &tile, rows, e->coded->staging + (size_t)number * capacity, capacity, &model);
    }
}

bool hw_encode_bitmap(const hw_cpu *cpu, hw_unit *unit, const void *words, hw_coded_bitmap *coded)
{
    coded->bitmap = hw_unit_bitmap(unit);
    coded->staging = hw_reserve(cpu->workspace, HW_BUFFER_BITMAP, hw_bitmap_capacity(unit->place.count));
    if (!coded->staging)
        return false;
    hw_for_ranges(cpu, coded->bitmap.tiles, 1, encode_tiles, &(encoder){&unit->map, words, coded});
    uint32_t size = 4 * (coded->bitmap.tiles - 1);
    bool fits = true;
    for (uint32_t tile = 0; tile < coded->bitmap.tiles; tile++) {
        size += coded->sizes[tile];
        fits &= coded->sizes[tile] <= hw_bitmap_tile_capacity(&coded->bitmap);
    }
    unit->sizes[HW_PART_BITMAP] = fits ? size : UINT32_MAX;
    return true;
}

void hw_pack_bitmap(const hw_coded_bitmap *coded, uint8_t *out)
{
    size_t tiles = coded->bitmap.tiles;
    for (size_t tile = 0, end = 0; tile < tiles; tile++) {
        memcpy(out + 4 * (tiles - 1) + end, coded->staging + tile * hw_bitmap_tile_capacity(&coded->bitmap),
               coded->sizes[tile]);
        end += coded->sizes[tile];
        if (tile + 1 < tiles)
            hw_store(out + 4 * tile, end, 4);
    }
}
