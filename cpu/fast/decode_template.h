/* The steps that decode a tile, for one size of key; see format/fast/each_key_size.h. Residuals turn into
 * keys in place. The words go straight to the chunk if they can, and otherwise a strip before their keys. */

/* Unpacks a strip. Meanwhile it fetches the words' `home`, since HDF5's buffer is seldom in the cache. */
#if VECTOR_BYTES == 64
HW_HOT const uint8_t *HW_SIZED(unpack_groups)(const uint8_t *in, const uint8_t *widths, bool zigzag,
                                              HW_WORD *residuals, const HW_WORD *home)
{
    const __m512i order = order_of_levels(sizeof *residuals, true);
    for (size_t first = 0; first < HW_FAST_STRIP; first += VECTOR_BYTES / sizeof *residuals) {
        __builtin_prefetch(home + first);
        in = unpack_vector(in, widths + first / HW_FAST_GROUP, sizeof *residuals, order, zigzag,
                           residuals + first);
    }
    return in;
}
#else
/* Unpacks a strip whose residuals have at most `levels` bytes. A level is one byte of each, and so 8 planes.
 */
HW_HOT const uint8_t *HW_SIZED(unpack_strip)(const uint8_t *restrict in, const uint8_t *restrict widths,
                                             size_t levels, bool zigzag, HW_WORD *restrict residuals)
{
#if VECTOR_BYTES == 32
    if (levels == 4 && sizeof *residuals == 4)
        return unpack_wide_strip(in, widths, zigzag, (uint32_t *)residuals);
#endif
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

HW_HOT const uint8_t *HW_SIZED(unpack_groups)(const uint8_t *in, const uint8_t *widths, bool zigzag,
                                              HW_WORD *residuals, const HW_WORD *home)
{
    uint8_t widest = 0;
    for (size_t i = 0; i < HW_FAST_STRIP; i += 64 / sizeof *home)
        __builtin_prefetch(home + i);
    for (size_t i = 0; i < HW_FAST_STRIP / HW_FAST_GROUP; i++)
        widest = HW_MAX(widest, widths[i]);
    if (widest > 32)
        return HW_SIZED(unpack_strip)(in, widths, sizeof *residuals, zigzag, residuals);
    if (widest > 16)
        return HW_SIZED(unpack_strip)(in, widths, 4, zigzag, residuals);
    if (widest > 8)
        return HW_SIZED(unpack_strip)(in, widths, 2, zigzag, residuals);
    if (widest)
        return HW_SIZED(unpack_strip)(in, widths, 1, zigzag, residuals);
    memset(residuals, 0, HW_FAST_STRIP * sizeof *residuals);
    return in;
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

HW_HOT void HW_SIZED(make_words_by)(const hw_fast_map *shared, hw_fast_path path, const HW_WORD *keys,
                                    HW_WORD *restrict words)
{
    const hw_fast_map map = *shared;
    const HW_WORD base = (HW_WORD)map.header.base, low = (HW_WORD)map.header.low;
    /* Most strips have only lattice points, and then need no choice among the reserved keys. */
    const bool has_shortcut = path == HW_FAST_EVEN || path == HW_FAST_LOGARITHMIC;
    HW_WORD furthest = 0;
    for (size_t i = 0; i < HW_FAST_STRIP && has_shortcut; i++)
        furthest = HW_MAX(furthest, keys[i] + (base - low));
    if (has_shortcut && furthest <= (HW_WORD)map.header.high - low)
        for (size_t i = 0; i < HW_FAST_STRIP; i++)
            words[i] = HW_SIZED(hw_fast_point)(&map, path, (HW_KEY)(keys[i] + base));
    else
        for (size_t i = 0; i < HW_FAST_STRIP; i++)
            words[i] = HW_SIZED(hw_fast_word)(&map, path, (HW_KEY)(keys[i] + base));
}

/* Turns a strip of keys into words. */
static void HW_SIZED(make_words)(const hw_fast_map *map, const bin_table *bins, const HW_WORD *restrict keys,
                                 HW_WORD *restrict words)
{
    if (map->path == HW_FAST_EXACT)
        HW_SIZED(make_words_by)(map, HW_FAST_EXACT, keys, words);
    else if (map->path == HW_FAST_EVEN)
        HW_SIZED(make_words_by)(map, HW_FAST_EVEN, keys, words);
    else if (map->path == HW_FAST_LOGARITHMIC)
        HW_SIZED(make_words_by)(map, HW_FAST_LOGARITHMIC, keys, words);
    else if (sizeof *keys == 4 && bins)
        make_words_from_bins(map, bins, (const uint32_t *)keys, (uint32_t *)words);
    else
        HW_SIZED(make_words_by)(map, HW_FAST_ANY_LATTICE, keys, words);
}

static bool HW_SIZED(decode_tile)(hw_fast_map *map, const hw_place *place, hw_fast_scratch *scratch,
                                  const uint8_t *in, uint32_t size, uint8_t *raw)
{
    const hw_fast_header *header = &map->header;
    HW_WORD *words = (HW_WORD *)scratch->words, *keys = words + HW_FAST_STRIP;
    const uint8_t *groups = read_widths(map, place, in, size, sizeof *keys, scratch->widths);
    if (!groups)
        return false;
    const uint32_t strips = HW_DIVIDE_UP(place->count, HW_FAST_STRIP);
    void *homes[MOST_STRIPS];
    const bool in_place = find_strips(place, header->listed ? NULL : raw, words, homes);
    for (size_t strip = 0; strip < strips; strip++) {
        groups = HW_SIZED(unpack_groups)(groups, scratch->widths + strip * (HW_FAST_STRIP / HW_FAST_GROUP),
                                         header->predictor, keys + strip * HW_FAST_STRIP, homes[strip]);
    }
    for (uint32_t which = 0; which < HW_FAST_MOST_LAGS && !header->flat; which++) {
        uint32_t lag = hw_fast_lag(place, header->predictor, which);
        if (lag)
            HW_SIZED(add_at_lag)(keys, place->count, lag);
    }
    bin_table table;
    const bin_table *bins = map->path == HW_FAST_ANY_LATTICE && make_bin_table(map, &table) ? &table : NULL;
    for (size_t strip = 0; strip < strips; strip++)
        HW_SIZED(make_words)(map, bins, keys + strip * HW_FAST_STRIP, homes[strip]);
    if (in_place)
        return true;

    const uint8_t *list = in + hw_fast_header_size(header, place, map->relative);
    for (uint32_t entry = 0; entry < header->listed; entry++) {
        uint32_t position;
        uint64_t word;
        if (!hw_fast_read_entry(place, list, entry, &position, &word))
            return false;
        words[position] = (HW_WORD)word;
    }
    scatter(place, raw, words);
    return true;
}
