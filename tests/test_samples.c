/* The samples reach every part of the format. What they reach is read from their stored headers. */
#include "codec/layout.h"
#include "encoder/v1/rans.h"
#include "format/v1/unit.h"
#include "tests/backends.h"
#include "tests/testing.h"

/* Each is a set, with a bit for each member. */
static struct {
    uint32_t widths[H5WARP_BFLOAT + 1], byte_orders, ranks, methods;
    uint32_t maps[4]; /* by the logarithm of the width */
    uint32_t predictors[HW_MAP_RELATIVE + 1], planes, signs, orders, band_kinds, band_steps;
    uint64_t features;
} reached;

// clang-format off
#define FEATURES(X) \
    X(several_fields) X(split_with_numbers) X(split_without_numbers) X(several_boxes) \
    X(unit_over_a_million) X(short_last_axis) X(list) X(list_beside_symbols) X(tails) X(hidden_symbols) \
    X(visible_symbols) X(patch_symbols) X(shared_zeros) X(decimal_scale) X(binary_scale) X(common_step) X(whole_bins) \
    X(even_lattice) X(binned_lattice) X(fine_relative_lattice) X(binned_relative_lattice) X(low_bits) \
    X(lossy_low_bits) X(full_width_plane) X(no_tables) X(several_streams) X(several_supergroups) \
    X(several_sections) X(token_offset) X(several_segments) X(center) X(fitted_weights) \
    X(flips_signs) X(bitmap_of_mask) X(bitmap_of_signs) X(bitmap_of_mask_beside_signs) X(transposed_bitmap) X(bitmap_beside_symbols)
// clang-format on
#define AS_MEMBER(name) name,
#define AS_TEXT(name) #name,

enum { FEATURES(AS_MEMBER) FEATURE_COUNT };

static void note(int feature, bool present)
{
    reached.features |= (uint64_t)present << feature;
}

static void note_plane(const hw_unit *unit, int plane_id, const uint8_t *in)
{
    static hw_tables tables;
    hw_plane plane;
    hw_record_scratch scratch;
    hw_begin_plane(&plane, unit, plane_id);
    int part = HW_PART_PLANES + plane_id;
    assert_true(hw_read_plane_header(&plane, &tables, in + unit->starts[part], unit->sizes[part], &scratch));
    reached.planes |= 1U << plane_id;
    reached.predictors[unit->map.kind] |= 1U << plane.predictor;
    for (int axis = 0; axis < H5WARP_AXES && plane.predictor == HW_DIFFERENCES; axis++) {
        reached.orders |= 1U << plane.orders[axis];
        note(several_segments, plane.orders[axis] && plane.shape[axis] > HW_SEGMENT);
    }
    for (int i = 0; i < plane.band_count; i++) {
        reached.band_kinds |= 1U << plane.bands[i].kind;
        reached.band_steps |= 1U << plane.bands[i].step;
    }
    note(full_width_plane, plane.bits == 32);
    note(no_tables, !plane.table_count);
    note(several_streams, plane.table_count && hw_stream_count(&plane) > 1);
    note(several_supergroups, plane.table_count && HW_MIN(plane.stream_length, plane.count) > HW_SUPERGROUP);
    note(several_sections, plane.section_count > 1);
    note(token_offset, plane.token_offset);
    note(flips_signs, plane.predictor == HW_INTERPOLATION && plane.flips_signs);
    note(center, plane.center);
    note(fitted_weights, plane.fitted_count);
}

static void note_map(const hw_map *map)
{
    reached.signs |= 1U << map->signs;
    note(hidden_symbols, map->hidden_count);
    note(visible_symbols, map->palette_size > map->hidden_count);
    note(map->signs == HW_SIGNS_IN_SYMBOLS ? bitmap_of_signs : bitmap_of_mask, map->bitmap_bit == 1);
    note(bitmap_of_mask_beside_signs, map->bitmap_bit == 2);
    note(transposed_bitmap, map->transposed);
    note(bitmap_beside_symbols, map->bitmap_bit && map->symbol_plane);
    note(shared_zeros, map->zeros);
    note(decimal_scale, map->kind == HW_MAP_SCALED && map->decimals);
    note(binary_scale, map->kind == HW_MAP_SCALED && map->exponent);
    note(common_step, map->kind == HW_MAP_SCALED && map->step > 1);
    note(whole_bins, map->step == HW_BIN);
    note(map->even ? even_lattice : binned_lattice, map->kind == HW_MAP_ABSOLUTE);
    note(map->lattice.points ? fine_relative_lattice : binned_relative_lattice, map->kind == HW_MAP_RELATIVE);
    note(hw_map_lossy(map) ? lossy_low_bits : low_bits, map->low_bits);
}

/* A patch shows as a token, in a plane of plain symbols, beyond those of the palette. */
static bool has_patches(const hw_unit *unit, const uint8_t *in)
{
    static hw_tables tables;
    hw_plane plane;
    hw_record_scratch scratch;
    hw_begin_plane(&plane, unit, HW_SYMBOLS);
    int part = HW_PART_PLANES + HW_SYMBOLS;
    hw_read_plane_header(&plane, &tables, in + unit->starts[part], unit->sizes[part], &scratch);
    bool plain = !plane.center && !(plane.orders[0] | plane.orders[1] | plane.orders[2] | plane.orders[3]);
    uint32_t first_patch = hw_token(hw_zigzag(unit->map.palette_size + 1)), used = 0;
    for (int table = HW_FLAG_TABLE + 1; table < plane.table_count; table++)
        used |= tables.sqrt_counts[table][first_patch];
    return plain && used && unit->map.signs != HW_SIGNS_IN_SYMBOLS;
}

