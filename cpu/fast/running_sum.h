/* Running sums in place, which no compiler vectorises by itself. The arrays are aligned, and padded to whole
 * vectors. */
#ifndef H5WARP_CPU_FAST_RUNNING_SUM_H
#define H5WARP_CPU_FAST_RUNNING_SUM_H

#include "base/inline.h"

#if VECTOR_BYTES > 16
#include <immintrin.h>
#elif VECTOR_BYTES == 16
#include <arm_neon.h>
#endif

static void running_sum_32(uint32_t *keys, size_t count)
{
#if VECTOR_BYTES == 64
    __m512i zero = _mm512_setzero_si512(), total = zero;
    for (size_t i = 0; i < count; i += 16) {
        __m512i sums = _mm512_load_si512(keys + i);
        sums = _mm512_add_epi32(sums, _mm512_alignr_epi32(sums, zero, 15));
        sums = _mm512_add_epi32(sums, _mm512_alignr_epi32(sums, zero, 14));
        sums = _mm512_add_epi32(sums, _mm512_alignr_epi32(sums, zero, 12));
        sums = _mm512_add_epi32(sums, _mm512_alignr_epi32(sums, zero, 8));
        _mm512_store_si512(keys + i, _mm512_add_epi32(sums, total));
        total = _mm512_add_epi32(total, _mm512_permutexvar_epi32(_mm512_set1_epi32(15), sums));
    }
#elif VECTOR_BYTES == 32
    __m256i total = _mm256_setzero_si256();
    for (size_t i = 0; i < count; i += 8) {
        __m256i sums = _mm256_load_si256((const __m256i *)(keys + i));
        sums = _mm256_add_epi32(sums, _mm256_slli_si256(sums, 4));
        sums = _mm256_add_epi32(sums, _mm256_slli_si256(sums, 8));
        __m256i halves = _mm256_shuffle_epi32(sums, 0xff);
        sums = _mm256_add_epi32(sums, _mm256_permute2x128_si256(halves, halves, 0x08));
        _mm256_store_si256((__m256i *)(keys + i), _mm256_add_epi32(sums, total));
        total = _mm256_add_epi32(total, _mm256_permutevar8x32_epi32(sums, _mm256_set1_epi32(7)));
    }
#elif VECTOR_BYTES == 16
    uint32x4_t zero = vdupq_n_u32(0), total = zero;
    for (size_t i = 0; i < count; i += 4) {
        uint32x4_t sums = vld1q_u32(keys + i);
        sums = vaddq_u32(sums, vextq_u32(zero, sums, 3));
        sums = vaddq_u32(sums, vextq_u32(zero, sums, 2));
        vst1q_u32(keys + i, vaddq_u32(sums, total));
        total = vaddq_u32(total, vdupq_laneq_u32(sums, 3));
    }
#else
    uint32_t total = 0;
    for (size_t i = 0; i < count; i++)
        keys[i] = total += keys[i];
#endif
}

/* A cycle for 8 bytes is fast enough. */
static void running_sum_64(uint64_t *keys, size_t count)
{
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++)
        keys[i] = total += keys[i];
}

#endif
