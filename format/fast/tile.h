/* The bytes of a tile: a header, a list of verbatim values, the widths of the groups, and the groups.
 *
 * Each value has an integer key. The keys are differenced along some axes, and the residuals are stored in
 * groups of 8, as bit planes: byte j of a group holds bit j of each residual. A group's "width" is its number
 * of planes. The widths are stored in the same way, 8 to a "span". */
#ifndef H5WARP_FORMAT_FAST_TILE_H
#define H5WARP_FORMAT_FAST_TILE_H

#include "format/fast/plan.h"

enum {
    HW_FAST_GROUP = 8, /* values in a group, and groups in a span */
    HW_FAST_SPAN = HW_FAST_GROUP * HW_FAST_GROUP,
    HW_FAST_MOST_VALUES = HW_FAST_KEY_BYTES / 4,
    HW_FAST_MOST_SPANS = HW_FAST_MOST_VALUES / HW_FAST_SPAN,
    HW_FAST_VALUES_PER_ENTRY = 16, /* the list has at most one entry for so many values */
    HW_FAST_POSITION_BYTES = 2,
    HW_FAST_MOST_HEADER_BYTES = 4 + 8 * 8,
    HW_FAST_MOST_LIST_BYTES = HW_FAST_MOST_VALUES / HW_FAST_VALUES_PER_ENTRY * (HW_FAST_POSITION_BYTES + 4),
    HW_FAST_MOST_WIDTH_BYTES = HW_FAST_MOST_SPANS * 8,
    HW_FAST_MOST_TILE_BYTES =
        HW_FAST_MOST_HEADER_BYTES + HW_FAST_MOST_LIST_BYTES + HW_FAST_MOST_WIDTH_BYTES + HW_FAST_KEY_BYTES
};

/* A predictor is 0, 1 or 2 differences along the row, plus each of these that it takes. */
enum { HW_FAST_ACROSS_ROWS = 3, HW_FAST_ACROSS_SLICES = 6, HW_FAST_PREDICTORS = 12, HW_FAST_MOST_LAGS = 4 };

/* In a lossy tile the keys from `low` to `high` are lattice points. Keys that lie so far below `low` stand
 * for exact words, and any above `high` stands for the greatest value. */
enum { HW_FAST_LEAST = 1, HW_FAST_ZERO = 2, HW_FAST_FIRST_HOLE = 3, HW_FAST_SECOND_HOLE = 4 };

typedef struct hw_fast_header {
    uint32_t step; /* lattice indices to a key: 1 or HW_BIN. 0 for an exact tile */
    uint32_t predictor;
    bool flat; /* every key is `base`, and there are no widths or groups */
    bool has_holes;
    uint32_t zeros;  /* exact: the low bits that are 0 in every word */
    uint32_t listed; /* lossy, as is all that follows `base` */
    int64_t base, low, high;
    int64_t origin; /* relative: keys count up from here, and take the value's sign */
    uint64_t least, greatest, holes[2];
} hw_fast_header;

HW_HOT uint32_t hw_fast_key_bytes(const hw_place *place)
{
    return place->width == 8 ? 8 : 4;
}

/* No `low`, `high` or `origin` is further from zero, which keeps every index in range. */
HW_HOT int64_t hw_fast_key_limit(hw_type type)
{
    return type.bits == 64 ? (int64_t)1 << 59 : ((int64_t)1 << 31) - 8;
}

HW_INLINE uint32_t hw_fast_header_size(const hw_fast_header *header, const hw_place *place, bool relative)
{
    uint32_t words = header->step ? 5 + relative + 2 * header->has_holes : 1;
    return 4 + words * hw_fast_key_bytes(place);
}

HW_HOT uint32_t hw_fast_entry_size(const hw_place *place)
{
    return HW_FAST_POSITION_BYTES + place->width;
}

/* Where the widths start. */
HW_INLINE uint32_t hw_fast_list_end(const hw_fast_header *header, const hw_place *place, bool relative)
{
    return hw_fast_header_size(header, place, relative) + header->listed * hw_fast_entry_size(place);
}

HW_HOT void hw_fast_put_word(uint8_t **next, uint64_t word, uint32_t size)
{
    if (size == 8)
        hw_store(*next, word, 8);
    else
        hw_store(*next, word, 4);
    *next += size;
}

/* It extends the sign, which keys need and words ignore. */
HW_HOT int64_t hw_fast_take_word(const uint8_t **next, uint32_t size)
{
    int64_t word = size == 8 ? (int64_t)hw_load(*next, 8) : (int32_t)hw_load(*next, 4);
    *next += size;
    return word;
}

