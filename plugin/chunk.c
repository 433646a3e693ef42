#include "plugin/chunk.h"

#include "core/error.h"
#include "core/machine.h"
#include "plugin/binding.h"

#include <stdatomic.h>
#include <stdlib.h>

/* ---- HDF5's allocator, which in a debug build of 1.10 is not malloc ---- */

typedef struct allocator {
    HW_FUNCTION_MEMBER(H5allocate_memory)
    HW_FUNCTION_MEMBER(H5free_memory)
} allocator;

static void *plain_allocate(size_t size, hbool_t clear)
{
    (void)clear;
    return malloc(size);
}

static herr_t plain_free(void *memory)
{
    free(memory);
    return 0;
}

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
            cached = (allocator){plain_allocate, plain_free};
    }
    return &cached;
}

static h5warp_status out_of_memory(size_t size)
{
    return hw_fail(H5WARP_ERROR_MEMORY, "out of memory for a chunk of %zu bytes", size);
}

static h5warp_status allocate_like(const hw_chunk_buffer *old, size_t size, hw_chunk_buffer *fresh)
{
    *fresh =
        (hw_chunk_buffer){allocator_of(old->owner)->H5allocate_memory(size, false), size, size, old->owner};
    return fresh->bytes ? H5WARP_OK : out_of_memory(size);
}

static void release(const hw_chunk_buffer *buffer)
{
    allocator_of(buffer->owner)->H5free_memory(buffer->bytes);
}

/* ---- The encoder's output ---- */

/* One block is kept from chunk to chunk. If each chunk took and freed a second block of its own size, malloc
 * would hand both back to the system each time, and every page of the next chunk would fault. */
typedef struct scratch {
    size_t capacity;
    _Alignas(max_align_t) unsigned char bytes[];
} scratch;

enum { MAX_KEPT_SCRATCH = 160 << 20 };

static scratch *_Atomic kept_scratch;

static scratch *take_scratch(size_t capacity)
{
    scratch *block = atomic_exchange(&kept_scratch, NULL);
    if (block && block->capacity >= capacity)
        return block;
    free(block);
    block = malloc(sizeof *block + capacity);
    if (block)
        block->capacity = capacity;
    return block;
}

static void return_scratch(scratch *block)
{
    free(block->capacity > MAX_KEPT_SCRATCH ? block : atomic_exchange(&kept_scratch, block));
}

enum { COPY_SLICE = 512 << 10 };

typedef struct copy_job {
    unsigned char *to;
    const unsigned char *from;
    size_t size;
} copy_job;

static void copy_slice(void *context, size_t index)
{
    const copy_job *job = context;
    size_t start = index * COPY_SLICE, rest = job->size - start;
    memcpy(job->to + start, job->from + start, rest < COPY_SLICE ? rest : COPY_SLICE);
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
    copy_job job = {buffer->bytes, bytes, size};
    hw_parallel((size + COPY_SLICE - 1) / COPY_SLICE, copy_slice, &job);
    buffer->size = size;
    return H5WARP_OK;
}

/* ---- Coding ---- */

static size_t trailer_size(const hw_settings *settings)
{
    return settings->input == HW_INPUT_CHECKSUMMED ? HW_FLETCHER32_BYTES : 0;
}

h5warp_status hw_encode_chunk(const hw_settings *settings, hw_chunk_buffer *buffer)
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

    size_t capacity = h5warp_encode_bound(raw_size), stored_size = 0;
    scratch *stored = take_scratch(capacity + trailer);
    if (!stored)
        return out_of_memory(raw_size);
    h5warp_status status = h5warp_encode(&params, buffer->bytes, stored->bytes, capacity, &stored_size);
    if (status == H5WARP_OK) {
        memcpy(stored->bytes + stored_size, (char *)buffer->bytes + raw_size, trailer);
        status = copy_into(buffer, stored->bytes, stored_size + trailer);
    }
    return_scratch(stored);
    return status;
}

h5warp_status hw_decode_chunk(const hw_settings *settings, hw_chunk_buffer *buffer)
{
    size_t trailer = trailer_size(settings);
    if (buffer->size < trailer)
        return hw_fail(H5WARP_ERROR_DAMAGED, "the chunk is damaged: it has only %zu bytes", buffer->size);
    size_t stored_size = buffer->size - trailer;
    h5warp_layout layout = settings->params.layout;
    h5warp_status status = H5WARP_OK;
    if (settings->input == HW_INPUT_BYTES)
        status = h5warp_inspect(buffer->bytes, stored_size, &layout);
    if (status != H5WARP_OK)
        return status;

    size_t raw_size = h5warp_raw_size(&layout);
    hw_chunk_buffer raw;
    status = allocate_like(buffer, raw_size + trailer, &raw);
    if (status != H5WARP_OK)
        return status;
    status = h5warp_decode(buffer->bytes, stored_size, raw.bytes, raw_size);
    if (status != H5WARP_OK) {
        release(&raw);
        return status;
    }
    memcpy((char *)raw.bytes + raw_size, (char *)buffer->bytes + stored_size, trailer);
    release(buffer);
    *buffer = raw;
    return H5WARP_OK;
}
