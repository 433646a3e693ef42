/* Codes the finest level of interpolation by whole rows, where that level halves the rows' own axis.
 *
 * Most points are on that level. A row there belongs to two bands, one at its even places and one at its odd
 * places, and the second needs the first only within the row. So one pass codes both, and they share the
 * loads of the rows around them. Rows that are odd along no other axis come first, then those odd along one,
 * then two.
 *
 * A thread takes four values, and loads their neighbours into a window. The window's indices are all
 * constants, so it lives in registers, and the compiler drops the loads that the stencils do not use. */
#ifndef H5WARP_GPU_V1_ROWS_CUH
#define H5WARP_GPU_V1_ROWS_CUH

#include "gpu/v1/bands.cuh"

constexpr int WINDOW_MARGIN = 4, WINDOW_ROW = 13, WINDOW_SIDE = 7;
constexpr uint32_t ROW_AXIS = 1 << (H5WARP_AXES - 1);
/* A row goes to one block, so longer ones would leave most of the GPU idle. */
constexpr uint32_t LONGEST_PAIRED_ROW = 16384;

/* Planes that flip signs are rare, and go point by point rather than slow this down. */
DEVICE bool suits_rows(const hw_plane &plane)
{
    return !plane.flips_signs && plane.halved[0] & ROW_AXIS && plane.shape[3] % 4 == 0 &&
           (plane.halved[0] == ROW_AXIS || plane.shape[3] <= LONGEST_PAIRED_ROW);
}

/* In shared memory. */
struct row_memory {
    /* The even values of each thread, after those of the thread before the first. Rounds alternate. */
    uint2 evens[2][THREADS + 2];
    /* For so many rows: where each starts, and the offsets to its neighbours. Finding those costs as much as
     * coding a value, so it is done once for a row. */
    uint32_t starts[THREADS];
    quad<int32_t> offsets[THREADS][2];
    hw_even_map map;
};

/* What a decoder stores of a finished row. */
struct row_outputs {
    bool keys;
    float *values; /* under row_memory's map, or NULL */
};

/* `before` and `after` count a band's points on each side of the thread's two. At the end of a row, its outer
 * even value stands in for those that are missing. */
DEVICE void load_window_row(int32_t *to, const int32_t *from, uint32_t before, uint32_t after)
{
    const quad<int32_t> *quads = reinterpret_cast<const quad<int32_t> *>(from);
    quad<int32_t> own = quads[0], left = quads[before ? -1 : 0], right = quads[after ? 1 : 0];
    HW_UNROLL
    for (int i = 0; i < 4; i++)
        to[i] = own.at[i];
    to[-4] = left.at[0];
    to[-2] = before ? left.at[2] : own.at[0];
    to[4] = after ? right.at[0] : own.at[2];
    to[6] = right.at[2];
    to[8] = from[HW_MIN(2 + 2 * after, 8U)];
}

/* A band's kind, the role of the rows' own axis in it (or 3), and the roles of the window's other axes. */
template <int band_kind, int role_of_row>
struct band_form {
    static constexpr int kind = band_kind, row_role = role_of_row, odd = row_role < kind;
    static constexpr int outer = row_role == 0 ? 1 : 0, inner = row_role <= 1 ? 2 : 1;
    /* How many neighbours the stencils reach along those. */
    static constexpr int outer_reach = outer >= kind ? 2
                                       : kind == 1   ? 6
                                                     : 4,
                         inner_reach = inner >= kind ? 2 : 4;
};

/* By a thread block: locates THREADS rows of a band, from `first` on. Any past its end mean nothing. */
template <typename Form>
DEVICE void locate_rows(row_memory &memory, const band_walk &walk, uint32_t first)
{
    uint32_t at[H5WARP_AXES];
    find_coordinates(walk, (first + threadIdx.x) * walk.shape[3], at);
    hw_neighbours reach[3];
    const uint32_t start = hw_locate(Form::kind, &walk, at, reach) - Form::odd;
    quad<int32_t> offsets[2] = {};
    HW_UNROLL
    for (int k = 0; k < Form::outer_reach + Form::inner_reach; k++)
        offsets[k / 4].at[k % 4] =
            k < Form::outer_reach ? reach[Form::outer][1 + k] : reach[Form::inner][1 + k - Form::outer_reach];
    __syncthreads();
    memory.starts[threadIdx.x] = start;
    memory.offsets[threadIdx.x][0] = offsets[0];
    memory.offsets[threadIdx.x][1] = offsets[1];
    __syncthreads();
}

template <typename Form>
DEVICE void load_window(int32_t *own, const int32_t *keys, const quad<int32_t> *located, uint32_t before,
                        uint32_t after)
{
    const quad<int32_t> offsets[2] = {located[0], located[1]};
    auto offset = [&](int k) { return offsets[k / 4].at[k % 4]; };
    HW_UNROLL
    for (int a = 0; a <= Form::outer_reach; a++) {
        HW_UNROLL
        for (int b = 0; b <= Form::inner_reach; b++)
            load_window_row(own + (a * WINDOW_SIDE + b) * WINDOW_ROW,
                            keys + ((a ? offset(a - 1) : 0) + (b ? offset(Form::outer_reach + b - 1) : 0)),
                            before, after);
    }
}

