/* The encoder of one tile, as plain loops that the compiler vectorises. Define VECTOR_BYTES and the name
 * ENCODE_TILE first. */
#include "cpu/fast/move.h"
#include "encoder/fast/quantizer.h"

#if VECTOR_BYTES == 64
#include "cpu/fast/planes_avx512.h"
#endif

static void gather(const hw_place *place, uint8_t *raw, void *words)
{
    move_tile(place, raw, words, true);
}

/* Writes groups end to end. Each has its planes in `parts` parts of so many levels, which lie `gap` bytes
 * apart. The widths are known beforehand, since some processors hold back a load until every earlier store
 * has its address. */
HW_HOT uint8_t *join_groups(const uint8_t *planes, size_t levels, size_t parts, size_t gap,
                            const uint8_t *widths, size_t groups, uint8_t *out)
{
    for (size_t first = 0; first < groups; first += HW_FAST_GROUP) {
        uint64_t own;
        memcpy(&own, widths + first, sizeof own);
        HW_UNROLL
        for (size_t group = first; group < first + HW_FAST_GROUP; group++, out += (uint8_t)own, own >>= 8)
            for (size_t part = 0; part < parts; part++)
                memcpy(out + 8 * levels * part, planes + gap * part + 8 * levels * group, 8 * levels);
    }
    return out;
}

/* Puts the widths, the list and the header in front of the groups, and returns where the tile starts. */
HW_HOT uint8_t *finish_tile(hw_fast_map *map, const hw_place *place, hw_fast_scratch *scratch,
                            uint8_t *groups, uint8_t *end, uint32_t key_bytes, uint32_t *size)
{
    hw_fast_header *header = &map->header;
    header->flat = end == groups;
    uint8_t widths[HW_FAST_MOST_WIDTH_BYTES + sizeof(uint64_t)];
    uint32_t spans = header->flat ? 0 : HW_DIVIDE_UP(place->count, HW_FAST_SPAN), used = spans;
    for (uint32_t span = 0; span < spans; span++) {
        uint64_t own, planes;
        memcpy(&own, scratch->widths + (size_t)span * HW_FAST_GROUP, sizeof own);
        uint32_t first_byte =
            span + 1 < spans
                ? hw_fast_pack_span(own, HW_FAST_GROUP, key_bytes, &planes)
                : hw_fast_pack_span(own, hw_fast_groups_in_span(place->count, span), key_bytes, &planes);
        widths[span] = (uint8_t)first_byte;
        memcpy(widths + used, &planes, sizeof planes);
        used += hw_fast_span_planes(first_byte);
    }
    uint32_t header_size = hw_fast_header_size(header, place, map->relative);
    uint32_t list_end = hw_fast_list_end(header, place, map->relative);
    uint8_t *start = groups - used - list_end;
    hw_fast_write_header(header, place, map->relative, start);
    memcpy(start + header_size, scratch->list, list_end - header_size);
    memcpy(start + list_end, widths, used);
    memset(end, 0, HW_FAST_ALIGNMENT);
    *size = HW_ROUND_UP((uint32_t)(end - start), HW_FAST_ALIGNMENT);
    return start;
}

#define HW_TEMPLATE "cpu/fast/encode_template.h"
#include "format/fast/each_key_size.h"

const uint8_t *ENCODE_TILE(const hw_fast_chunk *chunk, const hw_place *place, hw_fast_scratch *scratch,
                           uint32_t *size)
{
    return place->width == 8 ? encode_tile_64(chunk, place, scratch, size)
                             : encode_tile_32(chunk, place, scratch, size);
}
