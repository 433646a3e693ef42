/* Reads and writes the filter's cd_values, as docs/cd-values.md specifies them. */
#include "hdf5/cd_values.h"

#include "base/error.h"
#include "base/os.h"
#include "codec/element.h"
#include "format/integer_bins.h"
#include "hdf5/stand_in.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* A slot is one of the cd_values. The user's setting takes those before SLOT_TAG: the mode, and two for a
 * bound. */
enum { SLOT_TAG = 3, SLOT_FLAGS = 4, SLOT_SHAPE = 5, SLOT_SHUFFLE = 9, SLOT_FIELDS = 10, SLOT_FILL = 16 };

/* A lossy dataset has one field, which leaves these slots free. Readers need nothing from them. */
enum { SLOT_MARKS = 11, SLOT_VALID_MIN = 12, SLOT_VALID_MAX = 14 };
/* The bits of SLOT_MARKS: whether there are valid limits, and an hw_origin. */
enum { MARK_LIMITS = 1, MARK_ORIGIN_SHIFT = 1, MARK_ORIGIN_MASK = 3 << MARK_ORIGIN_SHIFT };

/* A user's setting may add guards: the tag "WRGD" and three doubles, at these slots. Repack's setting is
 * longer still, and ends with SLOT_MARKS. */
enum {
    GUARDS_TAG = 0x57524744,
    GIVEN_MISSING_VALUE = 4,
    GIVEN_VALID_MIN = 6,
    GIVEN_VALID_MAX = 8,
    GUARDED_COUNT = 10,
    MARKED_COUNT = SLOT_MARKS + 1
};

/* The tag is "WRP" and a version. */
enum { TAG_MAGIC = 0x57525000, TAG_VERSION_MASK = 0xFF, NEWEST_VERSION = 2 };

/* What may be added to the mode, in the first slot. Each needs version 2. */
enum { MODE_OPTIONS = H5WARP_CD_FAST | H5WARP_CD_INTEGERS };

enum {
    FLAGS_FIELD_COUNT_MASK = 0xFF,
    FLAGS_INPUT_SHIFT = 8,
    FLAGS_INPUT_MASK = 3, /* after the shift */
    FLAG_LOSSY = 1 << 10,
    FLAG_FILL = 1 << 11,
    FLAG_CHECKSUM_SHUFFLED = 1 << 12,
    FLAGS_KNOWN = (1 << 13) - 1
};

/* A field takes half a slot. A count too large for that is written as 0, and follows in two more halves. */
enum {
    FIELD_HALVES = 2 * (H5WARP_MAX_CD_VALUES - SLOT_FIELDS),
    FIELD_KIND_MASK = 7,
    FIELD_WIDTH_SHIFT = 3,
    FIELD_WIDTH_MASK = 3, /* after the shift: log2 of the width in bytes */
    FIELD_BIG_ENDIAN_SHIFT = 5,
    FIELD_COUNT_SHIFT = 6
};

/* ---- The user's slots ---- */

#define HOW_TO_GIVE_A_BOUND                                                                                  \
    "cd_values are whole numbers, so give a positive bound as digits and decimals: 0.001 is %u,1,3. "        \
    "nccopy also takes %u,1e-3d"

/* The double nearest to digits / 10^decimals. Every spelling of a bound must give the same double, or a
 * rewritten chunk would be rounded to another lattice. */
static double decimal_value(unsigned digits, unsigned decimals)
{
    /* The filter reads its setting for every chunk, and strtod takes as long as coding a kilobyte. */
    static _Thread_local struct {
        unsigned digits, decimals;
        double value;
    } last;
    if (digits == last.digits && decimals == last.decimals)
        return last.value;
    char text[32];
    snprintf(text, sizeof text, "%ue-%u", digits, decimals);
    hw_float_mode theirs = hw_use_default_float_mode();
    last.value = strtod(text, NULL);
    hw_restore_float_mode(&theirs);
    last.digits = digits;
    last.decimals = decimals;
    return last.value;
}

/* A double takes two slots, its low word first. */
static double take_double(const unsigned *slots)
{
    return hw_double_of_bits((uint64_t)slots[1] << 32 | slots[0]);
}

