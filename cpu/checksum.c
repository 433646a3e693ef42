/* CRC-32C on the CPU, with the processor's instruction where it has one, and on several threads for a
 * large chunk. */
#include "cpu/checksum.h"

#include "base/os.h"
#include "base/threads.h"
#include "cpu/instruction_set.h"
#include "format/crc.h"
#include "format/frame.h"

#include <pthread.h>
#include <stdatomic.h>

#if defined(__x86_64__)
#include <immintrin.h>
#define CRC_TARGET __attribute__((target("sse4.2,crc32")))
#define CRC_WORD(crc, word) (uint32_t) _mm_crc32_u64(crc, word)
#elif defined(__aarch64__) && defined(__clang__)
#define CRC_TARGET __attribute__((target("crc")))
#define CRC_WORD(crc, word) __builtin_arm_crc32cd(crc, word)
#elif defined(__aarch64__)
#include <arm_acle.h>
#define CRC_TARGET __attribute__((target("+crc")))
#define CRC_WORD(crc, word) __crc32cd(crc, word)
#endif

/* A thread takes a piece, and within it three chains at a time. Both are long enough that combining their
 * checksums costs little, and a chain is short enough for small chunks to have some. */
enum { PIECE_BYTES = 384 << 10, CHAIN_BYTES = 512 };

static uint32_t byte_table[256];
static uint32_t chain_tables[4][256]; /* each byte of a register, after a chain of zeros */
static bool has_instruction;

/* With AVX-512, four vectors at a time are "folded" by carry-less multiplication onto the four that follow.
 */
enum { VECTOR_BYTES = 64, FOLDED_VECTORS = 4, FOLDED_BYTES = FOLDED_VECTORS * VECTOR_BYTES };

/* For each half of 16 bytes, what moves it on by a vector, and by all the vectors. */
static uint64_t vector_factors[2], fold_factors[2];

/* The product of two reflected numbers is one bit short, and each factor lies 32 bits below the top. */
static void make_factors(uint64_t distance, uint64_t factors[2])
{
    factors[0] = hw_crc_shift(hw_crc_factor(distance + 3), 7);
    factors[1] = hw_crc_shift(hw_crc_factor(distance - 5), 7);
}

static void make_tables(void)
{
    has_instruction = hw_has_crc32c_instruction();
    for (uint32_t i = 0; i < 256; i++)
        byte_table[i] = hw_crc_shift(i, 8);
    make_factors(VECTOR_BYTES, vector_factors);
    make_factors(FOLDED_BYTES, fold_factors);
    uint32_t factor = hw_crc_factor(CHAIN_BYTES);
    for (uint32_t i = 0; i < 4 * 256; i++)
        chain_tables[i / 256][i % 256] = hw_crc_multiply(i % 256 << (i / 256 * 8), factor);
}

static uint32_t update_by_bytes(uint32_t crc, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        crc = (crc >> 8) ^ byte_table[(crc ^ bytes[i]) & 0xff];
    return crc;
}

#ifdef CRC_TARGET
static uint64_t word_at(const uint8_t *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static uint32_t skip_chain(uint32_t crc)
{
    return chain_tables[0][crc & 0xff] ^ chain_tables[1][(crc >> 8) & 0xff] ^
           chain_tables[2][(crc >> 16) & 0xff] ^ chain_tables[3][crc >> 24];
}

/* Three independent chains at once hide the instruction's latency. */
CRC_TARGET static uint32_t update_by_words(uint32_t crc, const uint8_t *bytes, size_t size)
{
    const size_t chain = CHAIN_BYTES;
    for (; size >= 3 * chain; bytes += 3 * chain, size -= 3 * chain) {
        uint32_t second = 0, third = 0;
        for (size_t i = 0; i < chain; i += 8) {
            crc = CRC_WORD(crc, word_at(bytes + i));
            second = CRC_WORD(second, word_at(bytes + chain + i));
            third = CRC_WORD(third, word_at(bytes + 2 * chain + i));
        }
        crc = skip_chain(skip_chain(crc) ^ second) ^ third;
    }
    for (; size >= 8; bytes += 8, size -= 8)
        crc = CRC_WORD(crc, word_at(bytes));
    return update_by_bytes(crc, bytes, size);
}
#endif

#ifdef __x86_64__
#define FOLD_TARGET __attribute__((target("avx512f,vpclmulqdq")))

FOLD_TARGET static __m512i fold(__m512i sums, const uint64_t factors[2], __m512i next)
{
    __m512i both = _mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)factors));
    return _mm512_clmulepi64_epi128(sums, both, 0x00) ^ _mm512_clmulepi64_epi128(sums, both, 0x11) ^ next;
}

/* Reduces a multiple of FOLDED_BYTES to one vector, whose checksum from a register of 0 is the same. */
FOLD_TARGET static void fold_all(uint32_t crc, const uint8_t *bytes, size_t size, uint8_t *rest)
{
    __m512i sums[FOLDED_VECTORS];
    HW_UNROLL
    for (size_t i = 0; i < FOLDED_VECTORS; i++)
        sums[i] = _mm512_loadu_si512(bytes + i * VECTOR_BYTES);
    sums[0] ^= _mm512_maskz_set1_epi32(1, (int)crc);
    for (size_t first = FOLDED_BYTES; first < size; first += FOLDED_BYTES) {
        HW_UNROLL
        for (size_t i = 0; i < FOLDED_VECTORS; i++)
            sums[i] = fold(sums[i], fold_factors, _mm512_loadu_si512(bytes + first + i * VECTOR_BYTES));
    }
    HW_UNROLL
    for (size_t i = 1; i < FOLDED_VECTORS; i++)
        sums[0] = fold(sums[0], vector_factors, sums[i]);
    _mm512_storeu_si512(rest, sums[0]);
}
#endif

static uint32_t update(uint32_t crc, const uint8_t *bytes, size_t size)
{
#ifdef __x86_64__
    if (size >= FOLDED_BYTES && hw_current_instruction_set() == HW_WIDE_VECTOR) {
        uint8_t rest[VECTOR_BYTES];
        size_t folded = size - size % FOLDED_BYTES;
        fold_all(crc, bytes, folded, rest);
        return update_by_words(update_by_words(0, rest, sizeof rest), bytes + folded, size - folded);
    }
#endif
#ifdef CRC_TARGET
    if (has_instruction)
        return update_by_words(crc, bytes, size);
#endif
    return update_by_bytes(crc, bytes, size);
}

typedef struct checksum_job {
    const uint8_t *bytes;
    size_t size;
    atomic_uint_least32_t sum;
} checksum_job;

static void sum_piece(void *context, size_t piece)
{
    checksum_job *job = context;
    size_t start = piece * PIECE_BYTES, end = HW_MIN(start + PIECE_BYTES, job->size);
    uint32_t crc = update(piece ? 0 : HW_CRC_START, job->bytes + start, end - start);
    atomic_fetch_xor(&job->sum, hw_crc_multiply(crc, hw_crc_factor(job->size - end)));
}

uint32_t hw_crc32c(const void *bytes, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_tables);
    if (size <= 2 * (size_t)PIECE_BYTES)
        return ~update(HW_CRC_START, bytes, size);
    checksum_job job = {bytes, size, 0};
    hw_parallel(HW_DIVIDE_UP(size, PIECE_BYTES), sum_piece, &job);
    return ~atomic_load(&job.sum);
}

size_t hw_seal(uint8_t *stored, size_t size)
{
    hw_store(stored + size, hw_crc32c(stored, size), HW_CRC_SIZE);
    return size + HW_CRC_SIZE;
}
