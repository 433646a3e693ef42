/* Random datasets, written and read in random boxes: the fast path must be taken, and must store the very
 * chunks that the filter does. */
#include "tests/dataset_support.h"

#include <stdlib.h>

enum { MAX_RANK = 5, CALLS = 4 };

/* The emulator is about a hundred times as slow as the CPU. */
#ifdef EMULATED
enum { DATASETS = 4 };
#else
enum { DATASETS = 60 };
#endif

typedef struct shape {
    int rank;
    hsize_t dims[MAX_RANK], chunk[MAX_RANK];
} shape;

/* Added to limits on working memory. Without it, a GPU would take these small chunks one at a time. */
static size_t gpu_allowance;

static hid_t pair_of(hid_t first, hid_t second)
{
    hid_t type = H5Tcreate(H5T_COMPOUND, H5Tget_size(first) + H5Tget_size(second));
    H5Tinsert(type, "r", 0, first);
    H5Tinsert(type, "i", H5Tget_size(first), second);
    return type;
}

/* Picks a type for the file, and for memory the same or its opposite in byte order. */
static void pick_types(hid_t *in_file, hid_t *in_memory)
{
    const hid_t numbers[] = {H5T_IEEE_F32LE, H5T_IEEE_F32BE, H5T_IEEE_F64LE, H5T_IEEE_F64BE,
                             H5T_STD_I16BE,  H5T_STD_I32LE,  H5T_STD_U64BE};
    uint32_t number_count = sizeof numbers / sizeof *numbers, pick = random_below(number_count + 4);
    if (pick < number_count)
        *in_file = H5Tcopy(numbers[pick]);
    else if (pick == number_count)
        *in_file = pair_of(H5T_IEEE_F32LE, H5T_IEEE_F32LE);
    else if (pick == number_count + 1)
        *in_file = pair_of(H5T_IEEE_F64LE, H5T_STD_I8LE);
    else if (pick == number_count + 2)
        *in_file = H5Tcopy(H5T_STD_I8LE);
    else
        *in_file = H5Tcreate(H5T_STRING, 5);
    *in_memory = H5Tcopy(*in_file);
    if (pick <= number_count && random_below(3) == 0)
        H5Tset_order(*in_memory, H5Tget_order(*in_file) == H5T_ORDER_LE ? H5T_ORDER_BE : H5T_ORDER_LE);
}

static shape pick_shape(void)
{
    static const uint32_t longest[MAX_RANK] = {3000, 70, 18, 9, 6};
    shape s = {.rank = 1 + (int)random_below(MAX_RANK)};
    for (int axis = 0; axis < s.rank; axis++) {
        s.dims[axis] = 1 + random_below(longest[s.rank - 1]);
        hsize_t least = 1 + s.dims[axis] / (s.rank < 3 ? 8 : 3);
        s.chunk[axis] =
            random_below(3) ? least + random_below((uint32_t)(s.dims[axis] - least + 1)) / 2 : s.dims[axis];
    }
    return s;
}

static hid_t pick_creation(const shape *s, hid_t type)
{
    hid_t creation = chunked(s->rank, s->chunk);
    if (random_below(3) == 0)
        H5Pset_shuffle(creation);
    bool takes_a_bound = H5Tget_class(type) == H5T_FLOAT || H5Tget_size(type) == 2 * sizeof(float);
    h5warp_set_filter(creation, takes_a_bound ? (h5warp_mode)random_below(3) : H5WARP_LOSSLESS, 0.01);
    if (random_below(3) == 0)
        H5Pset_fletcher32(creation);
    if (random_below(2)) {
        void *fill = make_values(type, 1);
        H5Pset_fill_value(creation, type, fill);
        free(fill);
    }
    if (random_below(5) == 0)
        H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    if (random_below(5) == 0)
        H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
    return creation;
}

static hid_t select_box(int rank, const hsize_t *dims, const hsize_t *start, const hsize_t *extent)
{
    hid_t space = H5Screate_simple(rank, dims, NULL);
    assert_true(H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, extent, NULL) >= 0);
    return space;
}

/* The box in memory: flat, or within a larger array of one more axis. */
static hid_t pick_memory_space(int rank, const hsize_t *extent)
{
    hsize_t dims[MAX_RANK + 1] = {2}, start[MAX_RANK + 1] = {1}, inner[MAX_RANK + 1] = {1}, volume = 1;
    for (int axis = 0; axis < rank; axis++) {
        start[axis + 1] = random_below(2);
        inner[axis + 1] = extent[axis];
        dims[axis + 1] = start[axis + 1] + extent[axis] + random_below(2);
        volume *= extent[axis];
    }
    return random_below(2) ? H5Screate_simple(1, &volume, NULL) : select_box(rank + 1, dims, start, inner);
}