static void put_double(unsigned *slots, double value)
{
    slots[0] = (unsigned)hw_bits_of_double(value);
    slots[1] = (unsigned)(hw_bits_of_double(value) >> 32);
}

static bool is_guarded(size_t count, const unsigned *values)
{
    return (count == GUARDED_COUNT || count == MARKED_COUNT) && values[SLOT_TAG] == GUARDS_TAG;
}

/* Whether these are a dataset's stored values, rather than a user's bare setting. */
static bool is_expanded(size_t count, const unsigned *values)
{
    return count > SLOT_TAG && (values[SLOT_TAG] & ~(unsigned)TAG_VERSION_MASK) == TAG_MAGIC;
}

unsigned hw_read_stand_in(size_t count, const unsigned *values)
{
    bool given = count == HW_STAND_IN_GIVEN_SLOT + 1 &&
                 values[HW_STAND_IN_GIVEN_SLOT] >> HW_STAND_IN_BITS == HW_STAND_IN_TAG;
    return given ? values[HW_STAND_IN_GIVEN_SLOT] & HW_STAND_IN_MASK : 0;
}

/* Whether anything follows the user's three slots that no known tag accounts for. */
static bool has_surplus(size_t count, const unsigned *values)
{
    for (size_t i = SLOT_TAG; i < count && i < H5WARP_MAX_CD_VALUES; i++)
        if (values[i])
            return !is_expanded(count, values) && !is_guarded(count, values) &&
                   !hw_read_stand_in(count, values);
    return false;
}

size_t hw_write_request(h5warp_mode mode, double bound, const hw_guards *guards,
                        unsigned values[H5WARP_MAX_CD_VALUES])
{
    memset(values, 0, H5WARP_MAX_CD_VALUES * sizeof *values);
    if (mode == H5WARP_LOSSLESS)
        return SLOT_TAG;
    values[0] = mode == H5WARP_ABSOLUTE ? H5WARP_CD_ABSOLUTE_DOUBLE : H5WARP_CD_RELATIVE_DOUBLE;
    put_double(values + 1, bound);
    if (!guards)
        return SLOT_TAG;
    values[SLOT_TAG] = GUARDS_TAG;
    put_double(values + GIVEN_MISSING_VALUE, guards->missing_value);
    put_double(values + GIVEN_VALID_MIN, guards->valid_min);
    put_double(values + GIVEN_VALID_MAX, guards->valid_max);
    return GUARDED_COUNT;
}

h5warp_level hw_requested_level(size_t count, const unsigned *values)
{
    return count && values[0] & H5WARP_CD_FAST ? H5WARP_LEVEL_FAST : H5WARP_LEVEL_DEFAULT;
}

h5warp_status hw_read_request(size_t count, const unsigned *values, h5warp_mode *mode, double *bound)
{
    *mode = H5WARP_LOSSLESS;
    *bound = 0;
    if (has_surplus(count, values))
        return hw_fail(H5WARP_ERROR_ARGUMENT,
                       "there are %zu cd_values, and a setting has at most 3: the mode and its bound. Only "
                       "h5repack takes a flag and a count in front of them; `h5warp args` prints each form",
                       count);
    unsigned code = count ? values[0] & ~(unsigned)MODE_OPTIONS : H5WARP_CD_LOSSLESS;
    if (code == H5WARP_CD_LOSSLESS)
        return H5WARP_OK;
    if (code > H5WARP_CD_RELATIVE_DOUBLE)
        return hw_fail(
            H5WARP_ERROR_ARGUMENT,
            "unknown mode %u. The first of the cd_values is 0 for lossless, 1 or 3 for an absolute "
            "bound, and 2 or 4 for a relative bound. Add 16 for the fast level, and 32 for a bound on "
            "integers",
            values[0]);

    bool decimal = code == H5WARP_CD_ABSOLUTE_DECIMAL || code == H5WARP_CD_RELATIVE_DECIMAL;
    bool absolute = code == H5WARP_CD_ABSOLUTE_DECIMAL || code == H5WARP_CD_ABSOLUTE_DOUBLE;
    unsigned options = values[0] - code;
    unsigned as_decimal = options + (absolute ? H5WARP_CD_ABSOLUTE_DECIMAL : H5WARP_CD_RELATIVE_DECIMAL);
    unsigned as_double = options + (absolute ? H5WARP_CD_ABSOLUTE_DOUBLE : H5WARP_CD_RELATIVE_DOUBLE);
    if (count < 3)
        return hw_fail(H5WARP_ERROR_ARGUMENT,
                       "the bound is %s: mode %u takes two more values. " HOW_TO_GIVE_A_BOUND,
                       count == 2 && values[1] == 0 ? "zero" : "missing", values[0], as_decimal, as_double);

    double value = decimal ? decimal_value(values[1], values[2]) : take_double(values + 1);
    const char *fault = NULL;
    if (isnan(value))
        fault = "NaN";
    else if (value < 0 || (decimal && values[1] > INT_MAX)) /* C and nccopy wrap negative digits */
        fault = "negative";
    else if (value == 0)
        fault = "zero";
    else if (isinf(value))
        fault = "infinite";
    if (fault)
        return hw_fail(H5WARP_ERROR_ARGUMENT, "the bound is %s. " HOW_TO_GIVE_A_BOUND, fault, as_decimal,
                       as_double);
    *mode = absolute ? H5WARP_ABSOLUTE : H5WARP_RELATIVE;
    *bound = value;
    return H5WARP_OK;
}

