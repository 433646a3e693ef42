/* Encodes and decodes a bitmap's tiles. A warp takes a tile: it moves the rows to or from shared memory, and
 * one lane runs the arithmetic coder. That is slow and needs few threads, so it shares a kernel with the rANS
 * streams, and runs beside them. */
#ifndef H5WARP_GPU_V1_BITMAP_CUH
#define H5WARP_GPU_V1_BITMAP_CUH

#include "gpu/v1/common.cuh"

struct bitmap_memory {
    uint64_t rows[HW_MAX_TILE_ROWS];
    hw_bitmap_model model;
};

/* The warps for a unit's bitmap: one for each of the smallest tiles, unless all units together would have
 * more than `most`. */
static inline uint32_t bitmap_warps(const hw_wave &wave, uint32_t most)
{
    return HW_MIN(HW_DIVIDE_UP(wave.plan.box_values, HW_MIN_TILE_ROWS * HW_BITMAP_WIDTH),
                  HW_DIVIDE_UP(most, wave.units));
}

DEVICE bool has_bitmap(const hw_unit_state &state)
{
    return is_coding(state) && state.unit.map.bitmap_bit;
}

/* By a warp: reads a tile's rows from the unit's words. */
template <typename Word>
DEVICE void mark_rows(const hw_unit_state &state, const hw_bitmap &bitmap, const hw_bitmap_tile &tile,
                      bitmap_memory &memory)
{
    constexpr uint32_t AT_ONCE = 64 / sizeof(Word); /* rows, so that their loads overlap */
    const hw_marking marking = hw_marking_of(&state.unit.map, state.unit.map.bitmap_bit);
    const uint32_t rows = tile.height * tile.depth;
    const Word *halves[2];
    HW_UNROLL
    for (uint32_t half = 0; half < 2; half++)
        halves[half] =
            static_cast<const Word *>(state.words) + HW_MIN(half * HW_LANES + lane_number(), tile.width - 1);
    for (uint32_t first = 0; first < rows; first += AT_ONCE) {
        const uint32_t start = hw_bitmap_row_start(&bitmap, &tile, HW_MIN(first + lane_number(), rows - 1));
        Word words[2 * AT_ONCE];
        HW_UNROLL
        for (uint32_t k = 0; k < 2 * AT_ONCE; k++)
            words[k] = halves[k % 2][__shfl_sync(ALL_LANES, start, k / 2)];
        HW_UNROLL
        for (uint32_t k = 0; k < 2 * AT_ONCE; k++) {
            uint32_t marks = __ballot_sync(ALL_LANES, (words[k] & (Word)marking.mask) == (Word)marking.match);
            if (lane_number() == 0)
                reinterpret_cast<uint32_t *>(memory.rows)[2 * first + k] = marks;
        }
    }
    __syncwarp();
}

/* By a warp, number `warp` of the `warps` that share the unit's tiles. */
DEVICE void encode_bitmap(const hw_wave &wave, uint32_t warp, uint32_t warps, bitmap_memory &memory)
{
    hw_unit_state &state = unit_state(wave);
    const hw_bitmap bitmap = hw_unit_bitmap(&state.unit);
    const uint32_t capacity = hw_bitmap_tile_capacity(&bitmap);
    for (uint32_t number = warp; number < bitmap.tiles; number += warps) {
        const hw_bitmap_tile tile = hw_bitmap_tile_at(&bitmap, number);
        if (state.unit.map.type.bits == 64)
            mark_rows<uint64_t>(state, bitmap, tile, memory);
        else
            mark_rows<uint32_t>(state, bitmap, tile, memory);
        if (lane_number() == 0)
            state.bitmap_ends[number] = hw_code_bitmap_tile(
                true, &tile, memory.rows, in_slab<uint8_t>(wave, wave.slab.bitmap) + number * capacity,
                capacity, &memory.model);
    }
}

/* Likewise. It leaves each value's part of its symbol in a byte. */
DEVICE void decode_bitmap(const hw_wave &wave, uint32_t warp, uint32_t warps, bitmap_memory &memory)
{
    const hw_unit_state &state = unit_state(wave);
    const hw_bitmap bitmap = hw_unit_bitmap(&state.unit);
    const uint8_t *in = state.in + state.unit.starts[HW_PART_BITMAP], bitmap_bit = state.unit.map.bitmap_bit;
    uint8_t *marks = in_slab<uint8_t>(wave, wave.slab.symbols);
    for (uint32_t number = warp; number < bitmap.tiles; number += warps) {
        const hw_bitmap_tile tile = hw_bitmap_tile_at(&bitmap, number);
        if (lane_number() == 0) {
            uint32_t start = 0, size = 0;
            bool found =
                hw_find_piece(in, state.unit.sizes[HW_PART_BITMAP], bitmap.tiles, number, &start, &size);
            if (!found)
                chunk_of(wave).damaged = true;
            hw_code_bitmap_tile(false, &tile, memory.rows, const_cast<uint8_t *>(in) + start,
                                found ? size : 0, &memory.model);
        }
        __syncwarp();
        const uint32_t rows = tile.height * tile.depth;
        for (uint32_t first = 0; first < rows; first += HW_LANES) {
            const uint32_t starts = hw_bitmap_row_start(&bitmap, &tile, first + lane_number());
#pragma unroll 8
            for (uint32_t row = first; row < first + HW_LANES; row++) {
                uint8_t *own = marks + (__shfl_sync(ALL_LANES, starts, row - first) + lane_number());
                const uint64_t bits = memory.rows[row];
                HW_UNROLL
                for (uint32_t x = 0; x < HW_BITMAP_WIDTH; x += HW_LANES)
                    if (row < rows && x + lane_number() < tile.width)
                        own[x] = (uint32_t)(bits >> x) & 1U << lane_number() ? bitmap_bit : 0;
            }
        }
        __syncwarp();
    }
}

#endif
