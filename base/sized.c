/* Copies public structs between releases. */
#include "base/sized.h"

#include "base/error.h"
#include "base/inline.h"

h5warp_status hw_copy_sized(void *own, size_t own_size, const void *given, const char *initializer)
{
    memset(own, 0, own_size);
    size_t given_size = given ? *(const size_t *)given : 0;
    if (given && given_size < sizeof given_size)
        return hw_fail(H5WARP_ERROR_ARGUMENT, "the struct's size is not set; start from %s", initializer);
    for (size_t at = own_size; at < given_size; at++)
        if (((const uint8_t *)given)[at] != 0)
            return hw_fail(H5WARP_ERROR_ARGUMENT, "an option is set that h5warp %s does not have",
                           H5WARP_VERSION);
    if (given)
        memcpy(own, given, HW_MIN(given_size, own_size));
    *(size_t *)own = own_size;
    return H5WARP_OK;
}
