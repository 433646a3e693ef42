/* From what a caller or a stored header says to a checked plan. */
#ifndef H5WARP_CODEC_LAYOUT_H
#define H5WARP_CODEC_LAYOUT_H

#include "format/plan.h"

h5warp_status hw_make_plan(const h5warp_params *params, hw_plan *plan);

/* Gives the plan of these parameters their bound, if the element is an integer and the bound can round it. */
void hw_bound_integers(const h5warp_params *params, hw_plan *plan);

/* Reads a stored chunk's header. It does not look at the checksum. */
h5warp_status hw_read_plan(const uint8_t *stored, size_t stored_size, hw_plan *plan, hw_method *method);

h5warp_status hw_expect_raw_size(const hw_plan *plan, size_t raw_size);

h5warp_status hw_verify_checksum(const uint8_t *stored, size_t stored_size);

/* Whether the back ends take such chunks whole. The others are split on the host. */
bool hw_plan_is_numeric(const hw_plan *plan);

#endif