enum { HW_FAST_PREDICTOR_MASK = 15, HW_FAST_FLAG_FLAT = 16, HW_FAST_FLAG_HOLES = 32, HW_FAST_FLAGS_END = 64 };

HW_INLINE void hw_fast_write_header(const hw_fast_header *header, const hw_place *place, bool relative,
                                    uint8_t *out)
{
    uint32_t size = hw_fast_key_bytes(place);
    out[0] = (uint8_t)header->step;
    out[1] = (uint8_t)(header->predictor | (header->flat ? HW_FAST_FLAG_FLAT : 0) |
                       (header->has_holes ? HW_FAST_FLAG_HOLES : 0));
    hw_store(out + 2, header->step ? header->listed : header->zeros, 2);
    out += 4;
    hw_fast_put_word(&out, (uint64_t)header->base, size);
    if (!header->step)
        return;
    hw_fast_put_word(&out, (uint64_t)header->low, size);
    hw_fast_put_word(&out, (uint64_t)header->high, size);
    hw_fast_put_word(&out, header->least, size);
    hw_fast_put_word(&out, header->greatest, size);
    if (relative)
        hw_fast_put_word(&out, (uint64_t)header->origin, size);
    if (header->has_holes) {
        hw_fast_put_word(&out, header->holes[0], size);
        hw_fast_put_word(&out, header->holes[1], size);
    }
}

/* False for damage. Otherwise the tile, whose size is a multiple of 4, also has room for its list and for the
 * first byte of each span. */
HW_INLINE bool hw_fast_read_header(hw_fast_header *header, const hw_place *place, uint32_t mode,
                                   const uint8_t *in, uint32_t tile_size)
{
    bool relative = mode == H5WARP_RELATIVE;
    uint32_t size = hw_fast_key_bytes(place), flags = in[1], number = (uint32_t)hw_load(in + 2, 2);
    memset(header, 0, sizeof *header);
    header->step = in[0];
    header->predictor = flags & HW_FAST_PREDICTOR_MASK;
    header->flat = flags & HW_FAST_FLAG_FLAT;
    header->has_holes = flags & HW_FAST_FLAG_HOLES;
    header->listed = header->step ? number : 0;
    header->zeros = header->step ? 0 : number;
    uint32_t spans = header->flat ? 0 : HW_DIVIDE_UP(place->count, HW_FAST_SPAN);
    bool known = header->step ? mode && (header->step == 1 || header->step == HW_BIN) : !header->has_holes;
    if (!known || flags >= HW_FAST_FLAGS_END || header->predictor >= HW_FAST_PREDICTORS ||
        header->zeros >= 8U * place->width || header->listed > place->count / HW_FAST_VALUES_PER_ENTRY ||
        hw_fast_list_end(header, place, relative) + spans > tile_size)
        return false;
    in += 4;
    header->base = hw_fast_take_word(&in, size);
    if (!header->step)
        return true;
    header->low = hw_fast_take_word(&in, size);
    header->high = hw_fast_take_word(&in, size);
    header->least = (uint64_t)hw_fast_take_word(&in, size);
    header->greatest = (uint64_t)hw_fast_take_word(&in, size);
    if (relative)
        header->origin = hw_fast_take_word(&in, size);
    if (header->has_holes) {
        header->holes[0] = (uint64_t)hw_fast_take_word(&in, size);
        header->holes[1] = (uint64_t)hw_fast_take_word(&in, size);
    }
    int64_t limit = hw_fast_key_limit(hw_type_of(place->kind, place->width));
    return -limit <= header->low && header->low <= header->high && header->high <= limit &&
           0 <= header->origin && header->origin <= limit;
}

/* Entry `number` of a list. False unless its position is in the tile, and after the one before. */
HW_INLINE bool hw_fast_read_entry(const hw_place *place, const uint8_t *list, uint32_t number,
                                  uint32_t *position, uint64_t *word)
{
    const uint8_t *entry = list + (size_t)number * hw_fast_entry_size(place);
    *position = (uint32_t)hw_load(entry, HW_FAST_POSITION_BYTES);
    *word = hw_load(entry + HW_FAST_POSITION_BYTES, place->width);
    return *position < place->count &&
           (!number || hw_load(entry - hw_fast_entry_size(place), HW_FAST_POSITION_BYTES) < *position);
}

