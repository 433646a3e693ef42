/* HDF5 filter 32000, over liblzf. A stored chunk is one LZF stream, with no header. */
#include "tools/file/lzf.h"

#include "tools/cli/message.h"

#include <errno.h>
#include <liblzf/lzf.h>
#include <limits.h>

#define LZF_FILTER_ID 32000

/* h5py's cd_values are two versions and then the bytes of a chunk. That last is only a hint: it may be
 * absent, and an earlier filter may have changed the size. */
#define CHUNK_BYTES_INDEX 2

typedef unsigned lzf_coder(const void *in, unsigned size, void *out, unsigned capacity);

/* Replaces the buffer with its coded form, and returns that size. After a failure, 0 and the old buffer. */
static size_t recode(lzf_coder *code, void **buffer, size_t *capacity, size_t size, size_t new_capacity)
{
    errno = 0;
    void *coded = H5allocate_memory(new_capacity, false);
    size_t coded_size = coded ? code(*buffer, (unsigned)size, coded, (unsigned)new_capacity) : 0;
    int cause = errno;
    H5free_memory(coded_size ? *buffer : coded);
    if (coded_size) {
        *buffer = coded;
        *capacity = new_capacity;
    }
    errno = cause;
    return coded_size;
}

static size_t filter(unsigned flags, size_t count, const unsigned *values, size_t size, size_t *capacity,
                     void **buffer)
{
    if (size == 0 || size > UINT_MAX)
        return 0;
    if (!(flags & H5Z_FLAG_REVERSE))
        return recode(lzf_compress, buffer, capacity, size, size);
    size_t room = count > CHUNK_BYTES_INDEX && values[CHUNK_BYTES_INDEX] ? values[CHUNK_BYTES_INDEX] : size;
    for (;; room = room > UINT_MAX / 2 ? UINT_MAX : 2 * room) {
        size_t decoded = recode(lzf_decompress, buffer, capacity, size, room);
        if (decoded || errno != E2BIG || room == UINT_MAX)
            return decoded;
    }
}

void hw_register_lzf(void)
{
    static const H5Z_class2_t lzf = {.version = H5Z_CLASS_T_VERS,
                                     .id = LZF_FILTER_ID,
                                     .encoder_present = true,
                                     .decoder_present = true,
                                     .name = "lzf",
                                     .filter = filter};
    hw_must(H5Zregister(&lzf));
}
