/* The dataset calls on what is unusual: requests for HDF5's own calls, odd chunks, limits and failures. */
#include "tests/dataset_support.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { ROWS = 40, COLUMNS = 48, COUNT = ROWS * COLUMNS, CHUNK_ROWS = 4, CHUNKS = ROWS / CHUNK_ROWS };
enum { CHUNK_BYTES = sizeof(float) * CHUNK_ROWS * COLUMNS };

static const hsize_t dims[] = {ROWS, COLUMNS}, chunk[] = {CHUNK_ROWS, COLUMNS};

static hid_t filtered(const hsize_t *shape)
{
    hid_t creation = chunked(2, shape);
    assert_true(h5warp_set_lossless(creation) >= 0);
    return creation;
}

static twins float_twins(hid_t file, hid_t creation)
{
    return create_twins(file, H5T_NATIVE_FLOAT, 2, dims, creation);
}

static call whole_array(void)
{
    return (call){.type = H5T_NATIVE_FLOAT, .bytes = COUNT * sizeof(float)};
}

static uint64_t write_values(twins pair, const call *c)
{
    void *values = make_values(c->type, c->bytes / H5Tget_size(c->type));
    uint64_t chunks = write_both(pair, c, values);
    free(values);
    return chunks;
}

static hid_t select_slab(const hsize_t *start, const hsize_t *stride, const hsize_t *count)
{
    hid_t space = H5Screate_simple(2, dims, NULL);
    assert_true(H5Sselect_hyperslab(space, H5S_SELECT_SET, start, stride, count, NULL) >= 0);
    return space;
}

static void assert_fails(hid_t dataset, const call *c, bool writing, h5warp_status status, const char *text)
{
    float values[COUNT] = {0};
    assert_int_equal(try_call(dataset, c, writing, values, NULL), status);
    if (!strstr(h5warp_last_error(), text))
        fail_msg("\"%s\" is not in \"%s\"", text, h5warp_last_error());
}

/* ---- Through HDF5 ---- */

/* The limits make a GPU array pass through the host whole, in rows and in parts of a row. */
static void assert_right_through_hdf5(twins pair, call c)
{
    const size_t limits[] = {0, 1000, 100};
    call whole = whole_array();
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
        c.memory_limit = limits[i];
        assert_int_equal(write_values(pair, &c), 0);
        assert_int_equal(assert_reads_agree(pair, &c), 0);
        assert_reads_agree(pair, &whole);
    }
    close_twins(pair);
}

static void other_storage_goes_through_hdf5(void **state)
{
    hid_t file = begin_in(*(place *)*state, true);
    hid_t creations[] = {H5Pcreate(H5P_DATASET_CREATE), chunked(2, chunk), filtered(chunk), chunked(2, chunk),
                         filtered((hsize_t[]){7, 11})};
    H5Pset_deflate(creations[1], 1);
    H5Pset_shuffle(creations[1]);
    H5Pset_shuffle(creations[2]);
    H5Pset_fletcher32(creations[3]);
    h5warp_set_lossless(creations[3]);
    H5Pset_chunk_opts(creations[4], H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS);
    for (size_t i = 0; i < sizeof creations / sizeof *creations; i++)
        assert_right_through_hdf5(float_twins(file, creations[i]), whole_array());
    end_test(file);
}

/* The limits give one slab, a row of chunks to a slab, and one chunk to a slab. */
static void numbers_are_converted_as_hdf5_converts_them(void **state)
{
    hid_t file = begin_in(*(place *)*state, false);
    const hid_t types[] = {H5T_NATIVE_DOUBLE, H5T_STD_I16BE, H5T_NATIVE_INT32};
    const size_t limits[] = {0, 4 * sizeof(double) * chunk[0] * (dims[1] + chunk[1]), 100};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        twins pair = float_twins(file, filtered(chunk));
        call c = {.type = types[i], .bytes = H5Tget_size(types[i]) * COUNT}, inner = c;
        inner.memory_space = inner.file_space = H5Dget_space(pair.ours);
        H5Sselect_hyperslab(inner.file_space, H5S_SELECT_SET, (hsize_t[]){3, 2}, NULL,
                            (hsize_t[]){dims[0] - 4, dims[1] - 5}, NULL);
        for (size_t limit = 0; limit < sizeof limits / sizeof *limits; limit++) {
            c.memory_limit = inner.memory_limit = limits[limit];
            write_values(pair, &inner);
            assert_reads_agree(pair, &c);
            assert_int_equal(write_values(pair, &c), *(place *)*state == GPU ? 0 : CHUNKS);
            assert_reads_agree(pair, &inner);
        }
        H5Sclose(inner.file_space);
        close_twins(pair);
    }
    end_test(file);
}

