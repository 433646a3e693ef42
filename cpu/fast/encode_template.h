/* The steps that encode a tile, for one size of key; see format/fast/each_key_size.h. The words are read in
 * strips, from the chunk if they can be. A copy starts a strip after the keys, in the same array, so a strip
 * of keys replaces words that have been read. */

/* Pads the last strip with a word that is there already, so that no survey sees a new one. */
static void HW_SIZED(load_words)(const hw_fast_chunk *chunk, const hw_place *place, HW_WORD *copy,
                                 void **strips)
{
    if (find_strips(place, chunk->raw, copy, strips))
        return;
    gather(place, chunk->raw, copy);
    HW_WORD first = copy[0];
    for (size_t i = place->count, end = HW_ROUND_UP(i, HW_FAST_STRIP); i < end; i++)
        copy[i] = first;
}

static void HW_SIZED(survey)(const hw_fast_quantizer *shared, void *const *strips, size_t padded, bool fully,
                             uint64_t *result)
{
    const hw_fast_quantizer q = *shared;
    HW_WORD maxima[HW_FAST_MAXIMA] = {0};
    for (size_t first = 0, length; first < padded; first += length) {
        const HW_WORD *words = strips[first / HW_FAST_STRIP];
        /* Strips that follow one another go as one, since joining a vector's maxima takes time. */
        for (length = HW_FAST_STRIP;
             first + length < padded && strips[(first + length) / HW_FAST_STRIP] == words + length;)
            length += HW_FAST_STRIP;
        if (fully)
            for (size_t i = 0; i < length; i++)
                HW_SIZED(hw_fast_survey_fully)(&q, maxima, words[i]);
        else
            for (size_t i = 0; i < length; i++)
                HW_SIZED(hw_fast_survey_quickly)(maxima, words[i]);
    }
    for (int i = 0; i < HW_FAST_MAXIMA; i++)
        result[i] = maxima[i];
}

static void HW_SIZED(find_range)(hw_fast_quantizer *q, const hw_lattice *lattice, void *const *strips,
                                 size_t padded)
{
    uint64_t maxima[HW_FAST_MAXIMA];
    bool quick = q->map.type.bits >= 32;
    if (quick)
        HW_SIZED(survey)(q, strips, padded, false, maxima);
    if (!quick || !hw_fast_take_quick_survey(q, maxima)) {
        hw_fast_forget_extremes(q);
        HW_SIZED(survey)(q, strips, padded, true, maxima);
        hw_fast_take_full_survey(q, maxima);
    }
    if (hw_fast_may_have_sentinel(q, lattice)) {
        HW_SIZED(survey)(q, strips, padded, true, maxima);
        q->range = hw_fast_range_of(q->map.type, maxima);
    }
}

/* Returns whether any value of the strip must be listed. */
HW_HOT bool HW_SIZED(round_strip)(const hw_fast_quantizer *q, hw_fast_path path, bool plain,
                                  const HW_WORD *restrict words, HW_WORD *restrict keys,
                                  HW_WORD *restrict listed)
{
    HW_WORD any = 0;
    for (size_t i = 0; i < HW_FAST_STRIP; i++) {
        HW_KEY key;
        any |= listed[i] = HW_SIZED(hw_fast_lossy_key)(q, path, plain, words[i], &key);
        keys[i] = (HW_WORD)key;
    }
    return any;
}

/* False if the list has no room. */
static bool HW_SIZED(list_strip)(hw_fast_header *header, const hw_place *place, uint32_t first,
                                 const HW_WORD *words, const HW_WORD *listed, uint8_t *list)
{
    uint32_t count = HW_MIN(place->count - first, (uint32_t)HW_FAST_STRIP);
    for (uint32_t group = 0; group < count; group += HW_FAST_GROUP) {
        uint64_t pairs[HW_FAST_GROUP * sizeof *listed / 8], any = 0;
        memcpy(pairs, listed + group, sizeof pairs);
        for (size_t i = 0; i < sizeof pairs / 8; i++)
            any |= pairs[i];
        for (uint32_t i = group; any && i < HW_MIN(group + HW_FAST_GROUP, count); i++) {
            if (!listed[i])
                continue;
            if (header->listed == place->count / HW_FAST_VALUES_PER_ENTRY)
                return false;
            hw_fast_write_entry(place, list, header->listed++, first + i, words[i]);
        }
    }
    return true;
}

