/* Lets one function serve both back ends. On the GPU, all the threads of a thread block call it together
 * and divide its loops among them. On the CPU one thread runs it, as a block of one. Its scratch memory is
 * shared by the block, and its sums are of integers, so the number of threads cannot change the result.
 *
 * A comment that starts "By a thread block" or "By a warp" marks such a function. */
#ifndef H5WARP_FORMAT_THREAD_BLOCK_H
#define H5WARP_FORMAT_THREAD_BLOCK_H

#include "base/inline.h"

/* HW_EACH is a loop whose iterations are divided among the block's threads. HW_FIRST_THREAD picks one
 * thread for serial work, and HW_SYNC waits for them all. */
#ifdef HW_ON_GPU
#define HW_EACH(i, count) for (uint32_t i = threadIdx.x; i < (uint32_t)(count); i += blockDim.x)
#define HW_FIRST_THREAD (threadIdx.x == 0)
#define HW_SYNC() __syncthreads()
/* Into how many parts to cut a task, so that a block's threads all have work. The CPU does not cut it. */
#define HW_SPLIT(parts) (parts)
#else
// NOLINTNEXTLINE(bugprone-macro-parentheses): `i` is declared here
#define HW_EACH(i, count) for (uint32_t i = 0; i < (uint32_t)(count); i++)
#define HW_FIRST_THREAD true
#define HW_SYNC() ((void)0)
#define HW_SPLIT(parts) 1
#endif

/* These are atomic among a block's threads. On the CPU, only one thread uses the sum. */
HW_HOT void hw_atomic_add(int32_t *sum, int32_t value)
{
#ifdef HW_ON_GPU
    if (value)
        atomicAdd(sum, value);
#else
    *sum += value;
#endif
}

HW_HOT void hw_atomic_add64(int64_t *sum, int64_t value)
{
#ifdef HW_ON_GPU
    atomicAdd((unsigned long long *)sum, (unsigned long long)value);
#else
    *sum += value;
#endif
}

HW_HOT void hw_atomic_max(int32_t *greatest, int32_t value)
{
#ifdef HW_ON_GPU
    atomicMax(greatest, value);
#else
    *greatest = HW_MAX(*greatest, value);
#endif
}

/* Returns what the place held. */
HW_HOT int32_t hw_atomic_or(int32_t *place, int32_t bits)
{
#ifdef HW_ON_GPU
    return atomicOr(place, bits);
#else
    int32_t held = *place;
    *place |= bits;
    return held;
#endif
}

/* For a value that one thread may write while others read it, where either result will do. */
HW_HOT int32_t hw_relaxed_load(const int32_t *place)
{
#ifdef __CUDACC__
    return *place;
#else
    return __atomic_load_n(place, __ATOMIC_RELAXED);
#endif
}

HW_HOT void hw_relaxed_store(int32_t *place, int32_t value) // NOLINT(readability-non-const-parameter)
{
#ifdef __CUDACC__
    *place = value;
#else
    __atomic_store_n(place, value, __ATOMIC_RELAXED);
#endif
}

/* A warp is 32 threads of a block that run in step; on the CPU, it is again the one thread.
 * HW_EACH_BY_WARP gives each iteration to a whole warp. */
#ifdef HW_ON_GPU
#define HW_WARP_SIZE 32U
#define HW_WARP_LANE (threadIdx.x % HW_WARP_SIZE)
#define HW_EACH_BY_WARP(i, count)                                                                            \
    for (uint32_t i = threadIdx.x / HW_WARP_SIZE; i < (uint32_t)(count); i += blockDim.x / HW_WARP_SIZE)
/* As HW_EACH, but consecutive iterations go to different warps. Use it for long tasks that branch, which
 * within one warp would run one after another. */
#define HW_EACH_ACROSS_WARPS(i, count)                                                                       \
    for (uint32_t i = threadIdx.x / HW_WARP_SIZE + HW_WARP_LANE * (blockDim.x / HW_WARP_SIZE);               \
         i < (uint32_t)(count); i += blockDim.x)
#else
#define HW_WARP_SIZE 1U
#define HW_WARP_LANE 0U
#define HW_EACH_BY_WARP HW_EACH
#define HW_EACH_ACROSS_WARPS HW_EACH
#endif

/* Divides `count` items, a multiple of 32, among a warp's lanes in consecutive runs. `i` is the item, and
 * `k` counts the lane's own items from 0. */
// NOLINTBEGIN(bugprone-macro-parentheses): `k` and `i` are declared here
#define HW_EACH_IN_WARP(k, i, count)                                                                         \
    for (uint32_t k = 0, i = HW_WARP_LANE * ((count) / HW_WARP_SIZE); k < (count) / HW_WARP_SIZE; k++, i++)
// NOLINTEND(bugprone-macro-parentheses)

HW_HOT uint32_t hw_warp_sum(uint32_t value)
{
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    value = __reduce_add_sync(~0U, value);
#elif defined(HW_ON_GPU)
    for (uint32_t gap = 1; gap < HW_WARP_SIZE; gap *= 2)
        value += __shfl_xor_sync(~0U, value, gap);
#endif
    return value;
}

HW_HOT uint32_t hw_warp_max(uint32_t value)
{
#ifdef HW_ON_GPU
    for (uint32_t gap = 1; gap < HW_WARP_SIZE; gap *= 2) {
        uint32_t other = __shfl_xor_sync(~0U, value, gap);
        value = HW_MAX(value, other);
    }
#endif
    return value;
}

/* The sum over the lanes before this one. */
HW_HOT uint32_t hw_warp_exclusive_sum(uint32_t value)
{
    uint32_t through = value;
#ifdef HW_ON_GPU
    for (uint32_t gap = 1; gap < HW_WARP_SIZE; gap *= 2) {
        uint32_t other = __shfl_up_sync(~0U, through, gap);
        through += HW_WARP_LANE >= gap ? other : 0;
    }
#endif
    return through - value;
}

/* By a thread block: memset to zero. `size` is a multiple of 4. */
HW_INLINE void hw_clear_together(void *memory, size_t size)
{
#ifdef HW_ON_GPU
    HW_SYNC();
    HW_EACH(i, size / 4)
        ((uint32_t *)memory)[i] = 0;
    HW_SYNC();
#else
    memset(memory, 0, size);
#endif
}

/* By a thread block: memcpy. It does not wait for the other threads. */
HW_INLINE void hw_copy_together(uint8_t *to, const uint8_t *from, uint32_t size)
{
    HW_EACH(i, size)
        to[i] = from[i];
}

#endif
