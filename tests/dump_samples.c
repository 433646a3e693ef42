/* Writes each sample's stream to N.stream in the current folder, and what it decodes to to N.raw, for the
 * tests of the reference decoder. */
#include "tests/backends.h"

#include <stdio.h>
#include <stdlib.h>

static bool save(const sample *s, const char *suffix, bytes content)
{
    char name[32];
    snprintf(name, sizeof name, "%u.%s", s->number, suffix);
    FILE *file = fopen(name, "wb");
    bool written = file && fwrite(content.data, 1, content.size, file) == content.size;
    return (file && fclose(file) == 0 && written) || complain(s, "cannot write %s", name);
}

static bool dump(const sample *s)
{
    bytes stream = cpu_encoded(&s->params, s->raw), raw = cpu_decoded(stream, s->size);
    bool saved = save(s, "stream", stream) && save(s, "raw", raw);
    free(stream.data);
    free(raw.data);
    return saved;
}

int main(void)
{
    return count_failures(SAMPLES, dump) ? EXIT_FAILURE : EXIT_SUCCESS;
}
