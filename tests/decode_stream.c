/* Decodes a stream from standard input to standard output, with every instruction set that the processor has.
 * It needs no HDF5, so the frozen files can be checked on a processor that has none. */
#include "cpu/cpu.h"
#include "tests/backends.h"

#include <stdio.h>
#include <stdlib.h>

enum { LONGEST_STREAM = 1 << 24 };

int main(void)
{
    bytes stream = {allocate(LONGEST_STREAM), 0}, raw = {0};
    stream.size = fread(stream.data, 1, LONGEST_STREAM, stdin);
    h5warp_layout layout;
    const char *fault = h5warp_inspect(stream.data, stream.size, &layout) ? h5warp_last_error() : NULL;
    use_cpu(false, 1);
    if (!fault)
        raw = cpu_decoded(stream, h5warp_raw_size(&layout));
    for (int set = 1; !fault && hw_cpu_use_set(set); set++) {
        bytes own = cpu_decoded(stream, raw.size);
        if (memcmp(raw.data, own.data, raw.size) != 0)
            fault = "the scalar and the vector stages disagree";
        free(own.data);
    }
    if (!fault && fwrite(raw.data, 1, raw.size, stdout) != raw.size)
        fault = "cannot write the result";
    if (fault)
        fprintf(stderr, "%s\n", fault);
    free(stream.data);
    free(raw.data);
    return fault ? EXIT_FAILURE : EXIT_SUCCESS;
}