/* Codes the band's two points among the window's own four values, and leaves them there decoded. */
template <bool encoding, typename Form>
DEVICE void code_pair(const plane_view &plane, const band_walk &walk, int32_t *own, uint2 &stored)
{
    hw_neighbours within[3];
    HW_UNROLL
    for (int role = 0; role < 3; role++) {
        HW_UNROLL
        for (int k = 0; k < WINDOW_SIDE; k++)
            within[role][k] = role == Form::outer   ? k * WINDOW_SIDE * WINDOW_ROW
                              : role == Form::inner ? k * WINDOW_ROW
                                                    : 0;
        if (role == Form::row_role && Form::odd)
            hw_odd_neighbours(within[role], 2, 6, 2, -1);
        else if (role == Form::row_role)
            hw_sideways_neighbours(within[role], 1, 3, 2);
    }
    const uint32_t step = walk.step == 1 ? 1 : HW_BIN; /* the finest level has no other */
    HW_UNROLL
    for (int k = 0; k < 2; k++) {
        int32_t *point = own + 2 * k + Form::odd, unused = 0;
        code_value<encoding>(plane, step, false,
                             hw_interpolate(Form::kind, walk.weights, point, within, &unused), *point,
                             k ? stored.y : stored.x);
    }
}

/* By a thread block: gives each thread's window the even values that its neighbours in the row just coded. */
DEVICE void exchange_evens(row_memory &memory, uint32_t round, uint32_t taken, int32_t *own, uint32_t before,
                           uint32_t after)
{
    uint2 *mine = &memory.evens[round % 2][1 + threadIdx.x];
    const uint2 evens = {(uint32_t)own[0], (uint32_t)own[2]};
    *mine = evens;
    __syncthreads();
    if (threadIdx.x == taken - 1)
        memory.evens[(round + 1) % 2][0] = evens;
    const uint2 left = mine[-1], right = mine[1];
    own[-2] = before ? left.y : evens.x;
    own[4] = after ? right.x : evens.y;
    own[6] = after ? right.y : evens.y;
}

/* By a thread block: codes one of `parts` parts of the rows that are odd along the same `across` other axes.
 * With none, their even values are done already, and `evens` is the same as `odds`. */
template <bool encoding, int across>
DEVICE void code_rows(const plane_view &plane, const band_walk &evens, const band_walk &odds, uint32_t part,
                      uint32_t parts, const row_outputs &outputs, row_memory &memory)
{
    using odd_form = band_form<across + 1, across>;
    using form = band_form<across ? across : 1, across == 2 ? 3 : across>; /* of `evens` */
    const uint32_t row_quads = odds.shape[3] / 2, quads = odds.count / 2;
    /* Where a round may end within a row, its last threads only supply even values, and the next round takes
     * their places again. Two of them keep the stores aligned. */
    const uint32_t taken = !across || THREADS % row_quads == 0 ? THREADS : THREADS - 2;
    const uint32_t grain = !across ? THREADS : HW_MAX(THREADS / row_quads, 1U) * row_quads;
    const uint32_t each = HW_ROUND_UP(HW_DIVIDE_UP(quads, parts), grain),
                   end = HW_MIN((part + 1) * each, quads);
    uint2 *even_residuals = reinterpret_cast<uint2 *>(plane.residuals + evens.start),
          *odd_residuals = reinterpret_cast<uint2 *>(plane.residuals + odds.start);
    const uint32_t reciprocal = evens.reciprocals[3];
    uint32_t first_located = 0, located_end = 0; /* a row, and a quad */
    for (uint32_t first = part * each, round = 0; first < end; first += taken, round++) {
        if (HW_MIN(first + THREADS, end) > located_end) {
            locate_rows<form>(memory, evens, first_located = first / row_quads);
            located_end = (first_located + THREADS) * row_quads;
        }
        const uint32_t number = HW_MIN(first + threadIdx.x, end - 1);
        uint2 even_stored = {}, odd_stored = {};
        if (!encoding) {
            even_stored = even_residuals[number];
            odd_stored = odd_residuals[number];
        }
        uint32_t before;
        const uint32_t row = divide(2 * number, 2 * row_quads, reciprocal, before) - first_located;
        const uint32_t index = memory.starts[row] + 2 * before, after = 2 * row_quads - 2 - before;
        int32_t window[WINDOW_SIDE * WINDOW_SIDE * WINDOW_ROW], *own = window + WINDOW_MARGIN;
        load_window<form>(own, plane.keys + index, memory.offsets[row], before, after);
        if (across) {
            code_pair<encoding, form>(plane, evens, own, even_stored);
            exchange_evens(memory, round, taken, own, before, after);
        }
        code_pair<encoding, odd_form>(plane, odds, own, odd_stored);
        if (threadIdx.x >= HW_MIN(taken, end - first))
            continue;
        if (encoding || outputs.keys)
            *reinterpret_cast<quad<int32_t> *>(plane.keys + index) = {{own[0], own[1], own[2], own[3]}};
        if (encoding && across)
            even_residuals[number] = even_stored;
        if (encoding)
            odd_residuals[number] = odd_stored;
        if (!encoding && outputs.values) {
            quad<float> values;
            HW_UNROLL
            for (int k = 0; k < 4; k++)
                values.at[k] = (float)hw_even_value(&memory.map, own[k]);
            *reinterpret_cast<quad<float> *>(outputs.values + index) = values;
        }
    }
    __syncthreads();
}

#endif