/* ---- Fields ---- */

static void put_half(unsigned *slots, unsigned *position, unsigned half)
{
    slots[*position / 2] |= half << (*position % 2 * 16);
    ++*position;
}

/* Zero past the end, which gives a field that no layout accepts. */
static unsigned take_half(const unsigned *slots, unsigned *position)
{
    unsigned at = (*position)++;
    return at < FIELD_HALVES ? slots[at / 2] >> (at % 2 * 16) & 0xFFFF : 0;
}

static void write_fields(const h5warp_layout *layout, unsigned *slots)
{
    unsigned position = 0;
    for (uint32_t i = 0; i < layout->field_count; i++) {
        const h5warp_field *field = &layout->fields[i];
        unsigned short_count = field->count > HW_MAX_SHORT_COUNT ? 0 : field->count;
        put_half(slots, &position,
                 field->kind | (unsigned)__builtin_ctz(field->width) << FIELD_WIDTH_SHIFT |
                     (unsigned)field->big_endian << FIELD_BIG_ENDIAN_SHIFT |
                     short_count << FIELD_COUNT_SHIFT);
        if (short_count == 0) {
            put_half(slots, &position, field->count & 0xFFFF);
            put_half(slots, &position, field->count >> 16);
        }
    }
}

static bool read_fields(const unsigned *slots, h5warp_layout *layout)
{
    if (layout->field_count > H5WARP_MAX_FIELDS)
        return false;
    unsigned position = 0;
    for (uint32_t i = 0; i < layout->field_count; i++) {
        h5warp_field *field = &layout->fields[i];
        unsigned half = take_half(slots, &position);
        field->kind = half & FIELD_KIND_MASK;
        field->width = (uint8_t)(1u << (half >> FIELD_WIDTH_SHIFT & FIELD_WIDTH_MASK));
        field->big_endian = half >> FIELD_BIG_ENDIAN_SHIFT & 1;
        field->count = half >> FIELD_COUNT_SHIFT;
        if (field->count == 0) {
            field->count = take_half(slots, &position);
            field->count |= take_half(slots, &position) << 16;
        }
    }
    return position <= FIELD_HALVES;
}

/* ---- Guards ---- */

/* False if they are in the wrong order. */
static bool set_limits(hw_filter_settings *settings, double valid_min, double valid_max)
{
    h5warp_settings *codec = &settings->codec;
    codec->valid_min = isnan(valid_min) ? -INFINITY : valid_min;
    codec->valid_max = isnan(valid_max) ? INFINITY : valid_max;
    codec->has_limits = isfinite(valid_min) || isfinite(valid_max);
    return codec->valid_min <= codec->valid_max;
}

/* Real as opposed to complex, so integers count too. */
static bool holds_lossy_reals(const h5warp_params *params)
{
    return params->mode != H5WARP_LOSSLESS && params->layout.fields[0].count == 1;
}

