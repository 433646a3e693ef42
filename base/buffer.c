/* Keeps buffers for reuse. It takes no lock, so that a fork at any moment is safe. */
#include "base/buffer.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    /* A chunk needs two at once: the filter's, and the one in which the encoder collects its units. */
    KEPT_BUFFERS = 2,
    /* Enough for a shuffled chunk of 64 MiB and its encoded form. Larger ones are too rare to keep. */
    LARGEST_KEPT_BYTES = 160 << 20
};

typedef struct sized_buffer {
    size_t capacity;
    _Alignas(max_align_t) unsigned char bytes[];
} sized_buffer;

/* A stack, with the buffer that was returned last on top. Nested users so get their own buffers back. */
static _Atomic(sized_buffer *) kept[KEPT_BUFFERS];

void *hw_take_buffer(size_t size)
{
    sized_buffer *buffer = NULL;
    for (int i = 0; i < KEPT_BUFFERS && !buffer; i++)
        buffer = atomic_exchange(&kept[i], NULL);
    if (buffer && buffer->capacity >= size)
        return buffer->bytes;
    free(buffer);
    buffer = malloc(sizeof *buffer + size);
    if (!buffer)
        return NULL;
    buffer->capacity = size;
    return buffer->bytes;
}

void hw_return_buffer(void *buffer)
{
    sized_buffer *loose = buffer ? (sized_buffer *)((char *)buffer - offsetof(sized_buffer, bytes)) : NULL;
    for (int i = 0; i < KEPT_BUFFERS && loose && loose->capacity <= LARGEST_KEPT_BYTES; i++)
        loose = atomic_exchange(&kept[i], loose);
    free(loose);
}

void hw_free_kept_buffers(void)
{
    for (int i = 0; i < KEPT_BUFFERS; i++)
        free(atomic_exchange(&kept[i], NULL));
}
