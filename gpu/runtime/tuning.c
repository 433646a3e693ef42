/* Reads H5WARP_TUNING. */
#include "gpu/runtime/tuning.h"

#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* `python -m bench tune` finds the best values for a GPU. These are an H100's. */
static const struct {
    const char *name;
    size_t offset;
    uint32_t least, preferred, greatest;
} table[] = {
    {"blocks_per_sm", offsetof(hw_tuning, blocks_per_sm), 1, 16, 256},
    {"coarse_points", offsetof(hw_tuning, coarse_points), 1, 2048, 1 << 21},
    {"stream_warps", offsetof(hw_tuning, stream_warps), 1, 12, HW_MOST_STREAM_WARPS},
    {"early_launch", offsetof(hw_tuning, early_launch), 0, 1, 1},
    {"slice_kib", offsetof(hw_tuning, slice_kib), 64, 1024, 8192},
    {"staging_threads", offsetof(hw_tuning, staging_threads), 1, 4, 1024},
};

static bool parse(const char *text, hw_tuning *tuning)
{
    const size_t rows = sizeof table / sizeof *table;
    for (size_t row = 0; row < rows; row++)
        memcpy((char *)tuning + table[row].offset, &table[row].preferred, sizeof(uint32_t));
    while (text && *(text += strspn(text, ", \t\r\n"))) {
        char name[32];
        uint32_t value;
        int length;
        size_t row = 0;
        if (sscanf(text, "%31[a-z_] = %9u%n", name, &value, &length) != 2)
            return false;
        while (row < rows && strcmp(name, table[row].name) != 0)
            row++;
        if (row == rows || value < table[row].least || value > table[row].greatest)
            return false;
        memcpy((char *)tuning + table[row].offset, &value, sizeof value);
        text += length;
    }
    return true;
}

static hw_tuning in_effect;
static bool valid;

static void read_variable(void)
{
    valid = parse(getenv("H5WARP_TUNING"), &in_effect);
}

bool hw_get_tuning(hw_tuning *tuning)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_variable);
    *tuning = in_effect;
    return valid;
}