/* NaN if there is none, or it is not finite. */
static double fill_value(const h5warp_params *params)
{
    const h5warp_field *field = &params->layout.fields[0];
    hw_type type = hw_type_of(field->kind, field->width);
    uint64_t word = hw_load(params->fill, field->width);
    word = field->big_endian ? hw_swap_bytes(word, field->width) : word;
    if (params->has_fill && !type.mantissa)
        return (hw_is_negative(type, word) ? -1 : 1) * (double)hw_absolute_integer(type, word);
    return params->has_fill && hw_magnitude(type, word) < hw_infinity(type) ? hw_to_double(type, word) : NAN;
}

bool hw_is_netcdf_default(const h5warp_field *field, double fill)
{
    if (field->kind != H5WARP_SIGNED && field->kind != H5WARP_UNSIGNED)
        return fill == HW_NETCDF_DEFAULT_FILL;
    /* netCDF takes one above the least signed integer, and the greatest unsigned one. Its 64-bit values are
     * one further in, which a double cannot tell apart. */
    double half = hw_power_of_two(8 * field->width - 1);
    return fill == (field->kind == H5WARP_SIGNED ? 1 - half : 2 * half - 1);
}

/* Does nothing if the type is an integer that cannot hold the value. */
static void set_fill_value(h5warp_params *params, double value)
{
    const h5warp_field *field = &params->layout.fields[0];
    hw_type type = hw_type_of(field->kind, field->width);
    double end = hw_power_of_two(type.bits - type.is_signed);
    if (!type.mantissa && (value != floor(value) || value < (type.is_signed ? -end : 0) || value >= end))
        return;
    uint64_t word = type.mantissa ? hw_from_double(type, value)
                    : value < 0   ? (uint64_t)(int64_t)value & hw_low_mask(type.bits)
                                  : (uint64_t)value;
    hw_store(params->fill, field->big_endian ? hw_swap_bytes(word, field->width) : word, field->width);
    params->has_fill = 1;
}

/* Another dataset's cd_values give its fill value as the missing value. A copy, such as nccopy's, may hold
 * that value without declaring it. */
static hw_guards read_guards(size_t count, const unsigned *values)
{
    if (is_guarded(count, values))
        return (hw_guards){take_double(values + GIVEN_MISSING_VALUE), take_double(values + GIVEN_VALID_MIN),
                           take_double(values + GIVEN_VALID_MAX)};
    hw_filter_settings other;
    if (hw_read_settings(count, values, &other) != H5WARP_OK || !holds_lossy_reals(&other.params))
        return HW_NO_GUARDS;
    bool limited = other.codec.has_limits;
    return (hw_guards){fill_value(&other.params), limited ? other.codec.valid_min : NAN,
                       limited ? other.codec.valid_max : NAN};
}

/* A double does not hold every 64-bit integer, so a copy of the same type takes the fill value's own bytes.
 */
static bool copy_fill_value(size_t count, const unsigned *values, h5warp_params *params)
{
    hw_filter_settings other;
    const h5warp_field *own = params->layout.fields, *theirs = other.params.layout.fields;
    if (hw_read_settings(count, values, &other) != H5WARP_OK || !other.params.has_fill ||
        theirs->kind != own->kind || theirs->width != own->width || theirs->big_endian != own->big_endian)
        return false;
    memcpy(params->fill, other.params.fill, sizeof params->fill);
    params->has_fill = 1;
    return true;
}

