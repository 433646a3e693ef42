/* Strided copies, for gathering chunks from a larger array on the device and scattering them back. */
#include "gpu/runtime/kernel.cuh"

namespace
{

constexpr unsigned THREADS = 256;

template <typename Word, typename Index>
DEVICE void copy_box(const hw_box_copy &box, Index words)
{
    const int last = box.rank - 1;
    const Index row = (Index)(box.extent[last] / sizeof(Word));
    for (Index i = (Index)blockIdx.x * THREADS + threadIdx.x; i < words; i += (Index)gridDim.x * THREADS) {
        uint64_t to = i % row * sizeof(Word), from = to;
        Index rest = i / row;
        for (int axis = last - 1; axis >= 0; axis--) {
            Index at = rest % (Index)box.extent[axis];
            rest /= (Index)box.extent[axis];
            to += at * box.to_stride[axis];
            from += at * box.from_stride[axis];
        }
        *reinterpret_cast<Word *>(static_cast<uint8_t *>(box.to) + to) =
            *reinterpret_cast<const Word *>(static_cast<const uint8_t *>(box.from) + from);
    }
}

template <typename Word>
DEVICE void copy_box(const hw_box_copy &box, uint64_t bytes)
{
    if (bytes / sizeof(Word) <= INT32_MAX)
        copy_box<Word, uint32_t>(box, (uint32_t)(bytes / sizeof(Word)));
    else
        copy_box<Word, uint64_t>(box, bytes / sizeof(Word));
}

__global__ void __launch_bounds__(THREADS) copy_boxes(const hw_box_copy *copies)
{
    __shared__ hw_box_copy box;
    for (unsigned i = threadIdx.x; i < sizeof box / sizeof(uint32_t); i += THREADS)
        reinterpret_cast<uint32_t *>(&box)[i] = reinterpret_cast<const uint32_t *>(copies + blockIdx.y)[i];
    __syncthreads();
    uint64_t bytes = box.extent[box.rank - 1];
    uint64_t alignment = bytes | reinterpret_cast<uintptr_t>(box.to) | reinterpret_cast<uintptr_t>(box.from);
    for (int axis = 0; axis < box.rank - 1; axis++) {
        bytes *= box.extent[axis];
        alignment |= box.to_stride[axis] | box.from_stride[axis];
    }
    if (alignment % 16 == 0)
        copy_box<uint4>(box, bytes);
    else if (alignment % 4 == 0)
        copy_box<uint32_t>(box, bytes);
    else
        copy_box<uint8_t>(box, bytes);
}

} // namespace

cudaError_t hw_launch_box_copies(const hw_box_copy *copies, uint32_t count, uint64_t largest,
                                 cudaStream_t stream)
{
    const uint64_t bytes_per_block = 32 << 10, most_blocks = 1024;
    unsigned blocks = (unsigned)HW_CLAMP(largest / bytes_per_block, (uint64_t)1, most_blocks);
    cudaLaunchConfig_t config = {dim3(blocks, count), dim3(THREADS), 0, stream, nullptr, 0};
    return cudaLaunchKernelEx(&config, copy_boxes, copies);
}

/* All kernels are compiled for the same architectures, so any one of them tells. */
cudaError_t hw_can_launch_early(bool *can)
{
    cudaFuncAttributes attributes = {};
    cudaError_t error = cudaFuncGetAttributes(&attributes, copy_boxes);
    *can = attributes.ptxVersion >= 90;
    return error;
}