static void a_data_transform_goes_through_hdf5(void **state)
{
    hid_t file = begin_in(*(place *)*state, false);
    call c = whole_array();
    c.transfer_list = H5Pcreate(H5P_DATASET_XFER);
    twins pair = float_twins(file, filtered(chunk));
    assert_int_equal(write_values(pair, &c), CHUNKS);
    H5Pset_data_transform(c.transfer_list, "2*x+1");
    assert_int_equal(assert_reads_agree(pair, &c), 0);
    close_twins(pair);
    H5Pclose(c.transfer_list);
    end_test(file);
}

static hid_t record_of(const char *first, hid_t first_type, const char *second, hid_t second_type)
{
    hid_t record = H5Tcreate(H5T_COMPOUND, H5Tget_size(first_type) + H5Tget_size(second_type));
    H5Tinsert(record, first, 0, first_type);
    H5Tinsert(record, second, H5Tget_size(first_type), second_type);
    return record;
}

static void only_records_that_are_reversed_throughout_are_swapped(void **state)
{
    hid_t file = begin_in(*(place *)*state, false);
    hid_t little = H5T_IEEE_F32LE, big = H5T_IEEE_F32BE;
    const hid_t records[] = {record_of("x", little, "y", little), record_of("x", big, "y", big),
                             record_of("x", little, "y", big),    record_of("x", big, "y", little),
                             record_of("y", big, "x", big),       record_of("x", big, "Y", big),
                             record_of("X", little, "Y", little), record_of("x", big, "y", H5T_STD_I32BE)};
    for (size_t stored = 0; stored < 3; stored++) {
        for (size_t given = 0; given < sizeof records / sizeof *records; given++) {
            twins pair = create_twins(file, records[stored], 2, dims, filtered(chunk));
            call own = {.type = records[stored], .bytes = 2 * sizeof(float) * COUNT}, other = own;
            other.type = records[given];
            write_values(pair, &own);
            bool is_direct = given == stored || (given < 2 && stored < 2);
            assert_int_equal(write_values(pair, &other), is_direct ? CHUNKS : 0);
            assert_reads_agree(pair, &own);
            assert_reads_agree(pair, &other);
            close_twins(pair);
        }
    }
    end_test(file);
}

static void other_selections_go_through_hdf5(void **state)
{
    hid_t file = begin_in(*(place *)*state, false);
    hid_t strided = select_slab((hsize_t[]){1, 2}, (hsize_t[]){3, 2}, (hsize_t[]){10, 20});
    hid_t tall = select_slab((hsize_t[]){3, 4}, NULL, (hsize_t[]){20, 10});
    hid_t wide = select_slab((hsize_t[]){5, 6}, NULL, (hsize_t[]){10, 20});
    hid_t pair_in_a_row = select_slab((hsize_t[]){9, 9}, NULL, (hsize_t[]){1, 2});
    hid_t backwards = H5Screate_simple(2, dims, NULL), none = H5Screate_simple(2, dims, NULL);
    H5Sselect_elements(backwards, H5S_SELECT_SET, 2, (hsize_t[]){2, 1, 2, 0});
    H5Sselect_none(none);
    hid_t flat = H5Screate_simple(1, (hsize_t[]){200}, NULL),
          cube = H5Screate_simple(3, (hsize_t[]){2, 2, 50}, NULL);
    const hid_t spaces[][2] = {{H5S_ALL, strided}, {flat, strided},           {cube, strided},
                               {strided, wide},    {tall, strided},           {tall, wide},
                               {none, none},       {pair_in_a_row, backwards}};
    for (size_t i = 0; i < sizeof spaces / sizeof *spaces; i++) {
        call c = whole_array();
        c.memory_space = spaces[i][0];
        c.file_space = spaces[i][1];
        assert_right_through_hdf5(float_twins(file, filtered(chunk)), c);
    }
    end_test(file);
}

