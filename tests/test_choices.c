/* Tests the calls that help to choose a dataset's settings: its chunks, its range and whether it is a
 * coordinate. */
#include "h5warp_codec.h"
#include "hdf5/coordinate_names.h"
#include "tests/testing.h"

#include <math.h>
#include <stdlib.h>

#define ANY H5WARP_ACCESS_ANY
#define PLANES H5WARP_ACCESS_PLANES
#define UNLIMITED UINT64_MAX

static void chunks_suit_the_access(void **state)
{
    (void)state;
    static const struct {
        int rank;
        h5warp_access access;
        uint64_t extents[4], limits[4], chunk[4];
    } cases[] = {
        {3, ANY, {512, 512, 512}, {512, 512, 512}, {64, 128, 128}},
        {2, ANY, {30, 40}, {30, 40}, {30, 40}},
        {3, ANY, {9, 300, 400}, {UNLIMITED, 300, 400}, {1, 300, 400}},
        {3, ANY, {300, 400, 0}, {300, 400, UNLIMITED}, {300, 400, 1}},
        {1, ANY, {0}, {UNLIMITED}, {16384}},
        {1, ANY, {0}, {100}, {100}},
        {2, ANY, {0, 0}, {0, 0}, {1, 1}},
        {3, PLANES, {512, 512, 512}, {512, 512, 512}, {1, 512, 512}},
        {3, PLANES, {9, 3000, 3000}, {9, 3000, 3000}, {1, 750, 750}},
        {3, PLANES, {1000, 32, 32}, {1000, 32, 32}, {250, 32, 32}},
        {4, PLANES, {0, 40, 64, 64}, {UNLIMITED, 40, 64, 64}, {1, 40, 64, 64}},
        {4, PLANES, {5, 40, 256, 256}, {5, 40, 256, 256}, {1, 1, 256, 256}},
        {2, PLANES, {8192, 8192}, {8192, 8192}, {32, 8192}},
        {1, PLANES, {UINT64_MAX}, {UINT64_MAX}, {262144}},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        uint64_t chunk[4] = {0};
        assert_int_equal(h5warp_choose_chunk(cases[i].rank, cases[i].extents, cases[i].limits, sizeof(float),
                                             cases[i].access, 0, chunk),
                         H5WARP_OK);
        for (int axis = 0; axis < 4; axis++)
            assert_int_equal(chunk[axis], cases[i].chunk[axis]);
    }
    uint64_t extent = 1000, shorter = 999, chunk;
    assert_int_equal(h5warp_choose_chunk(1, &extent, NULL, 4, ANY, 1000, &chunk), H5WARP_OK);
    assert_int_equal(chunk, 250);
    assert_int_equal(h5warp_choose_chunk(1, &extent, &shorter, 4, ANY, 0, &chunk), H5WARP_ERROR_ARGUMENT);
    assert_int_equal(h5warp_choose_chunk(0, &extent, NULL, 4, ANY, 0, &chunk), H5WARP_ERROR_ARGUMENT);
}

static void a_range_leaves_out_what_is_not_data(void **state)
{
    (void)state;
    enum { COUNT = 300001 };
    float *values = calloc(COUNT, sizeof *values);
    assert_non_null(values);
    const float odd[] = {NAN, INFINITY, -INFINITY, 1e20F, -999, -5000, -3};
    for (size_t i = 0; i < sizeof odd / sizeof *odd; i++)
        values[i * 40000] = odd[i];
    values[COUNT - 1] = 7;
    const double markers[] = {1e20, -999};
    h5warp_field field = {H5WARP_FLOAT, 4, 0, 1};
    h5warp_range valid = {-1000, NAN}, range = {INFINITY, -INFINITY};
    assert_int_equal(h5warp_widen_range(&field, values, COUNT, markers, 2, &valid, &range), H5WARP_OK);
    assert_true(range.least == -3 && range.greatest == 7);
    free(values);

    const uint8_t halves[] = {0x7c, 0x00, 0x49, 0x00}; /* one complex number: infinity and 10 */
    field = (h5warp_field){H5WARP_FLOAT, 2, 1, 2};
    assert_int_equal(h5warp_widen_range(&field, halves, 1, NULL, 0, NULL, &range), H5WARP_OK);
    assert_true(range.least == -3 && range.greatest == 10);
    field.kind = H5WARP_SIGNED;
    assert_int_equal(h5warp_widen_range(&field, halves, 1, NULL, 0, NULL, &range), H5WARP_ERROR_ARGUMENT);
}

static void coordinates_are_known_by_whole_words(void **state)
{
    (void)state;
    const char *coordinates[] = {"lat",        "/a/Longitude", "lonCell", "lat2d",     "grid_center_lat",
                                 "XLONG_U",    "TLAT",         "nav_lon", "time_bnds", "lev_bnds",
                                 "ocean_time", "GPSLatitude",  "xCell",   "Time",      "LAT2D"};
    const char *data[] = {"",     "/",           "/lat/t",    "latent_heat", "longwave",  "long_wave_flux",
                          "flat", "travel_time", "time_mean", "x",           "cyclone_u", "bounds_error"};
    for (size_t i = 0; i < sizeof coordinates / sizeof *coordinates; i++)
        if (!hw_is_coordinate_name(coordinates[i]))
            fail_msg("%s is a coordinate", coordinates[i]);
    for (size_t i = 0; i < sizeof data / sizeof *data; i++)
        if (hw_is_coordinate_name(data[i]))
            fail_msg("%s is data", data[i]);
}

static void labels_are_known_by_name(void **state)
{
    (void)state;
    const char *labels[] = {"/X/indices", "indptr",   "axis1_label0", "codes",
                            "cellID",     "LANDMASK", "t_qc",         "Flags"};
    const char *data[] = {"", "/labels/counts", "width", "humidity", "encoder", "mas", "q"};
    for (size_t i = 0; i < sizeof labels / sizeof *labels; i++)
        if (!hw_is_label_name(labels[i]))
            fail_msg("%s holds labels", labels[i]);
    for (size_t i = 0; i < sizeof data / sizeof *data; i++)
        if (hw_is_label_name(data[i]))
            fail_msg("%s is data", data[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(chunks_suit_the_access),
                                       cmocka_unit_test(labels_are_known_by_name),
                                       cmocka_unit_test(a_range_leaves_out_what_is_not_data),
                                       cmocka_unit_test(coordinates_are_known_by_whole_words)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
