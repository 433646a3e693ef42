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

/* Rows that follow one another in the chunk move as one run. The common case gets a constant stride. */
HW_HOT void move_rows(const hw_place *place, uint8_t *raw, uint8_t *words, int width, bool to_words)
{
    uint32_t run = place->shape[3], rows = place->shape[2], slices = place->shape[0] * place->shape[1];
    if (place->stride[2] == run * place->stride[3]) {
        run *= rows;
        rows = 1;
    }
    if (rows == 1 && place->stride[1] == run * place->stride[3]) {
        run *= slices;
        slices = 1;
    }
    for (size_t slice = 0; slice < slices; slice++)
        for (size_t row = 0; row < rows; row++, words += (size_t)run * HW_MAX(width, 4)) {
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
