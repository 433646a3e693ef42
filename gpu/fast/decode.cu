/* The fast level's decoder: one kernel, in which a block decodes a tile in shared memory and adds its bytes
 * to the chunk's checksum. It also decodes chunks that are stored or constant, and passes over all others. */
#include "gpu/fast/checksum.cuh"

namespace
{

struct decoder_memory {
    alignas(16) uint8_t buffer[BUFFER_BYTES]; /* the tile's bytes, then its keys, then its words */
    crc_steps steps;
    alignas(16) uint16_t offsets[MOST_GROUPS]; /* of each group's planes, from the first */
    alignas(8) uint8_t widths[MOST_GROUPS];
    reduction checksum;
    uint64_t row_sums[2][LANES];
    uint32_t plane_sums[WARPS], group_sums[WARPS];
    tile_place place;
    hw_fast_plan fast;
    hw_fast_map map;
    hw_lattice lattice;
    uint32_t start, size; /* of the tile */
    bool found, valid;
};

/* Loads bytes from a multiple of 4, and pads them to one with zeros. */
DEVICE void load_piece(decoder_memory &m, const uint8_t *bytes, uint32_t size)
{
    uint32_t *words = reinterpret_cast<uint32_t *>(m.buffer);
    constexpr uint32_t IN_FLIGHT = 8;
#pragma unroll 1
    for (uint32_t first = threadIdx.x; first < size / 4; first += IN_FLIGHT * THREADS) {
        uint32_t own[IN_FLIGHT];
        HW_UNROLL
        for (uint32_t k = 0; k < IN_FLIGHT; k++)
            own[k] = first + k * THREADS < size / 4
                         ? reinterpret_cast<const uint32_t *>(bytes)[first + k * THREADS]
                         : 0;
        HW_UNROLL
        for (uint32_t k = 0; k < IN_FLIGHT; k++)
            if (first + k * THREADS < size / 4)
                words[first + k * THREADS] = own[k];
    }
    if (threadIdx.x == 0 && size % 4)
        words[size / 4] = (uint32_t)hw_load(bytes + size / 4 * 4, (int)(size % 4));
    __syncthreads();
}

DEVICE void sum_buffer(decoder_memory &m, uint32_t size)
{
    m.checksum.give<join::parity>(
        sum_words(m.steps, reinterpret_cast<const uint32_t *>(m.buffer), HW_DIVIDE_UP(size, 4)));
}

/* ---- From bytes to keys ---- */

/* Sets the groups' widths and offsets, and where the first starts. False unless they end where the tile does.
 */
DEVICE bool read_widths(decoder_memory &m, uint32_t key_bytes, uint32_t &first_group)
{
    const uint32_t spans = m.map.header.flat ? 0 : HW_DIVIDE_UP(m.place.count, HW_FAST_SPAN);
    const uint32_t list_end = hw_fast_list_end(&m.map.header, &m.place, m.map.relative);
    const uint32_t first_byte = threadIdx.x < spans ? m.buffer[list_end + threadIdx.x] : 0;
    uint32_t plane_bytes, group_bytes;
    const uint8_t *planes =
        m.buffer + list_end + spans + block_scan(hw_fast_span_planes(first_byte), m.plane_sums, plane_bytes);
    uint64_t widths = 0;
    bool valid = threadIdx.x >= spans ||
                 hw_fast_unpack_span(first_byte, hw_load(planes, 7),
                                     hw_fast_groups_in_span(m.place.count, threadIdx.x), key_bytes, &widths);
    uint32_t start = block_scan(hw_fast_span_size(widths), m.group_sums, group_bytes);
    if (threadIdx.x < HW_FAST_MOST_SPANS) {
        reinterpret_cast<uint64_t *>(m.widths)[threadIdx.x] = widths;
        spread_offsets(m.offsets, start, widths);
    }
    first_group = list_end + spans + plane_bytes;
    return __syncthreads_and(valid && HW_ROUND_UP(first_group + group_bytes, HW_FAST_ALIGNMENT) == m.size);
}

/* Eight bytes of the buffer from any offset. */
DEVICE uint64_t load_unaligned(const decoder_memory &m, uint32_t offset)
{
    const uint32_t *words = reinterpret_cast<const uint32_t *>(m.buffer) + offset / 4;
    return (uint64_t)__funnelshift_r(words[1], words[2], 8 * offset) << 32 |
           __funnelshift_r(words[0], words[1], 8 * offset);
}

/* It takes 8 planes at a time, from the highest down. */
template <typename Word>
DEVICE group<Word> read_planes(const decoder_memory &m, uint32_t offset, int width)
{
    group<Word> residuals = {};
    uint64_t mask = ~(uint64_t)0 >> (-width & 7) * 8;
#pragma unroll 1
    for (int plane = (width - 1) & ~7; plane >= 0; plane -= 8, mask = ~(uint64_t)0) {
        uint64_t bytes = hw_transpose_bits(load_unaligned(m, offset + plane) & mask);
        HW_UNROLL
        for (uint32_t i = 0; i < HW_FAST_GROUP; i++)
            residuals.at[i] = residuals.at[i] << 8 | (uint8_t)(bytes >> (8 * i));
    }
    return residuals;
}

/* Undoes a difference along the rows. A thread has every 256th group. */
template <typename Word>
DEVICE void running_sum(group<Word> (&own)[GROUPS_PER_THREAD<Word>], uint64_t (&of_warps)[LANES])
{
    Word before[GROUPS_PER_THREAD<Word>];
    HW_UNROLL
    for (uint32_t k = 0; k < GROUPS_PER_THREAD<Word>; k++) {
        HW_UNROLL
        for (uint32_t i = 1; i < HW_FAST_GROUP; i++)
            own[k].at[i] += own[k].at[i - 1];
        Word through = warp_scan(own[k].at[HW_FAST_GROUP - 1]);
        before[k] = through - own[k].at[HW_FAST_GROUP - 1];
        if (lane() == LANES - 1)
            of_warps[k * WARPS + warp()] = through;
    }
    __syncthreads();
    Word of_warp = lane() < GROUPS_PER_THREAD<Word> * WARPS ? (Word)of_warps[lane()] : 0;
    Word before_warp = warp_scan(of_warp) - of_warp;
    HW_UNROLL
    for (uint32_t k = 0; k < GROUPS_PER_THREAD<Word>; k++) {
        before[k] += from_lane(before_warp, k * WARPS + warp());
        HW_UNROLL
        for (Word &key : own[k].at)
            key += before[k];
    }
}

/* Undoes a difference across rows or slices. A thread walks down each column of `lag` columns, so many keys
 * at a time that their loads overlap. */
template <typename Word>
DEVICE void add_at_lag(Word *keys, uint32_t count, uint32_t lag)
{
    constexpr uint32_t IN_FLIGHT = 8;
#pragma unroll 1
    for (uint32_t column = threadIdx.x; column < lag; column += THREADS) {
        Word sum = 0;
        uint32_t i = column;
#pragma unroll 1
        for (; i + (IN_FLIGHT - 1) * lag < count; i += IN_FLIGHT * lag) {
            Word own[IN_FLIGHT];
            HW_UNROLL
            for (uint32_t k = 0; k < IN_FLIGHT; k++)
                own[k] = keys[i + k * lag];
            HW_UNROLL
            for (uint32_t k = 0; k < IN_FLIGHT; k++)
                keys[i + k * lag] = sum += own[k];
        }
#pragma unroll 1
        for (; i < count; i += lag)
            keys[i] = sum += keys[i];
    }
    __syncthreads();
}

/* Leaves the keys in the buffer, less the base. */
template <typename Word>
DEVICE void make_keys(decoder_memory &m, uint32_t first_group)
{
    const uint32_t predictor = m.map.header.predictor;
    group<Word> own[GROUPS_PER_THREAD<Word>];
    HW_UNROLL
    for (uint32_t k = 0; k < GROUPS_PER_THREAD<Word>; k++)
        own[k] = read_planes<Word>(m, first_group + m.offsets[threadIdx.x + k * THREADS],
                                   m.widths[threadIdx.x + k * THREADS]);
    if (predictor) {
        HW_UNROLL
        for (uint32_t k = 0; k < KEYS_PER_THREAD<Word>; k++)
            own[k / HW_FAST_GROUP].at[k % HW_FAST_GROUP] =
                hw_fast_unzigzag(own[k / HW_FAST_GROUP].at[k % HW_FAST_GROUP]);
    }
#pragma unroll 1
    for (uint32_t order = 0; order < predictor % HW_FAST_ACROSS_ROWS; order++)
        running_sum<Word>(own, m.row_sums[order]);
    __syncthreads();
    HW_UNROLL
    for (uint32_t k = 0; k < GROUPS_PER_THREAD<Word>; k++)
        reinterpret_cast<group<Word> *>(m.buffer)[threadIdx.x + k * THREADS] = own[k];
    __syncthreads();
#pragma unroll 1
    for (uint32_t which = 2; which < HW_FAST_MOST_LAGS; which++)
        if (uint32_t lag = hw_fast_lag(&m.place, predictor, which))
            add_at_lag(reinterpret_cast<Word *>(m.buffer), m.place.count, lag);
}

/* ---- From keys to values ---- */

template <typename Word, typename WordFor>
DEVICE void write_values(const decoder_memory &m, uint8_t *raw, WordFor word_for)
{
    using words = packet<Word>;
    const locator offset_of(m.place);
    const uint32_t count = m.place.count;
    const Word base = (Word)m.map.header.base;
    if (m.place.in_packets) {
#pragma unroll 2
        for (uint32_t first = threadIdx.x * words::SIZE; first < count; first += THREADS * words::SIZE) {
            words own = *reinterpret_cast<const words *>(m.buffer + first * sizeof(Word));
            HW_UNROLL
            for (Word &key : own.at)
                key = word_for(key + base);
            *reinterpret_cast<words *>(raw + offset_of(first)) = own;
        }
        return;
    }
    const uint32_t width = m.place.native ? m.place.width : 0;
#pragma unroll 2
    for (uint32_t i = threadIdx.x; i < count; i += THREADS) {
        uint8_t *at = raw + offset_of(i);
        Word word = word_for(reinterpret_cast<const Word *>(m.buffer)[i] + base);
        if (width == sizeof word)
            *reinterpret_cast<Word *>(at) = word;
        else if (width == 2)
            *reinterpret_cast<uint16_t *>(at) = (uint16_t)word;
        else if (width == 1)
            *at = (uint8_t)word;
        else
            store_value(&m.place, at, word);
    }
}

template <typename Word, hw_fast_path PATH>
DEVICE void write_values_by(const decoder_memory &m, uint8_t *raw)
{
    const hw_fast_map map = m.map; /* in registers, as far as the path uses it */
    write_values<Word>(m, raw, [&](Word key) { return hw_fast_word(&map, PATH, (key_of<Word>)key); });
}

template <typename Word>
OUT_OF_LINE Word word_on_any_lattice(const hw_fast_map *map, Word key)
{
    return hw_fast_word(map, HW_FAST_ANY_LATTICE, (key_of<Word>)key);
}

/* False for damage, in at least one thread. */
template <typename Word>
DEVICE bool decode_tile(decoder_memory &m, const hw_device_chunk &chunk)
{
    uint32_t first_group;
    if (!read_widths(m, sizeof(Word), first_group))
        return false;
    uint8_t *raw = chunk.raw;
    make_keys<Word>(m, first_group);
    if (m.map.path == HW_FAST_EXACT)
        write_values_by<Word, HW_FAST_EXACT>(m, raw);
    else if (m.map.path == HW_FAST_EVEN)
        write_values_by<Word, HW_FAST_EVEN>(m, raw);
    else if (m.map.path == HW_FAST_LOGARITHMIC)
        write_values_by<Word, HW_FAST_LOGARITHMIC>(m, raw);
    else
        write_values<Word>(m, raw, [&](Word key) { return word_on_any_lattice(&m.map, key); });
    if (!m.map.header.listed)
        return true;

    __syncthreads();
    const uint8_t *list =
        chunk.stored + m.start + hw_fast_header_size(&m.map.header, &m.place, m.map.relative);
    for (uint32_t entry = threadIdx.x; entry < m.map.header.listed; entry += THREADS) {
        uint32_t position;
        uint64_t word;
        if (!hw_fast_read_entry(&m.place, list, entry, &position, &word))
            return false;
        store_value(&m.place, raw + locator(m.place)(position), word);
    }
    return true;
}

/* By one thread. The binades of an absolute lattice take long to work out, and most tiles need none. */
DEVICE bool read_map(const hw_fast_job &job, decoder_memory &m)
{
    if (!hw_fast_read_header(&m.map.header, &m.place, m.fast.mode, m.buffer, m.size))
        return false;
    hw_fast_complete_map(&m.map, &m.place, m.fast.mode, &m.lattice);
    if (m.map.path == HW_FAST_ANY_LATTICE && !m.map.relative)
        hw_fast_lattice(&m.lattice, &job.plan, &m.fast);
    return true;
}

/* By one thread, which need not know yet that the chunk is of this level. */
DEVICE bool find_tile(const hw_fast_job &job, decoder_memory &m, const hw_device_chunk &chunk, uint32_t tile)
{
    m.fast = job.fast;
    const uint32_t size = chunk.size - HW_CRC_SIZE;
    if (chunk.size < HW_CRC_SIZE || !hw_fast_read_mode(&m.fast, &job.plan, chunk.stored, size) ||
        !hw_fast_find_tile(&m.fast, chunk.stored, size, tile, &m.start, &m.size))
        return false;
    const h5warp_field &field = job.plan.params.layout.fields[0];
    if (m.fast.mode == H5WARP_ABSOLUTE)
        hw_set_even_part(&m.lattice, hw_type_of(field.kind, field.width), m.fast.bound);
    else if (m.fast.mode == H5WARP_RELATIVE)
        hw_relative_lattice(&m.lattice, hw_type_of(field.kind, field.width), m.fast.bound);
    return m.size <= HW_FAST_MOST_TILE_BYTES;
}

DEVICE bool read_tile(const hw_fast_job &job, decoder_memory &m, hw_device_chunk &chunk)
{
    load_piece(m, chunk.stored + m.start, m.size);
    if (threadIdx.x == THREADS - 1)
        m.valid = read_map(job, m);
    sum_buffer(m, m.size);
    __syncthreads();
    bool intact =
        m.valid && (m.place.width == 8 ? decode_tile<uint64_t>(m, chunk) : decode_tile<uint32_t>(m, chunk));
    if (warp() == 0)
        add_piece(chunk.crc, m.checksum, m.start + m.size);
    return intact;
}

/* ---- The frame ---- */

/* Sums this block's pieces of the chunk's first `size` bytes, and copies what they hold of a stored array. */
DEVICE void read_frame(const hw_fast_job &job, decoder_memory &m, hw_device_chunk &chunk, uint32_t tile,
                       uint32_t size, bool stored)
{
    constexpr uint32_t PIECE = HW_FAST_KEY_BYTES;
    for (uint64_t next = (uint64_t)tile * PIECE; next < size; next += (uint64_t)job.fast.tiles * PIECE) {
        const uint32_t start = (uint32_t)next, used = HW_MIN(size - start, PIECE);
        load_piece(m, chunk.stored + start, used);
        sum_buffer(m, used);
        uint8_t *raw = chunk.raw;
        for (uint32_t i = threadIdx.x; stored && i < used; i += THREADS)
            if (start + i >= job.plan.header_size)
                raw[start + i - job.plan.header_size] = m.buffer[i];
        __syncthreads();
        if (warp() == 0)
            add_piece(chunk.crc, m.checksum, start + HW_ROUND_UP(used, 4));
    }
}

DEVICE void repeat_element(const decoder_memory &m, const uint8_t *element, uint8_t *raw)
{
    const locator offset_of(m.place);
    const uint64_t word = load_value(&m.place, element + m.place.column_offset);
    for (uint32_t i = threadIdx.x; i < m.place.count; i += THREADS)
        store_value(&m.place, raw + offset_of(i), word);
}

__global__ void __launch_bounds__(THREADS, BLOCKS_PER_SM) decode_fast(const __grid_constant__ hw_fast_job job)
{
    __shared__ decoder_memory m;
    const hw_plan &plan = job.plan;
    const uint32_t tile = blockIdx.x % job.fast.tiles;
    hw_device_chunk &chunk = job.chunks[blockIdx.x / job.fast.tiles];
    const uint8_t *stored = chunk.stored;
    const uint32_t size = chunk.size - HW_CRC_SIZE;

    /* Each of these waits for memory or divides, so different warps take them. */
    if (threadIdx.x == THREADS - 1)
        m.found = find_tile(job, m, chunk, tile);
    if (threadIdx.x == THREADS - 1 - LANES)
        m.place.set(job, tile);
    const bool framed = chunk.size > plan.header_size + HW_CRC_SIZE;
    const uint32_t version = framed ? stored[HW_VERSION_OFFSET] : 0,
                   method = framed ? stored[HW_METHOD_OFFSET] : 0;
    bool ours =
        hw_version_has_method(version, method) && (method == HW_METHOD_FAST || method <= HW_METHOD_CONSTANT);
    if (ours && threadIdx.x < plan.header_size)
        ours = stored[threadIdx.x] == hw_header_byte(&plan, version, method, threadIdx.x);
    load_crc_steps(m.steps);
    if (!__syncthreads_and(ours)) {
        if (tile == 0 && threadIdx.x == 0)
            *chunk.result = {chunk.size, H5WARP_ERROR_MISMATCH};
        return;
    }

    bool intact =
        method == HW_METHOD_FAST
            ? m.found
            : size - plan.header_size == (method == HW_METHOD_STORED ? plan.raw_size : plan.element_size);
    if (intact)
        read_frame(job, m, chunk, tile, method == HW_METHOD_FAST ? hw_fast_first_tile(&m.fast) : size,
                   method == HW_METHOD_STORED);
    if (intact && method == HW_METHOD_CONSTANT)
        repeat_element(m, stored + plan.header_size, chunk.raw);
    if (intact && method == HW_METHOD_FAST)
        intact = read_tile(job, m, chunk);
    if (!intact)
        chunk.damaged = true;
    __syncthreads();
    if (warp() != 0 || count_block(chunk) != job.fast.tiles)
        return;
    intact = checksum_of(finished_sum(chunk.crc), size) == hw_load(stored + size, HW_CRC_SIZE) &&
             !finished_sum(chunk.damaged);
    if (lane() == 0)
        *chunk.result = {chunk.size, (uint32_t)(intact ? H5WARP_OK : H5WARP_ERROR_DAMAGED)};
}

} // namespace

cudaError_t hw_launch_fast_decoder(const hw_fast_job *job, cudaStream_t stream)
{
    return launch(decode_fast, job->chunk_count * job->fast.tiles, *job, stream);
}