h5warp_status hw_apply_guards(size_t count, const unsigned *values, hw_filter_settings *settings)
{
    if (!holds_lossy_reals(&settings->params))
        return H5WARP_OK;
    hw_guards guards = read_guards(count, values);
    if (!set_limits(settings, guards.valid_min, guards.valid_max))
        return hw_fail(H5WARP_ERROR_ARGUMENT, "valid_min (%g) is above valid_max (%g); give the lesser first",
                       guards.valid_min, guards.valid_max);
    h5warp_params guarded = settings->params;
    if (isfinite(guards.missing_value) && !copy_fill_value(count, values, &guarded))
        set_fill_value(&guarded, guards.missing_value);
    /* The codec guards just one fill value. The missing value can replace a declared one that comes back
     * exactly anyway: zero, or netCDF's default, which is an extreme of its chunk. */
    double declared = fill_value(&settings->params), missing = fill_value(&guarded);
    if (isnan(missing) || missing == 0 || missing == declared)
        return H5WARP_OK;
    if (isnan(declared) || declared == 0 || hw_is_netcdf_default(settings->params.layout.fields, declared))
        settings->params = guarded;
    else if (is_guarded(count, values))
        return hw_fail(
            H5WARP_ERROR_ARGUMENT,
            "the missing value (%g) is not the dataset's fill value (%g), and a bound can spare only one "
            "of them. Make them equal, or use the lossless mode",
            missing, declared);
    return H5WARP_OK;
}

/* ---- Origins ---- */

static hw_origin marked_origin(const unsigned *values)
{
    return (hw_origin)((values[SLOT_MARKS] & MARK_ORIGIN_MASK) >> MARK_ORIGIN_SHIFT);
}

size_t hw_mark_as_repacking(size_t count, bool inherited, unsigned values[H5WARP_MAX_CD_VALUES])
{
    values[SLOT_MARKS] |= (inherited ? HW_ORIGIN_INHERITED : HW_ORIGIN_REPACKING) << MARK_ORIGIN_SHIFT;
    return count < MARKED_COUNT ? MARKED_COUNT : count;
}

hw_origin hw_origin_of_new_dataset(size_t count, const unsigned *values)
{
    hw_filter_settings model;
    hw_origin origin = HW_ORIGIN_PROGRAM;
    if (count == MARKED_COUNT && is_guarded(count, values))
        origin = marked_origin(values);
    else if (hw_read_stand_in(count, values))
        origin = HW_ORIGIN_REPACKING;
    else if (hw_read_settings(count, values, &model) == H5WARP_OK)
        origin = model.origin;
    return origin == HW_ORIGIN_REPACKING ? HW_ORIGIN_REPACK
           : origin == HW_ORIGIN_REPACK  ? HW_ORIGIN_INHERITED
                                         : origin;
}

/* ---- All slots ---- */

void hw_write_settings(const hw_filter_settings *settings, unsigned values[H5WARP_MAX_CD_VALUES])
{
    const h5warp_params *params = &settings->params;
    memset(values + SLOT_TAG, 0, (H5WARP_MAX_CD_VALUES - SLOT_TAG) * sizeof *values);
    /* A lossless dataset has no slot for its origin. So the bound is erased, or a copy of this dataset would
     * take it for one that a program asked for. */
    if (settings->origin != HW_ORIGIN_PROGRAM && params->mode == H5WARP_LOSSLESS) {
        values[0] &= H5WARP_CD_FAST;
        put_double(values + 1, 0);
    }
    values[SLOT_TAG] = TAG_MAGIC | (values[0] & MODE_OPTIONS ? 2 : 1);
    values[SLOT_FLAGS] = (unsigned)settings->input << FLAGS_INPUT_SHIFT;
    if (settings->input == HW_INPUT_BYTES)
        return;

    values[SLOT_FLAGS] |= params->layout.field_count | (params->mode == H5WARP_LOSSLESS ? 0 : FLAG_LOSSY);
    for (int axis = 0; axis < H5WARP_AXES; axis++)
        values[SLOT_SHAPE + axis] = params->layout.shape[axis];
    values[SLOT_SHUFFLE] = settings->shuffle_size;
    if (settings->checksum_shuffled)
        values[SLOT_FLAGS] |= FLAG_CHECKSUM_SHUFFLED;
    write_fields(&params->layout, values + SLOT_FIELDS);
    if (params->mode != H5WARP_LOSSLESS)
        values[SLOT_MARKS] |= (unsigned)settings->origin << MARK_ORIGIN_SHIFT;
    if (settings->codec.has_limits) {
        values[SLOT_MARKS] |= MARK_LIMITS;
        put_double(values + SLOT_VALID_MIN, settings->codec.valid_min);
        put_double(values + SLOT_VALID_MAX, settings->codec.valid_max);
    }
    if (params->layout.field_count == 1)
        values[HW_STAND_IN_STORED_SLOT] |= settings->stand_in << HW_STAND_IN_BITS;
    if (params->has_fill && params->layout.field_count == 1) {
        values[SLOT_FLAGS] |= FLAG_FILL;
        for (unsigned i = 0; i < sizeof params->fill; i++)
            values[SLOT_FILL + i / 4] |= (unsigned)params->fill[i] << (i % 4 * 8);
    }
}

