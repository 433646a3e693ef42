/* Bit planes with AVX-512, where one instruction transposes 8 bytes and another gathers them from any words.
 * A vector holds two groups of 4-byte residuals, or one of 8-byte ones. */
#ifndef H5WARP_CPU_FAST_PLANES_AVX512_H
#define H5WARP_CPU_FAST_PLANES_AVX512_H

#include "cpu/fast/fast.h"

#include <immintrin.h>

/* The byte order in which each 8 bytes have one level of a group, or with `back`, in which they return. The
 * transposition takes its 8 bytes in reverse. */
HW_HOT __m512i order_of_levels(size_t key_bytes, bool back)
{
    _Alignas(64) uint8_t order[64];
    HW_UNROLL
    for (size_t i = 0; i < 64; i++) {
        size_t group = i - i % (8 * key_bytes), within = i % (8 * key_bytes);
        order[i] = (uint8_t)(group + (back ? within % key_bytes * 8 + within / key_bytes
                                           : (7 - within % 8) * key_bytes + within / 8));
    }
    return _mm512_load_si512(order);
}

HW_HOT __m512i transposed(__m512i reversed_bytes)
{
    return _mm512_gf2p8affine_epi64_epi8(_mm512_set1_epi64((long long)0x8040201008040201), reversed_bytes, 0);
}

/* Turns a vector of residuals into planes, in place, and sets its groups' widths. */
HW_HOT void make_planes(void *residuals, size_t key_bytes, __m512i order, uint8_t *widths)
{
    __m512i planes = transposed(_mm512_permutexvar_epi8(order, _mm512_load_si512(residuals)));
    _mm512_store_si512(residuals, planes);
    uint64_t used = _mm512_test_epi8_mask(planes, planes);
    widths[0] = (uint8_t)(key_bytes == 8 ? 64 - _lzcnt_u64(used) : 32 - _lzcnt_u32((uint32_t)used));
    if (key_bytes == 4)
        widths[1] = (uint8_t)(32 - _lzcnt_u32((uint32_t)(used >> 32)));
}

HW_HOT __m256i load_planes(const uint8_t *in, size_t width)
{
    return _mm256_and_si256(_mm256_loadu_si256((const __m256i *)in),
                            _mm256_loadu_si256((const __m256i *)mask_of(width)));
}

HW_HOT const uint8_t *unpack_vector(const uint8_t *in, const uint8_t *widths, size_t key_bytes, __m512i order,
                                    bool zigzag, void *residuals)
{
    const __m512i reversal = _mm512_broadcast_i32x4(_mm_set_epi64x(0x08090a0b0c0d0e0f, 0x0001020304050607));
    size_t first = widths[0], second = key_bytes == 4 ? widths[1] : 0;
    __m512i planes = key_bytes == 8
                         ? _mm512_and_si512(_mm512_loadu_si512(in), _mm512_loadu_si512(mask_of(first)))
                         : _mm512_inserti64x4(_mm512_castsi256_si512(load_planes(in, first)),
                                              load_planes(in + first, second), 1);
    __m512i own = _mm512_permutexvar_epi8(order, transposed(_mm512_shuffle_epi8(planes, reversal)));
    if (zigzag && key_bytes == 4)
        own = _mm512_xor_si512(_mm512_srli_epi32(own, 1), _mm512_srai_epi32(_mm512_slli_epi32(own, 31), 31));
    else if (zigzag)
        own = _mm512_xor_si512(_mm512_srli_epi64(own, 1), _mm512_srai_epi64(_mm512_slli_epi64(own, 63), 63));
    _mm512_store_si512(residuals, own);
    return in + first + second;
}

#endif
