/* Writes each deflate block to its place in the stream. A coded one is first put together in shared memory.
 */
#include "gpu/deflate/common.cuh"

#include <cub/block/block_scan.cuh>

namespace
{

/* A coded block is smaller than a stored one. load_piece() reads a little further. */
constexpr uint32_t BUFFER_WORDS = (HW_DEFLATE_MAX_BLOCK + 2 * PIECE) / 4;

using bit_scan = cub::BlockScan<uint32_t, THREADS, cub::BLOCK_SCAN_WARP_SCANS>;

struct workspace {
    alignas(PIECE) uint32_t buffer[BUFFER_WORDS];
    uint32_t codes[HW_DEFLATE_SYMBOLS]; /* the number of bits, above the code's 16 */
    bit_scan::TempStorage scans[2];     /* used in turn, which spares a barrier */
};

/* By the whole thread block, in aligned pieces: `to` may be host memory, across the link. */
DEVICE void copy_out(uint8_t *__restrict__ to, const uint8_t *__restrict__ from, uint32_t first,
                     uint32_t size)
{
    const uint32_t head = HW_MIN((uint32_t)(-reinterpret_cast<uintptr_t>(to) % PIECE), size);
    const uint32_t tail = size - (size - head) % PIECE;
#pragma unroll 4
    for (uint32_t i = head + threadIdx.x * PIECE; i < tail; i += THREADS * PIECE)
        *reinterpret_cast<piece *>(to + i) = load_piece(from, first + i);
    if (threadIdx.x < head)
        to[threadIdx.x] = from[first + threadIdx.x];
    if (tail + threadIdx.x < size)
        to[tail + threadIdx.x] = from[first + tail + threadIdx.x];
}

/* At most 30 bits: a token, or two literals. */
struct bit_field {
    uint32_t value, bits;
};

constexpr uint32_t FIELDS = 8; /* of one thread at a time */

/* Appends every thread's fields to the buffer's `end` bits, in the order of the threads. */
DEVICE void append(uint32_t *buffer, uint32_t &end, const bit_field (&fields)[FIELDS],
                   bit_scan::TempStorage &scan)
{
    uint32_t bits = 0, before, total;
    HW_UNROLL
    for (const bit_field &field : fields)
        bits += field.bits;
    bit_scan(scan).ExclusiveSum(bits, before, total);
    uint32_t *word = buffer + (end + before) / 32, used = (end + before) % 32, pending = 0;
    HW_UNROLL
    for (const bit_field &field : fields) {
        const uint64_t joined = (uint64_t)field.value << used | pending;
        pending = (uint32_t)joined;
        used += field.bits;
        if (used >= 32) {
            atomicOr(word++, pending);
            pending = (uint32_t)(joined >> 32);
            used -= 32;
        }
    }
    if (pending)
        atomicOr(word, pending);
    end += total;
}

DEVICE void append_literals(workspace &shared, uint32_t &end, const uint8_t *input,
                            const hw_deflate_span &span)
{
    for (uint32_t first = span.start, turn = 0; first < span.end; first += THREADS * PIECE, turn ^= 1) {
        const uint32_t place = HW_MIN(first + threadIdx.x * PIECE, span.end), left = span.end - place;
        const piece some = load_piece(input, place);
        bit_field fields[FIELDS];
        HW_UNROLL
        for (uint32_t i = 0; i < PIECE; i += 2) {
            const uint32_t a = i < left ? shared.codes[some.byte(i)] : 0;
            const uint32_t b = i + 1 < left ? shared.codes[some.byte(i + 1)] : 0;
            fields[i / 2] = {(a & 0xffff) | (b & 0xffff) << (a >> 16), (a + b) >> 16};
        }
        append(shared.buffer, end, fields, shared.scans[turn]);
    }
}

DEVICE void append_tokens(workspace &shared, uint32_t &end, const uint16_t *tokens, uint32_t count)
{
    for (uint32_t first = 0, turn = 0; first < count; first += THREADS * FIELDS, turn ^= 1) {
        const uint32_t index = first + threadIdx.x * FIELDS;
        const piece some = index < count ? *reinterpret_cast<const piece *>(tokens + index) : piece{};
        bit_field fields[FIELDS] = {};
        HW_UNROLL
        for (uint32_t i = 0; i < FIELDS; i++) {
            if (index + i < count) {
                const hw_deflate_symbol split =
                    hw_deflate_symbol_of(some.words[i / 2] >> i % 2 * 16 & 0xffff);
                const uint32_t code = shared.codes[split.symbol];
                fields[i] = {(code & 0xffff) | split.extra << (code >> 16), (code >> 16) + split.extra_bits};
            }
        }
        append(shared.buffer, end, fields, shared.scans[turn]);
    }
}

/* By one thread: sets up to 16 bits. */
DEVICE void set_bits(uint32_t *buffer, uint32_t first, uint32_t value)
{
    const uint64_t shifted = (uint64_t)value << first % 32;
    atomicOr(&buffer[first / 32], (uint32_t)shifted);
    atomicOr(&buffer[first / 32 + 1], (uint32_t)(shifted >> 32));
}

__global__ void __launch_bounds__(THREADS) emit(PASS)
{
    __shared__ workspace shared;
    if (!pass.chunks[blockIdx.y].size)
        return;
    const hw_deflate_block &block = block_state(pass, blockIdx.x);
    const hw_deflate_span span = hw_deflate_span_of(&pass.plan, blockIdx.x);
    uint8_t *to = chunk_stream(pass) + block.offset;
    if (!block.bits) {
        if (threadIdx.x == 0)
            hw_deflate_write_stored_header(to, span.end - span.start, is_last_block(pass));
        copy_out(to + HW_DEFLATE_STORED_HEADER_SIZE, chunk_input(pass), span.start, span.end - span.start);
        return;
    }

    const uint32_t size = block.size;
    uint32_t end = block.codes.header_bits;
    HW_EACH(symbol, HW_DEFLATE_SYMBOLS)
        shared.codes[symbol] = (uint32_t)block.codes.of[symbol].bits << 16 | block.codes.of[symbol].value;
    for (uint32_t i = threadIdx.x; i < size / 4 + 2; i += THREADS)
        shared.buffer[i] = i * 32 < end ? block.codes.header[i] : 0;
    __syncthreads();
    if (block.tokens)
        append_tokens(shared, end, block_tokens(pass), block.tokens);
    else
        append_literals(shared, end, chunk_input(pass), span);
    if (threadIdx.x == 0) {
        set_bits(shared.buffer, end, shared.codes[HW_DEFLATE_END_OF_BLOCK] & 0xffff);
        if (hw_deflate_needs_padding(block.bits, is_last_block(pass)))
            set_bits(shared.buffer, (size - 2) * 8, 0xffff);
    }
    __syncthreads();
    copy_out(to, reinterpret_cast<const uint8_t *>(shared.buffer), 0, size);
}

} // namespace

cudaError_t hw_launch_deflate_emit(const hw_deflate_pass *pass)
{
    return launch(emit, *pass, pass->plan.blocks, THREADS);
}
