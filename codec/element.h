/* Turns a type into the fields of a layout, and says which types take a bound or a fill value. The filter,
 * the tool and the Python package only walk their own kind of type, so they cannot disagree. */
#ifndef H5WARP_CODEC_ELEMENT_H
#define H5WARP_CODEC_ELEMENT_H

#include "h5warp_codec.h"

#include <stdbool.h>

/* A dataset's cd_values have 16 bits for each of H5WARP_MAX_FIELDS fields. A count above this takes 32 more.
 */
#define HW_MAX_SHORT_COUNT 1023

/* Whether the cd_values have room for the layout's fields. They always have for one field. */
bool hw_fields_fit(const h5warp_layout *layout);

/* Whether the element is one float or a pair of them: all that the lossy modes can code. */
bool hw_layout_takes_bound(const h5warp_layout *layout);

/* Whether an element is one integer, which takes a bound only when that is asked for. */
bool hw_layout_is_integer(const h5warp_layout *layout);

/* Whether a fill value is heeded for elements of `size` bytes. */
bool hw_takes_fill(const h5warp_layout *layout, size_t size, bool takes_bound);

/* Sets the layout's fields, and returns whether the lossy modes apply to the type. An element has 1 byte to
 * H5WARP_MAX_CHUNK_BYTES. */
bool hw_describe_element(const h5warp_type *type, h5warp_layout *layout);

#endif
