#include "hdf5/cd_values.h"

#include "base/error.h"
#include "codec/element.h"

#include <fenv.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SLOT_TAG = 3, SLOT_FLAGS = 4, SLOT_SHAPE = 5, SLOT_SHUFFLE = 9, SLOT_FIELDS = 10, SLOT_FILL = 16 };

/* The tag is "WRP" and a version. */
enum { TAG_MAGIC = 0x57525000, TAG_VERSION_MASK = 0xFF, VERSION = 1 };

enum {
    FLAGS_FIELD_COUNT_MASK = 0xFF,
    FLAGS_INPUT_SHIFT = 8,
    FLAG_LOSSY = 1 << 10,
    FLAG_FILL = 1 << 11,
    FLAG_CHECKSUM_SHUFFLED = 1 << 12,
    FLAGS_KNOWN = (1 << 13) - 1
};

/* A field takes half a slot. A count too large for that is written as 0, and follows in two more halves. */
enum {
    FIELD_HALVES = 2 * (H5WARP_MAX_CD_VALUES - SLOT_FIELDS),
    FIELD_WIDTH_SHIFT = 3,
    FIELD_ORDER_SHIFT = 5,
    FIELD_COUNT_SHIFT = 6
};

/* ---- The user's slots ---- */

/* The double nearest to digits / 10^decimals. Every spelling of a bound must give the same double, or a
 * rewritten chunk would be rounded to another lattice. */
static double decimal_value(unsigned digits, unsigned decimals)
{
    char text[32];
    snprintf(text, sizeof text, "%ue-%u", digits, decimals);
    int rounding = fegetround();
    fesetround(FE_TONEAREST);
    double value = strtod(text, NULL);
    fesetround(rounding);
    return value;
}

static double double_value(unsigned low, unsigned high)
{
    uint64_t bits = (uint64_t)high << 32 | low;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static bool is_expanded(size_t count, const unsigned *values)
{
    return count > SLOT_TAG && (values[SLOT_TAG] & ~(unsigned)TAG_VERSION_MASK) == TAG_MAGIC;
}

static bool has_surplus(size_t count, const unsigned *values)
{
    for (size_t i = SLOT_TAG; i < count && i < H5WARP_MAX_CD_VALUES; i++)
        if (values[i])
            return !is_expanded(count, values);
    return false;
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
    if (count == 0 || values[0] == H5WARP_CD_LOSSLESS)
        return H5WARP_OK;
    unsigned code = values[0];
    if (code > H5WARP_CD_RELATIVE_DOUBLE)
        return hw_fail(
            H5WARP_ERROR_ARGUMENT,
            "unknown mode %u. The first of the cd_values is 0 for lossless, 1 or 3 for an absolute "
            "bound, and 2 or 4 for a relative bound",
            code);

    bool decimal = code == H5WARP_CD_ABSOLUTE_DECIMAL || code == H5WARP_CD_RELATIVE_DECIMAL;
    bool absolute = code == H5WARP_CD_ABSOLUTE_DECIMAL || code == H5WARP_CD_ABSOLUTE_DOUBLE;
    char cure[192];
    snprintf(cure, sizeof cure,
             "cd_values are whole numbers, so give a positive bound as digits and decimals: 0.001 is %d,1,3. "
             "nccopy also takes %d,1e-3d",
             absolute ? H5WARP_CD_ABSOLUTE_DECIMAL : H5WARP_CD_RELATIVE_DECIMAL,
             absolute ? H5WARP_CD_ABSOLUTE_DOUBLE : H5WARP_CD_RELATIVE_DOUBLE);
    if (count < 3)
        return hw_fail(H5WARP_ERROR_ARGUMENT, "the bound is %s: mode %u takes two more values. %s",
                       count == 2 && values[1] == 0 ? "zero" : "missing", code, cure);

    double value = decimal ? decimal_value(values[1], values[2]) : double_value(values[1], values[2]);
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
        return hw_fail(H5WARP_ERROR_ARGUMENT, "the bound is %s. %s", fault, cure);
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
                     (unsigned)field->big_endian << FIELD_ORDER_SHIFT | short_count << FIELD_COUNT_SHIFT);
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
        field->kind = half & 7;
        field->width = (uint8_t)(1u << (half >> FIELD_WIDTH_SHIFT & 3));
        field->big_endian = half >> FIELD_ORDER_SHIFT & 1;
        field->count = half >> FIELD_COUNT_SHIFT;
        if (field->count == 0) {
            field->count = take_half(slots, &position);
            field->count |= take_half(slots, &position) << 16;
        }
    }
    return position <= FIELD_HALVES;
}

/* ---- All slots ---- */

void hw_write_settings(const hw_filter_settings *settings, unsigned values[H5WARP_MAX_CD_VALUES])
{
    const h5warp_params *params = &settings->params;
    memset(values + SLOT_TAG, 0, (H5WARP_MAX_CD_VALUES - SLOT_TAG) * sizeof *values);
    values[SLOT_TAG] = TAG_MAGIC | VERSION;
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
    if (params->has_fill && params->layout.field_count == 1) {
        values[SLOT_FLAGS] |= FLAG_FILL;
        for (unsigned i = 0; i < sizeof params->fill; i++)
            values[SLOT_FILL + i / 4] |= (unsigned)params->fill[i] << (i % 4 * 8);
    }
}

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
    }
    return read_fields(values + SLOT_FIELDS, &params->layout) && h5warp_check_params(params) == H5WARP_OK;
}

h5warp_status hw_read_settings(size_t count, const unsigned *values, hw_filter_settings *settings)
{
    *settings = (hw_filter_settings){.input = HW_INPUT_BYTES};
    if (!is_expanded(count, values))
        return H5WARP_OK;
    unsigned version = values[SLOT_TAG] & TAG_VERSION_MASK;
    if (version > VERSION)
        return hw_fail(
            H5WARP_ERROR_TOO_NEW,
            "the dataset's settings have version %u, which is too new for h5warp %s. Upgrade h5warp", version,
            H5WARP_VERSION);
    if (version == VERSION && count == H5WARP_MAX_CD_VALUES && values[SLOT_FLAGS] <= FLAGS_KNOWN) {
        unsigned input = values[SLOT_FLAGS] >> FLAGS_INPUT_SHIFT & 3;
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
