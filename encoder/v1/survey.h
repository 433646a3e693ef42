/* The survey: one pass over all of a unit's values, which finds their range and which special values
 * occur. Surveys of parts merge, in any order, into that of the whole. */
#ifndef H5WARP_ENCODER_V1_SURVEY_H
#define H5WARP_ENCODER_V1_SURVEY_H

#include "format/number.h"

enum {
    HW_SAW_FILL = 1,
    HW_SAW_ZERO = 2,
    HW_SAW_MINUS_ZERO = 4,
    HW_SAW_INFINITY = 8,
    HW_SAW_MINUS_INFINITY = 16,
    HW_SAW_NAN = 32,
    HW_SAW_ORDINARY = 64, /* finite, and not the fill value */
};

typedef struct hw_survey {
    /* The two least distinct orders of ordinary values, and the two greatest. The second shows whether the
     * first is a sentinel, far from the rest. The greatest are complemented, so that one function keeps
     * both. */
    uint64_t least[2], greatest[2];
    uint64_t least_magnitude; /* of the ordinary floats that are not zero */
    uint64_t ordinary_bits;   /* their OR */
    uint64_t least_nan, greatest_nan;
    uint32_t saw;
} hw_survey;

#define HW_NONE (~(uint64_t)0)

HW_HOT hw_survey hw_empty_survey(void)
{
    hw_survey survey = {{HW_NONE, HW_NONE}, {HW_NONE, HW_NONE}, HW_NONE, 0, HW_NONE, 0, 0};
    return survey;
}

HW_HOT void hw_keep_two_least(uint64_t least[2], uint64_t x)
{
    uint64_t loser = x == least[0] ? HW_NONE : HW_MAX(least[0], x);
    least[1] = HW_MIN(least[1], loser);
    least[0] = HW_MIN(least[0], x);
}

HW_HOT void hw_survey_merge(hw_survey *into, const hw_survey *other)
{
    for (int i = 0; i < 2; i++) {
        hw_keep_two_least(into->least, other->least[i]);
        hw_keep_two_least(into->greatest, other->greatest[i]);
    }
    into->least_magnitude = HW_MIN(into->least_magnitude, other->least_magnitude);
    into->ordinary_bits |= other->ordinary_bits;
    into->least_nan = HW_MIN(into->least_nan, other->least_nan);
    into->greatest_nan = HW_MAX(into->greatest_nan, other->greatest_nan);
    into->saw |= other->saw;
}

HW_HOT void hw_survey_word(hw_survey *survey, hw_type type, uint64_t fill, uint64_t word)
{
    uint64_t magnitude = hw_magnitude(type, word);
    if (fill && word == fill) {
        survey->saw |= HW_SAW_FILL;
    } else if (type.mantissa && magnitude > hw_infinity(type)) {
        survey->saw |= HW_SAW_NAN;
        survey->least_nan = HW_MIN(survey->least_nan, word);
        survey->greatest_nan = HW_MAX(survey->greatest_nan, word);
    } else if (type.mantissa && magnitude == hw_infinity(type)) {
        survey->saw |= word == magnitude ? HW_SAW_INFINITY : HW_SAW_MINUS_INFINITY;
    } else {
        uint64_t order = hw_order(type, word);
        survey->saw |= HW_SAW_ORDINARY;
        survey->ordinary_bits |= word;
        hw_keep_two_least(survey->least, order);
        hw_keep_two_least(survey->greatest, ~order);
        if (type.mantissa && magnitude)
            survey->least_magnitude = HW_MIN(survey->least_magnitude, magnitude);
        else if (type.mantissa)
            survey->saw |= word ? HW_SAW_MINUS_ZERO : HW_SAW_ZERO;
    }
}

/* As hw_survey_word for a run of 32-bit words, in plain reductions that vectorise. It does nothing and
 * returns false if the run holds a fill value, or a float that is zero or not finite. */
HW_HOT bool hw_survey_run(hw_survey *survey, hw_type type, uint32_t fill, const uint32_t *words, int count)
{
    uint32_t low = UINT32_MAX, high = 0, smallest = UINT32_MAX, from_fill = UINT32_MAX, bits = 0;
    uint32_t magnitudes = (uint32_t)hw_sign_bit(type) - 1;
    for (int i = 0; i < count; i++) {
        uint32_t order = hw_order32(type, words[i]), magnitude = words[i] & magnitudes,
                 apart = words[i] ^ fill;
        low = HW_MIN(low, order);
        high = HW_MAX(high, order);
        smallest = HW_MIN(smallest, magnitude);
        from_fill = HW_MIN(from_fill, apart);
        bits |= words[i];
    }
    uint32_t infinity = (uint32_t)hw_infinity(type);
    if ((fill && !from_fill) ||
        (type.mantissa && (!smallest || low <= magnitudes - infinity || high > magnitudes + infinity)))
        return false;
    if (low < survey->least[1] || ~(uint64_t)high < survey->greatest[1]) {
        /* The run may hold a new extreme, so find its second ones too. In these differences the extremes
         * themselves wrap round to the greatest number, and drop out. */
        uint32_t above = UINT32_MAX, below = UINT32_MAX;
        for (int i = 0; i < count; i++) {
            uint32_t up = hw_order32(type, words[i]) - low - 1, down = high - hw_order32(type, words[i]) - 1;
            above = HW_MIN(above, up);
            below = HW_MIN(below, down);
        }
        hw_keep_two_least(survey->least, low);
        hw_keep_two_least(survey->least, low + above + 1);
        hw_keep_two_least(survey->greatest, ~(uint64_t)high);
        hw_keep_two_least(survey->greatest, ~(uint64_t)(high - below - 1));
    }
    if (type.mantissa)
        survey->least_magnitude = HW_MIN(survey->least_magnitude, (uint64_t)smallest);
    survey->ordinary_bits |= bits;
    survey->saw |= HW_SAW_ORDINARY;
    return true;
}

/* Whether all the values are the same word. */
HW_INLINE bool hw_survey_constant(const hw_survey *survey)
{
    uint32_t kinds = survey->saw & ~(uint32_t)(HW_SAW_ZERO | HW_SAW_MINUS_ZERO);
    if (kinds == HW_SAW_ORDINARY)
        return survey->least[0] == ~survey->greatest[0];
    if (kinds == HW_SAW_NAN)
        return survey->least_nan == survey->greatest_nan;
    return (kinds & (kinds - 1)) == 0;
}

#endif