static void pointers_in_a_record_go_through_hdf5(void **state)
{
    hid_t file = begin_in(*(place *)*state, false);
    hid_t text = H5Tcreate(H5T_STRING, H5T_VARIABLE), record = H5Tcreate(H5T_COMPOUND, sizeof(char *));
    H5Tinsert(record, "name", 0, text);
    hid_t creation = chunked(1, (hsize_t[]){2});
    H5Pset_filter(creation, H5WARP_FILTER_ID, H5Z_FLAG_OPTIONAL, 0, NULL);
    twins pair = create_twins(file, record, 1, (hsize_t[]){2}, creation);
    const char *names[] = {"first", "second"};
    char *found[2] = {NULL, NULL};
    call c = {.type = record, .bytes = sizeof names};
    assert_int_equal(write_both(pair, &c, (void *)names), 0);
    assert_int_equal(try_call(pair.ours, &c, false, (void *)found, NULL), H5WARP_OK);
    for (int i = 0; i < 2; i++) {
        assert_string_equal(found[i], names[i]);
        H5free_memory(found[i]);
    }
    close_twins(pair);
    end_test(file);
}

/* ---- gzip ---- */

static void gzip_takes_the_fast_path(void **state)
{
    hid_t file = begin_in(*(place *)*state, true);
    for (int variant = 0; variant < 6; variant++) {
        hid_t creation = chunked(2, variant % 2 ? (hsize_t[]){20, 11} : chunk);
        if (variant / 2 == 1)
            H5Pset_fletcher32(creation);
        if (variant > 0)
            H5Pset_shuffle(creation);
        H5Pset_deflate(creation, (unsigned)variant + 1);
        if (variant / 2 == 2)
            H5Pset_fletcher32(creation);
        twins pair = float_twins(file, creation);
        call whole = whole_array(), part = whole_array();
        part.type = H5T_IEEE_F32BE;
        part.file_space = select_slab((hsize_t[]){3, 3}, NULL, (hsize_t[]){ROWS - 5, COLUMNS - 5});
        for (int step = 0; step < 2; step++) {
            assert_int_equal(write_values(pair, step ? &whole : &part), CHUNKS);
            assert_int_equal(assert_reads_agree(pair, &whole), CHUNKS);
            assert_int_equal(assert_reads_agree((twins){pair.theirs, pair.ours}, &part), CHUNKS);
        }
        close_twins(pair);
    }
    end_test(file);
}

/* ---- Odd chunks ---- */

static void store_unfiltered(twins pair, hsize_t row)
{
    void *values = make_values(H5T_NATIVE_FLOAT, CHUNK_BYTES / sizeof(float));
    const hid_t datasets[] = {pair.ours, pair.theirs};
    for (int i = 0; i < 2; i++) {
        hsize_t size;
        assert_true(H5Dwrite_chunk(datasets[i], H5P_DEFAULT, 1, (hsize_t[]){row, 0}, CHUNK_BYTES, values) >=
                    0);
        /* Makes HDF5 forget the mask that it has just cached wrongly. */
        assert_true(H5Dget_chunk_storage_size(datasets[i], (hsize_t[]){0, 0}, &size) >= 0);
    }
    free(values);
}

