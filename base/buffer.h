/* Chunk-sized buffers that are kept from one chunk to the next. If each chunk allocated and freed one beside
 * HDF5's own, malloc would hand both back to the system each time, and every page of the next would fault. */
#ifndef H5WARP_BASE_BUFFER_H
#define H5WARP_BASE_BUFFER_H

#include <stddef.h>

/* Aligned as malloc's memory is. NULL when out of memory. */
void *hw_take_buffer(size_t size);

/* `buffer` may be NULL. */
void hw_return_buffer(void *buffer);

void hw_free_kept_buffers(void);

#endif
