/* The vector primitives in AVX2. The headers that use them, here at the end, say what each one does. */
#include "cpu/v1/loops/coder.h"

#include <immintrin.h>

#define SHORTCUTS true
#define WIDTH 8
#define IN_REGISTER "+x"
typedef uint32_t lanes __attribute__((vector_size(4 * WIDTH)));
typedef int32_t signed_lanes __attribute__((vector_size(4 * WIDTH)));
typedef float floats __attribute__((vector_size(4 * WIDTH)));

#include "cpu/v1/loops/shuffles.h"

HW_HOT __m256i load_bytes(const uint8_t *bytes)
{
    return _mm256_loadu_si256((const __m256i *)bytes);
}

HW_HOT __m256i load_twice(const uint8_t *bytes)
{
    return _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)bytes));
}

HW_HOT void look_up(const uint8_t *of_context, const uint8_t *contexts, uint8_t *tables)
{
    __m256i index = load_bytes(contexts);
    __m256i low = _mm256_shuffle_epi8(load_twice(of_context), index);
    __m256i high = _mm256_shuffle_epi8(load_twice(of_context + 16), index);
    _mm256_storeu_si256((__m256i *)tables, _mm256_blendv_epi8(low, high, _mm256_slli_epi16(index, 3)));
}

HW_HOT void make_history(const uint8_t *sizes, uint8_t *entries)
{
    __m256i own = load_bytes(sizes), swapped = _mm256_permute2x128_si256(own, own, 1);
    __m256i left =
        _mm256_blendv_epi8(_mm256_alignr_epi8(own, swapped, 15), own, _mm256_set_epi64x(0, 0, 0, 0xff));
    __m256i right =
        _mm256_blendv_epi8(_mm256_alignr_epi8(swapped, own, 1), own, _mm256_set_epi64x(INT64_MIN, 0, 0, 0));
    _mm256_storeu_si256((__m256i *)entries,
                        _mm256_add_epi8(_mm256_add_epi8(left, right), _mm256_add_epi8(own, own)));
}

HW_HOT lanes widen(const uint8_t *bytes)
{
    return (lanes)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)bytes));
}

HW_HOT void narrow(const lanes *all, uint8_t *bytes)
{
    __m256i packed = _mm256_packus_epi16(_mm256_packus_epi32((__m256i)all[0], (__m256i)all[1]),
                                         _mm256_packus_epi32((__m256i)all[2], (__m256i)all[3]));
    _mm256_storeu_si256((__m256i *)bytes,
                        _mm256_permutevar8x32_epi32(packed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
}

HW_HOT lanes gather(const uint32_t *table, lanes indices)
{
    return (lanes)_mm256_i32gather_epi32((const int *)table, (__m256i)indices, 4);
}

HW_HOT lanes permute(lanes values, lanes indices)
{
    return (lanes)_mm256_permutevar8x32_epi32((__m256i)values, (__m256i)indices);
}

HW_HOT lanes gather_fours(const uint32_t *table, lanes indices)
{
    lanes within = indices - (lanes)_mm256_shuffle_epi32((__m256i)indices, 0);
    lanes low = permute((lanes)load_bytes((const uint8_t *)(table + indices[0])), within);
    lanes high = permute((lanes)load_bytes((const uint8_t *)(table + indices[4])), within);
    return (lanes)_mm256_blend_epi32((__m256i)low, (__m256i)high, 0xf0);
}

HW_HOT lanes running_sums(lanes values)
{
    values += (lanes)_mm256_slli_si256((__m256i)values, 4);
    values += (lanes)_mm256_slli_si256((__m256i)values, 8);
    __m256i halves = _mm256_shuffle_epi32((__m256i)values, 0xff);
    return values + (lanes)_mm256_permute2x128_si256(halves, halves, 0x08);
}

HW_HOT lanes every_other(const int32_t *values)
{
    __m256 mixed = _mm256_shuffle_ps(_mm256_loadu_ps((const float *)values),
                                     _mm256_loadu_ps((const float *)values + WIDTH), 0x88);
    return (lanes)_mm256_permute4x64_epi64((__m256i)mixed, 0xd8);
}

HW_HOT lanes least(lanes a, lanes b)
{
    return (lanes)_mm256_min_epi32((__m256i)a, (__m256i)b);
}

HW_HOT lanes greatest(lanes a, lanes b)
{
    return (lanes)_mm256_max_epi32((__m256i)a, (__m256i)b);
}

HW_HOT bool any_above(const uint8_t *tokens, uint8_t limit)
{
    return _mm256_movemask_epi8(_mm256_cmpgt_epi8(load_bytes(tokens), _mm256_set1_epi8((char)limit))) != 0;
}

HW_HOT size_t chosen(lanes mask)
{
    return (unsigned)_mm256_movemask_ps((__m256)mask);
}

HW_HOT size_t keep(lanes values, lanes mask, uint32_t *to)
{
    _mm256_storeu_si256((__m256i *)to, (__m256i)permute(values, widen(chosen_lanes[chosen(mask)])));
    return (size_t)__builtin_popcountl(chosen(mask));
}

HW_HOT void emit(coder *c, lanes states, lanes mask)
{
    __m256i low = (__m256i)(states & 0xffff);
    __m128i words = _mm_packus_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1));
    _mm_storeu_si128((__m128i *)c->out - 1,
                     _mm_shuffle_epi8(words, _mm_load_si128((const __m128i *)compact_words[chosen(mask)])));
    c->out -= 2 * (size_t)__builtin_popcountl(chosen(mask));
}

HW_HOT lanes refill(const uint8_t **in, lanes states)
{
    lanes mask = (lanes)((states >> 16) == 0);
    __m256i words = _mm256_shuffle_epi8(load_twice(*in), load_bytes(expand_words[chosen(mask)]));
    *in += 2 * (size_t)__builtin_popcountl(chosen(mask));
    return (states << (mask & 16)) | (lanes)words;
}

#include "cpu/v1/loops/vectors.h"

#include "cpu/v1/loops/vector_runs.h"
#include "cpu/v1/loops/vector_steps.h"
#include "cpu/v1/loops/vector_tails.h"
