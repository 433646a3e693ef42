/* Every stream that the deflate kernels write inflates under zlib. The tests named gpu_* run on a GPU or on
 * the emulator, and the others try the code that the kernels share with the CPU. */
#include "base/fletcher32.h"
#include "base/shuffle.h"
#include "codec/gzip.h"
#include "codec/two_steps.h"
#include "tests/backends.h"
#include "tests/deflate_model.h"
#include "tests/testing.h"

#include <zlib.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { BLOCK = HW_DEFLATE_MAX_BLOCK, WINDOW = HW_DEFLATE_WINDOW, MOST_CHUNKS = 16 };

static uint64_t seed;

static uint32_t below(size_t limit)
{
    return (uint32_t)(next_random(&seed) % limit);
}

/* ---- Data ---- */

typedef void filler(uint8_t *data, size_t size);

static void noise(uint8_t *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        data[i] = (uint8_t)below(256);
}

static void zeros(uint8_t *data, size_t size)
{
    memset(data, 0, size);
}

static void ones(uint8_t *data, size_t size)
{
    memset(data, 0xff, size); /* the greatest sums that a checksum meets */
}

static void few_values(uint8_t *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        data[i] = (uint8_t)(below(40) + below(40));
}

static void runs(uint8_t *data, size_t size)
{
    for (size_t i = 0, length; i < size; i += length) {
        length = 1 + below((size_t)2 << below(11));
        memset(data + i, (int)below(256), HW_MIN(length, size - i));
    }
}

/* Literals, and matches of every length and distance, some just out of reach. */
static void copies(uint8_t *data, size_t size)
{
    for (size_t i = 0; i < size;) {
        size_t distance = below(8) ? 1 + below((size_t)1 << below(16)) : WINDOW - 2 + below(5);
        for (size_t length = 1 + below((size_t)2 << below(9)); length && i < size; length--, i++)
            data[i] = distance <= i && length > 1 ? data[i - distance] : (uint8_t)below(256);
    }
}

static void repeat_noise(uint8_t *data, size_t size, size_t period)
{
    noise(data, HW_MIN(period, size));
    for (size_t i = period; i < size; i++)
        data[i] = data[i - period];
}

static void tiles(uint8_t *data, size_t size)
{
    repeat_noise(data, size, 5000);
}

static void wave(uint8_t *data, size_t size)
{
    zeros(data, size);
    for (size_t i = 0; i < size / 4; i++)
        hw_store(data + 4 * i, hw_bits_of_float(sinf((float)i / 50) * cosf((float)i / 777)), 4);
}

/* Strings drawn from a dictionary that fits the window, but not the kernels' hash tables. */
static void draw_strings(uint8_t *data, size_t size, size_t length)
{
    static uint8_t dictionary[24000];
    noise(dictionary, sizeof dictionary);
    for (size_t i = 0; i < size; i += length)
        memcpy(data + i, dictionary + length * below(sizeof dictionary / length), HW_MIN(length, size - i));
}

static void words(uint8_t *data, size_t size)
{
    draw_strings(data, size, 6);
}

static void records(uint8_t *data, size_t size)
{
    draw_strings(data, size, 40);
}

static void permute(uint8_t *data, size_t size)
{
    for (size_t i = 1; i < size; i++) {
        uint8_t *other = data + below(i + 1), held = data[i];
        data[i] = *other;
        *other = held;
    }
}

/* Both return a size of at most one block. With the end of the block, frequencies run 1, 1, 2, 3, 5 and so
 * on, which makes the deepest Huffman tree. The rest is spread evenly, so that matches gain nothing. */
static size_t skewed_literals(uint8_t *data)
{
    size_t size = 0;
    int value = 0;
    for (size_t frequency = 1, next = 2; frequency < 1000; next += frequency, frequency = next - frequency) {
        memset(data + size, value++, frequency);
        size += frequency;
    }
    for (size_t i = 0; size < BLOCK; i++)
        data[size++] = (uint8_t)(value + i % 16);
    permute(data, size);
    return size;
}

