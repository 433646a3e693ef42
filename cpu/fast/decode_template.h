/* The steps that decode a tile, for one size of key; see format/fast/each_key_size.h. Residuals turn into
 * keys, and keys into words, in one array. */

#if VECTOR_BYTES == 64
static void HW_SIZED(unpack_groups)(const uint8_t *in, const uint8_t *widths, size_t padded, bool zigzag,
                                    HW_WORD *residuals)
{
    const __m512i order = order_of_levels(sizeof *residuals, true);
    for (size_t first = 0; first < padded; first += VECTOR_BYTES / sizeof *residuals)
        in = unpack_vector(in, widths + first / HW_FAST_GROUP, sizeof *residuals, order, zigzag,
                           residuals + first);
}
#else
/* Unpacks a strip whose residuals have at most `levels` bytes. A level is one byte of each, and so 8 planes.
 */
HW_HOT const uint8_t *HW_SIZED(unpack_strip)(const uint8_t *restrict in, const uint8_t *restrict widths,
                                             size_t levels, bool zigzag, HW_WORD *restrict residuals)
{
    enum { GROUPS = HW_FAST_STRIP / HW_FAST_GROUP };
    _Alignas(64) uint64_t planes[sizeof(HW_WORD) * GROUPS];
    for (size_t group = 0; group < GROUPS; in += widths[group++])
        for (size_t level = 0; level < levels; level++) {
            uint64_t own, mask;
            memcpy(&own, in + 8 * level, sizeof own);
            memcpy(&mask, mask_of(widths[group]) + 8 * level, sizeof mask);
            planes[level * GROUPS + group] = own & mask;
        }
#pragma GCC unroll 1 /* unrolled first, it would not be vectorised */
    for (size_t i = 0; i < levels * GROUPS; i++)
        planes[i] = hw_transpose_bits(planes[i]);
    const uint8_t *bytes = (const uint8_t *)planes;
    for (size_t i = 0; i < HW_FAST_STRIP; i++) {
        HW_WORD residual = 0;
        for (size_t level = 0; level < levels; level++)
            residual |= (HW_WORD)bytes[level * HW_FAST_STRIP + i] << (8 * level);
        residuals[i] = zigzag ? HW_SIZED(hw_fast_unzigzag)(residual) : residual;
    }
    return in;
}

static void HW_SIZED(unpack_groups)(const uint8_t *in, const uint8_t *widths, size_t padded, bool zigzag,
                                    HW_WORD *residuals)
{
    for (; padded;
         padded -= HW_FAST_STRIP, residuals += HW_FAST_STRIP, widths += HW_FAST_STRIP / HW_FAST_GROUP) {
        uint8_t widest = 0;
        for (size_t i = 0; i < HW_FAST_STRIP / HW_FAST_GROUP; i++)
            widest = HW_MAX(widest, widths[i]);
        if (!widest)
            memset(residuals, 0, HW_FAST_STRIP * sizeof *residuals);
        else if (widest <= 8)
            in = HW_SIZED(unpack_strip)(in, widths, 1, zigzag, residuals);
        else if (widest <= 16)
            in = HW_SIZED(unpack_strip)(in, widths, 2, zigzag, residuals);
        else if (widest <= 32)
            in = HW_SIZED(unpack_strip)(in, widths, 4, zigzag, residuals);
        else
            in = HW_SIZED(unpack_strip)(in, widths, sizeof *residuals, zigzag, residuals);
    }
}
#endif

/* Undoes a difference. */
static void HW_SIZED(add_at_lag)(HW_WORD *keys, size_t count, size_t lag)
{
    enum { LANES = VECTOR_BYTES / sizeof *keys, SHORT_ROW_VECTORS = 8 };
    typedef HW_WORD vector __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(HW_WORD)), may_alias));
    if (lag == 1) {
        HW_SIZED(running_sum)(keys, count);
        return;
    }
    /* A short row would wait for the store of the one before, so each column's sum stays in a register. */
    if (lag % LANES == 0 && lag <= (size_t)SHORT_ROW_VECTORS * LANES) {
        for (size_t column = 0; column < lag; column += LANES) {
            vector sum = {0};
            for (size_t i = column; i < count; i += lag)
                *(vector *)(keys + i) = sum += *(const vector *)(keys + i);
        }
        return;
    }
    size_t start = lag;
    for (; start < count && (lag < LANES || start % LANES); start++)
        keys[start] += keys[start - lag];
    for (; start < count; start += LANES)
        *(vector *)(keys + start) += *(const vector *)(keys + start - lag);
}

HW_HOT void HW_SIZED(make_words_by)(const hw_fast_map *shared, hw_fast_path path, HW_WORD *keys,
                                    size_t padded)
{
    const hw_fast_map map = *shared;
    for (size_t i = 0; i < padded; i++)
        keys[i] = HW_SIZED(hw_fast_word)(&map, path, (HW_KEY)(keys[i] + (HW_WORD)map.header.base));
}

static void HW_SIZED(make_words)(const hw_fast_map *map, HW_WORD *keys, size_t padded)
{
    if (map->path == HW_FAST_EXACT)
        HW_SIZED(make_words_by)(map, HW_FAST_EXACT, keys, padded);
    else if (map->path == HW_FAST_EVEN)
        HW_SIZED(make_words_by)(map, HW_FAST_EVEN, keys, padded);
    else if (map->path == HW_FAST_LOGARITHMIC)
        HW_SIZED(make_words_by)(map, HW_FAST_LOGARITHMIC, keys, padded);
    else if (sizeof *keys == 8 || !make_words_from_bins(*map, (uint32_t *)keys, padded))
        HW_SIZED(make_words_by)(map, HW_FAST_ANY_LATTICE, keys, padded);
}

static bool HW_SIZED(decode_tile)(const hw_fast_map *map, const hw_place *place, hw_fast_scratch *scratch,
                                  const uint8_t *in, uint32_t size)
{
    const hw_fast_header *header = &map->header;
    HW_WORD *keys = (HW_WORD *)scratch->words;
    size_t padded = HW_ROUND_UP(place->count, HW_FAST_STRIP);
    const uint8_t *groups = read_widths(map, place, in, size, sizeof *keys, scratch->widths);
    if (!groups)
        return false;
    HW_SIZED(unpack_groups)(groups, scratch->widths, padded, header->predictor, keys);
    for (uint32_t which = 0; which < HW_FAST_MOST_LAGS && !header->flat; which++) {
        uint32_t lag = hw_fast_lag(place, header->predictor, which);
        if (lag)
            HW_SIZED(add_at_lag)(keys, place->count, lag);
    }
    HW_SIZED(make_words)(map, keys, padded);

    const uint8_t *list = in + hw_fast_header_size(header, place, map->relative);
    for (uint32_t entry = 0; entry < header->listed; entry++) {
        uint32_t position;
        uint64_t word;
        if (!hw_fast_read_entry(place, list, entry, &position, &word))
            return false;
        keys[position] = (HW_WORD)word;
    }
    return true;
}
