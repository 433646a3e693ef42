/* Small helpers for bits, bytes and bounds, and the macros with which a header compiles as both C11 and CUDA.
 */
#ifndef H5WARP_BASE_INLINE_H
#define H5WARP_BASE_INLINE_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "h5warp needs a little-endian processor"
#endif
#if __FLT_EVAL_METHOD__ == 2
#error "h5warp needs each floating-point step to round once; on 32-bit x86, add -msse2 -mfpmath=sse"
#endif

/* HW_HOT is for per-value code, whose constant arguments must fold. */
#ifdef __CUDACC__
#define HW_INLINE static __host__ __device__ inline
#define HW_HOT static __host__ __device__ __forceinline__
#else
#define HW_INLINE static inline
#define HW_HOT static inline __attribute__((always_inline))
#endif

#ifdef __CUDA_ARCH__
#define HW_ON_GPU
#define HW_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define HW_UNROLL
#else
#define HW_UNROLL _Pragma("GCC unroll 64")
#endif

#define HW_MIN(a, b) ((a) < (b) ? (a) : (b))
#define HW_MAX(a, b) ((a) > (b) ? (a) : (b))
#define HW_CLAMP(x, low, high) HW_MIN(HW_MAX(x, low), high)
#define HW_DIVIDE_UP(a, b) (((a) + (b)-1) / (b))
#define HW_ROUND_UP(a, b) (HW_DIVIDE_UP(a, b) * (b))

HW_HOT int hw_bit_length(uint64_t x)
{
#ifdef __CUDA_ARCH__
    return 64 - __clzll((long long)x);
#else
    return x ? 64 - __builtin_clzll(x) : 0;
#endif
}

HW_HOT int hw_bit_length32(uint32_t x)
{
#ifdef __CUDA_ARCH__
    return 32 - __clz((int)x);
#else
    return x ? 32 - __builtin_clz(x) : 0;
#endif
}

/* 0 for 0. */
HW_HOT int hw_trailing_zeros(uint64_t x)
{
    return x ? hw_bit_length(x & (0 - x)) - 1 : 0;
}

HW_HOT uint64_t hw_low_mask(int bits)
{
    return bits >= 64 ? ~(uint64_t)0 : ((uint64_t)1 << bits) - 1;
}

/* 0, -1, 1, -2, ... become 0, 1, 2, 3, ... */
HW_HOT uint32_t hw_zigzag(int32_t x)
{
    return ((uint32_t)x << 1) ^ (uint32_t)(x >> 31);
}

HW_HOT int32_t hw_unzigzag(uint32_t x)
{
    return (int32_t)((x >> 1) ^ (0 - (x & 1)));
}

HW_HOT uint32_t hw_bits_of_float(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

HW_HOT float hw_float_of_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

HW_HOT uint64_t hw_bits_of_double(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

HW_HOT double hw_double_of_bits(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

HW_HOT uint64_t hw_load(const uint8_t *bytes, int size)
{
    uint64_t value = 0;
    for (int i = 0; i < size; i++)
        value |= (uint64_t)bytes[i] << (8 * i);
    return value;
}

HW_HOT void hw_store(uint8_t *bytes, uint64_t value, int size)
{
    for (int i = 0; i < size; i++)
        bytes[i] = (uint8_t)(value >> (8 * i));
}

HW_HOT uint64_t hw_swap_bytes(uint64_t value, int size)
{
    uint64_t swapped = 0;
    for (int i = 0; i < size; i++)
        swapped = swapped << 8 | ((value >> (8 * i)) & 0xff);
    return swapped;
}

#endif
