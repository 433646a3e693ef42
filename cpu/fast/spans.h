/* A tile's widths, to and from their spans. All but the last span are whole, and go through the steps of
 * hw_fast_pack_span() or hw_fast_unpack_span() together, so that the longer steps vectorise. */
#ifndef H5WARP_CPU_FAST_SPANS_H
#define H5WARP_CPU_FAST_SPANS_H

#include "cpu/fast/fast.h"

/* For a tile of `count` values. Returns the size, and may write 8 bytes past it. */
HW_HOT uint32_t pack_spans(const uint8_t *restrict widths, uint32_t count, uint32_t key_bytes,
                           uint8_t *restrict out)
{
    const size_t last = (count - 1) / HW_FAST_SPAN;
    const uint8_t unit = (uint8_t)(key_bytes / 4);
    _Alignas(64) uint64_t planes[HW_FAST_MOST_SPANS];
    memcpy(planes, widths, (last + 1) * sizeof *planes);
    for (size_t span = 0; span < last; span++) {
        uint8_t least = HW_FAST_MOST_FLOOR * unit;
        HW_UNROLL
        for (size_t i = 0; i < HW_FAST_GROUP; i++)
            least = HW_MIN(least, widths[span * HW_FAST_GROUP + i]);
        out[span] = least / unit;
    }
    for (size_t span = 0; span < last; span++)
        planes[span] -= HW_EVERY_BYTE * out[span] * unit;
    for (size_t span = 0; span < last; span++)
        planes[span] = hw_transpose_bits(planes[span]);
    out[last] = (uint8_t)hw_fast_pack_span(planes[last], hw_fast_groups_in_span(count, (uint32_t)last),
                                           key_bytes, &planes[last]);
    uint32_t used = (uint32_t)last + 1;
    for (size_t span = 0; span <= last; span++) {
        uint32_t size = HW_DIVIDE_UP((uint32_t)hw_bit_length(planes[span]), 8);
        out[span] |= (uint8_t)(size << HW_FAST_FLOOR_BITS);
        memcpy(out + used, &planes[span], sizeof *planes);
        used += size;
    }
    return used;
}

/* The reverse, given `size` bytes that hold at least each span's first. Returns the bytes that it took, or 0
 * for damage. It may read 8 bytes past them. A width may still be more than a key's. */
HW_HOT uint32_t unpack_spans(const uint8_t *restrict in, uint32_t size, uint32_t count, uint32_t key_bytes,
                             uint8_t *restrict widths)
{
    const size_t last = (count - 1) / HW_FAST_SPAN;
    _Alignas(64) uint64_t planes[HW_FAST_MOST_SPANS], floors[HW_FAST_MOST_SPANS];
    uint32_t used = (uint32_t)last + 1;
    for (size_t span = 0; span <= last; span++) {
        uint64_t own;
        memcpy(&own, in + used, sizeof own);
        planes[span] = own & hw_low_mask((int)(8 * hw_fast_span_planes(in[span])));
        floors[span] = HW_EVERY_BYTE * (key_bytes / 4) * (in[span] & HW_FAST_MOST_FLOOR);
        if ((used += hw_fast_span_planes(in[span])) > size)
            return 0;
    }
    for (size_t span = 0; span < last; span++)
        planes[span] = hw_transpose_bits(planes[span]) + floors[span];
    hw_fast_unpack_span(in[last], planes[last], hw_fast_groups_in_span(count, (uint32_t)last), key_bytes,
                        &planes[last]);
    memcpy(widths, planes, (last + 1) * sizeof *planes);
    return used;
}

#endif
