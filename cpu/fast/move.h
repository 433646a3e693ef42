/* Copies a tile's values between the chunk and a flat array of words. */
#ifndef H5WARP_CPU_FAST_MOVE_H
#define H5WARP_CPU_FAST_MOVE_H

#include "cpu/fast/fast.h"

/* The vectoriser needs a value's real type, where a memcpy into a wider one would do for scalar code. */
#define MOVE_RUN(value_type, word_type)                                                                      \
    for (size_t i = 0; i < count; i++) {                                                                     \
        value_type value = 0;                                                                                \
        if (to_words)                                                                                        \
            memcpy(&value, bytes + i * stride, sizeof value);                                                \
        else                                                                                                 \
            value = (value_type)((const word_type *)words)[i];                                               \
        value = swap ? (value_type)(__builtin_bswap64(value) >> (64 - 8 * sizeof value)) : value;            \
        if (to_words)                                                                                        \
            ((word_type *)words)[i] = value;                                                                 \
        else                                                                                                 \
            memcpy(bytes + i * stride, &value, sizeof value);                                                \
    }

HW_HOT void move_run(uint8_t *restrict bytes, void *restrict words, size_t count, int width, size_t stride,
                     bool swap, bool to_words)
{
    if (width == 1)
        MOVE_RUN(uint8_t, uint32_t)
    else if (width == 2)
        MOVE_RUN(uint16_t, uint32_t)
    else if (width == 4)
        MOVE_RUN(uint32_t, uint32_t)
    else
        MOVE_RUN(uint64_t, uint64_t)
}

/* A tile as slices of rows, where rows that follow one another in the chunk count as one. */
typedef struct tile_runs {
    uint32_t length, rows, slices;
} tile_runs;

HW_HOT tile_runs runs_of(const hw_place *place)
{
    tile_runs runs = {place->shape[3], place->shape[2], place->shape[0] * place->shape[1]};
    if (place->stride[2] == runs.length * place->stride[3]) {
        runs.length *= runs.rows;
        runs.rows = 1;
    }
    if (runs.rows == 1 && place->stride[1] == runs.length * place->stride[3]) {
        runs.length *= runs.slices;
        runs.slices = 1;
    }
    return runs;
}

enum { MOST_STRIPS = HW_FAST_MOST_VALUES / HW_FAST_STRIP };

/* Finds each strip of the tile's words. They stay in the chunk if they lie there as they should, and then it
 * returns true. Otherwise, or if `raw` is NULL, their place is in `copy`. */
HW_HOT bool find_strips(const hw_place *place, uint8_t *raw, void *copy, void **strips)
{
    const tile_runs runs = runs_of(place);
    const size_t width = hw_fast_key_bytes(place);
    if (!raw || place->width != width || place->stride[3] != width || place->big_endian ||
        runs.length % HW_FAST_STRIP || (uintptr_t)raw % width) {
        for (size_t first = 0; first < place->count; first += HW_FAST_STRIP)
            *strips++ = (uint8_t *)copy + first * width;
        return false;
    }
    for (size_t slice = 0; slice < runs.slices; slice++)
        for (size_t row = 0; row < runs.rows; row++)
            for (size_t i = 0; i < runs.length; i += HW_FAST_STRIP)
                *strips++ =
                    raw + place->start + slice * place->stride[1] + row * place->stride[2] + i * width;
    return true;
}

/* The common case gets a constant stride. */
HW_HOT void move_rows(const hw_place *place, uint8_t *raw, uint8_t *words, int width, bool to_words)
{
    const tile_runs runs = runs_of(place);
    const uint32_t run = runs.length;
    for (size_t slice = 0; slice < runs.slices; slice++)
        for (size_t row = 0; row < runs.rows; row++, words += (size_t)run * HW_MAX(width, 4)) {
            uint8_t *bytes = raw + place->start + slice * place->stride[1] + row * place->stride[2];
            if (place->big_endian)
                move_run(bytes, words, run, width, place->stride[3], true, to_words);
            else if (place->stride[3] == (uint32_t)width)
                move_run(bytes, words, run, width, (size_t)width, false, to_words);
            else
                move_run(bytes, words, run, width, place->stride[3], false, to_words);
        }
}

HW_HOT void move_tile(const hw_place *place, uint8_t *raw, void *words, bool to_words)
{
    if (place->width == 1)
        move_rows(place, raw, words, 1, to_words);
    else if (place->width == 2)
        move_rows(place, raw, words, 2, to_words);
    else if (place->width == 4)
        move_rows(place, raw, words, 4, to_words);
    else
        move_rows(place, raw, words, 8, to_words);
}

#endif