/* Frequencies are powers of two and add up to one, which fixes the codes' lengths. Those are skewed too. */
static size_t skewed_lengths(uint8_t *data)
{
    static const uint32_t symbols_with_frequency[] = {85, 53, 32, 22, 13, 8, 5, 4, 3, 1, 1};
    uint8_t values[256];
    for (size_t i = 0; i < sizeof values; i++)
        values[i] = (uint8_t)i;
    permute(values, sizeof values);
    size_t size = 0, used = 0;
    for (size_t power = 0; power < COUNT(symbols_with_frequency); power++)
        for (uint32_t i = 0; i < symbols_with_frequency[power]; i++, size += (size_t)1 << power)
            memset(data + size, values[used++], (size_t)1 << power);
    permute(data, size);
    return size;
}

static filler *const fillers[] = {noise, zeros, ones, few_values, runs, copies, tiles, wave};

/* ---- The shared code ---- */

/* The longest code for these frequencies, as limited to `max_bits`. */
static uint32_t longest_code(const uint32_t *frequencies, uint32_t symbols, uint32_t max_bits)
{
    static hw_huffman_scratch scratch;
    hw_huffman_code codes[HW_HUFFMAN_MAX_SYMBOLS];
    hw_huffman_build(frequencies, symbols, max_bits, &scratch, codes);
    uint32_t longest = 0, filled = 0;
    for (uint32_t i = 0; i < symbols; i++) {
        assert_true(codes[i].bits || !frequencies[i]);
        longest = HW_MAX(longest, codes[i].bits);
        filled += codes[i].bits ? 1U << (HW_HUFFMAN_MAX_BITS - codes[i].bits) : 0;
    }
    assert_int_equal(filled, 1U << HW_HUFFMAN_MAX_BITS);
    return longest;
}

static void code_as_literals(const uint8_t *data, size_t size, model_block *block)
{
    static uint16_t tokens[BLOCK];
    for (size_t i = 0; i < size; i++)
        tokens[i] = data[i];
    assert_true(tokens_survive(tokens, size, block));
}

TEST(codes_are_complete_and_within_their_limit)
{
    seed = 1;
    for (int trial = 0; trial < 2000; trial++) {
        uint32_t frequencies[HW_HUFFMAN_MAX_SYMBOLS], symbols = 2 + below(HW_HUFFMAN_MAX_SYMBOLS - 1);
        uint32_t least_bits = (uint32_t)hw_bit_length32(symbols - 1), sparseness = 1 + below(symbols);
        uint32_t max_bits = least_bits + below(HW_HUFFMAN_MAX_BITS + 1 - least_bits);
        for (uint32_t i = 0; i < symbols; i++)
            frequencies[i] = trial % 2 && below(sparseness) ? 0 : below((size_t)2 << below(14));
        assert_in_range(longest_code(frequencies, symbols, max_bits), 1, max_bits);
    }
}

TEST(every_length_and_distance_inflates)
{
    static uint16_t tokens[3 * WINDOW];
    static model_block block;
    seed = 2;
    size_t count = 0;
    while (count < WINDOW)
        tokens[count++] = (uint16_t)below(256);
    for (uint32_t distance = 1; distance <= WINDOW; distance++) {
        tokens[count++] = hw_deflate_length_token(HW_DEFLATE_MIN_MATCH + distance % 256);
        tokens[count++] = hw_deflate_distance_token(distance);
    }
    assert_true(tokens_survive(tokens, count, &block));
    assert_true(tokens_survive(tokens, 0, &block));
}

TEST(blocks_cover_the_input_once)
{
    seed = 3;
    for (int trial = 0; trial < 2000; trial++) {
        uint32_t size = trial ? below((size_t)1 << below(26)) : HW_DEFLATE_MAX_CHUNK, end = 0;
        hw_deflate_plan plan = hw_deflate_plan_of(size, 1 + below((size_t)1 << below(18)), trial % 2 == 0);
        for (uint32_t block = 0; block < plan.blocks; block++) {
            hw_deflate_span span = hw_deflate_span_of(&plan, block);
            assert_int_equal(span.start, end);
            assert_in_range(span.end, span.start, span.start + BLOCK);
            assert_in_range(span.start - span.history, 0, HW_MIN(span.start, (uint32_t)WINDOW));
            end = span.end;
        }
        assert_int_equal(end, plan.input_size);
    }
}

