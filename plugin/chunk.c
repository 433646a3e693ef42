/* Codes one chunk for the filter, undoing and redoing any shuffle in front of it. */
#include "plugin/chunk.h"

#include "base/buffer.h"
#include "base/copy.h"
#include "base/error.h"
#include "base/inline.h"
#include "base/os.h"
#include "base/shuffle.h"
#include "codec/coding.h"
#include "hdf5/binding.h"

#include <stdatomic.h>
#include <stdlib.h>

/* ---- HDF5's allocator, which in a debug build of 1.10 is not malloc ---- */

typedef struct allocator {
    HW_FUNCTION_MEMBER(H5allocate_memory)
    HW_FUNCTION_MEMBER(H5free_memory)
} allocator;

static const allocator *allocator_of(const void *owner)
{
    static const hw_symbol symbols[] = {{"H5allocate_memory", offsetof(allocator, H5allocate_memory), false},
                                        {"H5free_memory", offsetof(allocator, H5free_memory), false}};
    static _Thread_local const void *cached_owner;
    static _Thread_local allocator cached;
    if (owner != cached_owner) {
        cached_owner = owner;
        /* A statically linked HDF5 hides its functions, and must still be able to read. */
        if (hw_bind(owner, symbols, 2, &cached) != H5WARP_OK)
            cached = (allocator){0};
    }
    return &cached;
}

static h5warp_status out_of_memory(size_t size)
{
    return hw_fail(H5WARP_ERROR_MEMORY, "out of memory for a chunk of %zu bytes", size);
}

static h5warp_status allocate_like(const hw_chunk_buffer *old, size_t size, hw_chunk_buffer *fresh)
{
    const allocator *hdf5 = allocator_of(old->owner);
    void *bytes =
        hdf5->H5allocate_memory ? hdf5->H5allocate_memory(size, false) : hw_malloc_for(old->owner, size);
    *fresh = (hw_chunk_buffer){bytes, size, size, old->owner};
    if (!fresh->bytes)
        return out_of_memory(size);
    if (size >= HW_ALWAYS_FRESH_BYTES)
        hw_prefer_huge_pages(fresh->bytes, size);
    return H5WARP_OK;
}

static void release(const hw_chunk_buffer *buffer)
{
    const allocator *hdf5 = allocator_of(buffer->owner);
    if (hdf5->H5free_memory)
        hdf5->H5free_memory(buffer->bytes);
    else
        hw_free_for(buffer->owner, buffer->bytes);
}

/* HDF5 frees two or three buffers of a chunk's size when it closes a dataset. glibc returns free memory to
 * the system once there is twice as much as the largest block that has been freed, and the next dataset's
 * page faults then take longer than the fast level's coding. Freeing one larger block, untouched, prevents
 * that. */
static void keep_heap_for(const hw_chunk_buffer *buffer, size_t chunk_size)
{
    static atomic_size_t largest;
    if (chunk_size <= largest || 2 * chunk_size >= HW_ALWAYS_FRESH_BYTES)
        return;
    largest = chunk_size;
    hw_chunk_buffer block;
    if (allocate_like(buffer, 2 * chunk_size, &block) == H5WARP_OK)
        release(&block);
}

static h5warp_status copy_into(hw_chunk_buffer *buffer, const unsigned char *bytes, size_t size)
{
    if (size > buffer->capacity) {
        hw_chunk_buffer larger;
        h5warp_status status = allocate_like(buffer, size, &larger);
        if (status != H5WARP_OK)
            return status;
        release(buffer);
        *buffer = larger;
    }
    hw_parallel_copy(buffer->bytes, bytes, size);
    buffer->size = size;
    return H5WARP_OK;
}

/* ---- Coding ---- */

static size_t trailer_size(const hw_filter_settings *settings)
{
    return settings->input == HW_INPUT_CHECKSUMMED ? HW_FLETCHER32_BYTES : 0;
}

/* Applies `move` to the part of a chunk and its trailer that the shuffle in front covers, and copies the
 * rest. */
static void move_bytes(const hw_filter_settings *settings, void (*move)(void *, const void *, size_t, size_t),
                       unsigned char *to, const unsigned char *from, size_t size)
{
    size_t covered = settings->checksum_shuffled ? size : size - trailer_size(settings);
    move(to, from, covered, settings->shuffle_size);
    memcpy(to + covered, from + covered, size - covered);
}

