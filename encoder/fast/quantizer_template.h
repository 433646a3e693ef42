/* From a word to a key. quantizer.h includes this once for each size of key; see format/fast/each_key_size.h.
 * Conditions are joined with & and |, which leaves no branch to keep a loop from vectorising. */

HW_HOT HW_WORD HW_SIZED(hw_fast_zigzag)(HW_WORD difference)
{
    return (difference << 1) ^ (HW_WORD)((HW_KEY)difference >> (8 * sizeof difference - 1));
}

HW_HOT HW_KEY HW_SIZED(hw_fast_exact_key)(const hw_fast_map *map, HW_WORD word)
{
    uint32_t spare = map->type.is_signed ? 8 * sizeof word - map->type.bits : 0;
    HW_KEY key = (HW_KEY)(word << spare) >> (spare + map->header.zeros);
    return key ^ (key < 0 ? (HW_KEY)hw_fast_flipped_bits(map) : 0);
}

/* ---- Surveys ---- */

HW_HOT bool HW_SIZED(hw_fast_is_ordinary)(const hw_fast_quantizer *q, HW_WORD word)
{
    HW_WORD magnitude = word & (HW_WORD)(hw_sign_bit(q->map.type) - 1);
    return (magnitude - (HW_WORD)q->least_ordinary < (HW_WORD)q->ordinary_magnitudes) &
           (word != (HW_WORD)q->fill);
}

/* For words that fill a key. */
HW_HOT void HW_SIZED(hw_fast_survey_quickly)(HW_WORD *maxima, HW_WORD word)
{
    HW_WORD flipped = word ^ ((HW_WORD)1 << (8 * sizeof word - 1));
    maxima[HW_FAST_MOST_NEGATIVE] = HW_MAX(maxima[HW_FAST_MOST_NEGATIVE], word);
    maxima[HW_FAST_MOST_POSITIVE] = HW_MAX(maxima[HW_FAST_MOST_POSITIVE], flipped);
    maxima[HW_FAST_LEAST_POSITIVE] = HW_MAX(maxima[HW_FAST_LEAST_POSITIVE], 0 - word);
    maxima[HW_FAST_LEAST_NEGATIVE] = HW_MAX(maxima[HW_FAST_LEAST_NEGATIVE], ~flipped);
}

HW_HOT void HW_SIZED(hw_fast_survey_fully)(const hw_fast_quantizer *q, HW_WORD *maxima, HW_WORD word)
{
    const hw_fast_header *header = &q->map.header;
    HW_WORD ordinary = 0 - (HW_WORD)HW_SIZED(hw_fast_is_ordinary)(q, word), special = word & ~ordinary;
    HW_WORD inner = 0 - (HW_WORD)((word != (HW_WORD)header->least) & (word != (HW_WORD)header->greatest));
    HW_SIZED(hw_fast_survey_quickly)
    (maxima, (word & ordinary & inner) << (8 * sizeof word - q->map.type.bits));
    maxima[HW_FAST_LAST_SPECIAL] = HW_MAX(maxima[HW_FAST_LAST_SPECIAL], special);
    maxima[HW_FAST_FIRST_SPECIAL] = HW_MAX(maxima[HW_FAST_FIRST_SPECIAL], 0 - special);
}

/* ---- Lossy keys ---- */

/* The key of an ordinary value on the even or the logarithmic path. True if the value must be listed. Any
 * other word gives rubbish. */
HW_HOT bool HW_SIZED(hw_fast_round)(const hw_fast_quantizer *q, hw_fast_path path, bool plain, HW_WORD word,
                                    HW_KEY *key)
{
    const hw_fast_map *map = &q->map;
    const hw_type type = hw_type_of(H5WARP_FLOAT, sizeof word);
    const HW_WORD sign = (HW_WORD)hw_sign_bit(type), one = HW_SIZED(hw_fast_bits)((HW_REAL)1);
    double value = HW_SIZED(hw_fast_real)(word), index;
    if (path == HW_FAST_EVEN) {
        index = hw_even_index(value, sizeof word == 8, map->spacing, map->density);
    } else {
        HW_REAL fraction = HW_SIZED(hw_fast_real)((word & (HW_WORD)hw_low_mask(type.mantissa)) | one) - 1;
        index = HW_SIZED(hw_fast_to_double)((HW_KEY)((word & ~sign) >> type.mantissa)) * map->points +
                hw_relative_step(map->points, fraction);
    }
    if (plain && sizeof word == 4) { /* the same in fewer steps, since such an index is exact as a float */
        HW_KEY own = (HW_KEY)hw_bits_of_double(value * map->density + HW_ROUNDER);
        *key = (HW_KEY)(hw_bits_of_float((float)own * (float)q->per_step + 0x1.8p23F) -
                        hw_bits_of_float(0x1.8p23F));
        return (HW_SIZED(hw_fast_bits)((HW_REAL)(index * map->spacing)) == word) &
               ((HW_WORD)*key * map->header.step != (HW_WORD)own);
    }
    double steps = index * q->per_step + HW_ROUNDER, rounded = (steps - HW_ROUNDER) * map->step;
    HW_WORD number = (HW_WORD)(hw_bits_of_double(steps) - hw_bits_of_double(HW_ROUNDER)), nearest, decoded;
    bool wrong = false;
    if (path == HW_FAST_EVEN) {
        *key = (HW_KEY)number;
        nearest = HW_SIZED(hw_fast_bits)((HW_REAL)(index * map->spacing));
        decoded = HW_SIZED(hw_fast_bits)((HW_REAL)(rounded * map->spacing));
    } else {
        number -= (HW_WORD)map->header.origin;
        *key = (HW_KEY)HW_SIZED(hw_fast_select)(word >= sign, 0 - number, number);
        nearest = HW_SIZED(hw_fast_logarithmic_point)(map, index, word);
        decoded = HW_SIZED(hw_fast_logarithmic_point)(map, rounded, word);
        wrong = ((HW_KEY)number <= 0) | (*key < (HW_KEY)map->header.low) | (*key > (HW_KEY)map->header.high);
    }
    if (!plain) {
        double result = HW_SIZED(hw_fast_real)(decoded);
        bool within = fabs(value - result) < (path == HW_FAST_EVEN ? q->bound : q->bound * fabs(value));
        bool subnormal = (path != HW_FAST_EVEN) & ((decoded & ~sign) < (HW_WORD)q->least_ordinary);
        bool crossed = ((value < q->valid_min) ^ (result < q->valid_min)) |
                       ((value > q->valid_max) ^ (result > q->valid_max));
        wrong |= (decoded != word) & (!within | subnormal | crossed | (decoded == (HW_WORD)q->avoided));
    }
    /* A lattice point may have been rounded once already, so it must not move again. */
    return wrong | ((nearest == word) & (decoded != word));
}