/* ---- The kernels ---- */

static const route from_host = {"from the host", PAGEABLE, PAGEABLE, POOLED, NULL};

/* What HDF5's filters would hand to deflate. */
static uint8_t *input_of(const hw_deflate_plan *plan, const uint8_t *raw)
{
    uint8_t *checksummed = allocate(plan->input_size + 1), *input = allocate(plan->input_size + 1);
    memcpy(checksummed, raw, plan->raw_size);
    if (plan->input_size > plan->raw_size)
        hw_append_fletcher32(checksummed, plan->raw_size);
    hw_shuffle(input, checksummed, plan->input_size, plan->element_size);
    free(checksummed);
    return input;
}

typedef struct trial {
    hw_deflate_plan plan;
    size_t count;
    h5warp_chunk chunks[MOST_CHUNKS];
} trial;

static trial begin_trial(size_t size, uint32_t element_size, bool checksummed)
{
    if (!gpu_present())
        skip();
    return (trial){.plan = hw_deflate_plan_of((uint32_t)size, element_size, checksummed)};
}

static uint8_t *add_chunk(trial *t, filler *fill)
{
    h5warp_chunk *chunk = &t->chunks[t->count++];
    *chunk =
        (h5warp_chunk){.raw = allocate(t->plan.raw_size + 1), .stored = allocate(hw_deflate_bound(&t->plan))};
    fill(chunk->raw, t->plan.raw_size);
    return chunk->raw;
}

static void end_trial(trial *t)
{
    for (size_t i = 0; i < t->count; i++) {
        free(t->chunks[i].raw);
        free(t->chunks[i].stored);
    }
}

static void run_kernels(trial *t, const hw_kernels *kernels, const route *by)
{
    hw_gpu_job job = {.encoding = kernels->encode != NULL,
                      .kernels = kernels,
                      .plan = &t->plan,
                      .raw_size = HW_MAX(t->plan.raw_size, 1U), /* the runtime has no empty chunks */
                      .stored_bound = hw_deflate_bound(&t->plan)};
    const char *failure = gpu_run(by, job, t->chunks, t->count);
    if (failure)
        fail_msg("%s: %s", by->name, failure);
}

static void assert_all_inflate(trial *t, const route *by)
{
    run_kernels(t, &hw_deflate_all_kernels, by);
    for (size_t i = 0; i < t->count; i++) {
        const h5warp_chunk *chunk = &t->chunks[i];
        assert_int_equal(chunk->status, H5WARP_OK);
        assert_in_range(chunk->stored_size, 0, hw_deflate_bound(&t->plan));
        uint8_t *input = input_of(&t->plan, chunk->raw);
        if (!inflates_to(chunk->stored, chunk->stored_size, input, t->plan.input_size))
            fail_msg("chunk %zu, of %u bytes in elements of %u, does not inflate (%s)", i, t->plan.input_size,
                     t->plan.element_size, by->name);
        free(input);
    }
}

/* One chunk each of `kinds` fillers, which take turns from one call to the next. */
static void try_size(size_t size, uint32_t element_size, bool checksummed, size_t kinds)
{
    static size_t turn;
    trial t = begin_trial(size, element_size, checksummed);
    while (t.count < kinds)
        add_chunk(&t, fillers[turn++ % COUNT(fillers)]);
    assert_all_inflate(&t, &from_host);
    end_trial(&t);
}

TEST(gpu_deflates_empty_and_tiny_chunks)
{
    seed = 4;
    static const size_t sizes[] = {0,  1,  2,  3,  4,   15,  16,  17,  31, 32,
                                   33, 63, 64, 65, 258, 259, 260, 261, 517};
    for (size_t i = 0; i < COUNT(sizes); i++)
        try_size(sizes[i], 1, i % 3 == 2, COUNT(fillers));
}

