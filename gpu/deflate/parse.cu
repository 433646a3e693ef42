/* Finds a deflate block's matches, and turns it into tokens. One warp does a block, 32 places at a step.
 *
 * Each lane tries four distances at its place: 1, that of the last match, and those to the last places with
 * the same long key and the same short key. The warp then takes the best ones from left to right. */
#include "gpu/deflate/common.cuh"

namespace
{

/* The tables come to 12 KiB, with which 16 warps share a multiprocessor of an H100. Larger ones find more,
 * but leave too few warps to hide the wait for the candidates' bytes. */
constexpr uint32_t SHORT_SLOT_BITS = 12, LONG_SLOT_BITS = 10;

/* Of the history, only every fourth place is entered. A match that is missed by that is found a few bytes on.
 */
constexpr uint32_t HISTORY_STRIDE = 4;

/* Places count from the start of the history. An empty slot gives place 0, which is a candidate like another.
 */
struct tables {
    uint16_t short_keys[1 << SHORT_SLOT_BITS];
    uint32_t long_keys[1 << LONG_SLOT_BITS]; /* a place, above 16 more bits of the hash */
};

struct match {
    uint32_t length, distance;
    int32_t gain;
};

/* The bytes that two pieces share at their start. */
DEVICE uint32_t common_prefix(const piece &a, const piece &b)
{
    uint32_t same = PIECE, difference = 1;
    HW_UNROLL
    for (uint32_t i = PIECE / 4; i-- > 0;) {
        if (a.words[i] != b.words[i]) {
            same = 4 * i;
            difference = a.words[i] ^ b.words[i];
        }
    }
    return same + (__ffs(difference) - 1) / 8;
}

static_assert(HW_DEFLATE_COMPARED == PIECE);

DEVICE uint32_t lanes_below(uint32_t lane)
{
    return lane < LANES ? (1U << lane) - 1 : ALL_LANES;
}

/* Every lane holds the same values here, and calls each method. */
struct parser {
    tables &seen;
    uint32_t *frequencies;
    const uint8_t *input;
    uint16_t *tokens;
    hw_deflate_span span;
    uint32_t literal_cost;
    uint64_t short_key_mask;
    uint32_t token_count = 0, far_length = 0, last_distance = 0;

    /* Enters each active lane's place in the tables, and gives the distances to the places that it replaces:
     * for the long key of 12 bytes, or 0 if there is none, and for the short key. Of lanes that share a slot
     * the last always wins, so that a chunk's bytes are the same on every run. */
    __device__ __forceinline__ uint2 enter(uint32_t place, const piece &own, bool active)
    {
        const auto mix = [](uint32_t hash, uint32_t word) {
            return ((hash ^ hash >> 15) + word) * HW_DEFLATE_HASH_FACTOR;
        };
        const uint32_t short_hash = mix(mix(0, own.words[0] & (uint32_t)short_key_mask),
                                        own.words[1] & (uint32_t)(short_key_mask >> 32));
        const uint32_t long_hash = mix(mix(mix(0, own.words[0]), own.words[1]), own.words[2]);
        const uint32_t short_slot = short_hash >> (32 - SHORT_SLOT_BITS);
        const uint32_t long_slot = long_hash >> (32 - LONG_SLOT_BITS);
        const uint32_t offset = place - span.history, tag = long_hash >> (16 - LONG_SLOT_BITS) & 0xffff;
        const uint32_t short_entry = seen.short_keys[short_slot], long_entry = seen.long_keys[long_slot];
        const uint32_t sharing = __match_any_sync(ALL_LANES, active ? short_slot : ~0U);
        __syncwarp();
        if (active && sharing >> threadIdx.x == 1)
            seen.short_keys[short_slot] = (uint16_t)offset;
        if (active)
            atomicMax(&seen.long_keys[long_slot], offset << 16 | tag);
        __syncwarp();
        const uint32_t earlier = sharing & lanes_below(threadIdx.x);
        return {(long_entry & 0xffff) == tag ? offset - (long_entry >> 16) : 0,
                earlier ? threadIdx.x + 1 - hw_bit_length32(earlier) : offset - short_entry};
    }