HW_HOT bool HW_SIZED(round_tile_by)(hw_fast_quantizer *shared, hw_fast_path path, bool plain,
                                    const bins *by_bins, const hw_place *place, void *const *strips,
                                    HW_WORD *keys, uint8_t *list)
{
    const hw_fast_quantizer q = *shared;
    shared->map.header.listed = 0;
    for (uint32_t first = 0; first < place->count; first += HW_FAST_STRIP) {
        _Alignas(64) HW_WORD listed[HW_FAST_STRIP];
        const HW_WORD *words = strips[first / HW_FAST_STRIP];
        bool any = by_bins ? round_strip_to_bins(shared, by_bins, (const uint32_t *)words,
                                                 (uint32_t *)(keys + first), (uint32_t *)listed)
                           : HW_SIZED(round_strip)(&q, path, plain, words, keys + first, listed);
        if (any && !HW_SIZED(list_strip)(&shared->map.header, place, first, words, listed, list))
            return false;
    }
    return true;
}

/* False if too many values would be listed. The words are then lost. */
static bool HW_SIZED(round_tile)(hw_fast_quantizer *q, const hw_place *place, void *const *strips,
                                 HW_WORD *keys, uint8_t *list)
{
    if (q->plain)
        return HW_SIZED(round_tile_by)(q, HW_FAST_EVEN, true, NULL, place, strips, keys, list);
    if (q->map.path == HW_FAST_EVEN)
        return HW_SIZED(round_tile_by)(q, HW_FAST_EVEN, false, NULL, place, strips, keys, list);
    if (q->map.path == HW_FAST_LOGARITHMIC)
        return HW_SIZED(round_tile_by)(q, HW_FAST_LOGARITHMIC, false, NULL, place, strips, keys, list);
    bins own;
    if (sizeof *keys == 4 && prepare_bins(q, &own))
        return HW_SIZED(round_tile_by)(q, HW_FAST_ANY_LATTICE, false, &own, place, strips, keys, list);
    return HW_SIZED(round_tile_by)(q, HW_FAST_ANY_LATTICE, false, NULL, place, strips, keys, list);
}

/* For one strip. Returns the least of its keys and `least`. */
HW_HOT HW_KEY HW_SIZED(make_exact_keys)(const hw_fast_map *map, const HW_WORD *restrict words,
                                        HW_WORD *restrict keys, HW_KEY least)
{
    for (size_t i = 0; i < HW_FAST_STRIP; i++) {
        HW_KEY key = HW_SIZED(hw_fast_exact_key)(map, words[i]);
        least = HW_MIN(least, key);
        keys[i] = (HW_WORD)key;
    }
    return least;
}

/* Loads the tile, sets its map, and returns its least key. */
static HW_KEY HW_SIZED(make_keys)(const hw_fast_chunk *chunk, const hw_place *place, hw_fast_quantizer *q,
                                  HW_WORD *keys, uint8_t *list)
{
    HW_WORD *copy = keys + HW_FAST_STRIP;
    void *strips[MOST_STRIPS];
    size_t padded = HW_ROUND_UP(place->count, HW_FAST_STRIP);
    HW_KEY least = (HW_KEY)((HW_WORD)-1 >> 1);
    HW_SIZED(load_words)(chunk, place, copy, strips);
    if (chunk->fast.mode) {
        hw_fast_begin_lossy(q, chunk->plan, place);
        HW_SIZED(find_range)(q, &chunk->lattice, strips, padded);
        for (uint32_t step = HW_BIN; step && hw_fast_set_step(q, place, &chunk->lattice, step);
             step = hw_fast_next_step(step)) {
            if (HW_SIZED(round_tile)(q, place, strips, keys, list)) {
                for (size_t i = 0; i < padded; i++)
                    least = HW_MIN(least, (HW_KEY)keys[i]);
                return least;
            }
            HW_SIZED(load_words)(chunk, place, copy, strips);
        }
    }
    HW_WORD bits = 0;
    for (size_t strip = 0; strip < padded / HW_FAST_STRIP && !(bits & 1); strip++)
        for (size_t i = 0; i < HW_FAST_STRIP; i++)
            bits |= ((const HW_WORD *)strips[strip])[i];
    hw_fast_begin_exact(&q->map, place, bits);
    const hw_fast_map map = q->map;
    for (size_t first = 0; first < padded; first += HW_FAST_STRIP)
        least = HW_SIZED(make_exact_keys)(&map, strips[first / HW_FAST_STRIP], keys + first, least);
    return least;
}