static void note_unit(const hw_plan *plan, uint32_t number, const uint8_t *in, uint32_t size)
{
    hw_place place = hw_plan_place(plan, number);
    hw_unit unit;
    assert_true(hw_read_unit_header(&unit, &place, in, size));
    reached.maps[hw_trailing_zeros(place.width)] |= 1U << unit.map.kind;
    if (!hw_unit_has_planes(&unit))
        return;
    note_map(&unit.map);
    note(unit_over_a_million, place.count > 1 << 20);
    note(short_last_axis, place.stride[3] != plan->element_size);
    note(unit.map.symbol_plane ? list_beside_symbols : list, unit.listed);
    note(tails, unit.sizes[HW_PART_TAILS] > 2 * HW_DIVIDE_UP(place.count, HW_TAIL_RUN));
    note(patch_symbols, unit.map.symbol_plane && has_patches(&unit, in));
    for (int plane_id = 0; plane_id < HW_PLANES; plane_id++)
        if (hw_unit_has_plane(&unit, plane_id))
            note_plane(&unit, plane_id, in);
}

static void note_chunk(bytes stored)
{
    hw_plan plan;
    hw_method method;
    assert_int_equal(hw_read_plan(stored.data, stored.size, &plan, &method), H5WARP_OK);
    const h5warp_layout *layout = &plan.params.layout;
    const uint8_t *body = stored.data + plan.header_size;
    reached.methods |= 1U << method;
    if (method == HW_METHOD_SPLIT)
        note(hw_load(body, 4) ? split_with_numbers : split_without_numbers, true);
    if (method != HW_METHOD_CODED)
        return;
    int rank = 0;
    for (int axis = 0; axis < H5WARP_AXES; axis++)
        rank += layout->shape[axis] > 1;
    reached.ranks |= 1U << rank;
    reached.widths[layout->fields[0].kind] |= layout->fields[0].width;
    reached.byte_orders |= 1U << layout->fields[0].big_endian;
    note(several_fields, layout->field_count > 1);
    note(several_boxes, plan.units > plan.columns);
    uint32_t body_size = (uint32_t)(stored.size - plan.header_size - HW_CRC_SIZE), start = 0, size = 0;
    for (uint32_t unit = 0; unit < plan.units; unit++) {
        assert_true(hw_find_piece(body, body_size, plan.units, unit, &start, &size));
        note_unit(&plan, unit, body + start, size);
    }
}

static void note_samples(unsigned first, unsigned end)
{
    for (unsigned number = first; number < end; number++) {
        sample s = make_sample(number);
        bytes stored = cpu_encoded(&s.params, s.raw), searched = cpu_searched(&s.params, s.raw);
        note_chunk(stored);
        reached.methods |= 1U << searched.data[HW_METHOD_OFFSET];
        free(stored.data);
        free(searched.data);
        free_sample(&s);
    }
}

static void assert_features_but(uint64_t excused)
{
    static const char *const names[] = {FEATURES(AS_TEXT)};
    uint64_t missing = ~(reached.features | excused) & hw_low_mask(FEATURE_COUNT);
    for (int feature = 0; feature < FEATURE_COUNT; feature++)
        if (missing >> feature & 1)
            print_error("no sample has %s\n", names[feature]);
    assert_int_equal(missing, 0);
}

TEST(small_samples_reach_all_but_size)
{
    note_samples(0, SMALL_SAMPLES);
    assert_features_but(1U << several_boxes | 1U << unit_over_a_million);
    assert_int_equal(reached.methods, hw_low_mask(HW_METHOD_COUNT) - (1U << HW_METHOD_FAST));
    assert_int_equal(reached.widths[H5WARP_UNSIGNED] & reached.widths[H5WARP_SIGNED], 1 | 2 | 4 | 8);
    assert_int_equal(reached.widths[H5WARP_FLOAT], 2 | 4 | 8);
    assert_int_equal(reached.widths[H5WARP_BFLOAT], 2);
    assert_int_equal(reached.byte_orders, 3);
    assert_int_equal(reached.ranks >> 1, hw_low_mask(H5WARP_AXES));
    assert_int_equal(reached.maps[0] | reached.maps[1] | reached.maps[2] | reached.maps[3],
                     hw_low_mask(HW_MAP_RELATIVE + 1));
    for (int width = 1; width < 4; width++)
        assert_int_equal(reached.maps[width] >> HW_MAP_ORDERED,
                         hw_low_mask(HW_MAP_RELATIVE + 1) >> HW_MAP_ORDERED);
    const uint32_t every_predictor = (uint32_t)hw_low_mask(HW_INTERPOLATION + 1);
    assert_int_equal(reached.predictors[HW_MAP_ORDERED], every_predictor);
    assert_int_equal(reached.predictors[HW_MAP_FIXED], every_predictor);
    assert_int_equal(reached.predictors[HW_MAP_ABSOLUTE], every_predictor);
    assert_int_equal(reached.planes, hw_low_mask(HW_PLANES));
    assert_int_equal(reached.signs, hw_low_mask(HW_SIGNS_IN_SYMBOLS + 1));
    assert_int_equal(reached.orders, 1 << 0 | 1 << 1 | 1 << 2);
    assert_int_equal(reached.band_kinds, 1 << 1 | 1 << 2 | 1 << 3);
    assert_int_equal(reached.band_steps, 1 << 1 | 1 << 3 | 1 << 5);
}

TEST(large_samples_reach_the_rest)
{
    note_samples(SMALL_SAMPLES, SAMPLES);
    assert_features_but(~(uint64_t)(1U << several_boxes | 1U << unit_over_a_million));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_samples_reach_all_but_size),
        cmocka_unit_test(large_samples_reach_the_rest),
    };
    return RUN_TESTS(tests, argc, argv);
}