    __device__ __forceinline__ void enter_all(uint32_t first, uint32_t end, uint32_t stride)
    {
        for (; first < end; first += LANES * stride) {
            const uint32_t place = first + threadIdx.x * stride;
            enter(place, load_piece(input, place), place < end);
        }
    }

    /* The best match at this lane's place, as far as a piece shows. It has no length if none pays. */
    __device__ __forceinline__ match find(uint32_t place, const piece &own)
    {
        const bool active = place < span.end;
        const uint2 found = enter(place, own, active);
        const uint32_t reach = active ? HW_MIN(place, (uint32_t)HW_DEFLATE_WINDOW) : 0;
        const uint32_t distances[] = {1, last_distance, found.x, found.y};
        match best = {};
        HW_UNROLL
        for (uint32_t distance : distances) {
            /* Without a branch, the loads of all four are in flight together. */
            const bool valid = distance - 1 < reach;
            const uint32_t same = common_prefix(own, load_piece(input, valid ? place - distance : place));
            const uint32_t length = valid ? HW_MIN(same, span.end - place) : 0;
            const int32_t gain = hw_deflate_match_gain(length, distance, literal_cost);
            if (gain > best.gain)
                best = {length, distance, gain};
        }
        return best;
    }

    /* The whole length of a match. */
    __device__ __forceinline__ uint32_t measure(uint32_t place, uint32_t distance) const
    {
        constexpr uint32_t pieces = HW_DIVIDE_UP(HW_DEFLATE_MAX_MATCH, PIECE);
        static_assert(pieces * PIECE + 8 <= HW_DEFLATE_INPUT_PADDING);
        const uint32_t start = HW_MIN(threadIdx.x, pieces - 1) * PIECE;
        const uint32_t same =
            common_prefix(load_piece(input, place + start), load_piece(input, place + start - distance));
        const uint32_t differing = __ballot_sync(ALL_LANES, same < PIECE) | 1U << (pieces - 1);
        const uint32_t length = __shfl_sync(ALL_LANES, start + same, __ffs(differing) - 1);
        return HW_MIN(length, HW_MIN(span.end - place, (uint32_t)HW_DEFLATE_MAX_MATCH));
    }

    __device__ __forceinline__ void put(uint32_t index, uint16_t token)
    {
        tokens[index] = token;
        atomicAdd(&frequencies[hw_deflate_symbol_of(token).symbol], 1);
    }

    /* Goes on with a run in matches of the greatest length, which needs no search. */
    __device__ __forceinline__ uint32_t follow_run(uint32_t place)
    {
        for (; measure(place, 1) == HW_DEFLATE_MAX_MATCH; place += HW_DEFLATE_MAX_MATCH) {
            if (threadIdx.x < 2)
                put(token_count + threadIdx.x, threadIdx.x ? hw_deflate_distance_token(1)
                                                           : hw_deflate_length_token(HW_DEFLATE_MAX_MATCH));
            token_count += 2;
        }
        return place;
    }