TEST(gpu_deflates_sizes_at_every_edge)
{
    seed = 5;
    /* Those of a thread block's round of tokens and of literals, and of one and two deflate blocks. */
    static const size_t edges[] = {2048, 4096, BLOCK, 2 * (size_t)BLOCK};
    for (size_t i = 0; i < COUNT(edges); i++)
        for (size_t size = edges[i] - 1; size <= edges[i] + 1; size++)
            try_size(size, 1, false, COUNT(fillers));
    for (size_t elements = HW_DEFLATE_MIN_PLANE - 1; elements <= HW_DEFLATE_MIN_PLANE; elements++)
        try_size(4 * elements, 4, false, COUNT(fillers));
    try_size(2 * (size_t)BLOCK, 2, true, 3); /* the checksum makes each plane too long for one block */
    try_size(300 * (size_t)HW_DEFLATE_MIN_PLANE, 300, false, 2); /* more blocks than one round of the join */
}

static const uint32_t element_sizes[] = {1, 2, 3, 4, 5, 8, 12, 16, 100, 70000};

TEST(gpu_shuffles_as_hdf5_does)
{
    seed = 6;
    for (size_t i = 0; i < 4 * COUNT(element_sizes); i++) {
        uint32_t element_size = element_sizes[i / 4], size = 1 + below(20000);
        try_size(i & 2 ? size : HW_ROUND_UP(size, element_size), element_size, i & 1, 3);
    }
}

TEST(gpu_matches_reach_exactly_a_window_back)
{
    seed = 7;
    trial t = begin_trial(2 * (size_t)BLOCK + 1000, 1, false);
    for (size_t period = WINDOW - 1; period <= WINDOW + 1; period++) {
        uint8_t *raw = add_chunk(&t, zeros); /* which leave room in the hash tables */
        noise(raw, 1000);
        memcpy(raw + period, raw, 1000);
        memcpy(raw + 2 * period, raw, 990);
    }
    assert_all_inflate(&t, &from_host);
    assert_in_range(t.chunks[0].stored_size, 1000, 1500);
    assert_in_range(t.chunks[1].stored_size, 1000, 1500);
    assert_in_range(t.chunks[2].stored_size, 3000, 3500);
    end_trial(&t);
}

/* The kernels' header is the model's, so they too have met the limit. */
static void assert_coded_like(const model_block *block, const uint8_t *data, size_t size)
{
    trial t = begin_trial(size, 1, false);
    memcpy(add_chunk(&t, zeros), data, size);
    assert_all_inflate(&t, &from_host);
    assert_memory_equal((uint8_t *)t.chunks[0].stored + HW_ZLIB_HEADER_SIZE, block->codes.header,
                        block->codes.header_bits / 8);
    end_trial(&t);
}

TEST(gpu_limits_the_length_of_codes)
{
    static uint8_t data[BLOCK];
    static model_block block;
    seed = 8;
    size_t size = skewed_literals(data);
    code_as_literals(data, size, &block);
    assert_int_equal(block.codes.of[4].bits, HW_HUFFMAN_MAX_BITS); /* else shorter than the rarest, by 3 */
    assert_int_equal(block.codes.of[0].bits, HW_HUFFMAN_MAX_BITS);
    assert_coded_like(&block, data, size);

    int limited = 0;
    for (int i = 0; i < 8; i++) {
        size = skewed_lengths(data);
        code_as_literals(data, size, &block);
        limited += longest_code(block.scratch.frequencies, HW_DEFLATE_LIST_SYMBOLS, HW_HUFFMAN_MAX_BITS) >
                   HW_DEFLATE_LIST_MAX_BITS;
        assert_coded_like(&block, data, size);
    }
    assert_true(limited);
}

TEST(gpu_writes_the_same_bytes_by_every_route)
{
    static const route routes[] = {{"pinned", HW_PINNED, HW_PINNED, POOLED, NULL},
                                   {"on the device", 0, 0, 3, NULL},
                                   {"in the least scratch", 0, PAGEABLE, 0, NULL}};
    seed = 9;
    trial t = begin_trial(10000, 2, true);
    while (t.count < COUNT(fillers))
        add_chunk(&t, fillers[t.count]);
    uLong first = 0;
    for (size_t i = 0; i <= COUNT(routes); i++) {
        assert_all_inflate(&t, i ? &routes[i - 1] : &from_host);
        uLong crc = 0;
        for (size_t k = 0; k < t.count; k++)
            crc = crc32(crc, t.chunks[k].stored, (uInt)t.chunks[k].stored_size);
        first = i ? first : crc;
        assert_int_equal(crc, first);
    }
    end_trial(&t);
}

