/* What the kernels of every coding build on. */
#ifndef H5WARP_GPU_RUNTIME_KERNEL_CUH
#define H5WARP_GPU_RUNTIME_KERNEL_CUH

#include <cuda_runtime.h>

#include "base/inline.h"
#include "gpu/runtime/launch.h"

#define DEVICE static __device__ __forceinline__

#ifdef __CUDACC__ /* the emulator in the tests has its own */
#define DYNAMIC_SHARED(name) extern __shared__ uint4 name[]
#define OUT_OF_LINE static __device__ __noinline__

/* A kernel that may be launched early starts with this. From Hopper on it then starts while the one before it
 * still runs, and waits here for that one's results. */
DEVICE void await_last_kernel()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}
#endif

#endif