static uint32_t HW_SIZED(choose_predictor)(const hw_place *place, const HW_WORD *keys, HW_WORD least)
{
    enum { SAMPLES = HW_FAST_RUNS * HW_FAST_RUN, GROUPS = SAMPLES / HW_FAST_GROUP };
    const hw_fast_sampling sampling = hw_fast_sampling_of(place);
    uint32_t costs[HW_FAST_PREDICTORS] = {0};
    if (!sampling.room)
        return hw_fast_best_predictor(&sampling, costs);
    _Alignas(64) HW_WORD residuals[HW_FAST_PREDICTORS * SAMPLES], bits[HW_FAST_PREDICTORS * GROUPS];
    for (uint32_t run = 0; run < HW_FAST_RUNS; run++) {
        const HW_WORD *start = keys + hw_fast_run_start(&sampling, run);
#pragma GCC unroll 1
        for (size_t i = 0; i < HW_FAST_RUN; i++)
            HW_SIZED(hw_fast_sample)
        (&sampling, start + i, least, residuals + (size_t)run * HW_FAST_RUN + i, SAMPLES);
    }
    for (size_t group = 0; group < (size_t)HW_FAST_PREDICTORS * GROUPS; group++) {
        const HW_WORD *own = residuals + group * HW_FAST_GROUP;
        bits[group] = own[0] | own[1] | own[2] | own[3] | own[4] | own[5] | own[6] | own[7];
    }
    for (size_t predictor = 0; predictor < HW_FAST_PREDICTORS; predictor++)
        for (size_t group = 0; group < GROUPS; group++)
            costs[predictor] += (uint32_t)hw_bit_length(bits[predictor * GROUPS + group]);
    return hw_fast_best_predictor(&sampling, costs);
}

/* In place, from the end. `before` stands for the keys before the first. */
static void HW_SIZED(subtract_at_lag)(HW_WORD *keys, size_t count, size_t lag, HW_WORD before)
{
    enum { LANES = VECTOR_BYTES / sizeof *keys };
    typedef HW_WORD vector __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(HW_WORD)), may_alias));
    size_t end = HW_ROUND_UP(count, LANES);
    for (; end >= lag + LANES; end -= LANES)
        *(vector *)(keys + end - LANES) -= *(const vector *)(keys + end - LANES - lag);
    for (; end > lag; end--)
        keys[end - 1] -= keys[end - 1 - lag];
    for (size_t i = 0; before && i < end; i++)
        keys[i] -= before;
}