TEST(gpu_keeps_only_what_it_codes_nearly_as_well_as_zlib)
{
    static const struct {
        filler *fill;
        uint32_t element_size;
        bool kept;
    } cases[] = {{noise, 4, true}, {few_values, 1, true}, {runs, 1, true},     {tiles, 1, true},
                 {wave, 4, true},  {words, 1, false},     {records, 1, false}, {zeros, 4, false}};
    seed = 10;
    for (size_t i = 0; i < COUNT(cases); i++) {
        trial t = begin_trial(4 * (size_t)BLOCK, cases[i].element_size, false);
        uint8_t *input = input_of(&t.plan, add_chunk(&t, cases[i].fill));
        run_kernels(&t, &hw_deflate_kernels, &from_host);
        assert_int_equal(t.chunks[0].status == H5WARP_OK, cases[i].kept);
        uLong zlib_size = compressBound(t.plan.input_size);
        uint8_t *by_zlib = allocate(zlib_size);
        assert_int_equal(compress2(by_zlib, &zlib_size, input, t.plan.input_size, 4), Z_OK);
        assert_in_range(t.chunks[0].stored_size, 0, zlib_size + zlib_size / 10);
        free(by_zlib);
        free(input);
        end_trial(&t);
    }
}

TEST(gpu_unshuffles_and_finds_a_wrong_checksum)
{
    static const route to_device = {"to the device", 0, PAGEABLE, POOLED, NULL};
    seed = 11;
    for (size_t i = 0; i < 4 * COUNT(element_sizes); i++) {
        uint32_t element_size = element_sizes[i / 4], size = 1 + below(40000);
        trial t = begin_trial(i & 2 ? size : HW_ROUND_UP(size, element_size), element_size, i & 1);
        uint8_t *expected = allocate(t.plan.raw_size);
        fillers[i % 3](expected, t.plan.raw_size);
        uint8_t *input = input_of(&t.plan, expected);
        while (t.count < 2) {
            add_chunk(&t, noise);
            memcpy(t.chunks[t.count - 1].stored, input, t.plan.input_size);
            t.chunks[t.count - 1].stored_size = t.plan.input_size;
        }
        ((uint8_t *)t.chunks[1].stored)[below(t.plan.input_size)] ^= 1;
        run_kernels(&t, &hw_unshuffle_kernels, &to_device);
        assert_int_equal(t.chunks[0].status, H5WARP_OK);
        assert_memory_equal(t.chunks[0].raw, expected, t.plan.raw_size);
        assert_int_equal(t.chunks[1].status, i & 1 ? H5WARP_ERROR_DAMAGED : H5WARP_OK);
        free(input);
        free(expected);
        end_trial(&t);
    }
}

/* ---- The coding that uses them ---- */

static hw_coding *coding_for(const trial *t, int level)
{
    hw_gzip_plan plan = {t->plan.raw_size, t->plan.input_size > t->plan.raw_size, t->plan.element_size,
                         level};
    h5warp_settings settings = {.size = sizeof settings, .backend = H5WARP_BACKEND_GPU};
    hw_coding *coding = NULL;
    assert_int_equal(hw_new_gzip_coding(&plan, &settings, &coding), H5WARP_OK);
    return coding;
}

static bool same_stream(const h5warp_chunk *a, const h5warp_chunk *b)
{
    return a->stored_size == b->stored_size && memcmp(a->stored, b->stored, a->stored_size) == 0;
}

