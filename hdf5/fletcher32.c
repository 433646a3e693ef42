#include "hdf5/fletcher32.h"

#include <string.h>

/* Few enough that the 64-bit sums cannot overflow. */
#define BYTES_BETWEEN_FOLDS ((size_t)1 << 20)

/* HDF5 adds in ones' complement, where a sum that is not zero never becomes zero. */
static uint64_t fold(uint64_t sum)
{
    return sum ? (sum - 1) % 0xffff + 1 : 0;
}

/* Words are big-endian, an odd byte is the high half of one, and the result is stored little-endian. */
static void compute(const uint8_t *bytes, size_t size, uint8_t checksum[HW_FLETCHER32_BYTES])
{
    uint64_t sum = 0, sum_of_sums = 0;
    for (size_t begin = 0; begin < size; begin += BYTES_BETWEEN_FOLDS) {
        size_t end = size - begin < BYTES_BETWEEN_FOLDS ? size : begin + BYTES_BETWEEN_FOLDS;
        for (size_t at = begin; at < end; at += 2) {
            sum += (uint64_t)bytes[at] << 8 | (at + 1 < end ? bytes[at + 1] : 0U);
            sum_of_sums += sum;
        }
        sum = fold(sum);
        sum_of_sums = fold(sum_of_sums);
    }
    for (int i = 0; i < HW_FLETCHER32_BYTES; i++)
        checksum[i] = (uint8_t)((sum_of_sums << 16 | sum) >> 8 * i);
}

void hw_append_fletcher32(uint8_t *bytes, size_t size)
{
    compute(bytes, size, bytes + size);
}

bool hw_check_fletcher32(const uint8_t *bytes, size_t size)
{
    uint8_t checksum[HW_FLETCHER32_BYTES];
    compute(bytes, size, checksum);
    return memcmp(checksum, bytes + size, sizeof checksum) == 0;
}
