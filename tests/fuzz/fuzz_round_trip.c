/* The input is a recipe, and then edits to its array. The promises must hold for that array, and again once a
 * part of it has been rewritten, at either level; and scalar and vector code must write the same bytes. */
#include "codec/element.h"
#include "cpu/cpu.h"
#include "tests/backends.h"
#include "tests/promises.h"

#include <stdlib.h>

enum { MOST_VALUES = 5000 };

/* Zeros follow the end of the input. */
static uint64_t take(hw_bits *input, int size)
{
    return hw_bits_wide(input, 0, 8 * size);
}

static sample take_sample(hw_bits *input)
{
    recipe r = sample_recipe((unsigned)take(input, 1) % SMALL_SAMPLES);
    uint32_t room = MOST_VALUES / r.layout.field_count / r.layout.fields[0].count;
    for (int axis = H5WARP_AXES - 1; axis >= 0; axis--) {
        r.layout.shape[axis] = 1 + (uint32_t)take(input, axis == H5WARP_AXES - 1 ? 2 : 1) % room;
        room /= r.layout.shape[axis];
    }
    r.pattern = (pattern)(take(input, 1) %
                          (r.layout.fields[0].kind >= H5WARP_FLOAT && r.layout.field_count == 1 ? PATTERNS
                                                                                                : DECIMAL));
    r.blemish = (blemish)(take(input, 1) % BLEMISHES);
    r.mode = (h5warp_mode)(take(input, 1) % 3);
    r.bound = ldexp(1 + (double)take(input, 1) / 256, 4 - (int)take(input, 1) % 64);
    sample s = cook(&r);
    uint64_t flags = take(input, 1), bound = take(input, 8) >> 1, fill = take(input, 8);
    if (flags & 1)
        s.params.bound = hw_double_of_bits(HW_CLAMP(bound, 1, hw_bits_of_double(INFINITY) - 1));
    if (flags & 2)
        put_word(r.layout.fields, s.params.fill, fill);
    s.params.has_fill ^= flags >> 2 & 1;
    s.integers = flags & 8 && hw_layout_is_integer(&r.layout);
    s.adds_no_loss = (flags & 48) == 48;
    if (s.integers && r.mode == H5WARP_ABSOLUTE && !(flags & 1)) /* mostly small, and never under 1 */
        s.params.bound = (double)(1 + (bound >> (1 + bound % 63)));
    return s;
}

static void edit(hw_bits *input, sample *s)
{
    const h5warp_field *field = s->params.layout.fields;
    size_t count = s->size / field->width, first = take(input, 2) % count,
           length = 1 + take(input, 2) % count;
    uint64_t how = take(input, 1), operand = take(input, field->width);
    for (size_t i = first; i < HW_MIN(first + length, count); i += 1 + how / 4) {
        uint8_t *at = s->raw + i * field->width;
        uint64_t word = get_word(field, at);
        put_word(field, at, (uint64_t[]){operand, word + operand, word & operand, word ^ operand}[how % 4]);
    }
}

static bytes round_trip(const sample *s, const uint8_t *raw, bool written_whole)
{
    use_cpu(true, 1);
    bytes stored = cpu_encoded_like(s, raw), values = cpu_decoded(stored, s->size);
    if (stored.size == s->size || !keeps_promises(s, values.data, written_whole))
        abort();
    for (int set = 0; written_whole && hw_cpu_use_set(set + 1); set++) { /* all but the last, used above */
        hw_cpu_use_set(set);
        bytes own = cpu_encoded_like(s, raw);
        if (!same_bytes(s, hw_cpu_vectors(), stored.data, stored.size, own.data, own.size))
            abort();
        free(own.data);
    }
    free(stored.data);
    return values;
}

static void transformed_round_trip(const sample *s)
{
    bytes stored = cpu_searched(&(h5warp_params){.layout = s->params.layout}, s->raw),
          values = cpu_decoded(stored, s->size);
    if (stored.size == s->size || memcmp(values.data, s->raw, s->size) != 0)
        abort();
    free(stored.data);
    free(values.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    hw_bits input = hw_bits_reader(data, size);
    sample s = take_sample(&input);
    size_t width = s.params.layout.fields[0].width, fresh = take(&input, 2) * width % s.size;
    for (int edits = 0; edits < 32 && input.used < input.size; edits++)
        edit(&input, &s);
    if (size % 2)
        s = with_limits(&s, size);
    use_level((h5warp_level)(size / 2 % 2));
    transformed_round_trip(&s);
    bytes first = round_trip(&s, s.raw, true);
    memcpy(first.data, s.raw, fresh);
    use_level((h5warp_level)(size / 4 % 2));
    free(round_trip(&s, first.data, false).data);
    free(first.data);
    free_sample(&s);
    return 0;
}
