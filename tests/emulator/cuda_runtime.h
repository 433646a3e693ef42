/* The CUDA language, as far as the kernels use it, for an ordinary C++ compiler. */
#ifndef H5WARP_EMULATOR_CUDA_RUNTIME_H
#define H5WARP_EMULATOR_CUDA_RUNTIME_H

#include "cuda_runtime_api.h"

#include <stdint.h>

// NOLINTBEGIN(bugprone-reserved-identifier)
#define HW_ON_GPU
#define __global__
#define __device__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static /* blocks run one after another */
#define DYNAMIC_SHARED(name) uint4 *name = static_cast<uint4 *>(emulator_shared_memory)
#define OUT_OF_LINE static

struct alignas(8) uint2 {
    unsigned x, y;
};

struct alignas(16) uint4 {
    unsigned x, y, z, w;
};

struct dim3 {
    unsigned x, y, z;
    dim3(unsigned across = 1, unsigned down = 1, unsigned deep = 1) : x(across), y(down), z(deep)
    {
    }
};

enum { cudaFuncAttributeMaxDynamicSharedMemorySize, cudaLaunchAttributeProgrammaticStreamSerialization };

struct cudaLaunchAttribute {
    int id;
    struct {
        int programmaticStreamSerializationAllowed;
    } val;
};

struct cudaLaunchConfig_t {
    dim3 gridDim, blockDim;
    size_t dynamicSmemBytes;
    cudaStream_t stream;
    cudaLaunchAttribute *attrs;
    unsigned numAttrs;
};

/* A kernel that is launched early and does not wait would race with the last. Here its launch fails. */
inline thread_local bool emulator_awaited;

inline void await_last_kernel()
{
    emulator_awaited = true;
}

template <typename Kernel, typename... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *config, Kernel kernel, Arguments... arguments)
{
    auto body = [&] { kernel(arguments...); };
    emulator_awaited = !config->numAttrs;
    const unsigned grid[3] = {config->gridDim.x, config->gridDim.y, config->gridDim.z};
    cudaError_t error = emulator_launch(
        grid, config->blockDim.x, config->dynamicSmemBytes, config->stream,
        [](void *context) { (*static_cast<decltype(body) *>(context))(); }, &body);
    return error || emulator_awaited ? error : cudaErrorLaunchFailure;
}

template <typename Kernel>
cudaError_t cudaFuncSetAttribute(Kernel, int, int)
{
    int device;
    return cudaGetDevice(&device);
}

struct cudaFuncAttributes {
    int ptxVersion;
};

template <typename Kernel>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, Kernel)
{
    int device;
    attributes->ptxVersion = 90;
    return cudaGetDevice(&device);
}

inline void __syncthreads()
{
    emulator_barrier();
}

inline bool __syncthreads_and(bool holds)
{
    static bool all;
    all = true;
    __syncthreads();
    all &= holds;
    __syncthreads();
    holds = all;
    __syncthreads();
    return holds;
}

inline void __syncwarp()
{
    emulator_exchange(0);
}

inline void __threadfence()
{
}

inline unsigned __shfl_sync(unsigned, unsigned value, unsigned lane)
{
    return (unsigned)emulator_exchange(value)[lane % 32];
}

inline unsigned __shfl_xor_sync(unsigned mask, unsigned value, unsigned gap)
{
    return __shfl_sync(mask, value, threadIdx.x ^ gap);
}

inline unsigned __shfl_up_sync(unsigned mask, unsigned value, unsigned gap)
{
    return __shfl_sync(mask, value, threadIdx.x - (threadIdx.x % 32 >= gap ? gap : 0));
}

inline unsigned __shfl_down_sync(unsigned mask, unsigned value, unsigned gap)
{
    return __shfl_sync(mask, value, threadIdx.x + (threadIdx.x % 32 + gap < 32 ? gap : 0));
}

inline unsigned __ballot_sync(unsigned,
                              int vote) /* an int, as in CUDA, where a wider vote loses its high bits */
{
    const unsigned long long *votes = emulator_exchange(vote != 0);
    unsigned mask = 0;
    for (int lane = 0; lane < 32; lane++)
        mask |= (unsigned)votes[lane] << lane;
    return mask;
}

inline bool __any_sync(unsigned mask, int vote)
{
    return __ballot_sync(mask, vote);
}

inline unsigned __match_any_sync(unsigned, unsigned value)
{
    const unsigned long long *values = emulator_exchange(value);
    unsigned mask = 0;
    for (int lane = 0; lane < 32; lane++)
        mask |= (unsigned)(values[lane] == value) << lane;
    return mask;
}

inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum)
{
    for (int shift = 0; shift < 32; shift += 8)
        sum += (a >> shift & 0xff) * (b >> shift & 0xff);
    return sum;
}

inline int __popc(unsigned x)
{
    return __builtin_popcount(x);
}

inline int __ffs(unsigned x)
{
    return __builtin_ffs((int)x);
}

inline unsigned __umulhi(unsigned a, unsigned b)
{
    return (unsigned)((uint64_t)a * b >> 32);
}

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift)
{
    return (unsigned)(((uint64_t)high << 32 | low) >> shift % 32);
}

inline float __fdividef(float a, float b)
{
    return a / b;
}
// NOLINTEND(bugprone-reserved-identifier)

#define EMULATED_ATOMIC(name, result)                                                                        \
    template <typename T, typename U>                                                                        \
    T name(T *place, U operand)                                                                              \
    {                                                                                                        \
        T held = *place, value = (T)operand;                                                                 \
        *place = (result);                                                                                   \
        return held;                                                                                         \
    }
EMULATED_ATOMIC(atomicAdd, held + value)
EMULATED_ATOMIC(atomicOr, held | value)
EMULATED_ATOMIC(atomicXor, held ^ value)
EMULATED_ATOMIC(atomicMax, held > value ? held : value)

template <typename T, typename U>
T atomicCAS(T *place, U expected, U value)
{
    T held = *place;
    *place = held == expected ? value : held;
    return held;
}

#endif
