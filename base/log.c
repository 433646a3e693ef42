/* Prints what H5WARP_LOG asks for on stderr. */
#include "base/log.h"

#include "base/environment.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

static atomic_size_t totals[2][2][3]; /* by back end and direction: chunks, raw bytes, stored bytes */
static _Atomic uint64_t *_Atomic launchers_counters;

void hw_log(const char *format, ...)
{
    if (!hw_get_environment()->log)
        return;
    char line[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fprintf(stderr, "h5warp: %s\n", line);
}

/* A destructor runs after the exit handlers, in which HDF5 may still write chunks. */
__attribute__((destructor)) static void print_totals(void)
{
    for (int on_gpu = 0; on_gpu < 2; on_gpu++)
        for (int encoded = 1; encoded >= 0; encoded--) {
            atomic_size_t *total = totals[on_gpu][encoded];
            if (total[0])
                hw_log("%s %s %zu chunks, %zu raw bytes, %zu stored bytes", on_gpu ? "gpu" : "cpu",
                       encoded ? "encoded" : "decoded", total[0], total[1], total[2]);
        }
}

void hw_tally(bool on_gpu, bool encoded, size_t raw_size, size_t stored_size)
{
    atomic_size_t *total = totals[on_gpu][encoded];
    total[0] += 1;
    total[1] += raw_size;
    total[2] += stored_size;
    _Atomic uint64_t *counters = launchers_counters;
    if (counters && encoded) {
        counters[0] += raw_size;
        counters[1] += stored_size;
    }
}

void h5warp_count_encoded_in(_Atomic uint64_t *counters)
{
    launchers_counters = counters;
}

void hw_forget_totals(void)
{
    memset(totals, 0, sizeof totals);
}
