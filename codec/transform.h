/* Chunks that the predictors do not suit: tables, labels, repeats and the like. The host transforms them into
 * simpler arrays, or hands them to an LZ coder. */
#ifndef H5WARP_CODEC_TRANSFORM_H
#define H5WARP_CODEC_TRANSFORM_H

#include "format/plan.h"

/* `stored` holds the chunk already. This probes it, tries what the probe suggests, and replaces it if
 * anything is smaller. It fails only for want of memory, and sets no message. */
h5warp_status hw_try_transforms(const hw_plan *plan, const uint8_t *raw, uint8_t *stored,
                                size_t *stored_size);

/* Decodes the body of a transformed chunk. It sets no message. */
h5warp_status hw_transform_decode(const hw_plan *plan, const uint8_t *body, size_t body_size, uint8_t *raw);

#endif