/* Also gives the number of chunks that the box touches. */
static call pick_call(const shape *s, hid_t type, uint64_t *touched)
{
    hsize_t start[MAX_RANK], extent[MAX_RANK];
    bool whole = random_below(4) == 0;
    size_t chunk_bytes = H5Tget_size(type);
    *touched = 1;
    for (int axis = 0; axis < s->rank; axis++) {
        bool spans = whole || random_below(3) == 0;
        start[axis] = spans ? 0 : random_below((uint32_t)s->dims[axis]);
        extent[axis] =
            s->dims[axis] - start[axis] - (spans ? 0 : random_below((uint32_t)(s->dims[axis] - start[axis])));
        *touched *= (start[axis] + extent[axis] - 1) / s->chunk[axis] - start[axis] / s->chunk[axis] + 1;
        chunk_bytes *= s->chunk[axis];
    }
    call c = {.type = type,
              .file_space = whole ? H5S_ALL : select_box(s->rank, s->dims, start, extent),
              .memory_space = random_below(4) == 0 ? H5S_ALL : pick_memory_space(s->rank, extent),
              .memory_limit = random_below(4) * (30 * (chunk_bytes + 100) + gpu_allowance),
              .misalignment = random_below(4) == 0 ? H5Tget_size(type) : 0};
    c.bytes = H5Tget_size(type);
    if (c.memory_space != H5S_ALL)
        c.bytes *= (size_t)H5Sget_simple_extent_npoints(c.memory_space);
    for (int axis = 0; axis < s->rank && c.memory_space == H5S_ALL; axis++)
        c.bytes *= s->dims[axis];
    return c;
}

static void close_call(const call *c)
{
    if (c->memory_space != H5S_ALL)
        H5Sclose(c->memory_space);
    if (c->file_space != H5S_ALL)
        H5Sclose(c->file_space);
}

static void check_one_dataset(hid_t file)
{
    hid_t file_type, memory_type;
    pick_types(&file_type, &memory_type);
    shape s = pick_shape();
    twins pair = create_twins(file, file_type, s.rank, s.dims, pick_creation(&s, file_type));
    for (int i = 0; i < CALLS; i++) {
        uint64_t touched;
        call c = pick_call(&s, memory_type, &touched);
        void *values = make_values(memory_type, c.bytes / H5Tget_size(memory_type));
        assert_int_equal(write_both(pair, &c, values), touched);
        assert_same_chunks(pair);
        assert_int_equal(assert_reads_agree(pair, &c), touched);
        free(values);
        close_call(&c);

        c = pick_call(&s, memory_type, &touched);
        assert_reads_agree(pair, &c);
        close_call(&c);
    }
    close_twins(pair);
    h5warp_release_memory();
    H5Tclose(memory_type);
    H5Tclose(file_type);
}

static void boxes_match_the_filter(void **state)
{
    gpu_allowance = *(place *)*state == HOST ? 0 : 3 << 20;
    for (int latest_format = 0; latest_format < 2; latest_format++) {
        hid_t file = begin_in(*(place *)*state, latest_format);
        for (int i = 0; i < DATASETS; i++)
            check_one_dataset(file);
        end_test(file);
    }
}

#ifndef EMULATED
/* Large enough that copies are split among threads, and that a checksum folds its sums. */
static void large_chunks_match_the_filter(void **state)
{
    hid_t file = begin_in(*(place *)*state, false);
    const hsize_t dims[] = {5, 330, 500}, chunks[][3] = {{2, 330, 500}, {4, 300, 333}};
    const hid_t types[] = {H5T_IEEE_F32LE, H5T_IEEE_F32BE};
    for (int i = 0; i < 2; i++) {
        hid_t creation = chunked(3, chunks[i]);
        h5warp_set_filter(creation, i ? H5WARP_ABSOLUTE : H5WARP_LOSSLESS, 0.5);
        H5Pset_fletcher32(creation);
        twins pair = create_twins(file, types[i], 3, dims, creation);
        for (int j = 0; j < 2; j++) {
            call c = {.type = types[j], .bytes = dims[0] * dims[1] * dims[2] * sizeof(float)};
            void *values = make_values(c.type, c.bytes / sizeof(float));
            assert_int_equal(write_both(pair, &c, values), i ? 8 : 3);
            assert_same_chunks(pair);
            assert_reads_agree(pair, &c);
            free(values);
        }
        close_twins(pair);
    }
    end_test(file);
}
#endif

static void the_highest_rank_matches_the_filter(void **state)
{
    hid_t file = begin_in(*(place *)*state, false);
    hsize_t dims[H5S_MAX_RANK], chunk[H5S_MAX_RANK];
    call c = {.type = H5T_STD_I16LE, .bytes = 2};
    for (int axis = 0; axis < H5S_MAX_RANK; axis++) {
        dims[axis] = axis % 8 == 7 ? 3 : 1;
        chunk[axis] = axis % 8 == 7 ? 2 : 1;
        c.bytes *= dims[axis];
    }
    hid_t creation = chunked(H5S_MAX_RANK, chunk);
    h5warp_set_lossless(creation);
    twins pair = create_twins(file, H5T_STD_I16BE, H5S_MAX_RANK, dims, creation);
    void *values = make_values(c.type, c.bytes / 2);
    assert_int_equal(write_both(pair, &c, values), 16);
    assert_same_chunks(pair);
    assert_int_equal(assert_reads_agree(pair, &c), 16);
    free(values);
    close_twins(pair);
    end_test(file);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {IN_EACH_PLACE(boxes_match_the_filter),
#ifndef EMULATED
                                       IN_EACH_PLACE(large_chunks_match_the_filter),
#endif
                                       IN_EACH_PLACE(the_highest_rank_matches_the_filter)};
    return RUN_TESTS(tests, argc, argv);
}
