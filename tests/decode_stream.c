/* Decodes a stream from standard input to standard output, with both the scalar and the vector stages. It
 * needs no HDF5, so the frozen files can be checked on a processor that has none. */
#include "tests/backends.h"

#include <stdio.h>
#include <stdlib.h>

enum { LONGEST_STREAM = 1 << 24 };

int main(void)
{
    bytes stream = {allocate(LONGEST_STREAM), 0}, raw[2] = {{0}};
    stream.size = fread(stream.data, 1, LONGEST_STREAM, stdin);
    h5warp_layout layout;
    const char *fault = h5warp_inspect(stream.data, stream.size, &layout) ? h5warp_last_error() : NULL;
    for (int vectors = 0; vectors < 2 && !fault; vectors++) {
        use_cpu(vectors, 1);
        raw[vectors] = cpu_decoded(stream, h5warp_raw_size(&layout));
    }
    if (!fault && memcmp(raw[0].data, raw[1].data, raw[0].size) != 0)
        fault = "the scalar and the vector stages disagree";
    if (!fault && fwrite(raw[0].data, 1, raw[0].size, stdout) != raw[0].size)
        fault = "cannot write the result";
    if (fault)
        fprintf(stderr, "%s\n", fault);
    free(stream.data);
    free(raw[0].data);
    free(raw[1].data);
    return fault ? EXIT_FAILURE : EXIT_SUCCESS;
}
