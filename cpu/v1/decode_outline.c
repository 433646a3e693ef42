/* Decodes a unit's outline, with a task for each tile. */
#include "cpu/v1/decoder.h"

#include <stdatomic.h>

typedef struct decoder {
    const hw_unit *unit;
    hw_outline outline;
    const uint8_t *in;
    int32_t *symbols;
    atomic_bool damaged;
} decoder;

static void add_row(const hw_map *map, uint64_t row, size_t width, int32_t *symbols)
{
    const int32_t outlined = map->outlined;
    if (!map->symbol_plane)
        memset(symbols, 0, width * sizeof *symbols);
    /* A run of ones at a time. Adding its lowest bit clears it, and sets the bit after it. */
    for (row &= hw_low_mask((int)width); row;) {
        uint64_t after = row + (row & (0 - row));
        for (size_t x = (size_t)hw_trailing_zeros(row),
                    end = after ? (size_t)hw_trailing_zeros(after) : width;
             x < end; x++)
            symbols[x] |= outlined;
        row &= after;
    }
}

static void decode_tiles(void *context, uint32_t number, uint32_t end)
{
    decoder *d = context;
    uint64_t rows[HW_OUTLINE_ROWS];
    hw_outline_model model;
    for (uint32_t start, size; number < end; number++) {
        if (!hw_find_piece(d->in, d->unit->sizes[HW_PART_OUTLINE], d->outline.tiles, number, &start, &size)) {
            d->damaged = true;
            return;
        }
        hw_outline_tile tile = hw_outline_tile_at(&d->outline, number);
        hw_code_outline_tile(false, &tile, rows, (uint8_t *)d->in + start, size, &model);
        for (uint32_t row = 0; row < tile.height * tile.depth; row++)
            add_row(&d->unit->map, rows[row], tile.width,
                    d->symbols + hw_outline_row_start(&d->outline, &tile, row));
    }
}

h5warp_status hw_decode_outline(const hw_cpu *cpu, const hw_unit *unit, const uint8_t *in, int32_t **symbols)
{
    if (!*symbols)
        *symbols = hw_reserve(cpu->workspace, HW_BUFFER_PLANES + HW_SYMBOLS, cpu->count * sizeof **symbols);
    if (!*symbols)
        return H5WARP_ERROR_MEMORY;
    decoder d = {unit, hw_unit_outline(unit), in, *symbols, false};
    hw_for_ranges(cpu, d.outline.tiles, 1, decode_tiles, &d);
    return d.damaged ? H5WARP_ERROR_DAMAGED : H5WARP_OK;
}
