/* Calls every function of release 1.0.0, with its structures in blocks that end at an unreadable page. If the
 * library took one of them to be larger, the program would crash. */
#include <h5warp_dataset.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ROWS = 16, COLUMNS = 100, COUNT = ROWS * COLUMNS, CHUNK_ROWS = 4 };

#define BOUND 0.01
#define CHECK(condition) check(condition, #condition)
#define GUARDED(type) ((type *)guarded(sizeof(type)))

static float values[COUNT], found[COUNT];
static unsigned char stored[2 * sizeof values];

static void check(int holds, const char *condition)
{
    if (holds)
        return;
    (void)fprintf(stderr, "%s does not hold: %s\n", condition, h5warp_last_error());
    exit(1);
}

static void *guarded(size_t size)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
    return pages + page - size;
}

/* Checks `found`, and clears it. */
static void check_found(double bound)
{
    for (int i = 0; i < COUNT; i++)
        CHECK(fabs((double)found[i] - values[i]) <= bound);
    memset(found, 0, sizeof found);
}

static void use_the_codec(void)
{
    h5warp_params *params = GUARDED(h5warp_params);
    *params = (h5warp_params){.layout = {.field_count = 1, .fields = {{H5WARP_FLOAT, sizeof(float), 0, 1}}},
                              .mode = H5WARP_ABSOLUTE,
                              .bound = BOUND};
    CHECK(h5warp_set_shape(&params->layout, 2, (uint64_t[]){ROWS, COLUMNS}) == H5WARP_OK);
    CHECK(h5warp_check_params(params) == H5WARP_OK && h5warp_raw_size(&params->layout) == sizeof values);
    CHECK(h5warp_encode_bound(sizeof values) <= sizeof stored);
    CHECK(h5warp_scratch_size(params, 2) >= h5warp_scratch_size(params, 0));

    size_t size;
    h5warp_layout *layout = GUARDED(h5warp_layout);
    CHECK(h5warp_encode(params, values, stored, sizeof stored, &size) == H5WARP_OK &&
          size < sizeof values / 2);
    CHECK(h5warp_inspect(stored, size, layout) == H5WARP_OK && h5warp_raw_size(layout) == sizeof values);
    CHECK(h5warp_decode(stored, size, found, sizeof found) == H5WARP_OK);
    check_found(BOUND);
    CHECK(h5warp_decode(stored, size - 1, found, sizeof found) == H5WARP_ERROR_DAMAGED);

    h5warp_chunk *chunk = GUARDED(h5warp_chunk);
    h5warp_batch *batch = GUARDED(h5warp_batch);
    *chunk = (h5warp_chunk){.raw = values, .stored = stored};
    *batch = (h5warp_batch){.chunks = chunk, .count = 1};
    CHECK(h5warp_encode_batch(params, batch) == H5WARP_OK && chunk->stored_size == size);
    chunk->raw = found;
    CHECK(h5warp_decode_batch(layout, batch) == H5WARP_OK);
    check_found(BOUND);

    h5warp_system *system = GUARDED(h5warp_system);
    CHECK(h5warp_probe(system) == H5WARP_OK && system->threads > 0 && system->vectors[0]);
    CHECK(h5warp_version()[0] == H5WARP_VERSION[0]);
}

static void use_a_dataset(hid_t file, const char *name, h5warp_mode mode, double largest_error)
{
    hid_t space = H5Screate_simple(2, (hsize_t[]){ROWS, COLUMNS}, NULL),
          creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, 2, (hsize_t[]){CHUNK_ROWS, COLUMNS});
    CHECK(h5warp_set_filter(creation, mode, BOUND) >= 0);
    hid_t type = H5T_NATIVE_FLOAT,
          dataset = H5Dcreate2(file, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    H5Pclose(creation);

    h5warp_options *options = GUARDED(h5warp_options);
    *options = (h5warp_options)H5WARP_OPTIONS_INIT;
    options->report = GUARDED(h5warp_report);
    CHECK(h5warp_write(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values, options) == H5WARP_OK);
    CHECK(options->report->chunks == ROWS / CHUNK_ROWS);
    CHECK(options->report->stored_bytes == H5Dget_storage_size(dataset));
    CHECK(h5warp_read(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, found, options) == H5WARP_OK);
    CHECK(options->report->chunks == ROWS / CHUNK_ROWS);
    check_found(largest_error);
    CHECK(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, found) >= 0);
    check_found(largest_error);

    unsigned settings[H5WARP_MAX_CD_VALUES];
    size_t count = H5WARP_MAX_CD_VALUES;
    h5warp_mode stored_mode;
    double stored_bound;
    creation = H5Dget_create_plist(dataset);
    CHECK(H5Pget_filter_by_id2(creation, H5WARP_FILTER_ID, NULL, &count, settings, 0, NULL, NULL) >= 0);
    CHECK(h5warp_parse_cd_values(count, settings, &stored_mode, &stored_bound) == H5WARP_OK);
    CHECK(stored_mode == mode && stored_bound == (mode == H5WARP_LOSSLESS ? 0 : BOUND));
    CHECK(H5Pclose(creation) >= 0 && H5Sclose(space) >= 0 && H5Dclose(dataset) >= 0);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2 && h5warp_register() >= 0 && h5warp_filter_class()->id == H5WARP_FILTER_ID);
    for (int i = 0; i < COUNT; i++)
        values[i] = 10 * sinf((float)i / 30);
    use_the_codec();
    hid_t file = H5Fcreate(argv[1], H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    use_a_dataset(file, "lossless", H5WARP_LOSSLESS, 0);
    use_a_dataset(file, "absolute", H5WARP_ABSOLUTE, BOUND);
    use_a_dataset(file, "relative", H5WARP_RELATIVE, 10 * BOUND);
    CHECK(H5Fclose(file) >= 0);
    return puts("ok") < 0;
}
