/* Checks decoded values against the lossy modes' promises, in exact arithmetic. */
#include "tests/promises.h"

/* IEEE binary128 holds any product of two doubles exactly. */
#ifdef __x86_64__
typedef __float128 quad;
#else
typedef long double quad;
#endif

static double value_of(const h5warp_field *field, uint64_t word)
{
    int bits = 8 * field->width;
    int mantissa = field->kind == H5WARP_BFLOAT ? 7 : bits == 16 ? 10 : bits == 32 ? 23 : 52;
    int top = (1 << (bits - 1 - mantissa)) - 1, exponent = (int)(word >> mantissa) & top;
    uint64_t one = (uint64_t)1 << mantissa, fraction = word % one;
    double magnitude = exponent == top ? (fraction ? NAN : INFINITY)
                       : exponent      ? ldexp((double)(one + fraction), exponent - top / 2 - mantissa)
                                       : ldexp((double)fraction, 1 - top / 2 - mantissa);
    return word >> (bits - 1) ? -magnitude : magnitude;
}

static bool within_bound(const h5warp_params *params, double written, double read)
{
    quad limit = (quad)params->bound * (params->mode == H5WARP_RELATIVE ? fabs(written) : 1);
    quad high = fmax(written, read), low = fmin(written, read), error = high - low;
    if (error != limit)
        return error < limit;
    quad part = error - high; /* Knuth's sum gives what the subtraction rounded away */
    return (high - (error - part)) + (-low - part) <= 0;
}

static bool crosses_a_limit(const sample *s, double written, double read)
{
    return s->has_limits && ((written < s->valid_min) != (read < s->valid_min) ||
                             (written > s->valid_max) != (read > s->valid_max));
}

static bool column_keeps_promises(const sample *s, const uint8_t *decoded, bool written_whole, size_t column)
{
    const h5warp_field *field = s->params.layout.fields;
    size_t start = column * field->width, stride = (size_t)field->width * field->count;
    uint64_t fill = s->params.has_fill ? get_word(field, s->params.fill + start) : 0;
    double least = INFINITY, greatest = -INFINITY;
    for (size_t at = start; at < s->size; at += stride) {
        uint64_t word = get_word(field, s->raw + at);
        double value = value_of(field, word);
        if (isfinite(value) && value != 0 && !(fill && word == fill)) { /* zeros may be padding */
            least = fmin(least, value);
            greatest = fmax(greatest, value);
        }
    }
    for (size_t at = start; at < s->size; at += stride) {
        uint64_t word = get_word(field, s->raw + at), back = get_word(field, decoded + at);
        if (word == back)
            continue;
        double written = value_of(field, word), read = value_of(field, back);
        bool filled = (fill && back == fill) ||
                      (s->params.has_fill && memcmp(decoded + at - start, s->params.fill, stride) == 0 &&
                       memcmp(s->params.fill, (uint8_t[16]){0}, stride) != 0);
        const char *fault =
            !isfinite(written) || written == 0 || word == fill            ? "a special value changed"
            : !isfinite(read) || !within_bound(&s->params, written, read) ? "the bound is broken"
            : written_whole && (written == least || written == greatest)  ? "an extreme changed"
            : least >= 0 && signbit(read)                                 ? "a negative value appeared"
            : crosses_a_limit(s, written, read)                           ? "a value crossed a limit"
            : filled ? "a value turned into the fill value"
                     : NULL;
        if (fault)
            return complain(s, "%s: value %zu was %a, and reads as %a (bound %a)", fault, at / field->width,
                            written, read, s->params.bound);
    }
    return true;
}

static quad integer_of(const h5warp_field *field, const uint8_t *at)
{
    uint64_t word = get_word(field, at), half = (uint64_t)1 << (8 * field->width - 1);
    return field->kind == H5WARP_SIGNED && word >= half ? (quad)word - 2 * (quad)half : (quad)word;
}

static bool integers_keep_promises(const sample *s, const uint8_t *decoded, bool written_whole)
{
    const h5warp_field *field = s->params.layout.fields;
    quad fill = s->params.has_fill ? integer_of(field, s->params.fill) : 0, least = INFINITY,
         greatest = -INFINITY;
    for (size_t at = 0; at < s->size; at += field->width) {
        quad value = integer_of(field, s->raw + at);
        least = value < least && (value != fill || fill == 0) ? value : least;
        greatest = value > greatest && (value != fill || fill == 0) ? value : greatest;
    }
    for (size_t at = 0; at < s->size; at += field->width) {
        quad written = integer_of(field, s->raw + at), read = integer_of(field, decoded + at);
        quad limit = s->params.bound * (s->params.mode == H5WARP_RELATIVE ? HW_MAX(written, -written) : 1);
        bool crosses = (written < s->valid_min) != (read < s->valid_min) ||
                       (written > s->valid_max) != (read > s->valid_max);
        const char *fault = written == read                                  ? NULL
                            : written == 0 || written == fill                ? "a special value changed"
                            : HW_MAX(read - written, written - read) > limit ? "the bound is broken"
                            : written_whole && (written == least || written == greatest)
                                ? "an extreme changed"
                            : written_whole && (read < least || read > greatest) ? "a value passed an extreme"
                            : written * read < 0                                 ? "a sign changed"
                            : s->has_limits && crosses                           ? "a value crossed a limit"
                            : fill != 0 && read == fill ? "a value turned into the fill value"
                                                        : NULL;
        if (fault)
            return complain(s, "%s: value %zu was %.0Lf, and reads as %.0Lf (bound %g)", fault,
                            at / field->width, (long double)written, (long double)read, s->params.bound);
    }
    return true;
}

bool keeps_promises(const sample *s, const uint8_t *decoded, bool written_whole)
{
    if (s->integers && !s->adds_no_loss && s->params.mode != H5WARP_LOSSLESS)
        return integers_keep_promises(s, decoded, written_whole);
    const h5warp_field *field = s->params.layout.fields;
    if (s->params.mode == H5WARP_LOSSLESS || s->adds_no_loss || s->params.layout.field_count > 1 ||
        field->kind < H5WARP_FLOAT || field->count > 2)
        return same_bytes(s, "a lossless round trip", s->raw, s->size, decoded, s->size);
    return column_keeps_promises(s, decoded, written_whole, 0) &&
           (field->count == 1 || column_keeps_promises(s, decoded, written_whole, 1));
}
