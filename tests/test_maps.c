/* The maps' shortcuts give what their definitions give, even for a header and keys that no encoder wrote.
 * The back ends take different shortcuts, so a forged chunk would otherwise read differently on each. */
#include "encoder/v1/encoder.h"
#include "tests/samples.h"
#include "tests/testing.h"

/* Of any length. */
static uint64_t any_number(uint64_t *random)
{
    return next_random(random) >> next_random(random) % 64;
}

/* False if a decoder refuses the header. */
static bool forge_map(hw_map *map, uint64_t *random)
{
    const h5warp_field fields[] = {{H5WARP_FLOAT, 4, 0, 1},  {H5WARP_FLOAT, 8, 0, 1},
                                   {H5WARP_FLOAT, 2, 0, 1},  {H5WARP_SIGNED, 4, 0, 1},
                                   {H5WARP_SIGNED, 1, 0, 1}, {H5WARP_UNSIGNED, 2, 0, 1}};
    const uint8_t kinds[] = {HW_MAP_ORDERED, HW_MAP_FIXED, HW_MAP_ABSOLUTE};
    const h5warp_field *field = &fields[next_random(random) % COUNT(fields)];
    hw_unit unit = {.place = {.count = 1000, .kind = field->kind, .width = field->width}};
    unit.sizes[HW_PART_TAILS] = 2;
    unit.map = (hw_map){.type = hw_type_of(field->kind, field->width),
                        .kind = field->kind == H5WARP_FLOAT ? kinds[next_random(random) % COUNT(kinds)]
                                                            : HW_MAP_ORDERED,
                        .signs = next_random(random) % 3,
                        .zeros = any_number(random) % 24,
                        .step = next_random(random) % 2 ? 1 : HW_BIN,
                        .exponent = (int16_t)(1 + next_random(random) % 300),
                        .least = any_number(random) ^ (0 - next_random(random) % 2),
                        .span = any_number(random),
                        .bound = ldexp(1.3, (int)(next_random(random) % 300) - 150)};
    uint8_t header[HW_MAX_UNIT_HEADER];
    uint32_t size = hw_write_unit_header(&unit, header);
    hw_unit read;
    bool accepted = size != UINT32_MAX && hw_read_unit_header(&read, &unit.place, header, size);
    if (accepted)
        *map = read.map;
    return accepted;
}

TEST(fast_values_are_the_defined_ones)
{
    uint64_t random = 0;
    uint32_t kinds = 0;
    const int32_t no_ranks[1] = {0};
    for (int i = 0; i < 400000; i++) {
        hw_map map;
        if (!forge_map(&map, &random))
            continue;
        hw_fast_map fast = hw_fast_map_of(&map);
        kinds |= 1U << fast.kind;
        uint32_t key = (uint32_t)any_number(&random) ^ (0 - (uint32_t)(next_random(&random) % 2));
        uint64_t defined = hw_map_decode(&map, key, 0, no_ranks, no_ranks), shortcut = defined;
        if (fast.kind != HW_NO_FAST_PATH)
            shortcut = hw_fast_value(&fast, fast.kind, (int32_t)key);
        else if (map.even)
            shortcut = hw_bits_of_double(hw_even_value(&fast.even, (int32_t)key));
        if ((defined ^ shortcut) & hw_low_mask(map.type.bits))
            fail_msg("forgery %d: key %u gives 0x%llx, not 0x%llx", i, key, (unsigned long long)shortcut,
                     (unsigned long long)defined);
    }
    assert_int_equal(kinds, hw_low_mask(HW_FAST_ORDERED + 1));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(fast_values_are_the_defined_ones)};
    return RUN_TESTS(tests, argc, argv);
}
