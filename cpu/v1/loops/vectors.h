/* Operations on vectors that GCC's and Clang's vector extensions can express for any instruction set. The
 * including file defines WIDTH, the types `lanes`, `signed_lanes` and `floats` of that many values, and
 * these:
 *
 *      permute(values, indices)       lane i gets values[indices[i]]
 *      least(a, b), greatest(a, b)    of signed lanes
 *
 * A mask is a vector whose lanes are all ones where they are "chosen", and zero elsewhere. */

HW_HOT lanes load(const void *from)
{
    lanes value;
    memcpy(&value, from, sizeof value);
    return value;
}

HW_HOT void store(void *to, lanes value)
{
    memcpy(to, &value, sizeof value);
}

HW_HOT lanes splat(uint32_t value)
{
    return (lanes){0} + value;
}

HW_HOT lanes lane_numbers(void)
{
    static const uint32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return load(numbers);
}

HW_HOT lanes low_bits(lanes values, lanes counts)
{
    return values & ~(splat(UINT32_MAX) << counts);
}

HW_HOT floats to_floats(lanes values)
{
    return __builtin_convertvector((signed_lanes)values, floats);
}

HW_HOT lanes truncated(floats values)
{
    return (lanes) __builtin_convertvector(values, signed_lanes);
}

HW_HOT lanes last_lane(lanes values)
{
    return permute(values, splat(WIDTH - 1));
}
