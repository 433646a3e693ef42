/* The survey of a range of words. */
#include "cpu/v1/encoder.h"

HW_HOT bool is_special(hw_type type, uint32_t fill, uint32_t word)
{
    uint32_t magnitude = word & ((1U << (type.bits - 1)) - 1);
    return ((word == fill) & (fill != 0)) |
           ((type.mantissa != 0) & (magnitude - 1 >= (uint32_t)hw_infinity(type) - 1));
}

/* For a run that hw_survey_run refuses. Its special words are usually all the same, a fill value or zero,
 * and then are surveyed once. They are replaced with one of the run's ordinary words, so that the rest can
 * still be surveyed in vectors. */
static void survey_mixed_run(hw_survey *found, hw_type type, uint32_t fill, const uint32_t *words, int count)
{
    uint32_t ordinary[HW_PIECE], stand_in = words[0], any = 0, all = UINT32_MAX;
    for (int i = 0; i < count; i++) {
        uint32_t special = 0 - (uint32_t)is_special(type, fill, words[i]);
        any |= words[i] & special;
        all &= words[i] | ~special;
    }
    if (any == all)
        hw_survey_word(found, type, fill, any);
    else
        for (int i = 0; i < count; i++)
            if (is_special(type, fill, words[i]))
                hw_survey_word(found, type, fill, words[i]);
    for (int i = 1; i < count && is_special(type, fill, stand_in); i++)
        stand_in = words[i];
    for (int i = 0; i < count; i++)
        ordinary[i] = is_special(type, fill, words[i]) ? stand_in : words[i];
    hw_survey_run(found, type, fill, ordinary, count);
}

HW_HOT void survey_narrow(hw_survey *found, hw_type type, uint32_t fill, const uint32_t *words,
                          uint32_t count)
{
    for (uint32_t first = 0; first < count; first += HW_PIECE) {
        int length = (int)HW_MIN(count - first, (uint32_t)HW_PIECE);
        hw_prefetch_piece(words + first);
        if (!hw_survey_run(found, type, fill, words + first, length))
            survey_mixed_run(found, type, fill, words + first, length);
    }
}

/* For 64-bit words. Most lie within the range seen so far, and add only their bits. */
static void survey_wide(hw_survey *found, hw_type type, uint64_t fill, const uint64_t *words, uint32_t count)
{
    const uint64_t sign = (uint64_t)1 << 63, flip = type.is_signed ? sign : 0;
    const uint64_t magnitudes = type.mantissa ? sign - 1 : 0;
    uint64_t bits = 0, low = HW_NONE, high = 0, smallest = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t word = words[i], order = word ^ flip ^ ((0 - (word >> 63)) & magnitudes);
        if (order >= low && order <= high && (word & magnitudes) >= smallest && word != fill) {
            bits |= word;
            continue;
        }
        hw_survey_word(found, type, fill, word);
        low = found->least[1];
        high = ~found->greatest[1];
        smallest = found->least_magnitude & magnitudes;
    }
    found->ordinary_bits |= bits;
}

static void survey(hw_survey *out, hw_type type, uint64_t fill, const void *words, uint32_t count)
{
    hw_survey found = hw_empty_survey();
    if (!SHORTCUTS)
        for (uint32_t i = 0; i < count; i++)
            hw_survey_word(&found, type, fill, hw_word(words, type, i));
    else if (type.bits == 64)
        survey_wide(&found, type, fill, words, count);
    else if (type.mantissa == 23)
        survey_narrow(&found, hw_type_of(H5WARP_FLOAT, 4), (uint32_t)fill, words, count);
    else if (!type.mantissa)
        survey_narrow(&found, (hw_type){type.bits, 0, type.is_signed}, (uint32_t)fill, words, count);
    else
        survey_narrow(&found, type, (uint32_t)fill, words, count);
    *out = found;
}