#if VECTOR_BYTES == 64
static uint8_t *HW_SIZED(pack_groups)(HW_WORD *keys, size_t padded, const hw_fast_header *header,
                                      uint8_t *widths, uint8_t *out)
{
    enum { LANES = VECTOR_BYTES / sizeof *keys };
    const __m512i order = order_of_levels(sizeof *keys, false);
    const HW_WORD base = (HW_WORD)header->base;
    const bool zigzag = header->predictor;
    for (size_t first = 0; first < padded; first += LANES) {
#pragma GCC unroll 1
        for (size_t i = 0; i < LANES; i++)
            keys[first + i] = zigzag ? HW_SIZED(hw_fast_zigzag)(keys[first + i]) : keys[first + i] - base;
        make_planes(keys + first, sizeof *keys, order, widths + first / HW_FAST_GROUP);
    }
    return join_groups((const uint8_t *)keys, sizeof *keys, 1, 0, widths, padded / HW_FAST_GROUP, out);
}
#else
/* Packs a strip whose residuals have at most `levels` bytes. A level is one byte of each, and so 8 planes. */
HW_HOT uint8_t *HW_SIZED(pack_strip)(const HW_WORD *restrict residuals, size_t levels,
                                     uint8_t *restrict widths, uint8_t *restrict out)
{
#if VECTOR_BYTES == 32
    if (levels == 4 && sizeof *residuals == 4)
        return pack_wide_strip((const uint32_t *)residuals, widths, out);
#endif
    enum { GROUPS = HW_FAST_STRIP / HW_FAST_GROUP };
    _Alignas(64) uint64_t planes[sizeof(HW_WORD) * GROUPS];
    uint8_t *bytes = (uint8_t *)planes;
    for (size_t i = 0; i < HW_FAST_STRIP; i++)
        for (size_t level = 0; level < levels; level++)
            bytes[level * HW_FAST_STRIP + i] = (uint8_t)(residuals[i] >> (8 * level));
#pragma GCC unroll 1 /* unrolled first, it would not be vectorised */
    for (size_t i = 0; i < levels * GROUPS; i++)
        planes[i] = hw_transpose_bits(planes[i]);
    for (size_t group = 0; group < GROUPS; group++) {
        uint64_t top = planes[group];
        size_t below = 0;
        for (size_t level = 1; level < levels; level++) {
            uint64_t own = planes[level * GROUPS + group];
            top = own ? own : top;
            below = own ? 8 * level : below;
        }
        widths[group] = (uint8_t)(below + HW_DIVIDE_UP((size_t)hw_bit_length(top), 8));
    }
    return join_groups(bytes, 1, levels, HW_FAST_STRIP, widths, GROUPS, out);
}

static uint8_t *HW_SIZED(pack_groups)(HW_WORD *keys, size_t padded, const hw_fast_header *header,
                                      uint8_t *widths, uint8_t *out)
{
    const HW_WORD base = (HW_WORD)header->base;
    for (; padded; padded -= HW_FAST_STRIP, keys += HW_FAST_STRIP, widths += HW_FAST_STRIP / HW_FAST_GROUP) {
        HW_WORD bits = 0;
        if (header->predictor)
            for (size_t i = 0; i < HW_FAST_STRIP; i++)
                bits |= keys[i] = HW_SIZED(hw_fast_zigzag)(keys[i]);
        else
            for (size_t i = 0; i < HW_FAST_STRIP; i++)
                bits |= keys[i] -= base;
        if (!bits)
            memset(widths, 0, HW_FAST_STRIP / HW_FAST_GROUP);
        else if (bits <= UINT8_MAX)
            out = HW_SIZED(pack_strip)(keys, 1, widths, out);
        else if (bits <= UINT16_MAX)
            out = HW_SIZED(pack_strip)(keys, 2, widths, out);
        else if (bits == (uint32_t)bits)
            out = HW_SIZED(pack_strip)(keys, 4, widths, out);
        else
            out = HW_SIZED(pack_strip)(keys, sizeof bits, widths, out);
    }
    return out;
}
#endif

static const uint8_t *HW_SIZED(encode_tile)(const hw_fast_chunk *chunk, const hw_place *place,
                                            hw_fast_scratch *scratch, uint32_t *size)
{
    HW_WORD *keys = (HW_WORD *)scratch->words;
    hw_fast_quantizer q;
    hw_fast_header *header = &q.map.header;
    HW_KEY least = HW_SIZED(make_keys)(chunk, place, &q, keys, scratch->list);
    header->predictor = HW_SIZED(choose_predictor)(place, keys, (HW_WORD)least);
    header->base = header->predictor ? (HW_KEY)keys[0] : least;

    HW_WORD before = (HW_WORD)header->base;
    for (uint32_t which = 0; which < HW_FAST_MOST_LAGS; which++) {
        uint32_t lag = hw_fast_lag(place, header->predictor, which);
        if (lag) {
            HW_SIZED(subtract_at_lag)(keys, place->count, lag, before);
            before = 0;
        }
    }
    size_t padded = HW_ROUND_UP(place->count, HW_FAST_STRIP);
    for (size_t i = place->count; i < padded; i++) /* what gives a residual of 0 */
        keys[i] = before;

    uint8_t *groups = scratch->bytes + HW_FAST_MOST_TILE_BYTES - HW_FAST_KEY_BYTES;
    uint8_t *end = HW_SIZED(pack_groups)(keys, padded, header, scratch->widths, groups);
    return finish_tile(&q.map, place, scratch, groups, end, sizeof *keys, size);
}