TEST(gpu_leaves_high_levels_and_declined_chunks_to_libdeflate)
{
    seed = 12;
    trial t = begin_trial(20000, 4, true);
    add_chunk(&t, wave);
    add_chunk(&t, zeros);
    assert_all_inflate(&t, &from_host);
    for (int level = 0; level <= HW_GZIP_MAX_LEVEL; level++) {
        hw_coding *coding = coding_for(&t, level);
        h5warp_chunk chunks[2], by_host = {.stored = allocate(coding->stored_bound)};
        for (size_t i = 0; i < t.count; i++)
            chunks[i] = (h5warp_chunk){.raw = t.chunks[i].raw, .stored = allocate(coding->stored_bound)};
        assert_int_equal(hw_code_batch(coding, &(h5warp_batch){.chunks = chunks, .count = t.count}, true),
                         H5WARP_OK);
        for (size_t i = 0; i < t.count; i++) {
            assert_int_equal(coding->encode(coding, chunks[i].raw, by_host.stored, &by_host.stored_size),
                             H5WARP_OK);
            assert_true(
                same_stream(&chunks[i], i == 0 && level >= 1 && level <= 6 ? &t.chunks[i] : &by_host));
            free(chunks[i].stored);
        }
        free(by_host.stored);
        free(coding);
    }
    end_trial(&t);
}

TEST(gpu_finishes_what_the_host_inflates)
{
    enum { SIZE = 20000, CHUNKS = 4, WRONG_ADLER32 = 1, WRONG_FLETCHER32 = 2 };
    seed = 13;
    trial t = begin_trial(SIZE, 8, true);
    hw_coding *coding = coding_for(&t, 4);
    uint8_t *on_device = hw_gpu_alloc(0, (size_t)CHUNKS * SIZE), found[SIZE];
    assert_non_null(on_device);
    h5warp_chunk chunks[CHUNKS];
    for (size_t i = 0; i < CHUNKS; i++) {
        uint8_t *input = input_of(&t.plan, add_chunk(&t, copies));
        input[0] ^= i == WRONG_FLETCHER32;
        uLong size = hw_deflate_bound(&t.plan);
        assert_int_equal(compress(t.chunks[i].stored, &size, input, t.plan.input_size), Z_OK);
        ((uint8_t *)t.chunks[i].stored)[size - 1] ^= i == WRONG_ADLER32;
        chunks[i] = (h5warp_chunk){on_device + i * SIZE, t.chunks[i].stored, size, H5WARP_OK};
        free(input);
    }
    h5warp_batch batch = {.chunks = chunks, .count = CHUNKS, .raw_memory = H5WARP_DEVICE};
    assert_true(hw_decode_in_two_steps(coding, &batch, 0));
    for (size_t i = 0; i < CHUNKS; i++) {
        bool sound = i != WRONG_ADLER32 && i != WRONG_FLETCHER32;
        assert_int_equal(chunks[i].status, sound ? H5WARP_OK : H5WARP_ERROR_DAMAGED);
        assert_true(hw_gpu_copy(0, found, chunks[i].raw, SIZE, NULL));
        assert_true(!sound || memcmp(found, t.chunks[i].raw, SIZE) == 0);
    }
    assert_refused(hw_code_batch(coding, &batch, false), H5WARP_ERROR_DAMAGED, "gzip stream");
    batch = (h5warp_batch){.chunks = &chunks[WRONG_FLETCHER32], .count = 2, .raw_memory = H5WARP_DEVICE};
    assert_refused(hw_code_batch(coding, &batch, false), H5WARP_ERROR_DAMAGED, "Fletcher32");
    hw_gpu_free(on_device);
    free(coding);
    end_trial(&t);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(codes_are_complete_and_within_their_limit),
        cmocka_unit_test(every_length_and_distance_inflates),
        cmocka_unit_test(blocks_cover_the_input_once),
        cmocka_unit_test(gpu_deflates_empty_and_tiny_chunks),
        cmocka_unit_test(gpu_deflates_sizes_at_every_edge),
        cmocka_unit_test(gpu_shuffles_as_hdf5_does),
        cmocka_unit_test(gpu_matches_reach_exactly_a_window_back),
        cmocka_unit_test(gpu_limits_the_length_of_codes),
        cmocka_unit_test(gpu_writes_the_same_bytes_by_every_route),
        cmocka_unit_test(gpu_keeps_only_what_it_codes_nearly_as_well_as_zlib),
        cmocka_unit_test(gpu_unshuffles_and_finds_a_wrong_checksum),
        cmocka_unit_test(gpu_leaves_high_levels_and_declined_chunks_to_libdeflate),
        cmocka_unit_test(gpu_finishes_what_the_host_inflates),
    };
    return RUN_TESTS(tests, argc, argv);
}
