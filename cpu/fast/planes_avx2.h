/* Bit planes with AVX2, for strips of 4-byte residuals that need more than two of their bytes. A vector holds
 * a group. */
#ifndef H5WARP_CPU_FAST_PLANES_AVX2_H
#define H5WARP_CPU_FAST_PLANES_AVX2_H

#include "cpu/fast/fast.h"

#include <immintrin.h>

HW_HOT __m256i swap_bits(__m256i x, int distance, long long which)
{
    __m256i moved = (x ^ _mm256_srli_epi64(x, distance)) & _mm256_set1_epi64x(which);
    return x ^ moved ^ _mm256_slli_epi64(moved, distance);
}

/* hw_transpose_bits. */
HW_HOT __m256i transposed(__m256i x)
{
    return swap_bits(swap_bits(swap_bits(x, 7, 0x00aa00aa00aa00aa), 14, 0x0000cccc0000cccc), 28, 0xf0f0f0f0);
}

/* In each half of the vector, byte i of word j changes places with byte j of word i. */
HW_HOT __m256i transposed_bytes(__m256i x)
{
    return _mm256_shuffle_epi8(
        x, _mm256_broadcastsi128_si256(_mm_set_epi64x(0x0f0b07030e0a0602, 0x0d0905010c080400)));
}

HW_HOT uint8_t *pack_wide_strip(const uint32_t *residuals, uint8_t *widths, uint8_t *out)
{
    const __m256i halves_together = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    _Alignas(32) uint8_t planes[HW_FAST_STRIP / HW_FAST_GROUP][sizeof(__m256i)];
    for (size_t group = 0; group < HW_FAST_STRIP / HW_FAST_GROUP; group++) {
        __m256i own = transposed_bytes(_mm256_load_si256((const __m256i *)residuals + group));
        _mm256_store_si256((__m256i *)planes[group],
                           transposed(_mm256_permutevar8x32_epi32(own, halves_together)));
    }
    for (size_t group = 0; group < HW_FAST_STRIP / HW_FAST_GROUP; group++) {
        __m256i own = _mm256_load_si256((const __m256i *)planes[group]);
        uint32_t width =
            32 - _lzcnt_u32(~(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(own, _mm256_setzero_si256())));
        _mm256_storeu_si256((__m256i *)out, own);
        widths[group] = (uint8_t)width;
        out += width;
    }
    return out;
}

HW_HOT const uint8_t *unpack_wide_strip(const uint8_t *in, const uint8_t *widths, bool zigzag,
                                        uint32_t *residuals)
{
    const __m256i halves_apart = _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7);
    for (size_t group = 0; group < HW_FAST_STRIP / HW_FAST_GROUP; group++) {
        size_t width = widths[group];
        __m256i planes =
            _mm256_loadu_si256((const __m256i *)in) & _mm256_loadu_si256((const __m256i *)mask_of(width));
        _mm256_store_si256((__m256i *)residuals + group, transposed(planes));
        in += width;
    }
    for (size_t group = 0; group < HW_FAST_STRIP / HW_FAST_GROUP; group++) {
        __m256i own = _mm256_load_si256((const __m256i *)residuals + group);
        own = transposed_bytes(_mm256_permutevar8x32_epi32(own, halves_apart));
        if (zigzag)
            own = _mm256_srli_epi32(own, 1) ^ _mm256_srai_epi32(_mm256_slli_epi32(own, 31), 31);
        _mm256_store_si256((__m256i *)residuals + group, own);
    }
    return in;
}

#endif
