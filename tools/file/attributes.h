/* An object's attributes, read whole and in their own type, and its comment. */
#ifndef H5WARP_TOOLS_FILE_ATTRIBUTES_H
#define H5WARP_TOOLS_FILE_ATTRIBUTES_H

#include "tools/file/inventory.h"

typedef struct hw_attribute {
    hid_t id, type, space;
    size_t count;
    void *values;
} hw_attribute;

#define HW_SCOPED_ATTRIBUTE __attribute__((cleanup(hw_free_attribute))) hw_attribute

/* Dies if it cannot be read. */
hw_attribute hw_read_attribute(hid_t object, const char *name);
void hw_free_attribute(hw_attribute *attribute);

/* Names reading this attribute as the step under way. */
void hw_doing_read_attribute(const hw_inventory *file, const hw_object *owner, const char *name);

/* To be freed. Empty if there is none. */
char *hw_read_comment(hid_t object);

#endif
