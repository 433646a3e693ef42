/* Fletcher32 as HDF5 computes it. Words are big-endian, an odd last byte is the high half of a word, and the
 * result is stored little-endian. */
#include "base/fletcher32.h"

#include "base/error.h"

#include <string.h>

enum {
    /* Each column of words has sums of its own, which lets the compiler use vectors. */
    COLUMNS = 16,
    ROW_BYTES = 2 * COLUMNS,
    /* Few enough that a column's sum of sums fits in 32 bits. */
    MOST_ROWS = 256
};

typedef struct sums {
    uint64_t of_words, of_sums;
} sums;

/* HDF5 adds in ones' complement, where a sum that is not zero never becomes zero. */
static uint64_t fold(uint64_t sum)
{
    return sum ? (sum - 1) % 0xffff + 1 : 0;
}

static void add_rows(sums *total, const uint8_t *bytes, size_t rows)
{
    uint32_t of_words[COLUMNS] = {0}, of_sums[COLUMNS] = {0};
    for (size_t row = 0; row < rows; row++, bytes += ROW_BYTES) {
        for (size_t column = 0; column < COLUMNS; column++) {
            of_words[column] += (uint16_t)(bytes[2 * column] << 8 | bytes[2 * column + 1]);
            of_sums[column] += of_words[column];
        }
    }
    /* A word counts in the sum of sums once for each word from itself to the end. */
    total->of_sums += total->of_words * rows * COLUMNS;
    for (uint64_t column = 0; column < COLUMNS; column++) {
        total->of_sums += (uint64_t)COLUMNS * of_sums[column] - column * of_words[column];
        total->of_words += of_words[column];
    }
    *total = (sums){fold(total->of_words), fold(total->of_sums)};
}

static void compute(const uint8_t *bytes, size_t size, uint8_t checksum[HW_FLETCHER32_BYTES])
{
    sums total = {0};
    size_t at = 0;
    while (size - at >= ROW_BYTES) {
        size_t rows = (size - at) / ROW_BYTES < MOST_ROWS ? (size - at) / ROW_BYTES : MOST_ROWS;
        add_rows(&total, bytes + at, rows);
        at += rows * ROW_BYTES;
    }
    for (; at < size; at += 2) {
        total.of_words += (uint64_t)bytes[at] << 8 | (at + 1 < size ? bytes[at + 1] : 0U);
        total.of_sums += total.of_words;
    }
    for (int i = 0; i < HW_FLETCHER32_BYTES; i++)
        checksum[i] = (uint8_t)((fold(total.of_sums) << 16 | fold(total.of_words)) >> 8 * i);
}

void hw_append_fletcher32(uint8_t *bytes, size_t size)
{
    compute(bytes, size, bytes + size);
}

h5warp_status hw_check_fletcher32(const uint8_t *bytes, size_t size)
{
    if (size >= HW_FLETCHER32_BYTES) {
        uint8_t sum[HW_FLETCHER32_BYTES];
        const uint8_t *stored = bytes + size - sizeof sum;
        compute(bytes, size - sizeof sum, sum);
        /* HDF5 before 1.6.3 swapped the bytes of each half, and later releases accept that too. */
        const uint8_t swapped[] = {sum[1], sum[0], sum[3], sum[2]};
        if (memcmp(stored, sum, sizeof sum) == 0 || memcmp(stored, swapped, sizeof sum) == 0)
            return H5WARP_OK;
    }
    return hw_fail(H5WARP_ERROR_DAMAGED, "it is damaged: its Fletcher32 checksum is wrong");
}
