/* Writes a picture as a PNG file that can stand within a web page. */
#ifndef H5WARP_TOOLS_SURVEY_PNG_H
#define H5WARP_TOOLS_SURVEY_PNG_H

#include <stddef.h>
#include <stdint.h>

/* Each pixel is an index into a palette of 0xRRGGBB colours, of which the first is transparent. The text is
 * to be freed. */
char *hw_png_in_base64(const uint8_t *pixels, size_t width, size_t height, const uint32_t *palette,
                       size_t colours);

#endif