/* Reads the slots that describe the chunk. False if they are damaged. */
static bool read_array(const unsigned *values, hw_filter_settings *settings)
{
    h5warp_params *params = &settings->params;
    unsigned flags = values[SLOT_FLAGS];
    params->layout.field_count = flags & FLAGS_FIELD_COUNT_MASK;
    for (int axis = 0; axis < H5WARP_AXES; axis++)
        params->layout.shape[axis] = values[SLOT_SHAPE + axis];
    settings->shuffle_size = values[SLOT_SHUFFLE];
    settings->checksum_shuffled = flags & FLAG_CHECKSUM_SHUFFLED;
    if (flags & FLAG_FILL) {
        params->has_fill = 1;
        for (unsigned i = 0; i < sizeof params->fill; i++)
            params->fill[i] = (uint8_t)(values[SLOT_FILL + i / 4] >> (i % 4 * 8));
        if (params->layout.field_count != 1)
            return false;
    }
    if (flags & FLAG_LOSSY) {
        hw_read_request(H5WARP_MAX_CD_VALUES, values, &params->mode, &params->bound);
        if (params->mode == H5WARP_LOSSLESS || settings->input != HW_INPUT_ARRAY)
            return false;
        settings->codec.integers = (values[0] & H5WARP_CD_INTEGERS) != 0;
        settings->origin = params->layout.field_count == 1 ? marked_origin(values) : HW_ORIGIN_PROGRAM;
        settings->codec.adds_no_loss = settings->origin == HW_ORIGIN_INHERITED;
        if (params->layout.field_count == 1 && values[SLOT_MARKS] & MARK_LIMITS &&
            !set_limits(settings, take_double(values + SLOT_VALID_MIN), take_double(values + SLOT_VALID_MAX)))
            return false;
    }
    return read_fields(values + SLOT_FIELDS, &params->layout) && h5warp_check_params(params) == H5WARP_OK;
}

h5warp_status hw_read_settings(size_t count, const unsigned *values, hw_filter_settings *settings)
{
    *settings = (hw_filter_settings){.codec = H5WARP_SETTINGS_INIT, .input = HW_INPUT_BYTES};
    settings->codec.level = hw_requested_level(count, values);
    if (!is_expanded(count, values))
        return H5WARP_OK;
    unsigned version = values[SLOT_TAG] & TAG_VERSION_MASK;
    if (version > NEWEST_VERSION)
        return hw_fail(
            H5WARP_ERROR_TOO_NEW,
            "the dataset's settings have version %u, which is too new for h5warp %s. Upgrade h5warp", version,
            H5WARP_VERSION);
    if (version && count == H5WARP_MAX_CD_VALUES && values[SLOT_FLAGS] <= FLAGS_KNOWN) {
        unsigned input = values[SLOT_FLAGS] >> FLAGS_INPUT_SHIFT & FLAGS_INPUT_MASK;
        if (input == HW_INPUT_BYTES)
            return H5WARP_OK;
        settings->input = (hw_input)input;
        if (input < HW_INPUT_BYTES && read_array(values, settings))
            return H5WARP_OK;
    }
    return hw_fail(H5WARP_ERROR_DAMAGED, "the dataset's cd_values are damaged");
}

h5warp_status h5warp_parse_cd_values(size_t count, const unsigned *values, h5warp_mode *mode, double *bound)
{
    if ((count && !values) || !mode || !bound)
        return hw_fail(H5WARP_ERROR_ARGUMENT, "h5warp_parse_cd_values was given a NULL pointer");
    hw_filter_settings settings;
    h5warp_status status = hw_read_settings(count, values, &settings);
    *mode = settings.params.mode;
    *bound = settings.params.bound;
    return status;
}
