/* write_seeds FOLDER stores each small sample, at each level, in a file there, for fuzz_decoder to start
 * from. */
#include "tests/backends.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A fuzzer gets through short inputs faster, and is likelier to hit their headers. */
enum { LONGEST_SEED = 16384, SHORT_VALUES = 600 };

static bool write_seed(const char *folder, const char *kind, sample s)
{
    bytes stored = strcmp(kind, "searched") ? cpu_encoded_like(&s, s.raw) : cpu_searched(&s.params, s.raw);
    char path[4096];
    snprintf(path, sizeof path, "%s/%s-%u-%d", folder, kind, s.number, (int)tested_level());
    bool written = stored.size > LONGEST_SEED;
    FILE *file = written ? NULL : fopen(path, "wb");
    if (file) {
        written = fwrite(stored.data, 1, stored.size, file) == stored.size;
        written &= fclose(file) == 0;
    }
    if (!written)
        perror(path);
    free(stored.data);
    free_sample(&s);
    return written;
}

int main(int argc, char **argv)
{
    bool written = argc == 2;
    for (unsigned i = 0; i < 2 * SMALL_SAMPLES && written; i++) {
        use_level((h5warp_level)(i % 2));
        recipe r = sample_recipe(i / 2);
        written =
            write_seed(argv[1], "sample", cook(&r)) && (i % 2 || write_seed(argv[1], "searched", cook(&r)));
        uint32_t *shape = r.layout.shape;
        for (int axis = 0; shape[0] * shape[1] * shape[2] * shape[3] > SHORT_VALUES;
             axis = (axis + 1) % H5WARP_AXES)
            shape[axis] -= shape[axis] / 4;
        written = written && write_seed(argv[1], "short", cook(&r));
    }
    for (unsigned number = 0; number < INTEGER_BOUND_SAMPLES && written; number++)
        written = write_seed(argv[1], "integers", make_integer_sample(number));
    return !written;
}
