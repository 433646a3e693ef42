/* From a key to a word. map.h includes this once for each size of key; see each_key_size.h. */

HW_HOT HW_WORD HW_SIZED(hw_fast_unzigzag)(HW_WORD residual)
{
    return (residual >> 1) ^ (0 - (residual & 1));
}

/* A choice in arithmetic. From a chain of ?: a compiler makes branches that it cannot then vectorise. */
HW_HOT HW_WORD HW_SIZED(hw_fast_select)(bool first, HW_WORD a, HW_WORD b)
{
#ifdef HW_ON_GPU
    return first ? a : b;
#else
    return b ^ ((a ^ b) & (0 - (HW_WORD)first));
#endif
}

HW_HOT HW_WORD HW_SIZED(hw_fast_bits)(HW_REAL value)
{
    HW_WORD word;
    memcpy(&word, &value, sizeof word);
    return word;
}

HW_HOT HW_REAL HW_SIZED(hw_fast_real)(HW_WORD word)
{
    HW_REAL value;
    memcpy(&value, &word, sizeof value);
    return value;
}

/* For keys under 2^51. Vector instructions that convert 64-bit integers are rare, so it goes by the bits. */
HW_HOT double HW_SIZED(hw_fast_to_double)(HW_KEY key)
{
    if (sizeof key == 4)
        return (double)key;
    return hw_double_of_bits(hw_bits_of_double(HW_ROUNDER) + (uint64_t)key) - HW_ROUNDER;
}

/* hw_relative_value() on the logarithmic path, with the sign bit of `signed_like`. */
HW_HOT HW_WORD HW_SIZED(hw_fast_logarithmic_point)(const hw_fast_map *map, double index, HW_WORD signed_like)
{
    const hw_type type = hw_type_of(H5WARP_FLOAT, sizeof(HW_WORD));
    double field = (index - 0.5 * (map->points - 1)) * map->per_point + HW_ROUNDER;
    double fraction = hw_relative_fraction(map->points, index - (field - HW_ROUNDER) * map->points);
    HW_WORD mantissa = (HW_WORD)hw_bits_of_double(fraction + hw_power_of_two(52 - type.mantissa));
    return (signed_like & (HW_WORD)hw_sign_bit(type)) | ((HW_WORD)hw_bits_of_double(field) << type.mantissa) |
           (mantissa & (HW_WORD)hw_low_mask(type.mantissa));
}

/* The word for a key from `low` to `high`. The branch-free paths take any other key too, and give rubbish. */
HW_HOT HW_WORD HW_SIZED(hw_fast_point)(const hw_fast_map *map, hw_fast_path path, HW_KEY key)
{
    if (path == HW_FAST_ANY_LATTICE)
        return (HW_WORD)hw_fast_any_point(map, key);
    double number = HW_SIZED(hw_fast_to_double)(key);
    if (path == HW_FAST_EVEN)
        return HW_SIZED(hw_fast_bits)((HW_REAL)(number * map->step * map->spacing));
    double index = (fabs(number) + (double)(int32_t)map->header.origin) * map->step;
    HW_WORD word = HW_SIZED(hw_fast_logarithmic_point)(map, index, (HW_WORD)key);
    return key ? word : 0;
}

/* The word for any key of a lossy tile, given `point` for one from `low` to `high`. */
HW_HOT HW_WORD HW_SIZED(hw_fast_lossy_word)(const hw_fast_header *header, HW_KEY key, HW_WORD point)
{
    HW_KEY low = (HW_KEY)header->low;
    HW_WORD word = key > (HW_KEY)header->high ? (HW_WORD)header->greatest : point;
    word = key < low ? (HW_WORD)header->least : word;
    word = key < low - HW_FAST_LEAST ? 0 : word;
    word = key < low - HW_FAST_ZERO ? (HW_WORD)header->holes[0] : word;
    return key < low - HW_FAST_FIRST_HOLE ? (HW_WORD)header->holes[1] : word;
}

HW_HOT HW_WORD HW_SIZED(hw_fast_word)(const hw_fast_map *map, hw_fast_path path, HW_KEY key)
{
    const hw_fast_header *header = &map->header;
    if (path == HW_FAST_EXACT)
        return ((HW_WORD)key ^ (key < 0 ? (HW_WORD)hw_fast_flipped_bits(map) : 0)) << header->zeros;
    HW_KEY inside =
        path == HW_FAST_ANY_LATTICE ? HW_CLAMP(key, (HW_KEY)header->low, (HW_KEY)header->high) : key;
    return HW_SIZED(hw_fast_lossy_word)(header, key, HW_SIZED(hw_fast_point)(map, path, inside));
}
