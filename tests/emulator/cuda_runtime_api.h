/* The part of the CUDA runtime that gpu/ uses, emulated on the CPU so that the kernels and the handling of
 * their failures are tested where there is no GPU. All work is done by the time a call returns. */
#ifndef H5WARP_EMULATOR_CUDA_RUNTIME_API_H
#define H5WARP_EMULATOR_CUDA_RUNTIME_API_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef enum {
    cudaSuccess,
    cudaErrorInvalidValue,
    cudaErrorMemoryAllocation,
    cudaErrorLaunchFailure,
    cudaErrorInitializationError,
    cudaErrorCudartUnloading,
    cudaErrorInsufficientDriver
} cudaError_t;
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDefault };
enum cudaMemoryType { cudaMemoryTypeUnregistered, cudaMemoryTypeHost, cudaMemoryTypeDevice };
enum cudaDeviceAttr {
    cudaDevAttrMultiProcessorCount,
    cudaDevAttrMaxSharedMemoryPerBlockOptin,
    cudaDevAttrComputeCapabilityMajor,
    cudaDevAttrComputeMode
};
enum { cudaComputeModeDefault = 0, cudaComputeModeExclusiveProcess = 3 };
enum {
    cudaStreamNonBlocking = 1,
    cudaEventDisableTiming = 2,
    cudaHostAllocPortable = 1,
    cudaHostAllocMapped = 2,
    cudaHostRegisterPortable = 1,
    cudaHostRegisterMapped = 2
};
typedef struct emulated_handle *cudaStream_t, *cudaEvent_t;

struct cudaDeviceProp {
    char name[256];
};

struct cudaPointerAttributes {
    enum cudaMemoryType type;
    int device;
    const void *devicePointer;
};

const char *cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetLastError(void);
cudaError_t cudaDriverGetVersion(int *version);
cudaError_t cudaGetDeviceCount(int *count);
cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device);
cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaGetDevice(int *device);
cudaError_t cudaDeviceReset(void);
cudaError_t cudaMalloc(void **pointer, size_t size);
cudaError_t cudaHostAlloc(void **pointer, size_t size, unsigned flags);
cudaError_t cudaFree(void *pointer);
cudaError_t cudaFreeHost(void *pointer);
cudaError_t cudaHostRegister(void *pointer, size_t size, unsigned flags);
cudaError_t cudaHostUnregister(void *pointer);
cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *pointer);
cudaError_t cudaMemsetAsync(void *to, int byte, size_t size, cudaStream_t stream);
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
                            cudaStream_t stream);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventSynchronize(cudaEvent_t event);

/* ---- The emulator's own ---- */

/* Makes the call after `calls` more fail, and if `for_good` all later ones. A negative count mends the
 * device. */
void emulator_fail_after(long calls, bool for_good);
void emulator_before_each_call(void (*hook)(void));
void emulator_set_driver(int version); /* 0 for none */
void emulator_set_compute_mode(int mode);
void emulator_limit_memory(size_t bytes);
/* From here on, device memory faults if the host touches it, unless a kernel or a copy is under way. */
void emulator_guard_device_memory(void);
long emulator_calls(void);
long emulator_launches(void);
long emulator_waits(void);
size_t emulator_bytes_allocated(void);

/* Runs body(context) as each thread of a grid. Threads of a block take turns, and switch only when they wait.
 */
cudaError_t emulator_launch(const unsigned grid[3], unsigned threads, size_t shared, cudaStream_t stream,
                            void (*body)(void *context), void *context);

typedef struct emulator_index {
    unsigned x, y, z;
} emulator_index;
extern emulator_index threadIdx, blockIdx, blockDim, gridDim;
extern void *emulator_shared_memory;

/* Each waits for the rest of the warp or the block. The first then gives all 32 lanes' values. */
const unsigned long long *emulator_exchange(unsigned long long value);
void emulator_barrier(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
