/* Builds and prints JSON with Jansson. */
#include "tools/cli/json.h"

#include "tools/cli/message.h"
#include "tools/cli/progress.h"
#include "tools/cli/text.h"

#include <math.h>
#include <stdlib.h>

json_t *hw_json_text(const char *text)
{
    char *valid = hw_valid_utf8(text);
    json_t *string = json_string(valid);
    free(valid);
    return string;
}

json_t *hw_json_number(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *hw_json_shape(const hw_shape *shape)
{
    json_t *extents = json_array();
    for (int axis = 0; axis < shape->rank; axis++)
        hw_json_append(extents, json_integer((json_int_t)shape->extent[axis]));
    return extents;
}

json_t *hw_json_must(json_t *value)
{
    if (!value)
        hw_die("out of memory");
    return value;
}

const char *hw_json_text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

void hw_json_append(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) < 0)
        hw_die("out of memory");
}

void hw_json_set(json_t *object, const char *key, json_t *item)
{
    if (json_object_set_new(object, key, item) < 0)
        hw_die("out of memory");
}

void hw_json_print(json_t *root)
{
    hw_progress_clear();
    json_dumpf(hw_json_must(root), stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    putchar('\n');
    json_decref(root);
}
