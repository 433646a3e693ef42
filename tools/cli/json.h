/* What the commands that print JSON share. Each function dies when memory runs out. */
#ifndef H5WARP_TOOLS_CLI_JSON_H
#define H5WARP_TOOLS_CLI_JSON_H

#include "tools/file/geometry.h"

#include <jansson.h>

/* A string, with \xNN for each byte that is not UTF-8. */
json_t *hw_json_text(const char *text);

/* Null for NaN and the infinities, which JSON lacks. */
json_t *hw_json_number(double value);

/* A list of its extents. */
json_t *hw_json_shape(const hw_shape *shape);

/* Passes on a new value. Jansson's calls fail if given the NULL of a failed one, so the outermost needs this.
 */
json_t *hw_json_must(json_t *value);

/* A member that is a string, or else "". */
const char *hw_json_text_at(const json_t *object, const char *key);

/* Both take the reference to `item`. */
void hw_json_append(json_t *array, json_t *item);
void hw_json_set(json_t *object, const char *key, json_t *item);

/* Prints it on stdout, and takes the reference. */
void hw_json_print(json_t *root);

#endif
