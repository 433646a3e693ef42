/* replay_on_gpu FOLDER [STEP] runs the inputs of fuzz_decoder, or every STEPth, through the GPU's decoder. It
 * must accept those that the CPU accepts, with the same values, and no others. Run it under
 * compute-sanitizer. */
#include "codec/layout.h"
#include "tests/damage.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

enum { LONGEST_INPUT = 1 << 20, LARGEST_CHUNK = 16 << 20 };

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static bool read_input(const char *folder, const char *name, bytes *stored)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "rb");
    if (!file) {
        perror(path);
        return false;
    }
    stored->size = fread(stored->data, 1, LONGEST_INPUT, file);
    fclose(file);
    return true;
}

int main(int argc, char **argv)
{
    struct dirent **entries;
    long step = argc == 3 ? strtol(argv[2], NULL, 10) : 1;
    int count = argc == 2 || argc == 3 ? scandir(argv[1], &entries, is_visible, alphasort) : -1;
    if (count < 0 || step < 1 || !gpu_present()) {
        fprintf(stderr, "usage: replay_on_gpu FOLDER [STEP], on a machine with a GPU\n");
        return 2;
    }
    use_cpu(true, 1);
    bytes stored = {allocate(LONGEST_INPUT), 0};
    int replayed = 0, failures = 0;
    for (long i = 0; i < count; i += step) {
        if (!read_input(argv[1], entries[i]->d_name, &stored)) {
            failures++;
            continue;
        }
        reseal(stored);
        hw_plan plan;
        hw_method method;
        if (hw_read_plan(stored.data, stored.size, &plan, &method) || !hw_plan_is_numeric(&plan) ||
            plan.raw_size > LARGEST_CHUNK)
            continue; /* these never reach the GPU */
        use_level(method == HW_METHOD_FAST ? H5WARP_LEVEL_FAST : H5WARP_LEVEL_DEFAULT);
        sample s = {0};
        snprintf(s.description, sizeof s.description, "%.100s", entries[i]->d_name);
        failures += !gpu_judges_alike(&s, &plan, stored);
        replayed++;
    }
    printf("%d of %d inputs replayed, %d failures\n", replayed, count, failures);
    free(stored.data);
    while (count--)
        free(entries[count]);
    free(entries);
    return failures || !replayed;
}