h5warp_status hw_encode_chunk(const hw_filter_settings *settings, hw_chunk_buffer *buffer)
{
    h5warp_params params = settings->params;
    if (settings->input == HW_INPUT_BYTES) {
        if (buffer->size > H5WARP_MAX_CHUNK_BYTES)
            return hw_fail(H5WARP_ERROR_ARGUMENT, "a chunk of %zu bytes is over the limit of 2 GiB",
                           buffer->size);
        params.layout = (h5warp_layout){{1, 1, 1, (uint32_t)buffer->size}, 1, {{H5WARP_OPAQUE, 1, 0, 1}}};
    }
    size_t raw_size = h5warp_raw_size(&params.layout), trailer = trailer_size(settings);
    if (buffer->size != raw_size + trailer)
        return hw_fail(H5WARP_ERROR_MISMATCH,
                       "got a chunk of %zu bytes, but the dataset's cd_values describe one of %zu. Set the "
                       "filter afresh, not from another dataset's properties",
                       buffer->size, raw_size + trailer);

    bool shuffled = settings->shuffle_size > 1;
    size_t capacity = h5warp_encode_bound(raw_size), stored_size = 0;
    size_t unshuffled_room = shuffled ? HW_ROUND_UP(buffer->size, sizeof(max_align_t)) : 0;
    unsigned char *work = hw_take_buffer(unshuffled_room + capacity + trailer);
    if (!work)
        return out_of_memory(raw_size);
    unsigned char *raw = shuffled ? work : buffer->bytes, *stored = work + unshuffled_room;
    if (shuffled)
        move_bytes(settings, hw_unshuffle, raw, buffer->bytes, buffer->size);
    h5warp_status status = hw_encode_single(&params, &settings->codec, raw, stored, &stored_size);
    if (status == H5WARP_OK) {
        memcpy(stored + stored_size, raw + raw_size, trailer);
        status = copy_into(buffer, stored, stored_size + trailer);
    }
    hw_return_buffer(work);
    if (status == H5WARP_OK)
        keep_heap_for(buffer, raw_size);
    return status;
}

static h5warp_status decode_into(const hw_filter_settings *settings, const hw_chunk_buffer *stored,
                                 const hw_chunk_buffer *result)
{
    bool shuffled = settings->shuffle_size > 1;
    unsigned char *work = shuffled ? hw_take_buffer(result->size) : NULL;
    if (shuffled && !work)
        return out_of_memory(result->size);
    unsigned char *raw = shuffled ? work : result->bytes;
    size_t trailer = trailer_size(settings);
    size_t stored_size = stored->size - trailer, raw_size = result->size - trailer;
    h5warp_status status = hw_decode_single(&settings->codec, stored->bytes, stored_size, raw, raw_size);
    memcpy(raw + raw_size, (char *)stored->bytes + stored_size, trailer);
    if (status == H5WARP_OK && shuffled)
        move_bytes(settings, hw_shuffle, result->bytes, raw, result->size);
    hw_return_buffer(work);
    return status;
}

h5warp_status hw_decode_chunk(const hw_filter_settings *settings, hw_chunk_buffer *buffer)
{
    size_t trailer = trailer_size(settings);
    if (buffer->size < trailer)
        return hw_fail(H5WARP_ERROR_DAMAGED, "the chunk is damaged: it has only %zu bytes", buffer->size);
    h5warp_layout layout = settings->params.layout;
    h5warp_status status = H5WARP_OK;
    if (settings->input == HW_INPUT_BYTES)
        status = h5warp_inspect(buffer->bytes, buffer->size, &layout);
    hw_chunk_buffer result;
    if (status == H5WARP_OK)
        status = allocate_like(buffer, h5warp_raw_size(&layout) + trailer, &result);
    if (status != H5WARP_OK)
        return status;
    status = decode_into(settings, buffer, &result);
    release(status == H5WARP_OK ? buffer : &result);
    if (status != H5WARP_OK)
        return status;
    *buffer = result;
    keep_heap_for(buffer, result.size);
    return H5WARP_OK;
}