static void chunks_that_skipped_the_filter_are_honoured(void **state)
{
    hid_t file = begin_in(*(place *)*state, false);
    twins pair = float_twins(file, filtered(chunk));
    call whole = whole_array(), part = whole_array();
    write_values(pair, &whole);
    store_unfiltered(pair, 8);
    assert_int_equal(assert_reads_agree(pair, &whole), CHUNKS - 1);

    part.file_space = select_slab((hsize_t[]){9, 5}, NULL, (hsize_t[]){6, 7});
    assert_int_equal(write_values(pair, &part), 2);
    assert_same_chunks(pair);

    /* A write that ends on such a chunk must leave it readable at once. */
    store_unfiltered(pair, 12);
    write_values(pair, &part);
    part.file_space = select_slab((hsize_t[]){12, 0}, NULL, chunk);
    assert_reads_agree(pair, &part);
    assert_same_chunks(pair);
    close_twins(pair);
    end_test(file);
}

static void a_chunk_that_is_rewritten_at_its_size_loses_its_mask(void **state)
{
    hid_t file = begin_in(*(place *)*state, false);
    twins pair = float_twins(file, filtered(chunk));
    call whole = whole_array();
    float *values = make_values(whole.type, COUNT);
    write_both(pair, &whole, values);
    for (hsize_t row = 0; row < ROWS; row += CHUNK_ROWS) {
        hsize_t origin[] = {row, 0}, size;
        assert_true(H5Dget_chunk_storage_size(pair.ours, origin, &size) >= 0);
        assert_true(H5Dwrite_chunk(pair.ours, H5P_DEFAULT, 1, origin, size + 1, values) >= 0);
        assert_true(H5Dwrite_chunk(pair.ours, H5P_DEFAULT, 1, origin, size, values) >= 0);
    }
    assert_int_equal(write_both(pair, &whole, values), CHUNKS);
    whole.file_space = select_slab((hsize_t[]){ROWS - CHUNK_ROWS, 0}, NULL, chunk);
    assert_int_equal(assert_reads_agree(pair, &whole), 1);
    assert_same_chunks(pair);
    free(values);
    close_twins(pair);
    end_test(file);
}

static void an_empty_dataset_with_no_fill_value_cannot_be_read(void **state)
{
    hid_t file = begin_in(*(place *)*state, false), creation = filtered(chunk);
    H5Pset_fill_value(creation, H5T_NATIVE_FLOAT, NULL);
    twins pair = float_twins(file, creation);
    call whole = whole_array(), part = whole_array();
    assert_fails(pair.ours, &whole, false, H5WARP_ERROR_HDF5, "no data can be read");
    part.file_space = select_slab((hsize_t[]){3, 3}, NULL, (hsize_t[]){2, 9});
    assert_int_equal(write_values(pair, &part), 2);
    assert_int_equal(assert_reads_agree(pair, &whole), 2);
    close_twins(pair);
    end_test(file);
}

static void the_chunk_cache_stays_coherent(void **state)
{
    hid_t file = begin_in(*(place *)*state, true);
    const hsize_t *shapes[] = {chunk, dims};
    for (int i = 0; i < 4; i++) {
        hid_t creation = filtered(shapes[i % 2]);
        H5Pset_fill_time(creation, i < 2 ? H5D_FILL_TIME_IFSET : H5D_FILL_TIME_NEVER);
        twins pair = float_twins(file, creation);
        call whole = whole_array(), part = whole_array();
        part.file_space = select_slab((hsize_t[]){3, 3}, NULL, (hsize_t[]){9, 9});
        float *values = make_values(H5T_NATIVE_FLOAT, COUNT), ours[COUNT], theirs[COUNT];

        H5Dwrite(pair.ours, H5T_NATIVE_FLOAT, H5S_ALL, part.file_space, H5P_DEFAULT, values);
        H5Dwrite(pair.theirs, H5T_NATIVE_FLOAT, H5S_ALL, part.file_space, H5P_DEFAULT, values);
        assert_reads_agree(pair, &whole);
        H5Dread(pair.ours, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, ours);
        assert_reads_agree(pair, &whole);

        H5Dread(pair.ours, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, ours);
        write_values(pair, &whole);
        H5Dread(pair.ours, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, ours);
        H5Dread(pair.theirs, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, theirs);
        assert_memory_equal(ours, theirs, sizeof ours);
        free(values);
        close_twins(pair);
    }
    end_test(file);
}