    /* Parses the 32 places from `first`, and returns where the last token ends. */
    __device__ __forceinline__ uint32_t step(uint32_t first)
    {
        const piece own = load_piece(input, first + threadIdx.x);
        match best = find(first + threadIdx.x, own);
        /* A match gives way to a better one that starts a byte later. */
        const int32_t next_gain = (int32_t)__shfl_down_sync(ALL_LANES, (uint32_t)best.gain, 1);
        uint32_t offers =
            __ballot_sync(ALL_LANES, best.length == PIECE || (best.length && best.gain >= next_gain));

        const uint32_t places = HW_MIN(span.end - first, LANES), packed = best.distance << 16 | best.length;
        uint32_t starts = lanes_below(places), taken = 0,
                 end = 0;                  /* masks of the tokens, and of the matches */
        uint32_t length = 0, distance = 0; /* of the last match */
        for (; offers; offers &= ~lanes_below(end)) {
            const uint32_t lane = __ffs(offers) - 1, offer = __shfl_sync(ALL_LANES, packed, lane);
            distance = offer >> 16;
            length = (offer & 0xffff) == PIECE ? measure(first + lane, distance) : offer & 0xffff;
            if (threadIdx.x == lane)
                best.length = length;
            end = lane + length;
            taken |= 1U << lane;
            starts &= lanes_below(lane + 1) | ~lanes_below(end);
            if (distance > HW_DEFLATE_FAR && distance != last_distance)
                far_length += HW_MIN(length, (uint32_t)HW_DEFLATE_SELDOM_MISSED);
            last_distance = distance > 1 ? distance : last_distance;
        }

        const uint32_t below = lanes_below(threadIdx.x);
        const uint32_t index = token_count + __popc(starts & below) + __popc(taken & below);
        if (taken >> threadIdx.x & 1) {
            put(index, hw_deflate_length_token(best.length));
            put(index + 1, hw_deflate_distance_token(best.distance));
        } else if (starts >> threadIdx.x & 1) {
            put(index, (uint16_t)own.byte(0));
        }
        token_count += __popc(starts) + __popc(taken);
        if (length == HW_DEFLATE_MAX_MATCH && distance == 1)
            end = follow_run(first + end) - first;
        /* Of the places that a long match skips, the last are the likeliest to be wanted. */
        if (end > LANES)
            enter_all(first + HW_MAX(end - LANES, LANES), first + end, 1);
        return first + HW_MAX(end, places);
    }
};

__global__ void __launch_bounds__(LANES) parse(PASS)
{
    __shared__ tables seen;
    __shared__ uint32_t frequencies[HW_DEFLATE_SYMBOLS];
    hw_deflate_block &block = block_state(pass, blockIdx.x);
    if (!block.worth_searching)
        return;
    for (uint32_t i = threadIdx.x; i < sizeof seen / 4; i += LANES)
        reinterpret_cast<uint32_t *>(&seen)[i] = 0;
    HW_EACH(symbol, HW_DEFLATE_SYMBOLS)
        frequencies[symbol] = symbol == HW_DEFLATE_END_OF_BLOCK;
    __syncwarp();

    const hw_deflate_span span = hw_deflate_span_of(&pass.plan, blockIdx.x);
    const uint32_t literal_bits = block.estimated_bits;
    const uint32_t literal_cost = hw_deflate_literal_cost(literal_bits, span.end - span.start);
    const uint64_t short_key_mask = hw_low_mask(8 * (int)hw_deflate_short_key_size(literal_cost));
    parser warp = {seen, frequencies,  chunk_input(pass), block_tokens(pass),
                   span, literal_cost, short_key_mask};
    warp.enter_all(span.history, span.start, HISTORY_STRIDE);
    for (uint32_t place = span.start; place < span.end;)
        place = warp.step(place);
    __syncwarp();

    const uint32_t bits = estimate_alphabet(frequencies, 0, HW_DEFLATE_FIRST_DISTANCE) +
                          estimate_alphabet(frequencies, HW_DEFLATE_FIRST_DISTANCE, HW_DEFLATE_SYMBOLS);
    if (bits >= literal_bits)
        return;
    HW_EACH(symbol, HW_DEFLATE_SYMBOLS)
        block.frequencies[symbol] = frequencies[symbol];
    if (threadIdx.x == 0) {
        block.estimated_bits = bits;
        block.tokens = warp.token_count;
        block.far_bytes = warp.far_length * literal_cost / (8 * HW_DEFLATE_COST_PER_BIT);
    }
}

} // namespace

cudaError_t hw_launch_deflate_parse(const hw_deflate_pass *pass)
{
    return launch(parse, *pass, pass->plan.blocks, LANES);
}
