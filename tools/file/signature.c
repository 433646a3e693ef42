/* Looks for the signatures of netCDF-3 and HDF5. */
#include "tools/file/signature.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* HDF5's signature is at the start, or after a user block of this size times a power of two. */
#define SMALLEST_USER_BLOCK 512

static hw_file_format search(int file)
{
    static const char hdf5[] = "\211HDF\r\n\032\n";
    char bytes[sizeof hdf5 - 1];
    for (off_t offset = 0;; offset = offset ? 2 * offset : SMALLEST_USER_BLOCK) {
        ssize_t count = pread(file, bytes, sizeof bytes, offset);
        if (count < (ssize_t)sizeof bytes)
            return count < 0 ? HW_FORMAT_UNREADABLE : HW_FORMAT_OTHER;
        if (memcmp(bytes, hdf5, sizeof bytes) == 0)
            return HW_FORMAT_HDF5;
        /* The versions are classic, 64-bit offset and CDF-5. */
        if (offset == 0 && memcmp(bytes, "CDF", 3) == 0 && (bytes[3] == 1 || bytes[3] == 2 || bytes[3] == 5))
            return HW_FORMAT_NETCDF3;
    }
}

hw_file_format hw_format_of(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return HW_FORMAT_UNREADABLE;
    hw_file_format format = search(file);
    int cause = errno;
    close(file);
    errno = cause;
    return format;
}
