/* The vector primitives in AVX-512. The headers that use them, here at the end, say what each one does. */
#include "cpu/v1/loops/coder.h"

#include <immintrin.h>

#define SHORTCUTS true
#define WIDTH 16
#define IN_REGISTER "+v"
typedef uint32_t lanes __attribute__((vector_size(4 * WIDTH)));
typedef int32_t signed_lanes __attribute__((vector_size(4 * WIDTH)));
typedef float floats __attribute__((vector_size(4 * WIDTH)));

HW_HOT __m256i load_bytes(const uint8_t *bytes)
{
    return _mm256_loadu_si256((const __m256i *)bytes);
}

HW_HOT void look_up(const uint8_t *of_context, const uint8_t *contexts, uint8_t *tables)
{
    _mm256_storeu_si256((__m256i *)tables,
                        _mm256_permutexvar_epi8(load_bytes(contexts), load_bytes(of_context)));
}

HW_HOT void make_history(const uint8_t *sizes, uint8_t *entries)
{
    static const uint8_t neighbours[HW_LANES + 2] = {0,  0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                                     11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22,
                                                     23, 24, 25, 26, 27, 28, 29, 30, 31, 31};
    __m256i own = load_bytes(sizes), left = _mm256_permutexvar_epi8(load_bytes(neighbours), own),
            right = _mm256_permutexvar_epi8(load_bytes(neighbours + 2), own);
    _mm256_storeu_si256((__m256i *)entries,
                        _mm256_add_epi8(_mm256_add_epi8(left, right), _mm256_add_epi8(own, own)));
}

HW_HOT __m512i under_line(__m512i contexts, __m512i sums, short offset, int shift)
{
    __m512i line = _mm512_srli_epi16(_mm512_add_epi16(sums, _mm512_set1_epi16(offset)), shift);
    return _mm512_min_epu16(contexts, line);
}

/* hw_context of 32 sums. Left to itself, the compiler would use only 32-byte vectors here. */
HW_HOT void wide_contexts(const uint8_t *a, const uint8_t *b, const uint8_t *c, uint8_t *contexts)
{
    __m512i sums = _mm512_add_epi16(_mm512_cvtepu8_epi16(load_bytes(a)), _mm512_cvtepu8_epi16(load_bytes(b)));
    sums = _mm512_add_epi16(sums, _mm512_cvtepu8_epi16(load_bytes(c)));
    __m512i least = under_line(_mm512_set1_epi16(HW_CONTEXTS - 1), sums, 1, 1);
    least = under_line(least, sums, 7, 2);
    least = under_line(least, sums, 28, 3);
    least = under_line(least, sums, 116, 4);
    least = under_line(least, sums, 432, 5);
    _mm256_storeu_si256((__m256i *)contexts, _mm512_cvtepi16_epi8(least));
}

HW_HOT lanes widen(const uint8_t *bytes)
{
    return (lanes)_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)bytes));
}

HW_HOT void narrow(const lanes *all, uint8_t *bytes)
{
    const lanes lowest = (lanes){0, 1, 2, 3, 4, 5, 6, 7} * 0x10101010 + 0x0c080400;
    __m512i packed = _mm512_permutex2var_epi8((__m512i)all[0], (__m512i)lowest, (__m512i)all[1]);
    _mm256_storeu_si256((__m256i *)bytes, _mm512_castsi512_si256(packed));
}

HW_HOT lanes gather(const uint32_t *table, lanes indices)
{
    return (lanes)_mm512_i32gather_epi32((__m512i)indices, table, 4);
}

HW_HOT __m512i load_halves(const uint32_t *low, const uint32_t *high)
{
    return _mm512_inserti64x4(_mm512_castsi256_si512(load_bytes((const uint8_t *)low)),
                              load_bytes((const uint8_t *)high), 1);
}

HW_HOT lanes gather_fours(const uint32_t *table, lanes indices)
{
    const lanes starts = {0, 0, 0, 0, 8, 8, 8, 8, 16, 16, 16, 16, 24, 24, 24, 24};
    lanes within = indices - (lanes)_mm512_shuffle_epi32((__m512i)indices, 0) + starts;
    return (lanes)_mm512_permutex2var_epi32(load_halves(table + indices[0], table + indices[4]),
                                            (__m512i)within,
                                            load_halves(table + indices[8], table + indices[12]));
}

HW_HOT lanes permute(lanes values, lanes indices)
{
    return (lanes)_mm512_permutexvar_epi32((__m512i)indices, (__m512i)values);
}

HW_HOT lanes running_sums(lanes values)
{
    const __m512i zero = _mm512_setzero_si512();
    values += (lanes)_mm512_alignr_epi32((__m512i)values, zero, 15);
    values += (lanes)_mm512_alignr_epi32((__m512i)values, zero, 14);
    values += (lanes)_mm512_alignr_epi32((__m512i)values, zero, 12);
    return values + (lanes)_mm512_alignr_epi32((__m512i)values, zero, 8);
}

HW_HOT lanes every_other(const int32_t *values)
{
    const lanes evens = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};
    return (lanes)_mm512_permutex2var_epi32(_mm512_loadu_si512(values), (__m512i)evens,
                                            _mm512_loadu_si512(values + WIDTH));
}

HW_HOT lanes least(lanes a, lanes b)
{
    return (lanes)_mm512_min_epi32((__m512i)a, (__m512i)b);
}

HW_HOT lanes greatest(lanes a, lanes b)
{
    return (lanes)_mm512_max_epi32((__m512i)a, (__m512i)b);
}

HW_HOT bool any_above(const uint8_t *tokens, uint8_t limit)
{
    return _mm256_movemask_epi8(_mm256_cmpgt_epi8(load_bytes(tokens), _mm256_set1_epi8((char)limit))) != 0;
}

HW_HOT __mmask16 chosen(lanes mask)
{
    return _mm512_movepi32_mask((__m512i)mask);
}

/* Compressing and expanding merge into their input here. With zeroing, AMD's processors wait for the last
 * value of the register that they overwrite. */
HW_HOT __m512i compressed(lanes values, lanes mask)
{
    return _mm512_mask_compress_epi32((__m512i)values, chosen(mask), (__m512i)values);
}

HW_HOT size_t keep(lanes values, lanes mask, uint32_t *to)
{
    _mm512_storeu_si512(to, compressed(values, mask));
    return (size_t)__builtin_popcount(chosen(mask));
}

HW_HOT void emit(coder *c, lanes states, lanes mask)
{
    size_t count = (size_t)__builtin_popcount(chosen(mask));
    __m256i words = _mm512_cvtepi32_epi16(compressed(states, mask));
    c->out -= 2 * count;
    _mm256_mask_storeu_epi16(c->out, (__mmask16)((1U << count) - 1), words);
}

HW_HOT lanes refill(const uint8_t **in, lanes states)
{
    __mmask16 low = _mm512_cmplt_epu32_mask((__m512i)states, _mm512_set1_epi32(HW_STATE_FLOOR));
    __m512i words = _mm512_cvtepu16_epi32(load_bytes(*in));
    words = _mm512_mask_expand_epi32(words, low, words);
    *in += 2 * (size_t)__builtin_popcount(low);
    return (lanes)_mm512_mask_or_epi32((__m512i)states, low, (__m512i)(states << 16), words);
}

#include "cpu/v1/loops/vectors.h"

#include "cpu/v1/loops/vector_runs.h"
#include "cpu/v1/loops/vector_steps.h"
#include "cpu/v1/loops/vector_tails.h"
