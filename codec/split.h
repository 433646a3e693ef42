/* Chunks with text or other opaque bytes. Those go to zstd on the host, and the numeric fields that are
 * left go to a back end as a chunk of their own. */
#ifndef H5WARP_CODEC_SPLIT_H
#define H5WARP_CODEC_SPLIT_H

#include "format/plan.h"

h5warp_status hw_split_encode(const hw_plan *plan, const h5warp_settings *settings, const uint8_t *raw,
                              uint8_t *stored, size_t *stored_size);
h5warp_status hw_split_decode(const hw_plan *plan, const h5warp_settings *settings, const uint8_t *body,
                              size_t body_size, uint8_t *raw);

#endif
