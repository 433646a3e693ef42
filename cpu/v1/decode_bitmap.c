/* Decodes a unit's bitmap, with a task for each tile. */
#include "cpu/v1/decoder.h"

#include <stdatomic.h>

typedef struct decoder {
    const hw_unit *unit;
    hw_bitmap bitmap;
    const uint8_t *in;
    int32_t *symbols;
    atomic_bool damaged;
} decoder;

static void add_row(const hw_map *map, uint64_t row, size_t width, int32_t *symbols)
{
    const int32_t bitmap_bit = map->bitmap_bit;
    if (!map->symbol_plane)
        memset(symbols, 0, width * sizeof *symbols);
    /* One run of ones at a time. Adding a run's lowest bit carries through it, which clears the run and
     * sets the bit after it. */
    for (row &= hw_low_mask((int)width); row;) {
        uint64_t after = row + (row & (0 - row));
        for (size_t x = (size_t)hw_trailing_zeros(row),
                    end = after ? (size_t)hw_trailing_zeros(after) : width;
             x < end; x++)
            symbols[x] |= bitmap_bit;
        row &= after;
    }
}

static void decode_tiles(void *context, uint32_t number, uint32_t end)
{
    decoder *d = context;
    uint64_t rows[HW_MAX_TILE_ROWS];
    hw_bitmap_model model;
    for (uint32_t start, size; number < end; number++) {
        if (!hw_find_piece(d->in, d->unit->sizes[HW_PART_BITMAP], d->bitmap.tiles, number, &start, &size)) {
            d->damaged = true;
            return;
        }
        hw_bitmap_tile tile = hw_bitmap_tile_at(&d->bitmap, number);
        hw_code_bitmap_tile(false, &tile, rows, (uint8_t *)d->in + start, size, &model);
        for (uint32_t row = 0; row < tile.height * tile.depth; row++)
            add_row(&d->unit->map, rows[row], tile.width,
                    d->symbols + hw_bitmap_row_start(&d->bitmap, &tile, row));
    }
}

h5warp_status hw_decode_bitmap(const hw_cpu *cpu, const hw_unit *unit, const uint8_t *in, int32_t **symbols)
{
    if (!*symbols)
        *symbols = hw_reserve(cpu->workspace, HW_BUFFER_PLANES + HW_SYMBOLS, cpu->count * sizeof **symbols);
    if (!*symbols)
        return H5WARP_ERROR_MEMORY;
    decoder d = {unit, hw_unit_bitmap(unit), in, *symbols, false};
    hw_for_ranges(cpu, d.bitmap.tiles, 1, decode_tiles, &d);
    return d.damaged ? H5WARP_ERROR_DAMAGED : H5WARP_OK;
}
