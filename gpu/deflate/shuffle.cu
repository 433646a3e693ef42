/* HDF5's shuffle, and the Fletcher32 that netCDF puts before it: from raw bytes to deflate's input, and back.
 */
#include "gpu/deflate/common.cuh"
#include "h5warp_codec.h"

namespace
{

/* Enough for each thread to have several loads in flight. */
constexpr uint32_t BYTES_PER_BLOCK = 16 << 10;

/* One thread block sums a whole chunk, so it is as large as can be. */
constexpr unsigned CHECKSUM_THREADS = 1024;

template <uint32_t size>
struct alignas(size) element {
    uint8_t bytes[size];
};

/* A thread moves a whole element, so that a warp's accesses are contiguous on both sides. */
template <bool undo, uint32_t size>
DEVICE void move_elements(const hw_deflate_plan &plan, uint8_t *__restrict__ raw, uint8_t *__restrict__ input)
{
    element<size> *elements = reinterpret_cast<element<size> *>(raw);
    const uint32_t first = blockIdx.x * (BYTES_PER_BLOCK / size);
    const uint32_t end = HW_MIN(first + BYTES_PER_BLOCK / size, plan.raw_size / size);
#pragma unroll 4
    for (uint32_t i = first + threadIdx.x; i < end; i += THREADS) {
        element<size> one;
        if (!undo)
            one = elements[i];
        HW_UNROLL
        for (uint32_t plane = 0; plane < size; plane++) {
            if (undo)
                one.bytes[plane] = input[plane * plan.elements + i];
            else
                input[plane * plan.elements + i] = one.bytes[plane];
        }
        if (undo)
            elements[i] = one;
    }
}

/* For elements of any size. Writes are contiguous, and the caches gather the reads. */
template <bool undo>
DEVICE void move_bytes(const hw_deflate_plan &plan, uint8_t *__restrict__ raw, uint8_t *__restrict__ input)
{
    const uint32_t first = blockIdx.x * BYTES_PER_BLOCK,
                   end = HW_MIN(first + BYTES_PER_BLOCK, plan.input_size);
#pragma unroll 4
    for (uint32_t to = first + threadIdx.x; to < end; to += THREADS) {
        const uint32_t from = undo ? hw_deflate_shuffled_place(&plan, to) : hw_deflate_raw_place(&plan, to);
        if (undo && to < plan.raw_size)
            raw[to] = input[from];
        if (!undo && from < plan.raw_size)
            input[to] = raw[from];
    }
}

/* Moves all but the checksum. */
template <bool undo>
DEVICE void move(const hw_deflate_plan &plan, uint8_t *raw, uint8_t *input)
{
    switch (plan.raw_size % plan.element_size ? 0 : plan.element_size) {
    case 1:
        return move_elements<undo, 1>(plan, raw, input);
    case 2:
        return move_elements<undo, 2>(plan, raw, input);
    case 4:
        return move_elements<undo, 4>(plan, raw, input);
    case 8:
        return move_elements<undo, 8>(plan, raw, input);
    case 16:
        return move_elements<undo, 16>(plan, raw, input);
    default:
        return move_bytes<undo>(plan, raw, input);
    }
}

/* HDF5 adds in ones' complement, where a sum that is not zero never becomes zero. */
DEVICE uint32_t fold(uint64_t sum)
{
    return sum ? (uint32_t)((sum - 1) % 0xffff + 1) : 0;
}

/* By the whole thread block. Fletcher32 is the sum of the big-endian 16-bit words, and the sum of each word
 * times its distance from the end. */
DEVICE uint32_t fletcher32(const uint8_t *raw, uint32_t size)
{
    __shared__ uint32_t sums[2];
    if (threadIdx.x < 2)
        sums[threadIdx.x] = 0;
    __syncthreads();
    uint64_t sum = 0, weighted = 0;
    const uint32_t words = HW_DIVIDE_UP(size, 2), whole = size - size % PIECE;
    for (uint32_t place = threadIdx.x * PIECE; place < whole; place += CHECKSUM_THREADS * PIECE) {
        const piece some = *reinterpret_cast<const piece *>(raw + place);
        HW_UNROLL
        for (uint32_t i = 0; i < PIECE; i += 2) {
            const uint32_t word = some.byte(i) << 8 | some.byte(i + 1);
            sum += word;
            weighted += (uint64_t)word * (words - (place + i) / 2);
        }
    }
    if (const uint32_t place = whole + threadIdx.x; place < size) {
        const uint32_t half = place % 2 ? raw[place] : raw[place] << 8;
        sum += half;
        weighted += (uint64_t)half * (words - place / 2);
    }
    atomicAdd(&sums[0], fold(sum));
    atomicAdd(&sums[1], fold(weighted));
    __syncthreads();
    return fold(sums[1]) << 16 | fold(sums[0]);
}

__global__ void __launch_bounds__(THREADS) shuffle(PASS)
{
    move<false>(pass.plan, pass.chunks[blockIdx.y].raw, chunk_input(pass));
    HW_EACH(i, blockIdx.x ? 0 : HW_DEFLATE_INPUT_PADDING)
        chunk_input(pass)[pass.plan.input_size + i] = 0;
}

__global__ void __launch_bounds__(CHECKSUM_THREADS) add_checksum(PASS)
{
    const hw_deflate_plan &plan = pass.plan;
    const uint32_t checksum = fletcher32(pass.chunks[blockIdx.y].raw, plan.raw_size);
    HW_EACH(i, HW_DEFLATE_CHECKSUM_SIZE)
        chunk_input(pass)[hw_deflate_shuffled_place(&plan, plan.raw_size + i)] = (uint8_t)(checksum >> 8 * i);
}

__global__ void __launch_bounds__(THREADS) unshuffle(PASS)
{
    const hw_device_chunk &chunk = pass.chunks[blockIdx.y];
    move<true>(pass.plan, chunk.raw, chunk.stored);
    if (blockIdx.x == 0 && threadIdx.x == 0)
        *chunk.result = {chunk.size, H5WARP_OK};
}

__global__ void __launch_bounds__(CHECKSUM_THREADS) verify_checksum(PASS)
{
    const hw_deflate_plan &plan = pass.plan;
    const hw_device_chunk &chunk = pass.chunks[blockIdx.y];
    const uint32_t checksum = fletcher32(chunk.raw, plan.raw_size);
    for (uint32_t i = 0; i < HW_DEFLATE_CHECKSUM_SIZE && threadIdx.x == 0; i++)
        if (chunk.stored[hw_deflate_shuffled_place(&plan, plan.raw_size + i)] != (uint8_t)(checksum >> 8 * i))
            chunk.result->status = H5WARP_ERROR_DAMAGED;
}

cudaError_t launch_both(void (*mover)(hw_deflate_pass), void (*summer)(hw_deflate_pass),
                        const hw_deflate_pass &pass)
{
    const unsigned blocks = HW_MAX(HW_DIVIDE_UP(pass.plan.input_size, BYTES_PER_BLOCK), 1U);
    const cudaError_t error = launch(mover, pass, blocks, THREADS);
    return error || pass.plan.input_size == pass.plan.raw_size ? error
                                                               : launch(summer, pass, 1, CHECKSUM_THREADS);
}

} // namespace

cudaError_t hw_launch_deflate_shuffle(const hw_deflate_pass *pass)
{
    return launch_both(shuffle, add_checksum, *pass);
}

cudaError_t hw_launch_deflate_unshuffle(const hw_deflate_pass *pass)
{
    return launch_both(unshuffle, verify_checksum, *pass);
}