/* ---- Failures ---- */

static void a_damaged_chunk_is_named(void **state)
{
    hid_t file = begin_in(*(place *)*state, false);
    for (int checksummed = 0; checksummed < 2; checksummed++) {
        hid_t creation = filtered(chunk);
        if (checksummed)
            H5Pset_fletcher32(creation);
        twins pair = float_twins(file, creation);
        call c = whole_array();
        write_values(pair, &c);
        assert_true(H5Dwrite_chunk(pair.ours, H5P_DEFAULT, 0, (hsize_t[]){24, 0}, 12, "not a chunk") >= 0);
        for (c.memory_limit = 0; c.memory_limit < 100 * CHUNK_BYTES; c.memory_limit += 33 * CHUNK_BYTES)
            assert_fails(pair.ours, &c, false, H5WARP_ERROR_DAMAGED, "the chunk at (24, 0)");

        c.file_space = select_slab((hsize_t[]){25, 0}, NULL, (hsize_t[]){1, 1});
        assert_fails(pair.ours, &c, true, H5WARP_ERROR_DAMAGED, "the chunk at (24, 0)");
        c.file_space = select_slab((hsize_t[]){0, 0}, NULL, (hsize_t[]){24, COLUMNS});
        assert_reads_agree(pair, &c);
        close_twins(pair);
    }
    end_test(file);
}

static herr_t count_error(hid_t stack, void *count)
{
    (void)stack;
    ++*(int *)count;
    return 0;
}

#ifndef H5_NO_DEPRECATED_SYMBOLS
static herr_t count_old_error(void *count)
{
    return count_error(H5E_DEFAULT, count);
}
#endif

static void explain_bad_arguments(place where, bool old_form_of_handler)
{
    hid_t file = begin_in(where, false);
    twins pair = float_twins(file, filtered(chunk));
    H5E_auto2_t printer;
    void *printer_data;
    int printed = 0;
    H5Eget_auto2(H5E_DEFAULT, &printer, &printer_data);
    H5Eset_auto2(H5E_DEFAULT, count_error, &printed);
#ifndef H5_NO_DEPRECATED_SYMBOLS
    if (old_form_of_handler)
        H5Eset_auto1(count_old_error, &printed);
#endif
    (void)old_form_of_handler;

    call c = whole_array();
    assert_fails(file, &c, true, H5WARP_ERROR_HDF5, "dataset");
    c.memory_space = select_slab((hsize_t[]){0, 0}, NULL, chunk);
    assert_fails(pair.ours, &c, false, H5WARP_ERROR_HDF5, "different number of elements");
    c.file_space = select_slab((hsize_t[]){ROWS - 1, 0}, NULL, chunk);
    assert_fails(pair.ours, &c, true, H5WARP_ERROR_HDF5, "not within extent");
    assert_int_equal(h5warp_read(pair.ours, c.type, H5S_ALL, H5S_ALL, H5P_DEFAULT, NULL, NULL),
                     H5WARP_ERROR_HDF5);
    assert_int_equal(H5Dget_storage_size(pair.ours), 0);
    c = whole_array();
    write_values(pair, &c);

    assert_int_equal(printed, 0);
    H5Dclose(file);
    assert_int_equal(printed, 1);
    H5Eset_auto2(H5E_DEFAULT, printer, printer_data);
    close_twins(pair);
    end_test(file);
}

static void bad_arguments_are_explained_not_printed(void **state)
{
    explain_bad_arguments(*(place *)*state, false);
    explain_bad_arguments(*(place *)*state, true);
}

