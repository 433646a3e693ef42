/* One look at each deflate block: the frequencies of its bytes, its share of the Adler-32, and the probe for
 * repeats that encoder/deflate/choices.h describes. */
#include "gpu/deflate/common.cuh"

namespace
{

constexpr uint32_t SET_WORDS = (1 << HW_DEFLATE_SAMPLE_SET_BITS) / 32;

struct tally {
    uint32_t sum, weighted; /* for the Adler-32 */
    uint32_t samples, repeats, run_bytes;
};

/* Adds to the set the samples among the strings that start in the piece at `place`. */
DEVICE void probe(const uint8_t *input, uint32_t place, uint32_t *set, tally &own)
{
    const piece some = load_piece(input, place), later = load_piece(input, place + 4);
    uint32_t sampled = 0;
    HW_UNROLL
    for (uint32_t i = 0; i < PIECE; i++) {
        const uint32_t string = __funnelshift_r(some.words[i / 4], later.words[i / 4], i * 8);
        sampled |= (uint32_t)hw_deflate_is_sample(string * HW_DEFLATE_HASH_FACTOR) << i;
    }
    HW_UNROLL
    for (uint32_t i = 0; i < PIECE / 4; i++)
        own.run_bytes += some.words[i] == later.words[i] ? 4 : 0;
    own.samples += __popc(sampled);
    /* Samples are rare, so it is quicker to load each again than to branch at every byte. */
    for (; sampled; sampled &= sampled - 1) {
        const uint32_t start = place + __ffs(sampled) - 1;
        const uint32_t *words = reinterpret_cast<const uint32_t *>(input) + start / 4;
        const uint32_t hash = __funnelshift_r(words[0], words[1], start * 8) * HW_DEFLATE_HASH_FACTOR;
        const uint32_t member = hash << HW_DEFLATE_SAMPLE_BITS >> (32 - HW_DEFLATE_SAMPLE_SET_BITS);
        own.repeats += atomicOr(&set[member / 32], 1U << member % 32) >> member % 32 & 1;
    }
}

/* `left` is the bytes from the piece's start to the block's end. */
DEVICE void count_piece(const piece &some, uint32_t left, uint32_t *frequencies, tally &own)
{
    HW_UNROLL
    for (uint32_t i = 0; i < PIECE; i++)
        atomicAdd(&frequencies[some.byte(i)], 1);
    uint32_t sum = 0, by_place = 0;
    HW_UNROLL
    for (uint32_t i = 0; i < PIECE / 4; i++) {
        sum = __dp4a(some.words[i], 0x01010101U, sum);
        by_place = __dp4a(some.words[i], 0x03020100U + i * 0x04040404U, by_place);
    }
    own.sum += sum;
    own.weighted += sum * left - by_place;
}

static_assert(255ULL * HW_DEFLATE_MAX_BLOCK * (HW_DEFLATE_MAX_BLOCK / THREADS + 1) <= UINT32_MAX,
              "a thread's weighted sum must not overflow");

DEVICE void add_up(uint32_t &total, uint32_t own)
{
    own = hw_warp_sum(own);
    if (threadIdx.x % LANES == 0)
        atomicAdd(&total, own);
}

__global__ void __launch_bounds__(THREADS) survey(PASS)
{
    __shared__ uint32_t frequencies[HW_DEFLATE_SYMBOLS], set[SET_WORDS];
    __shared__ tally total;
    HW_EACH(symbol, HW_DEFLATE_SYMBOLS)
        frequencies[symbol] = symbol == HW_DEFLATE_END_OF_BLOCK;
    for (uint32_t i = threadIdx.x; i < SET_WORDS; i += THREADS)
        set[i] = 0;
    if (threadIdx.x == 0)
        total = {};
    __syncthreads();

    const hw_deflate_span span = hw_deflate_span_of(&pass.plan, blockIdx.x);
    const uint8_t *input = chunk_input(pass);
    tally own = {}, ignored = {};
    for (uint32_t place = span.history + threadIdx.x * PIECE; place + PIECE <= span.start;
         place += THREADS * PIECE)
        probe(input, place, set, ignored);
    __syncthreads();
    for (uint32_t place = span.start + threadIdx.x * PIECE; place + PIECE <= span.end;
         place += THREADS * PIECE) {
        count_piece(load_piece(input, place), span.end - place, frequencies, own);
        probe(input, place, set, own);
    }
    const uint32_t size = span.end - span.start;
    if (const uint32_t left = threadIdx.x + 1; left <= size % PIECE) {
        const uint32_t byte = input[span.end - left];
        atomicAdd(&frequencies[byte], 1);
        own.sum += byte;
        own.weighted += byte * left;
    }
    add_up(total.sum, own.sum);
    add_up(total.weighted, own.weighted % HW_ADLER32_MODULUS);
    add_up(total.samples, own.samples);
    add_up(total.repeats, own.repeats);
    add_up(total.run_bytes, own.run_bytes);
    __syncthreads();

    hw_deflate_block &block = block_state(pass, blockIdx.x);
    HW_EACH(symbol, HW_DEFLATE_SYMBOLS)
        block.frequencies[symbol] = frequencies[symbol];
    if (threadIdx.x >= LANES)
        return;
    const uint32_t estimated_bits = estimate_alphabet(frequencies, 0, HW_DEFLATE_LITERALS);
    if (threadIdx.x == 0) {
        block.estimated_bits = estimated_bits;
        block.adler = hw_adler32_share_of(total.sum, total.weighted, pass.plan.input_size - span.end);
        block.worth_searching =
            hw_deflate_worth_searching(size, total.samples, total.repeats, total.run_bytes);
        block.tokens = block.far_bytes = 0;
    }
}

} // namespace

cudaError_t hw_launch_deflate_survey(const hw_deflate_pass *pass)
{
    return launch(survey, *pass, pass->plan.blocks, THREADS);
}
