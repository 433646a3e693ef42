/* Encodes and decodes bitmaps. A thread block takes a tile: all its warps move the rows to or from shared
 * memory, and one thread runs the arithmetic coder. */
#include "gpu/v1/common.cuh"

namespace
{

constexpr unsigned BITMAP_THREADS = 128, BITMAP_WARPS = BITMAP_THREADS / HW_LANES;

struct bitmap_memory {
    uint64_t rows[HW_MAX_TILE_ROWS];
    uint32_t starts[HW_MAX_TILE_ROWS];
    hw_bitmap_model model;
};

/* Picks the coding thread. Its warp varies from block to block, or all the coders on a multiprocessor
 * would compete for one scheduler. */
DEVICE bool is_coder()
{
    return threadIdx.x == hw_hash(blockIdx.x + gridDim.x * blockIdx.y) % BITMAP_WARPS * HW_LANES;
}

/* Calls visit(bitmap, number, tile) for this block's tiles, once it knows where their rows start. */
template <typename Visit>
DEVICE void for_each_tile(const hw_unit_state &state, bitmap_memory &memory, Visit visit)
{
    if (!is_coding(state) || !state.unit.map.bitmap_bit)
        return;
    const hw_bitmap bitmap = hw_unit_bitmap(&state.unit);
    for (uint32_t number = blockIdx.x; number < bitmap.tiles; number += gridDim.x) {
        const hw_bitmap_tile tile = hw_bitmap_tile_at(&bitmap, number);
        __syncthreads();
        HW_EACH(row, tile.height * tile.depth)
            memory.starts[row] = hw_bitmap_row_start(&bitmap, &tile, row);
        __syncthreads();
        visit(bitmap, number, tile);
    }
}

__global__ void __launch_bounds__(BITMAP_THREADS) encode_bitmap(WAVE)
{
    await_last_kernel();
    __shared__ bitmap_memory memory;
    hw_unit_state &state = unit_state(wave);
    const hw_map &map = state.unit.map;
    for_each_tile(state, memory, [&](const hw_bitmap &bitmap, uint32_t number, const hw_bitmap_tile &tile) {
        constexpr uint32_t AT_ONCE = 8;
        const uint32_t rows = tile.height * tile.depth, capacity = hw_bitmap_tile_capacity(&bitmap);
        for (uint32_t first = threadIdx.x / HW_LANES * AT_ONCE; first < rows;
             first += BITMAP_WARPS * AT_ONCE) {
            uint64_t words[2 * AT_ONCE];
            HW_UNROLL
            for (uint32_t k = 0; k < 2 * AT_ONCE; k++)
                words[k] = hw_word(state.words, map.type,
                                   memory.starts[HW_MIN(first + k / 2, rows - 1)] +
                                       HW_MIN(k % 2 * HW_LANES + lane_number(), tile.width - 1));
            HW_UNROLL
            for (uint32_t k = 0; k < 2 * AT_ONCE; k++) {
                uint32_t marks = __ballot_sync(ALL_LANES, hw_bitmap_marks(&map, map.bitmap_bit, words[k]));
                if (lane_number() == 0)
                    reinterpret_cast<uint32_t *>(memory.rows)[2 * first + k] = marks;
            }
        }
        __syncthreads();
        if (is_coder())
            state.bitmap_ends[number] = hw_code_bitmap_tile(
                true, &tile, memory.rows, in_slab<uint8_t>(wave, wave.slab.bitmap) + number * capacity,
                capacity, &memory.model);
    });
}

__global__ void __launch_bounds__(BITMAP_THREADS) decode_bitmap(WAVE)
{
    await_last_kernel();
    __shared__ bitmap_memory memory;
    const hw_unit_state &state = unit_state(wave);
    const hw_unit &unit = state.unit;
    for_each_tile(state, memory, [&](const hw_bitmap &bitmap, uint32_t number, const hw_bitmap_tile &tile) {
        const uint8_t *in = state.in + unit.starts[HW_PART_BITMAP];
        if (is_coder()) {
            uint32_t start = 0, size = 0;
            bool found = hw_find_piece(in, unit.sizes[HW_PART_BITMAP], bitmap.tiles, number, &start, &size);
            if (!found)
                chunk_of(wave).damaged = true;
            hw_code_bitmap_tile(false, &tile, memory.rows, const_cast<uint8_t *>(in) + start,
                                found ? size : 0, &memory.model);
        }
        __syncthreads();
        int32_t *symbols = keys_of(wave, HW_SYMBOLS);
        const uint32_t x = threadIdx.x % HW_BITMAP_WIDTH, bitmap_bit = unit.map.bitmap_bit;
        const bool adding = unit.map.symbol_plane;
        for (uint32_t row = threadIdx.x / HW_BITMAP_WIDTH; row < tile.height * tile.depth && x < tile.width;
             row += BITMAP_THREADS / HW_BITMAP_WIDTH) {
            uint32_t mark = (memory.rows[row] >> x) & 1 ? bitmap_bit : 0;
            if (!adding)
                symbols[memory.starts[row] + x] = mark;
            else if (mark)
                atomicOr(&symbols[memory.starts[row] + x], mark); /* which need not wait for a load */
        }
    });
}

template <typename Kernel>
cudaError_t launch_over_tiles(const hw_wave &wave, Kernel kernel)
{
    launcher launch{wave};
    launch(kernel, launch.over_tiles(HW_MIN_TILE_ROWS * HW_BITMAP_WIDTH / 2), BITMAP_THREADS);
    return launch.error;
}

} // namespace

cudaError_t hw_launch_encode_bitmap(const hw_wave *wave)
{
    return launch_over_tiles(*wave, encode_bitmap);
}

cudaError_t hw_launch_decode_bitmap(const hw_wave *wave)
{
    return launch_over_tiles(*wave, decode_bitmap);
}