/* As a parent's GPU memory is in a forked child, or any GPU memory in a build without CUDA. */
static void memory_that_nothing_can_reach_is_refused(void **state)
{
    hid_t file = begin_in(*(place *)*state, false);
    twins pair = float_twins(file, filtered(chunk));
    void *closed = mmap(NULL, COUNT * sizeof(float), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(closed, MAP_FAILED);
    assert_int_equal(h5warp_write(pair.ours, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, closed, NULL),
                     H5WARP_ERROR_NO_GPU);
    assert_int_equal(h5warp_read(pair.ours, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, closed, NULL),
                     H5WARP_ERROR_NO_GPU);
    assert_non_null(strstr(h5warp_last_error(), "forked child"));

    hid_t nothing = H5Dget_space(pair.ours);
    H5Sselect_none(nothing);
    assert_int_equal(h5warp_write(pair.ours, H5T_NATIVE_FLOAT, nothing, nothing, H5P_DEFAULT, closed, NULL),
                     H5WARP_OK);
    H5Sclose(nothing);
    munmap(closed, COUNT * sizeof(float));
    close_twins(pair);
    end_test(file);
}

static void options_of_other_releases_are_told_apart(void **state)
{
    hid_t file = begin_in(*(place *)*state, false);
    twins pair = float_twins(file, filtered(chunk));
    float values[COUNT];
    struct {
        h5warp_options known;
        size_t later;
    } options[] = {{{.size = sizeof *options}, 0}, {{.size = sizeof *options}, 1}, {{.size = 0}, 0}};
    for (int i = 0; i < 3; i++)
        assert_int_equal(h5warp_read(pair.ours, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values,
                                     &options[i].known),
                         i ? H5WARP_ERROR_ARGUMENT : H5WARP_OK);
    close_twins(pair);
    end_test(file);
}

/* ---- What only the emulator shows ---- */

#ifdef EMULATED
static void each_gpu_fault_is_reported_or_survived(void **state)
{
    hid_t file = begin_in(*(place *)*state, false);
    twins pair = create_twins(file, H5T_NATIVE_FLOAT, 2, (hsize_t[]){2, 12}, filtered((hsize_t[]){2, 8}));
    float *values = make_values(H5T_NATIVE_FLOAT, 24), found[24];
    int failures = 0;
    for (int writing = 1; writing >= 0; writing--) {
        call c = {.type = H5T_NATIVE_FLOAT, .bytes = sizeof found};
        long before = emulator_calls();
        assert_int_equal(try_call(pair.ours, &c, writing, writing ? values : found, NULL), H5WARP_OK);
        for (c.failing_cuda_call = emulator_calls() - before; c.failing_cuda_call > 0;
             c.failing_cuda_call--) {
            memset(found, 0, sizeof found);
            h5warp_status status = try_call(pair.ours, &c, writing, writing ? values : found, NULL);
            failures += status != H5WARP_OK;
            if (status != H5WARP_OK)
                assert_non_null(strstr(h5warp_last_error(), "GPU"));
            if (writing)
                assert_true(H5Dread(pair.ours, c.type, H5S_ALL, H5S_ALL, H5P_DEFAULT, found) >= 0);
            if (writing || status == H5WARP_OK)
                assert_memory_equal(found, values, sizeof found);
        }
    }
    assert_true(failures > 10);
    free(values);
    close_twins(pair);
    end_test(file);
}

/* The write stops between a chunk that had skipped the filter and one that is in HDF5's cache. */
static void a_failed_write_leaves_no_stale_mask(void **state)
{
    hid_t file = begin_in(*(place *)*state, false);
    twins pair = float_twins(file, filtered(chunk));
    const hsize_t first[] = {CHUNK_ROWS, 0}, second[] = {first[0] + CHUNK_ROWS, 0};
    hid_t one = select_slab(first, NULL, chunk), two = select_slab(second, NULL, chunk);
    float *values = make_values(H5T_NATIVE_FLOAT, COUNT), found[COUNT];
    call c = whole_array();
    write_both(pair, &c, values);
    c.memory_space = c.file_space = select_slab(first, NULL, (hsize_t[]){2 * chunk[0], COLUMNS});
    c.memory_limit = 1;
    long before = emulator_calls(), stopped_between = 0;
    assert_int_equal(try_call(pair.ours, &c, true, values, NULL), H5WARP_OK);
    for (c.failing_cuda_call = emulator_calls() - before; c.failing_cuda_call > 0; c.failing_cuda_call -= 5) {
        store_unfiltered(pair, first[0]);
        assert_true(H5Dread(pair.ours, c.type, two, two, H5P_DEFAULT, found) >= 0);
        h5warp_report report = {0};
        if (try_call(pair.ours, &c, true, values, &report) == H5WARP_OK || report.chunks != 1)
            continue;
        stopped_between++;
        assert_true(H5Dread(pair.ours, c.type, one, one, H5P_DEFAULT, found) >= 0);
        assert_memory_equal(found + first[0] * COLUMNS, values + first[0] * COLUMNS, CHUNK_BYTES);
    }
    assert_true(stopped_between > 0);
    free(values);
    close_twins(pair);
    end_test(file);
}

/* The pool keeps all that a call took, so what is allocated afterwards is no less than the call's peak. */
static void working_memory_keeps_to_the_limit(void **state)
{
    hid_t file = begin_in(*(place *)*state, false);
    twins pair = float_twins(file, filtered((hsize_t[]){7, 11}));
    call c = whole_array();
    for (c.memory_limit = 4 << 20; c.memory_limit <= 12 << 20; c.memory_limit *= 3) {
        h5warp_release_memory();
        write_values(pair, &c);
        assert_in_range(emulator_bytes_allocated(), c.memory_limit / 8, c.memory_limit);
        h5warp_release_memory();
        assert_reads_agree(pair, &c);
        assert_in_range(emulator_bytes_allocated(), 1, c.memory_limit);
    }
    close_twins(pair);
    end_test(file);
}

/* A misaligned array cannot be, so it takes a launch more in each direction, to copy it. */
static void whole_rows_are_coded_where_they_lie(void **state)
{
    hid_t file = begin_in(*(place *)*state, false);
    twins pair = float_twins(file, filtered(chunk));
    long launches[2];
    for (size_t misaligned = 0; misaligned < 2; misaligned++) {
        call c = whole_array();
        c.misalignment = misaligned * sizeof(float);
        long before = emulator_launches();
        write_values(pair, &c);
        assert_reads_agree(pair, &c);
        launches[misaligned] = emulator_launches() - before;
    }
    assert_int_equal(launches[0] + 2, launches[1]);
    close_twins(pair);
    end_test(file);
}
#endif

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        IN_EACH_PLACE(other_storage_goes_through_hdf5),
        IN_EACH_PLACE(numbers_are_converted_as_hdf5_converts_them),
        IN_EACH_PLACE(a_data_transform_goes_through_hdf5),
        IN_EACH_PLACE(only_records_that_are_reversed_throughout_are_swapped),
        IN_EACH_PLACE(other_selections_go_through_hdf5),
        IN_PLACE(pointers_in_a_record_go_through_hdf5, HOST),
        IN_EACH_PLACE(gzip_takes_the_fast_path),
        IN_EACH_PLACE(chunks_that_skipped_the_filter_are_honoured),
        IN_PLACE(a_chunk_that_is_rewritten_at_its_size_loses_its_mask, HOST),
        IN_PLACE(an_empty_dataset_with_no_fill_value_cannot_be_read, HOST),
        IN_EACH_PLACE(the_chunk_cache_stays_coherent),
        IN_EACH_PLACE(a_damaged_chunk_is_named),
        IN_EACH_PLACE(bad_arguments_are_explained_not_printed),
        IN_PLACE(memory_that_nothing_can_reach_is_refused, HOST),
        IN_PLACE(options_of_other_releases_are_told_apart, HOST),
#ifdef EMULATED
        IN_PLACE(each_gpu_fault_is_reported_or_survived, GPU),
        IN_PLACE(a_failed_write_leaves_no_stale_mask, GPU),
        IN_PLACE(working_memory_keeps_to_the_limit, HOST_VIA_GPU),
        IN_PLACE(working_memory_keeps_to_the_limit, GPU),
        IN_PLACE(whole_rows_are_coded_where_they_lie, GPU),
#endif
    };
    return RUN_TESTS(tests, argc, argv);
}
