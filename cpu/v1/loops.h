/* The inner loops of format 1 on the CPU. Their bodies, in loops/, are compiled once for each instruction
 * set, and reached through a table of pointers. Every set gives the same results as the scalar one. This
 * is the decoder's table; encoder.h has the encoder's. */
#ifndef H5WARP_CPU_V1_LOOPS_H
#define H5WARP_CPU_V1_LOOPS_H

#include "format/v1/unit.h"

/* Values that a loop keeps on its stack at once. */
#define HW_PIECE 1024

/* A unit of no more values than this stays in a core's cache. */
#define HW_CACHED_VALUES 65536

/* Into the second-level cache. Past the end of an array, it does nothing. */
HW_HOT void hw_prefetch(const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i += 64)
        __builtin_prefetch((const uint8_t *)bytes + i, 0, 2);
}

/* For a pass over 32-bit values: the processor's own prefetching stops at the end of each page. */
HW_HOT void hw_prefetch_piece(const void *current)
{
    const size_t size = HW_PIECE * sizeof(uint32_t);
    hw_prefetch((const uint8_t *)current + 2 * size, size);
}

/* Some consecutive values of a unit, with each pointer at the first of them. Planes that the unit lacks
 * are NULL. */
typedef struct hw_unit_range {
    void *words;
    int32_t *main, *low, *symbols;
    uint32_t count;
} hw_unit_range;

HW_INLINE void *hw_words_at(const void *words, hw_type type, uint32_t index)
{
    return (uint8_t *)words + (size_t)index * (type.bits == 64 ? 8 : 4);
}

/* One level of interpolation in memory. A row holds its even points, with copies of the outer ones on
 * either side, and then its odd points. So the neighbours of consecutive points are consecutive too, and
 * load as vectors. */
typedef struct hw_grid {
    const struct hw_loops *loops; /* the rows are padded to whole vectors of these loops */
    int32_t *points;
    uint32_t shape[H5WARP_AXES], evens[H5WARP_AXES];
    uint32_t pitch[H5WARP_AXES]; /* along the rows, from an even point to the odd one after it */
    uint32_t halved;
    /* Bit masks for the numbers of even and of odd slices. Any but all ones make that axis a ring buffer,
     * which holds only the few slices in use. */
    uint32_t masks[3][2];
} hw_grid;

HW_HOT uint32_t hw_slice_offset(const hw_grid *grid, int axis, uint32_t slice)
{
    return (slice & grid->masks[axis][slice % 2]) * grid->pitch[axis];
}

/* The row at `at`. Along the axes in `halved`, `at` counts only the even slices, or only the odd ones if
 * the axis is also in `odd`. */
HW_HOT int32_t *hw_grid_row(const hw_grid *grid, const uint32_t *at, uint32_t halved, uint32_t odd)
{
    int32_t *row = grid->points;
    HW_UNROLL
    for (int axis = 0; axis < 3; axis++)
        row += hw_slice_offset(grid, axis, (at[axis] << ((halved >> axis) & 1)) + ((odd >> axis) & 1));
    return row;
}

typedef struct hw_band_job {
    const hw_plane *plane;
    const hw_band *band;
    const hw_grid *grid;
    const int32_t *keys; /* NULL to decode */
    uint32_t *residuals;
    const uint8_t *words; /* the unit's, to prefetch for the step that follows; or NULL */
    uint32_t word_size;
} hw_band_job;

typedef struct hw_stream_job {
    const hw_plane *plane;
    const hw_tables *tables;
    uint32_t *residuals;        /* the plane's, padded to a whole group */
    uint8_t *tokens, *contexts; /* likewise, for the encoder */
    uint32_t first, count;
    const uint8_t *bytes; /* the stream, for the decoder */
    uint32_t size;
} hw_stream_job;

/* Streams that one thread decodes in turns. One alone would leave the processor waiting on its lookups. */
#define HW_STREAMS_AT_ONCE 4

/* The decoder's form of a table, indexed by "slot": a state modulo HW_PROBABILITY_ONE. Bits 0 to 7 of an
 * entry are the token, 8 to 19 its frequency less 1, and 20 to 31 the slot less the token's start. */
typedef uint32_t hw_slot_table[HW_PROBABILITY_ONE];

typedef struct hw_loops {
    uint32_t width;                           /* values in a vector */
    const struct hw_loops *(*narrower)(void); /* the loops for short rows, or NULL if these suit them */
    void (*unmap)(const hw_map *map, const hw_unit_range *range, const int32_t *const dictionary[2]);
    /* One run of tails. False if it is damaged. */
    bool (*unpack_tails)(const hw_map *map, const hw_unit_range *range, const uint8_t *in, uint32_t size);

    /* Interpolates some of a band's pieces, which are parts of rows at most HW_PIECE long. The encoder uses
     * this too, since it must predict from the same values as the decoder. */
    void (*code_band)(const hw_band_job *job, uint32_t first_piece, uint32_t end_piece);
    /* Puts a row's even and odd points back in their natural order. */
    void (*interleave)(const hw_grid *grid, const int32_t *row, uint32_t first, uint32_t count, int32_t *out);
    /* Undoes the prediction along one segment of a row. */
    void (*restore_row)(const hw_plane *plane, const uint32_t *residuals, uint32_t count, int32_t *out);
    /* Undoes differences along a slower axis, for several columns at once. */
    void (*restore_across)(int32_t *values, size_t stride, uint32_t lines, uint32_t columns, uint32_t order);

    /* Expands a frequency table into an hw_slot_table. */
    void (*spread_table)(const uint32_t *entries, uint32_t *slots);
    bool (*decode_streams)(const hw_stream_job *jobs, uint32_t count, const uint32_t *slots);
} hw_loops;

/* One for each hw_instruction_set. Call only those that the processor has. */
const hw_loops *hw_scalar_loops(void);
const hw_loops *hw_vector_loops(void);
const hw_loops *hw_wide_loops(void);

/* Once a row's first or last even points are written, copies the outer one into the padding beside it. */
HW_INLINE void hw_pad_row(int32_t *row, uint32_t evens, uint32_t first, uint32_t count)
{
    if (first == 0)
        row[-2] = row[-1] = row[0];
    if (first + count == evens)
        row[evens] = row[evens + 1] = row[evens + 2] = row[evens - 1];
}

HW_INLINE hw_stream_job hw_job_for_stream(const hw_stream_job *whole_plane, uint32_t stream)
{
    hw_stream_job job = *whole_plane;
    job.first = stream * job.plane->stream_length;
    job.count = HW_MIN(job.plane->stream_length, job.plane->count - job.first);
    return job;
}

#endif
