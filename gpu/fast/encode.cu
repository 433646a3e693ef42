/* The fast level's encoder: one kernel that reads each value once and writes each stored byte once.
 *
 * A block codes a tile in shared memory, and learns where it goes from the blocks before it (a "decoupled
 * look-back"). Blocks take their work by ticket, so any that is waited for has started. The last tickets are
 * the "framers", which write a chunk's header, directory and checksum, or all of a chunk that did not
 * compress. */
#include "gpu/fast/checksum.cuh"

#include "encoder/fast/quantizer.h"

namespace
{

struct encoder_memory {
    alignas(16) uint8_t buffer[BUFFER_BYTES]; /* words, then keys, then residuals, then the tile's bytes */
    crc_steps steps;
    alignas(16) uint16_t offsets[MOST_GROUPS]; /* of each group's planes, from the first */
    alignas(8) uint8_t widths[MOST_GROUPS];
    uint32_t marks[THREADS]; /* a bit for each value that is listed */
    reduction totals[HW_FAST_PREDICTORS];
    uint32_t span_sums[WARPS], list_sums[WARPS];
    tile_place place;
    hw_fast_quantizer q;
    uint64_t start; /* of the tile, from the first */
    uint32_t ticket;
    bool verdict; /* of the first thread, for the others */
};

/* The first thread decides, and all return what it did. */
template <typename Decide>
DEVICE bool decided(encoder_memory &m, Decide decide)
{
    __syncthreads();
    if (threadIdx.x == 0)
        m.verdict = decide();
    __syncthreads();
    return m.verdict;
}

/* ---- From values to keys ---- */

template <typename Word, typename Value>
DEVICE void gather_singly(encoder_memory &m, const uint8_t *raw)
{
    constexpr uint32_t IN_FLIGHT = 16;
    const locator offset_of(m.place);
    const uint32_t count = m.place.count;
#pragma unroll 1
    for (uint32_t first = threadIdx.x; first < HW_ROUND_UP(count, packet<Word>::SIZE);
         first += IN_FLIGHT * THREADS) {
        Word own[IN_FLIGHT];
        HW_UNROLL
        for (uint32_t k = 0; k < IN_FLIGHT; k++)
            own[k] =
                *reinterpret_cast<const Value *>(raw + offset_of(HW_MIN(first + k * THREADS, count - 1)));
        HW_UNROLL
        for (uint32_t k = 0; k < IN_FLIGHT; k++)
            reinterpret_cast<Word *>(m.buffer)[first + k * THREADS] = own[k];
    }
}

/* The last packet is padded with the last value, so that no survey sees a new one. */
template <typename Word>
DEVICE void gather(encoder_memory &m, const uint8_t *raw)
{
    using words = packet<Word>;
    const locator offset_of(m.place);
    const uint32_t count = m.place.count;
    if (m.place.in_packets) {
        constexpr uint32_t PACKETS = KEYS_PER_THREAD<Word> / words::SIZE;
        words own[PACKETS];
        HW_UNROLL
        for (uint32_t k = 0; k < PACKETS; k++)
            own[k] = *reinterpret_cast<const words *>(
                raw + offset_of(HW_MIN((threadIdx.x + k * THREADS) * words::SIZE, count - words::SIZE)));
        HW_UNROLL
        for (uint32_t k = 0; k < PACKETS; k++)
            reinterpret_cast<words *>(m.buffer)[threadIdx.x + k * THREADS] = own[k];
    } else if (!m.place.native) {
        for (uint32_t i = threadIdx.x; i < HW_ROUND_UP(count, words::SIZE); i += THREADS)
            reinterpret_cast<Word *>(m.buffer)[i] =
                (Word)load_value(&m.place, raw + offset_of(HW_MIN(i, count - 1)));
    } else if (sizeof(Word) == 8 || m.place.width == 4) {
        gather_singly<Word, Word>(m, raw);
    } else if (m.place.width == 2) {
        gather_singly<Word, uint16_t>(m, raw);
    } else {
        gather_singly<Word, uint8_t>(m, raw);
    }
    __syncthreads();
}

/* Calls visit(word, position) for this thread's words, which it may change if WRITES. */
template <typename Word, bool WRITES, typename Visit>
DEVICE void for_each_word(encoder_memory &m, Visit visit)
{
    using words = packet<Word>;
    const uint32_t count = m.place.count;
#pragma unroll 2
    for (uint32_t first = threadIdx.x * words::SIZE; first < count; first += THREADS * words::SIZE) {
        words *at = reinterpret_cast<words *>(m.buffer + first * sizeof(Word)), own = *at;
        HW_UNROLL
        for (uint32_t k = 0; k < words::SIZE; k++)
            visit(own.at[k], first + k);
        if (WRITES)
            *at = own;
    }
}

/* The first thread is handed the maxima. */
template <typename Word, bool FULLY, typename Take>
DEVICE bool survey(encoder_memory &m, Take take)
{
    constexpr uint32_t USED = FULLY ? HW_FAST_MAXIMA : HW_FAST_QUICK_MAXIMA;
    Word own[HW_FAST_MAXIMA] = {};
    for_each_word<Word, false>(m, [&](Word word, uint32_t) {
        if (FULLY)
            hw_fast_survey_fully(&m.q, own, word);
        else
            hw_fast_survey_quickly(own, word);
    });
    HW_UNROLL
    for (uint32_t i = 0; i < USED; i++)
        m.totals[i].give<join::most>(own[i]);
    return decided(m, [&] {
        uint64_t maxima[HW_FAST_MAXIMA] = {};
        HW_UNROLL
        for (uint32_t i = 0; i < USED; i++)
            maxima[i] = m.totals[i].take<join::most, Word>();
        return take(maxima);
    });
}

template <typename Word>
DEVICE void find_range(encoder_memory &m, const hw_lattice &lattice)
{
    hw_fast_quantizer *q = &m.q;
    bool done = m.place.width >= 4 && survey<Word, false>(m, [&](const uint64_t *maxima) {
                    bool enough = hw_fast_take_quick_survey(q, maxima);
                    if (!enough)
                        hw_fast_forget_extremes(q);
                    return enough;
                });
    if (!done)
        survey<Word, true>(m,
                           [&](const uint64_t *maxima) { return hw_fast_take_full_survey(q, maxima), true; });
    if (hw_fast_may_have_sentinel(q, &lattice))
        survey<Word, true>(m, [&](const uint64_t *maxima) {
            return q->range = hw_fast_range_of(q->map.type, maxima), true;
        });
}

/* The reductions take unsigned maxima. This gives the least key the greatest number, and takes it back. */
template <typename Word>
DEVICE Word reversed(Word key)
{
    return key ^ (Word(-1) >> 1);
}

enum { LEAST_KEY, LISTED, CHECKSUM, SHARED_BITS }; /* the uses of `totals` outside surveys and trials */

/* Replaces the words with keys. `key_for` returns true for a value that must be listed. */
template <typename Word, typename KeyFor>
DEVICE void replace_words(encoder_memory &m, KeyFor key_for)
{
    const uint32_t count = m.place.count;
    key_of<Word> least = Word(-1) >> 1;
    uint32_t listed = 0;
    for_each_word<Word, true>(m, [&](Word &word, uint32_t position) {
        key_of<Word> key;
        if (key_for(word, &key) && position < count) {
            atomicOr(&m.marks[position / 32], 1U << (position % 32));
            listed++;
        }
        least = HW_MIN(least, key);
        word = key;
    });
    m.totals[LEAST_KEY].give<join::most>(reversed((Word)least));
    m.totals[LISTED].give<join::sum>(listed);
}

template <typename Word, hw_fast_path PATH, bool PLAIN>
DEVICE void round_words(encoder_memory &m)
{
    const hw_fast_quantizer q = m.q; /* in registers, as far as the path uses it */
    replace_words<Word>(
        m, [&](Word word, key_of<Word> *key) { return hw_fast_lossy_key(&q, PATH, PLAIN, word, key); });
}

template <typename Word>
OUT_OF_LINE bool round_on_any_lattice(const hw_fast_quantizer *q, Word word, key_of<Word> *key)
{
    return hw_fast_lossy_key(q, HW_FAST_ANY_LATTICE, false, word, key);
}

/* False if too many values would be listed. The words are then lost. */
template <typename Word>
DEVICE bool round_tile(encoder_memory &m)
{
    if (m.q.plain)
        round_words<Word, HW_FAST_EVEN, true>(m);
    else if (m.q.map.path == HW_FAST_EVEN)
        round_words<Word, HW_FAST_EVEN, false>(m);
    else if (m.q.map.path == HW_FAST_LOGARITHMIC)
        round_words<Word, HW_FAST_LOGARITHMIC, false>(m);
    else
        replace_words<Word>(
            m, [&](Word word, key_of<Word> *key) { return round_on_any_lattice(&m.q, word, key); });
    __syncthreads();
    uint32_t listed = m.totals[LISTED].take<join::sum, uint32_t>();
    if (threadIdx.x == 0)
        m.q.map.header.listed = listed;
    return listed <= m.place.count / HW_FAST_VALUES_PER_ENTRY;
}

/* Loads the tile, sets its map, and leaves its keys in the buffer. */
template <typename Word>
DEVICE void make_keys(const hw_fast_job &job, encoder_memory &m, const uint8_t *raw)
{
#pragma unroll 1
    for (uint32_t step = job.fast.mode ? HW_BIN : 0;; step = hw_fast_next_step(step)) {
        m.marks[threadIdx.x] = 0;
        gather<Word>(m, raw);
        if (step == HW_BIN)
            find_range<Word>(m, job.lattice);
        if (!step || !decided(m, [&] { return hw_fast_set_step(&m.q, &m.place, &job.lattice, step); }))
            break;
        if (round_tile<Word>(m))
            return;
    }
    Word bits = 0;
    for_each_word<Word, false>(m, [&](Word word, uint32_t) { bits |= word; });
    m.totals[SHARED_BITS].give<join::either>(bits);
    decided(m, [&] {
        return hw_fast_begin_exact(&m.q.map, &m.place, m.totals[SHARED_BITS].take<join::either, Word>()),
               true;
    });
    const hw_fast_map map = m.q.map;
    replace_words<Word>(
        m, [&](Word word, key_of<Word> *key) { return *key = hw_fast_exact_key(&map, word), false; });
    __syncthreads();
}

/* ---- From keys to residuals ---- */

/* Sets the header's predictor and base. A thread takes one key of the sample, so each group counts 8 times.
 */
template <typename Word>
DEVICE void choose_predictor(encoder_memory &m)
{
    constexpr uint32_t SAMPLES = HW_FAST_RUNS * HW_FAST_RUN;
    const Word *keys = reinterpret_cast<const Word *>(m.buffer);
    const hw_fast_sampling sampling = hw_fast_sampling_of(&m.place);
    const Word least = reversed(m.totals[LEAST_KEY].take<join::most, Word>());
    __syncthreads();
    if (threadIdx.x < SAMPLES && sampling.room) {
        Word residuals[HW_FAST_PREDICTORS];
        uint32_t position =
            hw_fast_run_start(&sampling, threadIdx.x / HW_FAST_RUN) + threadIdx.x % HW_FAST_RUN;
        hw_fast_sample(&sampling, keys + position, least, residuals, 1);
        HW_UNROLL
        for (uint32_t predictor = 0; predictor < HW_FAST_PREDICTORS; predictor++) {
            uint32_t width = hw_bit_length(residuals[predictor]);
            HW_UNROLL
            for (uint32_t gap = 1; gap < HW_FAST_GROUP; gap *= 2)
                width = joined<join::most>(width, from_lane(width, lane() ^ gap));
            m.totals[predictor].give<join::sum>(width);
        }
    }
    decided(m, [&] {
        uint32_t costs[HW_FAST_PREDICTORS];
        HW_UNROLL
        for (uint32_t predictor = 0; predictor < HW_FAST_PREDICTORS; predictor++)
            costs[predictor] = m.totals[predictor].take<join::sum, uint32_t>(SAMPLES / LANES);
        hw_fast_header &header = m.q.map.header;
        header.predictor = hw_fast_best_predictor(&sampling, costs);
        header.base = (key_of<Word>)(header.predictor ? keys[0] : least);
        return true;
    });
}

/* Neighbouring threads take neighbouring keys, so no lag makes them meet in a bank of shared memory. */
template <typename Word>
DEVICE void make_residuals(encoder_memory &m)
{
    Word *keys = reinterpret_cast<Word *>(m.buffer) + threadIdx.x, own[KEYS_PER_THREAD<Word>];
    const uint32_t predictor = m.q.map.header.predictor;
    Word before = (Word)m.q.map.header.base; /* stands for the keys before the first */
    HW_UNROLL
    for (uint32_t k = 0; k < KEYS_PER_THREAD<Word>; k++)
        own[k] = keys[k * THREADS];
#pragma unroll 1
    for (uint32_t which = 0, left = predictor; left; which++) {
        const uint32_t lag = hw_fast_lag(&m.place, predictor, which);
        if (!lag)
            continue;
        left -= which < 2 ? 1 : which == 2 ? HW_FAST_ACROSS_ROWS : HW_FAST_ACROSS_SLICES;
        const Word *earlier = keys - lag;
        const int missing = (int)(lag - threadIdx.x);
        HW_UNROLL
        for (int k = 0; k < (int)KEYS_PER_THREAD<Word>; k++)
            own[k] -= k * (int)THREADS >= missing ? earlier[k * THREADS] : before;
        before = 0;
        __syncthreads();
        HW_UNROLL
        for (uint32_t k = 0; k < KEYS_PER_THREAD<Word>; k++)
            keys[k * THREADS] = own[k];
        __syncthreads();
    }
    /* The last group is padded with what gives a residual of 0. */
    if (m.place.count % HW_FAST_GROUP) {
        __syncthreads();
        if (threadIdx.x < HW_FAST_GROUP - m.place.count % HW_FAST_GROUP)
            keys[m.place.count] = before;
        __syncthreads();
    }
}

/* ---- From residuals to bytes ---- */

DEVICE void write_low_bytes(uint8_t *out, uint64_t bytes, int count)
{
    HW_UNROLL
    for (int i = 0; i < 8; i++)
        if (i < count)
            out[i] = (uint8_t)(bytes >> (8 * i));
}

template <typename Word>
DEVICE void write_planes(group<Word> residuals, int width, uint8_t *out)
{
#pragma unroll 1
    for (; width > 0; width -= 8, out += 8) {
        uint32_t halves[2] = {};
        HW_UNROLL
        for (uint32_t i = 0; i < HW_FAST_GROUP; i++) {
            halves[i / 4] |= (uint32_t)(uint8_t)residuals.at[i] << (i % 4 * 8);
            residuals.at[i] >>= 8;
        }
        write_low_bytes(out, hw_transpose_bits((uint64_t)halves[1] << 32 | halves[0]), width);
    }
}

template <typename Word>
DEVICE void write_list(encoder_memory &m, const uint8_t *raw)
{
    const hw_fast_map &map = m.q.map;
    uint32_t marks = m.marks[threadIdx.x], total, entry = block_scan(__popc(marks), m.list_sums, total);
    uint8_t *list = m.buffer + hw_fast_header_size(&map.header, &m.place, map.relative);
    for (; marks; marks &= marks - 1) {
        uint32_t position = 32 * threadIdx.x + __ffs(marks) - 1;
        hw_fast_write_entry(&m.place, list, entry++, position,
                            load_value(&m.place, raw + locator(m.place)(position)));
    }
}

/* A tile's word of progress has its size, and later its end, under one of these marks. */
constexpr unsigned long long HAS_SIZE = 1ULL << 62, HAS_END = 1ULL << 63, PROGRESS_BYTES = HAS_SIZE - 1;

/* Leaves the tile's bytes in the buffer, and returns their number, which it also tells the later tiles. */
template <typename Word>
DEVICE uint32_t pack(encoder_memory &m, const uint8_t *raw, volatile unsigned long long *progress)
{
    hw_fast_map &map = m.q.map;
    const uint32_t count = m.place.count, groups = HW_DIVIDE_UP(count, HW_FAST_GROUP);
    const bool zigzag = map.header.predictor;
    const Word base = (Word)map.header.base;
    group<Word> own[GROUPS_PER_THREAD<Word>];
    HW_UNROLL
    for (uint32_t k = 0; k < GROUPS_PER_THREAD<Word>; k++) {
        own[k] = reinterpret_cast<const group<Word> *>(m.buffer)[threadIdx.x + k * THREADS];
        Word bits = 0;
        HW_UNROLL
        for (Word &residual : own[k].at)
            bits |= residual = zigzag ? hw_fast_zigzag(residual) : residual - base;
        m.widths[threadIdx.x + k * THREADS] = threadIdx.x + k * THREADS < groups ? hw_bit_length(bits) : 0;
    }
    __syncthreads();

    /* A thread for each span. One scan sums the planes of the widths, in its high half, and of the groups. */
    uint32_t spans = HW_DIVIDE_UP(count, HW_FAST_SPAN), first_byte = 0, totals;
    uint64_t widths = 0, planes = 0;
    if (threadIdx.x < spans) {
        widths = reinterpret_cast<const uint64_t *>(m.widths)[threadIdx.x];
        first_byte =
            hw_fast_pack_span(widths, hw_fast_groups_in_span(count, threadIdx.x), sizeof(Word), &planes);
    }
    const uint32_t before =
        block_scan(hw_fast_span_planes(first_byte) << 16 | hw_fast_span_size(widths), m.span_sums, totals);
    spans = totals ? spans : 0;
    const uint32_t list_end = hw_fast_list_end(&map.header, &m.place, map.relative);
    const uint32_t first_group = list_end + spans + (totals >> 16), end = first_group + (uint16_t)totals;
    const uint32_t size = HW_ROUND_UP(end, HW_FAST_ALIGNMENT);
    if (threadIdx.x < spans) {
        m.buffer[list_end + threadIdx.x] = (uint8_t)first_byte;
        write_low_bytes(m.buffer + list_end + spans + (before >> 16), planes,
                        (int)hw_fast_span_planes(first_byte));
        spread_offsets(m.offsets, (uint16_t)before, widths);
    }
    if (threadIdx.x == THREADS - 1) {
        *progress = HAS_SIZE | size;
        map.header.flat = !totals;
        hw_fast_write_header(&map.header, &m.place, map.relative, m.buffer);
        write_low_bytes(m.buffer + end, 0, (int)(size - end));
    }
    __syncthreads();
    HW_UNROLL
    for (uint32_t k = 0; k < GROUPS_PER_THREAD<Word>; k++)
        write_planes<Word>(own[k], m.widths[threadIdx.x + k * THREADS],
                           m.buffer + first_group + m.offsets[threadIdx.x + k * THREADS]);
    if (map.header.listed)
        write_list<Word>(m, raw);
    __syncthreads();
    return size;
}

/* ---- Joining the tiles ---- */

/* By one warp: the sum of the sizes of the tiles before this one. It goes back until a tile knows its end. */
DEVICE uint64_t look_back(volatile unsigned long long *progress, uint32_t tile)
{
    uint64_t start = 0;
    for (int earlier = (int)tile - 1 - (int)lane();; earlier -= LANES) {
        uint64_t word = HAS_END;
        while (earlier >= 0 && !(word = progress[earlier]))
            continue;
        uint32_t ended = __ballot_sync(ALL_LANES, word >= HAS_END);
        start += warp_reduce<join::sum>(
            !ended || (int)lane() < __ffs(ended) ? (uint64_t)(word & PROGRESS_BYTES) : 0);
        if (ended)
            return start;
    }
}

/* A chunk goes straight to its mirror, if it has one. The caller's pinned memory may have any alignment. */
DEVICE uint8_t *output_of(const hw_device_chunk &chunk)
{
    return chunk.mirror ? chunk.mirror : chunk.stored;
}

DEVICE void write_out(const encoder_memory &m, uint8_t *out, uint32_t size)
{
    const bool aligned = reinterpret_cast<uintptr_t>(out) % 4 == 0;
#pragma unroll 2
    for (uint32_t i = threadIdx.x; aligned && i < size / 4; i += THREADS)
        reinterpret_cast<uint32_t *>(out)[i] = reinterpret_cast<const uint32_t *>(m.buffer)[i];
#pragma unroll 1
    for (uint32_t i = threadIdx.x; !aligned && i < size; i += THREADS)
        out[i] = m.buffer[i];
}

DEVICE void sum_buffer(encoder_memory &m, uint32_t size)
{
    m.totals[CHECKSUM].give<join::parity>(
        sum_words(m.steps, reinterpret_cast<const uint32_t *>(m.buffer), size / 4));
}

/* A tile of one value is flat and lists nothing. The converse holds too, since extremes have their own keys.
 */
DEVICE bool repeats_first_element(const encoder_memory &m, const uint8_t *raw)
{
    return m.q.map.header.flat && !m.q.map.header.listed &&
           load_value(&m.place, raw + m.place.start) == load_value(&m.place, raw + m.place.column_offset);
}

template <typename Word>
DEVICE uint32_t encode_tile(const hw_fast_job &job, encoder_memory &m, const uint8_t *raw,
                            volatile unsigned long long *progress)
{
    make_keys<Word>(job, m, raw);
    choose_predictor<Word>(m);
    make_residuals<Word>(m);
    return pack<Word>(m, raw, progress);
}

DEVICE void write_tile(const hw_fast_job &job, encoder_memory &m)
{
    const uint32_t tile = m.ticket % job.fast.tiles;
    hw_device_chunk &chunk = job.chunks[m.ticket / job.fast.tiles];
    volatile unsigned long long *progress = job.progress + (m.ticket - tile);
    const uint8_t *raw = chunk.raw;
    const uint32_t size = m.place.width == 8 ? encode_tile<uint64_t>(job, m, raw, progress + tile)
                                             : encode_tile<uint32_t>(job, m, raw, progress + tile);
    sum_buffer(m, size);
    if (warp() == 0) {
        uint64_t start = look_back(progress, tile);
        if (lane() == 0) {
            progress[tile] = HAS_END | (start + size);
            m.start = start;
            if (!repeats_first_element(m, raw))
                chunk.method = HW_METHOD_FAST;
        }
    }
    __syncthreads();
    const uint64_t start = hw_fast_first_tile(&job.fast) + m.start;
    if (start + size <= job.plan.header_size + job.plan.raw_size) /* otherwise the chunk is stored as it is */
        write_out(m, output_of(chunk) + start, size);
    __syncthreads();
    if (warp() == 0) {
        add_piece(chunk.crc, m.totals[CHECKSUM], (uint32_t)(start + size));
        count_block(chunk);
    }
}

/* ---- The frame ---- */

/* Byte `i` of what the framers write. */
DEVICE uint8_t frame_byte(const hw_fast_job &job, uint32_t method, const uint8_t *raw,
                          const volatile unsigned long long *progress, uint32_t i)
{
    if (method != HW_METHOD_FAST)
        return i < job.plan.header_size ? hw_header_byte(&job.plan, 1, method, i)
                                        : raw[i - job.plan.header_size];
    if (i < job.fast.directory)
        return hw_fast_opening_byte(&job.plan, &job.fast, i);
    return (uint8_t)(progress[(i - job.fast.directory) / 4] >> (i % 4 * 8));
}

DEVICE void write_frame(const hw_fast_job &job, encoder_memory &m)
{
    const hw_plan &plan = job.plan;
    const uint32_t number = m.ticket - job.chunk_count * job.fast.tiles, tiles = job.fast.tiles;
    hw_device_chunk &chunk = job.chunks[number / job.framers];
    const volatile unsigned long long *progress = job.progress + (size_t)(number / job.framers) * tiles;
    if (threadIdx.x == 0) {
        while (*static_cast<volatile uint32_t *>(&chunk.blocks_done) < tiles)
            continue;
        __threadfence();
    }
    __syncthreads();
    const uint64_t coded =
        hw_fast_first_tile(&job.fast) + (progress[tiles - 1] & PROGRESS_BYTES) - plan.header_size;
    const bool constant = *static_cast<volatile uint32_t *>(&chunk.method) != HW_METHOD_FAST &&
                          hw_worth_storing(&plan, plan.element_size);
    const uint32_t method = constant                         ? HW_METHOD_CONSTANT
                            : hw_worth_storing(&plan, coded) ? HW_METHOD_FAST
                                                             : HW_METHOD_STORED;
    const uint32_t size = plan.header_size + (uint32_t)(constant                   ? plan.element_size
                                                        : method == HW_METHOD_FAST ? coded
                                                                                   : plan.raw_size);
    const uint32_t own_size = method == HW_METHOD_FAST ? hw_fast_first_tile(&job.fast) : size;

    /* The tiles' sum counts only if they are kept, so the framers have their own, in a spare member. */
    uint32_t &own_sum = chunk.size;
    constexpr uint32_t PIECE = HW_FAST_KEY_BYTES;
    for (uint32_t start = number % job.framers * PIECE; start < own_size; start += job.framers * PIECE) {
        const uint32_t used = HW_MIN(own_size - start, PIECE), padded = HW_ROUND_UP(used, 4);
#pragma unroll 8
        for (uint32_t i = threadIdx.x; i < padded; i += THREADS)
            m.buffer[i] = i < used ? frame_byte(job, method, chunk.raw, progress, start + i) : 0;
        __syncthreads();
        sum_buffer(m, padded);
        write_out(m, output_of(chunk) + start, padded);
        __syncthreads();
        if (warp() == 0)
            add_piece(own_sum, m.totals[CHECKSUM], start + padded);
    }
    if (warp() != 0 || count_block(chunk) != tiles + job.framers)
        return;
    uint32_t sum = finished_sum(own_sum) ^ (method == HW_METHOD_FAST ? finished_sum(chunk.crc) : 0);
    uint32_t checksum = checksum_of(sum, size);
    if (lane() == 0) {
        hw_store(output_of(chunk) + size, checksum, HW_CRC_SIZE);
        *chunk.result = {size + HW_CRC_SIZE, H5WARP_OK};
    }
}

__global__ void __launch_bounds__(THREADS, BLOCKS_PER_SM) encode_fast(const __grid_constant__ hw_fast_job job)
{
    __shared__ encoder_memory m;
    const uint32_t tiles = job.chunk_count * job.fast.tiles;
    if (threadIdx.x == 0) {
        m.ticket = (uint32_t)atomicAdd(job.tickets, 1ULL);
        m.place.set(job, m.ticket % job.fast.tiles);
        if (job.fast.mode)
            hw_fast_begin_lossy(&m.q, &job.plan, &m.place);
    }
    load_crc_steps(m.steps);
    __syncthreads();
    if (m.ticket < tiles)
        write_tile(job, m);
    else
        write_frame(job, m);
}

} // namespace

cudaError_t hw_launch_fast_encoder(const hw_fast_job *job, cudaStream_t stream)
{
    return launch(encode_fast, job->chunk_count * (job->fast.tiles + job->framers), *job, stream);
}