/* Whether a value is one that gets a lattice point. */
HW_HOT bool HW_SIZED(hw_fast_is_rounded)(const hw_fast_quantizer *q, bool plain, HW_WORD word)
{
    return (plain ? word != 0 : HW_SIZED(hw_fast_is_ordinary)(q, word)) &
           (word != (HW_WORD)q->map.header.least) & (word != (HW_WORD)q->map.header.greatest);
}

/* Replaces the key of any other value. True if that has no key of its own, and must be listed. */
HW_HOT bool HW_SIZED(hw_fast_reserve_key)(const hw_fast_quantizer *q, bool plain, HW_WORD word, HW_KEY *key)
{
    const hw_fast_header *header = &q->map.header;
    HW_WORD own = (HW_WORD)*key, low = (HW_WORD)header->low;
    bool listed = false;
    if (!plain) {
        bool ordinary = HW_SIZED(hw_fast_is_ordinary)(q, word);
        bool first = word == (HW_WORD)header->holes[0], second = word == (HW_WORD)header->holes[1];
        own = HW_SIZED(hw_fast_select)(ordinary, own, low - HW_FAST_FIRST_HOLE - (HW_WORD)(second & !first));
        listed = !ordinary & !first & !second & (word != 0);
    }
    own = HW_SIZED(hw_fast_select)(word == 0, (HW_WORD)q->zero_key, own);
    own = HW_SIZED(hw_fast_select)(word == (HW_WORD)header->greatest, (HW_WORD)header->high + 1, own);
    *key = (HW_KEY)HW_SIZED(hw_fast_select)(word == (HW_WORD)header->least, low - HW_FAST_LEAST, own);
    return listed;
}

/* Sets the key of any value, and returns true if the value must be listed. */
HW_HOT bool HW_SIZED(hw_fast_lossy_key)(const hw_fast_quantizer *q, hw_fast_path path, bool plain,
                                        HW_WORD word, HW_KEY *key)
{
    bool listed = HW_SIZED(hw_fast_is_rounded)(q, plain, word);
    if (path != HW_FAST_ANY_LATTICE) {
        listed &= HW_SIZED(hw_fast_round)(q, path, plain, word, key);
    } else {
        int64_t wide_key = 0;
        listed = listed && hw_fast_any_key(q, word, &wide_key);
        *key = (HW_KEY)wide_key;
    }
    return listed | HW_SIZED(hw_fast_reserve_key)(q, plain, word, key);
}

/* ---- The predictor ---- */

/* What each predictor would store for one key. With no differences, that is its distance from the least. */
HW_HOT void HW_SIZED(hw_fast_sample)(const hw_fast_sampling *sampling, const HW_WORD *key, HW_WORD least,
                                     HW_WORD *residuals, uint32_t stride)
{
    const HW_WORD *above = key - sampling->row, *behind = key - sampling->slice,
                  *both = above - sampling->slice;
    HW_UNROLL
    for (int across = 0; across < HW_FAST_PREDICTORS / HW_FAST_ACROSS_ROWS; across++) {
        HW_WORD row[3];
        HW_UNROLL
        for (int i = 0; i < 3; i++)
            row[i] = key[-i] - (across & 1 ? above[-i] : 0) - (across & 2 ? behind[-i] : 0) +
                     (across == 3 ? both[-i] : 0);
        HW_WORD *out = residuals + (size_t)(across * HW_FAST_ACROSS_ROWS) * stride;
        out[0] = across ? HW_SIZED(hw_fast_zigzag)(row[0]) : row[0] - least;
        out[stride] = HW_SIZED(hw_fast_zigzag)(row[0] - row[1]);
        out[2 * (size_t)stride] = HW_SIZED(hw_fast_zigzag)(row[0] - 2 * row[1] + row[2]);
    }
}