HW_INLINE void hw_fast_write_entry(const hw_place *place, uint8_t *list, uint32_t number, uint32_t position,
                                   uint64_t word)
{
    uint8_t *entry = list + (size_t)number * hw_fast_entry_size(place);
    hw_store(entry, position, HW_FAST_POSITION_BYTES);
    hw_store(entry + HW_FAST_POSITION_BYTES, word, place->width);
}

/* A difference subtracts from each key the one that lies a "lag" before it in the flattened tile. This gives
 * the lag of each of the HW_FAST_MOST_LAGS differences, or 0 if the predictor leaves that one out. */
HW_HOT uint32_t hw_fast_lag(const hw_place *place, uint32_t predictor, uint32_t which)
{
    if (which < 2)
        return which < predictor % HW_FAST_ACROSS_ROWS;
    if (which == 2)
        return predictor % HW_FAST_ACROSS_SLICES >= HW_FAST_ACROSS_ROWS ? place->shape[3] : 0;
    return predictor >= HW_FAST_ACROSS_SLICES ? place->shape[2] * place->shape[3] : 0;
}

/* Turns 8 bytes into 8 bit planes, and back: bit i of byte j changes places with bit j of byte i. */
HW_HOT uint64_t hw_transpose_bits(uint64_t x)
{
    uint64_t moved = (x ^ (x >> 7)) & 0x00aa00aa00aa00aa;
    x ^= moved ^ (moved << 7);
    moved = (x ^ (x >> 14)) & 0x0000cccc0000cccc;
    x ^= moved ^ (moved << 14);
    moved = (x ^ (x >> 28)) & 0x00000000f0f0f0f0;
    return x ^ moved ^ (moved << 28);
}

/* A span's first byte has a floor under its widths in the low bits, and its number of planes in the high. */
enum { HW_FAST_FLOOR_BITS = 5, HW_FAST_MOST_FLOOR = (1 << HW_FAST_FLOOR_BITS) - 1 };

#define HW_EVERY_BYTE ((uint64_t)0x0101010101010101)

HW_HOT uint32_t hw_fast_groups_in_span(uint32_t count, uint32_t span)
{
    return HW_MIN(HW_DIVIDE_UP(count - span * HW_FAST_SPAN, HW_FAST_GROUP), (uint32_t)HW_FAST_GROUP);
}

HW_HOT uint32_t hw_fast_span_planes(uint32_t first_byte)
{
    return first_byte >> HW_FAST_FLOOR_BITS;
}

/* `widths` has a byte for each of the span's groups. Sets its planes, and returns its first byte. */
HW_HOT uint32_t hw_fast_pack_span(uint64_t widths, uint32_t groups, uint32_t key_bytes, uint64_t *planes)
{
    uint64_t present = hw_low_mask((int)(8 * groups));
    uint32_t least = UINT8_MAX, unit = key_bytes / 4;
    HW_UNROLL
    for (int i = 0; i < HW_FAST_GROUP; i++)
        least = HW_MIN(least, (uint32_t)(uint8_t)((widths | ~present) >> (8 * i)));
    uint32_t floor = HW_MIN(least / unit, (uint32_t)HW_FAST_MOST_FLOOR);
    *planes = hw_transpose_bits((widths - HW_EVERY_BYTE * floor * unit) & present);
    return floor | (uint32_t)HW_DIVIDE_UP(hw_bit_length(*planes), 8) << HW_FAST_FLOOR_BITS;
}

/* The reverse. `planes` may go on with other bytes. False if a width is more than a key's. */
HW_HOT bool hw_fast_unpack_span(uint32_t first_byte, uint64_t planes, uint32_t groups, uint32_t key_bytes,
                                uint64_t *widths)
{
    uint64_t floors = HW_EVERY_BYTE * (first_byte & HW_FAST_MOST_FLOOR) * (key_bytes / 4);
    planes &= hw_low_mask((int)(8 * hw_fast_span_planes(first_byte)));
    *widths = (hw_transpose_bits(planes) + floors) & hw_low_mask((int)(8 * groups));
    return !((*widths | (*widths + HW_EVERY_BYTE * (127 - 8 * key_bytes))) & (HW_EVERY_BYTE << 7));
}

/* The bytes in a span's groups. */
HW_HOT uint32_t hw_fast_span_size(uint64_t widths)
{
    const uint64_t every_other = 0x00ff00ff00ff00ff;
    return (uint32_t)((((widths & every_other) + ((widths >> 8) & every_other)) * 0x0001000100010001) >> 48);
}

#endif
