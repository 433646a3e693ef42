/* What the probe finds in a chunk, and whether that calls for a search on the host. */
#ifndef H5WARP_ENCODER_PROBE_HINTS_H
#define H5WARP_ENCODER_PROBE_HINTS_H

#include "format/transform.h"

enum {
    HW_LZ_OVERHEAD = 24, /* bytes of the frame and of an LZ coder's own header */
    /* Under one part in so many of a bit a value, the estimate is too coarse. A chunk of up to so many bytes
     * is then mostly headers and rANS states, which an LZ coder does without. */
    HW_COARSE_COST_PARTS = 2,
    HW_MOSTLY_OVERHEAD = 1024,
};

typedef struct hw_hints {
    uint32_t transforms; /* a bit for each that is worth a try */
    uint32_t lz_size;    /* about the least that an LZ coder would store */
    bool nearly_constant;
} hw_hints;

/* Whether an LZ coder might beat a stored chunk of `size` bytes by over 2%. */
HW_HOT bool hw_lz_may_win(const hw_hints *hints, uint32_t size)
{
    return size > hints->lz_size + hints->lz_size / 50 ||
           (hints->nearly_constant && size > 2 * HW_LZ_OVERHEAD && size <= HW_MOSTLY_OVERHEAD);
}

/* Whether the host should look for something smaller than a chunk that came out so. */
HW_HOT bool hw_wants_search(const hw_hints *hints, uint32_t method, uint32_t size)
{
    return method != HW_METHOD_CONSTANT && (hints->transforms || hw_lz_may_win(hints, size));
}

#endif
