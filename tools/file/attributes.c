/* Reads attributes and comments, for repack to copy and for verify to compare. */
#include "tools/file/attributes.h"

#include "tools/cli/message.h"
#include "tools/file/references.h"

#include <stdlib.h>

hw_attribute hw_read_attribute(hid_t object, const char *name)
{
    hw_attribute self = {.id = hw_must(H5Aopen(object, name, H5P_DEFAULT))};
    self.type = hw_must(H5Aget_type(self.id));
    hw_require_known_type(self.type);
    self.space = hw_must(H5Aget_space(self.id));
    self.count = (size_t)hw_must(H5Sget_simple_extent_npoints(self.space));
    self.values = hw_allocate(self.count, H5Tget_size(self.type));
    if (self.count > 0)
        hw_must(H5Aread(self.id, self.type, self.values));
    return self;
}

void hw_free_attribute(hw_attribute *attribute)
{
    if (attribute->count > 0 && hw_is_indirect(attribute->type))
        hw_reclaim(attribute->type, attribute->count, attribute->values);
    free(attribute->values);
    hw_close(&attribute->space);
    hw_close(&attribute->type);
    hw_close(&attribute->id);
}

void hw_doing_read_attribute(const hw_inventory *file, const hw_object *owner, const char *name)
{
    hw_doing("read the attribute %s of %s in %s", name, owner->path, file->path);
}

char *hw_read_comment(hid_t object)
{
    size_t size = (size_t)hw_must(H5Oget_comment(object, NULL, 0)) + 1;
    char *comment = hw_allocate(size, 1);
    hw_must(H5Oget_comment(object, comment, size));
    return comment;
}
